"""Gives new cases their ids and their feature vectors."""

from collections.abc import Callable, Mapping

from stream_al import limits
from stream_al.arrays import Vector
from stream_al.engine.case import NewCase
from stream_al.engine.predictor import Predictor
from stream_al.errors import Reason, RefusedError
from stream_al.messages import FeatureEvent, Value


class Intake:
    def __init__(self, predictor: Predictor, warn: Callable[[str], None]) -> None:
        self._predictor, self._store, self._warn = predictor, predictor.store, warn

    def encode(self, features: Mapping[str, Value]) -> Vector:
        while (vector := self._predictor.columns.encode(features)) is None:
            for name in self._predictor.admit(features):
                self._warn(f"{name!r} has {limits.CATEGORIES} categories; more count as missing")
        return vector

    def case_id(self, new: NewCase | FeatureEvent) -> str:
        store, taken = self._store, self._store.by_id
        if new.id in taken:
            raise RefusedError(Reason.DUPLICATE_CASE, f"the stream already has a case {new.id!r}")
        while (case_id := new.id or f"#{store.earlier_cases + store.recent.end + 1}") in taken:
            store.earlier_cases += 1  # A producer has used the id that would be next.
        return case_id
