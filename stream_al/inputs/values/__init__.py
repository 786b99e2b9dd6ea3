"""Single values, as machines and people write them: names, numbers, times and states."""
