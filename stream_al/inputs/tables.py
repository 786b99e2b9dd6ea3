"""The rows of a table as events: rows of features, or a log of machine states."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from stream_al import limits
from stream_al.arrays import Matrix
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs.grids import ROLES, Grid, GridRow, role_of
from stream_al.inputs.numbers import CellReader
from stream_al.inputs.records import Entry, RawRecord, Rejected
from stream_al.inputs.shapes import read_event
from stream_al.inputs.states import StateTable
from stream_al.inputs.times import TimeReader
from stream_al.inputs.values import NOT_AVAILABLE, PLAIN_NUMBER, file_label, name, optional_name, shown
from stream_al.messages import DEFAULT_STREAM, FeatureEvent, NumericRow, Value

FEATURE_ROLES = ROLES[:4]
LOG_TIME_COLUMNS = ("time", "ts", "datetime", "date time")
TOTALS = frozenset(["total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt"])
BLOCK_ROWS = 128
NO_RECORD = RawRecord(None)


class TableReader:
    def __init__(self, grid: Grid, cells: CellReader, times: TimeReader, states: StateTable) -> None:
        self._grid, self._cells, self._times, self._states = grid, cells, times, states
        self._header = [column.strip() for column in grid.header]
        self._width = len(self._header)
        self._named_width = max(index for index, column in enumerate(self._header) if column) + 1
        self._is_log = {"machine", "state"} <= set(map(role_of, self._header))
        self.roles: dict[str, int] = {}
        self.features: dict[str, int] = {}
        try:
            self._assign_columns()
        except StreamALError as error:
            raise StreamALError(f"line {grid.header_line}: {error}") from None
        self._names = tuple(self.features)

    def _assign_columns(self) -> None:
        for index, column in enumerate(self._header):
            role = role_of(column)
            if role in self.roles:
                raise StreamALError(f"two columns are named {role}")
            if role and (self._is_log or role in FEATURE_ROLES):
                self.roles[role] = index
            elif column and not self._is_log:
                column = name(column, "a column's name")
                self.features[f"{column}.{index + 1}" if column in self.features else column] = index
        if self._is_log:
            self._find_time_column()
        elif not self.features:
            raise StreamALError(f"the table has no feature column, only {shown(self._header)}")
        elif len(self.features) > limits.FEATURES:
            raise StreamALError(
                f"the table has {len(self.features)} features; the limit is {limits.FEATURES}"
            )
        elif not self.roles and any(
            "." in column and PLAIN_NUMBER.fullmatch(column) for column in self.features
        ):
            raise StreamALError(f"expected a header that names the columns, got {shown(self._header)}")

    def _find_time_column(self) -> None:
        times = [index for index, column in enumerate(self._header) if column.casefold() in LOG_TIME_COLUMNS]
        if "timestamp" not in self.roles and not times:
            raise StreamALError("a log of machine states needs a timestamp column")
        self.roles.setdefault("timestamp", times[0] if times else 0)

    def entries(self) -> Iterator[tuple[Entry, str | list[str]] | Rejected]:
        """Each entry with the row that it came from."""
        while block := list(islice(self._grid.rows, BLOCK_ROWS)):
            numbers = self._numbers(block)
            for index, row in enumerate(block):
                if isinstance(row, Rejected):
                    yield row
                    continue
                line, content = row
                try:
                    if numbers is None:
                        entry = self._read(line, self._grid.cells(content))
                    else:
                        entry = self._entry(
                            line, self._ends(content), NumericRow(self._names, numbers[index])
                        )
                except RefusedError as error:
                    yield Rejected(line, str(error))
                except StreamALError as error:
                    raise StreamALError(f"line {line}: {error}") from None
                else:
                    if entry:
                        yield entry, content

    def _numbers(self, block: list[GridRow | Rejected]) -> Matrix | None:
        """The features of a block in one step, if they are all plain numbers."""
        delimiter = self._grid.delimiter
        if not self.features or not delimiter or not self._cells.points_are_decimal:
            return None
        if self._named_width < self._width:
            return None
        lines = [
            row[1]
            for row in block
            if not isinstance(row, Rejected)
            and isinstance(row[1], str)
            and row[1].count(delimiter) == self._width - 1
        ]
        if len(lines) < len(block) or self._width == 1:
            return None
        columns = list(self.features.values())
        try:
            numbers = np.loadtxt(lines, delimiter=delimiter, usecols=columns, comments=None, ndmin=2)
        except ValueError:
            return None
        numbers[np.abs(numbers) > limits.MAGNITUDE] = np.nan
        return numbers

    def _ends(self, row: str | list[str]) -> dict[str, str]:
        """The cells that are not features, cut from the nearer end of the line."""
        assert isinstance(row, str)
        delimiter, width = self._grid.delimiter, self._width
        return {
            role: row.split(delimiter, index + 1)[index]
            if 2 * index < width
            else row.rsplit(delimiter, width - index)[1]
            for role, index in self.roles.items()
        }

    def _read(self, line: int, cells: list[str]) -> Entry | None:
        cells = [cell.strip() for cell in cells]
        if not any(cells) or cells == self._header:
            return None
        # A short row of features may have lost any cell, and the rest would slip into the wrong columns.
        short = len(cells) < self._named_width and self._grid.delimiter and not self._is_log
        if short or any(cells[self._width if self._grid.delimiter else len(cells) :]):
            raise invalid_row(f"the row has {len(cells)} cells, and the header {self._named_width}")
        cells += [""] * (self._width - len(cells))
        roles = {role: cells[index] for role, index in self.roles.items()}
        if self._is_log:
            event = read_event(roles, NO_RECORD, self._times, self._states)
            return Entry(line, event, file_label(roles.get("label")))
        read = self._cells.read
        row = {column: read(cells[index], column) for column, index in self.features.items()}
        if any(isinstance(value, str) for value in row.values()):
            return self._entry(line, roles, row)
        return self._entry(line, roles, NumericRow(self._names, np.array(list(row.values()), dtype=float)))

    def _entry(self, line: int, roles: dict[str, str], row: dict[str, Value] | NumericRow) -> Entry:
        event = FeatureEvent(features=row)
        if "stream" in roles:
            event.stream = optional_name(roles["stream"], "stream") or DEFAULT_STREAM
        if "id" in roles:
            event.id = optional_name(roles["id"], "id", limits.ID_LENGTH)
        if "timestamp" in roles and (time := roles["timestamp"].strip()).lower() not in NOT_AVAILABLE:
            event.timestamp = self._times.read(time, event.stream)
        return Entry(line, event, file_label(roles.get("label")))


def invalid_row(problem: str) -> RefusedError:
    return RefusedError(Reason.INVALID, problem)
