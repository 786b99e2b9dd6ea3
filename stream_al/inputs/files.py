"""Opens a file by what it holds, whatever its name, and hands it to the reader for that."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from stream_al import limits
from stream_al.errors import StreamALError
from stream_al.inputs import json_lines
from stream_al.inputs.ambiguity import FileTimes, cell_reader, check_time_unit
from stream_al.inputs.decoder import MessageReader
from stream_al.inputs.grids import Grid, role_of, sheet_grid, text_grid
from stream_al.inputs.records import Entry, Rejected, Row, ZoneOf
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.states import TABLES
from stream_al.inputs.tables import LogReader, RowReader
from stream_al.names import as_text

Content = Grid | Iterator[str]  # A table, or the lines of a JSON Lines file.

JSON_LINE = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
JSON_DOCUMENT = re.compile(r"\s*(?:\[|\{|\[\s*\{.*[^\]\s])\s*")
PROGRESS_ROWS = 500


@dataclass(slots=True)
class Table:
    """A whole table, with its header and cells as written."""

    header: list[str]
    rows: list[Row]
    rejected: list[Rejected]
    delimiter: str = ","


def read_file(
    path: Path, settings: InputSettings, zone_of: ZoneOf, progress: Callable[[float], None] | None = None
) -> Iterator[Entry | Rejected]:
    """The file's events in order. `progress` is told the share of the file that has been read."""
    with _named(path), _opened(path, settings) as (content, share):
        for count, item in enumerate(_entries(content, path, settings, zone_of), 1):
            yield item if isinstance(item, Rejected) else item[0]
            if progress and count % PROGRESS_ROWS == 0:
                progress(share())
    if progress:
        progress(1.0)


def read_table(path: Path, settings: InputSettings, zone_of: ZoneOf = lambda _: ZoneInfo("UTC")) -> Table:
    """Read a whole file. For JSON Lines, the columns are the objects' keys and the keys of `features`."""
    with _named(path), _opened(path, settings) as (content, _):
        items = list(_entries(content, path, settings, zone_of))
    rejected = [item for item in items if isinstance(item, Rejected)]
    read = [item for item in items if not isinstance(item, Rejected)]
    if isinstance(content, Grid):
        width = len(content.header)
        rows = [Row(entry.line, (content.cells(row) + [""] * width)[:width], entry) for entry, row in read]
        return Table(content.header, rows, rejected, content.delimiter or ",")
    spread = [(entry, _spread(message)) for entry, message in read]
    header = list(dict.fromkeys(key for _, cells in spread for key in cells))
    rows = [Row(entry.line, [cells.get(key, "") for key in header], entry) for entry, cells in spread]
    return Table(header, rows, rejected)


def _spread(message: Any) -> dict[str, str]:
    if not isinstance(message, dict):
        return {}
    row = message.get("features")
    values = message | (row if isinstance(row, dict) else {})
    return {key: as_text(value) or "" for key, value in values.items() if key != "features"}


def _entries(
    content: Content, path: Path, settings: InputSettings, zone_of: ZoneOf
) -> Iterator[tuple[Entry, Any] | Rejected]:
    def texts() -> Iterator[str]:
        return (text for _, cells in _again(path, settings, content) for text in cells)

    times = FileTimes(zone_of, settings, texts)
    tables = (source.table(settings.state_table) for source in settings.sources)
    table = next((table for table in tables if table.codes), TABLES[settings.state_table])
    messages = MessageReader(settings, times, table)
    if not isinstance(content, Grid):
        return json_lines.entries(content, messages)
    roles = [role_of(column) for column in content.header]
    if "timestamp" in roles and settings.time_unit == "auto":
        place = roles.index("timestamp")
        # The sample nearly always decides, so the file is seldom read twice.
        rows = chain(content.sample, _again(path, settings, content))
        check_time_unit((line, row[place]) for line, row in rows if row[place:] and row[place].strip())
    log = LogReader(content, messages)
    return (
        log.entries()
        if log.fits()
        else RowReader(content, cell_reader(content, settings, texts), times).entries()
    )


def _again(path: Path, settings: InputSettings, first: Content) -> Iterator[tuple[int, list[str]]]:
    """Read the texts of each line again. A pipe cannot be read twice, so it gives only its first rows."""
    if not path.is_file():
        yield from first.sample if isinstance(first, Grid) else ()
        return
    with _opened(path, settings) as (content, _):
        if isinstance(content, Grid):
            yield from (
                (row[0], content.cells(row[1])) for row in content.rows if not isinstance(row, Rejected)
            )
        else:
            yield from enumerate((line.split('"') for line in content), 1)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except (StreamALError, OSError, EOFError, zlib.error, UnicodeError) as error:
        raise StreamALError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def _opened(path: Path, settings: InputSettings) -> Iterator[tuple[Content, Callable[[], float]]]:
    """What the file holds, and a function that tells how much of it has been read."""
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
        with io.TextIOWrapper(data, settings.encoding, "surrogateescape") as text:
            yield _text_content(_lines(text)), share


def _text_content(lines: Iterator[str]) -> Content:
    head = list(islice(lines, 5))
    if head and JSON_DOCUMENT.fullmatch(head[0]):
        raise StreamALError("line 1: expected one JSON object a line; `jq -c '.[]'` makes that of a list")
    lines = chain(head, lines)
    return lines if any(map(JSON_LINE.match, head)) else text_grid(lines)


def _lines(text: io.TextIOBase) -> Iterator[str]:
    """Lines without their line endings. A line that is too long is cut just past the limit."""
    while line := text.readline(limits.MESSAGE_BYTES + 2):
        yield line.removesuffix("\n").removeprefix("\ufeff")
        while line and not line.endswith("\n"):
            line = text.readline(limits.MESSAGE_BYTES)
