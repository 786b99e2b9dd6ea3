"""States that last: follows a learner's probabilities through time. docs/methods/learning.md explains it."""

from stream_al.rows.persistence.tracker import StateTracker

__all__ = ["StateTracker"]
