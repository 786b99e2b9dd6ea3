"""Tools for working on stream-al; not part of the package."""
