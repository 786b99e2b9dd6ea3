"""Kafka Connect and Debezium write a decimal as its unscaled bytes, which JSON holds as base64 text."""

import base64
import re
from typing import Any

from stream_al import limits

DECIMAL = "org.apache.kafka.connect.data.Decimal"
LONGEST = 64
# Base64 that is unlikely to be a word or a code.
LIKELY = re.compile(r"(?=.*(?:=|[a-z][A-Z]))(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def decimal(data: Any, scale: Any) -> Any:
    """The number; or `data` as it is, if that is no decimal."""
    if not isinstance(data, str | bytes) or not 0 < len(data) <= LONGEST:
        return data
    try:
        unscaled = base64.b64decode(data, validate=True) if isinstance(data, str) else data
        return float(f"{int.from_bytes(unscaled, signed=True)}e{-int(scale)}")
    except (ValueError, TypeError, OverflowError):
        return data


def has_own_scale(value: Any) -> bool:
    """Debezium's form for a column whose scale is not fixed, and Confluent's in Protobuf."""
    return isinstance(value, dict) and value.keys() - {"precision"} == {"scale", "value"}


def looks_encoded(value: Any) -> bool:
    return type(value) is str and len(value) <= 16 and bool(LIKELY.fullmatch(value))


def by_schema(value: Any, schema: Any, depth: int = 0) -> Any:
    """The payload of a Connect envelope, with its decimals as numbers."""
    if not isinstance(schema, dict) or depth > limits.NESTING:
        return value
    if schema.get("name") == DECIMAL and isinstance(parameters := schema.get("parameters"), dict):
        return decimal(value, parameters.get("scale"))
    if isinstance(value, list):
        return [by_schema(item, schema.get("items"), depth + 1) for item in value]
    if isinstance(value, dict) and isinstance(fields := schema.get("fields"), list):
        for field in fields:
            if isinstance(field, dict) and isinstance(name := field.get("field"), str) and name in value:
                value[name] = by_schema(value[name], field, depth + 1)
    return value
