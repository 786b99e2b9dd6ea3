"""CSV for spreadsheets, in which users' text must not run as a formula."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

BYTE_ORDER_MARK = "\ufeff".encode()  # It tells Excel the encoding.

# Where a cell could begin with a formula, also in a spreadsheet that splits at semicolons or tabs.
FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])|^(?=[\t\r\n])')
# A signed number, with a decimal point or comma, or the dash that stands for a missing one.
HARMLESS = re.compile(r" *(?:[+-](?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?|-) *", re.ASCII)


def csv_lines(rows: Iterable[Iterable[Any]], line_end: str = "\r\n") -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows(map(_escaped, row) for row in rows)
    return text.getvalue().encode()


def _escaped(cell: Any) -> Any:
    """With an apostrophe before whatever could be run."""
    return FORMULA.sub("'", cell) if isinstance(cell, str) and not HARMLESS.fullmatch(cell) else cell
