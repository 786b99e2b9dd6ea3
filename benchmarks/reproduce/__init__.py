"""The experiments of Bachhuber 2020, repeated. docs/methods/reproduction.md sets the figures side by side."""
