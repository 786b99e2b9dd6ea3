"""The model of any line: a learned graph of which halts set off which."""
