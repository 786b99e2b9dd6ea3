"""The minutes that a line has lost lately, by cause."""

from collections import defaultdict
from collections.abc import Iterable

from stream_al.messages import Verdict
from stream_al.names import split_cause

WINDOW = 86400  # Seconds of the line's time.


def lost_minutes(newest_first: Iterable[Verdict], now: float) -> dict[tuple[str, str], float]:
    """By place and reason, which are empty if unknown. The latest stop counts up to now if it still runs."""
    minutes = defaultdict[tuple[str, str], float](float)
    for number, verdict in enumerate(newest_first):
        start = began = verdict.timestamp.timestamp() if verdict.timestamp else now
        duration = verdict.duration_seconds
        if duration is None:
            duration = 0 if number else now - start
        parts: list[tuple[str | None, float | None]] = [(p.label, p.seconds) for p in verdict.parts or ()]
        for label, length in parts or [(verdict.label, None)]:
            seconds = began + duration - start if length is None else length
            if (counted := min(seconds, start + seconds - (now - WINDOW))) > 0:
                place, reason = split_cause(label or "")
                minutes[place, reason or ""] += counted / 60
            start += seconds
        if began < now - WINDOW:
            break
    return minutes
