"""Takes over the history of release 0.1.0. It can hold timelines and stops that the topics no longer do."""

import sqlite3

from stream_al.report.history.recorder import Recorder

RELEASED_VERSION = 966390005


def migrate(connection: sqlite3.Connection, schema: str) -> None:
    """The caller commits. The bookings are made again from the verdicts, which are kept whole."""
    connection.executescript(
        f"""
        BEGIN;
        DROP TABLE bookings;
        ALTER TABLE periods RENAME COLUMN seconds TO end;
        UPDATE periods SET end = start + end;
        {schema.replace("TABLE", "TABLE IF NOT EXISTS").replace("CREATE INDEX", "CREATE INDEX IF NOT EXISTS")}
        """
    )
    Recorder(connection).book_all()
