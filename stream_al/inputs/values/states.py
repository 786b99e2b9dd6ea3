"""State tables: what a plant's codes mean. A table is never guessed: 8 is lack in one, failure in another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from stream_al.inputs.values.basic import invalid, shown
from stream_al.messages import ReportedState, State
from stream_al.names import as_text, fold

TableName = Literal["packml", "weihenstephan", "umh"]
OWN_STATES: dict[str, ReportedState] = {
    state: state for kind in get_args(ReportedState) for state in get_args(kind)
}
TRUTH = {"true": True, "1": True, "false": False, "0": False}


def code_of(value: Any) -> str:
    """The form in which codes are compared: 6, 6.0 and "6" are one code, as are "Held" and "held"."""
    return fold(as_text(value) or "").removesuffix(".0")


def flag(value: Any, name: str) -> bool | None:
    if value is None or value == "":
        return None
    if (truth := TRUTH.get(code_of(value))) is None:
        raise invalid(name, f"expected true or false, got {shown(value)}")
    return truth


@dataclass(frozen=True, slots=True)
class StateTable:
    codes: Mapping[str, ReportedState] = field(default_factory=dict)
    planned_modes: frozenset[str] | None = None  # Where the planned tag is a mode or program, not a flag.
    tags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # The standard's names for them.
    unlisted: Callable[[int, Mapping[str, ReportedState]], ReportedState | None] | None = None

    def state(self, value: Any) -> ReportedState:
        code = code_of(value)
        state = self.codes.get(code) or OWN_STATES.get(code)
        if state is None and self.unlisted and code.isdecimal() and len(code) < 20:
            state = self.unlisted(int(code), self.codes)
        if state := state or (self.codes.get("*") if code else None):
            return state
        if self.codes:
            raise invalid(
                "state", f"{shown(value)} is not in the state table; add it, or '*', to the source's codes"
            )
        if code in ("true", "false"):  # A run signal. 1 and 0 could also be two of many codes.
            return "productive" if TRUTH[code] else "off"
        if code.isdecimal():
            raise invalid("state", f"{shown(value)} is a code, and no state table is set (--state-table)")
        raise invalid(
            "state",
            f"{shown(value)} is none of {', '.join(get_args(State))}; map it in the config file, "
            'with [[sources]] and codes = { Running = "productive" }',
        )

    def planned(self, value: Any) -> bool | None:
        if self.planned_modes is None or value is None or code_of(value) in ("", "true", "false"):
            return flag(value, "planned")
        return code_of(value) in self.planned_modes

    def overridden(self, codes: Mapping[str, ReportedState], modes: tuple[int | str, ...]) -> "StateTable":
        return replace(
            self,
            codes={**self.codes, **{code_of(code): state for code, state in codes.items()}},
            planned_modes=frozenset(map(code_of, modes)) or self.planned_modes,
        )


def _codes(groups: Mapping[ReportedState, str]) -> dict[str, ReportedState]:
    return {code: state for state, codes in groups.items() for code in codes.split()}


def _most_severe_bit(code: int, codes: Mapping[str, ReportedState]) -> ReportedState:
    states = {codes.get(str(1 << bit)) for bit in range(code.bit_length()) if code >> bit & 1}
    by_severity: tuple[ReportedState, ...] = ("planned", "failure", "lack", "tailback", "productive", "off")
    return next((state for state in by_severity if state in states), "other")


def _ten_thousands(code: int, codes: Mapping[str, ReportedState]) -> ReportedState | None:
    return codes.get(str(code - code % 10_000))


TABLES: dict[TableName | None, StateTable] = {
    None: StateTable(),
    "packml": StateTable(
        _codes(
            {
                "productive": "6 execute",
                "suspended": "5 13 suspending",
                "failure": "8 aborting 9 aborted 10 holding 11 held",
                "off": "2 stopped 4 idle 17 complete completed",
                "other": "0 undefined 1 clearing 3 starting 7 stopping 12 unholding 14 unsuspending "
                "15 resetting 16 completing",
            }
        ),
        planned_modes=frozenset(["2", "maintenance"]),
        tags={
            "state": ("StateCurrent",),
            "starved": ("EquipmentStarved", "EquipmentInterlock.Starved"),
            "blocked": ("EquipmentBlocked", "EquipmentInterlock.Blocked"),
            "planned": ("UnitModeCurrent",),
            "code": ("StopReason.ID",),
            "product": ("Product.ProductID", "ProductID"),
            "speed": ("CurMachSpeed",),
        },
    ),
    "weihenstephan": StateTable(
        _codes(
            {
                "productive": "128",
                "lack": "8 32",
                "tailback": "16 64",
                "failure": "512 1024 2048 4096",
                "off": "1 4 32768",
            }
        ),
        planned_modes=frozenset(["8", "16", "32", "64"]),
        tags={
            "state": ("WS_Cur_State",),
            "planned": ("WS_Cur_Prog",),
            "code": ("WS_Not_Of_Fail_Code",),
            "product": ("WS_Bottle_Type",),
            "speed": ("WS_Cur_Mach_Spd",),
        },
        unlisted=_most_severe_bit,
    ),
    "umh": StateTable(
        _codes(
            {
                "productive": "10000 20000",
                "lack": "60000",
                "tailback": "70000",
                "failure": "180000 190000 220000",
                "planned": "100000 110000 120000 130000 150000 160000 170000 210000",
                "unknown": "30000",
                "other": "40000 50000 80000 90000 140000 200000",
            }
        ),
        unlisted=_ten_thousands,
    ),
}
