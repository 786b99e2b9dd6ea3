"""Verdicts as CSV."""

import csv
import io
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from stream_al.errors import StreamALError
from stream_al.messages import Verdict
from stream_al.studies.spreadsheets import inert

COLUMNS = (
    "stream",
    "id",
    "timestamp",
    "label",
    "source",
    "labeller",
    "suggestion",
    "confidence",
    "request",
    "duration_seconds",
)
ROWS_AT_ONCE = 2000


def export(verdicts: Iterable[Verdict]) -> Iterator[bytes]:
    """The last verdict for each case, by stream and time.

    It reads them all before it returns, so that a failure cannot be mistaken for a short file.
    """
    # A database without a name spills into a temporary file, so memory is bounded however many there are.
    database = sqlite3.connect("", check_same_thread=False)
    names, updates = ", ".join(COLUMNS), ", ".join(f"{name} = excluded.{name}" for name in COLUMNS[2:])
    try:
        database.execute(f"CREATE TABLE verdicts (time, {names}, UNIQUE (stream, id))")
        database.executemany(
            f"INSERT INTO verdicts VALUES (?{', ?' * len(COLUMNS)}) "
            f"ON CONFLICT (stream, id) DO UPDATE SET {updates}",
            map(_row, verdicts),
        )
        rows = database.execute(f"SELECT {names} FROM verdicts ORDER BY stream, time, rowid")
    except sqlite3.OperationalError as error:
        raise StreamALError(f"the export needs room in a temporary folder (TMPDIR): {error}") from error
    return _chunks(database, rows)


def _row(verdict: Verdict) -> list[object]:
    cells = {name: getattr(verdict, name) for name in COLUMNS}
    if time := verdict.timestamp:
        cells["timestamp"] = time.isoformat(timespec="milliseconds")
    return [time and time.timestamp(), *cells.values()]


def _chunks(database: sqlite3.Connection, rows: sqlite3.Cursor) -> Iterator[bytes]:
    with closing(database):
        yield (",".join(COLUMNS) + "\r\n").encode("utf-8-sig")  # The mark tells Excel the encoding.
        while batch := rows.fetchmany(ROWS_AT_ONCE):
            text = io.StringIO()
            csv.writer(text).writerows(
                [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in batch
            )
            yield text.getvalue().encode()
