"""One row of a log of machine states, as plants export it, into entries."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from stream_al.config import UNIT_SECONDS, parse_duration
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs.ambiguity import FileTimes
from stream_al.inputs.columns import duration_unit, log_columns
from stream_al.inputs.message_reader import MessageReader
from stream_al.inputs.records import Entry, Ignored, Interval, Record, Rejected
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.shapes import cause_of
from stream_al.inputs.values import NOT_AVAILABLE, file_label, invalid, shown
from stream_al.messages import StateEvent, Value
from stream_al.names import split_cause

Item = Entry | Rejected | Ignored

READ_HERE = ("label", "reason", "date", "end", "end_date", "duration")
TIME_OF_DAY = re.compile(
    r"(?:(?:1899-12-3[01]|1900-01-01)[T ])?"  # Spreadsheets give a bare time their first day.
    r"([0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?:[AaPp]\.?[Mm]\.?)?(?:Z|[+-][0-9:]{4,5})?)"
)
MIDNIGHT = re.compile(r"[T ]+(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? AM)$")
ELAPSED = re.compile(r"(?:([0-9]{1,3}) days?,? )?([0-9]{1,4}):([0-9]{2}):([0-9]{2}(?:[.,][0-9]+)?)")
LONGEST = timedelta(days=366)
DAY = timedelta(days=1)


class LogRows:
    """Each row is a message, so the sources' mappings and state tables apply."""

    def __init__(
        self,
        header: Sequence[str],
        settings: InputSettings,
        messages: MessageReader,
        times: FileTimes,
        number: Callable[[Any], Value],
    ) -> None:
        self.places = places = log_columns(header, settings.named_columns)
        self.are_intervals = "end" in places or "duration" in places
        self._settings, self._messages, self._times, self._number = settings, messages, times, number
        self._copies = [(role, column) for role, column in places.items() if role != column]
        self._defaults: dict[str, str] = {}
        self.warn = messages.warn
        self._width = sum(map(bool, header))

    @property
    def lists_downtimes(self) -> bool:
        """Whether the rows have a start and an end. A table of features can too, so --lead decides."""
        only_ours = "machine" in self.places and self._width <= len(self.places)
        return self.are_intervals and "timestamp" in self.places and bool(self._settings.lead or only_ours)

    def note_unread_intervals(self) -> None:
        """For a file that is taken for a table of features, but looks more like a list of downtimes."""
        places = self.places
        if self.are_intervals and "timestamp" in places and ("machine" in places or "label" not in places):
            self.warn(
                "the rows have a start and an end",
                "they are read as features. If they are downtimes, name the machine with --lead",
            )

    def assume_downtimes(self) -> None:
        """For a list that lacks the state or the machine."""
        if "state" not in self.places:
            self._defaults["state"] = "failure"
        if "machine" not in self.places and self._settings.lead:
            self._defaults["machine"] = self._settings.lead
        if self._defaults:
            whose = f" of {self._settings.lead!r}" * ("machine" in self._defaults)
            self.warn(
                f"no column is named {' or '.join(self._defaults)}",
                f"each row is read as a {'failure' if 'state' in self._defaults else 'state'}{whose}. "
                "If the file has such a column, name it in `columns`",
            )

    def message(self, row: dict[str, Any]) -> dict[str, Any]:
        """The row with our names beside its own, and with one time where it has a date and a time."""
        if not self._copies and not self._defaults and "date" not in row:
            return row
        message = self._defaults | row | {role: row[column] for role, column in self._copies if column in row}
        if "date" in self.places and "timestamp" in message:
            time = self._joined(message.get("date"), message["timestamp"])
            message["timestamp"] = message[self.places["timestamp"]] = time
        return message

    def read(self, line: int, message: dict[str, Any], record: Record) -> list[Item]:
        label = file_label(message.get("label"))
        items: list[Item] = []
        for outcome in self._messages.read(message, record):
            if isinstance(outcome, RefusedError):
                items.append(Rejected(line, str(outcome)))
            elif isinstance(outcome, Ignored):
                items.append(outcome._replace(line=line))
            elif not isinstance(outcome, StateEvent):
                items.append(Entry(line, outcome, label))
            else:
                cause = (
                    self._cause(outcome, label, file_label(message["reason"]))
                    if "reason" in message
                    else label
                )
                items.append(
                    self._interval(line, outcome, cause, message)
                    if self.are_intervals
                    else Entry(line, outcome, cause)
                )
        if (unread := self._messages.unread) is not None:
            self._forget_copies(unread)
        return items

    def _forget_copies(self, unread: dict[str, None]) -> None:
        """A column is used if it is used under either of its names."""
        for role, column in self._copies:
            if role not in unread or role in READ_HERE:
                unread.pop(column, None)
            unread.pop(role, None)
        for name in (*(self.places.keys() & READ_HERE), *self._defaults):
            unread.pop(name, None)

    def _cause(self, event: StateEvent, label: str | None, reason: str | None) -> str | None:
        """A reason without a label is the reason of the machine on whose row it stands."""
        if reason is None or self._settings.columns.get("reason") == "":
            return label
        if split_cause(reason)[1] and label is None:
            return reason
        if label is not None:
            return label if split_cause(label)[1] else cause_of(label, reason)
        if event.state in ("lack", "tailback", "suspended"):
            self.warn(
                "a reason beside lack or tailback",
                "it names no place, so it is not used as a label; write it as `place / reason`",
            )
            return None
        return None if event.state == "productive" else cause_of(event.machine, reason)

    def _interval(self, line: int, event: StateEvent, label: str | None, message: dict[str, Any]) -> Interval:
        interval = Interval(line, event, label)
        value = message.get("end" if "end" in self.places else "duration")
        if value is None or str(value).strip().lower() in (*NOT_AVAILABLE, "-"):
            return interval
        start = event.timestamp
        end = self._end(value, event, message) if "end" in self.places else start + self._duration(value)
        if not start <= end <= start + LONGEST:
            problem = "before its start" if end < start else "more than a year after its start"
            raise RefusedError(Reason.BAD_TIME, f"end: {shown(value)} is {problem}")
        interval.end = end
        return interval

    def _end(self, value: Any, event: StateEvent, message: dict[str, Any]) -> datetime:
        start, stream = event.timestamp, event.stream
        if message.get("end_date"):
            return self._times.read_end(self._joined(message["end_date"], value), stream, start)
        if self._is_fraction(value):
            value = str(timedelta(milliseconds=round(float(self._number(value) or 0) * 86_400_000)))
        if not (clock := TIME_OF_DAY.fullmatch(str(value).strip())):
            return self._times.read_end(value, stream, start)
        day = (start + self._times.offset(start, stream)).date()
        time = re.sub("^24:", "00:", clock[1])
        end = self._times.read_end(f"{day} {time}", stream, start)
        is_tomorrow = end < start or time != clock[1]
        return self._times.read_end(f"{day + DAY} {time}", stream, start) if is_tomorrow else end

    def _duration(self, value: Any) -> timedelta:
        text = str(value).strip()
        if elapsed := ELAPSED.fullmatch(text):
            days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in elapsed.groups("0"))
            return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
        try:
            if text[-1].isalpha():
                return timedelta(seconds=parse_duration(text.replace(",", ".")))
            amount = float(self._number(value))  # type: ignore[arg-type]
            column = self._settings.columns.get("duration") or self.places["duration"]
            if unit := self._settings.duration_unit or duration_unit(column):
                return timedelta(seconds=min(amount * UNIT_SECONDS[unit], 2 * LONGEST.total_seconds()))
        except (ValueError, TypeError, OverflowError):
            raise invalid("duration", f"{shown(value)} is none such as 90, 15m or 0:15:00") from None
        raise StreamALError(f"duration: {shown(value)} has no unit; set --duration-unit, such as s or m")

    def _joined(self, date: Any, time: Any) -> Any:
        if date is None:
            return time
        if self._is_fraction(time) and type(days := self._number(date)) is float:
            return days + float(self._number(time) or 0)
        if clock := TIME_OF_DAY.fullmatch(str(time).strip()):
            return f"{MIDNIGHT.sub('', str(date).strip())} {clock[1]}"
        return time

    def _is_fraction(self, time: Any) -> bool:
        """A spreadsheet's time of day, saved as a number."""
        return (
            self._settings.time_unit == "excel"
            and type(number := self._number(time)) is float
            and 0 <= number < 1
        )
