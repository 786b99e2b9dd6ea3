"""Logs of machine states and lists of downtimes, as plants export them."""
