"""Studies of recorded data: compare, plan and clean."""
