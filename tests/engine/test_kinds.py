"""The same settings serve lines and rows. A stream's first event decides which it is."""

import pytest

from stream_al.errors import Reason
from stream_al.messages import FeatureEvent, Prediction, StateEvent, moment
from tests.engine.driving import START, Driver

ROW = FeatureEvent(stream="s", features={"heat": 1.0})
STOP = [
    StateEvent(stream="s", timestamp=moment(START + second), machine="fill", state=state)
    for second, state in [(0, "productive"), (10, "failure"), (70, "productive"), (90, "productive")]
]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("first", "other"), [([ROW], STOP), (STOP, [ROW])], ids=["rows", "line"])
def test_an_event_of_the_other_kind_is_refused(first, other, restart):
    driver = Driver(lead="fill")
    for events in (first, other):
        if restart:
            driver.restart()
        driver.feed(events)
        driver.engine.on_idle()
    assert driver.engine.cases == 1
    assert driver.outputs.count(Reason.OTHER_KIND) == len(other)


def test_rows_under_the_settings_of_a_line_have_their_own_classes_and_costs():
    driver = Driver(lead="fill", flow="wash > fill", cost="dent / deep=20")
    driver.row("a", heat=1)
    verdict = driver.label("a", "dent / deep")
    status = driver.engine.status()
    assert (verdict.place, status.places, status.classes) == (None, {}, ["dent / deep"])
    assert driver.engine.check_settings() == []


def test_a_reset_lets_a_stream_change_its_kind_and_repeats_no_id():
    driver = Driver(lead="fill")
    first = driver.row(heat=1)
    driver.streams.replace("s", {})
    assert driver.row(heat=2).id != first.id
    driver.streams.replace("s", {})
    driver.feed(STOP)
    driver.outputs += driver.engine.on_idle()
    driver.restart()
    assert driver.sent(Prediction)[-1].place == "fill"


def test_a_stream_that_was_frozen_before_its_first_event_stays_frozen():
    driver = Driver(lead="fill")
    driver.engine.freeze(True)
    assert not driver.row(heat=1).asked
    assert driver.engine.status().frozen
