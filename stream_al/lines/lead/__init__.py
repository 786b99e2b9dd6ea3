"""What the lead did at each moment, and which of its halts are stops."""
