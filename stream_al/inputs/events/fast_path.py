"""Most records have one of our own shapes, plainly written. One compiled pass reads those."""

from functools import lru_cache

import msgspec
from pydantic_core import SchemaValidator, ValidationError, core_schema

from stream_al import limits
from stream_al.errors import RefusedError
from stream_al.inputs.events.shapes import ShapeReader, time_of
from stream_al.inputs.records import RawRecord, Record
from stream_al.inputs.values.basic import bounded, scalar
from stream_al.inputs.values.times import EPOCH, TimeReader
from stream_al.messages import Event, StateEvent

REPORT_BYTES = 1_000


class _Report(msgspec.Struct, gc=False, kw_only=True):
    timestamp: str | int | float | None = None
    speed: float | None = None
    # The rest repeats.
    machine: str
    stream: str | None = None
    state: str | int | None = None
    starved: bool | None = None
    blocked: bool | None = None
    planned: bool | None = None
    code: str | int | None = None
    product: str | int | None = None
    features: None = None  # With features, it is a row.


_read_report = msgspec.json.Decoder(_Report).decode
_NUMBER = core_schema.float_schema(strict=True, ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)
_FLAT_ROW = core_schema.dict_schema(
    core_schema.str_schema(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH),
    core_schema.nullable_schema(
        core_schema.union_schema(
            [_NUMBER, core_schema.no_info_plain_validator_function(scalar)], mode="left_to_right"
        )
    ),
    max_length=limits.FEATURES,
    fail_fast=True,
)
_read_row = SchemaValidator(
    core_schema.typed_dict_schema(
        {key: core_schema.typed_dict_field(core_schema.any_schema()) for key in ("stream", "id", "timestamp")}
        | {"features": core_schema.typed_dict_field(_FLAT_ROW)},
        total=False,
    )
).validate_json


class FastPath:
    def __init__(self, shapes: ShapeReader, times: TimeReader) -> None:
        self._shapes, self._times = shapes, times
        # A line says the same few things again and again, so each is checked only once.
        self._timeless = lru_cache(maxsize=16_384)(self._checked)

    def event(self, data: bytes, record: Record) -> Event | None:
        """None if the record needs the general reader, which also says what is wrong with it."""
        try:
            if b'"features"' not in data:
                return self._state(_read_report(data), record) if len(data) <= REPORT_BYTES else None
            row = _read_row(data) if len(data) <= limits.MESSAGE_BYTES else {}
            return self._shapes.feature_event(row, row["features"], record) if "features" in row else None
        except (msgspec.DecodeError, UnicodeError, RecursionError, ValidationError, RefusedError):
            return None

    def _state(self, report: _Report, record: Record) -> StateEvent | None:
        key = None if report.stream and report.stream[0].isalnum() else record.key
        known = self._timeless(key, msgspec.structs.astuple(report)[2:])
        if (time := time_of(report.timestamp, record, known.stream, self._times)) is None:
            return None
        event = known.at(time)
        if report.speed is not None:
            event.speed = bounded(report.speed)
        return event

    def _checked(self, key: bytes | None, values: tuple[object, ...]) -> StateEvent:
        message = dict(zip(_Report.__struct_fields__[2:], values, strict=True))
        return self._shapes.state_event(message | {"timestamp": EPOCH.isoformat()}, RawRecord(None, key))
