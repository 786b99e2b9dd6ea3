"""A stream of feature rows: each row is one case."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import takewhile
from typing import Any, TypeGuard

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Case, NewCase, TrainingLabel
from stream_al.engine.evaluation import Evaluation
from stream_al.engine.intake import Intake
from stream_al.engine.message_builder import MessageBuilder
from stream_al.engine.model import Arrival, Input, Model, News, Warn
from stream_al.engine.predictor import Guess
from stream_al.learners import Learner
from stream_al.learners.base import NO_HINT
from stream_al.learners.columns import stack
from stream_al.messages import FeatureEvent, Prediction
from stream_al.rows.clock import RowClock
from stream_al.rows.predictor import RowPredictor
from stream_al.rows.source import row_context
from stream_al.rows.unusual_values import UnusualValues

# Rows are scored ahead in batches. A label makes the rest of a batch stale, so batches start small and grow.
FEWEST_AHEAD, MOST_AHEAD = 32, 512


class RowMessages(MessageBuilder):
    def __init__(self, stream: str, predictor: RowPredictor, settings: StreamSettings) -> None:
        super().__init__(stream, predictor)
        self._unusual_values = UnusualValues(predictor, settings.recent_cases)

    def _explained(self, case: Case, context: dict[str, Any]) -> dict[str, Any]:
        return super()._explained(case, context) | {"standouts": self._unusual_values.of(case)}


class RowModel:
    idle_timeout = silence_timeout = math.inf

    def __init__(self, stream: str, settings: StreamSettings, learner: Learner | None, warn: Warn) -> None:
        self.predictor = RowPredictor(settings, learner)
        self.messages = RowMessages(stream, self.predictor, settings)
        self.evaluation = Evaluation(self.predictor)
        self._intake, self._clock = Intake(self.predictor, warn), RowClock()
        self._ahead = FEWEST_AHEAD

    @property
    def time(self) -> float | None:
        return self._clock.time

    @property
    def is_blank(self) -> bool:
        return not self.predictor.store.recent.end

    @staticmethod
    def takes(item: Input) -> TypeGuard[FeatureEvent | NewCase]:
        return type(item) is FeatureEvent or type(item) is NewCase

    def observe(self, inputs: Sequence[Input], first: int) -> Iterator[Iterable[News]]:
        """As many rows as can be scored together. The batch ends before one that needs a new column."""
        predictor, intake = self.predictor, self._intake
        batch: list[Any] = list(takewhile(self.takes, inputs[first : first + MOST_AHEAD]))
        intake.case_id(batch[0])  # A row that is refused must add no column.
        intake.encode(batch[0].features)
        features = predictor.columns.encode_many([new.features for new in batch])
        version, changed, number = predictor.version, 0, predictor.store.recent.end
        predictor.expect(features)
        guesses: list[Guess] = []
        for index, (new, vector) in enumerate(zip(batch, features, strict=False)):
            case = Case(intake.case_id(new), number + index, time := new.time, vector)
            if version != predictor.version:
                # Where a rule labels every case, each guess is stale after one case.
                self._ahead = 1 if predictor.rules.labels and index - changed == 1 else FEWEST_AHEAD
                guesses, version, changed = [], predictor.version, index
            if not guesses:
                guesses = predictor.guess_in_order(features[index : index + self._ahead])[::-1]
                self._ahead = min(2 * self._ahead, MOST_AHEAD)
            now = None if time is None else self._clock.follow(time)
            yield (tuple.__new__(Arrival, (case, guesses.pop(), now, partial(row_context, new))),)

    def flush(self, _: float, /) -> Iterable[News]:
        return ()

    def predict(self, cases: Sequence[NewCase]) -> list[Prediction]:
        features = stack([self.predictor.columns.encode_known(case.features) for case in cases])
        guesses = self.predictor.guess_each(features, [NO_HINT] * len(cases))
        return list(map(self.messages.preview, cases, guesses))

    def revise(self, case: Case, former: TrainingLabel | None) -> list[Case]:
        return []

    def rename(self, old: str, new: str, *, undo: bool) -> None:
        """No feature is named after a class."""

    def status(self) -> dict[str, Any]:
        return {}

    def warnings(self) -> list[str]:
        return []

    def snapshot(self) -> dict[str, Snapshot]:
        return {"clock": asdict(self._clock)}

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        self._clock = RowClock(**snapshots.get("clock", {}))

    def take_over(self, live: Model) -> None:
        if isinstance(live, RowModel) and live.time is not None:
            self.restore(live.snapshot())
