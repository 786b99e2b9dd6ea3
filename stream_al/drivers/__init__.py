"""Run engines without Kafka: on a recorded file, or on the simulated line."""
