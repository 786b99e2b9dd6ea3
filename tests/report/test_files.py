import csv
import io
import json
import re

import pytest
from openpyxl import load_workbook

from stream_al.report.formats import FORMATS
from stream_al.report.wording import file_name
from stream_al.report.words import CATALOGUE
from tests.report.stops import Plant, at, period, stop
from tests.web.messages import status

FORMULA, SCRIPT = "=HYPERLINK(1)", "<script>alert('$x')</script>"


@pytest.fixture
def report():
    return Plant(
        stop(0, 5, f"{FORMULA} / {SCRIPT}", product="@a\x01"), stop(10, None), status(timestamp=at(12))
    ).report("place,reason,product")


def test_users_text_stays_text(report):
    rows = list(csv.DictReader(FORMATS["csv"].write(report, "en").decode("utf-8-sig").splitlines()))
    assert (rows[0]["place"], rows[0]["minutes"]) == (f"'{FORMULA}", "5.0")
    book = load_workbook(io.BytesIO(FORMATS["xlsx"].write(report, "en")))
    assert [cell.value for cell in book.active[2]][:5] == [FORMULA, SCRIPT, "@a ", 1, 5]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    page = FORMATS["html"].write(report, "en").decode()
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "src=", "href=", "url("))
    assert "still running" in page
    assert json.loads(FORMATS["json"].write(report, "en"))["rows"][0]["reason"] == SCRIPT


@pytest.mark.parametrize("by", ["place,reason", "day", "product"])
def test_dates_without_a_stop_still_give_each_file(by):
    report = Plant(stop(0, 5)).report(by, start="2027-01-01", end="2027-02-01")
    assert (report.stops, report.minutes, report.availability) == (0, 0, None)
    assert b"There is no data for these dates" in FORMATS["html"].write(report, "en")
    assert all(each.write(report, "en") for each in FORMATS.values())


def test_a_file_is_named_after_the_line_and_its_days():
    report = Plant(stop(0, 5)).report(start="2026-03-01", end="2026-04-01")
    assert (
        file_name("downtime", '../"Öl 7"\n', report.start, report.end)
        == "downtime-Öl-7-2026-03-01-to-2026-03-31"
    )


def test_dates_without_a_loss_differ_from_dates_without_data():
    plant = Plant(stop(600, 5, periods=[period("productive", 0, 600)]))
    page = FORMATS["html"].write(plant.report(end="2026-03-02T12:00"), "en").decode()
    assert ("No minutes were lost" in page, "no data for these dates" in page) == (True, False)


@pytest.mark.parametrize("odd", ["\uffff", "\ufffe", "\x0b"])
def test_a_workbook_opens_whatever_a_name_holds(odd):
    report = Plant(stop(0, 5, f"wash / a{odd}b", stream=f"l{odd}")).report()
    assert load_workbook(io.BytesIO(FORMATS["xlsx"].write(report, "en"))).active["B2"].value == "a b"


def test_the_files_show_the_six_keys_and_what_was_set_aside():
    states = ("productive", 0, 1234), ("planned", 1234, 1264), ("off", 1264, 1864), ("no_data", 1864, 1884)
    periods = [period(*each) for each in (*states, ("halted", 1884, 1886.25))]
    report = Plant(stop(1886.25, 5, periods=periods)).report()
    for language, split, aside in (
        (
            "en",
            "Producing 1,234 min Lost 5.0 min Short halts 2.3 min Planned 30.0 min",
            "off for 600 minutes",
        ),
        ("de", "Produktion 1.234 min Verloren 5,0 min Kurze Halte 2,3 min Geplant", "600 Minuten aus"),
    ):
        text = " ".join(re.sub("<.*?>", " ", FORMATS["html"].write(report, language).decode()).split())
        assert split in text
        rows = list(load_workbook(io.BytesIO(FORMATS["xlsx"].write(report, language)))["Summary"].values)
        assert [minutes for _, minutes in rows[4:10]] == [1234, 5, 2.25, 30, 600, 20]
        assert aside in text
        assert aside in str(rows)


def test_every_word_has_both_languages_with_the_same_facts():
    for key, (english, german) in CATALOGUE.items():
        assert set(re.findall(r"\{\w+", english)) == set(re.findall(r"\{\w+", german)), key
