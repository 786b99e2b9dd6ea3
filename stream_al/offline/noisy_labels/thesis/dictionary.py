"""Self-taught learning with a dictionary (Raina 2007; Bachhuber 2020, section 3.2)."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from sklearn.exceptions import ConvergenceWarning

from stream_al.arrays import Matrix, draw_seed
from stream_al.errors import StreamALError
from stream_al.offline.noisy_labels.pool import LabelPool, classify

SPARSITY = 1.0  # λ
EPOCHS = 10


def correct(
    pool: LabelPool, random: np.random.Generator, learner: str = "sklearn:SVC(kernel='linear')"
) -> Matrix:
    """Learn codes from the untrusted rows' features, then a classifier from the trusted rows' codes."""
    if len(np.unique(pool.labels[pool.trusted])) < 2:
        raise StreamALError("dictionary-learning needs trusted rows of at least two classes")
    codes = encode(pool.features, learn_atoms(pool.features[~pool.trusted], random))
    return classify(learner, replace(pool, features=codes), pool.trusted, random)


def learn_atoms(features: Matrix, random: np.random.Generator) -> Matrix:
    """As many atoms as there are features, each of length 1 at most."""
    search = MiniBatchDictionaryLearning(
        alpha=SPARSITY, max_iter=EPOCHS, fit_algorithm="cd", random_state=draw_seed(random)
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        atoms: Matrix = search.fit(features).components_
    return atoms


def encode(features: Matrix, atoms: Matrix, sparsity: float = SPARSITY) -> Matrix:
    """For each row x, the code a that minimises ½‖x − Da‖² + λ‖a‖₁."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        codes: Matrix = sparse_encode(features, atoms, algorithm="lasso_cd", alpha=sparsity)
    return codes
