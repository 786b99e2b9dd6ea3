"""Turns a line's machine states into stops of its lead machine, each with features and a suspect."""

from stream_al.features.line.stop import Restart, Stop
from stream_al.features.line.tracker import Line

__all__ = ["Line", "Restart", "Stop"]
