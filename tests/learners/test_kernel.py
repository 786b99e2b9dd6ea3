from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al.engine.storage.records import decode, encode
from stream_al.learners.base import NO_HINT, Example, Rows
from stream_al.learners.kernel import KernelLearner
from stream_al.learners.kernel.exact import as_anchors, as_points, squared_distances
from stream_al.learners.kernel.forest import grow
from stream_al.learners.kernel.prequential import PrequentialScores
from stream_al.learners.kernel.training_set import contradiction
from stream_al.learners.kernel.tuning import tune

CLASSES = 4


def blobs(count, width=6, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(CLASSES, size=count)
    features = random.normal(size=(count, width))
    features[:, :CLASSES] += 5 * np.eye(CLASSES)[labels]
    return Rows(features, np.arange(count), np.full(count, NO_HINT)), labels


def example(rows, labels, number):
    return Example(number, rows.features[number], int(labels[number]), hint=int(rows.hints[number]))


def teach(learner, rows, labels, numbers):
    for number in numbers:
        learner.learn(example(rows, labels, number), lambda: rows)
    return learner


def accuracy(learner, rows, labels):
    return (learner.predict(rows, CLASSES).probabilities.argmax(1) == labels).mean()


def assert_same(some, others):
    assert np.array_equal(some.probabilities, others.probabilities)
    assert np.array_equal(some.utility, others.utility)


@pytest.mark.parametrize(("width", "held"), [(6, 40), (150, 70), (20, 280)])
def test_scores_have_the_same_bits_in_any_batch(width, held):
    rows, labels = blobs(400, width)
    learner = KernelLearner(500, 0)
    learner.fit([example(rows, labels, number) for number in range(held)], rows)
    whole = learner.predict(rows, CLASSES)
    for size in range(1, 301, 1 if width == 6 else 13):
        part = learner.predict(rows[size % 97 :][:size], CLASSES)
        assert np.array_equal(part.probabilities, whole.probabilities[size % 97 :][:size])
        assert np.array_equal(part.utility, whole.utility[size % 97 :][:size])


@settings(derandomize=True, max_examples=8, deadline=None)
@given(cut=st.integers(0, 69), seed=st.integers(0, 9))
def test_a_restored_learner_goes_on_as_the_saved_one(cut, seed):
    rows, labels = blobs(100, seed=seed)
    labels[45:] = (labels[45:] + 1) % CLASSES
    saved, restored = teach(KernelLearner(50, seed), rows, labels, range(cut)), KernelLearner(50, seed)
    parts = {name: decode(name, encode(part)) for name, part in saved.snapshot().items()}
    restored.restore(parts, {held.number: held for held in saved.examples})
    assert_same(saved.predict(rows, CLASSES), restored.predict(rows, CLASSES))
    assert_same(
        *(teach(one, rows, labels, range(cut, 70)).predict(rows, CLASSES) for one in (saved, restored))
    )


def test_a_run_of_forgotten_labels_costs_one_tuning_and_a_look_between_them_changes_nothing(monkeypatch):
    rows, labels = blobs(100)
    quick, watched = (teach(KernelLearner(100, 0), rows, labels, range(60)) for _ in range(2))
    for number in range(20):
        watched.forget(number, lambda: rows)
        watched.snapshot()
    monkeypatch.setattr("stream_al.learners.kernel.learner.tune", counted := Mock(wraps=tune))
    for number in range(20):
        quick.forget(number, lambda: rows)
    assert_same(quick.predict(rows, CLASSES), watched.predict(rows, CLASSES))
    assert counted.call_count == 1


@pytest.mark.parametrize("slanted", [True, False])
def test_many_labels_keep_the_forest_only_where_it_helps_and_restore_either_way(slanted):
    rows = replace(blobs(400)[0], features=np.random.default_rng(0).normal(size=(400, 12)))
    labels = (rows.features.sum(1) > 0 if slanted else abs(rows.features[:, 0]) > 0.7).astype(int)
    saved, restored = KernelLearner(500, 0), KernelLearner(500, 0)
    saved.fit([example(rows, labels, number) for number in range(300)], rows)
    parts = {
        name: decode(name, encode(part))
        for name, part in teach(saved, rows, labels, [300]).snapshot().items()
    }
    restored.restore(parts, {held.number: held for held in saved.examples})
    assert (parts["tuning"]["kernel"]["forest_weight"] == 0) == slanted
    assert_same(saved.predict(rows, CLASSES), restored.predict(rows, CLASSES))
    assert saved.predict(rows[7:8], CLASSES).utility == saved.predict(rows, CLASSES).utility[7]
    assert accuracy(restored, rows[301:], labels[301:]) > 0.85


def test_the_saved_tuning_of_a_wide_stream_fits_a_message():
    rows, labels = blobs(300, 2000)
    learner = KernelLearner(500, 0)
    learner.fit([example(rows, labels, number) for number in range(100)], rows)
    parts = learner.snapshot()
    assert len(encode(parts["tuning"])) < 900_000
    assert len(encode(parts["since"])) < 500


@pytest.mark.filterwarnings("error")
def test_missing_constant_and_wild_values_do_no_harm():
    rows, labels = blobs(300, 9)
    rows.features[:, 6], rows.features[:, 7] = 3.0, np.nan
    rows.features[::40, 8], rows.features[7::50, 0], rows.features[::9, 5] = 1e18, -1e18, np.nan
    assert accuracy(teach(KernelLearner(100, 0), rows, labels, range(40)), rows, labels) > 0.93


def test_a_column_that_comes_late_is_soon_used():
    rows, labels = blobs(200)
    learner = teach(KernelLearner(100, 0), replace(rows, features=rows.features[:, :0]), labels, range(15))
    learner.widen(np.full(6, np.nan))
    assert accuracy(teach(learner, rows, labels, range(15, 45)), rows[45:], labels[45:]) > 0.9


def test_a_good_hint_is_followed_where_the_features_say_nothing():
    rows, labels = blobs(300)
    hints = np.where(np.arange(300) % 8 == 3, (labels + 1) % CLASSES, labels)
    rows = replace(rows, features=rows.features[:, CLASSES:], hints=hints)
    assert accuracy(teach(KernelLearner(100, 0), rows, labels, range(30)), rows, labels) > 0.8


@pytest.mark.parametrize("first", [0, CLASSES])
def test_useless_hints_do_no_harm(first):
    rows, labels = blobs(300)
    rows = replace(rows, hints=first + np.random.default_rng(1).integers(CLASSES, size=300))
    learner = teach(KernelLearner(100, 0), rows, labels, range(30))
    assert (learner.predict(rows, 2 * CLASSES).probabilities.argmax(1) == labels).mean() > 0.95


def test_a_full_model_keeps_a_rare_class():
    rows, labels = blobs(200)
    labels[0] = CLASSES
    learner = teach(KernelLearner(30, 0), rows, labels, range(120))
    assert len(learner.examples) <= 30
    assert CLASSES in {held.label for held in learner.examples}


@pytest.mark.parametrize("renamed", [(1, 2, 3, 0), (1, 0, 2, 3)])
def test_few_labels_of_a_new_concept_outweigh_many_of_the_old(renamed):
    rows, labels = blobs(400)
    labels[100:] = np.take(renamed, labels[100:])
    learner = teach(KernelLearner(500, 0), rows, labels, range(130))
    assert accuracy(learner, rows[130:], labels[130:]) > 0.9


def test_a_pool_has_no_time_so_no_label_ages():
    rows, labels = blobs(400)
    noisy = np.where(np.arange(400) < 100, labels, (labels + 1) % CLASSES)
    learner = teach(KernelLearner(500, 0), Rows.timeless(rows.features), noisy, range(112))
    assert accuracy(learner, rows, labels) > 0.85


def test_a_slip_is_contradicted_and_outvoted():
    rows, labels = blobs(200)
    noisy = labels.copy()
    noisy[30] = (labels[30] + 1) % CLASSES
    learner = teach(KernelLearner(100, 0), rows, noisy, range(60))
    held_out = learner.held_out()
    assert held_out[np.arange(60), noisy[:60]].argmin() == 30
    assert held_out[30].argmax() == labels[30]
    assert learner.similar(rows[12:13], 1)[0].number == 12
    assert accuracy(learner, rows, labels) > 0.96


@settings(derandomize=True, max_examples=30, deadline=None)
@given(width=st.integers(1, 32), power=st.integers(-2, 9))
def test_distances_are_exact(width, power):
    points = as_points(np.random.default_rng(width).normal(size=(20, width)) * 10.0**power)
    whole = points[:, :-2].astype(np.int64)
    expected = ((whole[:, None] - whole) ** 2).sum(2)
    assert np.array_equal(squared_distances(points, as_anchors(points)), expected)


def test_trees_find_the_column_that_decides_and_end_in_pure_leaves():
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 5)).astype(np.float32)
    labels = (rows[:, 3] > 0.2).astype(int)
    forest, gains = grow(rows, labels, np.ones((8, 300), bool), np.ones(5), random)
    assert gains[3] > 0.9 * gains.sum()
    for leaves in forest.leaves(rows):
        assert not set(leaves[labels == 0]) & set(leaves[labels == 1])


def test_a_lone_label_far_from_its_rivals_is_trusted_more_than_one_among_them():
    scores, labels, others = np.array([[0.9, 0.1]] * 2), np.array([1, 1]), np.array([0, 1])
    among, far = contradiction(scores, labels, np.array([[0.95, 0.0], [0.2, 0.95]]), others)
    assert among == pytest.approx(0.8)
    assert far < 0.05


def test_with_two_classes_mistakes_on_half_of_the_clear_cases_lead_to_checks():
    record, possible = PrequentialScores(), np.ones(2)
    for number in range(60):
        record.note(number, np.eye(2)[number % 2], possible, number % 2)
    assert not record.suspects
    record.note(60, np.eye(2)[0], possible, 1)
    record.note(61, np.eye(2)[0], possible, 0)
    assert record.suspects == [0, 1]
