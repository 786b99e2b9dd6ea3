"""History as plants export it."""

import json
import random
import re
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from stream_al import Stream
from stream_al.cli import main
from stream_al.config import StreamSettings
from stream_al.errors import StreamALError
from stream_al.inputs import in_time_order
from stream_al.offline.simulation import LEAD, LineSettings
from stream_al.offline.simulation.playback import record
from stream_al.offline.studies.case_reader import CaseReader
from tests.inputs.reading import CASES, read, rejected

ALL = ("--budget", "100%", "--selector", "random")
STOPS = [("2026-03-13T08:00:00Z", 900), ("2026-03-13T23:50:00Z", 1200)]
EXPORTS = {
    "start and end": "machine,start,end,state\nfill,2026-03-13 23:50,2026-03-14 00:10,failure\n"
    "fill,2026-03-13 08:00,2026-03-13 08:15,failure\n",
    "only downtimes": "Start Time,End Time\n2026-03-13 08:00,2026-03-13 08:15\n"
    "2026-03-13 23:50,2026-03-14 00:10\n",
    "one date": "Report\n\nDate;Equipment;From;To\n13.03.2026;fill;8:00;8:15\n13.03.2026;fill;23:50;0:10\n",
    "two dates": "start_date,start_time,end_date,end_time\n3/13/2026,8:00 AM,3/13/2026,8:15 AM\n"
    "3/13/2026,11:50 PM,3/14/2026,12:10 AM\n",
    "minutes": "machine,start,Duration (min)\nfill,2026-03-13 08:00,15\nfill,2026-03-13 23:50,20.0\n",
    "full-width brackets": "start,Duration（min）\n2026-03-13 08:00,15\n2026-03-13 23:50,20\n",
    "elapsed": "date,time,duration\n2026-03-13,08:00,0:15:00\n2026-03-13,23:50,20 min\n",
    "changes": "date,time,machine,state\n2026-03-13,7:00,fill,productive\n2026-03-13,8:00,fill,lack\n"
    "2026-03-13,8:15,fill,productive\n2026-03-13,23:50,fill,lack\n2026-03-14,0:10,fill,productive\n",
    "json": '{"machine": "fill", "start": "2026-03-13T08:00Z", "end": "2026-03-13T08:15Z"}\n'
    '{"machine": "fill", "start": 1773445800, "end": 1773447000}\n',
    "touching and within": "start,end,state\n2026-03-13 08:00,08:05,lack\n2026-03-13 08:05,08:15,failure\n"
    "2026-03-13 23:50,00:10,lack\n2026-03-13 23:55,24:00,failure\n2026-03-13 06:00,14:00,productive\n",
}


def stops(verdicts):
    return [(verdict["timestamp"], verdict["duration_seconds"]) for verdict in verdicts]


def human(verdicts):
    return [verdict["label"] if verdict["source"] == "human" else None for verdict in verdicts]


@pytest.mark.parametrize("form", EXPORTS)
def test_the_same_two_stops_in_each_form(write, replayed, form):
    report, verdicts = replayed(write(EXPORTS[form]), "--lead", "fill")
    assert (stops(verdicts), report["used"]) == (STOPS, report["records"])


def test_columns_with_a_plants_own_names(write, replayed):
    path = write(
        "Tag;Anlage;Beginn;Dauer;Störung;label\n13.03.2026;fill;8:00;15;Stau;x\n13.03.2026;fill;23:50;20;;y\n"
    )
    columns = 'date = "Tag", machine = "anlage", start = "Beginn", duration = "Dauer"'
    config = write(f'duration_unit = "m"\ncolumns = {{ {columns} }}', "plant.toml")
    _, verdicts = replayed(path, "--lead", "fill", "--config", config, "--label-column", "störung")
    assert (stops(verdicts), human(verdicts)) == (STOPS, ["Stau", None])


def test_a_workbook_with_a_date_and_two_times(tmp_path, replayed):
    book = openpyxl.Workbook()
    book.active.append(["downtime_id", "date", "downtime_start_time", "downtime_end_time"])
    book.active.append(["a", datetime(2026, 3, 13), time(8), time(8, 15)])
    book.active.append(["b", datetime(2026, 3, 13), time(23, 50), time(0, 10)])
    book.create_sheet("Summary", 0).append(["day", "litres"])
    book.save(tmp_path / "log.xlsx")
    assert stops(replayed(tmp_path / "log.xlsx", "--lead", "line")[1]) == STOPS


