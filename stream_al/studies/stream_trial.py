"""One selector on one stretch of a stream. Each case is predicted before its label can be asked for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stream_al.config import StreamSettings
from stream_al.engine.drift import DriftMonitor
from stream_al.engine.model import SEEN_CASES
from stream_al.errors import StreamALError
from stream_al.learners.base import Learner, Rows
from stream_al.selection import Coin
from stream_al.selection.base import Candidate
from stream_al.selection.online import SELECTORS
from stream_al.selection.pool import BatchPicker
from stream_al.studies.dataset import Dataset
from stream_al.studies.pool_trial import MEASUREMENTS
from stream_al.studies.trials import Curve, MakeLearner

CHUNK_PREFIX = "chunk:"  # Asks for the pool strategy where a selector has the same name.
AHEAD = 16  # Cases predicted at once.
STREAM = "study"


@dataclass(frozen=True, kw_only=True)
class StreamProtocol:
    cases: int
    chunk: int
    settings: StreamSettings  # A study has no clock, so only budgets that are shares hold.

    @property
    def share(self) -> float:
        if not (shares := [budget.amount for budget in self.settings.budget if budget.period is None]):
            raise StreamALError("a study needs --budget as a share, such as 10%")
        return min(shares)


class Playback:
    """A learner on its way through some cases, whose labels come at once. Also the selectors' `Scene`."""

    def __init__(self, cases: Dataset, learner: Learner) -> None:
        self.cases, self.learner = cases, learner
        self.right = np.zeros(len(cases), bool)
        self.asked = np.zeros(len(cases), bool)
        self._monitor = DriftMonitor()
        self._passed = 0

    @property
    def drift(self) -> float:
        return self._monitor.level

    def seen(self) -> Rows:
        return self.cases.rows[max(0, self._passed - SEEN_CASES) : self._passed]

    def unasked(self, count: int) -> Rows:
        return self.cases.rows[np.flatnonzero(~self.asked[: self._passed])[-count:]]

    def pending(self) -> Rows:
        return self.cases.rows[:0]

    def one_by_one(self, coin: Coin) -> Iterator[int]:
        """Flip the coin for each case. Yields how many have passed."""
        while (first := self._passed) < len(self.cases):
            rows = self.cases.rows[first : first + AHEAD]
            scores = self.learner.predict(rows, self.cases.classes)
            for at, probabilities in enumerate(scores.probabilities.tolist()):
                number, features, confidence = first + at, rows.features[at], max(probabilities)
                hint, utility = int(rows.hints[at]), float(scores.utility[at])
                candidate = Candidate(str(number), number, None, features, hint, probabilities, utility)
                asked, chance = coin.flip(candidate, self)
                self._pass([probabilities.index(confidence)])
                self._monitor.count(number, confidence)
                if asked:
                    self._monitor.answer(number, confidence, chance, bool(self.right[number]))
                    self._learn(number, coin.weight(features, chance, self))
                yield self._passed
                if asked:
                    break

    def chunk(self, size: int, count: int, picker: BatchPicker) -> None:
        """Let the next cases pass, then label the `count` of them that the picker wants."""
        rows = self.cases.rows[self._passed : self._passed + size]
        self._pass(self.learner.predict(rows, self.cases.classes).probabilities.argmax(axis=1).tolist())
        flips = picker.pick(self.learner, rows, self.cases.classes, count)
        for number in rows.numbers[[flip.asked for flip in flips]].tolist():
            self._learn(number)
            picker.answer(self.learner, self.cases.example(number), bool(self.right[number]))

    def _pass(self, predictions: list[int]) -> None:
        passing = slice(self._passed, self._passed + len(predictions))
        if self.learner.examples:
            self.right[passing] = self.cases.labels[passing] == predictions
        self._passed = passing.stop

    def _learn(self, number: int, weight: float = 1.0) -> None:
        self.asked[number] = True
        self.learner.learn(self.cases.example(number, weight), self.seen)


def chooser(name: str, settings: StreamSettings, seed: int) -> Coin | BatchPicker:
    """A selector judges case by case; any other name is a pool strategy, which judges chunks."""
    if name in SELECTORS:
        return Coin(settings.model_copy(update={"selector": name, "seed": seed}), STREAM)
    try:
        return BatchPicker(name.removeprefix(CHUNK_PREFIX), seed, STREAM)
    except StreamALError as error:
        raise StreamALError(f"{error}; or use a selector: {', '.join(SELECTORS)}") from None


def stream_trial(data: Dataset, protocol: StreamProtocol, make: MakeLearner, name: str, seed: int) -> Curve:
    """The accuracy is that of all predictions so far. The seed sets where the stretch begins."""
    size = protocol.cases
    first = int(np.random.default_rng(seed).integers(len(data) - size + 1))
    playback = Playback(data[first : first + size], make(seed=seed))
    choosing = chooser(name, protocol.settings, seed)
    if isinstance(choosing, Coin):
        for _ in playback.one_by_one(choosing):
            pass
    else:
        warm_up = min(protocol.settings.warm_up, size)
        for _ in range(warm_up):
            playback.chunk(1, 1, choosing)
        for start in range(warm_up, size, protocol.chunk):
            allowed = warm_up + int(protocol.share * (min(start + protocol.chunk, size) - warm_up) + 1e-9)
            playback.chunk(protocol.chunk, allowed - int(playback.asked.sum()), choosing)
    steps = np.unique(np.linspace(0, size, MEASUREMENTS + 1)[1:].round().astype(int).clip(1))
    return Curve(steps, playback.asked.cumsum()[steps - 1], playback.right.cumsum()[steps - 1] / steps)
