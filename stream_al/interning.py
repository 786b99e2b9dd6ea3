"""One object for equal values, as `sys.intern` gives for text.

A line remembers a thousand stops, which repeat a few names and rounded chances. Copies of those would be
a third of its memory.
"""

from functools import lru_cache
from typing import TypeVar, cast

Value = TypeVar("Value")

_first_seen = lru_cache(maxsize=65536, typed=True)(lambda value: value)


def interned(value: Value) -> Value:
    return cast(Value, _first_seen(value))
