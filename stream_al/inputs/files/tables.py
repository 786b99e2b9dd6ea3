"""The rows of a table as events: rows of features, or a log of machine states."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from stream_al import limits
from stream_al.arrays import Matrix
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs.events.reader import MessageReader
from stream_al.inputs.events.tags import SIGNALS
from stream_al.inputs.files.grids import ROW_ROLES, Grid, GridRow, is_number, role_of
from stream_al.inputs.logs.rows import Item, ItemWithRow, LogRows
from stream_al.inputs.records import NO_RECORD, Entry, Rejected
from stream_al.inputs.values.basic import NOT_AVAILABLE, bounded, file_label, name, optional_name, shown
from stream_al.inputs.values.details import has_state
from stream_al.inputs.values.numbers import CellReader, StoredNumber
from stream_al.inputs.values.times import TimeReader
from stream_al.messages import DEFAULT_STREAM, FeatureEvent, NumericRow, StateEvent, Value

log = logging.getLogger(__name__)

TOTAL = re.compile(r"[,;\s|]*(?:(?:grand |sub)?totals?|sum|summe|gesamt):? *(?:[,;\t|]|$)", re.IGNORECASE)
UNFILLED = re.compile(r"(?:1899-12-3[01]|1900-01-00|0?[01][./]0?[01][./]1900)?[-–T0:., ]*|#[A-Z/0]+[!?]?")
BLOCK_ROWS = 128

_label = lru_cache(maxsize=1024)(file_label)


def _refusal(problem: str) -> RefusedError:
    return RefusedError(Reason.INVALID, problem)


class _TableReader(ABC):
    def __init__(self, grid: Grid, header: list[str], cells: CellReader) -> None:
        """`header` has our names for the columns that the settings name."""
        self._grid, self._header, self._cells = grid, header, cells
        self._named_width = max(index for index, column in enumerate(grid.header) if column.strip()) + 1

    def _fail(self, problem: str) -> StreamALError:
        return StreamALError(f"line {self._grid.header_line}: {problem}")

    def _each(self, rows: Iterable[GridRow | Rejected]) -> Iterator[ItemWithRow]:
        width = len(self._header)
        for row in rows:
            if isinstance(row, Rejected):
                yield row, None
                continue
            line, content = row
            cells = self._grid.cells(content)
            # The header comes again where files were joined.
            if not any(map(str.strip, cells)) or cells == self._grid.header:
                continue
            try:
                if self._grid.delimiter and any(map(str.strip, cells[width:])):
                    raise self._wrong_width(cells)
                for item in self._read(line, cells):
                    yield item, content
            except RefusedError as error:
                yield Rejected(line, str(error)), content
            except StreamALError as error:
                raise StreamALError(f"line {line}: {error}") from None

    def _wrong_width(self, cells: list[str]) -> RefusedError:
        return _refusal(f"the row has {len(cells)} cells, and the header {self._named_width}")

    @abstractmethod
    def _read(self, line: int, cells: list[str]) -> list[Item]: ...


class LogReader(_TableReader):
    def __init__(self, grid: Grid, header: list[str], rows: LogRows, cells: CellReader) -> None:
        super().__init__(grid, header, cells)
        self._rows = rows
        self._names = {rows.places.get("stream"), rows.places.get("machine")}  # These may be called "NA".
        self._speed = rows.places.get("speed")
        self._signals = {rows.places[signal] for signal in SIGNALS if signal in rows.places}

    def fits(self, messages: MessageReader) -> bool:
        places = self._rows.places
        rows = self._grid.sample if messages.sources_of("") else []
        sample = (self._rows.message(self._row(cells)) for _, cells in rows)
        found = (event for message in sample for event in messages.by_sources(message, NO_RECORD))
        if any(isinstance(event, StateEvent) and has_state(event) for event in found):
            return True
        if self._rows.is_partial_log:
            self._rows.assume_the_rest()
        elif "machine" not in places or "state" not in places:
            self._rows.note_unread_intervals()
            return False
        if "timestamp" not in places:
            raise self._fail("a log of machine states needs a timestamp column")
        roles = list(map(role_of, self._header))
        for role in ("timestamp", "machine", "state", "label", "stream"):
            if roles.count(role) > 1:
                raise self._fail(f"two columns are named {role}")
        return True

    def entries(self) -> Iterator[ItemWithRow]:
        return self._each(self._grid.rows)

    def _row(self, cells: list[str]) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for column, cell in zip(self._header, cells, strict=False):
            if column and ((text := cell.strip()).lower() not in NOT_AVAILABLE or column in self._names):
                row[column] = cell if type(cell) is StoredNumber else text
        row.pop("features", None)
        return row

    def _is_unfilled(self, row: dict[str, Any]) -> bool:
        """A row of a form that nobody has filled in. Its formulas give zeros, errors or a week's number."""
        places = self._rows.places
        if "timestamp" not in places or not UNFILLED.fullmatch(row.get(places["timestamp"], "")):
            return False
        roles = ["date", "end", "duration", "state", "code", "label", "reason"]
        roles += ["machine"] * (not self._rows.are_intervals and row.get(places["timestamp"]) == "0")
        return all(UNFILLED.fullmatch(row.get(places[role], "")) for role in roles if role in places)

    def _read(self, line: int, cells: list[str]) -> list[Item]:
        named = dict(zip(self._header, cells, strict=False))
        return self._rows.read_once(line, named, lambda: self._read_new(line, cells))

    def _read_new(self, line: int, cells: list[str]) -> list[Item]:
        row = self._row(cells)
        if self._is_unfilled(row):
            return []
        self._rows.fill_date(line, row)
        if "state" in self._rows.places and not row.keys() & self._signals:
            raise _refusal("state: missing")
        if self._speed in row:
            try:
                row[self._speed] = self._cells.value(row[self._speed])
            except StreamALError as error:  # The states are worth reading without it.
                del row[self._speed]
                self._rows.warn("some speeds are left out", f"line {line}: {error}")
        return self._rows.read(line, self._rows.message(row), NO_RECORD)


