"""A new line starts from what its sister has learned."""

from argparse import Namespace
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

from stream_al import Prediction, Stream, StreamALError, Verdict
from stream_al.cli.state_import import import_commands_for
from stream_al.config import StreamSettings
from stream_al.engine.storage.state_file import FILE_NAME, read_state
from stream_al.kafka import remote
from stream_al.lines.sisters import lessons_of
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
def sister(name="south"):
    stream = Stream(name, lead="fill", machines=MACHINES, budget="0%")
    for case, place in play(stream, name, 0, START, {})[1].items():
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


def test_a_frozen_line_learns_from_its_sister_when_it_is_unfrozen():
    line = Stream("north", **settings())
    (engine := line._engine).freeze(True)
    line.learn_from(sister(), NAMES)
    engine.freeze(False)
    outputs, _ = play(line, "north", 1, START, NAMES)
    assert sum(each.reason == "jam" for each in outputs if isinstance(each, Prediction)) >= 30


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


def learned(line):
    """The places that its model knows, and the causes that it holds."""
    model = line._engine.model.predictor.training.model
    return set(line._engine.model.predictor.training.places), sorted(each.label for each in model.examples)


@pytest.mark.parametrize("more", [{}, {"selector": "uncertainty"}])
@pytest.mark.parametrize("taken_back", [False, True])
def test_a_second_import_replaces_the_first(tmp_path, more, taken_back):
    line, once = Stream("north", **settings(**more)), Stream("north", **settings(**more))
    line.learn_from(sister())
    for case in list(line._engine.model.predictor.store.by_id)[:3] if taken_back else ():
        line.label(case, None)
    line.learn_from(sister(), NAMES)
    once.learn_from(sister(), NAMES)
    assert learned(line) == learned(once)
    line.save(tmp_path / "state")
    assert learned(Stream.load(tmp_path / "state", "north", **settings(**more))) == learned(once)


def test_an_import_in_parts_drops_what_that_sister_no_longer_has(monkeypatch):
    monkeypatch.setattr(remote, "PART_BYTES", 3000)
    line = Stream("north", **settings())
    line.learn_from(sister("east"), NAMES)
    line.learn_from(sister(), NAMES)
    commands = remote.learn_commands("north", lessons_of(sister()._engine.model, "south", NAMES)[:12])
    assert len(commands) > 1
    for command in commands:
        line._streams.learn_from_sister("north", command.lessons, is_first=not command.part)
    assert len(learned(line)[1]) == len(learned(sister("east"))[1]) + 12


def test_borrowed_labels_are_not_passed_on():
    second, third = Stream("north", **settings()), Stream("west", **settings())
    second.label(next(iter(play(second, "north", 1, START, NAMES)[1])), "roof")
    second.learn_from(sister(), NAMES)
    third.learn_from(sister(), NAMES)
    third.learn_from(second)
    assert learned(third)[1] == learned(second)[1]


@pytest.fixture
def imported(tmp_path, capsys):
    """Imports the file, and returns the last command's action with what was printed."""

    def run(file, name="north", live=None, history=None):
        if live:
            live.save(tmp_path / "live")
        args = Namespace(file=tmp_path / file, name=name, source=None, map="", history=history)
        options = Namespace(stream=lambda _: StreamSettings(lead="fill"))
        records = read_state(tmp_path / "live")[name] if live else {}
        return import_commands_for(args, options, records)[-1].action, capsys.readouterr().out

    (tmp_path / "replay").mkdir()
    for file in ("export", f"replay/{FILE_NAME}"):
        sister("default").save(tmp_path / file)
    return run


def test_a_model_of_rows_does_not_replace_a_line(imported, tmp_path):
    (rows := Stream("south")).row({"a": 1})
    rows.save(tmp_path / "rows")
    with pytest.raises(StreamALError, match="'south' is a line"):
        imported("rows", "south", live=sister())


def test_the_command_says_what_it_takes_and_replaces(imported):
    action, printed = imported("replay")
    assert action == "import"
    assert "taken for the past of 'north'" in printed
    assert "--no-history" in printed
    assert "--no-history" not in imported("replay", history=True)[1]
    assert "replace" not in imported("replay", history=False)[1]

    line = Stream("north", lead="fill")
    line.learn_from(sister("default"))
    action, printed = imported("replay", live=line)
    assert action == "learn"
    assert "They replace the 40 labels" in printed


@pytest.mark.parametrize("name", ["north", "default"])
def test_the_default_name_does_not_replace_a_model_that_has_labels(imported, name):
    line = Stream(name, lead="fill")
    line.label(next(iter(play(line, name, 1, START, {})[1])), "roof")
    assert imported("export", name, line)[0] == imported("replay", name, line)[0] == "learn"
    assert imported("replay", name, line, history=True)[0] == "import"


def test_an_export_with_the_default_name_restores_only_the_line_that_it_is_of(imported):
    assert imported("export")[0] == "learn"
    assert imported("export", "default")[0] == imported("export", "default", sister("default"))[0] == "import"
