"""Times that would give a wrong figure: without a zone, in a wrong year, or from an unset clock."""

import json

import pytest

from stream_al.cli import main
from stream_al.errors import StreamALError
from tests.inputs.reading import CASES, decoder, read, record


def test_the_service_needs_a_zone_for_events_but_loses_no_label():
    reader, time = decoder(None), "2026-03-10 10:00"
    (refused,) = reader.events(record({"machine": "fill", "state": "lack", "timestamp": time}))
    assert (refused.reason, "--timezone" in str(refused)) == ("bad-time", True)
    (zoned,) = reader.events(record({"machine": "fill", "state": "lack", "timestamp": time + "+01:00"}))
    assert zoned.timestamp.hour == 9
    assert reader.label(record({"id": "a", "label": "b", "timestamp": time})).label == "b"


def test_a_stop_across_a_change_of_the_clocks(replayed, capsys):
    path = CASES / "clock_change.csv"
    assert main(["replay", str(path), "--lead", "fill"]) == 2
    assert "line 3: the stop at 2026-03-29 01:58" in capsys.readouterr().err
    for zone, minutes in (("Europe/Berlin", 4), ("UTC", 64)):
        _, verdicts = replayed(path, "--lead", "fill", "--timezone", zone)
        assert verdicts[-1]["duration_seconds"] == 60 * minutes


@pytest.mark.parametrize("form", ["intervals", "oldest first", "newest first"])
@pytest.mark.parametrize(
    ("start", "end", "asks"),
    [
        ("2026-03-07 23:00", "2026-03-08 04:00", True),
        ("2026-10-23 16:00", "2026-10-26 06:00", True),
        ("2026-10-25 02:10", "2026-10-25 03:20", True),
        ("2026-03-21 23:00", "2026-03-22 04:00", False),
        ("2026-03-08 02:05", "2026-03-08 03:20", False),
        ("2026-03-29 08:00", "2026-03-29 09:00", False),
        ("2026-03-29 00:00Z", "2026-03-29 09:00Z", False),
    ],
)
def test_only_such_a_stop_needs_the_zone(write, form, start, end, asks):
    rows = [f"{start},failure", f"{end},productive"][:: -1 if form == "newest first" else 1]
    path = write("\n".join(["start,end", f"{start},{end}"] if form == "intervals" else ["time,state", *rows]))
    if asks:
        with pytest.raises(StreamALError, match="--timezone"):
            read(path, None, lead="fill")
    else:
        assert read(path, None, lead="fill") == read(path, "UTC", lead="fill")


def test_a_duration_needs_no_zone(write):
    (row,) = read(write("start,minutes\n2026-03-28 23:00,600"), None, lead="fill")
    assert (row.end - row.event.timestamp).seconds == 36_000


def test_a_state_of_1970_is_named(replayed, caplog):
    report, _ = replayed(CASES / "state_of_1970.csv", "--lead", "filler")
    assert report["rejected"] == 1
    assert "line 5: timestamp: 1970-01-01" in caplog.text


def test_two_seasons_are_no_mistake(write, replayed):
    rows = [f"2026-{month}-{day} 08:00,08:15" for month in ("01", "09") for day in range(10, 20)]
    report, _ = replayed(write("\n".join(["start,end", *rows])), "--lead", "fill")
    assert (report["cases"], report["rejected"]) == (20, 0)


@pytest.mark.parametrize(("count", "counts"), [(10, (10, 0)), (50, (23, 1))])
def test_check_names_odd_rows_beyond_those_that_it_shows(write, capsys, caplog, count, counts):
    rows = [f"2026-05-{day:02} 08:00,08:15,filler" for day in range(1, 21)]
    rows += ["2062-05-21 08:00,08:15,filler", "2026-05-22 08:00,08:15,fillr", "2026-05-23 08:00,07:00,filler"]
    path = write("\n".join(["start,end,machine", *rows]))
    assert main(["check", str(path), "--lead", "filler", "--json", "--count", str(count)]) == 0
    account = json.loads(capsys.readouterr().out)
    assert (account["records"], account["rejected"]) == counts
    for warning in ("line 22: timestamp: 2062", "line 23: the machine 'fillr'", "line 24: the end is before"):
        assert warning in caplog.text


def test_times_with_and_without_a_zone(write):
    path = write("time,state\n2026-05-04T08:00Z,failure\n2026-05-04 10:05,productive")
    with pytest.raises(StreamALError, match="line 3: some times have a zone"):
        read(path, None, lead="fill")
    first, second = (entry.event.timestamp for entry in read(path, "Europe/Berlin", lead="fill"))
    assert (second - first).seconds == 300


@pytest.mark.parametrize(("next_row", "hours"), [("2026-05-04,13:00", [1]), ("2026-05-05,13:00", [23, 1])])
def test_an_end_before_its_start_is_not_the_next_days_if_the_machine_ran_between(
    write, replayed, next_row, hours
):
    path = write(f"date,start,end\n2026-05-04,09:00,08:00\n{next_row},14:00")
    report, verdicts = replayed(path, "--lead", "fill")
    assert [verdict["duration_seconds"] / 3600 for verdict in verdicts] == hours
    assert report["rejected"] == 2 - len(hours)


def test_states_in_the_hour_that_repeats(write):
    rows = "01:00,productive", "02:50,failure", "02:05,productive", "04:00,productive"
    path = write("time,state\n" + "\n".join(f"2026-10-25 {row}" for row in rows))
    with pytest.raises(StreamALError, match="line 3"):
        read(path, None, lead="fill")
    _, first, second, _ = (entry.event.timestamp for entry in read(path, "Europe/Berlin", lead="fill"))
    assert (second - first).seconds == 900


def test_the_days_on_which_a_list_of_downtimes_was_not_kept_are_no_production(write, capsys):
    rows = [
        f"2026-05-{day:02} {hour:02}:{tens}0,5"
        for day in (4, 8)
        for hour in range(8, 12)
        for tens in range(6)
    ]
    assert main(["report", str(write("\n".join(["start,minutes", *rows]))), "--lead", "fill", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    figures = [round(report[key]) for key in ("stops", "minutes", "producing_minutes", "no_data_minutes")]
    assert figures == [48, 240, 230, 4 * 1440 - 235]
