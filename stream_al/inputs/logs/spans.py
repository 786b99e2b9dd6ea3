"""When a log's row begins and ends, from its date, times of day and duration."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

from stream_al.config import UNIT_SECONDS
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs.logs.columns import PATTERNS, Places, duration_unit, squeezed
from stream_al.inputs.logs.odd_rows import OddRows
from stream_al.inputs.logs.times_of_day import (
    DAY,
    WITHOUT_COLON,
    TimeOfDay,
    TimeOfDayReader,
    seconds_in_words,
)
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.values.basic import NOT_AVAILABLE, PLAIN_NUMBER, invalid, shown
from stream_al.inputs.values.file_times import FileTimes
from stream_al.inputs.values.numbers import StoredNumber
from stream_al.inputs.values.times import EPOCH
from stream_al.messages import DEFAULT_STREAM, StateEvent, Value
from stream_al.names import fold

MIDNIGHT = re.compile(r"[T ]+(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? AM)$")
TWO_PARTS = re.compile(r"([0-9]{1,4}):([0-5][0-9])")
SMALL_NUMBER = re.compile(r"[0-9]{1,6}(?:[.,][0-9]+)?")  # Too small to be meant as seconds since 1970.
LONGEST = timedelta(days=366)


class Spans:
    def __init__(
        self,
        settings: InputSettings,
        times: FileTimes,
        clocks: TimeOfDayReader,
        number: Callable[[Any], Value],
        odd: OddRows,
    ) -> None:
        self._settings, self._times, self._clocks = settings, times, clocks
        self._number, self._odd = number, odd
        self._day: Any = None
        self.doubted = 0  # The latest line whose end may be mistyped.
        self._filled: dict[tuple[str, str, datetime], datetime] = {}  # By stream, machine and day.

    def date_of(self, line: int, day: Any, time: Any) -> Any:
        """People write a date once for all rows of a day, or merge its cells."""
        if day is not None:
            self._day = day
        elif self._day is not None and self._clock(time):
            self._odd.note(line, "no date, so that of the row above is used")
            return self._day
        return day

    def on_date(self, day: Any, time: Any) -> Any:
        """One time from a date and a time of day. What cannot be joined is left for the reader to refuse."""
        if day is None:
            return f"{time} on no date" if SMALL_NUMBER.fullmatch(str(time)) else time
        if not (clock := self._clock(time)):
            is_small = SMALL_NUMBER.fullmatch(str(time)) and self._settings.time_unit != "excel"
            return f"{day} at {time} o'clock" if is_small else time
        text = MIDNIGHT.sub("", str(day).strip())
        if not clock.elapsed.days and ":" not in text and not PLAIN_NUMBER.fullmatch(text):
            return f"{text} {clock}"
        try:
            whole = self._local_date(self._times.read_end(day, DEFAULT_STREAM, EPOCH), DEFAULT_STREAM)
        except RefusedError:
            return day
        return f"{whole + DAY * clock.elapsed.days} {clock}"

    def read(self, line: int, event: StateEvent, message: dict[str, Any], places: Places) -> datetime | None:
        """The row's end. A row with only a date and a duration is moved behind the day's other such rows."""
        value = message.get("end" if "end" in places else "duration")
        if value is None or str(value).strip().lower() in (*NOT_AVAILABLE, "-"):
            return None
        start = event.timestamp
        end = (
            self._end(line, value, event, message) if "end" in places else start + self._length(value, places)
        )
        if not start <= end <= start + LONGEST:
            problem = "before its start" if end < start else "more than a year after its start"
            raise RefusedError(Reason.BAD_TIME, f"end: {shown(value)} is {problem}")
        if not self._lacks_time_of_day(str(message.get("timestamp")), places):
            return end
        if "end" in places:
            self._odd.note(line, "the start has no time of day, and is taken as midnight")
            return end
        self._odd.note(line, "no time of day; a day's stops without one are put in a row from midnight")
        key = event.stream, fold(event.machine), start
        event.timestamp = self._filled.get(key, start)
        self._filled[key] = event.timestamp + (end - start)
        return self._filled[key]

    def _lacks_time_of_day(self, text: str, places: Places) -> bool:
        if ":" not in text:
            is_whole_day = self._settings.time_unit == "excel" and text.isdecimal()
            return is_whole_day or not ("T" in text[8:] or PLAIN_NUMBER.fullmatch(text.replace(",", ".")))
        # A spreadsheet stores a date as its midnight.
        return bool(PATTERNS["date"].fullmatch(squeezed(places["timestamp"])) and MIDNIGHT.search(text))

    def _end(self, line: int, value: Any, event: StateEvent, message: dict[str, Any]) -> datetime:
        start, stream = event.timestamp, event.stream
        if message.get("end_date"):
            return self._times.read_end(self.on_date(message["end_date"], value), stream, start)
        if not (clock := self._clock(value)):
            return self._times.read_end(value, stream, start)
        if clock.elapsed.days and message.get("date"):
            return self._times.read_end(self.on_date(message["date"], value), stream, start)
        day = self._local_date(start, stream) + DAY * clock.elapsed.days
        if (end := self._times.read_end(f"{day} {clock}", stream, start)) >= start:
            return end
        if not end.second and start - end < timedelta(minutes=1):  # It is rounded down to the minute.
            return start
        end = self._times.read_end(f"{day + DAY} {clock}", stream, start)
        if end - start > DAY / 2:
            self.doubted = line
        return end

    def _local_date(self, time: datetime, stream: str) -> date:
        return (time + self._times.offset(time, stream)).date()

    def _clock(self, value: Any) -> TimeOfDay | None:
        text = str(value).strip()
        is_stored = type(value) is StoredNumber
        days = self._number(value) if is_stored or self._settings.time_unit == "excel" else None
        if type(days) is float and 0 <= days < 2:  # A spreadsheet's time of day, saved as a number.
            return TimeOfDay(timedelta(seconds=round(days * 86_400, 3)))
        if (found := WITHOUT_COLON.fullmatch(text)) and not (is_stored and "." in text):
            text = f"{found[1]}:{found[2]}"
        return self._clocks.read(text)

    def _length(self, value: Any, places: Places) -> timedelta:
        text = str(value).strip()
        column = self._settings.named_columns.get("duration") or places["duration"]
        unit = self._settings.duration_unit or duration_unit(column)
        if text.count(":") == 2 and (clock := self._clocks.read(text)):
            return clock.elapsed
        if parts := TWO_PARTS.fullmatch(text):
            if not unit:
                raise StreamALError(
                    f"duration: {shown(value)} can be read in two ways; "
                    "set --duration-unit to h for hours and minutes, or to m for minutes and seconds"
                )
            seconds = (60.0 * int(parts[1]) + int(parts[2])) * (60 if unit == "h" else 1)
        elif (spelt := seconds_in_words(text)) is not None:
            seconds = spelt
        elif text[-1].isalpha() or type(amount := self._number(value)) is not float:
            raise invalid("duration", f"{shown(value)} is not a length such as 90, 15m or 0:15:00")
        elif not unit:
            raise StreamALError(f"duration: {shown(value)} has no unit; set --duration-unit, such as s or m")
        else:
            seconds = amount * UNIT_SECONDS[unit]
        return timedelta(seconds=max(-1, min(seconds, 2 * LONGEST.total_seconds())))
