"""Keeps users' text from running as a formula when a spreadsheet opens one of our CSV files."""

import re

# Where a cell could begin with a formula, also in a spreadsheet that splits at semicolons or tabs.
FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])|^(?=[\t\r\n])')
# A signed number, with a decimal point or comma, or the dash that stands for a missing one.
HARMLESS = re.compile(r" *(?:[+-](?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?|-) *", re.ASCII)


def inert(cell: str) -> str:
    """With an apostrophe before whatever could be run."""
    return cell if HARMLESS.fullmatch(cell) else FORMULA.sub("'", cell)
