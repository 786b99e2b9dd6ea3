"""The probability of a rare class, from few labels of it. docs/costs.md gives the method."""

from stream_al.rows.rare.detector import RareDetector

__all__ = ["RareDetector"]
