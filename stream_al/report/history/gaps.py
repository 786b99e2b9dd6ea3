"""Stops that a line has counted, and whose verdicts Kafka deleted before the history could read them."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping

from stream_al.report.history.stream_history import StreamHistory, stream_names


def missing_stops(stream: str, missing: int, counted: int) -> str:
    return (
        f"{missing:,} of the {counted:,} stops of {stream} are missing from the verdicts topic, and so from "
        "reports. `stream-al state restore` brings them back from an earlier backup"
    )


def counted_stops(connection: sqlite3.Connection) -> dict[str, int]:
    histories = (StreamHistory(connection, name) for name in stream_names(connection))
    return {each.name: each.status.cases for each in histories if each.status and each.status.periods}


def find_gaps(
    connection: sqlite3.Connection, counted: Mapping[str, int], prefix_of: Callable[[str], bytes]
) -> dict[str, int]:
    """How many each line lacks. `prefix_of` gives what the keys of a stream's verdicts begin with."""
    gaps = {}
    for name, count in counted.items():
        stream, prefix = StreamHistory(connection, name).number, prefix_of(name)
        facts = {"stream": stream, "first": prefix, "last": prefix + b"\xff"}
        # A stop that was withdrawn has left only its key. One that release 0.1.0 had read has only its row.
        keys = "SELECT count(*) FROM latest WHERE topic = 'verdicts' AND key >= :first AND key < :last"
        if connection.execute(keys, facts).fetchone()[0] >= count:
            continue
        rows = "SELECT count(*) FROM verdicts WHERE stream = :stream"
        has_row = f"{rows} AND id = CAST(substr(key, length(:first) + 1) AS TEXT)"
        (held,) = connection.execute(f"SELECT ({rows}) + ({keys} AND NOT ({has_row}))", facts).fetchone()
        if held < count:
            gaps[name] = count - held
    return gaps


def gap_warnings(histories: Iterable[StreamHistory]) -> list[str]:
    query = "SELECT missing, counted FROM gaps WHERE stream = ?"
    return [
        missing_stops(each.name, *gap) for each in histories for gap in each.execute(query, [each.number])
    ]
