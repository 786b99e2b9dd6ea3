"""The rows of a CSV file or a worksheet, and which of them is the header."""

import csv
import re
import warnings
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, time
from functools import lru_cache
from itertools import chain, islice, takewhile
from typing import IO, Any

from stream_al import limits
from stream_al.errors import StreamALError
from stream_al.inputs.logs.columns import PATTERNS, squeezed
from stream_al.inputs.records import Rejected
from stream_al.inputs.values.basic import PLAIN_NUMBER, shown
from stream_al.inputs.values.numbers import StoredNumber
from stream_al.names import as_text

ROW_ROLES = ("label", "id", "stream", "timestamp")
FLAG_ROLES = ("starved", "blocked", "planned")
ROLES = (*ROW_ROLES, "machine", "state", *FLAG_ROLES)
DELIMITERS = ",;\t|"
HEAD_ROWS = 60  # The header is among these.
LINES_IN_A_CELL = 50
OTHER_ENCODING = "the text is in another encoding; set --encoding, such as cp1252 or utf-16"

# A line number with its cells. A line without quotes stays whole, for numpy to split if it is all numbers.
GridRow = tuple[int, str | list[str]]


@dataclass(slots=True)
class Grid:
    header_line: int
    header: list[str]
    sample: list[tuple[int, list[str]]]  # The first rows below the header; `rows` holds them too.
    rows: Iterator[GridRow | Rejected]
    delimiter: str | None  # None for a worksheet.
    sheets: list[str] = field(default_factory=list)  # This worksheet, then the others that hold a table.

    def cells(self, row: str | list[str]) -> list[str]:
        return row.split(self.delimiter) if isinstance(row, str) else row


def role_of(column: str) -> str | None:
    """The meaning of a column's name, however it is spelled: "Time Stamp " is the timestamp."""
    return word if (word := squeezed(column)) in ROLES else None


def unreadable(line: str) -> str | None:
    """Why a line of a text file cannot be used, if it cannot."""
    too_long = len(line) > limits.MESSAGE_BYTES
    return f"the line is longer than {limits.MESSAGE_BYTES} characters" if too_long else None


def text_grid(lines: Iterator[str], named: Collection[str]) -> Grid:
    """`named` holds the columns that the settings name, squeezed. They help to find the header."""
    head = list(islice(lines, HEAD_ROWS))
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
    if declared:
        head[0] = ""
    candidates = []
    for delimiter in declared[1] if declared else DELIMITERS:
        rows = [row for _, row in _rows(head, delimiter) if not isinstance(row, Rejected)]
        cells = [(line, row.split(delimiter) if isinstance(row, str) else row) for line, row in rows]
        if found := _find_header(cells, named):
            candidates.append((found, delimiter, cells))
    if not candidates:
        _check_readable(head)
        raise StreamALError("the file has no header row" if "".join(head).strip() else "the file is empty")
    (_, line, header), delimiter, cells = max(candidates, key=lambda candidate: candidate[0][0])
    if "\0" in header[0][:2]:
        raise StreamALError(f"line {line}: {OTHER_ENCODING}")
    if not any(map(role_of, header)):
        _check_readable(head[:line])  # The true header may be the line that could not be read.
    below = (row for _, row in _rows(chain(head, lines), delimiter) if row[0] > line)
    return Grid(line, header, [row for row in cells if row[0] > line], below, delimiter)


def _check_readable(lines: list[str]) -> None:
    for number, line in enumerate(lines, 1):
        if problem := unreadable(line):
            raise StreamALError(f"line {number}: {problem}")


