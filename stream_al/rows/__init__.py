"""All that is particular to streams of feature rows."""
