"""Named features into vectors, for a stream whose features are not known in advance."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from stream_al import limits
from stream_al.arrays import Indices, Matrix, Vector
from stream_al.errors import Reason, RefusedError
from stream_al.messages import NumericRow, Value
from stream_al.names import fold

# A numeric feature's name, or a text feature's name and one of its values.
Column = str | tuple[str, str]


class Columns:
    """Gives each number and each category a column of its own, for good. Columns are only ever added."""

    def __init__(self, columns: Iterable[Column | list[str]] = ()) -> None:
        self.columns: list[Column] = []
        self._places: dict[Column, int] = {}
        self._blanks: list[float] = []
        self._categories: Counter[str] = Counter()
        self._layout: tuple[tuple[str, ...] | None, Indices | None] = None, None
        for column in columns:
            self._add(column if isinstance(column, str) else (column[0], column[1]))

    def encode(self, features: Mapping[str, Value]) -> Vector | None:
        """The features' vector, or None if some need `admit` first."""
        if type(features) is NumericRow:
            return self._encode_numbers(features)
        values, places = self._blanks.copy(), self._places
        for name, value in features.items():
            if isinstance(value, str):
                if (place := places.get((name, fold(value)))) is not None:
                    values[place] = 1.0
                elif self._categories[name] < limits.CATEGORIES:
                    return None
            elif value is not None:
                if (place := places.get(name)) is not None:
                    values[place] = value
                elif value == value:
                    return None
        return np.array(values, np.float64)

    def encode_many(self, rows: Sequence[Any]) -> Matrix:
        """As `stack`, of the rows before the first that needs `admit`. That must not be the first."""
        names = rows[0].names if type(rows[0]) is NumericRow else ()
        are_alike = all(type(row) is NumericRow and row.names is names for row in rows)  # As a rule.
        if are_alike and len(names) == len(self.columns) > 0 and (places := self._lay_out(names)) is not None:
            numbers = np.concatenate([row.numbers for row in rows]).reshape(len(rows), -1)
            return stack(numbers.take(np.argsort(places), 1))
        vectors: Iterable[Any] = map(self.encode, rows)
        return stack(list(takewhile(lambda vector: vector is not None, vectors)))

    def encode_known(self, features: Mapping[str, Value]) -> Vector:
        """The vector of those features that have a column. The others are left out."""
        if (vector := self.encode(features)) is None:
            known = {
                n: v for n, v in _pairs(features) if _key((n, v) if isinstance(v, str) else n) in self._places
            }
            vector = self.encode(known)
        assert vector is not None
        return vector

    def add_and_encode(self, features: Mapping[str, Value]) -> Vector:
        """Add missing columns and encode. Only for callers with no learner to tell of new columns."""
        while (vector := self.encode(features)) is None:
            self.admit(features)
        return vector

    def admit(self, features: Mapping[str, Value]) -> list[str]:
        """Add the columns that these features lack. Returns the text features that are now full."""
        pairs = _pairs(features)
        numbers = [name for name, value in pairs if not isinstance(value, str | None) and value == value]
        texts = [
            (name, value)
            for name, value in pairs
            if isinstance(value, str) and self._categories[name] < limits.CATEGORIES
        ]
        offered: list[Column] = [*numbers, *texts]
        new = [column for column in offered if _key(column) not in self._places]
        names = {column if isinstance(column, str) else column[0] for column in (*self.columns, *new)}
        if len(names) > limits.FEATURES:
            raise RefusedError(Reason.LIMIT, f"the stream would have more than {limits.FEATURES} features")
        if len(self.columns) + len(new) > limits.COLUMNS:
            raise RefusedError(
                Reason.LIMIT, f"the stream would have more than {limits.COLUMNS} numbers and categories"
            )
        # Sorted, so that the order of a message's keys or a table's columns changes nothing.
        for column in sorted(new, key=lambda column: str(column).casefold()):
            self._add(column)
        return [name for name, _ in texts if self._categories[name] == limits.CATEGORIES]

    def blanks(self, start: int) -> Vector:
        """What an older row holds from column `start` on: numbers are missing, categories absent."""
        return np.array(self._blanks[start:])

    def pad(self, vector: Vector) -> Vector:
        if len(vector) == len(self.columns):
            return vector
        return np.concatenate([vector, self.blanks(len(vector))])

    def decode(self, vector: Vector) -> dict[str, Value]:
        features: dict[str, Value] = {}
        for column, value in zip(self.columns, vector.tolist(), strict=False):
            if isinstance(column, str):
                if value == value:
                    features[column] = value
            elif value:
                features[column[0]] = column[1]
        return features

    def _add(self, column: Column) -> None:
        self._places.setdefault(_key(column), len(self.columns))
        self.columns.append(column)
        self._blanks.append(math.nan if isinstance(column, str) else 0.0)
        if not isinstance(column, str):
            self._categories[column[0]] += 1
        self._layout = None, None

    def _lay_out(self, names: tuple[str, ...]) -> Indices | None:
        """The column of each of these numbers, if all have one."""
        if self._layout[0] is not names:
            places = list(map(self._places.get, names))
            self._layout = names, None if None in places else np.array(places, np.intp)
        return self._layout[1]

    def _encode_numbers(self, row: NumericRow) -> Vector | None:
        if (places := self._lay_out(row.names)) is None:
            return self.encode(dict(_pairs(row)))
        vector = np.empty(len(places)) if len(places) == len(self.columns) else self.blanks(0)
        vector[places] = row.numbers
        return vector


def stack(vectors: Sequence[Vector] | Matrix) -> Matrix:
    """Vectors of one width as a matrix. A huge number is a sensor's error code, and counts as missing."""
    matrix = np.asarray(vectors)
    huge = np.abs(matrix) > limits.MAGNITUDE
    return np.where(huge, np.nan, matrix) if huge.any() else matrix


def _key(column: Column) -> Column:
    """Categories are compared as labels are, whatever their case and spacing."""
    return column if isinstance(column, str) else (column[0], fold(column[1]))


def _pairs(features: Mapping[str, Value]) -> list[tuple[str, Value]]:
    if isinstance(features, NumericRow):
        return list(zip(features.names, features.numbers.tolist(), strict=True))
    return list(features.items())
