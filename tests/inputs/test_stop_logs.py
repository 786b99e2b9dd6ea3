"""Stop logs as people keep them by hand."""

import json
import warnings
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from stream_al.cli import main
from stream_al.config import Budget
from stream_al.errors import StreamALError
from stream_al.inputs import in_time_order
from tests.inputs.reading import event, read, rejected


def spans(path, **settings):
    """Each row's day, time of day and minutes."""
    return [
        (f"{(start := item.event.timestamp):%d %H:%M}", (item.end - start) / timedelta(minutes=1))
        for item in read(path, lead="mill", **settings)
    ]


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        "DATE,STOP,START\n2026-03-02,08:00,08:15\n2026-03-02,23:50,01:20",
        "DATE,START,STOP\n2026-03-02,08:15,08:00\n2026-03-02,01:20,23:50",
        "DATE,START,STOP\n2026-03-02,08:00,08:15\n2026-03-02,23:50,25:20",
        "Stop time,Start time\n2026-03-02 08:00,2026-03-02 08:15\n2026-03-02 23:50,2026-03-03 01:20",
        "stop date,stop time,start date,start time\n2.3.26,8:00,2.3.26,8:15\n2.3.26,23:50,3.3.26,1:20",
        "start date,start time,stop date,stop time\n2.3.26,8:00,2.3.26,8:15\n2.3.26,23:50,3.3.26,1:20",
        "Date,Stopped,Restarted\n2026-03-02,8am,8:15 am\n,11:50 PM,1:20 AM",
        "Date;From;To\n2.3.2026;8.00;0815\n2.3.2026;23h50;1:20 Uhr",
        "Date,Stopped at,Duration\n2026-03-02,8:00,15 mins\n2026-03-02,23:50,1h 30m",
        "Date,Time,Duration (hh:mm)\n2026-03-02,8:00,0:15\n2026-03-02,23:50,1:30",
        "Date,Time,Minutes lost\n2026-03-02,8:00,15\n2026-03-02,23:50,90",
        "date,start,end\n2026-03-02,1900-01-01 08:00,1900-01-01 08:15\n"
        "2026-03-02,1900-01-01 23:50,1900-01-01 01:20",
        '{"stop": "2026-03-02 08:00", "start": "2026-03-02 08:15"}\n'
        '{"stop": "2026-03-02 23:50", "start": "2026-03-03 01:20"}',
    ],
)
def test_the_same_two_stops_however_their_times_are_written(write, content):
    assert spans(write(content)) == [("02 08:00", 15), ("02 23:50", 90)]


def test_a_spreadsheets_times_past_midnight_keep_their_day(tmp_path):
    day, next_day = datetime(2026, 3, 2), datetime(1900, 1, 1)
    path = workbook(
        tmp_path / "log.xlsx",
        ["date", "start", "end"],
        [day, time(6), next_day + timedelta(hours=6)],
        [day, next_day + timedelta(hours=7), next_day + timedelta(hours=8)],
        [day, timedelta(hours=33), timedelta(hours=58)],
        [day, 0.25, 0.5],
    )
    assert spans(path) == [("02 06:00", 1440), ("03 07:00", 60), ("03 09:00", 1500), ("02 06:00", 360)]


def test_stops_without_a_time_of_day_do_not_hide_each_other(write, tmp_path, caplog):
    text = write("date,minutes\n2026-03-02,5\n2026-03-02,5\n2026-03-03,7")
    rows = [[datetime(2026, 3, day), minutes] for day, minutes in [(2, 5), (2, 5), (3, 7)]]
    for path in (text, workbook(tmp_path / "log.xlsx", ["date", "minutes"], *rows)):
        assert spans(path) == [("02 00:00", 5), ("02 00:05", 5), ("03 00:00", 7)]
    assert "lines 2, 3, 4: no time of day" in caplog.text


def test_doubtful_times_are_named(write, caplog):
    items = read(write("date,start,end\n2.3.26,14:30,14:20\n,9:00,9:05\n2.3.26,8.5,9"), lead="mill")
    assert list(rejected(in_time_order(items))) == [4]
    assert "line 2: the end is before the start" in caplog.text
    assert "line 3: no date" in caplog.text
    with pytest.raises(StreamALError, match="line 2: duration: '1:30' can be read in two ways"):
        spans(write("start,duration\n2026-03-02 08:00,1:30"))


