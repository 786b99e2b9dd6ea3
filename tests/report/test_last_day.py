"""The metrics of the last 24 hours are the report's."""

from datetime import UTC, datetime

import pytest

from stream_al.config import StreamSettings
from stream_al.engines import Streams
from stream_al.messages import Label, LabelRequest, Status, Verdict, moment, stop_id
from stream_al.offline.simulation.playback import record
from stream_al.offline.simulation.reports import LineSettings
from tests.report.stops import Plant


@pytest.mark.parametrize("more", [{}, {"schedule": ["06:00-22:00"], "breaks": ["09:00-09:30"]}])
def test_they_agree_in_every_cause_and_in_the_availability(more):
    reports = list(record(LineSettings(), 0, datetime(2026, 3, 2, tzinfo=UTC), 250))
    truth = {stop_id("line", event.machine, event.timestamp): cause for event, cause in reports if cause}
    planned = [min(truth.values())]
    settings = StreamSettings(lead="fill", budget="10%", planned_reasons=planned, **more)
    engine, outputs = Streams(lambda _: settings).engine("line"), []
    for news in engine.observe([event for event, _ in reports]):
        outputs += news
        for request in (each for each in news if isinstance(each, LabelRequest)):
            outputs += engine.label(Label(stream="line", id=request.id, label=truth.get(request.id)))
    plant = Plant(*(each for each in (*outputs, engine.status()) if isinstance(each, Verdict | Status)))
    now = engine.model.time
    report = plant.report(
        settings=settings, start=moment(now - 86400).isoformat(), end=moment(now).isoformat()
    )

    lost, availability = engine.model.last_day()
    rows = {
        (row["place"] or "", row["reason"] or ""): row["minutes"] for row in report.rows if row["minutes"]
    }
    assert len(rows) > 3
    assert report.labelled_minutes < report.minutes
    assert lost == pytest.approx(rows, abs=0.01)
    assert availability == pytest.approx(report.availability, abs=1e-4)
