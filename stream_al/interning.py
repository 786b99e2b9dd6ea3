"""One object for equal values, as `sys.intern` gives for text.

A line remembers a thousand stops, which repeat a few names and rounded chances. Copies of those would be
a third of its memory.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")
MOST_VALUES = 65536


class _Table(dict[Any, Any]):
    def __missing__(self, value: Value) -> Value:
        if len(self) >= MOST_VALUES:
            self.clear()
        self[value] = value
        return value


# Called often in a restore, so a known value runs no Python code. Here 1 equals 1.0: give it no whole
# number, nor a tuple of them, that must stay whole.
interned: Callable[[Value], Value] = _Table().__getitem__
