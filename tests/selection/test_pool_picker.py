import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al import limits
from stream_al.engine.storage.records import decode, encode
from stream_al.errors import StreamALError
from stream_al.learners import make_learner
from stream_al.offline.studies.dataset import Dataset
from stream_al.selection.pool import DEFAULT_SHIFT_STRATEGY, BatchPicker
from stream_al.selection.pool.names import COMBINERS, SCORERS
from stream_al.selection.pool.strategy import Strategy
from tests.selection.pools import blobs, pool_of

DATA = Dataset.of(*blobs(200))


def trained(labels=9):
    learner = make_learner("kernel", capacity=100, seed=0)
    learner.fit([DATA.example(number) for number in range(labels)], DATA.rows[:50])
    return learner


def asked(flips):
    return [place for place, flip in enumerate(flips) if flip.asked]


@settings(max_examples=60)
@given(
    st.sampled_from([*SCORERS, *COMBINERS]),
    st.integers(0, 12),
    st.integers(0, 14),
    st.sampled_from([0, 1, 9]),
)
def test_exactly_count_are_asked_and_every_case_had_a_chance(name, size, count, labels):
    flips = BatchPicker(name, 0, "s").pick(trained(labels), DATA.rows[20 : 20 + size], min(labels, 3), count)
    assert len(flips) == size
    assert len(asked(flips)) == min(count, size) == pytest.approx(sum(flip.chance for flip in flips))
    assert all(0 < flip.chance <= 1 if count else flip.chance == 0 for flip in flips)


@pytest.mark.parametrize(("name", "count"), [("margin", 1), ("deal", 3), ("margin", 7), ("random", 2)])
def test_weighting_by_the_chances_is_unbiased(name, count):
    learner, cases, runs = trained(), DATA.rows[20:30], 400
    weights = np.array(
        [
            [flip.asked / flip.chance for flip in BatchPicker(name, seed, "s").pick(learner, cases, 3, count)]
            for seed in range(runs)
        ]
    )
    assert (np.abs(weights.mean(axis=0) - 1) <= 3.5 * weights.std(axis=0) / runs**0.5 + 1e-9).all()


def test_most_of_a_batch_is_the_strategys_choice():
    learner, cases = trained(), DATA.rows[20:120]
    ordered = np.sort(learner.predict(cases, 3).probabilities, axis=1)
    margins = ordered[:, -1] - ordered[:, -2]
    picked = asked(BatchPicker("margin", 0, "s").pick(learner, cases, 3, 5))
    assert margins.argmin() in picked
    assert (margins[picked] < np.median(margins)).sum() >= 4


def test_near_duplicates_come_last():
    twins = [[0.5 + 1e-4 * step, 0.5 - 1e-4 * step] for step in range(6)]
    pool = pool_of([*twins, [0.8, 0.2], [0.1, 0.9]], np.eye(2), [0, 1])
    order = [place for place, _ in Strategy("entropy", 8).pick(pool, 8)]
    assert order[:3] == [0, 6, 7]
    assert sorted(order) == list(range(8))


def test_a_batch_of_identical_cases_is_filled():
    assert len({place for place, _ in Strategy("deal", 3).pick(pool_of([1, 1, 1, 1]), 3)}) == 3


def test_luck_depends_on_the_seed_the_stream_and_the_cases():
    def picks(seed=0, stream="s", first=0):
        return asked(BatchPicker("random", seed, stream).pick(trained(), DATA.rows[first:][:100], 3, 10))

    assert picks() == picks()
    assert picks() not in (picks(seed=1), picks(stream="t"), picks(first=1))


@pytest.mark.parametrize("name", [DEFAULT_SHIFT_STRATEGY, "deal", "albl", "thompson", "rank"])
def test_a_restored_picker_goes_on_alike_with_late_and_lost_labels(name):
    def play(restarts):
        picker, learner, waiting, history = BatchPicker(name, 0, "s"), trained(), [], []
        for first in range(20, 140, 20):
            history.append(picker.pick(learner, DATA.rows[first : first + 20], 3, 5))
            waiting += [first + place for place in asked(history[-1])]
            if restarts:
                saved, picker = encode(picker.snapshot()), BatchPicker(name, 0, "s")
                picker.restore(decode("picker", saved))
            for number in (waiting.pop(), waiting.pop(0), waiting.pop(0)):
                learner.learn(DATA.example(number), lambda: DATA.rows[:50])
                picker.answer(learner, DATA.example(number), was_right=number % 2 == 0)
        return history, encode(picker.snapshot())

    assert play(restarts=True) == play(restarts=False)


def test_an_answer_counts_once_and_only_for_a_pick():
    picker, learner = BatchPicker("thompson", 0, "s"), trained()
    picker.pick(learner, DATA.rows[20:40], 3, 5)
    for number in [*range(20, 50)] * 2:
        picker.answer(learner, DATA.example(number), was_right=False)
    assert (picker.snapshot()["strategy"]["memory"] - 1).sum(axis=1).tolist() == [4, 0]


def test_unanswered_picks_are_forgotten_in_the_end(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_REQUESTS", 6)
    picker = BatchPicker("deal", 0, "s")
    for first in (20, 40, 60):
        picker.pick(trained(), DATA.rows[first : first + 20], 3, 5)
    assert len(numbers := picker.snapshot()["numbers"]) == 6
    assert numbers.min() >= 40


def test_another_strategys_snapshot_is_ignored():
    former, picker = BatchPicker("thompson", 0, "s"), BatchPicker("deal", 0, "s")
    former.pick(trained(), DATA.rows[20:40], 3, 5)
    picker.restore(former.snapshot())
    assert encode(picker.snapshot()) == encode(BatchPicker("deal", 0, "s").snapshot())


def test_an_unknown_strategy_is_refused_at_once():
    with pytest.raises(StreamALError, match="unknown strategy 'best'"):
        BatchPicker("best", 0, "s")
