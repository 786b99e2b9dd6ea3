"""Builds the kernel that suits the labels and the cases seen."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stream_al.arrays import Matrix, Vector
from stream_al.learners.base import spread
from stream_al.learners.kernel import space
from stream_al.learners.kernel.exact import squared_distances
from stream_al.learners.kernel.forest import NO_FOREST, grow, shared_leaves
from stream_al.learners.kernel.forgetting import Forgetting
from stream_al.learners.kernel.graph import FEWEST_LANDMARKS, MOST_LANDMARKS, Graph
from stream_al.learners.kernel.kernel import BIAS, Embeddings, Kernel, project, with_a_column
from stream_al.learners.kernel.scales import Scales
from stream_al.learners.kernel.training_set import TrainingSet, contradiction, invert, noise, one_hot

# With many labels, the graph and half of the trees add little and cost much for every case.
MANY_LABELS = 256
TREES, FEWER_TREES = 32, 16
SAMPLED_LABELS = 64
BAG = 0.8  # The share of the labels that each tree sees.
FOREST_WEIGHTS = (0.05, 0.4, 5.0)
NEGLIGIBLE = 0.06  # With many labels, a forest of less weight is not worth its cost.
DECISIVENESS = 1.5  # How strongly the best of those weights is preferred to the others.
FEWEST_LABELS = 12
# Few labels justify neither a short distance scale nor ignoring a column, so each is a + b / labels.
REACH = 0.32, 6.0  # Of the typical distance.
LEAST_RELEVANCE = 0.1, 25.0  # Of the mean.
RELEVANCE_POWER = 1.1  # Trees try a column in proportion to this power of its relevance.


def tune(
    features: Matrix, training: TrainingSet, seen: Matrix, forgetting: Forgetting, random: np.random.Generator
) -> tuple[Kernel, Embeddings, Vector]:
    """The kernel, the labels' embeddings in it, and the variance of each label's noise."""
    features = with_a_column(features)
    seen = with_a_column(seen[spread(len(seen), MOST_LANDMARKS)]) if len(seen) else features[:0]
    sample = np.concatenate([seen, features[spread(len(features), SAMPLED_LABELS)]])
    scales = Scales.of(sample)
    rows, sample = scales.apply(features), scales.apply(sample)
    ages, age_similarity = forgetting.ages(training), forgetting.age_similarity(training)

    # Standard scores would make too much of a column that is nearly always the same.
    variety = np.minimum(2 * (sample != 0).mean(0, np.float32), 1) ** 0.25
    slopes = _relative(
        space.relevance(rows * variety, one_hot(training.labels, training.classes), age_similarity)
    )
    trees = TREES if len(rows) <= MANY_LABELS else FEWER_TREES
    bags = random.random((trees, len(rows))) < BAG * np.minimum(training.weights, 1)
    bags &= ages <= random.exponential(size=(trees, 1))
    forest, gains = grow(
        rows, training.labels, bags, (slopes + 0.05) ** RELEVANCE_POWER * (variety > 0) + 1e-9, random
    )
    reach, least_relevance = (settled + early / len(rows) for settled, early in (REACH, LEAST_RELEVANCE))
    weights = variety * np.sqrt((slopes + _relative(gains)) / 2 + least_relevance).astype(np.float32)
    axes = space.principal_axes(sample, weights, random)
    groups = training.labels + training.classes * forgetting.eras(training)
    projection = space.sized(axes @ space.whitening(rows @ axes, groups), sample)

    graph = None
    if len(seen) >= FEWEST_LANDMARKS and len(rows) <= MANY_LABELS:
        graph = Graph.of(project(sample[: len(seen)], projection), random)
    kernel = Kernel(scales, projection, forest, graph, forest_weight=FOREST_WEIGHTS[0])
    embeddings = kernel.embed_scaled(rows)
    distances = np.sqrt(squared_distances(embeddings.points, embeddings.anchors))
    distance = space.typical(distances) if len(rows) > 2 else space.TYPICAL_NORM
    kernel = replace(kernel, reach=reach * max(distance, space.TYPICAL_NORM / 10))
    if len(rows) < FEWEST_LABELS:
        return kernel, embeddings, noise(training.weights)
    kernel, variances = _weigh_forest(kernel, embeddings, training, bags, age_similarity)
    return kernel, replace(embeddings, leaves=embeddings.leaves[: kernel.forest.trees]), variances


def _relative(values: Vector) -> Vector:
    return (values + 1e-9) / float(values.mean() + 1e-9)


def _weigh_forest(
    kernel: Kernel,
    embeddings: Embeddings,
    training: TrainingSet,
    bags: NDArray[np.bool_],
    age_similarity: Matrix,
) -> tuple[Kernel, Vector]:
    """Judge each weight by leave-one-out scores, in which a label uses only the trees that never saw it."""
    smooth, shared = (
        kernel.smooth(embeddings, embeddings),
        shared_leaves(embeddings.leaves, embeddings.leaves),
    )
    # Leaves 0 to 255 are all in use, so a tree that saw the label is given a leaf past them.
    unseen = shared_leaves(
        np.where(bags, np.int16(-1), embeddings.leaves), embeddings.leaves.astype(np.int16)
    )
    out_of_bag = unseen * (len(bags) / np.maximum((~bags).sum(0), 1)).astype(np.float32)[:, None]
    np.fill_diagonal(out_of_bag, len(bags))
    targets, variances = one_hot(training.labels, training.classes), noise(training.weights)
    trials = []
    for weight in FOREST_WEIGHTS:
        trial = replace(kernel, forest_weight=weight)
        gram = trial.blend(smooth, shared) * age_similarity
        inverse, shift = invert(gram, variances), trial.blend(smooth, out_of_bag) * age_similarity - gram
        dual = inverse @ targets
        errors = dual / inverse.diagonal()[:, None]
        trials.append(targets - errors + shift @ dual - (shift * inverse).sum(1, keepdims=True) * errors)
    scores = np.array(trials)
    # Use the angle to the labels: on hard cases, squared error would reward scores near zero.
    centred = scores - scores.mean(2, keepdims=True)
    merits = (centred * targets).sum((1, 2)) * np.sqrt(len(targets) / ((centred**2).sum((1, 2)) + 1e-9))
    beliefs = np.exp(DECISIVENESS * (merits - merits.max()))
    beliefs /= beliefs.sum()
    kernel = replace(kernel, forest_weight=float(np.exp(beliefs @ np.log(FOREST_WEIGHTS))))
    likeness = kernel.blend(smooth, out_of_bag) - BIAS
    if len(targets) > MANY_LABELS and kernel.forest_weight < NEGLIGIBLE:
        kernel = replace(kernel, forest=NO_FOREST, forest_weight=0.0)
    behind = contradiction(np.tensordot(beliefs, scores, 1), training.labels, likeness, training.labels)
    return kernel, noise(training.weights, behind * (targets.sum(0)[training.labels] > 1))
