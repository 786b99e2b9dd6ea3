"""Five scores for a row being of a rare class, learned from its few labels and from the unlabelled rows."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.learners.kernel import space
from stream_al.learners.kernel.exact import as_anchors, squared_distances
from stream_al.learners.kernel.forest import NODES, Forest, grow
from stream_al.learners.kernel.kernel import project, with_a_column
from stream_al.learners.kernel.scales import Scales

Flags = NDArray[np.bool_]

TREES = 32
USUAL_ROWS_A_TREE = 160
BAG = 0.75  # The share of the rare rows that each tree sees.
LEAF_PRIOR = 1.0  # Usual rows added to each leaf, so that a leaf of one rare row says less than one of many.
SHRINKAGE = 0.3  # Of the mean variance: directions in which the usual rows hardly vary count only so much.
NEIGHBOURS = 3
EVEN_RELEVANCE = 4.0  # Divided by the rare rows: few of them justify no strong choice among the features.
TAILS = np.array([0.004, 0.012, 0.04, 0.12])  # A value beyond these quantiles is extreme.
TAIL_SCORES = np.array([4, 3, 2, 1]) ** 2
# The scores are: the votes of trees; how far the row lies in the direction of the rare rows; how near it is
# to one of them; how far it is from all usual rows; and how extreme its values are. The last two need no
# label.
ODD = slice(3, 5)


@dataclass(frozen=True)
class AnomalyScores:
    """Each row's result has the same bits whatever else is in the batch."""

    scales: Scales
    tails: Matrix  # The lower and the upper quantiles, by tail and feature.
    forest: Forest
    leaf_shares: Matrix  # For each tree and leaf: the share of rare rows.
    plain: Matrix  # A projection for oddness.
    focused: Matrix  # One that stresses the features in which the rare rows differ.
    usual_plain: Matrix  # The rows, as points of those projections.
    usual_focused: Matrix
    rare_focused: Matrix
    ranks: Matrix  # For each score: its values on the stream's rows, in order.

    @classmethod
    def fit(
        cls, features: Matrix, rare: Flags, usual: Flags, stream: Flags, random: np.random.Generator
    ) -> tuple["AnomalyScores", Matrix]:
        """Also gives the scores of these rows, each as if it had been left out.

        The rows marked `stream` are an even sample of the stream. Unlabelled rows may count as `usual`.
        """
        features = with_a_column(features)
        scales = Scales.of(features[stream])
        rows = scales.apply(features)
        variety = np.minimum(2 * (rows[stream] != 0).mean(0, np.float32) + 0.01, 1) ** 0.25
        chances = np.where(rare, BAG, usual * min(USUAL_ROWS_A_TREE / usual.sum(), BAG))
        bags = random.random((TREES, len(rows))) < chances
        gap = (rows[rare].mean(0) - rows[usual].mean(0)) * variety if rare.any() else variety
        forest, gains = grow(rows, rare.astype(np.intp), bags, _relative(gap**2) + 1, random)
        relevance = (_relative(gap**2) + _relative(gains)) / 2 + EVEN_RELEVANCE / (1 + rare.sum()) + 0.05
        plain, focused = (
            _whitened(rows[usual], weights.astype(np.float32), random)
            for weights in (variety, variety * np.sqrt(relevance))
        )
        leaves = forest.leaves(rows) + NODES * np.arange(TREES)[:, None]
        # A tree's leaves are filled with all rows, so that a row can then be taken out again.
        rares, totals = (
            np.bincount(leaves[:, part].ravel(), minlength=TREES * NODES) for part in (rare, rare | usual)
        )
        plains, points = project(rows, plain), project(rows, focused)
        shares = (rares / (totals + LEAF_PRIOR)).reshape(TREES, NODES)
        anomaly_scores = cls(
            scales,
            _tails(features[stream]),
            forest,
            shares,
            plain,
            focused,
            plains[usual],
            points[usual],
            points[rare],
            rows[:0],
        )
        unseen = ~bags
        left_out = (rares[leaves] - rare) / (totals[leaves] - (rare | usual) + LEAF_PRIOR)
        votes = (left_out * unseen).sum(0) / np.maximum(unseen.sum(0), 1)
        values = np.array(
            [
                votes,
                *anomaly_scores._by_distance(plains, points, rare, usual),
                anomaly_scores._extremes(features),
            ]
        )
        ranks = np.sort(values[:, stream], axis=1)
        return replace(anomaly_scores, ranks=ranks), _normal_scores(values, ranks)

    def of(self, features: Matrix) -> Matrix:
        """One column a score. Among the stream's rows, each has a standard normal distribution."""
        rows = self.scales.apply(features := with_a_column(features))
        votes = self.leaf_shares[np.arange(TREES), self.forest.leaves(rows).T].cumsum(1)[:, -1] / TREES
        nobody = np.zeros(len(rows), bool)
        others = self._by_distance(project(rows, self.plain), project(rows, self.focused), nobody, nobody)
        return _normal_scores(np.array([votes, *others, self._extremes(features)]), self.ranks)

    def snapshot(self) -> Snapshot:
        return _plain(self) | {"scales": _plain(self.scales), "forest": _plain(self.forest)}

    @classmethod
    def restore(cls, saved: Snapshot) -> "AnomalyScores":
        parts: Snapshot = {"scales": Scales(**saved["scales"]), "forest": Forest(**saved["forest"])}
        return cls(**saved | parts)

    def _extremes(self, features: Matrix) -> Indices:
        values = features[:, None, : self.tails.shape[-1]]
        scores: Indices = ((values < self.tails[0]) | (values > self.tails[1])).sum(2) @ TAIL_SCORES
        return scores

    @cached_property
    def _anchors(self) -> tuple[Matrix, Matrix, Matrix]:
        return as_anchors(self.usual_plain), as_anchors(self.usual_focused), as_anchors(self.rare_focused)

    def _by_distance(self, plains: Matrix, points: Matrix, rare: Flags, usual: Flags) -> list[Vector]:
        """`rare` and `usual` mark the rows that are themselves among those points."""
        oddness = _distance(plains, self._anchors[0], usual, NEIGHBOURS)
        count = len(self.rare_focused)
        if not count:
            return [0 * oddness, 0 * oddness, oddness]
        to_usual = _distance(points, self._anchors[1], usual, NEIGHBOURS)
        nearness = to_usual / _distance(points, self._anchors[2], rare, 2)
        centre = np.rint(self.usual_focused[:, :-2].mean(0, np.float64))
        offsets, total = points[:, :-2] - centre, (self.rare_focused[:, :-2] - centre).sum(0)
        along = offsets @ total - rare * (offsets * offsets).sum(1)  # Whole numbers, so these sums are exact.
        return [along / np.maximum(count - rare, 1), nearness, oddness]


