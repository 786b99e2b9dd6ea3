"""One object for equal values, as `sys.intern` gives for text.

A line remembers a thousand stops, which repeat a few names and rounded chances. Copies of those would be
a third of its memory.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

Value = TypeVar("Value")


def _itself(value: Value) -> Value:
    return value


# Called often in a restore, so no Python function stands around the cache. Inside a tuple, 1 equals 1.0:
# so that a class with its chance stays what it is, give it no tuple of whole numbers.
interned = _itself if TYPE_CHECKING else lru_cache(maxsize=65536, typed=True)(_itself)
