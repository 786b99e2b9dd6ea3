"""Falsify labels on purpose, and measure how much of that a method repairs (Bachhuber 2020, section 4.4)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_al.errors import StreamALError
from stream_al.offline.noisy_labels.classes import label_array, numbered


def falsify(labels: ArrayLike, share: float, *, seed: int = 0) -> NDArray[Any]:
    """A copy in which `share` of the labels name another class, drawn in proportion to its size."""
    names, numbers = numbered(label_array(labels))
    sizes = np.bincount(numbers)
    if not 0 <= share <= 1:
        raise StreamALError(f"the share to falsify must be from 0 to 1, got {share}")
    if share and len(names) < 2:
        raise StreamALError("labels of one class cannot be falsified")
    random = np.random.default_rng(seed)
    for row in random.choice(len(numbers), round(share * len(numbers)), replace=False):
        others = np.where(np.arange(len(names)) == numbers[row], 0, sizes)
        numbers[row] = random.choice(len(names), p=others / others.sum())
    falsified: NDArray[Any] = names[numbers]
    return falsified


def correction_factor(truth: ArrayLike, falsified: ArrayLike, corrected: ArrayLike) -> float:
    """1 for a full repair, 0 for as many wrong labels as before, and below 0 for harm."""
    truth, falsified, corrected = map(label_array, (truth, falsified, corrected))
    if not truth.shape == falsified.shape == corrected.shape:
        raise StreamALError("the true, falsified and corrected labels must be equally many")
    before, after = int((falsified != truth).sum()), int((corrected != truth).sum())
    if not before:
        raise StreamALError("the correction factor is undefined where no label was wrong")
    return 1 - after / before
