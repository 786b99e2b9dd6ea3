"""Values as Python programs give them, which may be numpy's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_al.inputs.values import features, invalid
from stream_al.messages import Value


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def python_features(row: Mapping[Any, Any]) -> dict[str, Value]:
    if not hasattr(row, "items"):
        raise invalid("features", "expected names with values; for an array, give dict(enumerate(row))")
    return features({str(name): plain(value) for name, value in row.items()})
