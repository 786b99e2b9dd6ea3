"""Cluster correction, CC, and binary cluster correction, BCC (Bachhuber 2020, sections 3.5.3 and 3.5.4)."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier

from stream_al.arrays import Indices, Mask, Matrix, draw_seed
from stream_al.offline.noisy_labels.pool import LabelPool, classify

CLUSTERINGS = 25
MOST_CLUSTERS = 50
VOTERS = 5


def correct(pool: LabelPool, random: np.random.Generator) -> Matrix:
    """A row takes the class that is most over-represented in its clusters, from coarse ones to fine."""
    distinct = len(np.unique(pool.features, axis=0))
    most = min(len(pool.labels) / 2, MOST_CLUSTERS)
    scores = np.zeros((len(pool.labels), pool.classes))
    for turn in range(1, CLUSTERINGS + 1):
        count = min(int(turn / CLUSTERINGS * most) + 2, distinct)
        scores += cluster_scores(pool, _clusters(pool.features, count, random))
    gains = np.maximum(scores, 0)
    totals = gains.sum(1, keepdims=True)
    support: Matrix = np.divide(gains, totals, out=pool.votes(pool.labels), where=totals > 1e-9)
    return support


def cluster_scores(pool: LabelPool, clusters: Indices) -> Matrix:
    """How far each class's share in a row's cluster exceeds its share overall. Large clusters count more."""
    counts = np.zeros((clusters.max() + 1, pool.classes))
    np.add.at(counts, (clusters, pool.labels), 1)
    overall, own = counts.sum(0) / len(clusters), counts[clusters]
    sizes = own.sum(1, keepdims=True)
    scores: Matrix = np.minimum(2, np.log10(sizes)) * (own / sizes - overall) / overall
    return scores


def correct_binary(pool: LabelPool, random: np.random.Generator, learner: str | None = None) -> Matrix:
    """Keep the labels of each class's larger cluster. A classifier (default 5-NN) relabels the rest."""
    believed = cores(pool, random) | pool.trusted
    if learner:
        relabelled = classify(learner, pool, believed, random)
    else:
        voters = KNeighborsClassifier(min(VOTERS, int(believed.sum())))
        relabelled = voters.fit(pool.features[believed], pool.labels[believed]).predict_proba(pool.features)
    return np.where(believed[:, None], pool.votes(pool.labels), relabelled)


def cores(pool: LabelPool, random: np.random.Generator) -> Mask:
    """The rows in the larger of their class's two clusters."""
    inside = np.ones(len(pool.labels), bool)
    for label in range(pool.classes):
        rows = np.flatnonzero(pool.labels == label)
        if np.ptp(pool.features[rows], axis=0).any():
            halves = _clusters(pool.features[rows], 2, random)
            inside[rows] = halves == np.bincount(halves).argmax()
    return inside


def _clusters(features: Matrix, count: int, random: np.random.Generator) -> Indices:
    clusters: Indices = KMeans(count, n_init=1, random_state=draw_seed(random)).fit_predict(features)
    return clusters
