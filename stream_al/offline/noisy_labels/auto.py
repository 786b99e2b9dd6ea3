"""The default corrector. docs/guides/rule-labels.md describes it."""

import numpy as np

from stream_al.arrays import Indices, Matrix
from stream_al.learners.rules.calibration import RuleCalibration, RuleEvidence, unbiased
from stream_al.learners.rules.trees import grow, tally
from stream_al.offline.noisy_labels.label_noise import unmix
from stream_al.offline.noisy_labels.pool import LabelPool

TREES = 100
NOISY_LEAF = 5  # Rows enough to outvote a wrong label.
MOST_TRUSTED = 3_000
# The rule is corrected only if that explains the trusted rows better by this many nats.
MIN_GAIN, MIN_GAIN_PER_ROW = 4.0, 0.02


def correct(pool: LabelPool, random: np.random.Generator) -> Matrix:
    """Correct random label errors from the other rows, then systematic ones from the trusted rows."""
    untrusted = ~pool.trusted
    first, neighbours = _forest_votes(pool, pool.labels, NOISY_LEAF, random)
    labels = pool.decide(unmix(first, pool.labels, untrusted)[1], pool.labels)
    # On cleaner labels, a second forest can draw finer borders.
    second, _ = _forest_votes(pool, labels, 1, random)
    expected, meant = unmix((first + second) / 2, pool.labels, untrusted)
    if not pool.trusted.any():
        return meant
    people = _trusted_probabilities(pool, random)
    sample = random.permutation(np.flatnonzero(pool.trusted))[:MOST_TRUSTED]
    evidence, truth = RuleEvidence(expected, people, neighbours)[sample], pool.labels[sample]
    calibration = RuleCalibration.fitted(evidence, truth)
    gain = _log_likelihood(calibration.judge(evidence), truth) - _log_likelihood(evidence.rule, truth)
    if gain < MIN_GAIN + MIN_GAIN_PER_ROW * len(truth):
        return meant
    return calibration.judge(RuleEvidence(meant, people, neighbours))


def _log_likelihood(probabilities: Matrix, labels: Indices) -> float:
    """The log-likelihood of trusted labels, assuming that 1% of them are random."""
    chances = probabilities[np.arange(len(labels)), labels]
    return float(np.log(0.99 * chances + 0.01 / probabilities.shape[1]).sum())


def _forest_votes(
    pool: LabelPool, labels: Indices, leaf: int, random: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """What the rule would call each row, and the other trusted labels in its leaves.

    A row is judged only by the trees that never saw it. The trees know which rows are trusted, so they
    learn from both kinds where these agree, and keep them apart where they do not.
    """
    features = np.column_stack([pool.features, pool.trusted]).astype(np.float32)
    as_untrusted = features.copy()
    as_untrusted[:, -1] = 0
    votes, neighbours = np.zeros((2, len(labels), pool.classes))
    tree_counts = np.zeros((len(labels), 1))
    own = _trusted_votes(pool)
    for tree, bag in grow(features, labels, TREES, leaf, random):
        leaves, shape = tree.apply(as_untrusted), (tree.node_count, pool.classes)
        counts = tally(tree.apply(features[bag]), labels[bag], shape)[leaves[~bag]]
        votes[~bag] += counts / counts.sum(1, keepdims=True)
        neighbours[~bag] += tally(leaves[pool.trusted], labels[pool.trusted], shape)[leaves[~bag]] - own[~bag]
        tree_counts[~bag] += 1
    return votes / np.maximum(tree_counts, 1), neighbours / np.maximum(tree_counts, 1)


def _trusted_probabilities(pool: LabelPool, random: np.random.Generator) -> Matrix:
    """Each row's probabilities by the other trusted rows alone."""
    features, rows = pool.features.astype(np.float32), np.flatnonzero(pool.trusted)
    votes = np.zeros((len(features), pool.classes))
    for tree, bag in grow(features[rows], pool.labels[rows], TREES, 1, random):
        leaves, seen = tree.apply(features), rows[bag]
        counts = tally(leaves[seen], pool.labels[seen], (tree.node_count, pool.classes))
        shares = (counts / np.maximum(counts.sum(1, keepdims=True), 1))[leaves]
        shares[seen] = 0
        votes += shares
    votes /= np.maximum(votes.sum(1, keepdims=True), 1)
    own = _trusted_votes(pool)
    return unbiased(votes, own.sum(0) - own)


def _trusted_votes(pool: LabelPool) -> Matrix:
    return pool.votes(pool.labels) * pool.trusted[:, None]
