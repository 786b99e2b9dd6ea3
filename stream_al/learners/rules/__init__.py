"""Learns from labels that rules have made, which are many and partly wrong."""
