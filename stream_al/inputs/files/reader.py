"""Reads a file as events: it chooses the settings and the reader that suit what the file holds."""

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from stream_al.errors import StreamALError
from stream_al.inputs.counts import InputCounts, explained
from stream_al.inputs.events.reader import MessageReader
from stream_al.inputs.files.ambiguity import cell_reader, check_time_unit
from stream_al.inputs.files.grids import Grid, role_of
from stream_al.inputs.files.json_lines import FileMessage, MessageFile
from stream_al.inputs.files.opening import OpenFile, opened
from stream_al.inputs.files.tables import LogReader, RowReader
from stream_al.inputs.logs.clock_changes import ClockChanges
from stream_al.inputs.logs.columns import renamed
from stream_al.inputs.logs.inference import Reading, SettingsInference, config_line
from stream_al.inputs.logs.odd_rows import OddRows
from stream_al.inputs.logs.order import SAMPLE, is_newest_first
from stream_al.inputs.logs.rows import Item, ItemWithRow, LogRows
from stream_al.inputs.logs.spans import Spans
from stream_al.inputs.logs.times_of_day import TimeOfDayReader
from stream_al.inputs.records import NO_RECORD, Entry, Ignored, Rejected, Row, ZoneOf
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.values.basic import scalar
from stream_al.inputs.values.file_times import FileTimes
from stream_al.inputs.values.states import TABLES
from stream_al.messages import Value
from stream_al.names import as_text

log = logging.getLogger(__name__)

PROGRESS_ROWS = 500


@dataclass(slots=True)
class Table:
    """A whole table, with its header and cells as written."""

    header: list[str]
    rows: list[Row]
    rejected: list[Rejected]
    names: list[str]  # The header, with our names where the settings give one.
    kind: Literal["csv", "worksheet", "messages"]
    delimiter: str = ","


def read_file(
    path: Path,
    settings: InputSettings,
    zone_of: ZoneOf,
    progress: Callable[[float], None] | None = None,
    counts: InputCounts | None = None,
) -> Iterator[Entry | Rejected]:
    """The file's events in order. `progress` is told the share of the file that has been read.

    Records that hold nothing to use are counted in `counts` or, without one, named in a warning.
    """
    counted = InputCounts() if counts is None else counts
    for item in read_items(path, settings, zone_of, progress=progress):
        if isinstance(item, Ignored):
            counted.ignore(item.reason)
        else:
            yield item
    if counts is None and counted.ignored:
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
    with _named(path), opened(path, settings) as file:
        settings = _inferred_settings(file, readings)
        for count, (item, _) in enumerate(_entries(file, settings, zone_of, unread, most), 1):
            yield item
            if progress and count % PROGRESS_ROWS == 0:
                progress(file.share_read())
    if progress:
        progress(1.0)


def read_table(path: Path, settings: InputSettings, zone_of: ZoneOf = lambda _: ZoneInfo("UTC")) -> Table:
    """Read a whole file. For JSON Lines, the columns are the objects' keys and the keys of `features`.

    Each label is its cell alone, with no reason joined to it, so that it can be written back.
    """
    settings = settings.model_copy(
        update={"reason_column": None, "columns": settings.columns | {"reason": ""}}
    )
    with _named(path), opened(path, settings) as file:
        items = list(_entries(file, settings, zone_of))
    rejected = [item for item, _ in items if isinstance(item, Rejected)]
    read = [(item, row) for item, row in items if isinstance(item, Entry)]
    if isinstance(grid := file.content, Grid):
        header, width = grid.header, len(grid.header)
        rows = [Row(entry.line, (grid.cells(row) + [""] * width)[:width], entry) for entry, row in read]
        names = renamed(header, settings.named_columns)
        return Table(
            header, rows, rejected, names, "csv" if grid.delimiter else "worksheet", grid.delimiter or ","
        )
    spread = [(entry, _spread(message)) for entry, message in read]
    header = list(dict.fromkeys(key for _, cells in spread for key in cells))
    rows = [Row(entry.line, [cells.get(key, "") for key in header], entry) for entry, cells in spread]
    return Table(header, rows, rejected, header, "messages")


