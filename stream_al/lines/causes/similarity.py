"""How alike two stops are, in each aspect of their evidence: from 0 to 1."""

import math
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Indices, Mask, Matrix
from stream_al.lines.causes.encoding import DAY, Encoded

EXACT = 0.01  # The scale of an aspect that is a name.


class Aspect(NamedTuple):
    name: str
    fact: str  # What an explanation calls it.
    for_place: float  # Its weight before any label, in the log-odds of a place,
    for_reason: float  # and in those of a reason.
    scale: float = EXACT  # The difference at which two stops are a quarter alike.
    period: float = math.inf
    at_end: bool = False  # It is known only when the stop has ended.
    in_old_states: bool = False


PATTERNS = (
    Aspect("states", "order", 0.3, 0.1, 0.18),
    Aspect("order of halting", "order", 0.3, 0.0, 0.14),
    Aspect("order of restarting", "order", 0.4, 0.0, 0.14, at_end=True),
)
TRACE = Aspect("trace", "traced", 0.7, 0.1, in_old_states=True)
STOP_ASPECTS = (
    Aspect("lead's state", "order", 0.2, 0.05),
    Aspect("lead's code", "code", 0.4, 0.05),
    Aspect("date", "date", 0.1, 0.05, 1.0, in_old_states=True),
    Aspect("time of week", "weekday", 0.05, 0.05, DAY / 2, 7 * DAY, in_old_states=True),
    Aspect("part of day", "time", 0.05, 0.1, 7200, DAY, in_old_states=True),
    Aspect("time of day", "time", 0.15, 0.1, 700, DAY, in_old_states=True),
    Aspect("minute of hour", "time", 0.15, 0.15, 180, 3600, in_old_states=True),
    Aspect("change of product", "changeover", 0.3, 0.3, at_end=True),
    Aspect("product", "product", 0.05, 0.1, in_old_states=True),
    Aspect("length of the stop before", "gap", 0.0, 0.1, 0.7),
    Aspect("time since the stop before", "gap", 0.05, 0.15, 0.7),
    Aspect("exact length", "length", 0.05, 0.15, 0.15, at_end=True, in_old_states=True),
    Aspect("length", "length", 0.2, 0.2, 0.7, at_end=True, in_old_states=True),
)
# Of the main halt of one machine: the one that the label names, or else the one that was traced.
HALT_ASPECTS = (
    Aspect("state", "traced", 0.0, 0.4, in_old_states=True),
    Aspect("speed", "speed", 0.05, 0.15, 0.1),
    Aspect("halt's length", "halt", 0.25, 0.4, 0.6, at_end=True),
    Aspect("halt's start", "order", 0.4, 0.05, 0.5, in_old_states=True),
    Aspect("halt's end", "order", 0.8, 0.05, 0.5, at_end=True),
    Aspect("first code", "code", 0.0, 0.6, in_old_states=True),
    Aspect("kind of first code", "code", 0.0, 0.3, in_old_states=True),
    Aspect("kind of last code", "code", 0.0, 0.4, in_old_states=True),
)
WORDS = Aspect("words", "code", 0.0, 0.3, in_old_states=True)
ASPECTS = (*PATTERNS, TRACE, *STOP_ASPECTS, *HALT_ASPECTS, WORDS)
OF_HALT = len(ASPECTS) - len(HALT_ASPECTS) - 1  # The first aspect that is about one machine.
SAME_CODE = len(ASPECTS) - 4

_STOP_SCALES, _PERIODS, _HALT_SCALES, _PATTERN_SCALES = (
    np.array(values, np.float32)[:, None, None]
    for values in (
        [each.scale for each in STOP_ASPECTS],
        [each.period for each in STOP_ASPECTS],
        [each.scale for each in HALT_ASPECTS],
        [each.scale for each in PATTERNS],
    )
)
_AT_END, _IN_OLD_STATES = np.array([(each.at_end, each.in_old_states) for each in ASPECTS]).T[:, :, None]


def known(stops: Encoded) -> Mask:
    """By aspect and stop."""
    mask: Mask = (stops.ended | ~_AT_END) & (stops.complete | _IN_OLD_STATES)
    return mask


class Similarity:
    """Compares stops with the labelled ones. Results have the axes aspect, stop, labelled stop."""

    def __init__(self, labelled: Encoded, machines: Indices) -> None:
        """`machines` has the place whose halt each label is about."""
        own = np.arange(len(machines)), machines
        self._stop, self._sites = labelled.stop[:, None], labelled.sites.T
        self._halts, self._words = labelled.halts[:, *own][:, None], labelled.words[own]
        kinds = self._halts[-2:]
        kinds[kinds == 0] = -1  # That two halts have no code counts once, as their first code.
        self._patterns = [(each.T, (each * each).sum(1)) for each in labelled.patterns]
        spreads = [2 * each.var(0).sum() + 0.5 for each in labelled.patterns]
        self._pattern_scales = _PATTERN_SCALES * np.sqrt(spreads, dtype=np.float32)[:, None, None]
        self._machines = machines

    def to(self, stops: Encoded) -> Matrix:
        squares = [
            (mine * mine).sum(1)[:, None] + norms - 2 * mine @ theirs
            for mine, (theirs, norms) in zip(stops.patterns, self._patterns, strict=True)
        ]
        apart = np.abs(stops.stop[:, :, None] - self._stop)
        return np.concatenate(
            [
                np.exp(np.maximum(-np.sqrt(np.maximum(squares, 0)) / self._pattern_scales, -20)),
                [stops.sites @ self._sites],
                _kernel(np.minimum(apart, _PERIODS - apart), _STOP_SCALES),
                self._of_halts(stops.halts.take(self._machines, 2), stops.words.take(self._machines, 1)),
            ]
        )

    def at_traced_place(self, stops: Encoded) -> Matrix:
        """Each label's halt against the traced machine's, whichever that is. From OF_HALT on."""
        traced = np.arange(len(stops.traced)), stops.traced
        return self._of_halts(stops.halts[:, *traced][:, :, None], stops.words[traced][:, None])

    def _of_halts(self, halts: Matrix, words: np.ndarray) -> Matrix:
        shared = np.bitwise_count(words & self._words).astype(np.float32)
        shared /= np.maximum(np.bitwise_count(words | self._words), 1)
        return np.concatenate([_kernel(halts - self._halts, _HALT_SCALES), [shared * shared]])


def _kernel(differences: Matrix, scales: Matrix) -> Matrix:
    """Its tails are heavy, so that one odd value does not outweigh all else. Works in place."""
    differences /= scales
    differences *= differences
    np.minimum(differences, 1e4, out=differences)
    differences += 1
    differences *= differences
    return np.reciprocal(differences, out=differences)
