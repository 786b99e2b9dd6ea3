"""Puts every feature on one scale, whatever its unit, skew or outliers."""

from dataclasses import dataclass

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector

STEPS = 8
SHARES = np.append((np.arange(STEPS) + 0.5) / STEPS, 0.5)[:, None]  # Of the steps, and last the median.
FARTHEST = 3.0  # In standard deviations.
RANK_UNIT = np.float32(1.7 / STEPS)  # Gives the ranks of a continuous feature a deviation of about 1.
LARGEST = FARTHEST + 1.7


@dataclass(frozen=True)
class Scales:
    """A feature's standard score plus its rank. A missing value counts as the median."""

    centre: Vector
    scale: Vector
    steps: Matrix  # Quantiles of the standard scores, one row a step.

    @classmethod
    def of(cls, sample: Matrix) -> "Scales":
        ordered = np.sort(sample, axis=0)  # Missing values come last.
        missing = np.isnan(ordered)
        known = np.maximum(len(sample) - missing.sum(0, np.int32), 1)
        quantiles = ordered[(SHARES * known).astype(np.intp), np.arange(len(known))]
        quantiles[np.isnan(quantiles)] = 0
        steps, centre = quantiles[:-1], quantiles[-1]
        ordered -= centre
        ordered[missing] = 0
        variance = np.einsum("ij,ij->j", ordered, ordered) / known - (ordered.sum(0) / known) ** 2
        # A few outliers must not compress all the other values.
        bulk = steps[-1] - steps[0]
        spread = np.minimum(np.sqrt(variance.clip(0)), np.where(bulk > 0, 2 * bulk, np.inf))
        scale = 1 / np.where(spread > 1e-100, spread, np.inf)
        return cls(centre, scale, ((steps - centre) * scale).astype(np.float32))

    def apply(self, features: Matrix) -> Matrix:
        """Columns that came after these scales were made are left out."""
        wide = features[:, : len(self.centre)] - self.centre
        wide *= self.scale
        scores = wide.clip(-1e30, 1e30, out=wide).astype(np.float32)
        scores[np.isnan(scores)] = 0
        ranks = self._ranks(scores)
        scores.clip(-FARTHEST, FARTHEST, out=scores)
        scores += ranks * RANK_UNIT
        return scores

    def _ranks(self, scores: Matrix) -> Indices:
        """The steps below each score, less those above it."""
        # The processor is quick only along a long axis, so narrow rows are turned.
        turned = len(scores) > scores.shape[1]
        values = np.ascontiguousarray(scores.T) if turned else scores
        steps = self.steps[:, :, None] if turned else self.steps[:, None]
        signs = (values > steps).view(np.int8)
        signs -= (values < steps).view(np.int8)
        ranks: Indices = np.add.reduce(signs, dtype=np.int8)
        return ranks.T if turned else ranks
