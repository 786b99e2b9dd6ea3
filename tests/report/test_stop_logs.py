"""With every row answered, the report books a log's minutes as the log does."""

import json
import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

from stream_al.cli import main

ALL = ["--lead", "mill", "--budget", "100%", "--selector", "random"]
START = datetime(2026, 3, 2, 10)


def at(minutes):
    return str(START + timedelta(minutes=minutes))


def downtimes(*rows, header="start,end,reason"):
    return [header, *(",".join([at(start), at(end), *cells]) for start, end, *cells in rows)]


def states(*rows, header="timestamp,machine,state,code,reason"):
    rows = [(-10, "mill,productive,,"), *rows]
    return [header, *(f"{at(time)},{cells}" for time, cells in rows)]


@pytest.fixture
def booked(tmp_path, capsys):
    """The number of stops, and for each cause its minutes and answered minutes."""

    def run(lines, *flags):
        (path := tmp_path / "log.csv").write_text("\n".join(lines))
        capsys.readouterr()
        assert main(["report", str(path), *ALL, "--json", *flags]) == 0
        report = json.loads(capsys.readouterr().out)
        rows = {
            row["reason"] or row["place"]: (row["minutes"], row["labelled_minutes"]) for row in report["rows"]
        }
        return report["stops"], rows

    return run


def answered(**minutes):
    return {reason: (count, count) for reason, count in minutes.items()}


TOUCHING = (0, 5, "jam"), (5, 120, "parts"), (240, 270, "jam")


@pytest.mark.parametrize("flags", [[], ["--label-delay", "2"], ["--shift", "10"], ["--selector", "auto"]])
def test_rows_that_touch_are_stops_of_their_own_until_a_merge_gap_joins_them(booked, flags):
    assert booked(downtimes(*TOUCHING), *flags) == (3, answered(jam=35, parts=115))
    assert booked(downtimes(*TOUCHING), "--merge-gap", "1s", *flags) == (2, answered(jam=35, parts=115))


def test_a_copy_counts_once_and_the_shorter_of_two_that_start_together_comes_first(booked):
    rows = (0, 60, "drive"), (0, 10, "jam"), (0, 10, "jam"), (60, 70, "drive"), (60, 70, "drive")
    assert booked(downtimes(*rows)) == (3, answered(drive=60, jam=10))
    assert booked(downtimes(*rows), "--merge-gap", "1m") == (1, answered(drive=60, jam=10))


def test_a_row_without_a_reason_takes_none_from_its_neighbours(booked):
    _, rows = booked(downtimes((0, 60, "drive"), (0, 10, ""), (60, 70, "")))
    assert [sum(column) for column in zip(*rows.values(), strict=True)] == [70, 50]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("state", [[], ["failure"]])
def test_each_minute_goes_to_the_row_that_began_last(booked, seed, state):
    chance = random.Random(seed)
    spans = {(start := 5 * chance.randrange(40), start + 5 * chance.randint(1, 6)) for _ in range(15)}
    rows = [(*span, chance.choice("abcd"), *state) for span in sorted(spans)]
    holder = {}
    for start, end, reason, *_ in sorted(rows, key=lambda row: (row[0], -row[1])):
        holder |= dict.fromkeys(range(start, end), reason)
    rows += chance.sample(rows, 3)
    chance.shuffle(rows)
    lines = downtimes(*rows, header="start,end,reason" + ",state" * len(state))
    assert booked(lines)[1] == answered(**Counter(holder.values()))


def test_with_states_a_later_label_begins_a_part_even_if_the_stop_goes_on(booked):
    rows = (0, "mill,failure,,jam"), (5, "mill,failure,,parts"), (50, "mill,other,,jam")
    assert booked(states(*rows, (60, "mill,productive,,"))) == (1, answered(jam=15, parts=45))
    assert booked(states(*rows, (60, "mill,other,,"))) == (1, answered(jam=15, parts=45))


def test_a_new_code_without_a_label_is_not_booked_as_answered(booked):
    rows = (0, "mill,failure,E1,jam"), (5, "mill,failure,E2,"), (60, "mill,productive,,")
    stops, rows = booked(states(*rows))
    assert (stops, [sum(column) for column in zip(*rows.values(), strict=True)]) == (1, [60, 5])


def test_a_label_that_is_entered_late_holds_for_its_whole_halt(booked):
    beats = [(minute, "mill,failure,,") for minute in range(20)]
    rows = *beats, (20, "mill,failure,,jam"), (30, "mill,productive,,")
    assert booked(states(*rows)) == (1, answered(jam=30))


