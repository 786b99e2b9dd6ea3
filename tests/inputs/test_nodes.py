"""Sparkplug's deaths, stored reports, gaps and signs."""

import json

import pytest

from stream_al.cli import main
from stream_al.inputs import Entry
from stream_al.messages import StateEvent
from tests.inputs.reading import CASES, at, decoder, read, record
from tests.inputs.sparkplug import STATE, T, payload

SOURCE = {"preset": "sparkplug", "state_table": "packml"}
RUNS = {"name": STATE, "int_value": 6}


def session(number):
    return {"name": "bdSeq", "long_value": number}


def feed(skew=0, **source):
    """`skew` is how many seconds the bridge's clock is ahead of the edge node's."""
    reader = decoder(sources=[SOURCE | source])
    reader.messages.read_in_order()

    def send(second, path, *metrics, written=None):
        value = payload(second if written is None else written, *metrics)
        found = reader.read(
            record(value, f"spBv1.0/ulm/{path}".encode(), timestamp=T + 1000 * (second + skew))
        )
        return [event for event in found if isinstance(event, StateEvent)]

    return send


def offline(events):
    assert {event.state for event in events} <= {"offline"}
    return {event.machine: (event.timestamp - at(T)).total_seconds() for event in events}


@pytest.mark.parametrize("skew", [0, -600, 86_400])
def test_a_nodes_death_takes_its_machines_offline_when_it_is_noticed(skew):
    send = feed(skew)
    send(0, "NBIRTH/edge", session(4))
    for path in ("edge/fill", "edge/wash", "other/pack"):
        send(1, f"DBIRTH/{path}", RUNS)
    assert offline(send(300, "NDEATH/edge", session(4), written=0)) == {"fill": 300, "wash": 300}


def test_the_death_of_an_earlier_connection_changes_nothing():
    send = feed()
    for second, number in ((0, 255), (50, 0)):
        send(second, "NBIRTH/edge", session(number))
        send(second + 1, "DBIRTH/edge/fill", RUNS)
    assert send(90, "NDEATH/edge", session(255), written=0) == []
    # In a backlog, a death can be read after the birth that followed it.
    assert offline(send(40, "NDEATH/edge", session(255), written=0)) == {"fill": 40}
    assert offline(send(95, "NDEATH/edge", session(0), written=50)) == {"fill": 95}


def test_a_devices_death_takes_all_its_folders_offline():
    send = feed(fields={"machine": "$location[0]"})
    send(0, "DBIRTH/edge/plc", *({"name": f"{name}/{STATE}", "int_value": 6} for name in ("fill", "cap")))
    send(0, "DBIRTH/edge/plc2", {"name": f"wash/{STATE}", "int_value": 6})
    assert offline(send(9, "DDEATH/edge/plc", written=7)) == {"fill": 7, "cap": 7}


def test_stored_reports_are_marked_also_within_a_template():
    stored = {"is_historical": True, "timestamp": T + 5000}
    template = {"name": "Status", "template_value": {"metrics": [{"name": "StateCurrent", "int_value": 9}]}}
    events = feed()(60, "DDATA/edge/fill", RUNS | stored, template | stored, RUNS)
    assert [(each.historical, each.timestamp) for each in events] == [
        *[(True, at(T + 5000))] * 2,
        (False, at(T + 60_000)),
    ]


@pytest.mark.parametrize("named_by", [{"alias": 1}, {"name": "StopReason/ID"}])
@pytest.mark.parametrize(
    ("datatype", "value", "code"),
    [
        (3, {"int_value": 2**32 - 1}, "-1"),
        (2, {"int_value": 2**16 - 2}, "-2"),
        (4, {"long_value": 2**64 - 3}, "-3"),
        (7, {"int_value": 2**32 - 1}, "4294967295"),
    ],
)
def test_a_value_has_the_sign_that_its_birth_declared(named_by, datatype, value, code):
    send = feed()
    send(0, "DBIRTH/edge/fill", {"name": "StopReason/ID", "alias": 1, "datatype": datatype, "int_value": 0})
    assert [event.code for event in send(1, "DDATA/edge/fill", named_by | value)] == [code]


@pytest.mark.parametrize(
    ("numbers", "missing"),
    [([254, 255, 0, 1], 0), ([254, 1, 2, 5], 4), ([7, 8, 8, 9], 0), ([7, "birth", 1], 0)],
)
def test_gaps_in_seq_are_counted(write, caplog, numbers, missing):
    lines = []
    for second, seq in enumerate(numbers):
        path, metrics = ("NBIRTH/edge", []) if seq == "birth" else ("DDATA/edge/fill", [RUNS])
        message = {"timestamp": T + 1000 * second, "seq": 0 if seq == "birth" else seq, "metrics": metrics}
        place = {"topic": "t", "partition": 0, "offset": second, "key": f"spBv1.0/ulm/{path}"}
        lines.append(json.dumps(place | {"payload": json.dumps(message)}))
    assert all(isinstance(item, Entry) for item in read(write("\n".join(lines)), sources=[SOURCE]))
    warning = f"edge node 'ulm/edge': gaps in `seq` show that {missing} messages are missing"
    assert [text for text in caplog.messages if "`seq`" in text] == [warning] * bool(missing)


@pytest.mark.parametrize(
    "changed", ["1772467500000", "1772434800000"], ids=["at its birth", "before its death"]
)
def test_a_dead_gateway_is_no_downtime(write, capsys, changed):
    log = (CASES / "gateway_dies.jsonl").read_text()
    birth = '1772467500000, \\"dataType'
    assert log.count(birth) == 1
    path = write(log.replace(birth, birth.replace("1772467500000", changed)), "gateway.jsonl")
    config = write('lead = "filler"\n[[sources]]\npreset = "sparkplug"\nstate_table = "packml"', "plant.toml")
    assert main(["report", str(path), "--config", str(config), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["minutes"], report["no_data_minutes"]) == (15, 480)


@pytest.mark.parametrize("order", [("wash", "fill"), ("fill", "wash")])
def test_stored_reports_fill_an_outage_in_either_order(write, replayed, order):
    def line(second, path, *metrics):
        message = json.dumps({"timestamp": T + 1000 * second, "metrics": metrics})
        place = {"topic": "t", "partition": 0, "offset": 0, "ts": T + 1000 * second}
        return json.dumps(place | {"key": f"spBv1.0/ulm/{path}", "payload": message})

    def stored(second, value):
        return {"name": STATE, "value": value, "timestamp": T + 1000 * second, "isHistorical": True}

    halts = {"wash": (0, 9), "fill": (10, "lack")}
    lines = [line(second, f"DDATA/edge/{name}", RUNS) for second in (0, 30) for name in order]
    lines += [line(60, "NDEATH/edge"), *(line(9000, f"DBIRTH/edge/{name}", RUNS) for name in order)]
    for name in order:
        for start in range(600 + halts[name][0], 8000, 600):
            lines += [line(9001, f"DDATA/edge/{name}", stored(start, halts[name][1]), stored(start + 90, 6))]
    config = write('lead = "fill"\n[[sources]]\npreset = "sparkplug"\nstate_table = "packml"', "plant.toml")
    _, verdicts = replayed(write("\n".join(lines)), "--config", config, "--machines", "wash,fill")
    assert [(each["place"], each["duration_seconds"]) for each in verdicts] == [("wash", 90)] * 13