def test_spreadsheet_numbers_as_date_and_times(write, replayed):
    path = write("date,start,end\n46094,0.333333333,0.34375\n46094,0.993055556,0.006944444\n")
    assert main(["replay", str(path), "--lead", "fill"]) == 2
    assert stops(replayed(path, "--lead", "fill", "--time-unit", "excel")[1]) == STOPS


def test_only_downtimes(replayed):
    _, verdicts = replayed(CASES / "downtime_only.csv", "--lead", "filler")
    assert [(verdict["duration_seconds"], verdict["label"]) for verdict in verdicts] == [(900, "jam")] * 8


def test_a_simulated_log_gives_the_same_stops_as_shuffled_intervals(write, replayed):
    log = sorted(
        record(LineSettings(), 0, datetime(2026, 3, 2, tzinfo=UTC), 25), key=lambda pair: pair[0].timestamp
    )
    points, intervals, ends = [], [], {}
    for event, label in reversed(log):
        row = f"{event.machine},{event.state},{label or ''},{event.timestamp}"
        points.insert(0, row)
        intervals += [f"{row},{ends.get(event.machine, '')}"] * (event.state != "productive")
        ends[event.machine] = event.timestamp
    random.Random(0).shuffle(intervals)
    files = [["machine,state,label,timestamp", *points], ["machine,state,label,start,end", *intervals]]
    first, second = (replayed(write("\n".join(rows)), "--lead", LEAD, *ALL)[1] for rows in files)
    assert (stops(first), human(first)) == (stops(second), human(second))
    assert len(first) == 25


def test_doubtful_intervals_are_named(write, replayed, caplog):
    rows = [f"2026-03-{day:02} 08:00,08:15" for day in range(1, 21)]
    rows += [
        "2025-03-05 09:00,09:10",
        "2026-03-01 08:10,08:20",
        "2026-03-02 10:00,2026-03-01 10:00",
        "2026-03-02 11:00,x",
    ]
    report, verdicts = replayed(write("\n".join(["start,end", *rows])), "--lead", "fill")
    assert (report["cases"], report["rejected"], stops(verdicts)[0][1]) == (21, 3, 600)
    for warning in (
        "line 22: timestamp: 2025-03-05 lies at least 360 days",
        "does not count meanwhile (line 23)",
        "before its start",
        "end: 'x' is not",
    ):
        assert warning in caplog.text


def test_a_downtime_without_an_end_does_not_last_until_the_next(write, replayed, caplog):
    _, verdicts = replayed(
        write("start,minutes\n2026-03-13 08:00,\n2026-03-14 08:00,5\n2026-03-15 08:00,\n"), "--lead", "fill"
    )
    assert [seconds for _, seconds in stops(verdicts)] == [0, 300, None]
    assert "have no end, and count as stops of no length (line 2)" in caplog.text


def test_an_interval_through_the_end_of_summer_time(write):
    (entry,) = read(write("machine,start,end\nfill,2026-10-25 02:50,02:10\n"), "Europe/Berlin")
    assert entry.end - entry.event.timestamp == timedelta(minutes=20)


def test_a_table_with_a_start_and_an_end_stays_a_table(write):
    (entry,) = read(write("machine,start,end,torque,label\nm,1,2,3,ok\n"))
    assert dict(entry.event.features) == {"machine": "m", "start": 1, "end": 2, "torque": 3}
    (entry,) = read(write("timestamp,machine,state,from,to,duration\n5,m,lack,productive,lack,1\n"))
    assert not hasattr(entry, "end")


def test_a_duration_needs_its_unit(write):
    with pytest.raises(StreamALError, match=r"line 2: duration: '15' has no unit; set --duration-unit"):
        read(write("machine,start,duration\nfill,2026-03-13 08:00,15\n"))
    assert "not a length" in rejected(read(write("machine,start,duration\nfill,2026-03-13 08:00,long\n")))[2]


@pytest.mark.parametrize("content", ["Class,a,label\nok,1,x\n", '{"Class": "ok", "a": 1, "label": "x"}'])
def test_the_label_column(write, content):
    (entry,) = read(write(content), label_column="class")
    assert (dict(entry.event.features), entry.label) == ({"a": 1}, "ok")


