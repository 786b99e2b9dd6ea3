"""Times of day and durations, as people and spreadsheets write them in a log."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from dateutil import parser

from stream_al.config import UNIT_SECONDS
from stream_al.inputs.logs.columns import UNIT

# A spreadsheet counts days from the end of 1899, so it stores 30:00 as 06:00 on the first day of 1900.
DAYS = r"(?:1899-12-3[01][T ]|1900-01-(?P<serial>[0-3][0-9])[T ]|(?P<days>[0-9]{1,3}) days?,? )?"
CLOCK = re.compile(
    DAYS + r"(?P<hours>[0-9]{1,4})(?::|(?=\s?[AaPp]))(?P<minutes>(?<=:)[0-9]{2})?"
    r"(?::(?P<seconds>[0-9]{2}(?:[.,][0-9]+)?))?(?<!:) ?(?P<half>[AaPp]\.?[Mm]\.?)?(?: ?Uhr| ?h)?"
    r"(?P<zone>Z|[+-][0-9:]{4,5})?"
)
WITHOUT_COLON = re.compile(r"([01]?[0-9]|2[0-4])[.h]?([0-5][0-9])")  # 8.30, 8h30 or 0830.
AMOUNT = re.compile(rf"([0-9]+(?:\.[0-9]+)?) ?(?:{UNIT}|(?P<d>d|days?))(?![a-z])\.? ?")
DAY = timedelta(days=1)


class TimeOfDay(NamedTuple):
    """A time since the midnight that begins a row's date. It may be over 24 hours."""

    elapsed: timedelta
    zone: str = ""

    def __str__(self) -> str:
        return f"{(datetime.min + self.elapsed % DAY).time()}{self.zone}"


class TimeOfDayReader:
    """`texts` reads the cells of the file again."""

    def __init__(self, texts: Callable[[], Iterable[str]]) -> None:
        # Some programs put every bare time on 1900-01-01. A spreadsheet also has times before that day.
        self._counts_days = cache(
            lambda: any((found := CLOCK.fullmatch(text)) and not found["serial"] for text in texts())
        )

    def read(self, value: Any) -> TimeOfDay | None:
        if not (found := CLOCK.fullmatch(str(value).strip())):
            return None
        hours, minutes = int(found["hours"]), int(found["minutes"] or 0)
        seconds = float((found["seconds"] or "0").replace(",", "."))
        if minutes > 59 or seconds >= 60:
            return None
        if found["half"] and hours <= 12:
            hours = hours % 12 + 12 * (found["half"][0] in "Pp")
        days = int(found["serial"] or found["days"] or 0)
        if found["serial"] and not self._counts_days():
            days -= 1
        return TimeOfDay(timedelta(days, seconds, minutes=minutes, hours=hours), found["zone"] or "")

    def is_before(self, one: Any, other: Any) -> bool | None:
        """Of two times of day, the earlier is the one from which the way round the clock is shorter."""
        if (first := self.read(one)) and (second := self.read(other)):
            gap = (second.elapsed - first.elapsed) % DAY
            return gap < DAY / 2 if gap else None
        with suppress(ValueError):
            return float(one) < float(other) if one != other else None
        with suppress(ValueError, OverflowError):
            start, end = (parser.parse(str(text), ignoretz=True) for text in (one, other))
            return start < end if start != end else None
        return None


def seconds_in_words(text: str) -> float | None:
    """A duration such as `15m`, `1,5 hours` or `1 h 30 min`."""
    text = text.lower().replace(",", ".")
    if len(text) > 50 or AMOUNT.sub("", text):
        return None
    return sum(float(part[1]) * UNIT_SECONDS[part.lastgroup or "s"] for part in AMOUNT.finditer(text))
