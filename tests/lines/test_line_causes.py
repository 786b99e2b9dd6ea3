"""What a stop says about its cause."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from benchmarks.other_lines import PLANTS
from stream_al.config import StreamSettings
from stream_al.engine.storage.records import decode, encode
from stream_al.lines.new_stop import NewStop
from stream_al.lines.source import LineSource
from stream_al.lines.suspects import Suspects
from stream_al.messages import StateEvent, stop_id

START = datetime(2026, 3, 2, 6, tzinfo=UTC)
MACHINES = ("Depal", "Sort", "Wash", "Fill", "Label", "Pack")


def stop_after(*reports, machines=MACHINES):
    """The one stop among these reports, whose times count from ten minutes into a calm shift."""
    line = LineSource("line", StreamSettings(lead="fill", machines=[name.lower() for name in machines]))
    for seconds, machine, state in [*((-600, name, "productive") for name in sorted(MACHINES)), *reports]:
        line.observe(StateEvent(timestamp=START + timedelta(seconds=seconds), machine=machine, state=state))
    [stop] = line.flush()
    return stop


def most_blamed(stop):
    blames = {name: value for name, value in stop.features.items() if name.endswith(".blame")}
    return max(blames, key=blames.get).removesuffix(".blame")


def test_the_rule_follows_lack_upstream_and_tailback_downstream():
    stop = stop_after((-90, "Sort", "failure"), (-40, "Wash", "lack"), (0, "Fill", "lack"))
    assert stop.context.chain == [("Fill", "lack"), ("Wash", "lack"), ("Sort", "failure")]
    assert stop.prior.by_rule == most_blamed(stop) == "Sort"
    stop = stop_after((-90, "Sort", "failure"), (-40, "Label", "failure"), (0, "Fill", "tailback"))
    assert stop.prior.by_rule == most_blamed(stop) == "Label"
    stop = stop_after((-90, "Pack", "failure"), (0, "Fill", "failure"))
    assert stop.prior.by_rule == most_blamed(stop) == "Fill"


def test_evidence_may_be_stamped_after_the_stop_but_not_after_the_wait():
    assert (
        most_blamed(stop_after((-5, "Sort", "failure"), (0, "Fill", "lack"), (2, "Wash", "lack"))) == "Sort"
    )
    too_late = stop_after((11, "Sort", "failure"), (0, "Fill", "lack"))
    assert too_late.features == stop_after((0, "Fill", "lack")).features


@pytest.mark.parametrize(
    "reports",
    [
        pytest.param(
            [(-90, "Sort", "other"), (-40, "Wash", "lack"), (0, "Fill", "lack")], id="cause misnamed"
        ),
        pytest.param(
            [(-90, "Sort", "failure"), (-40, "Wash", "lack"), (0, "Fill", "tailback")], id="lead misnamed"
        ),
        pytest.param([(-90, "Sort", "failure"), (0, "Fill", "lack")], id="report missing"),
        pytest.param(
            [
                (-90, "Sort", "failure"),
                (-70, "Wash", "failure"),
                (-65, "Wash", "productive"),
                (-20, "Wash", "lack"),
                (0, "Fill", "lack"),
            ],
            id="harmless failure",
        ),
    ],
)
def test_blame_sees_through_imperfect_reports(reports):
    assert most_blamed(stop_after(*reports)) == "Sort"


def test_the_context_shows_every_machine_with_the_listed_ones_first():
    stop = stop_after((-40, "Wash", "failure"), (0, "Fill", "lack"), machines=("Wash", "Fill", "Silent"))
    context = stop.context.context()
    assert [each["name"] for each in context["machines"]] == [
        "Wash",
        "Fill",
        "Depal",
        "Label",
        "Pack",
        "Sort",
    ]
    assert (context["lead"], context["end"]) == ("Fill", "2026-03-02T06:00:10.000+00:00")
    assert context["machines"][0]["states"] == [
        {"state": "productive", "start": context["start"], "end": "2026-03-02T05:59:20.000+00:00"},
        {"state": "failure", "start": "2026-03-02T05:59:20.000+00:00", "end": context["end"]},
    ]


@pytest.mark.parametrize(
    ("name", "listed", "least"), [("short", False, 0.93), ("waves", False, 0.95), ("fleeting", True, 0.85)]
)
def test_order_and_causes_are_found_on_a_strange_line_without_labels(name, listed, least):
    plant = PLANTS[name]
    settings = StreamSettings(lead=plant.lead, machines=plant.machines if listed else ())
    line, restored, truths, stops = LineSource("line", settings), None, {}, []
    for event, cause in plant.events(seed=1):
        if cause:
            truths[stop_id("line", plant.lead, event.timestamp)] = cause
        news = line.observe(event)
        stops += [item for item in news if isinstance(item, NewStop)]
        if restored:
            assert restored.observe(event) == news
        elif len(stops) >= 300:
            restored = LineSource("line", settings)
            restored.restore(decode("line", encode(line.snapshot())))
        if len(stops) >= 500:
            break
    assert [each["name"] for each in stops[-1].context.context()["machines"]] == plant.machines
    assert (stops[-1].context.chain is not None) == listed
    assert len({tuple(stop.features) for stop in stops}) == 1
    assert all(math.isfinite(value) for stop in stops for value in stop.features.values())
    assert sum(most_blamed(stop) == truths[stop.id] for stop in stops[-300:]) >= least * 300


def test_suspects_of_format_2_keep_their_chances():
    weights = np.array([0.15, 0.15, 0.7, 0.7, 0, 0, 1, -0.1, 0.1, 0, 0, 0, 0, 0])  # Of its 14 columns.
    stored = np.random.default_rng(0).normal(size=(3, 14)).astype(np.float16)
    items = [(name, name, "", "failure", "", 0.0) for name in MACHINES[:3]]
    suspects = Suspects.of_format_2(
        {"items": items, "features": stored.tobytes().hex(), "lead": "lack", "product": None}
    )
    odds = np.exp(stored @ weights)
    assert suspects.chances() == pytest.approx(odds / odds.sum(), abs=0.001)
