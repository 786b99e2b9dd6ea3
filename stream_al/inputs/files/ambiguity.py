"""Numbers that can be read in two ways, such as 1,234: the rest of their file decides."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice

from stream_al.errors import StreamALError
from stream_al.inputs.files.grids import Grid
from stream_al.inputs.settings import InputSettings
from stream_al.inputs.values.basic import shown
from stream_al.inputs.values.file_times import Texts
from stream_al.inputs.values.numbers import CellReader, DecimalMark, StoredNumber, proven_mark

VOTES = 25
SPREADSHEET_DAYS = (36_526, 73_051)  # The years 2000 to 2099.


def check_time_unit(times: Iterable[tuple[int, str]]) -> None:
    """Refuse a column of spreadsheet dates, which would be misread as seconds since 1970."""
    first = None
    for line, text in times:
        try:
            if not SPREADSHEET_DAYS[0] <= float(text.replace(",", ".")) < SPREADSHEET_DAYS[1]:
                return
        except ValueError:
            return
        first = first or (line, text)
    if first:
        raise StreamALError(
            f"line {first[0]}: timestamp: {shown(first[1])} can be a spreadsheet's date or seconds; "
            "set --time-unit to excel or s"
        )


def cell_reader(grid: Grid, settings: InputSettings, texts: Texts) -> CellReader:
    stated = settings.decimal_mark or _vote(cell for _, row in grid.sample for cell in row[:100])
    points_are_decimal = stated == "point" if stated else grid.delimiter != ";"
    proven = cache(lambda: _vote(texts()))

    def mark_of(number: str) -> DecimalMark:
        if (mark := stated or proven()) is None:
            raise StreamALError(
                f"{shown(number)} can be read in two ways; set --decimal-mark to point or comma"
            )
        return mark

    return CellReader(mark_of, points_are_decimal)


def _vote(cells: Iterable[str]) -> DecimalMark | None:
    typed = (cell for cell in cells if type(cell) is not StoredNumber)
    votes = Counter(islice(filter(None, map(proven_mark, typed)), VOTES))
    return max(votes, key=votes.__getitem__, default=None)