def _spread(message: Any) -> dict[str, str]:
    if not isinstance(message, dict):
        return {}
    row = message.get("features")
    values = message | (row if isinstance(row, dict) else {})
    return {key: as_text(value) or "" for key, value in values.items() if key != "features"}


def _inferred_settings(file: OpenFile, readings: list[Reading] | None) -> InputSettings:
    """The settings with the file's own choices. Without `readings`, doubtful ones get a warning."""
    content = file.content

    def rows() -> Iterator[dict[str, Any]]:
        for row in file.rows_again():
            if isinstance(row, FileMessage):
                is_flat = isinstance(row.message, dict) and "features" not in row.message
                yield row.message if is_flat and row.record is NO_RECORD else {}
            else:
                yield dict(zip(header, row[1], strict=False))

    keys = (key for row in islice(rows(), 20) for key in row)
    header = content.header if isinstance(content, Grid) else list(dict.fromkeys(keys))
    inference = SettingsInference(header, rows, file.settings, TimeOfDayReader(file.texts))
    inference.run()
    if readings is None:
        for reading in inference.warnings:
            log.warning("%s", reading)
    else:
        if isinstance(content, Grid) and (others := content.sheets[1:]):
            chosen = f"the sheet {content.sheets[0]!r} is read, and not {', '.join(map(repr, others))}"
            readings.append(Reading(chosen, "For another", [config_line("sheet", others[0])]))
        readings += inference.warnings + inference.readings
    return inference.settings


def _entries(
    file: OpenFile,
    settings: InputSettings,
    zone_of: ZoneOf,
    unread: dict[str, None] | None = None,
    most: int | None = None,
) -> Iterator[ItemWithRow]:
    content, texts = file.content, file.texts
    times = FileTimes(
        zone_of, settings.time_unit, settings.date_order, texts, lambda: _is_newest_first(file, settings)
    )
    tables = (source.table(settings.state_table) for source in settings.sources)
    table = next((table for table in tables if table.codes), TABLES[settings.state_table])
    messages = MessageReader(settings, times, table)
    odd, clocks = OddRows(settings.lead), TimeOfDayReader(texts)

    def log_rows(header: Sequence[str], number: Callable[[Any], Value] = scalar) -> LogRows:
        return LogRows(header, settings, messages, Spans(settings, times, clocks, number, odd), odd)

    if isinstance(content, Grid):
        cells = cell_reader(content, settings, texts)
        header = [name.strip() for name in renamed(content.header, settings.named_columns)]
        rows = log_rows(header, cells.value)
        reader = LogReader(content, header, rows, cells)
        is_log = reader.fits(messages)
        if not is_log and len(settings.columns_of("label")) > 1:
            raise StreamALError("only a log's label can be made of several columns, and this is a table")
        time = rows.places.get("date") or rows.places.get("timestamp") if is_log else None
        for place, name in enumerate(header):
            if settings.time_unit == "auto" and (name == time or role_of(name) == "timestamp"):
                column = ((row[0], "".join(row[1][place : place + 1])) for row in file.rows_again())
                check_time_unit((line, text) for line, text in column if text.strip())
        items = reader.entries() if is_log else RowReader(content, header, cells, times).entries()
    else:
        items = MessageFile(settings, messages, log_rows).entries(content)
    times.restart()  # The sample has been read once already.
    messages.read_in_order()
    messages.unread = unread
    changes = ClockChanges(settings.lead)
    for item, row in islice(items, most):
        if times.assumes_utc and isinstance(item, Entry):
            changes.check(item, is_mixed=times.has_zoned)
        yield item, row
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


def _is_newest_first(file: OpenFile, settings: InputSettings) -> bool:
    """Reads the start of the file again in UTC, where no hour repeats. A pipe has only its sample."""
    with ExitStack() as stack:
        if file.path.is_file():
            again = stack.enter_context(opened(file.path, file.settings))
        elif isinstance(grid := file.content, Grid):
            again = replace(file, content=replace(grid, rows=iter(grid.sample)))
        else:
            return False
        items = islice(_entries(again, settings, lambda _: ZoneInfo("UTC")), SAMPLE)
        return is_newest_first([item for item, _ in items if isinstance(item, Entry)])


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except (StreamALError, OSError, EOFError, zlib.error, UnicodeError) as error:
        raise StreamALError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
