"""Training weights that correct for the coin asking more often in some regions than in others."""

from collections.abc import Sequence

import numpy as np

from stream_al.arrays import Vector
from stream_al.learners.base import Example, Rows
from stream_al.learners.scaling import Scaling
from stream_al.selection.formulas import distance_quantile

RADIUS_QUANTILE = 0.1
RADIUS_SAMPLE = 200
WINDOW = 1000


def density_ratio(features: Vector, examples: Sequence[Example], seen: Rows) -> float:
    """The share of all cases that lie near this one, over that of the labelled ones (Bachhuber 2020).

    The case itself counts once, as labelled.
    """
    seen = seen[-WINDOW:]
    unlabelled = seen.features[~np.isin(seen.numbers, [example.number for example in examples])]
    same = ((unlabelled == features) | (np.isnan(unlabelled) & np.isnan(features))).all(axis=1)
    unlabelled = np.delete(unlabelled, np.flatnonzero(same)[:1], axis=0)
    if not len(unlabelled):
        return 1.0
    rows = np.vstack([features, *(example.features for example in examples), unlabelled])
    rows = Scaling.of(rows).apply(rows)
    radius = distance_quantile(rows[:: 1 + len(rows) // RADIUS_SAMPLE], RADIUS_QUANTILE)
    near = np.linalg.norm(rows - rows[0], axis=1) <= radius
    return float(near.mean() / near[: 1 + len(examples)].mean())
