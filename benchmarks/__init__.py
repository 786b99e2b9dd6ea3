"""Measurements of stream-al beside its peers. docs/benchmarks.md has the figures and the method."""
