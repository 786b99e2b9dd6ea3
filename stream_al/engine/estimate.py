"""How often the model is right, from the few cases that were asked about."""

from bisect import bisect_right, insort
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from operator import sub

import numpy as np

from stream_al.arrays import Matrix, Snapshot
from stream_al.engine import confidence_bands
from stream_al.engine.confidence_bands import BAND_EDGES, BANDS, HIGH_CHANCE, Sum
from stream_al.messages import Estimate

PERIOD_REQUESTS, PERIOD_CASES = 20, 2000  # A period ends at whichever comes first.
RECENT_PERIODS = 4
PERIODS = 10
KEPT_NUMBERS = 30  # Of the answered cases of a joined period: enough to find a long run without answers.
# An answer stands for the 1/p - 1 cases like it that were not asked about. One that was sure to be asked
# stands for none of them, but keeps this much weight for the requests that nobody answers.
LEAST_WEIGHT = 0.05
UNANSWERED = 0.5  # An unanswered request counts this share of the cases it represents as uncovered.
SATURATION_ANSWERS = 60
SATURATION_GAIN = 0.01
CASES, CONFIDENCE, UNCOVERED = int(Sum.CASES), int(Sum.CONFIDENCE), int(Sum.UNCOVERED)  # For the hot path.


@dataclass(slots=True)
class Period:
    first: int  # The number of its first case.
    requests: int = 0
    # Lists are quicker to count in. A period that has ended has an array, which is quicker to sum and save.
    bands: list[list[float]] | Matrix = field(default_factory=confidence_bands.empty)
    answered: list[int] = field(default_factory=list)  # Case numbers, in order.


class AccuracyEstimate:
    """Uses only predictions made before their label came, each weighted by its chance of being asked."""

    def __init__(self, first: int = 0) -> None:
        self._saturated: Callable[[], bool] = bool
        self._periods = [Period(first)]
        self.end = first  # Above the number of every case so far.
        # Earlier cases come from a saved state that has no bands for a high chance, and no `answered`.
        self._detailed_from = first

    @property
    def first(self) -> int:
        """The number of the first case that it covers."""
        return self._periods[0].first

    @property
    def saturated(self) -> bool:
        """When this period began, the latest doubling of the labels had brought less than SATURATION_GAIN."""
        return self._saturated()

    def count(self, number: int, confidence: float, chance: float, asked: bool) -> None:
        """Note every case, roughly in order. A null prediction has confidence 0."""
        period = self._periods[-1]
        if number < self.end:  # A stop is counted late if its question waited.
            period = self._period_of(number)
        elif period.requests >= PERIOD_REQUESTS or number - period.first >= PERIOD_CASES:
            period = self._begin_period(number)
        if number >= self.end:
            self.end = number + 1
        sums = period.bands[self._band(number, confidence, chance)]
        sums[CASES] += 1
        sums[CONFIDENCE] += confidence
        if asked:
            period.requests += 1
            sums[UNCOVERED] += UNANSWERED / chance
        elif not chance:
            sums[UNCOVERED] += 1

    def answer(self, number: int, confidence: float, chance: float, right: bool) -> None:
        """Note a person's answer to a request, however late."""
        self._add(number, confidence, chance, right, 1)

    def retract(self, number: int, confidence: float, chance: float, right: bool) -> None:
        """Undo `answer`."""
        self._add(number, confidence, chance, right, -1)

    def overall(self) -> Estimate:
        return confidence_bands.accuracy(*self._since(0))

    def recent(self) -> Estimate:
        """Over the cases since about the 70th latest request."""
        return self.recent_for_later()()

    def recent_for_later(self) -> Callable[[], Estimate]:
        """A function that gives what `recent` would give now."""
        return partial(confidence_bands.accuracy, *self._since(-RECENT_PERIODS))

    @property
    def unchecked_share(self) -> float:
        return confidence_bands.unchecked_share(*self._since(0))

    @property
    def effective_sample_size(self) -> float:
        """How many answers about cases drawn evenly would say as much as these do (Kish 1965)."""
        sums = _total(self._periods).sum(0)
        answers, rest = sums[Sum.ANSWERS], 1 - LEAST_WEIGHT
        if not answers:
            return 0.0
        squares = sums[Sum.WEIGHT_SQUARED] + 2 * rest * sums[Sum.WEIGHT] + rest**2 * answers
        return float((sums[Sum.WEIGHT] + rest * answers) ** 2 / squares)

    def snapshot(self) -> Snapshot:
        return {
            "periods": [[period.first, period.requests] for period in self._periods],
            "bands": np.array([period.bands for period in self._periods]),
            "saturated": self.saturated,
            "end": self.end,
            "detailed_from": self._detailed_from,
            "answered": [list(period.answered) for period in self._periods],
        }

    def restore(self, snapshot: Snapshot) -> None:
        if missing := BANDS - (bands := snapshot["bands"]).shape[1]:
            bands = np.pad(bands, [(0, 0), (0, missing), (0, 0)])
        answered = snapshot.get("answered") or [[] for _ in bands]
        periods = zip(snapshot["periods"], [*bands[:-1].copy(), bands[-1].tolist()], answered, strict=True)
        self._periods = [Period(first, requests, *rest) for (first, requests), *rest in periods]
        self._saturated = partial(bool, snapshot["saturated"])
        self.end = int(snapshot.get("end", self._periods[-1].first + bands[-1, :, CASES].sum()))
        self._detailed_from = snapshot.get("detailed_from", self.end)

    def _band(self, number: int, confidence: float, chance: float) -> int:
        band = bisect_right(BAND_EDGES, confidence)
        apart = chance >= HIGH_CHANCE and band and number >= self._detailed_from
        return band + len(BAND_EDGES) if apart else band

    def _since(self, start: int) -> tuple[Matrix, int]:
        """The sums from this period on, and the longest run of its cases without an answer."""
        return _total(periods := self._periods[start:]), self._longest_gap(periods)

    def _longest_gap(self, periods: list[Period]) -> int:
        first = max(periods[0].first, self._detailed_from)
        answered = [number for period in periods for number in period.answered if number >= first]
        return int(max(map(sub, [*answered, self.end], [first - 1, *answered]))) - 1

    def _period_of(self, number: int) -> Period:
        return self._periods[max(bisect_right(self._periods, number, key=lambda period: period.first) - 1, 0)]

    def _add(self, number: int, confidence: float, chance: float, right: bool, sign: int) -> None:
        period = self._period_of(number)
        sums, weight = period.bands[self._band(number, confidence, chance)], answer_weight(chance)
        if sign > 0:
            insort(period.answered, number)
        elif number in period.answered:
            period.answered.remove(number)
        sums[Sum.UNCOVERED] -= sign * UNANSWERED / chance
        sums[Sum.ANSWERS] += sign
        sums[Sum.RIGHT] += sign * right
        sums[Sum.WEIGHT] += sign * weight
        sums[Sum.WEIGHT_RIGHT] += sign * weight * right
        sums[Sum.WEIGHT_SQUARED] += sign * weight**2

    def _begin_period(self, number: int) -> Period:
        periods = self._periods
        periods[-1].bands = np.array(periods[-1].bands)
        bands = np.array([period.bands for period in periods])
        # Worked out only if somebody asks, since a backlog begins many periods between two statuses.
        self._saturated = cache(partial(_has_levelled, bands, self._longest_gap(periods[-RECENT_PERIODS:])))
        periods.append(Period(number))
        if len(periods) > PERIODS:
            # Join the two neighbouring periods that are shortest in relation to their age.
            at = min(
                range(PERIODS - RECENT_PERIODS),
                key=lambda i: (periods[i + 2].first - periods[i].first) / (number - periods[i].first),
            )
            periods[at : at + 2] = [_joined(*periods[at : at + 2])]
        return periods[-1]


