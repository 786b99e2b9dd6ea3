"""Turns a line's machine states into stops of its lead machine, each with features and a suspect."""

from stream_al.cases.line.stop import Restart, Stop
from stream_al.cases.line.tracker import Line

__all__ = ["Line", "Restart", "Stop"]
