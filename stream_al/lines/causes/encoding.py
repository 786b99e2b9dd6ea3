"""The evidence of many stops as arrays, with a column for each of the line's places."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from stream_al.arrays import Indices, Mask, Matrix
from stream_al.lines import evidence as column
from stream_al.lines.causes.aspects import ASPECTS, DAY, OF_HALT, SAME_CODE
from stream_al.lines.evidence import Evidence, without_numbers
from stream_al.names import fold

TOGETHER = 15.0  # Seconds. Faults that begin so close to each other may share a supply, such as air.
SOON = 10.0  # Seconds after a stop's start. What a machine does until then is known while the stop goes on.
# What speaks for a place whatever the labels are, each with its weight in the log-odds before any label.
PLACE_CUES = {
    "blame": 0.1,
    "blame, where machines report their waits": 0.6,
    "has a fault": 0.3,
    "has a code": 0.5,
    "length of its fault before the stop": 0.1,
    "time since its end": 0.1,
    "first to fail": 1.1,
    "first to halt": 0.9,
}

_STATES = np.arange(1, 5, dtype=np.float32)[:, None, None]  # Lack, tailback, failure and other.
_PER_UNIT = np.full((column.COLUMNS, 1, 1), 1 / 5, np.float32)  # Times count by their logarithm from here on.
_PER_UNIT[[column.START, column.HALTED_AT]] = 1 / 10
# By aspect: whether it is known of an old stop that goes on or has ended, and of a complete one.
_KNOWN = np.array(
    [
        [
            (ended or not each.at_end) and (complete or each.in_old_states)
            for complete in (0, 1)
            for ended in (0, 1)
        ]
        for each in ASPECTS
    ],
    bool,
)


@dataclass(slots=True)
class Encoded:
    """Names are hashed into numbers that lie far apart. The last axis of `halts` and `words` is the place."""

    start: NDArray[np.float64]
    known: Mask  # By aspect and stop.
    traced: Indices
    stop: Matrix  # By aspect and stop, in the order of STOP_ASPECTS.
    halts: Matrix  # By aspect, stop and place, in the order of HALT_ASPECTS.
    words: NDArray[np.uint64]  # The words of each halt's codes, as a set of bits.
    sites: Matrix  # Where the traces end.
    patterns: list[Matrix]  # What all machines did, in the order of PATTERNS.
    cues: Matrix  # By cue, stop and place.

    @property
    def coded(self) -> Mask:
        """By stop and place: whether its halt has a code."""
        coded: Mask = self.halts[SAME_CODE - OF_HALT] > 0
        return coded


def encode(stops: Sequence[Evidence], columns: Mapping[str, int], lead: int, zone: tzinfo) -> Encoded:
    """`columns` numbers the places."""
    count, width = len(stops), max(columns.values()) + 1
    codes, words = np.zeros((3, count, width), np.float32), np.zeros((count, width), np.uint64)
    orders = {places: [columns[each] for each in places] for places in {stop.places for stop in stops}}
    values = np.frombuffer(b"".join([stop.packed for stop in stops]), "<f2").reshape(-1, column.COLUMNS)
    if list(orders.values()) == [list(range(width))]:  # As a rule.
        table = values.T.astype(np.float32, order="C").reshape(-1, count, width)
    else:
        table = np.zeros((column.COLUMNS, count, width), np.float32)
        rows = [number for number, stop in enumerate(stops) for _ in stop.places]
        table[:, rows, [each for stop in stops for each in orders[stop.places]]] = values.T
    coded = [
        (n, orders[stop.places][at], *_read(each)) for n, stop in enumerate(stops) for at, each in stop.codes
    ]
    if coded:
        numbers, places, *hashes, bits = zip(*coded, strict=True)
        codes[:, numbers, places], words[numbers, places] = hashes, np.array(bits, np.uint64)

    traced = np.array([orders[stop.places][stop.traced] for stop in stops])
    blame, _, _, _, state, start, length, _, speed, stood, halted, _ = table
    logs = np.arcsinh(table * _PER_UNIT)
    fault, early, over = state >= column.FIRST_FAULT, (stood > 0) & (halted < SOON), start + length
    halting = np.where(stood > 0, logs[column.HALTED_AT], np.float32(5))
    states = (state == _STATES) * np.exp(np.maximum(np.minimum(over, 0) / 60, -20))
    kinds = [2 * stop.complete + (stop.seconds is not None) for stop in stops]
    blame, waits = np.log1p(blame * 300), (early & (stood < column.FIRST_FAULT)).any(1, keepdims=True)
    cues = [blame, blame * waits, fault, fault & (codes[0] > 0)]
    cues += [*(fault * np.log1p(np.maximum([np.minimum(length, -start), -over], 0) / 10))]
    leading = _leading(table[[column.START, column.HALTED_AT]] / 5, np.array([fault & (over > -30), early]))
    whole = np.array([_of_stop(stop, zone) for stop in stops], np.float32).T
    together = fault & (np.abs(start - start[np.arange(count), traced, None]) < TOGETHER)
    failed = np.log1p(together.sum(1, dtype=np.float32))
    timing = np.where(state > 0, logs[column.START : column.SPEED], np.float32(-20))
    return Encoded(
        np.array([stop.start for stop in stops]),
        _KNOWN.take(kinds, 1),
        traced,
        np.concatenate([stood[None, :, lead], codes[2:, :, lead], failed[None], whole]),
        np.concatenate([state[None], speed[None], timing, codes]),
        words,
        np.concatenate(table[column.AT : column.AFTER + 1], axis=1),
        [
            np.concatenate([*states, np.minimum(halting, 1)], axis=1),
            np.concatenate([logs[column.RESTARTED], halting / 2], axis=1),
        ],
        np.array([*cues, *leading], np.float32),
    )


def _of_stop(stop: Evidence, zone: tzinfo) -> tuple[float, ...]:
    """STOP_ASPECTS, from the date on."""
    time, seconds = datetime.fromtimestamp(stop.start, zone), stop.seconds or 0
    clock = time.hour * 3600 + time.minute * 60 + time.second
    gap, previous = DAY if stop.gap is None else stop.gap, stop.previous or 0
    times = stop.start / DAY, clock + time.weekday() * DAY, clock, clock, clock % 3600
    products = stop.next_product not in (None, stop.product), _hash(stop.product or "")
    return *times, *products, *[math.log(5 + each) for each in (previous, gap, seconds, seconds)]


def _leading(times: Matrix, counted: Mask) -> Matrix:
    """1 for the earliest of the counted places, and less the later the others are."""
    times = np.where(counted, times, np.float32(1e6))
    leading: Matrix = np.exp(np.maximum(times.min(-1, keepdims=True) - times, -20)) * counted
    return leading


@lru_cache(maxsize=8192)
def _read(codes: tuple[str, ...]) -> tuple[int, int, int, int]:
    """The first code, its kind, the kind of the last one, and the words of all.

    An alarm text's kind leaves out its numbers. That of a plain code leaves out the last digit, since many
    vendors give the codes of one assembly neighbouring numbers.
    """
    texts = list(map(fold, codes))
    masked = list(map(without_numbers, texts))
    kind = masked[0] if " " in masked[0] else re.sub(r"(?<=\d)\d$", "#", masked[0])
    words = {
        word for text in masked for word in (re.findall(r"[^\W\d]{2,}", text) if " " in text else [text])
    }
    return _hash(texts[0]), _hash(kind), _hash(masked[-1]), sum({1 << _hash(word) % 64 for word in words})


@lru_cache(maxsize=4096)
def _hash(text: str) -> int:
    """Above 0, and exact as a 32-bit float."""
    return crc32(text.encode(errors="replace")) % 16_000_000 + 1