class RowReader(_TableReader):
    """Every named column but label, id, stream and timestamp is a feature."""

    def __init__(self, grid: Grid, header: list[str], cells: CellReader, times: TimeReader) -> None:
        super().__init__(grid, header, cells)
        self._times = times
        self._roles: dict[str, int] = {}
        features: dict[str, int] = {}
        for index, column in enumerate(self._header):
            if (role := role_of(column)) in self._roles:
                raise self._fail(f"two columns are named {role}")
            if role in ROW_ROLES:
                self._roles[role] = index
            elif len(column) > limits.NAME_LENGTH:
                raise self._fail(f"the name {shown(column)} is longer than {limits.NAME_LENGTH} characters")
            elif column:
                features[f"{column}.{index + 1}" if column in features else name(column, "column")] = index
        if not features:
            raise self._fail(f"the table has no feature column, only {shown(self._header)}")
        if len(features) > limits.FEATURES:
            raise self._fail(f"the table has {len(features)} features; the limit is {limits.FEATURES}")
        if not self._roles and any(is_number(column) and not column.isdigit() for column in features):
            raise self._fail(f"expected a header that names the columns, got {shown(self._header)}")
        self._names, self._places = tuple(features), list(features.values())
        self._kinds: list[type] = [np.int64, np.float64]  # Whole numbers are parsed five times as fast.
        self._first = True
        self._numeric = {column for column, place in features.items() if _mostly_numbers(grid.sample, place)}

    def entries(self) -> Iterator[ItemWithRow]:
        while block := list(islice(self._grid.rows, BLOCK_ROWS)):
            lines = [(row[0], row[1]) for row in block if type(row) is tuple and isinstance(row[1], str)]
            texts = [text for _, text in lines]
            numbers = self._numbers(texts) if len(lines) == len(block) else None
            if numbers is None:
                yield from self._each(block)
                continue
            self._first = False
            for (line, text), roles, vector in zip(lines, self._role_cells(texts), numbers, strict=True):
                try:
                    entry = self._entry(line, roles, NumericRow(self._names, vector))
                except StreamALError:
                    entry = None
                if entry and (entry.label or not TOTAL.match(text)):
                    yield entry, text
                else:
                    yield from self._each([(line, text)])  # The slow path reports what is wrong.

    def _numbers(self, lines: list[str]) -> Matrix | None:
        """The features of many rows in one step, if they are all plain numbers."""
        delimiter, separators = self._grid.delimiter, len(self._header) - 1
        if not delimiter or not separators or not self._cells.points_are_decimal:
            return None
        if any(line.count(delimiter) != separators for line in lines):
            return None
        for kind in list(self._kinds):
            try:
                read: Matrix = np.loadtxt(lines, kind, None, delimiter, usecols=self._places, ndmin=2)
            except ValueError:
                self._kinds = [np.float64]
                continue
            numbers = read.astype(np.float64, copy=False)
            numbers[np.abs(numbers) > limits.MAGNITUDE] = np.nan
            return numbers
        return None

    def _role_cells(self, lines: list[str]) -> list[dict[str, str]]:
        """The cells that are not features, each cut from the nearer end of its line."""
        delimiter, width = self._grid.delimiter, len(self._header)
        rows: list[dict[str, str]] = [{} for _ in lines]
        for role, index in self._roles.items():
            cut, cuts, part = (
                (str.split, index + 1, index) if 2 * index < width else (str.rsplit, width - index, 1)
            )
            for row, line in zip(rows, lines, strict=True):
                row[role] = cut(line, delimiter, cuts)[part]
        return rows

    def _read(self, line: int, cells: list[str]) -> list[Item]:
        if len(cells) < self._named_width:
            if self._grid.delimiter:  # We cannot tell which cell is missing, so the columns may be shifted.
                raise self._wrong_width(cells)
            cells = cells + [""] * self._named_width
        roles = {role: cells[index] for role, index in self._roles.items()}
        first, self._first = self._first, False
        if _label(roles.get("label")) is None:
            self._check_is_data(cells, first)
        known = self._cells
        values = [
            bounded(float(cell)) if type(cell) is StoredNumber else known[cell]
            for cell in map(cells.__getitem__, self._places)
        ]
        if str not in set(map(type, values)):
            return [self._entry(line, roles, NumericRow(self._names, np.array(values, np.float64)))]
        row = dict(zip(self._names, values, strict=True))
        for column in sorted(column for column in self._numeric if isinstance(row[column], str)):
            self._numeric.remove(column)
            log.warning(
                "line %d: column %s holds numbers, but %s is not a number; such text is read as a category",
                *(line, shown(column), shown(row[column])),
            )
        return [self._entry(line, roles, row)]

    def _check_is_data(self, cells: list[str], first: bool) -> None:
        if TOTAL.match(",".join(cells)):
            raise _refusal("a row of totals")
        pairs = zip(self._names, self._places, strict=True)
        measures = [cells[place] for column, place in pairs if column in self._numeric] if first else []
        if any(map(str.strip, measures)) and not any(type(self._cells[cell]) is float for cell in measures):
            raise _refusal("a row of units, with no number and no label")

    def _entry(self, line: int, roles: dict[str, str], row: Mapping[str, Value]) -> Entry:
        event = FeatureEvent(features=row)
        if "stream" in roles:
            event.stream = optional_name(roles["stream"], "stream") or DEFAULT_STREAM
        if "id" in roles:
            event.id = optional_name(roles["id"], "id", limits.ID_LENGTH)
        if "timestamp" in roles and (time := roles["timestamp"].strip()).lower() not in NOT_AVAILABLE:
            event.timestamp = self._times.read(time, event.stream)
        return tuple.__new__(Entry, (line, event, _label(roles.get("label"))))


def _mostly_numbers(sample: list[tuple[int, list[str]]], place: int) -> bool:
    cells = [row[place] for _, row in sample[:9] if place < len(row) and row[place].strip()]
    return 3 * sum(map(is_number, cells)) >= 2 * len(cells) > 0
