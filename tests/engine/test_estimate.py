import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al.engine.drift import DriftMonitor
from stream_al.engine.estimate import AccuracyEstimate
from stream_al.engine.storage.records import decode, encode
from stream_al.messages import Estimate

TRIALS = st.lists(
    st.tuples(st.floats(0.01, 1), st.sampled_from([0.01, 0.3, 1.0]), st.booleans()), min_size=1, max_size=300
)


def run(confidences, chances, rights, *, seed=0, answered=1.0, estimate=None, first=0):
    estimate, random = estimate or AccuracyEstimate(), np.random.default_rng([seed, 1])
    cases = np.column_stack(np.broadcast_arrays(confidences, chances, rights, random.random(len(rights))))
    for number, (confidence, chance, right, luck) in enumerate(cases.tolist(), first):
        estimate.count(number, confidence, chance, luck < chance)
        if luck < chance * answered:
            estimate.answer(number, confidence, chance, bool(right))
    return estimate


def width(interval):
    return interval.high - interval.low


@pytest.mark.parametrize(("overconfidence", "answered"), [(0, 1), (0.25, 1), (0, 0.5)])
def test_the_interval_holds_the_truth_though_doubtful_cases_are_asked_most(overconfidence, answered):
    held = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        confidences = random.uniform(0.4, 1, 2000)
        rights = random.random(2000) < confidences - overconfidence
        chances = np.where(confidences < 0.46, 0.5, 0.02)
        interval = run(confidences, chances, rights, seed=seed, answered=answered).overall()
        held.append(interval.low <= rights.mean() <= interval.high)
        assert width(interval) < 0.4 / answered
    assert np.mean(held) >= 0.8


def test_weights_undo_a_bias_that_confidence_does_not_show():
    rights = np.arange(10_000) % 5 > 0
    assert run(0.6, np.where(rights, 0.05, 0.9), rights).overall().accuracy == pytest.approx(0.8, abs=0.03)


def test_with_every_label_it_is_exact_and_a_null_prediction_is_wrong():
    estimate = run([0.0, 0.9, 0.9, 0.5], 1.0, [False, True, True, False])
    assert (estimate.overall().low, estimate.overall().high) == (0.5, 0.5)
    assert estimate.effective_sample_size == pytest.approx(4)


def test_cases_without_a_chance_widen_the_interval():
    rights = np.arange(3000) % 5 > 0
    even, dry = (run(0.8, chances, rights).overall() for chances in (0.1, np.repeat([0.3, 0, 0], 1000)))
    assert width(dry) > 2 * width(even)


@pytest.mark.parametrize("later_chance", [0, 1e-4])
def test_the_warm_up_does_not_speak_for_cases_that_had_little_or_no_chance(later_chance):
    numbers = np.arange(600)
    interval = run(1.0, np.where(numbers < 10, 1, later_chance), numbers < 60).overall()
    assert (interval.low, interval.accuracy, interval.high) == pytest.approx((0, 0.5, 1), abs=0.03)


def test_without_an_answer_nothing_is_claimed():
    assert run(0.9, 1.0, np.ones(5), answered=0).overall() == Estimate(accuracy=0.5, low=0, high=1)


@pytest.mark.parametrize("cause", ["no chance", "no answer"])
def test_a_long_run_without_answers_may_have_gone_all_wrong(cause):
    estimate = run(0.97, 0.2, np.ones(3000))
    run(0.97, 0.2 * (cause == "no answer"), np.zeros(2000), answered=0, estimate=estimate, first=3000)
    assert estimate.overall().low <= 0.6
    assert estimate.overall().high > 0.95


def test_many_answers_give_a_narrow_interval_that_still_holds():
    for accuracy in (0.55, 0.6, 0.83):
        rights = np.random.default_rng(0).random(30_000) < accuracy
        interval = run(0.9, 0.3, rights, seed=1).overall()
        assert interval.accuracy == pytest.approx(rights.mean(), abs=0.01)
        assert 0.008 < width(interval) < 0.02


def test_a_late_answer_fits_the_bands_of_the_first_release():
    estimate = AccuracyEstimate()
    for number in range(4):
        estimate.count(number, 0.9, 0.05, True)
    saved = {key: estimate.snapshot()[key] for key in ("periods", "bands", "saturated")}
    estimate = AccuracyEstimate()
    estimate.restore(saved | {"bands": saved["bands"][:, :7]})
    for number in range(4):
        estimate.answer(number, 0.9, 1.0, number > 0)
    assert estimate.overall() == Estimate(accuracy=0.75, low=0.75, high=0.75)


def test_the_recent_estimate_follows_a_fall_that_also_ends_saturation():
    estimate = run(0.9, 0.1, np.arange(4000) % 10 > 0)
    assert estimate.saturated
    run(0.9, 0.1, np.arange(1000) % 2 > 0, estimate=estimate, first=4000)
    assert estimate.recent().high < 0.7 < estimate.overall().low
    assert not estimate.saturated


def test_a_model_that_still_improves_is_not_saturated():
    confidences = np.linspace(0.4, 0.9, 3000)
    assert not run(confidences, 0.1, np.random.default_rng(0).random(3000) < confidences).saturated


@settings(derandomize=True, max_examples=25, deadline=None)
@given(TRIALS)
def test_late_answers_retractions_and_a_restore_change_nothing(trials):
    prompt, late = AccuracyEstimate(), AccuracyEstimate()
    for number, (confidence, chance, right) in enumerate(trials):
        prompt.count(number, confidence, chance, True)
        prompt.answer(number, confidence, chance, right)
        late.count(number, confidence, chance, True)
        late.answer(number, confidence, chance, not right)
    saved, late = encode(late.snapshot()), AccuracyEstimate()
    late.restore(decode("estimate", saved))
    for number, (confidence, chance, right) in reversed(list(enumerate(trials))):
        late.retract(number, confidence, chance, not right)
        late.answer(number, confidence, chance, right)
    interval = late.overall()
    assert 0 <= interval.low <= interval.accuracy <= interval.high <= 1
    assert interval.accuracy == pytest.approx(prompt.overall().accuracy)
    assert len(saved) < 14_000


def test_drift_stays_low_under_steady_overconfidence():
    monitor, levels = DriftMonitor(), []
    for number, luck in enumerate(np.random.default_rng(0).random(1000)):
        monitor.answer(number, 0.95, 0.5, luck < 0.8)
        levels.append(monitor.level)
    assert np.mean(levels) < 0.05


def test_drift_rises_on_confident_mistakes_only_and_calms_down():
    monitor = DriftMonitor()
    for number in range(100):
        monitor.answer(number, 0.5, 0.5, number % 2 == 0)
    assert monitor.level == 0
    for number in range(100, 103):
        monitor.answer(number, 0.95, 0.01, False)
    restored = DriftMonitor()
    restored.restore(decode("drift", encode(monitor.snapshot())))
    assert restored.level == monitor.level == 1
    for number in range(103, 140):
        restored.answer(number, 0.9, 0.01, True)
    assert restored.level < 0.05
