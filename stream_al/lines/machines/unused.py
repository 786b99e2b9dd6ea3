"""The reports that a line takes but does not use: each is counted, and a lost state is warned of."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

from stream_al.errors import IgnoreReason
from stream_al.lines.machines.history import STOPPED, StateHistory
from stream_al.lines.machines.reports import CODES, MEANINGS, SILENT
from stream_al.messages import StateEvent, moment

WARN_EVERY = 86_400.0  # Seconds of the line's time.
NEVER_GOOD = 10  # Reports.
STUCK = 5  # So many halts with one timestamp show a clock that stands still.


class UnusedReports:
    """It is not saved, as it changes no decision."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.counts: Counter[IgnoreReason] = Counter()
        self._warn = warn
        self._warned: dict[tuple[str, str], float] = {}

    def note(self, history: StateHistory, stamp: float, event: StateEvent, now: float | None) -> None:
        """Call before the history takes a report that is not its latest, or whose state is unknown."""
        if _repeats(history, stamp, event):
            self.counts[IgnoreReason.REPEAT] += 1
        elif stamp <= history.horizon and stamp < history.times[-1]:
            self.counts[IgnoreReason.TOO_LATE] += 1
            if CODES[event.state, event.starved, event.blocked, event.planned]:
                self._say(
                    history.name,
                    "late",
                    now,
                    f"its report of {_text(stamp)} came after those up to {_text(history.times[-1])}, "
                    "too late to be used. Its clock may have been set back, "
                    "or old records were sent again or out of order",
                )
        elif event.state == "unknown":
            self.counts[IgnoreReason.BAD_QUALITY] += 1
            count = len(history.times)
            if count >= NEVER_GOOD and all(history.state(place) == "unknown" for place in range(count)):
                text = "all its reports have bad quality. If 0 means good, set the source's quality_standard"
                self._say(history.name, "quality", now, text)

    def is_stuck(
        self, history: StateHistory, stamp: float, event: StateEvent, now: float | None, wait: float
    ) -> bool:
        """Call for a report with its machine's latest timestamp. Returns whether that clock stands still.

        Halts that share a timestamp count as one. If the line's time goes on meanwhile, two are proof.
        """
        stuck = history.reports[-1] == SILENT and history.last_report == stamp
        if not stuck:
            report = CODES[event.state, event.starved, event.blocked, event.planned]
            if not event.state or MEANINGS[report] not in STOPPED or history.state(-1) != "productive":
                return False
            states = map(history.state, range(bisect_left(history.times, stamp), len(history.times)))
            if not (halts := sum(stands for stands, _ in groupby(state in STOPPED for state in states))):
                return False
            stuck = halts >= (2 if now is not None and now > stamp + wait else STUCK)
        self.counts[IgnoreReason.CLOCK_STUCK] += 1
        text = f"its state changes while its timestamp stays {_text(stamp)}, so stops are lost. "
        text += "Check its clock, and which field is read as the time"
        self._say(history.name, "stuck", now, text)
        return stuck

    def note_dropped(self, history: StateHistory, limit: float, now: float | None) -> None:
        """Call before the history drops its reports after `limit`."""
        self.count_ahead(history, limit)
        if (place := bisect_right(history.times, limit)) < len(history.times):
            self.note_ahead(history, history.times[place], now, "are dropped")

    def count_ahead(self, history: StateHistory, limit: float) -> None:
        later = range(bisect_right(history.times, limit), len(history.times))
        self.counts[IgnoreReason.CLOCK_AHEAD] += sum(history.state(index) != "unknown" for index in later)

    def note_ahead(
        self, history: StateHistory, stamp: float, now: float | None, effect: str, behind: Sequence[str] = ()
    ) -> None:
        """`behind` names the machines that set the line's time, if they are no majority."""
        others = f", and those of {', '.join(map(repr, behind))}, which may be behind" * bool(behind)
        self._say(
            history.name,
            effect,
            now,
            f"reports such as that of {_text(stamp)} lie far ahead of the line's time, {_text(now or 0)}, "
            f"and {effect}. Check its clock and its time zone{others}",
        )

    def _say(self, machine: str, kind: str, now: float | None, text: str) -> None:
        last = self._warned.get((machine, kind))
        if last is None or abs((now or 0) - last) >= WARN_EVERY:
            self._warned[machine, kind] = now or 0
            self._warn(f"machine {machine!r}: {text}")


def _repeats(history: StateHistory, stamp: float, event: StateEvent) -> bool:
    """Whether the same was reported for the same time."""
    first, end = bisect_left(history.times, stamp), bisect_right(history.times, stamp)
    report, readings = CODES[event.state, event.starved, event.blocked, event.planned], history.readings
    if report not in history.reports[first:end]:
        return False
    # At the latest time, a state can follow another and come back.
    if end == len(history.times) and report and report != next(filter(None, reversed(history.reports))):
        return False
    details = (event.code, readings.codes), (event.product, readings.products), (event.speed, readings.speeds)
    return all(value is None or value == timeline.at(stamp) for value, timeline in details)


def _text(time: float) -> str:
    return moment(time).isoformat(timespec="seconds")
