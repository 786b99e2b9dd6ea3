"""Which labels a full model lets go."""

import numpy as np
from scipy.linalg import blas

from stream_al.learners.base import Example
from stream_al.learners.kernel.posterior import Posterior

PROTECTED = 3  # Labels of each class that go last.


def survivors(posterior: Posterior, examples: list[Example], count: int) -> list[Example]:
    """The `count` examples that matter most.

    The one whose loss changes the fit least (Csató and Opper 2002) goes, again and again, so that of two
    twins one stays. Age counts against a label.
    """
    numbers, labels = posterior.training.numbers, posterior.training.labels
    by_age = np.argsort(numbers, kind="stable")
    youth = posterior.freshness * (np.argsort(by_age) + 1)
    inverse, dual = np.array(posterior.inverse, order="F"), posterior.dual.copy()
    kept = np.ones(len(examples), bool)
    for _ in range(len(examples) - count):
        held = np.flatnonzero(kept)
        worth = youth[held] * (dual[held] ** 2).sum(1) / inverse.diagonal()[held]
        rare = np.bincount(labels[held])[labels[held]] <= PROTECTED
        index = int(held[np.lexsort((worth, rare))[0]])
        kept[index] = False
        column = inverse[:, index].copy()
        dual -= np.outer(column, dual[index] / column[index])
        inverse = blas.dger(-1 / column[index], column, column, a=inverse, overwrite_a=True)
    return [example for example, stays in zip(examples, kept, strict=True) if stays]
