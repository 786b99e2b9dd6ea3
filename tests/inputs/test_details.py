"""Codes, products, speeds and reasons, and the tags that carry them."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from stream_al import Stream
from stream_al.cli import main
from stream_al.errors import RefusedError
from tests.inputs.reading import CASES, decoder, event, read, record, refusal

STATE = {"timestamp": 1_773_133_200, "machine": "wash", "state": "failure"}
STOP = "line-7:fill:2026-03-02T06:14:09.000Z"
PACKML = {"state_table": "packml"}


def said(message, *sources, **parts):
    events = decoder(sources=sources).events(record(message, **parts))
    return [(e.machine, e.state, e.code, e.product, e.speed) for e in events]


def tags(**values):
    return {"values": [{"id": name, "v": value} for name, value in values.items()]}


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"code": "E311", "product": "pils", "speed": 0}, ("failure", "E311", "pils", 0)),
        ({"code": 311.0, "product": 50, "speed": "12.5"}, ("failure", "311", "50", 12.5)),
        ({"code": "311.0", "product": "50.0"}, ("failure", "311", "50", None)),
        ({"code": None, "product": " ", "speed": "NaN"}, ("failure", None, None, None)),
        ({"state": None, "code": ""}, (None, "", None, None)),
        ({"state": None, "speed": 3}, (None, None, None, 3)),
    ],
)
def test_our_own_shape(keys, expected, batched):
    assert said([STATE | keys] if batched else STATE | keys) == [("wash", *expected)]


def test_a_bad_detail_does_not_cost_the_state_and_is_warned_of_once(caplog):
    reader = decoder()
    for _ in range(2):
        (found,) = reader.events(record(STATE | {"speed": "fast", "code": "E1"}))
    assert (found.state, found.code, found.speed) == ("failure", "E1", None)
    assert caplog.messages == ["the speed of machine 'wash': left out (speed: expected a number, got 'fast')"]
    assert "expected a number" in refusal(STATE | {"state": None, "speed": "fast"})
    assert refusal(STATE | {"code": "x" * 257}).startswith("limit: code")


@pytest.mark.parametrize(
    "message",
    [
        {"unit": "Filler", "StateCurrent": 9, "StopReason.ID": 31, "ProductID": 7, "CurMachSpeed": 0},
        {
            "unit": "Filler",
            "Status": {"StateCurrent": 9, "CurMachSpeed": 0, "Product": [{"ProductID": 7}]},
            "Admin": {"StopReason": {"ID": 31, "Value": 1}},
        },
        {
            "Filler": {
                "Status": {"StateCurrent": 9, "CurMachSpeed": 0, "Product[0].ProductID": 7},
                "Admin": {"StopReason": {"Id": 31}},
            }
        },
        {
            "L2.Filler.PackTags.Status.StateCurrent": 9,
            "L2.Filler.PackTags.Admin.StopReason.ID": 31,
            "L2.Filler.PackTags.Status.ProductID": 7,
            "L2.Filler.PackTags.Status.CurMachSpeed": 0,
        },
        {"unit": "Filler", "Status_StateCurrent": 9, "Admin_StopReason_ID": 31, "product": 7, "speed": 0},
    ],
)
def test_packtags_in_one_message(message):
    assert said(message, PACKML) == [("Filler", "failure", "31", "7", 0)]


def test_packtags_of_several_machines_in_one_message():
    fields = {"Filler.Status.StateCurrent": 6, "Capper.Status.StateCurrent": 9}
    found = said({"tags": {}, "fields": fields}, PACKML | {"preset": "telegraf"})
    assert [each[:2] for each in found] == [("Filler", "productive"), ("Capper", "failure")]


@pytest.mark.parametrize(
    "name",
    [
        "L2.Filler.Status.StateCurrent",
        "L2/Filler/PackML/Status/StateCurrent",
        "L2.PLC1.Filler_Status_StateCurrent",
        'ns=3;s="Filler"."Status"."StateCurrent"',
    ],
)
def test_the_machine_of_a_packtag(name):
    assert said(tags(**{name: 6}), PACKML | {"preset": "kepware"})[0][:2] == ("Filler", "productive")


def test_a_location_that_a_site_has_counted_stays_as_it_was():
    source = PACKML | {"preset": "kepware", "fields": {"machine": "$location[-2]"}}
    assert said(tags(**{"L2.Filler.Status.StateCurrent": 6}), source)[0][0] == "Filler"


def test_weihenstephan_tags_one_by_one():
    values = {
        "WS_Not_Of_Fail_Code": 311,
        "WS_Not_Of_Fail_Code_10000": 0,
        "WS_Bottle_Type": 5,
        "WS_Cur_Mach_Spd": 9.5,
    }
    message = tags(**{f"L2.Washer.{name}": value for name, value in values.items()})
    assert [each[2:] for each in said(message, {"preset": "kepware", "state_table": "weihenstephan"})] == [
        ("311", None, None),
        ("", None, None),
        (None, "5", None),
        (None, None, 9.5),
    ]


@pytest.mark.parametrize(
    ("preset", "message", "parts"),
    [
        ("kepware", tags(**{"L2.wash.Alarm": "E1"}), {}),
        ("umh-core", {"value": "E1"}, {"key": b"umh.v1.a.l2.wash._raw.alarm"}),
        ("sparkplug", {"metrics": [{"name": "Alarm", "value": "E1"}]}, {"key": b"spBv1.0/a/DDATA/e/wash"}),
        ("debezium", {"after": {"machine": "wash", "Alarm": "E1"}}, {}),
        (None, {"machine": "wash", "Alarm": "E1"}, {}),
    ],
)
def test_a_source_names_its_own_tag(preset, message, parts):
    assert said(message, {"preset": preset}, **parts) == []
    assert said(message, {"preset": preset, "fields": {"code": "Alarm"}}, **parts) == [
        ("wash", None, "E1", None, None)
    ]


def test_a_row_with_a_speed_is_left_to_the_source_of_rows():
    sources = [PACKML, {"fields": {"features": ["speed", "torque"]}}]
    found = event({"machine": "mill", "speed": 3, "torque": 4}, {"sources": sources})
    assert found.features == {"speed": 3, "torque": 4}


def test_details_in_a_log(write):
    path = write(
        "Time;Machine;State;Fault Code;Product;Speed\n1;wash;failure;007;pils;1.200,5\n2;wash;;;;0,5\n"
    )
    assert [(e.state, e.code, e.product, e.speed) for _, e, _ in read(path)] == [
        ("failure", "007", "pils", 1200.5),
        (None, None, None, 0.5),
    ]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"label": "wash", "reason": "jam"}, "wash / jam"),
        ({"label": "wash", "reason": " "}, "wash"),
        ({"label": "wash / jam", "reason": "Jam"}, "wash / jam"),
        ({"label": None, "reason": "not here"}, None),
        ({"label": "scrap", "reason": "a remark", "id": "part-7"}, "scrap"),
    ],
)
def test_the_reason_of_a_label(keys, expected):
    assert decoder().label(record({"id": STOP} | keys)).label == expected


@pytest.mark.parametrize("reason", ["belt", "x" * 257, ["jam"]])
def test_a_reason_that_does_not_fit_is_refused(reason):
    with pytest.raises(RefusedError, match="reason"):
        decoder().label(record({"id": STOP, "label": "wash / jam", "reason": reason}))


@pytest.mark.parametrize(
    ("content", "config", "expected"),
    [
        (json.dumps(STATE | {"code": 1, "alarm": 2, "plc": {"ip": 3}, "label": "x"}), "", ["alarm", "plc"]),
        ("Date,Start,End,Machine,State,Fault Code,Shift\n2026-03-02,6:00,7:00,a,lack,1,B\n", "", ["Shift"]),
        (json.dumps(tags(**{"a.State": "lack", "a.Speed": 3}) | {"timestamp": 5}), "kepware", ["a.Speed"]),
        (json.dumps({"features": {"a": {"b": 1}}, "feature": 2}), "", ["feature"]),
    ],
)
def test_check_names_the_fields_that_it_ignores(write, capsys, content, config, expected):
    flags = ["--config", str(CASES / f"{config}.toml")] if config else []
    assert main(["check", str(write(content)), "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["ignored_fields"] == expected
    assert main(["check", str(write(content)), *flags]) == 0
    assert f"ignored fields: {expected[0]!r}" in capsys.readouterr().out


def test_details_and_a_reason_in_python():
    stream, start = Stream(lead="fill"), datetime(2026, 3, 2)
    stream.report("fill", "productive", start, product="pils", speed=np.float32(3), code=float("nan"))
    stream.report("fill", "failure", start + timedelta(seconds=9))
    stream.report("fill", None, start + timedelta(seconds=9), code=np.int64(311))
    verdict = stream.label(stream.flush()[0].id, "fill", reason="valve")[0]
    assert (verdict.label, verdict.product, verdict.codes) == ("fill / valve", "pils", {"fill": "311"})
    for machine, state, problem in [("fill", None, "state: missing"), (" ", "lack", "machine: blank")]:
        with pytest.raises(RefusedError, match=problem):
            stream.report(machine, state, start)
        assert problem in refusal(STATE | {"machine": machine, "state": state})


def test_an_ambiguous_speed_does_not_stop_a_log(write, caplog):
    ((_, found, _),) = read(write("time;machine;state;speed\n1;wash;lack;1.200\n"))
    assert (found.state, found.speed) == ("lack", None)
    assert "line 2: '1.200' can be read in two ways; set --decimal-mark" in caplog.text
