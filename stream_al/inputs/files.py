"""Opens a file by what it holds, and settles what its values leave open."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from zoneinfo import ZoneInfo

from stream_al import limits
from stream_al.errors import StreamALError
from stream_al.inputs import json_lines
from stream_al.inputs.decoder import Decoder
from stream_al.inputs.grids import Grid, sheet_grid, text_grid
from stream_al.inputs.numbers import CellReader, Mark, proven_mark
from stream_al.inputs.records import Entry, Rejected, Row, ZoneOf
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.states import TABLES
from stream_al.inputs.tables import TableReader
from stream_al.inputs.times import DateOrder, TimeReader, ambiguous_date, proven_order
from stream_al.inputs.values import shown

PROGRESS_ROWS = 500


@dataclass(slots=True)
class Table:
    """A whole table, with its header and cells as written."""

    header: list[str]
    rows: list[Row]
    rejected: list[Rejected]


def read_file(
    path: Path, settings: InputSettings, zone_of: ZoneOf, progress: Callable[[float], None] | None = None
) -> Iterator[Entry | Rejected]:
    """The file's events in order. `progress` is told the share of the file that has been read."""
    reading = _Reading(path, settings, zone_of)
    with _named(path), _opened(path, settings) as (content, share):
        items: Iterator[Entry | Rejected]
        if isinstance(content, Grid):
            items = (
                item if isinstance(item, Rejected) else item[0] for item in reading.table(content).entries()
            )
        else:
            decoder = Decoder(settings, zone_of, reading.times)
            items = json_lines.entries(content, decoder, bool(settings.sources))
        for count, item in enumerate(items, 1):
            yield item
            if progress and count % PROGRESS_ROWS == 0:
                progress(share())
    if progress:
        progress(1.0)


def read_table(path: Path, settings: InputSettings, zone_of: ZoneOf = lambda _: ZoneInfo("UTC")) -> Table:
    with _named(path), _opened(path, settings) as (grid, _):
        if not isinstance(grid, Grid):
            raise StreamALError("expected a table")
        table = Table(grid.header, [], [])
        for item in _Reading(path, settings, zone_of).table(grid).entries():
            if isinstance(item, Rejected):
                table.rejected.append(item)
            else:
                entry, content = item
                cells = (grid.cells(content) + [""] * len(grid.header))[: len(grid.header)]
                table.rows.append(Row(entry.line, cells, entry))
        return table


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except (StreamALError, OSError, EOFError, zlib.error, UnicodeError) as error:
        raise StreamALError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def _opened(
    path: Path, settings: InputSettings
) -> Iterator[tuple[Grid | Iterator[str], Callable[[], float]]]:
    """A table, or the lines of a JSON Lines file; and a function that tells how much has been read."""
    with path.open("rb") as file:
        size = path.stat().st_size

        def share() -> float:
            return min(file.tell() / size, 1.0) if size else 0.0

        magic = file.peek(4)
        if magic.startswith(b"PK\3\4"):
            yield sheet_grid(file, settings.sheet), share
            return
        if magic.startswith(b"\xd0\xcf\x11\xe0"):
            raise StreamALError("an old or password-protected Excel file; save it as xlsx or CSV")
        data = gzip.GzipFile(fileobj=file) if magic.startswith(b"\x1f\x8b") else file
        lines = _lines(io.TextIOWrapper(data, settings.encoding, "surrogateescape"))
        head = list(islice(lines, 5))
        lines = chain(head, lines)
        yield lines if any(line.lstrip().startswith("{") for line in head) else text_grid(lines), share


def _lines(text: io.TextIOBase) -> Iterator[str]:
    """Lines without their ends. Of an overlong one, only enough to show that it is."""
    while line := text.readline(limits.MESSAGE_BYTES + 2):
        yield line.removesuffix("\n").removeprefix("\ufeff")
        while line and not line.endswith("\n"):
            line = text.readline(limits.MESSAGE_BYTES)


class _Reading:
    def __init__(self, path: Path, settings: InputSettings, zone_of: ZoneOf) -> None:
        self._path, self._settings = path, settings
        self.times = TimeReader(zone_of, settings.time_unit, self._order_of)

    def table(self, grid: Grid) -> TableReader:
        settings = self._settings
        tables = [source.table(settings.state_table) for source in settings.sources]
        states = next((table for table in tables if table.codes), TABLES[settings.state_table])
        points = settings.decimal_mark == "point" or (grid.delimiter != ";" and not settings.decimal_mark)
        return TableReader(grid, CellReader(self._mark_of, points or not grid.delimiter), self.times, states)

    def _texts(self) -> Iterator[str]:
        with _opened(self._path, self._settings) as (grid, _):
            if isinstance(grid, Grid):
                for row in grid.rows:
                    if not isinstance(row, Rejected):
                        yield from grid.cells(row[1])

    @cached_property
    def _order(self) -> DateOrder | None:
        return self._settings.date_order or next(filter(None, map(proven_order, self._texts())), None)

    @cached_property
    def _mark(self) -> Mark | None:
        return self._settings.decimal_mark or next(filter(None, map(proven_mark, self._texts())), None)

    def _order_of(self, date: str) -> DateOrder:
        if self._order is None:
            raise StreamALError(str(ambiguous_date(date)))
        return self._order

    def _mark_of(self, number: str) -> Mark:
        if self._mark is None:
            raise StreamALError(
                f"{shown(number)} can be read in two ways; set --decimal-mark to point or comma"
            )
        return self._mark