def test_unfilled_rows_and_the_librarys_warnings_stay_silent(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["no", "date", "start", "end", "machine", "reason", "week"])
    book.active.append([1, datetime(2026, 3, 2), time(8), time(9), "mill", "jam", 1e9])
    book.active["G2"].number_format = "yyyy-mm-dd"  # openpyxl warns that it is no date.
    for number in range(100):
        book.active.append([number, None, time(0), 0, "mill", "#N/A", 52])
    book.save(tmp_path / "log.xlsx")
    with warnings.catch_warnings(action="error"):
        assert spans(tmp_path / "log.xlsx") == [("02 08:00", 60)]
    assert "line" not in caplog.text


CAUSES = "start,minutes,area,equipment,fault\n2026-03-02 08:00,5,entry,saw,jam\n2026-03-02 09:00,5,exit,belt,"


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({}, ["saw", "belt"]),
        ({"reason": "fault"}, ["saw / jam", "belt"]),
        ({"label": ["area", "equipment"]}, ["entry / saw", "exit / belt"]),
        ({"label": ["area", "equipment"], "reason": "fault"}, ["entry / saw / jam", "exit / belt"]),
        ({"reason": ["equipment", "fault"]}, ["mill / saw / jam", "mill / belt"]),
    ],
)
def test_columns_that_hold_the_cause(write, columns, labels):
    items = read(write(CAUSES), lead="mill", columns=columns)
    assert [(item.event.machine, item.label) for item in items] == [("mill", label) for label in labels]


def test_a_cause_column_in_a_list_of_downtimes(write):
    (item,) = read(write("start,minutes,Root cause\n2026-03-02 08:00,5,jam"), lead="mill")
    assert item.label == "mill / jam"


def test_a_list_of_columns_is_checked(write):
    with pytest.raises(StreamALError, match="no column is named 'zone'"):
        read(write(CAUSES), lead="mill", columns={"label": ["area", "zone"]})
    with pytest.raises(StreamALError, match="only a log's label"):
        read(write("x,a,b\n1,u,v"), columns={"label": ["a", "b"]})


def signal_log(header, runs, stands):
    rows = zip(("08:00", "08:10", "08:25"), (runs, stands, runs), strict=True)
    return "\n".join([header, *(f"2026-03-02 {clock},{state}" for clock, state in rows)])


@pytest.mark.parametrize(
    ("content", "config"),
    [
        (signal_log("time,state", "productive", "failure"), ""),
        (signal_log("time,state", 1, 0), ""),
        (signal_log("time,Status", "RUN", "STOP"), ""),
        (signal_log("time,running", "TRUE", "FALSE"), ""),
        (signal_log("time,stopped", "0.0", "1.0"), ""),
        (signal_log("ts,asset,status", "mill,1", "mill,0"), ""),
        (signal_log("time,motor", 1, 0), '[[sources]]\nfields = { timestamp = "time", state = "motor" }'),
        (signal_log("time,state", 7, 31), '[[sources]]\ncodes = { 7 = "productive", "*" = "failure" }'),
        ("\n".join(json.dumps({"ts": 600 + s, "running": s != 600}) for s in (0, 600, 1500)), ""),
    ],
)
def test_one_machines_states_without_its_name(write, replayed, content, config):
    report, verdicts = replayed(write(content), "--lead", "mill", "--config", write(config, "plant.toml"))
    assert (report["used"], [verdict["duration_seconds"] for verdict in verdicts]) == (3, [900])


def test_0_and_1_among_other_codes_are_no_signal(write):
    assert len(rejected(read(write("time,state\n10,1\n20,0\n30,2"), lead="mill"))) == 3


def test_a_message_with_a_run_signal():
    states = [event({"machine": "mill", "state": runs}).state for runs in (True, False)]
    assert states == ["productive", "off"]


def test_a_state_that_is_also_the_reason(write):
    sources = [{"codes": {"running": "productive", "*": "failure"}}]
    path = write(signal_log("time,what", "Running", "Jam"))
    items = read(path, lead="mill", sources=sources, columns={"state": "what", "reason": "what"})
    assert [item.label for item in items] == [None, "mill / Jam", None]


@pytest.mark.parametrize(("name", "named"), [("filer", True), ("FILLER", False), ("packer", False)])
def test_a_rare_machine_beside_a_similar_one_is_named(write, caplog, name, named):
    machines = [*["filler"] * 3, name, *["label1"] * 3, "label2"]
    read(write("\n".join(["time,machine,state", *(f"60,{machine},lack" for machine in machines)])))
    assert [f"line 5: the machine '{name}'" in text for text in caplog.messages] == [True] * named


