"""The source of cases for feature rows. It needs no memory: each row is one case."""

from stream_al.cases.base import NewCase
from stream_al.messages import FeatureEvent


def row_case(event: FeatureEvent) -> NewCase:
    return NewCase(event.id, event.timestamp.timestamp() if event.timestamp else None, event.features)
