"""The experiments of Bachhuber 2020, repeated. docs/reproduction.md sets the figures side by side."""
