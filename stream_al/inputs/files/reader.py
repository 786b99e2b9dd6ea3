"""Opens a file by what it holds, whatever its name, and hands it to the reader for that."""

import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from stream_al import limits
from stream_al.errors import StreamALError
from stream_al.inputs.account import Account, explained
from stream_al.inputs.events.reader import MessageReader
from stream_al.inputs.files.ambiguity import cell_reader, check_time_unit
from stream_al.inputs.files.grids import Grid, GridRow, role_of, sheet_grid, text_grid
from stream_al.inputs.files.json_lines import FileMessage, MessageFile, parsed
from stream_al.inputs.files.tables import LogReader, RowReader, number
from stream_al.inputs.logs.clock_changes import ClockChanges
from stream_al.inputs.logs.clocks import ClockReader
from stream_al.inputs.logs.columns import check_present, renamed, squeezed
from stream_al.inputs.logs.odd_rows import OddRows
from stream_al.inputs.logs.order import SAMPLE, is_newest_first
from stream_al.inputs.logs.readings import Chooser, Reading, config_line
from stream_al.inputs.logs.rows import Item, LogRows
from stream_al.inputs.logs.spans import Spans
from stream_al.inputs.records import NO_RECORD, Entry, Ignored, Rejected, Row, ZoneOf
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.values.basic import scalar
from stream_al.inputs.values.file_times import FileTimes
from stream_al.inputs.values.states import TABLES
from stream_al.messages import Value
from stream_al.names import as_text

log = logging.getLogger(__name__)

Content = Grid | Iterator[FileMessage | Rejected]

JSON_LINE = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
JSON_DOCUMENT = re.compile(r"\s*(?:\[|\{|\[\s*\{.*[^\]\s])\s*")
UNDECODED = re.compile("[\ud800-\udfff]")
PROGRESS_ROWS = 500


@dataclass(slots=True)
class Table:
    """A whole table, with its header and cells as written."""

    header: list[str]
    rows: list[Row]
    rejected: list[Rejected]
    delimiter: str = ","
    names: list[str] = field(default_factory=list)  # The header, with our names where the settings give one.


def read_file(
    path: Path,
    settings: InputSettings,
    zone_of: ZoneOf,
    progress: Callable[[float], None] | None = None,
    account: Account | None = None,
) -> Iterator[Entry | Rejected]:
    """The file's events in order. `progress` is told the share of the file that has been read.

    Records that hold nothing to use are counted in `account` or, without one, named in a warning.
    """
    counted = Account() if account is None else account
    for item in read_items(path, settings, zone_of, progress=progress):
        if isinstance(item, Ignored):
            counted.ignore(item.reason)
        else:
            yield item
    if account is None and counted.ignored:
        log.warning("%s: ignored %s", path, "; ".join(explained(counted.ignored)))


def read_items(
    path: Path,
    settings: InputSettings,
    zone_of: ZoneOf,
    *,
    progress: Callable[[float], None] | None = None,
    unread: dict[str, None] | None = None,
    readings: list[Reading] | None = None,
    most: int | None = None,
) -> Iterator[Item]:
    """What each of the first `most` records is.

    `unread` collects the fields that are not used, and `readings` the choices.
    """
    with _named(path), _opened(path, settings) as (content, share):
        settings = _chosen(content, path, settings, readings)
        for count, item in enumerate(_entries(content, path, settings, zone_of, unread, most), 1):
            yield item if isinstance(item, Rejected | Ignored) else item[0]
            if progress and count % PROGRESS_ROWS == 0:
                progress(share())
    if progress:
        progress(1.0)


def read_table(path: Path, settings: InputSettings, zone_of: ZoneOf = lambda _: ZoneInfo("UTC")) -> Table:
    """Read a whole file. For JSON Lines, the columns are the objects' keys and the keys of `features`.

    Each label is its cell alone, with no reason joined to it, so that it can be written back.
    """
    settings = settings.model_copy(
        update={"reason_column": None, "columns": settings.columns | {"reason": ""}}
    )
    with _named(path), _opened(path, settings) as (content, _):
        items = list(_entries(content, path, settings, zone_of))
    rejected = [item for item in items if isinstance(item, Rejected)]
    read = [item for item in items if not isinstance(item, Rejected | Ignored)]
    if isinstance(content, Grid):
        width = len(content.header)
        rows = [Row(entry.line, (content.cells(row) + [""] * width)[:width], entry) for entry, row in read]
        return Table(content.header, rows, rejected, content.delimiter or ",", content.names)
    spread = [(entry, _spread(message)) for entry, message in read]
    header = list(dict.fromkeys(key for _, cells in spread for key in cells))
    rows = [Row(entry.line, [cells.get(key, "") for key in header], entry) for entry, cells in spread]
    return Table(header, rows, rejected, names=header)


