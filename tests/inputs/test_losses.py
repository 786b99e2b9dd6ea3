"""Values that were once misread or dropped without a word."""

import json

import pytest

from stream_al.cli import main
from tests.inputs.reading import CASES, at, decoder, event, record

T = 1_773_133_200_000
DDATA = b"spBv1.0/ulm/DDATA/edge/filler"
GOOD = [
    *(
        True,
        1,
        192,
        "192",
        216,
        0x01C0,
        "0xC0",
        "0x00000000",
        0x00960000,
        "0x002F0000",
        "Good",
        "GoodClamped",
        "Okay",
    ),
    *("OK (0x0)", "StatusCode(Good)", "OPC_QUALITY_GOOD", "Good (0x00000000)", {"symbol": "Good"}, {}),
    *("002F0000", "00A20000", "00000000"),
    "StatusCode{name=Good, value=0x00000000, quality=good}",
]
NOT_GOOD = [
    *(
        False,
        4,
        8,
        24,
        28,
        64,
        68,
        500,
        "0x18",
        0x80000000,
        "0x80340000",
        -2147483648,
        0x40920000,
        0x800000C0,
    ),
    *("80340000", "40920000", "800A0000"),
    *("Bad", "BadNoCommunication", "Uncertain_LastUsableValue", "not good", "stale", "token expired", [0]),
    *(
        {"value": 0x80000000},
        {"Code": 2150891520, "Symbol": "BadNodeIdUnknown"},
        "StatusBadTimeout (0x800A0000)",
    ),
]


def state_with(quality, path="q", **source):
    settings = {"sources": [{"fields": {"quality": path}} | source]}
    return event({"machine": "m", "state": "lack", path: quality}, settings).state


@pytest.mark.parametrize("path", ["q", "StatusCode"])
def test_qualities_are_judged_by_their_bits_and_words(path):
    assert [quality for quality in GOOD if state_with(quality, path) != "lack"] == []
    assert [quality for quality in NOT_GOOD if state_with(quality, path) != "unknown"] == []


@pytest.mark.parametrize("quality", [0, "0", "0x0", {"value": 0}, 0x0400])
def test_zero_is_good_in_opc_ua_and_bad_in_opc_da(quality):
    assert state_with(quality, "statusCode") == state_with(quality, quality_standard="opc-ua") == "lack"
    assert state_with(quality) == state_with(quality, "status", quality_standard="opc-da") == "unknown"


def test_a_sites_own_qualities_replace_the_bits():
    assert [state_with(quality, good_quality=[3]) for quality in (3, 192)] == ["lack", "unknown"]


def test_a_quality_that_is_not_where_the_source_says(caplog):
    settings = {"sources": [{"fields": {"quality": "quality"}}]}
    event({"Quality": "Bad", "machine": "m", "state": "lack"}, settings)
    assert "no record so far has it, so all count as good; the keys are ['Quality'" in caplog.text


def test_one_bad_machine_in_a_message_costs_only_itself():
    message = {f"{name}.Status.StateCurrent": code for name, code in [("A", 6), ("B", 99), ("C", 9)]}
    a, b, c = decoder(sources=[{"state_table": "packml"}]).events(record(message))
    assert (a.state, str(b)[:12], c.state) == ("productive", "machine 'B':", "failure")


@pytest.mark.parametrize("tag", ["Status.EquipmentInterlock.Starved", "Sts.EquipmentStarved", "starved"])
def test_a_flags_tag_belongs_to_its_machine(tag):
    settings = {"sources": [{"preset": "kepware", "state_table": "packml"}]}
    found = event({"values": [{"id": f"L2.Filler.{tag}", "v": True}]}, settings)
    assert (found.machine, found.starved) == ("Filler", True)


def test_a_log_whose_good_status_is_zero(replayed):
    flags = "--config", CASES / "opcua.toml", "--lead", "filler"
    assert replayed(CASES / "opcua_good_is_zero.jsonl", *flags)[0]["cases"] == 3