def _has_levelled(bands: Matrix, recent_gap: int) -> bool:
    """Whether accuracy stopped rising from the second quarter of the answers to the last half."""
    answers = bands[:, :, Sum.ANSWERS].sum(1).cumsum()
    if answers[-1] < SATURATION_ANSWERS:
        return False
    middle = min(int(np.abs(answers - answers[-1] / 2).argmin()) + 1, len(answers) - 1)
    start = min(int(np.searchsorted(answers, answers[-1] / 4)), middle - 1)
    earlier, later = bands[start:middle].sum(0), bands[middle:].sum(0)
    # There are too few answers to measure a gain of 1%, so we compare the mean confidence.
    before, after = (sums[:, CONFIDENCE].sum() / sums[:, CASES].sum() for sums in (earlier, later))
    was = confidence_bands.accuracy(earlier)
    now = confidence_bands.accuracy(bands[-RECENT_PERIODS:].sum(0), recent_gap)
    steady = now.low <= was.high and was.accuracy <= now.high
    return bool(
        after - before < SATURATION_GAIN and steady and confidence_bands.accuracy(later).accuracy <= was.high
    )


def answer_weight(chance: float) -> float:
    return 1 / chance - 1 + LEAST_WEIGHT


def _joined(earlier: Period, later: Period) -> Period:
    numbers = earlier.answered + later.answered
    while len(numbers) > KEPT_NUMBERS:
        spans = list(map(sub, numbers[2:], numbers))
        del numbers[spans.index(min(spans)) + 1]
    return Period(earlier.first, earlier.requests + later.requests, _total([earlier, later]), numbers)


def _total(periods: list[Period]) -> Matrix:
    total: Matrix = np.array([period.bands for period in periods]).sum(0)
    return total