def _spread(message: Any) -> dict[str, str]:
    if not isinstance(message, dict):
        return {}
    row = message.get("features")
    values = message | (row if isinstance(row, dict) else {})
    return {key: as_text(value) or "" for key, value in values.items() if key != "features"}


def _chosen(
    content: Content, path: Path, settings: InputSettings, readings: list[Reading] | None
) -> InputSettings:
    """The settings with the file's own choices. Without `readings`, doubtful ones get a warning."""

    def rows() -> Iterator[dict[str, Any]]:
        sample = content.sample if isinstance(content, Grid) else []  # A workbook is slow to open again.
        rest = islice(_rows_again(path, settings, content), len(sample), None)
        for row in chain(sample, rest):
            if isinstance(row, FileMessage):
                is_flat = isinstance(row.message, dict) and "features" not in row.message
                yield row.message if is_flat and row.record is NO_RECORD else {}
            elif isinstance(content, Grid):
                yield dict(zip(content.header, content.cells(row[1]), strict=False))

    keys = (key for row in islice(rows(), 20) for key in row)
    header = content.header if isinstance(content, Grid) else list(dict.fromkeys(keys))
    clocks = ClockReader(lambda: (str(value) for row in rows() for value in row.values()))
    chooser = Chooser(header, rows, settings, clocks)
    chooser.choose()
    if readings is None:
        for reading in chooser.warnings:
            log.warning("%s", reading)
    else:
        if isinstance(content, Grid) and (others := content.sheets[1:]):
            chosen = f"the sheet {content.sheets[0]!r} is read, and not {', '.join(map(repr, others))}"
            readings.append(Reading(chosen, "For another", [config_line("sheet", others[0])]))
        readings += chooser.warnings + chooser.readings
    _with_names(content, chooser.settings)
    return chooser.settings


def _entries(
    content: Content,
    path: Path,
    settings: InputSettings,
    zone_of: ZoneOf,
    unread: dict[str, None] | None = None,
    most: int | None = None,
) -> Iterator[tuple[Entry, Any] | Rejected | Ignored]:
    def texts() -> Iterator[str]:
        return (text for _, cells in _again(path, settings, content) for text in cells)

    times = FileTimes(
        zone_of,
        settings.time_unit,
        settings.date_order,
        texts,
        lambda: _is_newest_first(path, settings, content),
    )
    tables = (source.table(settings.state_table) for source in settings.sources)
    table = next((table for table in tables if table.codes), TABLES[settings.state_table])
    messages = MessageReader(settings, times, table)
    odd, clocks = OddRows(settings.lead), ClockReader(texts)

    def log_rows(header: Sequence[str], number: Callable[[Any], Value] = scalar) -> LogRows:
        return LogRows(header, settings, messages, Spans(settings, times, clocks, number, odd), odd)

    if isinstance(content, Grid):
        cells = cell_reader(content, settings, texts)
        header = [name.strip() for name in content.names]
        rows = log_rows(header, lambda cell: number(cell, cells))
        reader = LogReader(content, rows, cells)
        is_log = reader.fits(messages)
        if not is_log and len(settings.columns_of("label")) > 1:
            raise StreamALError("only a log's label can be made of several columns, and this is a table")
        time = rows.places.get("date") or rows.places.get("timestamp") if is_log else None
        for place, name in enumerate(header):
            if settings.time_unit == "auto" and (name == time or role_of(name) == "timestamp"):
                _check_time_unit(content, place, path, settings)
        items = reader.entries() if is_log else RowReader(content, cells, times).entries()
    else:
        file = MessageFile(settings, messages, log_rows)
        items = file.entries(file.sample(content))
    times.restart()  # The sample has been read once already.
    messages.read_in_order()
    messages.unread = unread
    changes = ClockChanges(settings.lead)
    for item in islice(items, most):
        if times.assumes_utc and not isinstance(item, Rejected | Ignored):
            changes.check(item[0], is_mixed=times.has_zoned)
        yield item
    for warning in odd.warnings():
        log.warning("%s", warning)
    for node, counts in messages.missed.items():
        if len(counts) == 1 and counts.total():  # Across partitions, the order is not known.
            log.warning("edge node %r: gaps in `seq` show that %d messages are missing", node, counts.total())
    for day in times.undecided_days():
        log.warning(
            "the clocks went back on %s, and the rows' order does not tell which of the two hours "
            "some of them lie in: they may be one hour off",
            day,
        )


