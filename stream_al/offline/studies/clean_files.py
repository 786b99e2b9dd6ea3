"""Writes a file again with some labels replaced, and the list of those changes."""

import gzip
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, fields
from pathlib import Path

from stream_al.errors import StreamALError
from stream_al.inputs import InputSettings, Table
from stream_al.inputs.files.grids import LINES_IN_A_CELL, first_lines
from stream_al.inputs.files.opening import AVRO, GZIP, opened
from stream_al.offline.studies.clean import LabelChange, label_column
from stream_al.report.spreadsheets import csv_lines


def relabelled(path: Path, table: Table, settings: InputSettings, labels: Mapping[int, str]) -> bytes:
    """The file as CSV, with these labels on these lines. A CSV file keeps every other character."""
    column = label_column(table)
    if table.kind == "worksheet":
        with opened(path, settings) as file:
            return _converted(table.header, {row[0]: row[1] for row in file.rows_again()}, column, labels)
    data = gzip.decompress(data) if (data := path.read_bytes()).startswith(GZIP) else data
    if data.startswith(AVRO):
        raise StreamALError(f"{path}: an Avro file cannot be written again; --changes lists the corrections")
    lines = io.StringIO(data.decode(settings.encoding), newline="").readlines()
    if table.kind == "messages":
        rows = {line: [lines[line - 1].rstrip("\r\n")] for line, _ in table.rejected}
        return _converted(table.header, rows | {row.line: row.cells for row in table.rows}, column, labels)
    first = first_lines((line.rstrip("\r\n").removeprefix("\ufeff") for line in lines), table.delimiter)
    for row, label in labels.items():
        _replace_cell(lines, first[row] - 1, column, table.delimiter, label)
    return "".join(lines).encode(settings.encoding)


def listed(changes: Iterable[LabelChange]) -> bytes:
    return csv_lines([[field.name for field in fields(LabelChange)], *map(astuple, changes)], "\n")


def write(path: Path, data: bytes) -> None:
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def _replace_cell(lines: list[str], first: int, column: int, delimiter: str, text: str) -> None:
    """A quoted cell may span lines. The record is left in the first of them, and the others empty."""
    mark = re.escape(delimiter)
    cell = rf'(?> *"(?:[^"]|"")*+"|[^{mark}\r\n]*)'
    record = "".join(lines[first : first + LINES_IN_A_CELL + 1])
    found = re.match(rf"(\ufeff?(?:{cell}{mark}){{{column}}})({cell})", record)
    assert found, "the row was read with a label in this column"
    if found[2].lstrip().startswith('"') or re.search(rf'[{mark}"\r\n]', text):
        text = '"' + text.replace('"', '""') + '"'
    count = 1 + len(re.findall(r"\r\n?|\n", found[0]))
    rest = "".join(lines[first : first + count])[found.end() :]
    lines[first : first + count] = [found[1] + text + rest] + [""] * (count - 1)


def _converted(
    header: list[str], rows: Mapping[int, list[str]], column: int, labels: Mapping[int, str]
) -> bytes:
    padded = {line: rows[line] + [""] * (len(header) - len(rows[line])) for line in sorted(rows)}
    for line, label in labels.items():
        padded[line][column] = label
    return csv_lines([header, *padded.values()], "\n")
