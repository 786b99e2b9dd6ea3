"""The format of saved state, in Kafka and in files."""
