from itertools import product

import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial

from stream_al.selection.formulas import entropy, expected_error, margin, pal_gain


def test_entropy_and_margin():
    probabilities = np.array([[0.5, 0.3, 0.2], [1, 0, 0]])
    assert entropy(probabilities) == pytest.approx([1.0297, 0], abs=1e-4)
    assert margin(probabilities) == pytest.approx([0.2, 1])
    assert margin(np.ones((2, 1))).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("counts", "labels", "gain"),
    [((0, 0), 1, 1 / 6), ((1, 1), 1, 0.1), ((5, 5), 1, 1 / 26), ((1, 0), 1, 0), ((0, 1), 2, 1 / 60)],
)
def test_pal_gain_has_the_worked_values(counts, labels, gain):
    assert pal_gain(np.array([counts], float), labels) == pytest.approx([gain])


def test_pal_gain_matches_its_definition():
    def gain(counts, labels):
        outcomes = np.array([o for o in product(range(labels + 1), repeat=4) if sum(o) == labels])
        after = counts + outcomes
        chances = dirichlet_multinomial.pmf(outcomes, counts + 1, labels)
        return chances @ (after.max(1) - after[:, counts.argmax()]) / (labels * (counts.sum() + labels + 4))

    table = np.random.default_rng(0).uniform(0, 3, (10, 4))
    assert pal_gain(table) == pytest.approx([max(gain(row, m) for m in (1, 2, 3)) for row in table])


def test_expected_error_leaves_out_the_trial_itself():
    sure, unsure = [1, 0], [0.5, 0.5]
    imagined = np.array([[[sure, unsure, sure], [unsure, unsure, unsure]]])
    errors = expected_error(np.array([[0.75, 0.25]]), imagined, np.array([1]))
    assert errors == pytest.approx([0.25 * 2 * np.log(2)])
