"""Times as machines and people write them, into UTC."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Literal

from dateutil import parser

from stream_al.errors import Reason, RefusedError
from stream_al.inputs.records import ZoneOf
from stream_al.inputs.values.basic import PLAIN_NUMBER, shown, whole

DateOrder = Literal["day-first", "month-first"]
TimeUnit = Literal["auto", "s", "ms", "us", "ns", "excel"]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)
LATEST_MILLISECONDS = (LATEST - EPOCH).total_seconds() * 1000
EXCEL_EPOCH = datetime(1899, 12, 30)
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
YEAR_LAST = re.compile(r"(?:[A-Za-z]+,? )?([0-9]{1,2})([./-])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?![0-9])")
CLOCK = re.compile(r"(?:,? +|T)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]{1,9}))?)?")
COMPACT = re.compile(r"20[0-9]{12}")  # 20260302061409, which as milliseconds would lie centuries ahead.
NAMED_OFFSET = re.compile(r"(?:UTC|GMT)(?=[+-][0-9])")
ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2}
LONGEST = 64


def proven_order(text: str) -> DateOrder | None:
    """The order of day and month, if this date can be read in one way only."""
    if (match := YEAR_LAST.match(text.strip())) and match[2] != ".":
        first, second = int(match[1]), int(match[3])
        if second <= 12 < first <= 31:
            return "day-first"
        if first <= 12 < second <= 31:
            return "month-first"
    return None


def _bad_time(value: Any, problem: str) -> RefusedError:
    return RefusedError(Reason.BAD_TIME, f"timestamp: {shown(value)} {problem}")


def ambiguous_date(text: str) -> RefusedError:
    return _bad_time(text, "needs --date-order day-first or month-first")


class TimeReader:
    def __init__(self, zone_of: ZoneOf, unit: TimeUnit, order: DateOrder | None) -> None:
        self._zone_of = zone_of
        self._unit = unit
        self._order = order

    def read(self, value: Any, stream: str, near: float | None = None, *, local: bool = False) -> datetime:
        """`near`, in epoch ms, decides a local time in the hour that repeats as daylight saving ends.

        With `local`, a time that is written as UTC is taken as the stream's local time.
        """
        try:
            if type(value) is str:
                time = self._from_text(value)
            elif type(value) is int or type(value) is float:
                time = self._from_number(value)
            else:
                time = self._from_parts(value)
            if local and time.tzinfo is UTC:
                time = time.replace(tzinfo=None)
            if time.tzinfo is not UTC:
                time = time.astimezone(UTC) if time.tzinfo else self._from_local(time, stream, near)
        except (ValueError, ArithmeticError, OSError):
            raise _bad_time(value, "is not a time") from None
        if not EPOCH <= time < LATEST:
            hint = "; for its unit, see --time-unit" * (type(value) in (int, float))
            raise _bad_time(value, f"is not between {EPOCH.year} and {LATEST.year}{hint}")
        return time

    def offset(self, time: datetime, stream: str) -> timedelta:
        """How far the stream's clocks are ahead of UTC at this time."""
        return time.astimezone(self._zone_of(stream) or UTC).utcoffset() or timedelta()

    def _unstated_order(self, date: str) -> DateOrder:
        # Even an unambiguous date is refused: a feed would otherwise work only after the 12th of a month.
        raise ambiguous_date(date)

    def _unstated_zone(self, time: datetime) -> tzinfo:
        raise _bad_time(str(time), "has no time zone; set --timezone, such as Europe/Berlin or UTC")

    def _from_local(self, time: datetime, stream: str, near: float | None) -> datetime:
        zone = self._zone_of(stream) or self._unstated_zone(time)
        first, second = (time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        return self._either(first, second, near) if second > first else first

    def _either(self, first: datetime, second: datetime, near: float | None) -> datetime:
        middle = (first.timestamp() + second.timestamp()) / 2
        return second if near is not None and near / 1000 > middle else first

    def _from_parts(self, value: Any) -> datetime:
        if type(number := whole(value)) is int:
            return self._from_number(number)
        if not isinstance(value, dict) or "seconds" not in value:
            raise _bad_time(value, "is neither text nor a number")
        seconds, nanos = (int(str(whole(value.get(part, 0)))) for part in ("seconds", "nanos"))  # Protobuf's.
        return EPOCH + timedelta(seconds=seconds, microseconds=nanos // 1000)

    def _from_number(self, number: float) -> datetime:
        if self._unit == "auto":
            per_second = 1 if number < 1e11 else 10**3 if number < 1e14 else 10**6 if number < 1e17 else 10**9
        elif self._unit == "excel":
            return EXCEL_EPOCH + timedelta(milliseconds=round(number * 86_400_000))
        else:
            per_second = PER_SECOND[self._unit]
        return datetime.fromtimestamp(number / per_second, UTC)

    def _from_text(self, text: str) -> datetime:
        if text[4:5] == "-":
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        text = text.strip()
        if len(text) > LONGEST:
            raise ValueError(text)
        number = text.replace(",", ".")
        if PLAIN_NUMBER.fullmatch(number) and not COMPACT.fullmatch(text):
            return self._from_number(int(text) if text.isdigit() else float(number))
        return self._from_spelling(text)

    def _from_spelling(self, text: str) -> datetime:
        day_first = False
        if match := YEAR_LAST.match(text):
            first, second = int(match[1]), int(match[3])
            usual = match[2] == "." or first == second  # Between dots, the day comes first.
            order = self._order or ("day-first" if usual else self._unstated_order(text))
            day_first = order == "day-first"
            day, month = (first, second) if day_first else (second, first)
            if month > 12:
                raise _bad_time(text, f"is not {order}, as dates here are read; see --date-order")
            if len(match[4]) == 4 and (clock := CLOCK.fullmatch(text, match.end())):  # dateutil is slow.
                hour, minute, seconds, fraction = clock.groups("0")
                micro = int(fraction[:6].ljust(6, "0"))
                return datetime(int(match[4]), month, day, int(hour), int(minute), int(seconds), micro)
        text = NAMED_OFFSET.sub("", text)  # dateutil reads UTC+1 as POSIX does: an hour behind.
        # dateutil fills what is absent from a default, so two defaults show whether the date is whole.
        time: datetime
        time, other = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_offset)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if time != other:
            raise _bad_time(text, "lacks a year, month or day")
        return time


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in ZONE_HOURS:
        raise ValueError(name)
    return ZONE_HOURS[name] * 3600
