import csv
import io
import json

import pytest
from openpyxl import load_workbook

from stream_al.report.formats import FORMATS
from stream_al.report.wording import file_name
from tests.report.stops import Plant, at, stop
from tests.web.messages import status

FORMULA, SCRIPT = "=HYPERLINK(1)", "<script>alert('$x')</script>"


@pytest.fixture
def report():
    return Plant(
        stop(0, 5, f"{FORMULA} / {SCRIPT}", product="@a\x01"), stop(10, None), status(timestamp=at(12))
    ).report("place,reason,product")


def test_users_text_stays_text(report):
    rows = list(csv.DictReader(FORMATS["csv"].write(report).decode("utf-8-sig").splitlines()))
    assert (rows[0]["place"], rows[0]["minutes"]) == (f"'{FORMULA}", "5.0")
    book = load_workbook(io.BytesIO(FORMATS["xlsx"].write(report)))
    assert [cell.value for cell in book.active[2]][:5] == [FORMULA, SCRIPT, "@a ", 1, 5]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    page = FORMATS["html"].write(report).decode()
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "src=", "href=", "url("))
    assert "still running" in page
    assert json.loads(FORMATS["json"].write(report))["rows"][0]["reason"] == SCRIPT


@pytest.mark.parametrize("by", ["place,reason", "day", "product"])
def test_dates_without_a_stop_still_give_each_file(by):
    report = Plant(stop(0, 5)).report(by, start="2027-01-01", end="2027-02-01")
    assert (report.stops, report.minutes, report.availability) == (0, 0, None)
    assert b"No minutes were lost" in FORMATS["html"].write(report)
    assert all(each.write(report) for each in FORMATS.values())


def test_a_file_is_named_after_the_line_and_its_days():
    report = Plant(stop(0, 5)).report(start="2026-03-01", end="2026-04-01")
    assert (
        file_name("downtime", '../"Öl 7"\n', report.start, report.end)
        == "downtime-Öl-7-2026-03-01-to-2026-03-31"
    )
