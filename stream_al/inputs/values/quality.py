"""Whether a value's quality is good, in the spellings of OPC UA, OPC DA and Sparkplug."""

import re
from functools import lru_cache
from typing import Any, Literal

from stream_al.inputs.values.basic import whole
from stream_al.inputs.values.states import code_of

QualityStandard = Literal["opc-ua", "opc-da"]

VERDICT = re.compile(
    r"(?:^|[^a-z]|status|statuscode|quality)(not.?good|bad|uncertain|stale|good|ok(?=ay|[^a-z]|$))"
)
NUMBER = re.compile(r"(?:0x|16#)([0-9a-f]{1,8})|(-?[0-9]{1,10})")
# Eight hex digits without a prefix. No status of OPC UA begins like this in decimal.
BARE_HEX = re.compile(r"[048]0[0-9a-f]{6}")
PARTS = ("value", "_value", "code", "symbol", "name", "statuscode", "quality")
UA_SEVERITY, UA_INFO = 0xC000_0000, 0x400
DA_GOOD = 0xC0
SPARKPLUG_STALE = 500  # Bad, although its bits are those of a good OPC DA quality.


def is_good(quality: Any, standard: QualityStandard) -> bool:
    """Most spellings show their standard. `standard` decides the rest: 0 is good in UA, and bad in DA."""
    if isinstance(quality := whole(quality), dict):
        parts = (value for key, value in quality.items() if key.lower() in PARTS and value is not None)
        # OPC UA's JSON leaves out a code of 0.
        return is_good(next(parts, None), standard) if quality else True
    return _judge(code_of(quality)[:200], standard)


@lru_cache(maxsize=256)
def _judge(text: str, standard: QualityStandard) -> bool:
    if text in ("true", "1"):
        return True
    if word := VERDICT.search(text):
        return word[1] in ("good", "ok")
    if not (number := NUMBER.fullmatch(f"0x{text}" if BARE_HEX.fullmatch(text) else text)):
        return False
    code = int(number[1], 16) if number[1] else int(number[2])
    only_ua = not 0 <= code <= 0xFFFF or len(number[1] or "") == 8
    if 0 < code < UA_INFO:  # No status of OPC UA has only these bits.
        return code & DA_GOOD == DA_GOOD and code != SPARKPLUG_STALE
    if only_ua or standard == "opc-ua":
        return not code & UA_SEVERITY
    return code & DA_GOOD == DA_GOOD
