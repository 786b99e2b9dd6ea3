import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from stream_al.errors import StreamALError
from stream_al.offline.noisy_labels import auto, correct_labels, correction_factor, falsify
from stream_al.offline.noisy_labels.methods import METHODS
from stream_al.offline.noisy_labels.thesis import adaptive_weights, enhancement


def blobs(rows, classes=3, gap=6.0):
    labels = np.arange(rows) % classes
    return np.random.default_rng(0).normal(size=(rows, classes)) + gap * np.eye(classes)[labels], labels


@given(st.lists(st.sampled_from("abc"), max_size=40), st.floats(0, 1), st.integers(0, 9))
def test_exactly_the_share_is_falsified(labels, share, seed):
    labels = np.array([*labels, "a", "b"])
    assert (falsify(labels, share, seed=seed) != labels).sum() == round(share * len(labels))


def test_false_labels_are_drawn_by_class_size():
    falsified = falsify([0] * 1000 + [1] * 900 + [2] * 100, 1)[:1000]
    assert (falsified == 1).mean() == pytest.approx(0.9, abs=0.03)


def test_the_correction_factor():
    factors = [correction_factor(list("aaaa"), list("bbaa"), list(now)) for now in ("aaaa", "bbaa", "bbba")]
    assert factors == [1, 0, -0.5]
    with pytest.raises(StreamALError, match="undefined"):
        correction_factor([1], [1], [1])


@pytest.mark.parametrize("method", [method.name for method in METHODS])
def test_every_method_repairs_blobs_and_spares_trusted_rows_and_its_input(method):
    features, truth = blobs(90)
    features[5, 0], trusted = np.nan, np.arange(90) < 15
    labels = np.where(trusted, truth, falsify(truth, 0.15))
    labels[0] = 1
    before = features.copy(), labels.copy()
    correction = correct_labels(features, labels, trusted, method=method)
    least = 0 if method == "dictionary-learning" else 0.5  # It learns from the few trusted rows alone.
    assert correction_factor(truth, labels, correction.labels) > least
    assert correction.labels[0] == 1
    assert correction.changed.tolist() == np.flatnonzero(correction.labels != labels).tolist()
    np.testing.assert_equal((features, labels), before)


CELLS = st.sampled_from([0.0, 1.0, -3.5, 1e17, np.inf, np.nan])
ROWS = st.lists(st.tuples(CELLS, CELLS, st.sampled_from("abc"), st.booleans()), min_size=1, max_size=8)


@settings(max_examples=60)
@given(ROWS, st.sampled_from([method.name for method in METHODS]))
def test_any_small_table_gets_known_labels_and_trusted_rows_keep_theirs(rows, method):
    features, (*_, labels, trusted) = [row[:2] for row in rows], zip(*rows, strict=True)
    if method == "dictionary-learning" and len({row[2] for row in rows if row[3]}) < 2:
        method = "auto"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(auto, "TREES", 5)
        patch.setattr(adaptive_weights, "STEPS", 20)
        patch.setattr(enhancement, "EPOCHS", 1)
        correction = correct_labels(features, labels, trusted, method=method)
    assert set(correction.labels) <= set(labels)
    assert not any(trusted[row] for row in correction.changed)
    assert ((correction.confidence >= 0) & (correction.confidence <= 1 + 1e-6)).all()


def test_auto_repairs_digits_and_the_seed_fixes_the_result():
    features, truth = (part[:700] for part in load_digits(return_X_y=True))
    labels = falsify(truth, 0.3)
    first, second = (correct_labels(features, labels, seed=3) for _ in range(2))
    assert correction_factor(truth, labels, first.labels) > 0.8
    assert (first.confidence == second.confidence).all()


def test_auto_finds_one_slip_among_many_rows():
    features, labels = blobs(900)
    labels[450] = 1
    assert correct_labels(features, labels).changed.tolist() == [450]


@pytest.mark.parametrize("trusted", [0, 12, 200])
def test_auto_leaves_overlapping_classes_alone(trusted):
    features, labels = blobs(900, gap=1.5)
    assert len(correct_labels(features, labels, method="nnc").changed) > 150
    assert len(correct_labels(features, labels, np.arange(900) < trusted).changed) < 36


def test_auto_keeps_a_rare_class_that_the_features_do_not_reveal():
    features, labels = blobs(900)
    labels[::97] = 3
    assert (correct_labels(features, labels).labels == 3).sum() == 10


def test_only_trusted_rows_reveal_a_rule_that_is_always_wrong_in_one_region():
    features, truth = blobs(900)
    trusted = np.arange(900) < 45
    labels = np.where((truth == 0) & (features[:, 1] > -0.5), 1, truth)
    assert correction_factor(truth, labels, correct_labels(features, labels).labels) < 0.2
    labels[trusted] = truth[trusted]
    assert correction_factor(truth, labels, correct_labels(features, labels, trusted).labels) > 0.9


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([[1], [2]], ["a"]), {}, "one label a row"),
        (([["x"], ["y"]], ["a", "b"]), {}, "table of numbers"),
        (([[1], [2]], ["a", None]), {}, "label is missing"),
        (([[1], [2]], ["a", "b"], [0, 1]), {}, "True or False"),
        ((np.zeros((101, 1)), range(101)), {}, "limit is 100"),
        (([[1], [2]], ["a", "b"]), {"method": "best"}, "unknown method"),
        (([[1], [2]], ["a", "b"]), {"learner": "kernel"}, "model of its own"),
        (([[1], [2]], ["a", "b"]), {"method": "dictionary"}, "needs trusted rows"),
    ],
)
def test_bad_arguments_are_refused(arguments, options, message):
    with pytest.raises(StreamALError, match=message):
        correct_labels(*arguments, **options)


@pytest.mark.parametrize("container", [list, lambda labels: np.array(labels, object)])
def test_labels_may_mix_numbers_and_text(container):
    features, numbers = blobs(60, classes=2)
    truth = [(1, "a")[number] for number in numbers]
    given = falsify(container(truth), 0.05).tolist()
    corrected = correct_labels(features, container(given), method="nnc").labels
    assert corrected.tolist() == truth
    assert correction_factor(truth, given, corrected) == 1
