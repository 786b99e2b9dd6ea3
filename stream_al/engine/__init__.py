"""What every stream does: keep cases, ask, take labels, estimate and save. No I/O, and no clock."""