def test_the_leads_reason_for_waiting_counts_unless_a_fault_explains_the_stop(booked):
    header = "start,end,machine,state,reason"
    waits = (0, 20, "mill", "lack", "material"), (60, 80, "mill", "lack", "operator")
    assert booked(downtimes(*waits, header=header)) == (2, answered(material=20, operator=20))
    fault = -1, 19, "saw", "failure", "blade"
    assert booked(downtimes(*waits, fault, header=header)) == (2, answered(blade=20, operator=20))


def test_a_stop_keeps_its_parts_from_one_file_to_the_next(booked, tmp_path):
    beats = [(minute, "mill,failure,,jam") for minute in range(8)]
    first = states(*beats, (10, "mill,failure,,parts"))
    booked(first, "--state", str(tmp_path / "state"))
    later = [f"{at(minute)},mill,productive,," for minute in range(30, 40)]
    assert booked([first[0], *later], "--state", str(tmp_path / "state"))[1] == answered(jam=10, parts=20)


def test_many_rows_that_start_together_are_no_stuck_clock(booked, caplog):
    rows = [(0, 10 * count, f"r{count}") for count in range(1, 9)]
    assert booked(downtimes(*rows)) == (8, answered(**{reason: 10 for *_, reason in rows}))
    assert "its timestamp stays" not in caplog.text


@pytest.mark.parametrize("line_break", ["\r", "\n"])
def test_an_odd_row_is_named_by_its_row_in_a_spreadsheet(booked, caplog, line_break):
    booked(downtimes((0, 60, f'"jam{line_break}"'), (10, 20, "drive")))
    assert "(line 3)" in caplog.text


@pytest.mark.parametrize("flags", [[], ["--label-delay", "2"], ["--breaks", "10:08-10:12"]])
def test_a_row_that_others_interrupt_is_one_stop(booked, flags):
    rows = (0, 90, "drive"), (10, 30, "jam"), (15, 20, "parts"), (30, 35, "parts"), (60, 70, "jam")
    lost = 2 * ("--breaks" in flags)
    expected = answered(drive=55 - lost, jam=25 - lost, parts=10)
    assert booked(downtimes(*rows, (200, 210, "drive")), *flags) == (6, expected | answered(drive=65 - lost))


def test_interrupted_rows_are_one_stop_each_in_a_long_log(booked):
    rows = [(60 * n + a, 60 * n + b, name) for n in range(90) for a, b, name in ((0, 60, "a"), (9, 19, "b"))]
    stops, rows = booked(downtimes(*rows), "--budget", "0", "--warm-up", "0")
    assert (stops, sum(minutes for minutes, _ in rows.values())) == (180, pytest.approx(5400, abs=0.01))


def report_of(capsys, *arguments):
    capsys.readouterr()
    assert main(["report", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


# Three mornings with a stop every ten minutes, and then a fourth after a week in which no log was kept.
MORNINGS = [(t := 1440 * day + 10 * n, t + 2, "jam") for day in (0, 1, 2, 9) for n in range(12)]


def test_a_list_of_downtimes_begins_with_its_first_row_and_its_gaps_are_exact(tmp_path, capsys):
    (path := tmp_path / "log.csv").write_text("\n".join(downtimes(*MORNINGS)))
    report = report_of(capsys, path, *ALL)
    assert (report["start"], report["stops"]) == ("2026-03-02T10:00:00Z", 48)
    minutes = report["minutes"], report["producing_minutes"], report["no_data_minutes"]
    assert minutes == (96, 4 * 11 * 8, 9 * 1440 - 3 * 112)


@pytest.mark.parametrize(
    ("rows", "warned", "refused", "minutes"),
    [
        (["14:30,14:20"], True, False, 1430),
        (["14:30,14:20", "14:30,14:20"], True, False, 1430),
        (["14:30,14:20", "15:00,15:05"], False, True, 5),
        (["14:30,14:20", "14:30,14:20", "15:00,15:05"], False, True, 5),
        (["14:30:20,14:30", "15:00,15:05"], False, False, 5),
    ],
)
def test_an_end_before_its_start_gets_one_true_warning(tmp_path, capsys, rows, warned, refused, minutes):
    (path := tmp_path / "log.csv").write_text(
        "\n".join(["date,start,end", *(f"2026-03-02,{r}" for r in rows)])
    )
    report = report_of(capsys, path, *ALL)
    text = " ".join(report["warnings"])
    assert ("taken as the next day's" in text, "line 2: end:" in text) == (warned, refused)
    assert report["minutes"] == minutes
