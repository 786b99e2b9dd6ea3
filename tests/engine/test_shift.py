from datetime import datetime

import pytest

from stream_al.messages import LabelRequest, Prediction
from tests.engine.driving import START, Driver
from tests.samples import blob_events

HOUR = 3600


def test_a_shift_by_count_asks_for_its_share_at_its_end_and_ignores_the_hourly_budget():
    driver = Driver(shift="20", budget="20%,1/h", warm_up=0)
    for number in range(60):
        driver.row(second=number, x=number % 7, y=number % 5)
        assert len(driver.sent(LabelRequest)) == 4 * ((number + 1) // 20)
    assert not any(prediction.asked for prediction in driver.sent(Prediction))
    assert all(0 < r.query_probability <= 1 and r.features for r in driver.sent(LabelRequest))


def test_a_shift_ends_by_the_local_clock_also_when_it_changes_to_summer_time():
    driver = Driver(shift="06:00,22:00", timezone="Europe/Berlin")

    def row(time):
        driver.row(second=datetime.fromisoformat(time).timestamp() - START, x=1)
        return len(driver.sent(LabelRequest))

    assert row("2026-03-28T22:00+01:00") == row("2026-03-29T05:59+02:00") == 0
    assert row("2026-03-29T06:00+02:00") == 2


def test_silence_ends_a_shift_only_once_it_has_lasted_until_the_end():
    driver = Driver(shift="14:00", expiry="1h")
    driver.row(second=6 * HOUR, x=1)  # At noon.
    driver.restart()
    assert driver.engine.idle_timeout == 2 * HOUR
    assert not driver.engine.on_idle(2 * HOUR - 1)
    request, verdict = driver.engine.on_idle(2 * HOUR)
    assert (request.expires_at.hour, verdict.request) == (15, "open")


def test_a_case_that_somebody_has_labelled_is_not_asked_about():
    driver = Driver(shift="3")
    driver.row("a", x=1)
    driver.label("a", "wash")
    driver.row("b", x=2)
    driver.row("c", x=3)
    assert [request.id for request in driver.sent(LabelRequest)] == ["b", "c"]


@pytest.mark.parametrize("strategy", [None, "margin", "thompson", "eer"])
def test_restarts_in_the_middle_of_shifts_change_nothing(strategy):
    events, truth = blob_events(130)
    whole, broken = (Driver(shift="25", shift_strategy=strategy, budget="15%") for _ in range(2))
    whole.feed(events, truth)
    for start in range(0, len(events), 9):
        broken.feed(events[start : start + 9], truth)
        broken.restart()
    assert broken.outputs == whole.outputs
    assert len(whole.sent(LabelRequest)) == int(10 + 0.15 * 125)


@pytest.mark.parametrize("wrong_rows", [1, 2])
def test_shifts_go_on_after_a_clock_was_days_ahead(wrong_rows):
    driver = Driver(shift="14:00", budget="100%")
    for second in [0, *[72 * HOUR] * wrong_rows, *range(600, 9 * HOUR, 600)]:
        driver.row(second=second, x=1)
    assert len(driver.sent(LabelRequest)) == 48 + wrong_rows


def test_a_shift_that_affords_no_label_is_ranked_with_the_next():
    driver = Driver(shift="10", budget="5%", warm_up=0)
    events, truth = blob_events(100)
    for start in range(0, 100, 15):
        driver.feed(events[start : start + 15], truth)
        driver.restart()
    assert len(driver.sent(LabelRequest)) == 5
    assert all(case.chance > 0 for case in driver.engine._state.store.recent.items)
