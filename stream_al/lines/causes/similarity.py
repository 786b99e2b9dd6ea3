"""How alike two stops are, in each aspect of their evidence: from 0 to 1."""

import numpy as np

from stream_al.arrays import Indices, Matrix
from stream_al.lines.causes.aspects import HALT_ASPECTS, PATTERNS, STOP_ASPECTS
from stream_al.lines.causes.encoding import Encoded

_STOP_SCALES, _PERIODS, _HALT_SCALES, _PATTERN_SCALES = (
    np.array(values, np.float32)[:, None, None]
    for values in (
        [each.scale for each in STOP_ASPECTS],
        [each.period for each in STOP_ASPECTS],
        [each.scale for each in HALT_ASPECTS],
        [each.scale for each in PATTERNS],
    )
)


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
