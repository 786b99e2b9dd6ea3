"""One row of a log of machine states, as plants export it, into entries."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs.events.reader import MessageReader
from stream_al.inputs.events.shapes import cause_of
from stream_al.inputs.logs.columns import has_length, log_columns, roles_by_column, squeezed
from stream_al.inputs.logs.odd_rows import OddRows
from stream_al.inputs.logs.spans import Spans
from stream_al.inputs.records import Entry, Ignored, Interval, Record, Rejected, WaitingReason
from stream_al.inputs.settings import InputSettings, Role
from stream_al.inputs.values.basic import file_label
from stream_al.messages import StateEvent
from stream_al.names import SEPARATOR, split_cause

Item = Entry | Rejected | Ignored
ItemWithRow = tuple[Item, Any]  # With the cells or the message that it was read from.

LABEL_ROLES: tuple[Role, ...] = ("label", "reason")
LINE_COLUMNS = ("line", "lineid", "linename", "productionline", "site", "plant")
KNOWN_ROWS = 10_000
READ_HERE = ("label", "reason", "date", "end", "end_date", "duration")


class LogRows:
    """Each row is a message, so the sources' mappings and state tables apply."""

    def __init__(
        self,
        header: Sequence[str],
        settings: InputSettings,
        messages: MessageReader,
        spans: Spans,
        odd: OddRows,
    ) -> None:
        self.places = places = log_columns(header, settings.named_columns)
        self.are_intervals = has_length(places)
        self._settings, self._messages, self._spans, self._odd = settings, messages, spans, odd
        self._copies = [(role, column) for role, column in places.items() if role != column]
        self._defaults: dict[str, str] = {}
        self.warn = messages.warn
        self._header = [column for column in header if column]
        parts = {role: self._parts(role) for role in LABEL_ROLES}
        self._joins = {role: columns for role, columns in parts.items() if columns not in ([], [role])}
        # A column such as `line` tells two machines of one name apart, unless it has another use.
        used = {*places.values(), *(column for columns in parts.values() for column in columns)}
        free = [] if "stream" in settings.named_columns else self._header
        self._line_columns = [
            column for column in free if squeezed(column) in LINE_COLUMNS and column not in used
        ]
        self._repeating = [*(used - {places.get("timestamp")}), *self._line_columns]
        self._seen_rows: dict[tuple[Any, ...], tuple[StateEvent, str | None]] = {}
        is_plain = not (settings.sources or self.are_intervals or "date" in places)
        is_distinct = len(set(self._header)) == len(self._header)
        self._time = places.get("timestamp") if is_plain and is_distinct else None

    def read_once(self, line: int, row: dict[str, Any], read: Callable[[], list[Item]]) -> list[Item]:
        """Most rows differ from an earlier one only in their time. Only the others need `read`."""
        if self._time is None or self._messages.unread is not None:
            return read()
        values = tuple(map(row.get, self._repeating))
        key = (*values, *map(type, values))  # To Python, true and 1 are equal.
        try:
            event, label = self._seen_rows[key]
            time = row[self._time]
            if type(time) is int or len(time) > len("00:00:00"):  # Else it may be an unfilled row.
                event = event.at(self._messages.times.read(time, event.stream))
                self._odd.note_machine(line, event.machine)
                return [Entry(line, event, label)]
        except (KeyError, TypeError, RefusedError):
            pass
        items = read()
        if len(items) == 1 and type(entry := items[0]) is Entry and isinstance(entry.event, StateEvent):
            if len(self._seen_rows) >= KNOWN_ROWS:
                self._seen_rows.clear()
            with suppress(TypeError):  # A list or an object among the values.
                self._seen_rows[key] = entry.event.at(entry.event.timestamp), entry.label
        return items

    def _parts(self, role: Role) -> list[str]:
        """The columns that the settings name for a role, as the header calls them now."""
        names = {squeezed(column): column for column in self._header}
        names |= roles_by_column(self._settings.named_columns)
        return [names[word] for word in map(squeezed, self._settings.columns_of(role)) if word in names]

    @property
    def is_partial_log(self) -> bool:
        """Whether it is a log without the state or the machine. A table can look so too: --lead decides."""
        places, lead, sources = self.places, self._settings.lead, self._settings.sources
        if self.are_intervals:
            only_ours = "machine" in places and len(self._header) <= len(places)
            return "timestamp" in places and bool(lead or only_ours)
        if "machine" in places or any(each.gives_machine or each.preset for each in sources):
            return False
        has_state = "state" in places or any(set(each.fields.state) & set(self._header) for each in sources)
        return bool(lead) and "timestamp" in places and has_state and "unit" not in self._header

    def note_unread_intervals(self) -> None:
        """For a file that is taken for a table of features, but looks more like a list of downtimes."""
        places = self.places
        if self.are_intervals and "timestamp" in places and ("machine" in places or "label" not in places):
            self.warn(
                "the rows have a start and an end",
                "they are read as features. If they are downtimes, name the machine with --lead",
            )

    def assume_the_rest(self) -> None:
        """For a log that lacks the state or the machine."""
        if "state" not in self.places and self.are_intervals:
            self._defaults["state"] = "failure"
        if "machine" not in self.places and self._settings.lead:
            self._defaults["machine"] = self._settings.lead
        named = self._settings.named_columns
        if missing := [role for role in self._defaults if role not in named]:
            whose = f" of {self._settings.lead!r}" * ("machine" in self._defaults)
            self.warn(
                f"no column is named {' or '.join(missing)}",
                f"each row is read as a {'failure' if 'state' in self._defaults else 'state'}{whose}. "
                "If the file has such a column, name it in `columns`",
            )

    def fill_date(self, line: int, row: dict[str, Any]) -> None:
        if (column := self.places.get("date")) and "timestamp" in self.places:
            day = self._spans.date_of(line, row.get(column), row.get(self.places["timestamp"]))
            row.update({} if day is None else {column: day})

    def message(self, row: dict[str, Any]) -> dict[str, Any]:
        """The row with our names beside its own, and with one time where it has a date and a time."""
        if not self._copies and not self._defaults and not self._joins and "date" not in row:
            return row
        message = self._defaults | row | {role: row[column] for role, column in self._copies if column in row}
        if "date" in self.places and "timestamp" in message:
            time = self._spans.on_date(message.get("date"), message["timestamp"])
            message["timestamp"] = message[self.places["timestamp"]] = time
        for role, columns in self._joins.items():
            message[role] = SEPARATOR.join(filter(None, (file_label(row.get(column)) for column in columns)))
        return message

    def read(self, line: int, message: dict[str, Any], record: Record) -> list[Item]:
        label, memory = file_label(message.get("label")), self._messages.memory
        items: list[Item] = []
        for outcome in self._messages.read(message, record):
            if self._line_columns and memory and isinstance(outcome, StateEvent) and not outcome.origin:
                marks = (f"{name} {message[name]}" for name in self._line_columns if message.get(name))
                outcome.origin = ", ".join(marks)
                outcome = memory.origins.checked(outcome)
            if isinstance(outcome, RefusedError):
                if outcome.reason is Reason.CONFLICT:  # The file's order must not choose between the two.
                    raise StreamALError(str(outcome))
                items.append(Rejected(line, str(outcome)))
            elif isinstance(outcome, Ignored):
                items.append(outcome._replace(line=line))
            elif not isinstance(outcome, StateEvent):
                items.append(Entry(line, outcome, label))
            else:
                items.append(self._state_entry(line, outcome, message, label))
        if (unread := self._messages.unread) is not None:
            self._forget_copies(unread)
        return items

    def _state_entry(self, line: int, event: StateEvent, message: dict[str, Any], label: str | None) -> Entry:
        self._odd.note_machine(line, event.machine)
        cause = self._cause(event, label, file_label(message.get("reason")))
        if cause and event.state == "off":  # Somebody has named a cause, so it is a stop.
            event.state = "other"
        if not self.are_intervals:
            return Entry(line, event, cause)
        interval = Interval(line, event, cause)
        interval.end = self._spans.read(line, event, message, self.places)
        interval.may_be_mistyped = self._spans.doubted == line
        interval.has_duration = "duration" in self.places
        interval.is_stop = "state" in self._defaults
        return interval

    def _forget_copies(self, unread: dict[str, None]) -> None:
        """A column is used if it is used under either of its names."""
        for role, column in self._copies:
            if role not in unread or role in READ_HERE:
                unread.pop(column, None)
            unread.pop(role, None)
        joined = (name for role, columns in self._joins.items() for name in (role, *columns))
        for name in (*(self.places.keys() & READ_HERE), *self._defaults, *joined):
            unread.pop(name, None)

    def _cause(self, event: StateEvent, label: str | None, reason: str | None) -> str | None:
        """A reason without a label is the reason of the machine on whose row it stands."""
        if reason is None or self._settings.columns.get("reason") == "":
            return label
        if split_cause(reason)[1] and label is None and "reason" not in self._joins:
            return reason
        if label is not None and "label" in self._joins:
            return label if label.endswith(reason) else cause_of(label + SEPARATOR + reason, None)
        if label is not None:
            return label if split_cause(label)[1] else cause_of(label, reason)
        if event.state in ("lack", "tailback", "suspended"):
            return WaitingReason(cause_of(event.machine, reason))
        return None if event.state == "productive" else cause_of(event.machine, reason)