def _check_time_unit(grid: Grid, place: int, path: Path, settings: InputSettings) -> None:
    # The sample nearly always decides, so the file is seldom read twice.
    rows = chain(grid.sample, _again(path, settings, grid))
    check_time_unit((line, row[place]) for line, row in rows if row[place:] and row[place].strip())


def _is_newest_first(path: Path, settings: InputSettings, first: Content) -> bool:
    """Reads the start of the file again in UTC, where no hour repeats. A pipe has only its sample."""
    with ExitStack() as stack:
        if path.is_file():
            content, _ = stack.enter_context(_opened(path, settings))
        elif isinstance(first, Grid):
            content = replace(first, rows=iter(first.sample))
        else:
            return False
        items = islice(_entries(content, path, settings, lambda _: ZoneInfo("UTC")), SAMPLE)
        return is_newest_first([item[0] for item in items if not isinstance(item, Rejected | Ignored)])


def _rows_again(path: Path, settings: InputSettings, first: Content) -> Iterator[GridRow | FileMessage]:
    """A pipe cannot be read twice, so it gives only its first rows."""
    if not path.is_file():
        yield from first.sample if isinstance(first, Grid) else ()
        return
    with _opened(path, settings) as (content, _):
        rows = content.rows if isinstance(content, Grid) else content
        yield from (row for row in rows if not isinstance(row, Rejected))


def _again(path: Path, settings: InputSettings, first: Content) -> Iterator[tuple[int, list[str]]]:
    """Read the texts of each line again."""
    for row in _rows_again(path, settings, first):
        if isinstance(row, FileMessage):
            yield row.number, json.dumps(row.message).split('"')
        elif isinstance(first, Grid):
            yield row[0], first.cells(row[1])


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
        named = {squeezed(column) for column in settings.named_columns.values() if column}
        data: Any = gzip.GzipFile(fileobj=file) if magic.startswith(b"\x1f\x8b") else file
        if data.peek(4).startswith(b"Obj\1"):
            from stream_al.inputs.formats.avro import file_messages

            yield (FileMessage(*numbered) for numbered in enumerate(file_messages(data), 1)), share
            return
        if magic.startswith(b"PK\3\4"):
            yield _with_names(sheet_grid(file, settings.sheet, named), settings), share
            return
        if magic.startswith(b"\xd0\xcf\x11\xe0"):
            raise StreamALError("an old or password-protected Excel file; save it as xlsx or CSV")
        with io.TextIOWrapper(data, settings.encoding, "surrogateescape") as text:
            yield _with_names(_text_content(_lines(text), named), settings), share


def _with_names(content: Content, settings: InputSettings) -> Content:
    if isinstance(content, Grid):
        named = settings.named_columns
        check_present(content.header, [column for role in named for column in settings.columns_of(role)])
        content.names = renamed(content.header, named)
    return content


def _text_content(lines: Iterator[str], named: set[str]) -> Content:
    head = list(islice(lines, 5))
    if head and JSON_DOCUMENT.fullmatch(head[0]):
        raise StreamALError("line 1: expected one JSON object a line; `jq -c '.[]'` makes that of a list")
    lines = chain(head, lines)
    return parsed(lines) if any(map(JSON_LINE.match, head)) else text_grid(lines, named)


def _lines(text: io.TextIOBase) -> Iterator[str]:
    """Lines without their line endings. A line that is too long is cut just past the limit."""
    number = 0
    while line := text.readline(limits.MESSAGE_BYTES + 2):
        number += 1
        if (not line.isascii() and UNDECODED.search(line)) or (number == 1 and "\0" in line[:2]):
            raise StreamALError(
                f"line {number}: the text is in another encoding; set --encoding, such as cp1252 or utf-16"
            )
        yield line.removesuffix("\n").removeprefix("\ufeff")
        while line and not line.endswith("\n"):
            line = text.readline(limits.MESSAGE_BYTES)
