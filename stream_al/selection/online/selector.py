"""What the coin needs from a selector."""

from abc import ABC, abstractmethod
from typing import ClassVar

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.hashed_random import HashedRandom


class Selector(ABC):
    """Says how much a case's label is wanted. It spends nothing: the coin and the budgets decide."""

    # True: the query score is relative, about 1 on average, and the whole budget is used.
    # False: the query score is the selector's own probability, which a budget can only lower.
    fills_budget: ClassVar[bool] = False
    weights: ClassVar[str] = "none"  # What the weights `auto` mean with this selector.
    start_weight: ClassVar[float] = (
        1.0  # The inverse-probability weight of a label that was sure to be asked.
    )

    def __init__(self, settings: StreamSettings, stream: str) -> None:
        self.name = settings.selector
        self.mean_seconds = 0.0  # Of the cases that last, if their length counts for this selector.
        self._settings = settings
        self._random = HashedRandom(settings.seed, stream, "selector")

    @abstractmethod
    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        """Score a case. Called once for each case after the warm-up; the budgets allow `share` of them."""

    def observe(self, asked: bool) -> None:  # noqa: B027
        """Record whether the case just scored was asked about."""

    def snapshot(self) -> Snapshot:
        return {}

    def restore(self, snapshot: Snapshot) -> None:  # noqa: B027
        """Undo `snapshot`."""


def knows_two_classes(context: SelectorContext) -> bool:
    """Until labels of two classes have come, every case is fully uncertain."""
    examples = context.learner.examples
    return any(example.label != examples[0].label for example in examples)
