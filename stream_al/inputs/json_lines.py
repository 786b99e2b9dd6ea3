"""The lines of a JSON Lines file as events."""

from collections.abc import Iterator
from typing import Any

from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs.decoder import Decoder
from stream_al.inputs.grids import unreadable
from stream_al.inputs.records import Entry, RawRecord, Rejected
from stream_al.inputs.values import file_label, parse_json

NOT_FEATURES = ("label", "id", "stream", "timestamp")
NO_RECORD = RawRecord(None)


def messages(lines: Iterator[str]) -> Iterator[tuple[int, Any] | Rejected]:
    for number, line in enumerate(lines, 1):
        if problem := unreadable(line):
            yield Rejected(number, problem)
        elif line.strip():
            try:
                yield number, parse_json(line.encode())
            except RefusedError as error:
                yield Rejected(number, str(error))


def entries(lines: Iterator[str], decoder: Decoder, has_sources: bool) -> Iterator[Entry | Rejected]:
    for item in messages(lines):
        if isinstance(item, Rejected):
            yield item
            continue
        line, message = item
        try:
            label = file_label(message.get("label")) if isinstance(message, dict) else None
            if not has_sources and _is_flat_row(message):
                row = {key: value for key, value in message.items() if key not in NOT_FEATURES}
                message = message | {"features": row}
            for event in decoder.events_in(message, NO_RECORD):
                yield (
                    Rejected(line, str(event))
                    if isinstance(event, RefusedError)
                    else Entry(line, event, label)
                )
        except RefusedError as error:
            yield Rejected(line, str(error))
        except StreamALError as error:
            raise StreamALError(f"line {line}: {error}") from None


def _is_flat_row(message: Any) -> bool:
    return (
        isinstance(message, dict) and "features" not in message and not {"machine", "state"} <= set(message)
    )
