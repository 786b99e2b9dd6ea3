"""A new line starts from what its sister has learned."""

from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

from stream_al import Prediction, Stream, StreamALError, Verdict
from stream_al.messages import stop_id
from stream_al.offline.simulation import MACHINES, LineSettings
from stream_al.offline.simulation.playback import record

START = datetime(2026, 3, 2, tzinfo=UTC)
NAMES = {machine: f"{machine} north" for machine in MACHINES}


def play(stream, name, seed, start, names):
    """Returns the messages, and the true place of each stop."""
    outputs, places = [], {}
    for event, cause in record(LineSettings(), seed, start, 40):
        machine = names.get(event.machine, event.machine)
        outputs += stream.report(machine, event.state, event.timestamp)
        if cause:
            places[stop_id(name, machine, event.timestamp)] = names.get(cause, cause)
    return outputs, places


@cache
def sister():
    stream = Stream("south", lead="fill", machines=MACHINES, budget="0%")
    for case, place in play(stream, "south", 0, START, {})[1].items():
        stream.label(case, f"{place} / jam", labeller="anna")
    return stream


def settings(**more):
    return {"lead": NAMES["fill"], "machines": list(NAMES.values()), "budget": "0%", "warm_up": 0} | more


@pytest.mark.parametrize("more", [{}, {"selector": "uncertainty"}])
def test_a_new_line_knows_its_sisters_causes_and_has_none_of_its_past(tmp_path, more):
    line = Stream("north", **settings(**more))
    fresh = line.status()
    assert line.learn_from(sister(), NAMES) == line.learn_from(sister(), NAMES) == []
    line.save(tmp_path / "state")
    line = Stream.load(tmp_path / "state", "north", **settings(**more))
    status = line.status()
    assert (status.cases, status.labels, status.timestamp, status.periods) == (0, 0, None, [])
    assert (status.estimate, status.doubted) == (fresh.estimate, [])

    # Its own backlog is older than anything that the sister has seen.
    outputs, places = play(line, "north", 1, START - timedelta(days=60), NAMES)
    predicted = {each.id: each.label for each in outputs if isinstance(each, Prediction)}
    assert predicted.keys() == places.keys() == {each.id for each in outputs if isinstance(each, Verdict)}
    assert sum(predicted[case] == f"{place} / jam" for case, place in places.items()) >= 30


def test_a_line_that_runs_already_keeps_its_labels_and_revises_its_stops():
    line = Stream("north", **settings())
    _, places = play(line, "north", 1, START, NAMES)
    line.label(own := next(iter(places)), "roof")
    revised = line.learn_from(sister(), NAMES)
    assert {each.id for each in revised} <= places.keys() - {own}
    assert sum(each.reason == "jam" for each in revised) >= 30
    assert (line.status().labels, "roof" in line.status().classes) == (1, True)


def test_a_map_with_an_unknown_machine_and_a_stream_of_rows_are_refused():
    with pytest.raises(StreamALError, match="'south' has no place 'wosh'"):
        Stream(**settings()).learn_from(sister(), {"wosh": "washer"})
    with pytest.raises(StreamALError, match="is no line"):
        Stream().learn_from(sister())
