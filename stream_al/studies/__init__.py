"""The engine run on recorded data."""
