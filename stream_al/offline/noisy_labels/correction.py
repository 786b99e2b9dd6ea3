"""Any corrector on a caller's arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_al import limits
from stream_al.arrays import Indices, Matrix, Vector
from stream_al.errors import StreamALError
from stream_al.learners.scaling import Scaling
from stream_al.offline.noisy_labels.classes import label_array, numbered
from stream_al.offline.noisy_labels.methods import find_method
from stream_al.offline.noisy_labels.pool import LabelPool


@dataclass(frozen=True, slots=True)
class Correction:
    labels: NDArray[Any]  # One for each row, of the type that was given.
    changed: Indices  # The rows whose label is new.
    confidence: Vector  # The method's support for each of `labels`, from 0 to 1.
    given_confidence: Vector  # And for each label as it was given.


def correct_labels(
    features: ArrayLike,
    labels: ArrayLike,
    trusted: ArrayLike | None = None,
    *,
    method: str = "auto",
    learner: str | None = None,
    error_rate: float | None = None,
    scale: bool = True,
    seed: int = 0,
) -> Correction:
    """Correct the labels of a table of numbers, in which NaN is missing. The arguments are left unchanged.

    `trusted` is True for the rows that never change. `learner` is a name such as `kernel`, for the methods
    that have a classifier of choice. `error_rate` is the share of untrusted labels that `m-logit` takes to
    be wrong. Without `scale`, distances are taken between the numbers as they are.
    """
    corrector = find_method(method).corrector(learner, error_rate)
    names, pool = _pool(features, labels, trusted, scale)
    if len(names) > 1 and not pool.trusted.all():
        support = corrector(pool, np.random.default_rng(seed))
        support[pool.trusted] = pool.votes(pool.labels[pool.trusted])
    else:
        support = pool.votes(pool.labels)
    corrected, rows = pool.decide(support, pool.labels), np.arange(len(support))
    return Correction(
        labels=names[corrected],
        changed=np.flatnonzero(corrected != pool.labels),
        confidence=support[rows, corrected],
        given_confidence=support[rows, pool.labels],
    )


def standardised(features: Matrix) -> Matrix:
    """Standard scores, with missing values filled.

    A column of 0 and 1 is not scaled, or a rare category would outweigh the other columns.
    """
    scaling = Scaling.of(features)
    flags = ((features == 0) | (features == 1)).all(0)
    return np.where(flags, features, scaling.apply(features))


def _pool(
    features: ArrayLike, labels: ArrayLike, trusted: ArrayLike | None, scale: bool
) -> tuple[NDArray[Any], LabelPool]:
    try:
        table = np.asarray(features, np.float64)
    except (TypeError, ValueError) as error:
        raise StreamALError(f"the features must be a table of numbers: {error}") from None
    given = label_array(labels)
    marks = np.zeros(given.shape, bool) if trusted is None else np.asarray(trusted)
    if table.ndim != 2 or not table.size or given.shape != table.shape[:1]:
        raise StreamALError(
            f"expected rows of features and one label a row, got the shapes {table.shape} and {given.shape}"
        )
    if marks.shape != given.shape or marks.dtype != bool:
        raise StreamALError("trusted must hold True or False for each row")
    if any(label is None or label != label for label in given.tolist()):
        raise StreamALError("a label is missing; leave such rows out")
    names, numbers = numbered(given)
    if len(names) > limits.CLASSES:
        raise StreamALError(f"the labels name {len(names)} classes; the limit is {limits.CLASSES}")
    table = np.where(np.abs(table) <= limits.MAGNITUDE, table, np.nan)
    return names, LabelPool(standardised(table) if scale else Scaling.of(table).fill(table), numbers, marks)
