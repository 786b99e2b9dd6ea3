"""Binary formats, into the plain values that JSON would give."""
