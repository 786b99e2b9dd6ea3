"""The probability of a rare class, from few labels of it. docs/methods/learning.md gives the method."""

from stream_al.rows.rare.detector import RareDetector

__all__ = ["RareDetector"]