def test_a_label_column_that_is_not_there(write, caplog):
    with pytest.raises(StreamALError, match="no column is named 'cause'; there are 'a', 'label'"):
        read(write("a,label\n1,x\n"), label_column="cause")
    read(write('{"a": 1}'), label_column="cause")
    assert "'cause': no record of the file has this key" in caplog.text


def test_clean_writes_into_the_label_column(write, tmp_path):
    rows = [f"{n % 2 * 9 + n / 100},{'ab'[n % 2]}" for n in range(40)]
    path, output = write("\n".join(["x,Class", *rows, "0.1,b"])), tmp_path / "out.csv"
    assert (
        main(["clean", str(path), "--label-column", "class", "--method", "nnc", "--output", str(output)]) == 0
    )
    assert output.read_text().endswith("0.1,a")


def test_a_reason_on_the_failing_machines_row(replayed):
    _, verdicts = replayed(CASES / "reason_on_the_failure.csv", "--lead", "fill")
    assert human(verdicts) == ["lab / magazine empty"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("lab,failure,1:00,1:10,,jam fill,tailback,1:02,1:04,, fill,tailback,1:06,1:11,,", ["lab / jam"] * 2),
        ("wash,failure,1:00,1:01,,jam fill,lack,1:02,1:03,, fill,lack,1:03:30,1:05,,", ["wash / jam", None]),
        ("wash,failure,1:00,1:01,,jam fill,lack,1:20,1:21,,", [None]),
        ("lab,failure,1:00:05,1:10,,jam fill,tailback,1:00,1:10,,", ["lab / jam"]),
        ("lab,failure,1:05,1:10,,jam fill,tailback,1:00,1:10,,", [None]),
        ("lab,failure,1:00,1:10,,jam fill,failure,1:02,1:04,,", [None]),
        ("lab,failure,1:00,1:10,,jam fill,tailback,1:02,1:04,belt,torn", ["belt / torn"]),
        ("lab,failure,1:00,1:10,,jam fill,tailback,1:02,1:04,,full", ["lab / jam"]),
        ("pal,failure,1:00,1:10,,film lab,tailback,1:01,1:10,lab, fill,tailback,1:02,1:10,,", ["pal / film"]),
        ("pal,failure,0:10,2:00,,film lab,failure,1:01,1:10,,jam fill,tailback,1:02,1:10,,", ["lab / jam"]),
        ("fill,other,1:00,1:00:02,, fill,failure,1:00:02,1:10,,valve", ["fill / valve"]),
    ],
)
def test_replay_and_the_studies_give_a_stop_the_same_label(write, replayed, rows, expected):
    path = write(
        "\n".join(
            ["machine,state,start,end,label,reason,date", *(f"{row},2026-03-02" for row in rows.split())]
        )
    )
    assert human(replayed(path, "--lead", "fill")[1]) == expected
    reader = CaseReader("default", StreamSettings(lead="fill"))
    for entry in in_time_order(read(path)):
        reader.take(entry)
    assert [case.label for case in reader.finish()] == list(filter(None, expected))


def test_a_halts_label_waits_in_the_state_for_its_stop(write, replayed, tmp_path):
    parts = [
        "0,fill,productive,\n1,lab,productive,\n20,lab,failure,lab\n",
        "30,fill,tailback,\n90,fill,productive,\n",
    ]
    for part in parts:
        _, verdicts = replayed(
            write(f"time,machine,state,label\n{part}"), "--lead", "fill", "--state", tmp_path / "s"
        )
    assert human(verdicts) == ["lab"]


@pytest.mark.parametrize("arrange", ["oldest", "newest", "newest by machine", "json"])
@pytest.mark.parametrize(("first", "count"), [(-90, 40), (15, 25), (-90, 27)])
def test_local_times_through_the_end_of_summer_time(write, arrange, first, count, caplog):
    true = [datetime(2026, 10, 25, tzinfo=UTC) + timedelta(minutes=first + 7 * n) for n in range(count)]
    rows = [(machine, moment) for moment in true for machine in "ab"]
    rows = rows if arrange == "oldest" else rows[::-1]
    rows = sorted(rows, key=lambda row: row[0]) if "machine" in arrange else rows
    local = [(machine, f"{moment.astimezone(ZoneInfo('Europe/Berlin')):%F %T}") for machine, moment in rows]
    if arrange == "json":
        lines = [
            json.dumps({"machine": machine, "state": "lack", "timestamp": text}) for machine, text in local
        ]
    else:
        lines = ["machine,state,timestamp", *(f"{machine},lack,{text}" for machine, text in local)]
    found = read(write("\n".join(lines)), "Europe/Berlin")
    assert [entry.event.timestamp for entry in found] == [moment for _, moment in rows]
    assert not caplog.text


