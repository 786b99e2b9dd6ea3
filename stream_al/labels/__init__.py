"""The rules for labels that the engine, the console and the studies share."""
