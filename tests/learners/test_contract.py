"""What holds for every kind of learner."""

from dataclasses import replace

import numpy as np
import pytest

from stream_al.engine.storage.records import decode, encode
from stream_al.learners import make_learner
from stream_al.learners.base import NO_HINT, Example, Rows

LEARNERS = [
    "kernel",
    "river:HoeffdingTreeClassifier",
    "river:AMFClassifier(n_estimators=3)",  # Random, and refuses weights.
    "river:ARFClassifier(n_models=3)",  # Drops weights silently.
    "river:LogisticRegression",  # For two classes only.
    "river:KNNClassifier",
    "sklearn:GaussianNB",  # Has partial_fit.
    "sklearn:SGDClassifier",  # Random, has partial_fit and no probabilities.
    "sklearn:SVC(kernel='linear')",
    "sklearn:RandomForestClassifier(n_estimators=5)",
    "sklearn:KNeighborsClassifier",  # Fails on fewer than five labels.
]
pytestmark = pytest.mark.parametrize("name", LEARNERS)


def blobs(count=160, distance=5):
    """Three classes, the last of which comes late; columns of unlike scales, one constant, some gaps."""
    rng = np.random.default_rng(0)
    labels = np.where(np.arange(count) < 12, np.arange(count) // 3 % 2, np.arange(count) % 3)
    features = (rng.normal(size=(count, 4)) + distance * np.eye(4)[labels]) * [1, 1000, 0.01, 0] + 50
    features[rng.random(features.shape) < 0.02] = np.nan
    rows = Rows(features, np.arange(count), np.full(count, NO_HINT))
    return rows, [Example(number, features[number], int(labels[number])) for number in range(count)]


ROWS, EXAMPLES = blobs()
PROBES, TRUTH = ROWS[100:], [example.label for example in EXAMPLES[100:]]


def teach(learner, examples):
    for example in examples:
        learner.learn(example, lambda example=example: ROWS[: example.number + 1])
    return learner


def taught(name, examples, capacity=100):
    return teach(make_learner(name, capacity=capacity, seed=3), examples)


def view(learner, rows=PROBES):
    scores = learner.predict(rows, 3)
    return np.column_stack([scores.probabilities, scores.utility])


def copy_of(learner, name, capacity=100):
    parts = {part: decode(part, encode(snapshot)) for part, snapshot in learner.snapshot().items()}
    copy = make_learner(name, capacity=capacity, seed=3)
    copy.restore(parts, {example.number: example for example in learner.examples})
    return copy


def test_it_learns(name):
    probabilities = taught(name, EXAMPLES[:60]).predict(PROBES, 3).probabilities
    assert (probabilities.argmax(1) == TRUTH).mean() >= 0.8


def test_scores_are_sound_from_the_first_label_on(name):
    learner = taught(name, [])
    assert learner.predict(PROBES, 4).probabilities == pytest.approx(0.25)
    wild = Rows.timeless(np.array([[np.nan] * 4, [1e18, -1e18, 0, 1], ROWS.features[0]]))
    for example in EXAMPLES[:16]:
        scores = teach(learner, [example]).predict(wild, 4)
        assert scores.probabilities.sum(1) == pytest.approx(1, abs=1e-5)
        assert (scores.probabilities >= 0).all()
        assert (scores.probabilities[:, 3] == 0).all()
        assert np.isfinite(scores.utility).all()


def test_a_row_scores_the_same_in_any_batch(name):
    learner = taught(name, EXAMPLES[:30])
    assert view(learner, PROBES[7:8])[0, :3] == pytest.approx(view(learner)[7, :3], abs=1e-4)


@pytest.mark.parametrize("cut", [0, 2, 17, 38])
def test_a_restored_learner_goes_on_bit_for_bit(name, cut):
    learner = taught(name, [], capacity=30)
    for example in EXAMPLES[:cut]:
        view(teach(learner, [example]), PROBES[:1])
    learner.forget(5, lambda: ROWS[:cut])
    teach(learner, EXAMPLES[cut : cut + 2])
    copy = copy_of(learner, name, capacity=30)
    assert np.array_equal(view(copy), view(learner))
    rest = EXAMPLES[cut + 2 : cut + 12]
    assert np.array_equal(view(teach(copy, rest)), view(teach(learner, rest)))


def test_it_holds_no_more_than_its_capacity(name):
    learner = taught(name, [], capacity=20)
    for example in EXAMPLES[:70]:
        assert len(teach(learner, [example]).examples) <= 20
    assert len(learner.examples) >= 15


def test_a_forgotten_label_leaves_no_vote(name):
    learner = taught(name, EXAMPLES[:15])
    before = view(learner)
    learner.forget(99, lambda: ROWS)
    assert np.array_equal(view(learner), before)
    learner.forget(14, lambda: ROWS)
    assert [example.number for example in learner.examples] == list(range(14))
    assert (view(learner)[:, 2] == 0).all()
    for number in range(14):
        learner.forget(number, lambda: ROWS)
    assert view(learner)[:, :3] == pytest.approx(1 / 3)


def test_it_takes_new_columns(name):
    learner = taught(name, EXAMPLES[:60])
    learner.widen(np.array([np.nan, 0.0]))
    wide = replace(ROWS, features=np.column_stack([ROWS.features, np.ones((len(ROWS), 2))]))
    assert {len(example.features) for example in learner.examples} == {6}
    assert np.array_equal(view(copy_of(learner, name), wide), view(learner, wide))
    for example in EXAMPLES[60:70]:
        learner.learn(replace(example, features=wide.features[example.number]), lambda: wide[:70])
    assert (view(learner, wide[100:])[:, :3].argmax(1) == TRUTH).mean() >= 0.7


def test_takes_weights_tells_the_truth(name):
    rows, examples = blobs(distance=1)
    plain, weighted = taught(name, []), taught(name, [])
    plain.fit(examples[:40], rows)
    weighted.fit([replace(example, weight=1 + 4 * (example.label == 0)) for example in examples[:40]], rows)
    assert np.array_equal(view(plain, rows), view(weighted, rows)) != plain.takes_weights


def test_imagining_favours_the_imagined_label_and_changes_nothing(name):
    rows, examples = blobs(distance=1)
    learner = taught(name, [])
    learner.fit(examples[:12], rows)
    before, trials = view(learner), rows[100:106]
    imagined = learner.imagine(trials, rows[100:108], 3, np.ones(6))
    assert imagined.shape == (6, 3, 8, 3)
    assert imagined.sum(-1) == pytest.approx(1, abs=1e-5)
    at_own_place = imagined[np.arange(6), :, np.arange(6)].mean(0)
    assert at_own_place[0, 0] > at_own_place[1, 0]
    assert np.array_equal(view(learner), before)
