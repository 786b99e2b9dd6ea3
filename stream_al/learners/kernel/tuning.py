"""The kernel, and its choice by leave-one-out error."""

from dataclasses import dataclass, replace

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.learners.base import Rows
from stream_al.learners.kernel.exact import on_grid

BIAS = 0.1


@dataclass(frozen=True)
class Kernel:
    centre: Vector
    scale: Vector
    width: float = 1.0
    fade: float = 0.0
    noise: float = 0.02

    def embed(self, features: Matrix) -> Matrix:
        scaled = (features[:, : len(self.centre)] - self.centre) * self.scale
        return on_grid(np.nan_to_num(scaled).clip(-8, 8), 8)

    def between(self, a: Matrix, a_times: Indices, b: Matrix, b_times: Indices) -> Matrix:
        squares = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * (a @ b.T)
        distance = np.sqrt(np.maximum(squares, 0)) / self.width
        return on_grid(np.exp(-distance - self.fade * np.abs(a_times[:, None] - b_times)) + BIAS, 2)


def tune(rows: Rows, targets: Matrix, seen: Rows) -> Kernel:
    sample = np.ma.masked_invalid(np.vstack([seen.features, rows.features]))
    spread = sample.std(0).filled(0)
    kernel = Kernel(sample.mean(0).filled(0), 1 / np.where(spread > 1e-12, spread, np.inf))
    points = kernel.embed(rows.features)
    unit = float(np.sqrt(2 * max((spread > 1e-12).sum(), 1)))
    span = float(np.ptp(rows.numbers)) if len(seen) and np.ptp(seen.numbers) else 0

    def error(trial: Kernel) -> float:
        gram = trial.between(points, rows.numbers, points, rows.numbers)
        inverse = np.linalg.inv(gram + trial.noise * np.eye(len(rows)))
        return float(((inverse @ targets / np.diag(inverse)[:, None]) ** 2).sum())

    kernel = replace(kernel, width=unit)
    if len(rows) >= 10:
        kernel = min((replace(kernel, width=unit * f) for f in (1, 0.4, 3)), key=error)
        kernel = min((replace(kernel, noise=f) for f in (0.02, 0.2)), key=error)
        if span:
            kernel = min((replace(kernel, fade=f / span) for f in (0, 1, 4)), key=error)
    return kernel
