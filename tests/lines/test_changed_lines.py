"""A machine that gets another name, and a line that gets another lead."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from stream_al.config import StreamSettings
from stream_al.messages import LabelRequest, Prediction, Verdict
from stream_al.offline.simulation import MACHINES, LineSettings
from stream_al.offline.simulation.playback import record
from tests.engine.driving import Driver
from tests.report.stops import Plant

EVENTS = [event for event, _ in record(LineSettings(stream="s"), 0, datetime(2026, 3, 2, tzinfo=UTC), 40)]
HALF = len(EVENTS) // 2
SETTINGS = {"lead": "fill", "machines": ",".join(MACHINES), "budget": "100%", "selector": "random"}


def called(events, old, new):
    return [replace(event, machine=new) if event.machine == old else event for event in events]


def shown(driver):
    """The machines in the status, in the metrics and on the latest question's timeline."""
    timeline = [machine["name"] for machine in driver.sent(LabelRequest)[-1].context["machines"]]
    return [
        sorted(each)
        for each in (driver.engine.status().places, driver.engine.model.source.silences(), timeline)
    ]


def report(driver):
    messages = [*driver.sent(Verdict), driver.engine.status()]
    return Plant(*(replace(each, stream="line") for each in messages)).report()


@pytest.mark.parametrize("machine", ["wash", "fill"])
@pytest.mark.parametrize("tag_changes_at", [HALF - 500, HALF + 500, len(EVENTS)])
def test_a_renamed_machine_is_one_machine(machine, tag_changes_at):
    events = EVENTS[:tag_changes_at] + called(EVENTS[tag_changes_at:], machine, "new")
    driver, unchanged = Driver(**SETTINGS), Driver(**SETTINGS)
    unchanged.feed(EVENTS)
    driver.feed(events[:HALF])
    driver.outputs += driver.engine.rename(machine, "new")
    driver.restart()
    driver.feed(events[HALF:])
    assert shown(driver) == [sorted({*MACHINES, "new"} - {machine})] * 3
    later = [[(each.id, each.label) for each in its.sent(Prediction)[-10:]] for its in (driver, unchanged)]
    expected = {(case, "new" if label == machine else label) for case, label in later[1]}
    # Where both names had reported, the links between the machines are learned anew.
    assert len(expected - set(later[0])) <= (tag_changes_at < HALF)
    assert not report(driver).warnings


def test_two_machines_whose_causes_are_merged_stay_two_and_a_rename_can_be_undone():
    driver = Driver(**SETTINGS)
    driver.feed(EVENTS[:HALF])
    driver.engine.rename("wash", "washer")
    driver.engine.rename("wash", "washer", undo=True)
    driver.engine.rename("pal", "pack")
    driver.feed(EVENTS[HALF:])
    assert shown(driver)[1:] == [sorted(MACHINES)] * 2


def test_a_new_lead_takes_over_where_the_former_ends_and_the_report_says_so():
    driver, cut = Driver(**SETTINGS), HALF
    driver.feed(EVENTS[:cut])
    while driver.sent(Verdict)[-1].duration_seconds is not None:  # Until a stop goes on.
        driver.feed(EVENTS[cut : (cut := cut + 1)])
    running, change = driver.sent(Verdict)[-1], driver.engine.time
    driver.save()
    driver.settings = StreamSettings(**SETTINGS | {"lead": "label"})
    driver.restart(save=False)
    driver.restart()
    driver.feed(EVENTS[cut:])
    stops = sorted({each.id: each for each in driver.sent(Verdict)}.values(), key=lambda each: each.timestamp)
    (ended,) = (each for each in stops if each.id == running.id)
    assert ended.duration_seconds == pytest.approx((change - running.timestamp).total_seconds())
    assert all((":label:" in each.id) == (each.timestamp >= change) for each in stops)
    periods = [period for each in stops for period in each.periods or ()]
    assert all(one.end == other.start for one, other in pairwise(periods))
    assert [lead.name for lead in report(driver).lead_changes["line"]] == ["fill", "label"]