def _normal_scores(values: Matrix, ranks: Matrix) -> Matrix:
    places = [
        ordered.searchsorted(row, "left") + ordered.searchsorted(row, "right")
        for ordered, row in zip(ranks, values, strict=True)
    ]
    scores: Matrix = ndtri((np.array(places).T + 1) / (2 * ranks.shape[1] + 2))
    return scores


def _plain(part: AnomalyScores | Scales | Forest) -> Snapshot:
    return {field.name: getattr(part, field.name) for field in fields(part)}


def _tails(sample: Matrix) -> Matrix:
    ordered, known = np.sort(sample, axis=0), (~np.isnan(sample)).sum(0)  # Missing values come last.
    places = (np.array([TAILS, 1 - TAILS])[..., None] * (known - 1)).round().astype(np.intp)
    tails: Matrix = ordered[places, np.arange(sample.shape[1])]
    return tails


def _relative(values: Vector) -> Vector:
    return (values + 1e-9) / float(values.mean() + 1e-9)


def _whitened(usual: Matrix, weights: Vector, random: np.random.Generator) -> Matrix:
    axes = space.principal_axes(usual, weights, random)
    points = (usual - usual.mean(0)) @ axes
    spreads, turn = np.linalg.eigh(points.T @ points)
    return space.sized(axes @ (turn / np.sqrt(spreads.clip(0) / (spreads.mean() + 1e-9) + SHRINKAGE)), usual)


def _distance(points: Matrix, anchors: Matrix, own: Flags, count: int) -> Vector:
    """The harmonic mean of the distances to the nearest anchors. The rows `own` are the anchors, in order."""
    squares = squared_distances(points, anchors)
    squares[own, np.arange(own.sum())] = 1e12
    if squares.shape[1] > count:
        squares = np.sort(np.partition(squares, count, axis=1)[:, :count], axis=1)
    distances: Vector = 1 / (1 / np.sqrt(squares + 1.0, dtype=np.float64)).cumsum(1)[:, -1]
    return distances
