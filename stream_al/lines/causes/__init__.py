"""What labels teach about a line: which suspect is the cause, what its place is called, and its reason."""

from stream_al.lines.causes.model import Belief, CauseModel, LabelledStop
from stream_al.lines.causes.utility import utility

__all__ = ["Belief", "CauseModel", "LabelledStop", "utility"]
