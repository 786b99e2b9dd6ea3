"""The evidence of many stops as arrays, with a column for each of the line's places."""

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
from stream_al.lines.evidence import Evidence
from stream_al.names import fold

DAY = 86400
SOON = 10.0  # Seconds after a stop's start. What a machine does until then is known while the stop goes on.
# What speaks for a place whatever the labels are, each with its weight in the log-odds before any label.
PLACE_CUES = {
    "blame": 0.6,
    "blame for a gap": 0.0,
    "has a fault": 0.5,
    "still has it": 0.0,
    "has a code": 0.5,
    "is the lead": 0.0,
    "first to fail": 0.5,
    "first to halt": 0.3,
    "first to restart": 0.2,
}


@dataclass(slots=True)
class Encoded:
    """Names are hashed into numbers that lie far apart. The last axis of `halts` and `words` is the place."""

    start: NDArray[np.float64]
    ended: Mask
    complete: Mask
    traced: Indices
    stop: Matrix  # By aspect and stop, in the order of STOP_ASPECTS.
    halts: Matrix  # By aspect, stop and place, in the order of HALT_ASPECTS.
    words: NDArray[np.uint64]  # The words of each halt's codes, as a set of bits.
    sites: Matrix  # Where the traces end.
    patterns: list[Matrix]  # What all machines did, in the order of PATTERNS.
    cues: Matrix  # By cue, stop and place.


def encode(stops: Sequence[Evidence], columns: Mapping[str, int], lead: int, zone: tzinfo) -> Encoded:
    """`columns` numbers the places."""
    count, width = len(stops), max(columns.values()) + 1
    table = np.zeros((column.COLUMNS, count, width), np.float32)
    codes, words = np.zeros((3, count, width), np.float32), np.zeros((count, width), np.uint64)
    orders = {places: [columns[each] for each in places] for places in {stop.places for stop in stops}}
    rows = np.repeat(np.arange(count), [len(stop.places) for stop in stops])
    values = np.frombuffer(b"".join([stop.packed for stop in stops]), "<f2").reshape(-1, column.COLUMNS)
    table[:, rows, [each for stop in stops for each in orders[stop.places]]] = values.T
    coded = [
        (n, orders[stop.places][at], *_read(each)) for n, stop in enumerate(stops) for at, each in stop.codes
    ]
    if coded:
        numbers, places, *hashes, bits = zip(*coded, strict=True)
        codes[:, numbers, places], words[numbers, places] = hashes, np.array(bits, np.uint64)

    blame, _, before, after, state, start, length, end, speed, stood, halted, restarted = table
    whole = np.array([_of_stop(stop, zone) for stop in stops], np.float32).T
    whole[:4] = np.log(5 + whole[:4])
    ended = np.array([stop.seconds is not None for stop in stops])
    has_halt, fault, early = state > 0, state >= column.FIRST_FAULT, (stood > 0) & (halted < SOON)
    over = start + length  # When the main halt was over.
    timing = np.array([np.log(5 + length), np.arcsinh(start / 10), np.arcsinh(end / 5)])
    halting = np.arcsinh(np.where(stood > 0, halted, 1000) / 10)
    states = (state == np.arange(1, 5)[:, None, None]) * np.exp(np.minimum(over, 0) / 60)
    leading = _leading(
        np.array([start / 5, halted / 5, restarted / 3]),
        np.array([fault & (over > -30), early, early & ended[:, None]]),
    )
    cues = [
        np.log1p(blame * 300),
        np.minimum(before + after, blame),
        fault,
        fault & (over > 0) & (start < 3),
        fault & (codes[0] > 0),
        np.broadcast_to(np.arange(width) == lead, state.shape),
    ]
    return Encoded(
        np.array([stop.start for stop in stops]),
        ended,
        np.array([stop.complete for stop in stops]),
        np.array([orders[stop.places][stop.traced] for stop in stops]),
        np.concatenate([[stood[:, lead], codes[2, :, lead]], whole[::-1]]),
        np.concatenate([[state, speed], np.where(has_halt, timing, np.float32(-20)), codes]),
        words,
        np.concatenate(table[column.AT : column.AFTER + 1], axis=1),
        [
            np.concatenate([*states, early & (stood == 1), early & (stood == 2)], axis=1),
            np.minimum(halting, np.float32(np.arcsinh(SOON / 10))),
            np.concatenate([np.arcsinh(restarted / 5), halting / 2], axis=1),
        ],
        np.concatenate([np.array(cues, np.float32), leading]),
    )


def _of_stop(stop: Evidence, zone: tzinfo) -> tuple[float, ...]:
    """The last of STOP_ASPECTS, backwards. The first four are lengths of time."""
    time, seconds = datetime.fromtimestamp(stop.start, zone), stop.seconds or 0
    clock = time.hour * 3600 + time.minute * 60 + time.second
    gap, previous = DAY if stop.gap is None else stop.gap, stop.previous or 0
    products = _hash(stop.product or ""), stop.next_product not in (None, stop.product)
    times = clock % 3600, clock, clock, clock + time.weekday() * DAY, stop.start / DAY
    return seconds, seconds, gap, previous, *products, *times


def _leading(times: Matrix, counted: Mask) -> Matrix:
    """1 for the earliest of the counted places, and less the later the others are."""
    times = np.where(counted, times, np.float32(1e6))
    leading: Matrix = np.exp(np.maximum(times.min(-1, keepdims=True) - times, -20)) * counted
    return leading


def without_numbers(code: str) -> str:
    """An alarm text may hold a part's number or a measured value."""
    return re.sub(r"\d+([.,]\d+)?", "#", code) if " " in code else code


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
