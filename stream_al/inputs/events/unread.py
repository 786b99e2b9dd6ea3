"""Finds the fields of a message that no reader has used, for `check` to name."""

from collections.abc import ItemsView, Iterator
from typing import Any

from stream_al import limits


class Watched(dict[str, Any]):
    """An object that notes which of its values are taken."""

    def __init__(self, values: dict[str, Any], depth: int) -> None:
        super().__init__({key: watched(value, depth + 1) for key, value in values.items()})
        self.taken: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.taken.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self.taken.add(key)
        return super().get(key, default)

    def items(self) -> ItemsView[str, Any]:  # type: ignore[override]
        self.taken.update(self)
        return super().items()


def watched(value: Any, depth: int = 0) -> Any:
    if depth > limits.NESTING:
        return value
    if isinstance(value, dict):
        return Watched(value, depth)
    return [watched(item, depth + 1) for item in value] if isinstance(value, list) else value


def unread(value: Any) -> list[str]:
    """The paths of the values that were not taken. In a batch, one item that uses a field is enough."""
    paths = list(_paths(value, ""))
    taken = {path for path, used in paths if used}
    return list(dict.fromkeys(path for path, _ in paths if path not in taken))


def _paths(value: Any, prefix: str) -> Iterator[tuple[str, bool]]:
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, prefix)
    elif isinstance(value, Watched):
        for key, inner in dict.items(value):
            below = list(_paths(inner, f"{prefix}{key}."))
            if any(used for _, used in below):
                yield from below
                yield prefix + key, True
            else:
                yield prefix + key, key in value.taken and not below