def first_lines(lines: Iterable[str], delimiter: str) -> dict[int, int]:
    """For each row's number, the line of the text on which it begins."""
    return {row[0]: line for line, row in _rows(lines, delimiter)}


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, GridRow | Rejected]]:
    """Each row after its first line's number. A row's own number ignores line breaks within cells."""
    numbered, in_cells = enumerate(lines, 1), 0
    ahead: deque[tuple[int, str]] = deque()

    def continuation() -> Iterator[str]:
        for index in range(LINES_IN_A_CELL):
            if index == len(ahead):
                ahead.extend(islice(numbered, 1))
            if index >= len(ahead) or unreadable(ahead[index][1]):
                return
            yield ahead[index][1] + "\n"

    while row := ahead.popleft() if ahead else next(numbered, None):
        first, line = row
        number = first - in_cells
        if problem := unreadable(line):
            yield first, Rejected(number, problem)
        elif '"' not in line:
            if line:
                yield first, (number, line)
        else:
            # A stray quote must lose only one row, so the lines after it are read again.
            record = chain([line.rstrip(" ") + "\n"], continuation())
            reader = csv.reader(record, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                cells = next(reader)
            except csv.Error as error:
                yield first, Rejected(number, f"a quoted cell cannot be read ({error})")
                continue
            for _ in range(reader.line_num - 1):
                ahead.popleft()
                in_cells += 1
            yield first, (number, cells)


def _find_header(
    rows: list[tuple[int, list[str]]], named: Collection[str]
) -> tuple[tuple[int, int, int], int, list[str]] | None:
    """The header's score, line and cells.

    Of the rows about as wide as the table, and down to the first number, it is the one with most
    known column names, or else the widest. That skips titles, export notes and a row of group names.
    """
    filled = [(line, cells, names) for line, cells in rows if (names := [c for c in cells if c.strip()])]
    if not filled:
        return None
    widths = Counter(len(names) for _, _, names in filled)
    usual = max(widths, key=lambda width: widths[width] * width)
    wide = [row for row in filled if 2 * len(row[2]) > usual]
    words = list(takewhile(lambda row: not any(map(is_number, row[2])), wide))
    # A column's name can be a number, such as a wavelength, so one more row is a candidate.
    ours = [row for row in wide[: len(words) + 1] if _roles(row[2], named)]
    if ours:
        line, cells, names = max(ours, key=lambda row: (_roles(row[2], named), -row[0]))
    else:
        line, cells, names = max(words or wide[:1], key=lambda row: len(row[2]))
    alike = sum(len(other) == len(cells) for _, other, _ in filled) if len(cells) > 1 else 0
    return (_roles(names, named), alike, len(names)), line, cells


def _roles(names: list[str], named: Collection[str]) -> int:
    words = {squeezed(name) for name in names}
    own = len(words.intersection(ROLES).difference(FLAG_ROLES))
    return own + len(words.intersection(named)) + 2 * _has_intervals(words)


def _has_intervals(words: set[str]) -> bool:
    patterns = (PATTERNS[role] for role in ("start", "stop", "end", "duration"))
    return sum(any(map(pattern.fullmatch, words)) for pattern in patterns) > 1


@lru_cache(maxsize=1024)  # A wide table repeats its cells.
def is_number(cell: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(cell.strip().replace(",", ".")))


def sheet_grid(file: IO[bytes], wanted: str | None, named: Collection[str]) -> Grid:
    import openpyxl  # It takes longer to import than most files take to read.

    # It warns of styles and drop-down lists, which we do not read. A bad cell comes as #VALUE! anyway.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise StreamALError(
            f"not an xlsx workbook that can be read ({error}); unpack any other zip file"
        ) from None
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if wanted is not None:
        sheets = [sheet for sheet in book.worksheets if sheet.title.casefold() == wanted.casefold()]
        if not sheets:
            raise StreamALError(f"no sheet is named {shown(wanted)}; there are {', '.join(book.sheetnames)}")
    grids = {sheet.title: grid for sheet in sheets if (grid := _grid_of(sheet, named))}
    if not grids:
        raise StreamALError("the workbook is empty")
    words = {title: set(map(squeezed, grid.header)) for title, grid in grids.items()}
    with_named = [title for title in grids if named and words[title].issuperset(named)]
    ours = [title for title in grids if words[title] & {"label", "state"}]
    choice = with_named or ours or [title for title in grids if _has_intervals(words[title])] or list(grids)
    if len(choice) > 1:
        raise StreamALError(f"several sheets hold a table ({', '.join(choice)}); name one with --sheet")
    grids[choice[0]].sheets = list(dict.fromkeys([*choice, *grids]))
    return grids[choice[0]]


def _grid_of(sheet: Any, named: Collection[str]) -> Grid | None:
    rows = _sheet_rows(sheet)
    head = list(islice(rows, HEAD_ROWS))
    if not (found := _find_header(head, named)):
        return None
    _, line, header = found
    sample = [row for row in head if row[0] > line]
    return Grid(line, header, sample, (row for row in chain(head, rows) if row[0] > line), None)


def _sheet_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, and rows past it would be dropped.
    line = 0
    try:
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if any(value is not None and value != "" for value in values):
                yield line, [_cell_text(value) for value in values]
    except Exception as error:
        raise StreamALError(f"sheet {shown(sheet.title)} is damaged after row {line} ({error})") from None


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and (text := as_text(value)):
        return StoredNumber(text)
    return "" if value is None else as_text(value) or str(value)
