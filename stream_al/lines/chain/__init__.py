"""The model of a line that is one plain chain."""