def test_another_encoding_loses_no_row(write, capsys):
    rows = [f"2026-03-02 08:{minute:02},1,{'Öl' if minute > 3 else 'jam'}" for minute in range(9)]
    path = write("\n".join(["start,minutes,label", *rows]).encode("cp1252"))
    assert main(["report", str(path), "--lead", "mill"]) == 2
    assert "line 6: the text is in another encoding; set --encoding" in capsys.readouterr().err
    assert [item.label for item in read(path, lead="mill", encoding="cp1252")] == ["jam"] * 4 + ["Öl"] * 5


@pytest.mark.parametrize(
    ("content", "lead", "before", "after"),
    [
        ("date,stop,start\n2026-03-02,8:00,8:15", "mill", "until 2026-03-02T08:15", "until 2026-03-03T08:00"),
        (CAUSES, "mill", "label 'saw'", "machine 'saw'"),
        (CAUSES, "saw", "machine 'belt'", "label 'belt'"),
        ("time,state\n60,1", "mill", "is productive", "is off"),
        ("time,state\n60,7", "mill", "refused: state", "is productive"),
        ("start_raw,duration_raw\n2026-03-02 08:00,5m", "mill", "2 features", "is failure until"),
    ],
)
def test_check_prints_the_config_for_the_other_reading(write, capsys, content, lead, before, after):
    command = ["check", str(write(content)), "--lead", lead]
    main(command)
    shown = capsys.readouterr().out
    assert before in shown
    assert after not in shown
    config = shown.split("put in the config file:\n")[1].split("\n\n")[0]
    assert main([*command, "--config", str(write(config, "other.toml"))]) == 0
    assert after in capsys.readouterr().out


def test_the_printed_columns_keep_the_users_own(write, capsys):
    config = write('lead = "mill"\ncolumns = { reason = ["area", "fault"] }', "plant.toml")
    main(["check", str(write(CAUSES)), "--config", str(config)])
    assert 'columns = { reason = ["area", "fault"], machine = "equipment" }' in capsys.readouterr().out


def test_a_rework_loop(write, replayed):
    rows = ["0,press,productive", "0,tester,productive", "0,rework,productive", "0,pack,productive"]
    rows += ["600,rework,failure", "630,tester,tailback", "660,pack,lack"]
    rows += [f"900,{machine},productive" for machine in ("rework", "tester", "pack")]
    flows = "--flow", "press > tester > pack", "--flow", "tester > rework > tester"
    _, (verdict,) = replayed(write("\n".join(["time,machine,state", *rows])), "--lead", "pack", *flows)
    assert verdict["label"] == "rework"


def test_a_budget_of_0_needs_no_unit():
    assert Budget.parse("0") == Budget.parse(0) == Budget.parse("0%")


@pytest.mark.parametrize(
    ("last", "minutes"),
    [
        ("05", "producing 580.0, lost 330.0, short halts 0.0, planned 0.0, unscheduled 960.0, no data 0.0"),
        (
            "06",
            "producing 155.0, lost 330.0, short halts 0.0, planned 0.0, unscheduled 1,920.0, no data 905.0",
        ),
    ],
)
def test_only_scheduled_time_makes_a_gap_too_long_for_production(write, capsys, last, minutes):
    starts = [datetime(2026, 5, 4, 6) + timedelta(minutes=15 * number) for number in range(32)]
    rows = [f"{start},10,jam" for start in [*starts, f"2026-05-{last} 13:00:00"]]
    path = write("\n".join(["start,minutes,reason", *rows]))
    main(["report", str(path), "--lead", "m", "--schedule", "mon-fri 06:00-14:00", "--budget", "100%"])
    assert minutes in capsys.readouterr().out


def test_only_a_copy_is_a_repeat_and_its_line_is_named(write, replayed, capsys, caplog):
    rows = ["08:00,08:30,jam", "08:00,08:05,valve", "09:00,09:10,jam", "09:00,09:10,jam"]
    path = write("\n".join(["date,start,end,reason", *(f"2026-03-02,{row}" for row in rows)]))
    report, verdicts = replayed(path, "--lead", "mill")
    assert (report["cases"], report["used"], report["repeats"]) == (3, 3, 1)
    stops = [(verdict["reason"], verdict["duration_seconds"] / 60) for verdict in verdicts]
    assert sorted(stops) == [("jam", 10), ("jam", 25), ("valve", 5)]
    assert "line 5: the same as an earlier row" in caplog.text
    assert main(["check", str(path), "--lead", "mill"]) == 0
    assert "records 4: 3 used, 1 repeats" in capsys.readouterr().out
