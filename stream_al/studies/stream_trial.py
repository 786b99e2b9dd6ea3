"""One selector on one stretch of a stream. Each case is predicted before its label can be asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from stream_al.config import StreamSettings
from stream_al.engine.drift import DriftMonitor
from stream_al.engine.model import SEEN_CASES
from stream_al.errors import StreamALError
from stream_al.labels.classes import Classes
from stream_al.learners.base import NO_HINT, Learner, Rows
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
    """A learner on its way through some cases, whose labels come at once. Also the selectors' `Scene`.

    It starts with the first `named` classes, or with all. Like the engine, it gives any other the next number
    once a label or a rule's hint has named it, so the learner's numbers are then those of `self.cases`.
    """

    def __init__(self, cases: Dataset, learner: Learner, named: int | None = None) -> None:
        self.cases, self.learner = cases, learner
        self._classes = cases.classes if named is None else named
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

    def play(self, coin: Coin, until: int) -> None:
        """Flip the coin for each case, until this many have passed."""
        while (first := self._passed) < until:
            self._meet(int(self.cases.rows.hints[first]))
            rows = self.cases.rows[first : min(first + AHEAD, until)]
            if (strangers := np.flatnonzero(rows.hints >= self._classes)).size:
                rows = rows[: strangers[0]]
            scores = self.learner.predict(rows, self._columns)
            for at, probabilities in enumerate(scores.probabilities.tolist()):
                number, features, confidence = first + at, rows.features[at], max(probabilities)
                hint, utility = int(rows.hints[at]), float(scores.utility[at])
                candidate = Candidate(str(number), number, None, features, hint, probabilities, utility)
                asked, chance = coin.flip(candidate, self)
                self._pass([probabilities.index(confidence)])
                if asked:
                    if self.learner.examples:
                        self._monitor.answer(number, confidence, chance, bool(self.right[number]))
                    self._learn(number, coin.weight(features, chance, self))
                    break

    def one_by_one(self, coin: Coin) -> Iterator[int]:
        """For a caller who looks at the learner after each case. Yields how many have passed."""
        while self._passed < len(self.cases):
            self.play(coin, self._passed + 1)
            yield self._passed

    def chunk(self, size: int, count: int, picker: BatchPicker) -> None:
        """Let the next cases pass, then label the `count` of them that the picker wants."""
        passing = slice(self._passed, self._passed + size)
        for number in self.cases.rows.numbers[passing]:
            self._meet(int(self.cases.rows.hints[number]))
        rows = self.cases.rows[passing]
        self._pass(self.learner.predict(rows, self._columns).probabilities.argmax(axis=1).tolist())
        flips = picker.pick(self.learner, rows, self._columns, count)
        for number in rows.numbers[[flip.asked for flip in flips]].tolist():
            self._learn(number)
            picker.answer(self.learner, self.cases.example(number), bool(self.right[number]))

    @property
    def _columns(self) -> int:
        """Scores need a column even before the first class is known."""
        return max(self._classes, 1)

    def _meet(self, label: int) -> None:
        """A new class swaps its number for the first free one."""
        if label >= self._classes:
            numbers = np.append(np.arange(self.cases.classes), NO_HINT)  # NO_HINT indexes the last.
            numbers[[label, self._classes]] = self._classes, label
            rows = replace(self.cases.rows, hints=numbers[self.cases.rows.hints])
            self.cases = replace(self.cases, rows=rows, labels=numbers[self.cases.labels])
            self._classes += 1

    def _pass(self, predictions: list[int]) -> None:
        passing = slice(self._passed, self._passed + len(predictions))
        if self.learner.examples:
            self.right[passing] = self.cases.labels[passing] == predictions
        self._passed = passing.stop

    def _learn(self, number: int, weight: float = 1.0) -> None:
        self.asked[number] = True
        self._meet(int(self.cases.labels[number]))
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
    named = len(Classes(protocol.settings.classes).names)
    playback = Playback(data[first : first + size], make(seed=seed), named)
    choosing = chooser(name, protocol.settings, seed)
    if isinstance(choosing, Coin):
        playback.play(choosing, size)
    else:
        warm_up = min(protocol.settings.warm_up, size)
        for _ in range(warm_up):
            playback.chunk(1, 1, choosing)
        for start in range(warm_up, size, protocol.chunk):
            allowed = warm_up + int(protocol.share * (min(start + protocol.chunk, size) - warm_up) + 1e-9)
            playback.chunk(protocol.chunk, allowed - int(playback.asked.sum()), choosing)
    steps = np.unique(np.linspace(0, size, MEASUREMENTS + 1)[1:].round().astype(int).clip(1))
    return Curve(steps, playback.asked.cumsum()[steps - 1], playback.right.cumsum()[steps - 1] / steps)
