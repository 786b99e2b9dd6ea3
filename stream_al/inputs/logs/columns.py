"""What the columns of a log of machine states mean, by their names."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import get_args

from stream_al.errors import StreamALError
from stream_al.inputs.settings import Role
from stream_al.inputs.values.basic import shown

Places = dict[str, str]  # For each role, its column.

OF_WHAT = r"(?:downtime|down|stop|stoppage|delay|breakdown|outage|failure|event|fault|state|interval)?"
WHEN = r"(?:time|timestamp|datetime|at|ts)?(?:hh:mm(?::ss)?)?(?:utc|local)?"
UNITS = {
    "ms": "ms|millis(?:econds)?",
    "s": "s|secs?|seconds",
    "m": "m|mins?|minutes?|m?m:ss",
    "h": "h|hrs?|hours?|h?h:mm",
}
UNIT = "|".join(f"(?P<{unit}>{words})" for unit, words in UNITS.items())
LENGTH = (
    rf"(?:total)?(?:{OF_WHAT}duration|downtime|losttime|timelost|(?:lost|{OF_WHAT})(?=mins|minutes|seconds))"
)
DURATION = re.compile(rf"{LENGTH}(?:in)?(?:{UNIT}|h?h:mm:ss)?(?:lost)?")
# Other names that exports use. A column that has the role's own name goes first.
USUAL = {
    "timestamp": "time|ts|datetime|timeofday",
    "start": rf"{OF_WHAT}(?:start|started|begin){WHEN}|timestart(?:ed)?",
    "end": rf"{OF_WHAT}(?:end|ended|finish|finished|restart|restarted|resumed){WHEN}|until|timeend",
    "date": f"{OF_WHAT}(?:start|begin)?date",
    "end_date": f"{OF_WHAT}enddate",
    "duration": DURATION.pattern,
    "code": "(?:fault|alarm|error|failure)(?:code|number|no|id)",
    "reason": rf"{OF_WHAT}reason(?:name|text|description)?",
}
# These could be anything in a table of features, so they count only beside a start and an end.
USUAL_WITH_INTERVALS = {
    "machine": "(?:machine|equipment|asset)(?:name|id)?",
    "state": "(?:machine)?(?:status|state)",
}
# Among a line's states, a cause may name another machine, so it is a reason only in a list of downtimes.
CAUSE = {"cause": rf"(?:root|{OF_WHAT})cause(?:name|text|description)?"}
STOP = {"stop": rf"stop(?:ped)?{WHEN}|timestop(?:ped)?"}  # The end beside a start, else the start.
PATTERNS = {role: re.compile(names) for role, names in (USUAL | USUAL_WITH_INTERVALS | CAUSE | STOP).items()}
OWN = {role.replace("_", ""): role for role in get_args(Role)}


@lru_cache(maxsize=4096)  # A wide table's header is gone through many times.
def squeezed(column: str) -> str:
    """ "Start Time " and "start_time" are one name."""
    return re.sub(r"[\s_()\[\]-]", "", unicodedata.normalize("NFKC", column)).casefold()


def roles_by_column(named: Mapping[Role, str]) -> dict[str, Role]:
    """A column that also gives the label or reason, as a state can, takes the name of its other role."""
    ordered = sorted(named, key=lambda role: role not in ("label", "reason"))
    return {squeezed(named[role]): role for role in ordered if named[role]}


def check_present(header: Sequence[str], wanted: Sequence[str]) -> None:
    present = set(map(squeezed, header))
    if missing := [column for column in wanted if column and squeezed(column) not in present]:
        columns = ", ".join(shown(column) for column in header[:30] if column.strip())
        raise StreamALError(f"no column is named {shown(missing[0])}; there are {columns}")


def renamed(header: Sequence[str], named: Mapping[Role, str]) -> list[str]:
    """The header with our names for the columns that the settings name. One that had such a name loses it."""
    roles = roles_by_column(named)
    return [
        roles.get(squeezed(column)) or ("" if OWN.get(squeezed(column)) in named else column)
        for column in header
    ]


def log_columns(header: Sequence[str], named: Mapping[Role, str]) -> Places:
    """`start` stands for `timestamp`, and `end` or `duration` is there only if the rows are intervals."""
    words = {column: squeezed(column) for column in reversed(header) if column}
    places: Places = {OWN[word]: column for column, word in words.items() if word in OWN}

    def look_for(*roles: str) -> None:
        for role in roles:
            fitting = [column for column in header if column and PATTERNS[role].fullmatch(words[column])]
            free = [column for column in fitting if column not in places.values()]
            if free and role not in named:
                places.setdefault(role, free[0])

    look_for(*USUAL)
    if ("end" not in places) if "start" in places else (has_length(places) and "timestamp" not in places):
        look_for("stop")
        if "stop" in places:
            places["end" if "start" in places else "start"] = places.pop("stop")
    if "timestamp" not in places and {"from", "to"} <= set(words.values()):  # Else they may be two states.
        columns = {word: column for column, word in words.items()}
        places |= {"start": columns["from"], "end": columns["to"]}
    if "end" not in places and "end_date" in places:
        places["end"] = places.pop("end_date")
    # In a log of states, a duration only repeats the time to the next row, rounded.
    by_duration = "duration" in named or "start" in places or "state" not in places
    if "end" in places or not by_duration:
        places.pop("duration", None)
    if is_interval := has_length(places):
        look_for(*USUAL_WITH_INTERVALS)
    if is_interval and not {"state", "reason", "label"} & {*places, *named}:
        look_for("cause")
        places |= {"reason": places.pop("cause")} if "cause" in places else {}
    if (start := places.pop("start", None)) and (is_interval or "timestamp" not in places):
        places["timestamp"] = start
    if "timestamp" not in places and "date" in places:
        places["timestamp"] = places.pop("date")
    return places


def has_length(places: Places) -> bool:
    return "end" in places or "duration" in places


def duration_unit(column: str) -> str | None:
    found = DURATION.fullmatch(squeezed(column))
    return found.lastgroup if found else None
