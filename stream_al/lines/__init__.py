"""All that is particular to production lines: machine states in, stops and their causes out."""
