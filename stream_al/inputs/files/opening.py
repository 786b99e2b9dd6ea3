"""Opens a file by what it holds, whatever its name."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from stream_al import limits
from stream_al.errors import StreamALError
from stream_al.inputs.files.grids import OTHER_ENCODING, Grid, sheet_grid, text_grid
from stream_al.inputs.files.json_lines import FileMessage, parsed
from stream_al.inputs.logs.columns import check_present, squeezed
from stream_al.inputs.records import Rejected
from stream_al.inputs.settings import InputSettings

Content = Grid | Iterator[FileMessage | Rejected]

GZIP, AVRO, XLSX, XLS = b"\x1f\x8b", b"Obj\1", b"PK\3\4", b"\xd0\xcf\x11\xe0"  # Their first bytes.
JSON_LINE = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')
JSON_DOCUMENT = re.compile(r"\s*(?:\[|\{|\[\s*\{.*[^\]\s])\s*")


@dataclass
class OpenFile:
    path: Path
    settings: InputSettings
    raw: io.BufferedReader
    content: Content

    def share_read(self) -> float:
        size = self.path.stat().st_size
        return min(self.raw.tell() / size, 1.0) if size else 0.0

    def rows_again(self) -> Iterator[FileMessage | tuple[int, list[str]]]:
        """The readable rows from the start. A pipe cannot be read twice, so it gives only its first rows."""
        # These often suffice, and a workbook is slow to open again.
        sample = self.content.sample if isinstance(self.content, Grid) else []
        yield from sample
        if not self.path.is_file():
            return
        with opened(self.path, self.settings) as again:
            if isinstance(grid := again.content, Grid):
                rows = (row for row in grid.rows if not isinstance(row, Rejected))
                yield from ((line, grid.cells(row)) for line, row in islice(rows, len(sample), None))
            else:
                yield from (row for row in grid if isinstance(row, FileMessage))

    def texts(self) -> Iterator[str]:
        """Every cell or JSON string, from the start."""
        for row in self.rows_again():
            yield from json.dumps(row.message).split('"') if isinstance(row, FileMessage) else row[1]


@contextmanager
def opened(path: Path, settings: InputSettings) -> Iterator[OpenFile]:
    with path.open("rb") as file, ExitStack() as stack:
        if isinstance(content := _content(file, settings, stack), Grid):
            named = (column for role in settings.named_columns for column in settings.columns_of(role))
            check_present(content.header, list(named))
        yield OpenFile(path, settings, file, content)


def _content(file: io.BufferedReader, settings: InputSettings, stack: ExitStack) -> Content:
    named = {squeezed(column) for column in settings.named_columns.values() if column}
    data: Any = gzip.GzipFile(fileobj=file) if file.peek(4).startswith(GZIP) else file
    magic = data.peek(4)
    if magic.startswith(AVRO):
        from stream_al.inputs.formats.avro import file_messages  # Most runs do not need the library.

        return (FileMessage(*numbered) for numbered in enumerate(file_messages(data), 1))
    if magic.startswith(XLSX):
        return sheet_grid(data, settings.sheet, named)
    if magic.startswith(XLS):
        raise StreamALError("an old or password-protected Excel file; save it as xlsx or CSV")
    lines = _lines(stack.enter_context(io.TextIOWrapper(data, settings.encoding)))
    head = list(islice(lines, 5))
    if head and JSON_DOCUMENT.fullmatch(head[0]):
        raise StreamALError("line 1: expected one JSON object a line; `jq -c '.[]'` makes that of a list")
    lines = chain(head, lines)
    return parsed(lines) if any(map(JSON_LINE.match, head)) else text_grid(lines, named)


def _lines(text: io.TextIOBase) -> Iterator[str]:
    """Lines without their line endings. A line that is too long is cut just past the limit."""
    number = 1
    try:
        while line := text.readline(limits.MESSAGE_BYTES + 2):
            yield line.removesuffix("\n").removeprefix("\ufeff")  # Joined files have several such marks.
            while line and not line.endswith("\n"):
                line = text.readline(limits.MESSAGE_BYTES)
            number += 1
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n")
        raise StreamALError(f"line {number}: {OTHER_ENCODING}") from None
