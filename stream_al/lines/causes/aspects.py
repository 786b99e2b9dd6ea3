"""The aspects in which stops are compared, and how much each counts before any label."""

import math
from typing import NamedTuple

DAY = 86400
EXACT = 0.01  # The scale of an aspect that is a name.


class Aspect(NamedTuple):
    name: str
    fact: str  # What an explanation calls it.
    for_place: float  # Its weight before any label, in the log-odds of a place,
    for_reason: float  # and in those of a reason.
    scale: float = EXACT  # The difference at which two stops are a quarter alike.
    period: float = math.inf
    at_end: bool = False  # It is known only when the stop has ended.
    in_old_states: bool = False


PATTERNS = (
    Aspect("states and order of halting", "order", 0.5, 0.1, 0.16),
    Aspect("order of restarting", "order", 0.45, 0.0, 0.14, at_end=True),
)
TRACE = Aspect("trace", "traced", 0.65, 0.1, in_old_states=True)
STOP_ASPECTS = (
    Aspect("lead's state", "order", 0.25, 0.05),
    Aspect("lead's code", "code", 0.4, 0.15),
    Aspect("machines that failed together", "order", 1.1, 0.1, 0.5),
    Aspect("date", "date", 0.05, 0.05, 1.0, in_old_states=True),
    Aspect("time of week", "weekday", 0.05, 0.05, DAY / 2, 7 * DAY, in_old_states=True),
    Aspect("part of day", "time", 0.05, 0.05, 7200, DAY, in_old_states=True),
    Aspect("time of day", "time", 0.2, 0.05, 700, DAY, in_old_states=True),
    Aspect("minute of hour", "time", 0.15, 0.15, 180, 3600, in_old_states=True),
    Aspect("change of product", "changeover", 0.3, 0.3, at_end=True),
    Aspect("product", "product", 0.05, 0.1, in_old_states=True),
    Aspect("length of the stop before", "gap", 0.0, 0.1, 0.7),
    Aspect("time since the stop before", "gap", 0.05, 0.1, 0.7),
    Aspect("exact length", "length", 0.05, 0.15, 0.15, at_end=True, in_old_states=True),
    Aspect("length", "length", 0.2, 0.2, 0.7, at_end=True, in_old_states=True),
)
# Of the main halt of one machine: the one that the label names, or else the one that was traced.
HALT_ASPECTS = (
    Aspect("state", "traced", 0.05, 0.45, in_old_states=True),
    Aspect("speed", "speed", 0.05, 0.15, 0.1),
    Aspect("halt's start", "order", 0.45, 0.05, 0.5, in_old_states=True),
    Aspect("halt's length", "halt", 0.25, 0.4, 0.6, at_end=True),
    Aspect("halt's end", "order", 0.85, 0.1, 0.5, at_end=True),
    Aspect("first code", "code", 0.0, 0.7, in_old_states=True),
    Aspect("kind of first code", "code", 0.0, 0.4, in_old_states=True),
    Aspect("kind of last code", "code", 0.0, 0.5, in_old_states=True),
)
WORDS = Aspect("words", "code", 0.0, 0.35, in_old_states=True)
ASPECTS = (*PATTERNS, TRACE, *STOP_ASPECTS, *HALT_ASPECTS, WORDS)
OF_HALT = len(ASPECTS) - len(HALT_ASPECTS) - 1  # The first aspect that is about one machine.
SAME_CODE = len(ASPECTS) - 4
