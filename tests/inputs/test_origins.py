"""Two machines of one name never become one in silence."""

import pytest

from stream_al.cli import main
from stream_al.engine.storage.records import SavedSection
from stream_al.errors import StreamALError
from tests.inputs.reading import CASES, decoder, read, record

RUNS = {"state": 6}


def sparkplug(path, name):
    return record({"metrics": [{"name": name, "value": 6}]}, f"spBv1.0/ulm/DDATA/{path}".encode())


def kepware(*tags):
    return record({"values": [{"id": tag, "v": 6} for tag in tags]})


SHAPES = {
    "kepware": lambda at: kepware(f"{at}.Filler.State"),
    "sparkplug folders": lambda at: sparkplug("edge/plc", f"{at}/Status/StateCurrent"),
    "sparkplug nodes": lambda at: sparkplug(f"{at}/filler", "StateCurrent"),
    "umh-classic": lambda at: record({"state": 6}, topic=f"umh.v1.brau.{at}.l.filler._analytics.state.add"),
    "umh-core": lambda at: record({"value": 6}, f"umh.v1.brau.{at}.l.filler._raw.state".encode()),
    "telegraf": lambda at: record({"tags": {"machine": "filler", "line": at}, "fields": RUNS}),
    "debezium": lambda at: record({"after": RUNS | {"machine": "filler", "line": at}}),
    "debezium tables": lambda at: record(
        {"after": RUNS | {"machine": "filler"}}, topic=f"{at}.public.states"
    ),
    " full tags": lambda at: record({f"{at}.Filler.Status.StateCurrent": 6}),
    " a unit's tags": lambda at: record({"unit": "plc", f"{at}.StateCurrent": 6}),
}


def reading(*sources, store=None):
    reader = decoder(sources=[{"state_table": "packml"} | source for source in sources])
    memory = reader.messages.memory_in(store or SavedSection("", {}))
    return lambda message: reader.read(message, memory)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_second_machine_is_refused_with_both_names(shape):
    send = reading({"preset": shape.split(" ")[0] or None})
    (first,), (second,), (again,) = (send(SHAPES[shape](at)) for at in ("north", "south", "North"))
    assert first.state == again.state == "productive"
    assert second.reason == "conflict"
    assert "north" in str(second)
    assert "south" in str(second)


def test_two_in_one_message():
    first, second = reading({})(record({"L1.Filler.StateCurrent": 6, "L2.Filler.StateCurrent": 9}))
    assert (first.state, second.reason) == ("productive", "conflict")


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([{"fields": {"stream": "id[0]"}}], ["L1:Filler", "L2:Filler"]),
        ([{"stream": "a", "rename": {"L1.Filler": "Small"}}], ["a:Small", "a:Filler"]),
        ([{"stream": "a", "rename": {"L1.Filler": "Filler"}}], ["a:Filler", "a:Filler"]),
        ([{"stream": n, "where": {"id": f"L{n}.*"}} for n in "12"], ["1:Filler", "2:Filler"]),
    ],
)
def test_the_ways_to_tell_them_apart(sources, expected):
    send = reading(*(source | {"preset": "kepware"} for source in sources))
    events = send(kepware("L1.Filler.State", "L2.Filler.State"))
    assert [f"{event.stream}:{event.machine}" for event in events] == expected


def test_new_settings_forget_which_came_first():
    store, source = SavedSection("", {}), {"preset": "kepware"}
    reading(source, store=store)(kepware("L1.Filler.State"))
    assert reading(source, store=store)(kepware("L2.Filler.State"))[0].reason == "conflict"
    only_l2 = reading(source | {"where": {"id": "L2.*"}}, store=store)
    assert only_l2(kepware("L2.Filler.State"))[0].machine == "Filler"


def test_a_file_stops_and_names_both_tags(capsys):
    assert (
        main(["replay", str(CASES / "two_fillers.jsonl"), "--config", str(CASES / "two_fillers.toml")]) == 2
    )
    assert "line 5: 'L2.Filler in kw' and 'L1.Filler in kw'" in capsys.readouterr().err


def test_a_stop_log_of_two_lines(write):
    path = write("Line,start,end\nA,2026-05-04 08:00,08:10\nB,2026-05-04 08:05,08:20")
    with pytest.raises(StreamALError, match="line 3: 'Line A' and 'Line B'"):
        read(path, lead="fill")
    for column, streams in (("Line", ["A", "B"]), ("", ["default"] * 2)):
        assert [row.event.stream for row in read(path, lead="fill", columns={"stream": column})] == streams
