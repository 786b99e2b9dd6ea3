"""Measurements of stream-al beside its peers. docs/methods/benchmarks.md has the figures and the method."""
