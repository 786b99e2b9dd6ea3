"""How the estimated accuracy went, for the status."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import NamedTuple

from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import Changes
from stream_al.messages import Estimate, Milestone, adapter

MILESTONES = 60


class PendingMilestone(NamedTuple):
    """Its estimate takes time and may never be read, so it is worked out only then."""

    timestamp: datetime | None
    cases: int
    labels: int
    estimate: Callable[[], Estimate]

    def finished(self) -> Milestone:
        return Milestone(
            timestamp=self.timestamp, cases=self.cases, labels=self.labels, estimate=self.estimate()
        )


class AccuracyHistory:
    """A bounded number of milestones, spread evenly over the labels so far."""

    def __init__(self) -> None:
        self._points: list[Milestone | PendingMilestone] = []
        self._saved = True

    def milestones(self) -> list[Milestone]:
        finished = [each if isinstance(each, Milestone) else each.finished() for each in self._points]
        self._points[:] = finished
        return finished

    def known(self) -> list[Milestone]:
        """Without those at which no answer supported a figure."""
        return [each for each in self.milestones() if each.estimate.is_known]

    def is_due(self, labels: int) -> bool:
        """Whether the number of labels has moved far enough from the last milestone to be worth another."""
        return abs(labels - (self._points[-1].labels if self._points else 0)) > labels // MILESTONES

    def add(self, milestone: PendingMilestone) -> None:
        points = self._points
        points.append(milestone)
        if len(points) > MILESTONES:
            del points[min(range(1, MILESTONES), key=lambda i: points[i + 1].labels - points[i - 1].labels)]
        self._saved = False

    def changes(self) -> Changes:
        if self._saved:
            return {}
        self._saved = True
        milestones = adapter(list[Milestone]).dump_python(self.milestones(), mode="json")
        return {"history": {"milestones": milestones}}

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        if "history" in snapshots:
            self._points[:] = adapter(list[Milestone]).validate_python(snapshots["history"]["milestones"])
