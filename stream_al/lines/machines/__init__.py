"""What the machines have reported, in order of time."""
