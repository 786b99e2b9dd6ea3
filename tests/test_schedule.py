from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from stream_al.config import StreamSettings
from stream_al.schedule import Reasons, Schedule

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


def working_seconds(schedule, start, end):
    return end - start - sum(last - first for first, last, _ in schedule.time_off(start, end))


@pytest.mark.parametrize(
    ("entries", "hours"),
    [
        ([], 168),
        (["mon-fri 06:00-22:00"], 80),
        (["Monday to Friday  6:00 – 22:00"], 80),
        (["mon, wed 06:00-12:00, 13:00-15:00"], 16),
        (["fri-mon 06:00-07:00"], 4),
        (["mon-fri 06:00-14:00", "mon-tue 12:00-22:00"], 56),
        (["mon-fri 06:00-06:00"], 120),
        (["sun 22:00-06:00"], 8),
        (["06:00-07:00", "sun off"], 6),
        (["sat-sun off"], 120),
        (["2026-03-07 06:00-14:00"], 152),
        (["2026-02-28 06:00-14:00", "2026-03-07 06:00-14:00"], 152),
        (["sat-sun off", "2026-03-07 06:00-14:00"], 128),
        (["daily off", "2026-03-07 06:00-14:00"], 8),
        (["2026-03-02..2026-03-06 06:00-14:00", "2026-03-09 06:00-14:00"], 40),
        (["2026-02-23..2026-03-03 06:00-14:00"], 136),
        (["mon-fri 06:00-22:00", "2026-03-07 06:00-14:00", "2026-03-03 off", "2026-03-04 08:00-09:00"], 57),
        (["daily 00:00-24:00", "2026-03-03..2026-03-20 off", "2026-03-05 06:00-08:00"], 26),
        (["mon-tue 22:00-06:00", "2026-03-03 off"], 8),
    ],
)
def test_the_working_hours_of_a_week(entries, hours):
    assert working_seconds(Schedule(entries, zone=BERLIN), at("2026-03-02"), at("2026-03-09")) == hours * 3600


@pytest.mark.parametrize(("day", "hours"), [("2026-03-28", 7), ("2026-10-24", 9)])
def test_a_night_on_which_the_clocks_change(day, hours):
    schedule = Schedule(["sat 22:00-06:00"], zone=BERLIN)
    assert working_seconds(schedule, at(day), at(day) + 3 * 86400) == hours * 3600


def test_a_break_counts_only_in_working_time():
    schedule = Schedule(["mon 06:00-12:10"], ["09:00-09:15,12:00-12:30"], BERLIN)
    assert schedule.time_off(at("2026-03-02T09:05"), at("2026-03-03T10:00")) == [
        (at("2026-03-02T09:05"), at("2026-03-02T09:15"), "break"),
        (at("2026-03-02T12:00"), at("2026-03-02T12:10"), "break"),
        (at("2026-03-02T12:10"), at("2026-03-03T10:00"), "unscheduled"),
    ]


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"schedule": "mon-fry 06:00-22:00"}, "'fry' is not one of mon"),
        ({"schedule": "mon-fri"}, "hours or the word off"),
        ({"schedule": "off"}, "weekdays or dates"),
        ({"schedule": "mon-fri 6-22"}, "hours such as 06:00-22:00"),
        ({"schedule": "mon 06:00-25:00"}, "no clock shows"),
        ({"schedule": "mon 06:00-14:00, sat 06:00-12:00"}, "another entry"),
        ({"schedule": "2026-02-30 off"}, "'2026-02-30 off': day"),
        ({"schedule": "2026-03-02..2026-03-01 off"}, "before the first"),
        ({"schedule": "2026-03-02 off; 2026-03-02 06:00-07:00"}, "is off too"),
        ({"breaks": "09:15-09:00"}, "swapped"),
        ({"categories": {"A": ["jam"], "B": ["JAM"]}}, "two categories"),
    ],
)
def test_what_cannot_be_meant_is_refused(settings, hint):
    with pytest.raises(ValidationError, match=hint):
        StreamSettings(**settings)


def test_a_name_is_a_reason_or_a_whole_cause():
    reasons = Reasons(["Cleaning"], {"Mechanical": ["jam"], "Material": ["cap / jam"]})
    assert [reasons.category(place, "Jam") for place in ("fill", "cap")] == ["Mechanical", "Material"]
    assert reasons.is_planned("fill", "cleaning")
    assert reasons.is_planned("cleaning", None)
    assert reasons.is_planned("fill", "production / cleaning")
    assert not reasons.is_planned("cleaning", "jam")
