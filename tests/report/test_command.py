import json

import pytest
from openpyxl import load_workbook

from benchmarks.report import judge, play, report_of, simulated
from stream_al.cli import main

LOG = """timestamp,machine,state,product,label
2026-03-01 21:00:00,wash,productive,,
2026-03-01 21:00:00,fill,productive,pils,
2026-03-01 21:49:50,wash,failure,,
2026-03-01 21:50:00,fill,lack,,wash / jam
2026-03-01 22:19:50,wash,productive,,
2026-03-01 22:20:00,fill,productive,,
2026-03-01 23:00:00,fill,planned,,
2026-03-01 23:00:00,wash,planned,,
2026-03-01 23:20:00,wash,productive,,
2026-03-01 23:20:00,fill,productive,ale,
2026-03-01 23:50:00,fill,failure,,fill / valve
2026-03-01 23:50:20,wash,tailback,,
2026-03-02 00:00:00,wash,tailback,,
2026-03-02 00:00:00,fill,failure,,
"""


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.csv").write_text(LOG)

    def run(*flags, status=0):
        assert main(["report", "line.csv", "--lead", "fill", "--timezone", "Europe/Berlin", *flags]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_a_file_gives_stops_planned_time_and_availability(report):
    figures = json.loads(report("--json"))
    assert [figures[key] for key in ("stops", "minutes", "planned_minutes", "availability")] == [
        2,
        40,
        20,
        0.75,
    ]
    keys = "place", "reason", "stops", "minutes", "low", "high", "running"
    assert [[row[key] for key in keys] for row in figures["rows"]] == [
        ["wash", "jam", 1, 30, 30, 30, False],
        ["fill", "valve", 1, 10, 10, 10, True],
    ]
    rows = json.loads(report("--json", "--by", "shift,product", "--roster", "late=14:00,night=22:00"))["rows"]
    assert [(row["shift"], row["product"], row["minutes"]) for row in rows] == [
        ("late", "pils", 10),
        ("night", "pils", 20),
        ("night", "ale", 10),
    ]


def test_a_log_of_the_lead_alone_counts_up_to_its_last_row(report, tmp_path):
    states = {
        "06:00": "productive",
        "07:30": "failure",
        "08:00": "productive",
        "08:30": "planned",
        "09:00": "productive",
    }
    rows = (f"2026-03-02 {time},fill,{state}" for time, state in states.items())
    (tmp_path / "line.csv").write_text("\n".join(["timestamp,machine,state", *rows]))
    figures = json.loads(report("--json"))
    assert [figures[key] for key in ("minutes", "planned_minutes", "availability")] == [30, 30, 0.8]


@pytest.mark.parametrize(
    "rows",
    [
        "02 06:00,fill,productive;02 07:00,fill,failure;02 10:00,fill,failure",
        "02 06:00,fill,productive;02 06:00,wash,productive;04 07:00,fill,failure;04 10:00,fill,failure",
        "02 06:00,fill,productive;02 07:00,wash,failure;02 07:00,fill,lack;02 10:00,wash,failure",
        "02 06:00,fill,productive;02 07:00,wash,failure;02 07:00,fill,lack;02 10:00,fill,lack",
    ],
)
def test_a_running_stop_counts_up_to_the_last_row_of_any_machine(report, tmp_path, rows):
    lines = [f"2026-03-{row}" for row in rows.split(";")]
    mistyped = "2062-03-02 10:00,wash,failure"
    (tmp_path / "line.csv").write_text("\n".join(["timestamp,machine,state", *lines, mistyped]))
    figures = json.loads(report("--json"))
    assert (figures["minutes"], figures["running"]["minutes"]) == (180, 180)


def test_a_product_that_has_had_no_stop_has_its_producing_time(report, tmp_path):
    rows = (
        "06:00,productive,pils",
        "07:00,failure,",
        "07:10,productive,",
        "08:00,productive,ale",
        "09:00,planned,",
    )
    (tmp_path / "line.csv").write_text(
        "\n".join(["machine,timestamp,state,product", *(f"fill,2026-03-02 {row}" for row in rows)])
    )
    rows = json.loads(report("--json", "--by", "product"))["rows"]
    assert [(row["product"], row["producing_minutes"]) for row in rows] == [("pils", 110), ("ale", 60)]


def test_every_format_warns_of_rows_that_were_not_used(report, tmp_path):
    assert json.loads(report("--json"))["warnings"] == []
    (tmp_path / "line.csv").write_text(LOG + "yesterday,<fill>,productive,,\n" * 12)
    report("--output", "a.html", "--output", "a.xlsx")
    cells = (str(cell.value) for row in load_workbook(tmp_path / "a.xlsx")["Summary"] for cell in row)
    for text in report(), report("--json"), (tmp_path / "a.html").read_text(), " ".join(cells):
        assert all(words in text for words in ("12 rejected", "line 16", "more warnings"))


def test_the_terminal_and_the_files(report, tmp_path):
    assert "availability 75.0%" in (table := report())
    assert "still running" in table
    report("--to", "2026-03-01T22:00", "--output", "a.XLSX", "--output", "a.html")
    assert [cell.value for cell in load_workbook(tmp_path / "a.XLSX").active[2]][:4] == ["wash", "jam", 1, 10]
    assert "wash / jam" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--from", "March"], "from: 'March' is not a date"),
        (["--by", "shift"], "--roster"),
        (["--roster", "early"], "--roster: "),
        (["--stream", "other"], "among: default"),
        (["--output", "a.pdf"], ".xlsx"),
        (["--output", "line.csv"], "overwrite"),
        (["--bootstrap-servers", "127.0.0.1:1"], "not both"),
    ],
)
def test_bad_flags_name_their_cause(report, flags, hint):
    assert hint in report(*flags, status=2)


def test_the_intervals_hold_the_true_minutes_of_a_simulated_plant():
    log = simulated("buffers", 0, stops=600)
    figures = report_of(play(log, budget="10%"))
    assert figures.minutes == pytest.approx(log.truth.total(), rel=0.01)
    judged = judge(log.truth, figures)
    assert judged.held >= 0.8
    assert judged.width < 1.2
    assert judged.misbooked < 0.25
