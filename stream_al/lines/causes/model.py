"""A conditional logit model (McFadden 1974) of a stop's cause, whose weights each line fits for itself."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from stream_al.arrays import Indices, Mask, Matrix, Vector
from stream_al.config import StreamSettings
from stream_al.lines.causes.aliases import aliases
from stream_al.lines.causes.aspects import ASPECTS
from stream_al.lines.causes.candidates import PLACE_PRIOR, PRIOR, Candidates, Label, LabelledStops
from stream_al.lines.causes.encoding import Encoded, encode
from stream_al.lines.causes.explanation import supports
from stream_al.lines.evidence import BLAME, Evidence, Signal
from stream_al.lines.stop import Support
from stream_al.names import fold, join_cause, split_cause

# The prior standard deviation of each weight.
SPREADS = np.full(len(PRIOR), 0.4)
SPREADS[: len(ASPECTS)] = SPREADS[len(PLACE_PRIOR) : len(PLACE_PRIOR) + len(ASPECTS)] = 0.15
SPREADS[-1] = 1.5  # Lines differ widely in whether a new code means a new reason.
WRONG = 0.002  # The chance of a label that fits nothing, so that a wrong one does little harm.
FITTED, STEPS = 200, 10  # The latest labels that the weights are fitted to, and the optimiser's steps.
CELLS = 8_000  # Pairs of a stop and a label that are compared at a time, which bounds the memory.
MOST_CAUSES, NEGLIGIBLE = 12, 0.005
UNTRACED, SURPRISE = 0.01, 0.002  # Neither the tracer nor any number of labels gives certainty.
MANY_LABELS = 50
# A stop that is this many times as long as any labelled one, or as half an hour, is half unexplained.
UNHEARD_OF, ORDINARY = 8.0, 1800.0
# Where answers give reasons, a bare place is never quite right. It counts this much against a full cause.
BARE_PLACE = 0.3


class Example(NamedTuple):
    """A labelled stop, or a part of one."""

    stop: int
    evidence: Evidence
    label: str
    weight: float
    by_person: bool


class Judgement(NamedTuple):
    chances: dict[str, float]  # By cause. What is missing to 1 is not explained.
    support: Support = Support()
    supported: str = ""  # The labelled cause that the support is for.


class CauseModel:
    """It follows from its arguments and never changes. Its arrays are made when they are first needed."""

    def __init__(
        self,
        settings: StreamSettings,
        places: Sequence[str],
        examples: Sequence[Example],
        current_name: Callable[[str], str],
    ) -> None:
        """`places` are the line's own. `current_name` gives what a renamed place or cause is called now."""
        self.examples = sorted(examples, key=lambda example: example.evidence.start)
        self._settings, self._current_name = settings, current_name
        self._machines = machines = {place: current_name(place) for place in places}
        labels = dict.fromkeys(each.label for each in self.examples)
        named = {label: split_cause(current_name(label)) for label in labels}
        pairs = [(machines[each.evidence.signal[0]], named[each.label][0]) for each in self.examples]
        self._aliases = aliases(machines.values(), pairs)
        self._places, self._reasons = _Names(), _Names("")
        self._columns = {place: self._places.number(self._called(place)) for place in places}
        self._line, self._lead = len(self._places.names), self._places.find(self._called(settings.lead or ""))
        causes = {
            label: (self._places.number(place), self._reasons.number(reason or ""))
            for label, (place, reason) in named.items()
        }
        with_reasons = {place for place, reason in causes.values() if reason}
        self._labels = [
            Label(
                place,
                reason,
                each.weight * (1 if reason or place not in with_reasons else BARE_PLACE),
                each.stop,
            )
            for each in self.examples
            for place, reason in [causes[each.label]]
        ]
        latest = self._labels[-10:]
        # The chance that the next answer names only a place.
        self.share_without_reason = (sum(not each.reason for each in latest) + 0.01) / (len(latest) + 0.02)

    def judge(self, stops: Sequence[Evidence], weights: Vector) -> list[Judgement]:
        if not self.examples:
            return [Judgement(self.without_labels(stop)) for stop in stops]
        return [
            each for block in self._blocks(len(stops)) for each in self._judge(stops[block], weights, None)
        ]

    def held_out(self, weights: Vector) -> list[Judgement]:
        """For each example, from the labels of the other stops alone."""
        stops = [example.evidence for example in self.examples]
        blocks = self._blocks(len(stops))
        return [
            each
            for block in blocks
            for each in self._judge(stops[block], weights, self._labelled.stop[block])
        ]

    def without_labels(self, stop: Evidence) -> dict[str, float]:
        """The tracer's places, with the alarm list's reasons."""
        chances: dict[str, float] = {}
        for row, chance in enumerate(stop.table[:, BLAME].tolist()):
            if chance >= NEGLIGIBLE:
                place, codes = stop.places[row], dict(stop.codes).get(row, ())
                cause = self._alarm(self._columns[place], codes) or self._machines[place]
                chances[cause] = chances.get(cause, 0.0) + chance * (1 - UNTRACED)
        return chances

    def fit(self) -> Vector:
        """The weights by which each label is best predicted from the others."""
        targets = np.flatnonzero([example.by_person for example in self.examples])[-FITTED:]
        if len(targets) < 2:
            return PRIOR
        problems = []
        for block in self._blocks(len(targets)):
            stops = [self.examples[number].evidence for number in targets[block]]
            _, candidates, _ = self._candidates(stops, self._labelled.stop[targets[block]])
            trust = np.array([[self.examples[number].weight] for number in targets[block]], np.float32)
            problems.append((candidates, self._labelled.matches(candidates, targets[block]), trust))

        def loss(change: Vector) -> tuple[float, Vector]:
            """`change` is from the prior, in standard deviations."""
            value, gradient = float(change @ change) / 2, change.copy()
            for candidates, right, trust in problems:
                chances = candidates.chances(PRIOR + SPREADS * change)
                likelihood = (chances * right).sum(1, keepdims=True)
                value -= float((trust * np.log(likelihood + WRONG)).sum())
                slopes = chances * (likelihood - right) * (trust / (likelihood + WRONG))
                gradient += SPREADS * candidates.gradient(slopes)
            return value, gradient

        best = minimize(loss, np.zeros(len(PRIOR)), jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
        weights: Vector = (PRIOR + SPREADS * best.x).round(4)
        return weights

    def familiar(self, seconds: float) -> float:
        """The chance that the labelled stops say anything about a stop of this length."""
        return 1 / (1 + (seconds / self._longest / UNHEARD_OF) ** 3) if self.examples else 1.0

    def preference(self, cause: str) -> float:
        """The factor on a cause's chance when one cause is to be named."""
        return 1.0 if split_cause(cause)[1] else BARE_PLACE + (1 - BARE_PLACE) * self.share_without_reason**2

    def listed_reasons(self, place: str) -> list[str]:
        """Those that the alarm list names for this place or its twins."""
        if not self._alarms or (number := self._places.find(place)) is None:
            return []
        twins = np.flatnonzero(self._twins[number]).tolist() if number < self._line else []
        places = {fold(self._places.names[each]) for each in (number, *twins)}
        causes = (split_cause(cause) for codes in self._alarms.values() for cause in codes.values())
        return [reason for at, reason in causes if reason and fold(at) in places]

    def _judge(
        self, stops: Sequence[Evidence], weights: Vector, held_out: Indices | None
    ) -> Iterator[Judgement]:
        encoded, candidates, alarms = self._candidates(stops, held_out)
        labelled = self._labelled
        chances = _trusting_names(candidates.chances(weights), candidates.unnamed, len(self.examples))
        familiar = np.array([[self.familiar(stop.seconds or 0)] for stop in stops])
        chances = chances[:, :-1] * (1 - SURPRISE) * familiar
        order = (-chances).argsort(1, "stable")[:, :MOST_CAUSES]
        ranked = chances[np.arange(len(order))[:, None], order]
        ranked *= chances.sum(1, keepdims=True) / ranked.sum(1, keepdims=True)  # These stand for the rest.
        explain = held_out is None
        found = supports(labelled, candidates, chances, weights) if explain else [Support()] * len(stops)
        names, first = self._names, len(labelled.causes)
        supported = chances[:, :first].argmax(1).tolist()
        for row, (columns, values, traced) in enumerate(
            zip(order.tolist(), ranked.tolist(), encoded.traced.tolist(), strict=True)
        ):
            causes: dict[str, float] = {}
            for number, chance in zip(columns, values, strict=True):
                if chance < NEGLIGIBLE and causes:
                    break
                if number >= len(names):
                    cause = self._name(traced, labelled.borrowed[number - len(names)])
                else:
                    cause = (alarms and alarms.get((row, number - first))) or names[number]
                causes[cause] = causes.get(cause, 0.0) + chance
            yield Judgement(causes, found[row], names[supported[row]])

    def _candidates(
        self, stops: Sequence[Evidence], held_out: Indices | None
    ) -> tuple[Encoded, Candidates, dict[tuple[int, int], str]]:
        """Also the alarm list's causes, by stop and place. One label overrules the list for its code."""
        encoded, alarms = self._encode(stops), {}
        listed = np.zeros((len(stops), self._line), bool)
        for number, stop in enumerate(stops if self._alarms else ()):
            for row, codes in stop.codes:
                place = self._columns[stop.places[row]]
                own = {None if held_out is None else held_out[number]}
                if (cause := self._alarm(place, codes)) and not self._taught.get(
                    (place, fold(codes[0])), own
                ) - own:
                    alarms[number, place], listed[number, place] = cause, True
        return encoded, self._labelled.candidates(encoded, listed, held_out), alarms

    def _blocks(self, count: int) -> list[slice]:
        size = CELLS // (len(self.examples) + 50) + 8
        return [slice(start, start + size) for start in range(0, count, size)]

    def _encode(self, stops: Sequence[Evidence]) -> Encoded:
        return encode(stops, self._columns, self._lead or 0, self._settings.timezone)

    def _called(self, place: str) -> str:
        return self._aliases.get(fold(name := self._current_name(place)), name)

    def _name(self, place: int, reason: int) -> str:
        return join_cause(self._places.names[place], self._reasons.names[reason])

    def _alarm(self, place: int, codes: Sequence[str]) -> str | None:
        listed = self._alarms.get(place)
        return (listed and next(filter(None, (listed.get(fold(code)) for code in codes)), None)) or None

    @cached_property
    def by_signal(self) -> dict[Signal, list[Example]]:
        examples: dict[Signal, list[Example]] = {}
        for example in self.examples:
            examples.setdefault(example.evidence.signal, []).append(example)
        return examples

    @cached_property
    def _labelled(self) -> LabelledStops:
        silent = {self._places.find(self._called(name)) for name in self._settings.layout.silent}
        machines = np.array([number not in silent for number in range(self._line)])
        stops = self._encode([example.evidence for example in self.examples])
        return LabelledStops(stops, self._labels, machines, self._twins)

    @cached_property
    def _names(self) -> list[str]:
        """Of the candidates that all stops share."""
        return [*(self._name(*cause) for cause in self._labelled.causes), *self._places.names]

    @cached_property
    def _longest(self) -> float:
        return max(ORDINARY, *(example.evidence.seconds or 0 for example in self.examples))

    @cached_property
    def _taught(self) -> dict[tuple[int, str], set[int | None]]:
        """By machine and first code, the stops whose labels are about it."""
        taught: dict[tuple[int, str], set[int | None]] = {}
        for example, machine in zip(self.examples, self._labelled.machine.tolist(), strict=True):
            for row, codes in example.evidence.codes:
                if self._columns[example.evidence.places[row]] == machine:
                    taught.setdefault((machine, fold(codes[0])), set()).add(example.stop)
        return taught

    @cached_property
    def _twins(self) -> Mask:
        """Machines of one make: by the layout, or else by names such as `label1` and `label2`."""
        layout, twins = self._settings.layout, np.zeros((self._line, self._line), bool)
        makes: dict[str, list[int]] = {}
        for name, number in self._columns.items():
            makes.setdefault(_make(fold(name)), []).append(number)
            for twin in layout.twins(layout.find(name) or "") if layout else ():
                if (other := self._places.find(self._called(twin))) is not None:
                    twins[number, other] = True
        for numbers in makes.values():
            if len(numbers) > 1:
                twins[np.ix_(numbers, numbers)] = True
        return twins

    @cached_property
    def _alarms(self) -> dict[int, dict[str, str]]:
        """The vendors' causes, by place and folded code. Twins share their lists."""
        alarms: dict[int, dict[str, str]] = {}
        for machine, codes in self._settings.alarms.items():
            own = self._places.find(self._called(machine))
            if own is None or own >= self._line:
                continue
            for place in (own, *np.flatnonzero(self._twins[own]).tolist()):
                listed = _listed(self._places.names[place], tuple(codes.items()))
                alarms[place] = (
                    alarms.get(place, {}) | listed if place == own else listed | alarms.get(place, {})
                )
        return alarms


def _trusting_names(chances: Matrix, unnamed: Mask, labels: int) -> Matrix:
    """The labelled stops were chosen for being new, so they overstate how often others have a new cause.

    So where a named cause is likelier, the odds of a new one are lowered: with many labels, to their cube.
    """
    new = (chances * unnamed).sum(1, keepdims=True)
    factors = (new / np.maximum(1 - new, new)) ** (2 * min(labels / MANY_LABELS, 1))
    chances = np.where(unnamed, chances * factors, chances)
    chances /= chances.sum(1, keepdims=True)
    return chances


class _Names:
    """Numbers names as they come. Those that fold alike are one."""

    def __init__(self, *names: str) -> None:
        self.names = list(names)
        self._numbers = {fold(name): number for number, name in enumerate(names)}

    def find(self, name: str) -> int | None:
        return self._numbers.get(fold(name))

    def number(self, name: str) -> int:
        if (number := self._numbers.setdefault(fold(name), len(self.names))) == len(self.names):
            self.names.append(name)
        return number


@lru_cache(maxsize=256)
def _listed(place: str, texts: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return {fold(code): text if split_cause(text)[1] else join_cause(place, text) for code, text in texts}


@lru_cache(maxsize=1024)
def _make(place: str) -> str:
    """Longer numbers, as in OP10 and OP20, count the steps of a line and not machines of one make."""
    return re.sub(r"[\W_]*(?<!\d)0?\d$|[\W_]+[a-z]$", "", place) if len(place) > 3 else place
