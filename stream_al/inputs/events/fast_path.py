"""Most records have one of our own shapes, plainly written. One compiled pass reads those."""

from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
from pydantic_core import SchemaValidator, ValidationError, core_schema

from stream_al import limits
from stream_al.errors import RefusedError
from stream_al.inputs.events.shapes import ShapeReader, time_of
from stream_al.inputs.records import RawRecord, Record
from stream_al.inputs.values.basic import bounded, scalar
from stream_al.inputs.values.times import EPOCH, TimeReader
from stream_al.messages import Event, NumericRow, StateEvent

REPORT_BYTES = 1_000
_Bounded = Annotated[float, msgspec.Meta(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]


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


class _Numbers(msgspec.Struct, gc=False):
    """A row of nothing but numbers, which is read three times as fast as others."""

    features: dict[str, _Bounded | None]
    stream: str | None = None
    id: str | None = None
    timestamp: Any = None


_read_numbers = msgspec.json.Decoder(_Numbers).decode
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


@lru_cache(maxsize=256)
def _if_plain(names: tuple[str, ...]) -> tuple[str, ...] | None:
    """Rows of the same names get the same tuple, by which the engine knows that they are alike."""
    plain = all(name == name.strip() and 0 < len(name) <= limits.NAME_LENGTH for name in names)
    return names if plain and len(names) <= limits.FEATURES else None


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
            return self._row(data, record) if len(data) <= limits.MESSAGE_BYTES else None
        except (msgspec.DecodeError, UnicodeError, RecursionError, ValidationError, RefusedError):
            return None

    def _row(self, data: bytes, record: Record) -> Event | None:
        try:
            row = msgspec.structs.asdict(_read_numbers(data))
            if names := _if_plain(tuple(row["features"])):
                numbers = np.fromiter(row["features"].values(), float, len(names))
                return self._shapes.feature_event(row, NumericRow(names, numbers), record)
        except msgspec.DecodeError:
            pass
        row = _read_row(data)
        return self._shapes.feature_event(row, row["features"], record) if "features" in row else None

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
