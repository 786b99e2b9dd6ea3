"""The per-stream engine. It does no I/O and reads no clock."""
