"""Books each second of the lead once: under one of six keys and, if it is lost, under its stop's causes.

The reports and the metrics both follow these rules.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from stream_al.arrays import Indices, Mask, Vector
from stream_al.lines.periods import SPAN_STATES, SpanState
from stream_al.messages import Verdict, stretches
from stream_al.schedule import Schedule

Cause = tuple[str | None, str | None]  # A place and a reason. The first of a list is NOT_EXPLAINED.

NOT_EXPLAINED: Cause = None, None
PERIOD = np.dtype([("start", float), ("end", float), ("state", int), ("product", int)])
LONGEST_STOP = 3650 * 86400  # Seconds. A longer one is nonsense, and counts as of unknown length.
MINOR, LATEST_STOPS = 0.01, 1000  # A minor cause has less than this share of the minutes of so many stops.


class Key(IntEnum):
    """What the lead does."""

    PRODUCING = 0
    LOST = 1
    OTHER = 2
    PLANNED = 3
    UNSCHEDULED = 4
    NO_DATA = 5

    @property
    def column(self) -> str:
        return "minutes" if self is Key.LOST else f"{self.name.lower()}_minutes"


KEY_OF_STATE: dict[SpanState, Key] = {
    "productive": Key.PRODUCING,
    "halted": Key.OTHER,
    "planned": Key.PLANNED,
    "off": Key.UNSCHEDULED,
    "no_data": Key.NO_DATA,
    "time_off": Key.UNSCHEDULED,
    "implied productive": Key.PRODUCING,
    "implied no_data": Key.NO_DATA,
}
OFF, TIME_OFF = SPAN_STATES.index("off"), SPAN_STATES.index("time_off")
IMPLIED_PRODUCTION, IMPLIED_GAP = (
    SPAN_STATES.index("implied productive"),
    SPAN_STATES.index("implied no_data"),
)


class BookedPart(NamedTuple):
    """A stop, or one of its parts."""

    label: str | None
    answered: bool
    guesses: dict[str, float]  # The causes' probabilities without an answer. They sum to at most 1.
    pieces: list[tuple[float, float | None]]  # The start and length of each stretch between its pauses.


class BookedTime(NamedTuple):
    """Stretches of time in which nothing changes. Each is a position in all of these arrays."""

    start: Vector
    seconds: Vector
    key: Indices
    stop: Indices  # The stop that holds it, or -1.
    period: Indices  # Likewise.
    state: Indices  # Among SPAN_STATES, or -1 if none is on record.
    works: Mask  # It is in a stop, and in working time.


def booked_parts(verdict: Verdict, time: float) -> Iterator[BookedPart]:
    """`time` is the stop's start."""
    parts, offset = verdict.parts or (), 0.0
    are_marked = any(part.answered for part in parts)  # Earlier releases did not mark the answered ones.
    given: list[tuple[str | None, float | None]] = [(part.label, part.seconds) for part in parts]
    for number, (label, length) in enumerate(given or [(verdict.label, verdict.duration_seconds)]):
        answered = verdict.source == "human" and (
            parts[number].answered if are_marked else label == verdict.label
        )
        guesses = parts[number].probabilities if number else verdict.probabilities
        if not guesses and label and not answered:  # Earlier releases gave the label alone.
            guesses = {label: 1.0}
        guesses = {name: chance for name, chance in guesses.items() if name and 0 < chance <= 1}
        if (total := sum(guesses.values())) > 1:
            guesses = {name: chance / total for name, chance in guesses.items()}
        seconds = length if length is not None and 0 <= length <= LONGEST_STOP else None
        pieces = stretches(verdict, offset, seconds) if verdict.pauses else [(time + offset, seconds)]
        yield BookedPart(label, answered, guesses, pieces)
        offset += seconds or 0


def minor_causes(totals: Mapping[Cause, float], lost: float, named: Container[Cause]) -> dict[Cause, Cause]:
    """Those that are too small for a row, each with the cause that takes its minutes.

    `totals` are their shares of the `lost` seconds. Those that any stop is listed under are `named`, and have
    a row. The others go to their place or, if that is minor too, to the time that is not explained.
    """
    least = MINOR * lost
    minor = [cause for cause, total in totals.items() if total < least and cause[0] and cause not in named]
    without_reason = defaultdict[Cause, float](float, {c: t for c, t in totals.items() if c[1] is None})
    for place, reason in minor:
        without_reason[place, None] += totals[place, reason] if reason else 0
    shown = {bare for bare, total in without_reason.items() if total >= least or bare in named}
    return {cause: (cause[0], None) if (cause[0], None) in shown else NOT_EXPLAINED for cause in minor}


