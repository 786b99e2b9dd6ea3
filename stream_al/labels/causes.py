"""A stop's label is its cause: a place, or `place / reason`. Labels of feature rows are never split."""

SEPARATOR = " / "


def split_cause(label: str) -> tuple[str, str | None]:
    """The place and the reason. A reason may itself hold the separator."""
    place, _, reason = " ".join(label.split()).partition(SEPARATOR)
    return place, reason or None


def join_cause(place: str, reason: str | None) -> str:
    return f"{place}{SEPARATOR}{reason}" if reason else place
