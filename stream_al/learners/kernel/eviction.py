"""Which labels a full model drops."""

import numpy as np
from scipy.linalg import blas

from stream_al.learners.base import Example
from stream_al.learners.kernel.posterior import Posterior

PROTECTED = 3  # This many labels of each class are dropped last.


def survivors(posterior: Posterior, examples: list[Example], count: int) -> list[Example]:
    """The `count` examples that matter most.

    Repeatedly drops the one whose removal changes the fit least (Csató and Opper 2002), so that of two
    duplicates one stays. Older labels are dropped sooner.
    """
    numbers, labels = posterior.training.numbers, posterior.training.labels
    by_age = np.argsort(numbers, kind="stable")
    recency = posterior.freshness * (np.argsort(by_age) + 1)
    inverse, dual = np.array(posterior.inverse, order="F"), posterior.dual.copy()
    kept = np.ones(len(examples), bool)
    for _ in range(len(examples) - count):
        held = np.flatnonzero(kept)
        worth = recency[held] * (dual[held] ** 2).sum(1) / inverse.diagonal()[held]
        rare = np.bincount(labels[held])[labels[held]] <= PROTECTED
        index = int(held[np.lexsort((worth, rare))[0]])
        kept[index] = False
        column = inverse[:, index].copy()
        dual -= np.outer(column, dual[index] / column[index])
        inverse = blas.dger(-1 / column[index], column, column, a=inverse, overwrite_a=True)
    return [example for example, stays in zip(examples, kept, strict=True) if stays]