def share_out(probabilities: csr_array, causes: Sequence[Cause], planned: Mask) -> tuple[Mask, csr_array]:
    """Which stops are planned, and each cause's share of each stop. Of equal causes, the first gets all.

    A second has one key, so a stop is planned as a whole or not at all. If it stays a loss, its chance
    of being planned speaks for no cause.
    """
    losses, first = np.flatnonzero(~planned), dict[Cause, int]()
    targets = [first.setdefault(causes[number], number) for number in losses.tolist()]
    shares = probabilities @ csr_array((np.ones(len(losses)), (losses, targets)), (len(causes),) * 2)
    rest, count = np.maximum(1 - shares.sum(axis=1), 0), shares.shape[0]
    shares = shares + csr_array((rest, (np.arange(count), np.zeros(count, int))), shares.shape)
    shares.eliminate_zeros()
    shares.sort_indices()
    return probabilities @ planned.astype(float) > 0.5, shares


def book(
    stops: tuple[Vector, Vector, Mask],
    periods: NDArray[Any],
    schedule: Schedule,
    edges: Vector,
    instants: Indices,
) -> BookedTime:
    """The time from the first of `edges` to the last, cut at each of them.

    `stops` has their starts, their ends, and which are planned. The periods "off" and "time_off" must be
    among them, as losses with no cause. `instants` are the stops of no length that are to count.
    """
    (starts, ends, is_planned), since, until = stops, edges[0], edges[-1]
    time_off = schedule.time_off(since, until + 1)
    off_start, off_end = (np.array([span[side] for span in time_off], float) for side in (0, 1))
    stated = np.array(schedule.stated_hours(since, until + 1), float).reshape(-1, 2).T
    edges = np.concatenate(
        [starts, ends, periods["start"], periods["end"], off_start, off_end, *stated, edges]
    )
    edges = np.unique(edges.clip(since, until))
    start = np.concatenate([edges[:-1], starts[instants]])
    seconds = np.concatenate([np.diff(edges), np.zeros(len(instants))])
    stop = np.concatenate([_holding(starts, ends, edges[:-1]), instants])
    period = _holding(periods["start"], periods["end"], start)
    off = pick(
        np.array([Key.PLANNED if kind == "break" else Key.UNSCHEDULED for *_, kind in time_off], int),
        _holding(off_start, off_end, start),
    )
    state = np.where(seconds > 0, pick(periods["state"], period), -1)
    told = pick(np.array([KEY_OF_STATE[name] for name in SPAN_STATES]), state)

    # A stop holds the short runs that --merge-gap joins to it. Release 0.1.0 told no periods at all.
    in_stop = (told < 0) | (told == Key.OTHER) | (told == Key.PRODUCING)
    # Where the schedule gives working hours, a line that is off loses them.
    in_stop |= (state == OFF) & (_holding(stated[0], stated[1], start) >= 0)
    in_stop |= state == TIME_OFF  # The schedule or the breaks may have changed since.
    in_stop &= stop >= 0
    works = in_stop & (off < 0)
    # A list of downtimes says nothing of the time between its rows, so there the schedule holds.
    gives_way = ((state == IMPLIED_PRODUCTION) & (off >= 0)) | (
        (state == IMPLIED_GAP) & (off == Key.UNSCHEDULED)
    )
    told = np.where(gives_way, off, told)
    key = np.select(
        [
            works & (pick(is_planned, stop) == 1),
            works,
            told == Key.PRODUCING,
            (told == Key.NO_DATA) | ((told < 0) & ~in_stop),
            off >= 0,
        ],
        [Key.PLANNED, Key.LOST, Key.PRODUCING, Key.NO_DATA, off],
        told,
    )
    return BookedTime(start, seconds, key, np.where(in_stop, stop, -1), period, state, works)


def _holding(starts: Vector, ends: Vector, moments: Vector) -> Indices:
    """The span that holds each moment, or -1. Where spans overlap, the one that began last holds."""
    order = np.lexsort((ends, starts))
    ends = ends[order]
    latest = np.searchsorted(starts[order], moments, "right") - 1
    # Once that one has ended, the one that reaches furthest goes on.
    furthest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))
    found = np.where(pick(ends, latest, -math.inf) > moments, latest, pick(furthest, latest))
    return np.where(pick(ends, found, -math.inf) > moments, pick(order, found), -1)


def pick(values: NDArray[Any], positions: Indices, missing: float = -1) -> NDArray[Any]:
    """The position -1 gives `missing`."""
    picked: NDArray[Any] = np.append(values, missing)[positions]
    return picked
