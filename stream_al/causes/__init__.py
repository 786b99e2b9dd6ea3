"""What labels teach about a line: which suspect is the cause, what its place is called, and its reason."""

from stream_al.causes.model import Belief, CauseModel, Lesson

__all__ = ["Belief", "CauseModel", "Lesson"]