def test_a_newest_first_log_over_a_clock_change(replayed):
    flags = "--lead", "filler", "--timezone", "Europe/Berlin"
    assert replayed(CASES / "clock_change_newest_first.csv", *flags)[0]["cases"] == 24


def test_an_hour_that_the_rows_cannot_decide_is_warned_of(write, caplog):
    read(write("machine,state,time\na,lack,2026-10-25 02:30\n"), "Europe/Berlin")
    assert "the clocks went back on 2026-10-25" in caplog.text


def test_labels_that_are_no_classes(replayed, caplog):
    replayed(CASES / "json_in_the_label.csv")
    assert "nearly every label is a new class (60 among 60 labels)" in caplog.text


def test_verdicts_do_not_overwrite_the_file(write, capsys):
    path = write("a,label\n1,x\n")
    assert main(["replay", str(path), "--verdicts", str(path)]) == 2
    assert path.read_text() == "a,label\n1,x\n"


@pytest.mark.parametrize("flags", [ALL, (), ("--shift", "10", "--budget", "100%")])
@pytest.mark.parametrize("kind", ["stops", "rows"])
def test_a_warm_start_counts_only_the_cases_that_have_labels(write, replayed, tmp_path, kind, flags):
    labels = ["ab"[n % 2] if n % 7 == 0 else "" for n in range(60)]
    if kind == "stops":
        rows = [
            f"{1_773_133_200 + 3600 * n},{1_773_133_500 + 3600 * n},{label}" for n, label in enumerate(labels)
        ]
        path, flags = write("\n".join(["start,end,label", *rows])), (*flags, "--lead", "fill")
    else:
        path = write("\n".join(["x,label", *(f"{n % 2},{label}" for n, label in enumerate(labels))]))
    report, verdicts = replayed(path, *flags, "--state", tmp_path / "warm")
    assert (report["cases"], report["requests"], report["labels"]) == (60, 9, 9)
    assert [verdict["request"] for verdict in verdicts] == ["answered" if label else None for label in labels]
    status = Stream.load(tmp_path / "warm").status()
    assert (status.cases, status.requests, status.labels, status.open_requests) == (60, 9, 9, 0)


def test_a_stop_without_a_label_is_not_answered(write, replayed):
    _, verdicts = replayed(write(EXPORTS["only downtimes"]), "--lead", "fill")
    assert [verdict["request"] for verdict in verdicts] == ["expired", "open"]


def test_the_manuals_examples(write, replayed):
    page = (Path(__file__).parents[2] / "docs/guides/files.md").read_text()
    config, log = (re.search(rf"```{language}\n(.*?)```", page, re.S)[1] for language in ("toml", "csv"))
    assert human(replayed(write(log), "--lead", "filler")[1]) == ["filler / valve", "filler / jam"]
    german = write("Tag;Beginn;Ende;Anlage;Störung\n10.03.2026;8:00;8:15;Füller;Ventil\n")
    assert human(replayed(german, "--config", write(config, "plant.toml"))[1]) == ["Füller / Ventil"]


def test_doubtful_labels_of_halts_are_warned_of(write, replayed, caplog):
    rows = ["pal,failure,1:00,1:10,pal", "lab,failure,1:01,1:10,jam", "fill,tailback,1:02,1:10,"]
    path = write("\n".join(["date,machine,state,start,end,label", *(f"2026-03-02,{row}" for row in rows)]))
    assert human(replayed(path, "--lead", "fill")[1]) == ["jam"]
    assert "several labelled halts got the nearest label: 1" in caplog.text
    assert "line 3: the label 'jam' stands on a fault of 'lab'" in caplog.text


@pytest.mark.parametrize(
    ("header", "warned"),
    [
        ("machine,start,end,note,label", True),
        ("id,start,end,note,crew", True),
        ("id,start,end,torque,label", False),
    ],
)
def test_downtimes_that_are_read_as_features_get_a_hint(write, caplog, header, warned):
    (entry,) = read(write(f"{header}\nm,2026-03-13 08:00,2026-03-13 08:15,3,x\n"))
    assert "start" in entry.event.features
    assert ("name the machine with --lead" in caplog.text) == warned
