from itertools import pairwise

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from stream_al.errors import StreamALError
from stream_al.offline.noisy_labels import correct_labels, correction_factor, falsify
from stream_al.offline.noisy_labels.pool import LabelPool
from stream_al.offline.noisy_labels.thesis import adaptive_weights, clusters, dictionary, enhancement, m_logit

IRIS, SPECIES = load_iris(return_X_y=True)
NOBODY = np.zeros(150, bool)


def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("method", "least", "runs"), [("nnc", 0.6, 5), ("cc", 0.6, 3), ("ade", 0.5, 2)])
def test_most_of_the_damage_to_iris_is_repaired(method, least, runs):
    factors = []
    for seed in range(runs):
        given = falsify(SPECIES, 0.3, seed=seed)
        corrected = correct_labels(IRIS, given, method=method, scale=False, seed=seed).labels
        factors.append(correction_factor(SPECIES, given, corrected))
    assert np.mean(factors) > least


def test_nnc_repairs_a_lone_flip_and_leaves_clean_blobs():
    labels = np.arange(40) % 2
    features = random().normal(size=(40, 2)) + 20 * labels[:, None]
    assert not len(correct_labels(features, labels, method="nnc").changed)
    flipped = np.where(np.arange(40) == 7, 0, labels)
    assert correct_labels(features, flipped, method="nnc").changed.tolist() == [7]


def test_in_nnc_a_tie_keeps_the_label_and_a_row_is_not_its_own_neighbour():
    features, trusted = np.arange(9.0)[:, None], np.arange(9) > 0
    assert correct_labels(features, list("baaaabbbb"), trusted, method="nnc").labels[0] == "b"
    assert correct_labels(features, list("baaaabbbc"), trusted, method="nnc").labels[0] == "a"


def test_the_soft_labels_of_ade_sum_to_one(monkeypatch):
    monkeypatch.setattr(enhancement, "MOST_ERAS", 2)
    beliefs = enhancement.correct(LabelPool(IRIS, SPECIES, NOBODY), random())
    assert beliefs.sum(1) == pytest.approx(1, abs=1e-5)


def test_cluster_scores_match_a_worked_value_and_singletons_add_nothing():
    labels, groups = np.array([0] * 8 + [1] * 4), np.array([0] * 10 + [1, 2])
    scores = clusters.cluster_scores(LabelPool(IRIS[:12], labels, NOBODY[:12]), groups)
    assert scores[0] == pytest.approx([0.8 / (2 / 3) - 1, 0.2 / (1 / 3) - 1])
    assert not scores[10:].any()


@pytest.mark.parametrize("learner", [None, "kernel", "river:GaussianNB", "sklearn:LogisticRegression"])
def test_bcc_relabels_only_what_lies_outside_the_cores(learner):
    pool = LabelPool(IRIS, falsify(SPECIES, 0.3), NOBODY)
    corrected = clusters.correct_binary(pool, random(), learner).argmax(1)
    cores = clusters.cores(pool, random())
    assert 75 <= cores.sum() < 150
    assert (corrected[cores] == pool.labels[cores]).all()
    assert (corrected != pool.labels).any()


def test_slack_goes_to_the_lowest_margins():
    assert m_logit.share_slack(np.array([-3.0, -1, 2]), 4) == pytest.approx([3, 1, 0])


def signed_rows():
    labels = falsify(SPECIES == 0, 0.2)
    return np.column_stack([IRIS, np.ones(150)]) * np.where(labels, 1, -1)[:, None], labels


def test_m_logit_without_slack_is_logistic_regression():
    signed, labels = signed_rows()
    *_, (coefficients, _) = m_logit.rounds(signed, NOBODY, 0)
    peer = LogisticRegression(C=1 / (2 * m_logit.PENALTY), tol=1e-8, max_iter=2000).fit(IRIS, labels)
    assert coefficients == pytest.approx([*peer.coef_[0], *peer.intercept_], abs=0.01)


def test_the_objective_of_m_logit_never_falls():
    objectives = [
        objective for _, objective in m_logit.rounds(signed_rows()[0], np.arange(150) % 10 == 0, 0.1)
    ]
    assert objectives[-1] > objectives[0]
    assert all(later >= earlier - 1e-9 for earlier, later in pairwise(objectives))


def test_a_sample_weight_falls_by_its_loss_less_the_reward():
    assert adaptive_weights.weight_gradient(np.exp([-2.0, -0.1])) == pytest.approx([1.5, -0.4])


def test_flipped_labels_lose_their_weight_and_trusted_ones_keep_it():
    given, trusted = falsify(SPECIES, 0.2), np.arange(150) % 25 == 0
    model = adaptive_weights.AdaptiveWeightMLP(LabelPool(IRIS, given, trusted), random())
    model.train(adaptive_weights.STEPS)
    assert model.weights[(given != SPECIES) & ~trusted].mean() < 0.1
    assert model.weights[given == SPECIES].mean() > 0.7
    assert (model.weights[trusted] == 1).all()


def test_a_network_that_drops_every_label_says_so():
    with pytest.raises(StreamALError, match="weight fell to 0"):
        correct_labels(np.ones((20, 1)), np.arange(20) % 10, method="mlp")


def test_dictionary_learning_ignores_the_untrusted_labels():
    trusted = np.arange(150) % 4 == 0
    first, second = (
        correct_labels(IRIS, np.where(trusted, SPECIES, label), trusted, method="dictionary").labels
        for label in (0, 1)
    )
    assert (first == second).all()
    assert (first == SPECIES).mean() > 0.7


def test_atoms_are_short_and_a_larger_penalty_gives_more_zeros():
    features = 3 * random().normal(size=(200, 5))
    atoms = dictionary.learn_atoms(features, random())
    assert atoms.shape == (5, 5)
    assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-9
    few, many = ((dictionary.encode(features, atoms, sparsity) == 0).sum() for sparsity in (1, 3))
    assert few < many
