"""The sources are configured by the manual's own examples."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from stream_al.inputs import Source
from stream_al.messages import FeatureEvent, StateEvent
from tests.inputs.reading import RECORD_MS, at, decoder, event, record, refusal

MANUAL = (Path(__file__).parents[2] / "docs/guides/inputs.md").read_text(encoding="utf-8")
EXAMPLES = {
    title: (json.loads(message), tomllib.loads(config))
    for title, message, config in re.findall(r"### (.*?)\n.*?```json(.*?)```\s+```toml(.*?)```", MANUAL, re.S)
}
T = 1_773_133_200_000
CLASSIC, CORE = "United Manufacturing Hub Classic", "United Manufacturing Hub Core"
PACKML, SPARKPLUG = "PackML through a gateway", "Sparkplug B as JSON"
LOCATION = "umh.v1.brau.ulm.l2.filler"
DDATA = b"spBv1.0/ulm/DDATA/edge2/labeller"


def state(machine, name, offset, stream="line-2", **flags):
    return StateEvent(stream=stream, timestamp=at(T + offset), machine=machine, state=name, **flags)


def send(title, message=..., **parts):
    example, config = EXAMPLES[title]
    reader = decoder(config.get("timezone", "UTC"), sources=config["sources"])
    parts.setdefault("topic", next(iter(reader.topics), None))
    return reader.events(record(example if message is ... else message, **parts))


EXPECTED = {
    PACKML: ({}, [state("capper", "suspended", 2000, starved=True, blocked=False)]),
    "Weihenstephan through a gateway": ({}, [state("washer", "tailback", 3000, planned=False)]),
    CLASSIC: ({"topic": f"{LOCATION}._analytics.state.add"}, [state("filler", "lack", 250, "l2")]),
    CORE: ({"key": f"{LOCATION}._raw.state".encode()}, [state("filler", "productive", 1000, "l2")]),
    "Telegraf": ({}, [state("packer", "failure", 4000)]),
    "Kepware IoT Gateway": ({}, [state("Filler", "lack", 5120), state("Packer", "unknown", 5300)]),
    SPARKPLUG: ({"key": DDATA}, [state("labeller", "failure", 7000)]),
    "Kafka Connect": ({"key": b"filler"}, [state("filler", "productive", 8000)]),
    "Debezium": ({}, [state("filler", "failure", 9000)]),
    "Your own state names": ({}, [state("filler", "lack", 11_000)]),
    "Readings as rows to classify": (
        {},
        [
            FeatureEvent(
                stream="oven-2", id="p-881", timestamp=at(T + 12_000), features={"temp": 181.5, "recipe": "B"}
            )
        ],
    ),
}


def test_every_example_of_the_manual_is_tried():
    assert EXAMPLES.keys() == EXPECTED.keys()
    assert MANUAL.count("```toml") == len(EXPECTED)


@pytest.mark.parametrize("title", EXPECTED)
def test_example(title):
    parts, expected = EXPECTED[title]
    assert send(title, **parts) == expected


@pytest.mark.parametrize("title", EXPECTED)
def test_junk_on_a_source_topic_is_refused(title):
    if title not in (CLASSIC, CORE):  # There, the topic or key says what the message is.
        (error,) = send(title, {"hello": "world"})
        assert error.reason == "invalid"
    (error,) = send(title, b"{", **EXPECTED[title][0])
    assert error.reason == "malformed"


def test_packml_tags_in_separate_messages():
    unit = {"unit": "capper", "ts": T}
    assert send(PACKML, unit | {"EquipmentInterlock.Starved": 1}) == [state("capper", None, 0, starved=True)]
    assert send(PACKML, unit | {"EquipmentInterlock": {"Blocked": True}}) == [
        state("capper", None, 0, blocked=True)
    ]
    assert send(PACKML, unit | {"UnitModeCurrent": 2}) == [state("capper", None, 0, planned=True)]
    assert send(PACKML, unit | {"StateCurrent": None}) == [state("capper", "unknown", 0)]
    assert send(PACKML, unit | {"CurMachSpeed": 400}) == [state("capper", None, 0, speed=400)]
    assert send(PACKML, unit | {"MachSpeed": 400}) == []


def test_umh_classic_topics():
    expected = EXPECTED[CLASSIC][1]
    assert send(CLASSIC, topic=f"{LOCATION}._analytics", key=b"state.add") == expected
    assert send(CLASSIC, topic="umh.v1.brau.ulm.l2", key=b"filler._analytics.state.add") == expected
    old = {"state": 60000, "timestamp_ms": T + 250}
    assert send(CLASSIC, old, topic="ia.brau.l2.filler.state") == expected
    assert send(CLASSIC, topic=f"{LOCATION}._analytics.state.overwrite") == []
    assert send(CLASSIC, {"id": 3}, topic=f"{LOCATION}._analytics.work-order.create") == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (b"0", "productive"),
        (b"The operation succeeded. StatusGood (0x0)", "productive"),
        (b"0x80000000", "unknown"),
    ],
)
def test_umh_core_quality(code, expected):
    (found,) = send(CORE, headers=[("opcua_attr_statuscode", code)], **EXPECTED[CORE][0])
    assert found.state == expected


@pytest.mark.parametrize("key", [f"{LOCATION}._raw.temperature", "umh.v1.brau.kiel.l2.filler._raw.state"])
def test_umh_core_ignores_other_tags_and_sites(key):
    assert send(CORE, key=key.encode()) == []


def test_telegraf_batch():
    metric = EXAMPLES["Telegraf"][0]
    bad = metric | {"fields": {"state": 0, "Quality": "Bad (0x80000000)"}}
    others = [metric | {"fields": {"torque": 3}}, {"name": "cpu", "tags": {}, "fields": {"idle": 99}}]
    found = send("Telegraf", {"metrics": [metric, bad, *others]})
    assert found == [state("packer", "failure", 4000), state("packer", "unknown", 4000)]
    assert send("Telegraf", others[1]) == []


def test_kepware_batch():
    values = [
        {"id": "L2.Filler.Speed", "v": 3.5, "t": T},
        {"id": "L2.Filler.WS_Cur_Prog", "v": 8, "t": T},
        {"id": "L2.Washer.WS_Cur_Prog", "v": 8, "q": False, "t": T},
        {"id": "L2.Washer.State", "v": "broken", "t": T},
        {"id": "L2.Packer.State", "v": 128},
    ]
    planned, error, running = send("Kepware IoT Gateway", {"timestamp": T + 5, "values": values})
    assert (planned, running) == (state("Filler", None, 0, planned=True), state("Packer", "productive", 5))
    assert "'broken' is not in the state table" in str(error)


def test_sparkplug():
    def metric(key=DDATA, **fields):
        return send(SPARKPLUG, {"timestamp": str(T), "metrics": [fields]}, key=key)

    unknown = [state("labeller", "unknown", 0)]
    assert metric(alias=12, intValue=6) == [state("labeller", "productive", 0)]
    assert metric(alias=13, intValue=6) == []
    assert metric(alias=12, is_null=True) == unknown
    assert metric(alias=12, value=6, properties={"Quality": {"value": 500}}) == unknown
    assert metric(DDATA.replace(b"DDATA", b"DCMD"), alias=12, value=6) == []
    assert send(SPARKPLUG, {"timestamp": T}, key=DDATA.replace(b"DDATA", b"DDEATH")) == [
        state("labeller", "offline", 0)
    ]
    assert send(SPARKPLUG, headers=[("mqtt.topic", DDATA)]) == EXPECTED[SPARKPLUG][1]
    assert "machine: nothing at" in str(send(SPARKPLUG)[0])


def test_debezium():
    change = EXAMPLES["Debezium"][0]
    assert send("Debezium", {"schema": {}, "payload": change}) == EXPECTED["Debezium"][1]
    assert send("Debezium", change | {"op": "d", "after": None}) == []
    assert send("Debezium", None) == []
    assert send("Kafka Connect", None)[0].reason == "tombstone"


def test_a_source_keeps_to_its_topics():
    sources = [
        {"topic": ["a", "b"], "state_table": "packml"},
        {"topic_pattern": "ws.*", "state_table": "weihenstephan"},
    ]
    settings, message = {"sources": sources}, {"machine": "fill", "state": 8}
    assert event(message, settings, topic="b").state == "failure"
    assert event(message, settings, topic="ws1").state == "lack"
    assert "no state table" in refusal(message, settings, topic="news1")
    assert (decoder(**settings).topics, decoder(**settings).topic_patterns) == (["a", "b"], ["ws.*"])


@pytest.mark.parametrize(
    "preset", [None, "umh-classic", "umh-core", "telegraf", "kepware", "sparkplug", "debezium"]
)
def test_our_own_events_pass_a_source_on_the_events_topic(preset):
    settings = {"sources": [{"preset": preset, "state_table": "packml"}]}
    for message in ({"features": {"a": 1}, "id": "x", "machine": "m"}, {"machine": "fill", "state": "lack"}):
        assert event(message, settings, key=b"l7") == event(message, key=b"l7")


def test_several_sources_share_a_topic():
    sources = [
        {"where": {"$key": "old-*"}, "state_table": "weihenstephan", "fields": {"machine": "$key"}},
        {"state_table": "packml", "machine": "new", "fields": {"stream": "$headers.line"}},
    ]
    assert event({"state": 8}, {"sources": sources}, key=b"old-1").state == "lack"
    found = event({"state": 8}, {"sources": sources}, headers=[("line", b"l7")])
    assert found == state("new", "failure", RECORD_MS - T, "l7")


@pytest.mark.parametrize(
    ("table", "codes"),
    [
        (
            "packml",
            {
                6: "productive",
                "Execute": "productive",
                13: "suspended",
                "10.0": "failure",
                2: "off",
                "Completed": "off",
                3: "other",
            },
        ),
        (
            "weihenstephan",
            {32: "lack", 4096: "failure", 0: "other", 32768: "off", 65536: "other", 1024 + 8: "failure"},
        ),
        (
            "umh",
            {
                20000: "productive",
                70000: "tailback",
                110000: "planned",
                180100: "failure",
                50000: "other",
                30000: "unknown",
            },
        ),
    ],
)
def test_state_tables(table, codes):
    assert {
        code: event({"machine": "m", "state": code}, {"state_table": table}).state for code in codes
    } == codes


def test_a_site_overrides_a_table():
    settings = {"sources": [{"state_table": "packml", "codes": {"11": "other"}, "planned_modes": [3]}]}
    found = event({"unit": "m", "StateCurrent": 11, "UnitModeCurrent": 3}, settings)
    assert (found.state, found.planned) == ("other", True)
    assert "99 is not in the state table" in refusal({"unit": "m", "StateCurrent": 99}, settings)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"preset": "kepwear"}, "'kepware'"),
        ({"fields": {"machine": "id[x]"}}, "is not a path"),
        ({"fields": {"machine": "$kee"}}, "is none of"),
        ({"topic_pattern": "("}, "not a regular expression"),
        ({"codes": {"1": "broken"}}, "'failure'"),
        ({"preset": "kepware", "fields": {"features": "v"}}, "whole row"),
    ],
)
def test_a_wrong_source_is_refused_at_the_start(source, expected):
    with pytest.raises(ValidationError, match=expected):
        Source(**source)
