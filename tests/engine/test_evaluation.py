from dataclasses import asdict, astuple
from types import SimpleNamespace

import numpy as np
import pytest

from stream_al.engine.classes import Classes
from stream_al.engine.storage.records import decode, encode
from stream_al.learners.base import NO_HINT
from stream_al.lines.evaluation import StopEvaluation
from stream_al.lines.stop import Stop
from stream_al.messages import Notice
from tests.engine.driving import Driver

CAUSES = ["wash", "fill", "wash / jam", "wash / heat", "fill / foam"]
WASH, FILL, JAM, HEAT, FOAM = range(5)


def evaluation(expected=(), without_reason=0.5):
    model = SimpleNamespace(classes=Classes((), CAUSES), version=0, expected_classes=lambda: set(expected))
    model.training = SimpleNamespace(model=SimpleNamespace(share_without_reason=without_reason))
    return StopEvaluation(model)


def stop(number, suggestion, baseline, chance=1.0, confidence=0.8):
    case = Stop(str(number), number, None, np.zeros(0), suggestion=suggestion, confidence=confidence)
    case.hint, case.chance = baseline, chance
    return case


def test_the_same_answers_judge_the_model_and_the_baseline_by_place_and_by_cause():
    judged = evaluation()
    trials = [(JAM, WASH, JAM), (JAM, FILL, HEAT), (FOAM, WASH, FOAM), (FILL, FILL, FILL), (JAM, FILL, FOAM)]
    for number, (suggestion, baseline, truth) in enumerate(trials):
        judged.count(case := stop(number, suggestion, baseline), True)
        judged.answer(case, WASH)
        judged.retract(case, WASH)
        judged.answer(case, truth)
    restored = evaluation()
    restored.restore(decode("estimate", encode(judged.snapshot())))
    figures = {name: each["accuracy"] for name, each in asdict(restored.figures()["comparison"]).items()}
    assert figures == pytest.approx(
        {"cause": 0.6, "place": 0.8, "baseline_cause": 0.2, "baseline_place": 0.6}
    )


def test_the_baseline_is_not_blamed_for_being_asked_about_where_it_fails():
    judged, random, right = evaluation(), np.random.default_rng(0), []
    for number in range(4000):
        fooled = random.random() < 0.2
        case = stop(number, JAM, FILL if fooled else WASH, 0.3 if fooled else 0.02, 0.9)
        truth = JAM if random.random() < 0.9 else FOAM
        right.append((truth == FOAM) == fooled)
        judged.count(case, asked := random.random() < case.chance)
        if asked:
            judged.answer(case, truth)
    baseline = judged.figures()["comparison"].baseline_place
    assert baseline.low < np.mean(right) < baseline.high < baseline.low + 0.15


def test_sure_guesses_without_a_reason_do_not_lower_the_estimate_of_those_with_one():
    judged = evaluation(without_reason=0.0)
    for number in range(400):
        named = number >= 10  # The first answers are about guesses that had no reason yet.
        case = stop(number, JAM if named else WASH, WASH, 0.09, 0.97)
        judged.count(case, asked := not named or not number % 11)
        if asked:
            judged.answer(case, JAM)
    assert judged.figures()["estimate"].accuracy > 0.88


def test_an_answer_from_before_an_upgrade_stays_out_of_the_comparison():
    judged = evaluation()
    judged.count(early := stop(0, JAM, WASH), True)
    early.agreement = None
    saved, judged = judged.accuracy.snapshot(), evaluation()
    judged.restore(saved)
    judged.count(later := stop(1, JAM, WASH), True)
    judged.answer(early, FOAM)
    judged.answer(later, JAM)
    figures = judged.figures()
    assert (figures["estimate"].accuracy, figures["comparison"].place.accuracy) == (0.5, 1)


def test_feature_rows_have_no_baseline():
    driver = Driver()
    driver.row(x=1)
    assert driver.engine.status().comparison is None


def test_with_every_answer_recall_and_precision_are_exact_also_after_a_merge():
    judged = evaluation()
    for number, (suggestion, truth) in enumerate([(JAM, JAM), (JAM, HEAT), (JAM, FOAM), (None, JAM)]):
        judged.count(case := stop(number, suggestion, WASH, confidence=0.8 * bool(suggestion)), True)
        judged.answer(case, FILL)
        judged.retract(case, FILL)
        judged.answer(case, truth)
    jam, heat, _ = judged.figures()["per_class"]
    assert astuple(jam) == ("wash / jam", 2, (0.5,) * 3, (1 / 3,) * 3)
    assert astuple(heat) == ("wash / heat", 1, (0,) * 3, None)
    judged._predictor.classes.rename("wash / heat", "wash / jam")
    judged._predictor.version += 1
    assert judged.figures()["per_class"][0].precision.accuracy == 2 / 3


@pytest.mark.parametrize("recall", [0.1, 0.9])
def test_the_recall_of_a_rare_class_is_held_and_a_missed_class_ends_saturation(recall):
    held, saturated = [], []
    for seed in range(12):
        judged, random = evaluation(), np.random.default_rng(seed)
        defects = random.random(4000) < 0.04
        alarms = defects & (random.random(4000) < recall)
        for number, (defect, alarm) in enumerate(zip(defects.tolist(), alarms.tolist(), strict=True)):
            case = stop(number, int(alarm), NO_HINT, 0.3 if alarm else 0.05, 0.98)
            judged.count(case, asked := random.random() < case.chance)
            if asked:
                judged.answer(case, int(defect))
        interval = judged.figures()["per_class"][1].recall
        held.append(interval.low <= alarms[defects].mean() <= interval.high)
        saturated.append(judged.figures()["saturated"])
    assert sum(held) >= 10
    assert sum(saturated) >= 6 if recall > 0.5 else not any(saturated)


@pytest.mark.parametrize(
    ("classes", "missed", "expected", "saturated"),
    [(2, None, (), True), (2, JAM, (), False), (2, None, (JAM,), False), (1, None, (), False)],
    ids=["all found", "missed once", "costly or taught, but never answered", "one class"],
)
def test_a_class_that_was_never_found_ends_saturation(classes, missed, expected, saturated):
    judged = evaluation(expected)
    for number in range(4000):
        judged.count(case := stop(number, number // 20 % classes, NO_HINT, 0.05, 0.98), not number % 20)
        if not number % 20:
            judged.answer(case, missed if missed and number == 100 else case.suggestion)
    assert judged.accuracy.saturated
    assert judged.figures()["saturated"] == saturated


@pytest.mark.parametrize(
    ("budget", "seconds", "rate"), [("12/h", 0.1, "12/h"), ("12/h", 60, None), ("1%", 1, None)]
)
def test_a_rate_that_starves_a_stream_is_named_once(budget, seconds, rate):
    driver = Driver(budget=budget)
    for number in range(300):
        driver.row(second=number * seconds, x=number)
    assert [rate in notice.text for notice in driver.sent(Notice)] == [True] * bool(rate)
    driver.restart()
    assert driver.engine.status().starved_by == rate