@pytest.mark.parametrize(
    ("name", "config", "expected"),
    [
        ("packtags", "kepware", ["'Filler' is productive", "'Capper' is failure"]),
        (
            "sparkplug_long_times",
            "sparkplug",
            [f"2026-03-10T09:0{minute}:00.000+00:00" for minute in range(3)],
        ),
    ],
)
def test_check(capsys, name, config, expected):
    assert main(["check", str(CASES / f"{name}.jsonl"), "--config", str(CASES / f"{config}.toml")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert all(text in line for text, line in zip(expected, lines, strict=False))


@pytest.mark.parametrize(
    "time", [{"low": -688293248, "high": 412, "unsigned": True}, {"seconds": str(T // 1000), "nanos": 0}]
)
def test_a_time_in_two_parts(time):
    assert event({"machine": "m", "state": "lack", "timestamp": time}).timestamp == at(T)


@pytest.mark.parametrize(("quality", "expected"), [(192, "productive"), (0, "unknown"), (500, "unknown")])
@pytest.mark.parametrize(
    "properties",
    [
        lambda code: {"Quality": {"type": "Int32", "value": code}},
        lambda code: {"quality": code},
        lambda code: {
            "keys": ["engUnit", "Quality"],
            "values": [{"stringValue": "s"}, {"type": 3, "intValue": code}],
        },
        lambda code: [{"key": "Quality", "type": "Int32", "value": code}],
    ],
)
def test_sparkplugs_quality_property(properties, quality, expected):
    metric = {"name": "StateCurrent", "value": {"low": 6, "high": 0}, "properties": properties(quality)}
    settings = {"sources": [{"preset": "sparkplug", "state_table": "packml"}]}
    assert event({"metrics": [metric]}, settings, key=DDATA).state == expected


def test_debeziums_local_times(write, capsys, caplog):
    path, config = CASES / "debezium_local_time.jsonl", (CASES / "debezium.toml").read_text()
    assert main(["check", str(path), "--config", str(write(config))]) == 0
    assert "set local_time = true" in capsys.readouterr().out.partition("0 understood, 1 refused")[0]
    without_zone = "\n".join(line for line in config.splitlines() if "timezone" not in line)
    for given, refused in ((without_zone, 1), (config + "local_time = false", 0)):
        assert main(["check", str(path), "--config", str(write(given))]) == 0
        assert f"{refused} refused" in capsys.readouterr().out
    assert main(["check", str(path), "--config", str(write(config + "local_time = true"))]) == 0
    assert "2026-03-10T09:00:00.000+00:00" in capsys.readouterr().out
    assert not caplog.text
    in_utc = config.replace("Europe/Berlin", "UTC") + "local_time = true"
    assert main(["check", str(path), "--config", str(write(in_utc))]) == 0
    assert "lie +60 minutes" in caplog.text


def test_the_time_of_writing_decides_the_repeated_hour_and_is_never_local():
    reader = decoder("Europe/Berlin", sources=[{"preset": "debezium", "local_time": True}])
    half_past_two, row = 1_792_895_400_000, {"machine": "m", "state": "lack"}
    for written in (half_past_two - 7_200_000, half_past_two - 3_600_000):
        for after in (row | {"since": half_past_two * 1000}, row):
            (found,) = reader.events(record({"after": after, "source": {"ts_ms": written}}))
            assert found.timestamp == at(written)


def test_debeziums_decimals(caplog):
    def torque(value, schema=None, **source):
        settings = {"sources": [{"preset": "debezium", "fields": {"features": ["torque"]}} | source]}
        message = {"after": {"torque": value}}
        return event({"schema": schema, "payload": message} if schema else message, settings).features[
            "torque"
        ]

    column = {
        "field": "torque",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2"},
    }
    assert torque("BNI=", {"fields": [{"field": "after", "fields": [column]}]}) == 12.34
    assert torque({"scale": 1, "value": "+y4="}) == -123.4
    assert torque("AYag", decimals={"torque": 3}) == 100
    assert (torque("Pils"), torque("12.5"), caplog.text) == ("Pils", 12.5, "")
    torque("BNI=")
    assert "feature 'torque': 'BNI=' looks like a decimal in base64" in caplog.text


def test_every_item_of_a_feed_is_accounted_for(write, replayed):
    def change(state, second, machine="fill"):
        return {"after": {"machine": machine, "state": state, "ts": T + 1000 * second}}

    messages = [
        *(change("productive", 0), change("failure", 9), change("broken", 10), change("lack", 11, "test")),
        *({"after": {"machine": "fill", "torque": 1}}, {"op": "d", "after": None}, None),
    ]
    config = write('[[sources]]\npreset = "debezium"\nwhere = { machine = "f*" }', "plant.toml")
    report, _ = replayed(write("\n".join(map(json.dumps, messages))), "--config", config, "--lead", "fill")
    assert (report["records"], report["used"], report["rejected"]) == (7, 2, 1)
    assert report["ignored"] == {"deleted": 2, "filtered": 1, "other-tag": 1}


@pytest.mark.parametrize(
    ("states", "flags", "expected"),
    [
        ("productive planned", "", "it is only ever planned or productive"),
        ("unknown unknown", "", "all its reports have bad quality"),
        ("productive lack productive", "--min-stop 5m", "the 300 s of --min-stop"),
        ("8 9", "", "no record could be used (2 rejected)"),
        ("", "", "the file has no rows"),
    ],
)
def test_a_run_that_finds_no_case_says_why(write, replayed, caplog, states, flags, expected):
    rows = [f"{T + 1000 * second},fill,{state}" for second, state in enumerate(states.split())]
    report, _ = replayed(write("\n".join(["time,machine,state", *rows])), "--lead", "fill", *flags.split())
    assert report["cases"] == 0
    assert expected in caplog.text


def running_line(seconds):
    """Two machines that change their state every 20 seconds."""
    states = ("productive", "lack")
    return [
        (second, machine, states[second // 20 % 2], "")
        for second in range(0, seconds, 20)
        for machine in ("fill", "wash")
    ]


@pytest.mark.parametrize(
    ("before", "odd", "repeats", "ignored", "warning"),
    [
        (100, [(80, "wash", "productive", ""), (20, "wash", "lack", "")], 2, {}, ""),
        (100, [(80, "wash", "productive", "E1"), (80, "wash", "", "E2"), (80, "wash", "", "E2")], 1, {}, ""),
        (
            100,
            [(80, "wash", "lack", ""), (80, "wash", "productive", ""), (30, "wash", "failure", "")],
            0,
            {},
            "",
        ),
        (100, [(90, "wash", "unknown", "")], 0, {"bad-quality": 1}, ""),
        (100, [(81 + n, "pal", "unknown", "") for n in range(15)], 0, {"bad-quality": 15}, "bad quality"),
        (12_000, [(30, "wash", "failure", "")], 0, {"too-late": 1}, "too late to be used"),
        (100, [(9000, "wash", "failure", "")], 0, {"clock-ahead": 1}, "far ahead of the line's time"),
        (
            100,
            [(9000, "pal", "lack", ""), (90, "wash", "lack", ""), (9010, "pal", "lack", "")],
            0,
            {},
            "explain no",
        ),
        (100, [(5_000_000, "pal", "failure", "")], 0, {"clock-ahead": 1}, "are not used so far"),
    ],
)
def test_reports_that_the_line_does_not_use(
    write, replayed, capsys, caplog, before, odd, repeats, ignored, warning
):
    log = running_line(before + 60)
    log[before // 10 : before // 10] = odd
    rows = [f"{T + 1000 * second},{machine},{state},{code},x" for second, machine, state, code in log]
    path = write("\n".join(["time,machine,state,code,label", *rows]))
    report, _ = replayed(path, "--lead", "fill", "--budget", "0%", "--warm-up", "0")
    assert (report["records"], report["repeats"], report["ignored"]) == (len(log), repeats, ignored)
    assert [warning in text for text in caplog.messages if text.startswith(f"machine {odd[0][1]!r}")] == [
        True
    ] * bool(warning)
    assert main(["check", str(path), "--json", "--count", "9999"]) == 0
    assert json.loads(capsys.readouterr().out).items() >= {"repeats": repeats, "ignored": ignored}.items()


def test_a_row_of_an_interval_log_that_comes_twice_is_one_repeat(write, replayed):
    rows = (CASES / "downtime_only.csv").read_text().splitlines()
    report, _ = replayed(write("\n".join([*rows, rows[3]])), "--lead", "filler")
    assert (report["cases"], report["used"], report["repeats"]) == (8, 8, 1)


def test_check_and_replay_agree_on_a_row_that_comes_twice(write, replayed, capsys):
    report, _ = replayed(path := write('{"id": "p1", "features": {"a": 1}}\n' * 2))
    assert main(["check", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rejected"] == report["rejected"] == 1


def test_of_two_machines_either_clock_may_be_wrong(write, replayed, caplog):
    log = [
        (second - 3600 * (name == "wash"), name, state) for second, name, state, _ in running_line(400)[2:]
    ]
    events = [
        {"timestamp": T + 1000 * second, "machine": name, "state": state} for second, name, state in log
    ]
    replayed(write("\n".join(map(json.dumps, events))), "--lead", "fill")
    assert "and those of 'wash', which may be behind" in caplog.text


def test_a_lead_that_never_restarts_is_named(write, replayed, caplog):
    replayed(write(f"time,machine,state\n{T},fill,failure\n{T + 1000},fill,failure"), "--lead", "fill")
    assert "is only ever failure, so it never restarts" in caplog.text


KEPWARE = {"values": [{"id": "L2.Filler.State", "v": "lack", "q": False, "t": T}]}
READING = {"tags": {"part": "p-1"}, "fields": {"temp": 1}, "timestamp": T}


@pytest.mark.parametrize(
    ("message", "source", "field", "right", "consequence"),
    [
        (KEPWARE, {"preset": "kepware"}, "quality", "q", "all count as good"),
        (KEPWARE, {"preset": "kepware"}, "timestamp", "t", "the Kafka record's time is used"),
        (KEPWARE, {"preset": "kepware"}, "stream", "id[0]", "all go to the stream 'default'"),
        (READING, {"fields": {"features": "fields"}}, "id", "tags.part", "repeated rows are not recognised"),
    ],
)
def test_a_mistyped_path_gets_a_warning(caplog, message, source, field, right, consequence):
    def read_with(fields):
        event(message, {"sources": [source | {"fields": source.get("fields", {}) | fields}]})

    read_with({})
    read_with({field: right})
    assert not caplog.text
    read_with({field: "typo"})
    assert f"the {field} at typo: no record so far has it, so {consequence}" in caplog.text


def test_a_source_that_finds_nothing_in_a_live_feed_says_so(caplog):
    source = {"preset": "kepware", "topic": "plant"}
    working = decoder(sources=[source])
    working.read(record(KEPWARE, topic="plant"))
    for _ in range(1000):
        working.read(record({"values": [{"id": "L2.Filler.Oil", "v": 1}]}, topic="plant"))
    assert not caplog.text
    mistyped = decoder(sources=[source | {"fields": {"state": "Zustand"}}])
    for _ in range(2500):
        mistyped.read(record(KEPWARE, topic="plant"))
    (warning,) = caplog.messages
    assert warning.startswith("the source of topic 'plant': its first 1,000 records were all ignored")
    assert "other-tag" in warning


@pytest.mark.parametrize("text", [b"ONLINE", b"OFFLINE"])
def test_a_sparkplug_hosts_state_as_plain_text_is_no_dead_letter(text):
    (outcome,) = decoder(sources=[{"preset": "sparkplug"}]).read(record(text, key=b"STATE/scada"))
    assert outcome.reason == "command"
    assert decoder(sources=[{"preset": "kepware"}]).read(record(text))[0].reason == "malformed"


@pytest.mark.parametrize(
    "message",
    [
        {"op": "t", "source": {"ts_ms": T}, "ts_ms": T},
        {"machine": "filler", "state": "failure", "since": T, "__deleted": "true"},
        {"machine": "filler", "state": None, "since": None, "__deleted": True},
    ],
)
def test_debeziums_other_ways_to_delete(message):
    (outcome,) = decoder(sources=[{"preset": "debezium"}]).read(record(message))
    assert outcome.reason == "deleted"


def test_a_flattened_debezium_row_that_is_not_deleted():
    row = {"machine": "filler", "state": "failure", "since": T, "op": "t", "__deleted": "false"}
    assert event(row, {"sources": [{"preset": "debezium"}]}).state == "failure"


def test_a_mistyped_feature_gets_a_warning(caplog):
    reader = decoder(sources=[{"fields": {"features": ["temp", "torqe"]}}])
    reader.read(record({"temp": 1, "torque": 2}))
    assert caplog.messages == [
        "the features at torqe: the first row has nothing there; the keys are ['temp', 'torque']"
    ]
    caplog.clear()
    reader = decoder(sources=[{"fields": {"features": ["temp", "torque"]}}])
    for row in ({"temp": 1, "torque": 2}, {"temp": 1}):
        reader.read(record(row))
    assert not caplog.messages
