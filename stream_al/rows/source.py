"""The source of cases for feature rows. It needs no memory: each row is one case."""

from typing import Any

from stream_al.engine.case import NewCase
from stream_al.messages import FeatureEvent, NumericRow


def row_case(event: FeatureEvent) -> NewCase:
    return NewCase(event.id, event.time, event.features)


def row_context(case: NewCase | FeatureEvent) -> dict[str, Any]:
    """Names the features that came as true or false, since a request holds them as numbers."""
    pairs = () if type(case.features) is NumericRow else case.features.items()
    flags = [name for name, value in pairs if isinstance(value, bool)]
    return {"flags": flags} if flags else {}
