"""Nearest-neighbour correction, NNC (Bachhuber 2020, algorithm 20)."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from stream_al.arrays import Matrix
from stream_al.offline.noisy_labels.pool import LabelPool

NEIGHBOURS = 8
CONFIDENCE = 0.5
MOST_PASSES = 50  # Simultaneous changes can repeat in a cycle.


def correct(pool: LabelPool, random: np.random.Generator) -> Matrix:
    """A row takes the class of at least half of its neighbours, pass after pass until none does."""
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(pool.labels) - 1)).fit(pool.features)
    neighbours = search.kneighbors(return_distance=False)
    labels, support = pool.labels, pool.votes(pool.labels)
    for _ in range(MOST_PASSES):
        shares = pool.votes(labels)[neighbours].mean(1)
        proposed = pool.decide(shares, labels)
        moving = (proposed != labels) & (shares.max(1) >= CONFIDENCE)
        if not moving.any():
            break
        labels = np.where(moving, proposed, labels)
        # Half of the neighbours are enough, so the first label may tie with the winner: it must not.
        support[moving] = shares[moving] + 1e-9 * pool.votes(labels[moving])
    return support
