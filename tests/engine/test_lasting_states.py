"""Rows of a machine whose states last."""

from types import SimpleNamespace

import numpy as np
import pytest

from stream_al.messages import FeatureEvent, LabelRequest, Notice, Prediction
from stream_al.rows.persistence.tracker import StateTracker, Track
from stream_al.rows.source import row_case
from tests.engine.driving import Driver

STATES = "idle", "run", "jam"


def machine(count, contrast, shuffled=False):
    """States of 60 to 140 rows. Each raises one of four noisy sensors by `contrast`."""
    random = np.random.default_rng(0)
    states = np.repeat(np.arange(count) % 3, random.integers(60, 140, count))[:count]
    states = random.permutation(states) if shuffled else states
    sensors = random.normal(size=(count, 4)) + contrast * np.eye(4)[states]
    sensors[random.random(sensors.shape) < 0.02] = np.nan
    events = [
        FeatureEvent(stream="s", id=str(number), features=dict(zip("abcd", row, strict=True)))
        for number, row in enumerate(sensors.tolist())
    ]
    return events, {str(number): STATES[state] for number, state in enumerate(states)}


def accuracy(driver, truth):
    return np.mean([prediction.label == truth[prediction.id] for prediction in driver.sent(Prediction)])


def feed_with_delay(driver, events, truth, delay):
    """The requests of each `delay` rows are answered after those rows."""
    for start in range(0, len(events), delay):
        known = len(driver.sent(LabelRequest))
        driver.feed(events[start : start + delay])
        for request in driver.sent(LabelRequest)[known:]:
            driver.label(request.id, truth[request.id])


def test_where_the_sensors_say_nothing_it_keeps_the_last_label_and_asks_at_even_intervals():
    events, truth = machine(2000, contrast=0)
    driver = Driver(budget="5%")
    driver.feed(events, truth)
    waits = np.diff([int(request.id) for request in driver.sent(LabelRequest)][20:])
    assert accuracy(driver, truth) > 0.85
    assert waits.std() < 0.55 * waits.mean()


@pytest.mark.parametrize(("learner", "delay"), [("kernel", 1), ("kernel", 50), ("sklearn:GaussianNB", 1)])
def test_evidence_that_is_weak_in_one_row_adds_up(learner, delay):
    events, truth = machine(2000, contrast=1.5)  # No classifier of single rows gets more than 0.77 right.
    driver = Driver(budget="5%", learner=learner)
    driver.feed(events, truth) if delay == 1 else feed_with_delay(driver, events, truth, delay)
    assert accuracy(driver, truth) > (0.91 if delay == 1 else 0.82)


def test_a_shuffled_stream_gets_the_learners_own_probabilities():
    events, truth = machine(320, contrast=1.5, shuffled=True)
    driver = Driver(budget="10%")
    driver.feed(events[:300], truth)
    driver.feed(events[300:])
    model = driver.engine._state.predictor
    own = model.score(model.recent_rows(300, 320)).probabilities.round(8)
    assert [list(p.probabilities.values()) for p in driver.sent(Prediction)[300:]] == own.tolist()


def test_a_label_that_is_taken_back_no_longer_holds_the_state():
    events, truth = machine(1010, contrast=0)
    driver = Driver(budget="5%")
    driver.feed(events[:1000], truth)
    driver.label("998", "idle")
    driver.label("999", "jam")
    driver.feed(events[1000:1001])
    driver.label("999", None)
    driver.feed(events[1001:1002])
    assert [prediction.label for prediction in driver.sent(Prediction)[-2:]] == ["jam", "idle"]


def test_a_preview_says_what_the_next_case_gets_and_changes_nothing():
    events, truth = machine(500, contrast=1)
    watched, plain = Driver(budget="5%"), Driver(budget="5%")
    for driver in watched, plain:
        driver.feed(events[:480], truth)
    preview = watched.engine.predict([row_case(events[0]), row_case(events[480])])[1]
    for driver in watched, plain:
        driver.feed(events[480:], truth)
    assert watched.engine._state.predictor.persistence > 0.9
    assert preview.probabilities == watched.sent(Prediction)[480].probabilities
    assert watched.outputs == plain.outputs


@pytest.mark.parametrize(("size", "recent_cases"), [(1, 1000), (7, 50)])
def test_batches_and_restarts_change_nothing_with_late_corrected_and_rule_labels(size, recent_cases):
    events, truth = machine(420, contrast=1)
    events[200].features["late"] = 1.0

    def play(size, restart):
        driver = Driver(budget="10%", max_labels=30, recent_cases=recent_cases)
        for start in range(0, len(events), 70):
            for first in range(start, start + 70, size):
                driver.feed(events[first : first + size], truth)
                if restart and first % 3 == 0:
                    driver.restart()
            driver.label(str(start + 30), "jam")
            driver.label(str(start + 66), "run")
            driver.label(str(start + 66), None if start % 3 else "idle")
            if start > 250:
                driver.label(str(start + 60), "setup", source="rule")
        assert driver.engine._state.predictor.persistence
        return [output for output in driver.outputs if not isinstance(output, Notice)]

    assert play(size, restart=True) == play(70, restart=False)


def test_a_restart_before_the_first_label_changes_nothing():
    events, truth = machine(200, contrast=1)
    plain, restarted = Driver(budget="10%"), Driver(budget="10%")
    for driver in plain, restarted:
        driver.feed(events[:5])
        if driver is restarted:
            driver.restart()
        driver.feed(events[5:], truth)
    assert restarted.sent(Prediction) == plain.sent(Prediction)


@pytest.mark.parametrize("new", ["idle", "blocked"])
@pytest.mark.parametrize("cost", [{}, {"jam": 5}])
def test_a_class_that_was_merged_or_renamed_is_not_predicted_again(new, cost):
    events, truth = machine(600, contrast=1)
    last = max(number for number in range(500) if truth[str(number)] == "jam") - 20
    driver = Driver(budget="5%", cost=cost)
    driver.feed(events[:last], truth)
    assert "jam" in driver.sent(Prediction)[-1].probabilities
    driver.engine.rename("jam", new)
    driver.feed(events[last : last + 10])
    driver.restart()
    driver.feed(events[last + 10 :], truth)
    assert driver.sent(Prediction)[last].label == new
    assert not any("jam" in each.probabilities for each in driver.sent(Prediction)[last:])


def test_a_tracker_of_format_2_keeps_the_weights_and_beliefs_of_the_filters_that_remain():
    tracker, fits = StateTracker(SimpleNamespace(recent=range(10))), -np.arange(48.0)
    beliefs = np.array([[np.arange(47) / 100, 1 - np.arange(47) / 100]])
    track = Track(5, np.arange(2), np.eye(2), np.ones(2), 9, beliefs, np.full((1, 2), 0.5))
    learned = tracker.learned() | {"fits": fits, "review": [False, True, 12]}
    tracker.restore({"learned": learned, "position": {"track": track._asdict()}})
    assert tracker.learned()["fits"].tolist() == [0, -11, -16, -21, -28, -45, -47]
    assert tracker.position()["track"]["beliefs"][0, 0].tolist() == [0, 0.11, 0.16, 0.21, 0.28, 0.45]
    assert tracker.persistence > 0.9
