"""Kafka: the service loop, transactions, restore and routing."""
