"""How the estimated accuracy went, for the status."""

from collections.abc import Mapping

from stream_al.arrays import Snapshot
from stream_al.messages import Milestone, adapter
from stream_al.storage.records import Changes

MILESTONES = 60


class AccuracyHistory:
    """A bounded number of milestones, spread evenly over the labels so far."""

    def __init__(self) -> None:
        self.milestones: list[Milestone] = []
        self._saved = True

    def is_due(self, labels: int) -> bool:
        """Whether the number of labels has moved far enough from the last milestone to be worth another."""
        return abs(labels - (self.milestones[-1].labels if self.milestones else 0)) > labels // MILESTONES

    def add(self, milestone: Milestone) -> None:
        points = self.milestones
        points.append(milestone)
        if len(points) > MILESTONES:
            del points[min(range(1, MILESTONES), key=lambda i: points[i + 1].labels - points[i - 1].labels)]
        self._saved = False

    def changes(self) -> Changes:
        if self._saved:
            return {}
        self._saved = True
        return {"history": {"milestones": adapter(list[Milestone]).dump_python(self.milestones, mode="json")}}

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        if "history" in snapshots:
            self.milestones = adapter(list[Milestone]).validate_python(snapshots["history"]["milestones"])
