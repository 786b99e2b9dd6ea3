"""Values as Python programs give them, which may be numpy's."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from stream_al import limits
from stream_al.inputs.values.basic import features, invalid
from stream_al.messages import Value


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def python_features(row: Mapping[Any, Any]) -> dict[str, Value]:
    if not hasattr(row, "items"):
        raise invalid("features", "expected names with values; for an array, give dict(enumerate(row))")
    return features({str(name): _as_json(value, name, 1) for name, value in row.items()})


def _as_json(value: Any, name: Any, depth: int) -> Any:
    value = plain(value)
    if value is None or isinstance(value, float | int | str):
        return value
    if isinstance(value, Decimal):  # As database drivers give numbers.
        return float(value) if value.is_finite() else None
    if isinstance(value, np.ndarray):
        return _as_json(value.tolist(), name, depth)
    if isinstance(value, Mapping | list | tuple) and depth > limits.NESTING:
        return []  # It is refused for its depth.
    if isinstance(value, Mapping):
        return {key: _as_json(item, name, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, name, depth + 1) for item in value]
    raise invalid(f"feature {str(name)[:50]!r}", f"expected a number or text, got a {type(value).__name__}")
