"""A report as one small number: four bits for the state and two for each flag, 0 for a part not sent."""

from itertools import product
from typing import get_args

from stream_al.messages import State

# No machine sends "silent": it marks where its regular reports have ceased.
REPORTED: tuple[str | None, ...] = (
    None,
    *get_args(State),
    "unknown",
    "suspended",
    "off",
    "offline",
    "silent",
)
PRODUCTIVE, OTHER, UNKNOWN, OFF, OFFLINE, SILENT = map(
    REPORTED.index, ("productive", "other", "unknown", "off", "offline", "silent")
)
STATE_BITS = 0xF
FLAG = (None, False, True)
CODES: dict[tuple[str | None, bool | None, bool | None, bool | None], int] = {
    (state, starved, blocked, planned): (
        REPORTED.index(state) | FLAG.index(starved) << 4 | FLAG.index(blocked) << 6 | FLAG.index(planned) << 8
    )
    for state, starved, blocked, planned in product(REPORTED, FLAG, FLAG, FLAG)
}
UNTOUCHED = {
    code: sum(bits for bits in (STATE_BITS, 0x30, 0xC0, 0x300) if not code & bits) for code in CODES.values()
}


def _meaning(state: str | None, starved: bool | None, blocked: bool | None, planned: bool | None) -> str:
    if state in ("offline", "silent"):
        return "unknown"
    if planned:
        return "planned"
    if state == "suspended":
        return "lack" if starved else "tailback" if blocked else "other"
    return "other" if state == "off" else state or "unknown"


MEANINGS = {code: _meaning(*parts) for parts, code in CODES.items()}
