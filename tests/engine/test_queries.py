"""Asking an engine something never changes it."""

import pytest

from stream_al.engine.case import NewCase
from stream_al.engine.settings_warnings import EVENTS_BEFORE_CHECK
from stream_al.messages import Notice, Prediction
from stream_al.rows.source import row_case
from tests.engine.driving import Driver
from tests.samples import blob_events

EVENTS, TRUTH = blob_events(EVENTS_BEFORE_CHECK + 20)


def test_the_saved_state_does_not_depend_on_queries():
    plain, asked = Driver(), Driver()
    for event in EVENTS[:150]:
        for driver in (plain, asked):
            driver.feed([event], TRUTH)
        asked.engine.status()
        asked.engine.predict([NewCase(None, None, {"a": 1.0, "new": 2.0, "recipe": "B"})])
        assert asked.save() == plain.save()
    assert asked.outputs == plain.outputs
    status = plain.engine.status()
    assert [milestone.labels for milestone in status.history] == list(range(1, status.labels + 1))


def test_the_history_is_the_same_however_late_it_is_read():
    early, late = Driver(), Driver()
    for event in EVENTS[:150]:
        for driver in (early, late):
            driver.feed([event], TRUTH)
        early.engine.status()
    assert late.engine.status(history=False).history == []
    assert late.engine.status().history == early.engine.status().history != []


def test_predict_says_what_the_next_prediction_would_be():
    driver = Driver()
    assert driver.engine.predict([row_case(EVENTS[0])])[0].label is None
    driver.feed(EVENTS[:60], TRUTH)
    _, preview = driver.engine.predict([row_case(EVENTS[61]), row_case(EVENTS[60])])
    driver.feed([EVENTS[60]])
    real = driver.sent(Prediction)[-1]
    assert (preview.label, preview.probabilities) == (real.label, real.probabilities)


@pytest.mark.parametrize("batch", [7, len(EVENTS)])
def test_a_notice_is_an_output_at_the_same_place_in_any_batches(batch):
    driver = Driver(budget="5/h", warm_up=0, selector="random")
    for first in range(0, len(EVENTS), batch):
        driver.feed(EVENTS[first : first + batch])
    (notice,) = driver.sent(Notice)
    before = driver.outputs[: driver.outputs.index(notice)]
    assert sum(isinstance(output, Prediction) for output in before) == EVENTS_BEFORE_CHECK
    assert "5/h does not apply" in notice.text
