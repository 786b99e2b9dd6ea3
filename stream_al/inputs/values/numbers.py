"""Numbers as people and spreadsheets write them: 1.234,5 and (3) and 12 kg."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

from stream_al import limits
from stream_al.inputs.values.basic import PLAIN_NUMBER, bounded, text_value
from stream_al.messages import Value

DecimalMark = Literal["point", "comma"]

UNITS = (
    r"%|‰|°[CF]?|[$€£]|EUR|USD|[mµμk]?g|t|lbs?|[mµμcnk]?m[23]?|[mchd]?[lL]|[mµμ]?s|sec|min|h|[kM]?Hz|rpm|m?bar"
    r"|[hkM]?Pa|psi|[mk]?V|mA|[kM]?Wh?|k?Nm?|ppm|dB|pcs|m/s|km/h|[lL]/min"
)
FORMATTED_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[+-])?[$€£]? ?(?P<inner_sign>-)?(?P<digits>[0-9][0-9.,' ]{0,40}?|[.,][0-9]{1,40})"
    rf"(?P<exponent>[eE][+-]?[0-9]{{1,3}})?(?P<minus>-)? ?(?:{UNITS})?(?(open)\))"
)
SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}([,' ])[0-9]{3}(?:\1[0-9]{3})*)(?:\.[0-9]+)?"),
    "comma": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}([.' ])[0-9]{3}(?:\1[0-9]{3})*)(?:,[0-9]+)?"),
}
PLAIN_DIGITS: dict[DecimalMark, dict[int, int | None]] = {
    "point": str.maketrans("", "", ",' "),
    "comma": str.maketrans(",", ".", ".' "),
}
REMEMBERED = 20_000
TYPOGRAPHY = str.maketrans("−–’", "--'")


class StoredNumber(str):
    """A cell that the worksheet stores as a number. Unlike the text 1.234, it has only one meaning."""


def _readings(text: str) -> dict[DecimalMark, float]:
    """The number that the text is under each decimal mark that fits it."""
    match = FORMATTED_NUMBER.fullmatch(unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY).strip())
    if not match:
        return {}
    negative = match["open"] or match["minus"] or match["inner_sign"] or match["sign"] == "-"
    digits, exponent = match["digits"], match["exponent"] or ""
    return {
        mark: float(digits.translate(PLAIN_DIGITS[mark]) + exponent) * (-1 if negative else 1)
        for mark, spelling in SPELLINGS.items()
        if spelling.fullmatch(digits)
    }


def proven_mark(text: str) -> DecimalMark | None:
    """The decimal mark, if this number can be read with one only."""
    readings = _readings(text) if "," in text or "." in text else {}
    return next(iter(readings)) if len(readings) == 1 else None


class CellReader(dict[str, Value]):
    """The feature that each cell's text stands for, remembered because cells repeat.

    `mark_of` gives the decimal mark of an ambiguous number such as 1,234, and may raise.
    """

    def __init__(self, mark_of: Callable[[str], DecimalMark], points_are_decimal: bool) -> None:
        self._mark_of = mark_of
        self.points_are_decimal = points_are_decimal

    def value(self, cell: object) -> Value:
        return bounded(float(cell)) if type(cell) is StoredNumber else self[str(cell)]

    def __missing__(self, text: str) -> Value:
        value = self._read(text.strip())
        if len(self) >= REMEMBERED:
            self.clear()
        if len(text) <= limits.NAME_LENGTH:
            self[text] = value
        return value

    def _read(self, text: str) -> Value:
        if PLAIN_NUMBER.fullmatch(text) and (self.points_are_decimal or text[-4:-3] != "."):
            return bounded(float(text))
        readings = _readings(text)
        numbers = set(readings.values())
        if not numbers:
            return text_value(text, "a cell")
        if len(numbers) == 1:
            return bounded(numbers.pop())
        return bounded(readings["point" if self.points_are_decimal and "." in text else self._mark_of(text)])
