import doctest

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from stream_al.errors import StreamALError
from stream_al.selection.pool import ActivePool, active_pool, loop
from tests.selection.pools import blobs

FEATURES, LABELS = blobs(150)
NAMES = np.array(["wash", "fill", "pack"])[LABELS]


def label(pool, questions):
    asked = []
    for _ in range(questions):
        asked += pool.ask()
        pool.tell(asked[-1], NAMES[asked[-1]])
    return asked


def test_the_example_runs():
    result = doctest.testmod(active_pool)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("learner", ["kernel", LogisticRegression()])
def test_a_few_labels_teach_the_classes_by_name(learner):
    pool = ActivePool(FEATURES, "rank", learner)
    label(pool, 20)
    assert (pool.predict(FEATURES) == NAMES).mean() > 0.75
    assert pool.predict_proba(FEATURES[:2]).sum(axis=1) == pytest.approx([1, 1])
    assert sorted(pool.classes) == ["fill", "pack", "wash"]


def test_the_seed_fixes_the_questions():
    first, again, other = (label(ActivePool(FEATURES, "deal", seed=seed), 5) for seed in (0, 0, 1))
    assert first == again != other


def test_no_row_is_asked_about_twice_or_after_its_label():
    pool = ActivePool(FEATURES[:6])
    pool.tell(2, "wash")
    assert sorted(pool.ask(2) + pool.ask(9)) == [0, 1, 3, 4, 5]
    assert pool.ask() == []


def test_a_later_label_replaces_the_earlier():
    pool = ActivePool([[0], [10]], learner="sklearn:KNeighborsClassifier(n_neighbors=1)")
    for row, name in (0, "typo"), (1, "high"), (0, "low"):
        pool.tell(row, name)
    assert pool.predict([[0], [10]]).tolist() == ["low", "high"]


def test_a_large_pool_is_sampled(monkeypatch):
    monkeypatch.setattr(loop, "MOST_CANDIDATES", 20)
    asked = label(ActivePool(FEATURES, "pal"), 10)
    assert len(set(asked)) == 10
    assert max(asked) > 30


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActivePool([1, 2]), "rows and columns"),
        (lambda: ActivePool([["a"]]), "must be numbers"),
        (lambda: ActivePool(FEATURES, learner=3), "a name or a scikit-learn classifier"),
        (lambda: ActivePool(FEATURES, learner=LogisticRegression), "a name or a scikit-learn classifier"),
        (lambda: ActivePool(FEATURES).tell(-1, "wash"), "no row -1"),
        (lambda: ActivePool(FEATURES).tell(0, None), "is not a class"),
        (lambda: ActivePool(FEATURES).tell(0, np.nan), "is not a class"),
        (lambda: ActivePool(FEATURES).predict(FEATURES), "`tell` a label first"),
        (lambda: ActivePool(FEATURES).predict([[1, 2, 3]]), "3 columns, but the pool's have 2"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(StreamALError, match=message):
        call()


@pytest.mark.parametrize(
    ("labels", "kind"), [([1, "other"], "O"), ([(1, 2), (3,)], "O"), ([1, np.int64(2)], "i")]
)
def test_labels_come_back_as_they_were_told(labels, kind):
    pool = ActivePool([[0], [10]], learner="sklearn:KNeighborsClassifier(n_neighbors=1)")
    for row, name in enumerate(labels):
        pool.tell(row, name)
    predicted = pool.predict([[0], [10]])
    assert (predicted.tolist(), predicted.dtype.kind) == (labels, kind)
