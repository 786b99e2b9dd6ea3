"""The minutes that a line has lost lately, by cause, and its availability, booked as in a report."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
from scipy.sparse import csr_array

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.classes import Classes
from stream_al.lines.booking import (
    PERIOD,
    BookedPart,
    Cause,
    Key,
    book,
    booked_parts,
    minor_causes,
    share_out,
)
from stream_al.lines.periods import SPAN_STATES, LeadSpan
from stream_al.lines.stop import Stop
from stream_al.messages import Verdict
from stream_al.names import split_cause

WINDOW = 86400  # Seconds of the line's time.
STEP = 1800
BATCHES = 20  # The remembered stops are added up in so many parts before they are let go.

Entry = tuple[int, str, str]  # A step, and "productive", "halted", or "lost" with its label.


class LastDay:
    """A busy line has more stops a day than the stream remembers. The older ones are added up by `STEP`."""

    def __init__(
        self, settings: StreamSettings, classes: Classes, verdict_of: Callable[[Stop], Verdict]
    ) -> None:
        self._settings, self._classes, self._verdict_of = settings, classes, verdict_of
        self._earlier: dict[Entry, float] = {}
        self._until = 0.0  # Where they end.

    def let_go(self, recent: Sequence[Stop], now: float) -> None:
        """Call before the stream forgets the oldest of its recent stops."""
        if (recent[0].time or 0) >= self._until:
            stops = list(islice(recent, len(recent) // BATCHES + 2))
            entries = self._book(stops, [], now, until := max(stop.time or 0 for stop in stops))
            earlier = {
                key: value for key, value in self._earlier.items() if (key[0] + 1) * STEP > now - WINDOW
            }
            self._earlier = earlier | {key: round(earlier.get(key, 0) + s, 3) for key, s in entries.items()}
            self._until = until

    def figures(
        self, recent: Sequence[Stop], latest: list[LeadSpan], now: float, taught: set[int]
    ) -> tuple[dict[tuple[str, str], float], float | None]:
        """`latest` are the periods that no stop carries. An unknown place or reason is empty."""
        before = sum(
            (stop.time or 0) < now - WINDOW for stop in recent
        )  # The last of them may reach into it.
        entries = self._book(list(islice(recent, max(before - 1, 0), None)), latest, now, now)
        for key, seconds in self._earlier.items():  # Part of the oldest step has left the window.
            entries[key] += seconds * min(max(key[0] + 1 - (now - WINDOW) / STEP, 0), 1)
        minor = self._minor_causes(recent, taught, {label for _, _, label in entries})
        lost, totals = defaultdict[tuple[str, str], float](float), defaultdict[str, float](float)
        for (_, kind, label), seconds in entries.items():
            totals[kind] += seconds
            if kind == "lost" and seconds:
                place, reason = minor.get(cause := _cause(label), cause)
                lost[place or "", reason or ""] += seconds / 60
        wanted = totals["productive"] + totals["halted"]
        return dict(lost), totals["productive"] / wanted if wanted else None

    def snapshot(self) -> dict[str, Snapshot]:
        saved = {"earlier": [*map(list, self._earlier.items())], "until": self._until}
        return {"last day": saved} if self._until else {}

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        saved = snapshots.get("last day", {})
        self._earlier = {tuple(key): value for key, value in saved.get("earlier", ())}
        self._until = saved.get("until", 0.0)

    def _minor_causes(self, recent: Sequence[Stop], taught: set[int], labels: set[str]) -> dict[Cause, Cause]:
        """`labels` are those of the window. To be quick, a stop's later parts count as its first."""
        named, totals, lost = set[int | None](taught), defaultdict[int, float](float), 0.0
        for stop in recent:
            lost += (seconds := stop.duration or 0)
            if stop.parts:
                named.update(part.likeliest[0][0] for part in stop.parts if part.likeliest)
            if not (stop.human or stop.rule):
                named.add(stop.predicted)
                for label, chance in stop.likeliest or ():
                    totals[label] += chance * seconds
        names = self._classes.names
        by_name = dict.fromkeys(labels, 0.0) | {names[label]: total for label, total in totals.items()}
        listed = {_cause(names[label]) for label in named if label is not None}
        return minor_causes({_cause(name): total for name, total in by_name.items()}, lost, listed)

    def _book(
        self, stops: Sequence[Stop], latest: list[LeadSpan], now: float, until: float
    ) -> defaultdict[Entry, float]:
        """The seconds of the window that are not added up yet."""
        since = min(max(now - WINDOW, self._until), until)
        spans = [span for stop in stops if (stop.time or 0) >= since for span in stop.periods or ()] + latest
        labels = {"": 0}
        times = [(start, end) for state, start, end, _ in spans if state in ("off", "time_off")]
        rows, columns, chances = list[int](), list[int](), list[float]()
        for stop in stops:
            for label, answered, guesses, pieces in self._parts(stop):
                for start, seconds in pieces:
                    for name, chance in ({label or "": 1.0} if answered else guesses).items():
                        rows.append(len(times))
                        columns.append(labels.setdefault(name, len(labels)))
                        chances.append(chance)
                    goes_on = seconds is None and stop is stops[-1]
                    times.append((start, max(now, start) if goes_on else start + (seconds or 0)))

        causes, (starts, ends) = list(map(_cause, labels)), np.array(times, float).reshape(-1, 2).round(3).T
        probabilities = csr_array((chances, (rows, columns)), (len(times), len(causes)), float)
        planned = np.array([self._settings.reasons.is_planned(*cause) for cause in causes])
        is_planned, shares = share_out(probabilities, causes, planned)
        periods = np.array(
            [(round(a, 3), round(b, 3), SPAN_STATES.index(state), 0) for state, a, b, _ in spans], PERIOD
        )
        first = math.floor(since / STEP)
        edges = np.array([since, *np.arange((first + 1) * STEP, until, STEP), until])
        booked = book(
            (starts, ends, is_planned), periods, self._settings.working_time, edges, np.zeros(0, int)
        )

        steps, lost = (booked.start // STEP).astype(int) - first, booked.key == Key.LOST
        entries = defaultdict[Entry, float](float)
        for kind, chosen in (
            ("productive", booked.key == Key.PRODUCING),
            ("halted", lost | (booked.key == Key.OTHER)),
        ):
            for step, seconds in enumerate(np.bincount(steps, booked.seconds * chosen).tolist(), first):
                entries[step, kind, ""] = seconds
        by_step = csr_array(
            (booked.seconds[lost], (steps[lost], booked.stop[lost])), (len(edges), len(times))
        )
        by_cause, names = (by_step @ shares).tocoo(), list(labels)
        for step, cause, seconds in zip(
            *(each.tolist() for each in (*by_cause.coords, by_cause.data)), strict=True
        ):
            entries[first + step, "lost", names[cause]] = seconds
        return entries

    def _parts(self, stop: Stop) -> Iterator[BookedPart]:
        """Here a rule's label counts as an answer, as both are booked in full."""
        if stop.withdrawn:
            return
        if stop.likeliest is None or stop.human or stop.rule or stop.parts or stop.human_parts or stop.pauses:
            verdict = self._verdict_of(stop)
            for number, part in enumerate(booked_parts(verdict, stop.time or 0)):
                yield part._replace(answered=True) if verdict.source == "rule" and not number else part
        else:  # Most stops, for which a whole verdict would take far too long.
            names, predicted = self._classes.names, stop.predicted
            guesses = {names[label]: chance for label, chance in stop.likeliest}
            label = None if predicted is None else names[predicted]
            yield BookedPart(label, False, guesses, [(stop.time or 0, stop.duration)])


def _cause(label: str) -> Cause:
    return split_cause(label) if label else (None, None)
