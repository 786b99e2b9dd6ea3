"""Sparkplug B: its payload, and what the births and deaths of its devices tell."""
