"""Settings. Each field is at once a flag, a STREAM_AL_* variable and a key of the config file."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from stream_al import limits
from stream_al.messages import Name, fold

UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse_duration(value: Any) -> Any:
    """Seconds, from a number or from text such as "20m"."""
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(ms|s|min|m|h|d)?", value.strip().lower())
    if not match:
        raise ValueError(f"{value!r} is not a duration such as 10s, 20m or 8h")
    return float(match[1]) * UNIT_SECONDS[match[2] or "s"]


def split_commas(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [part for item in items for part in (item.split(",") if isinstance(item, str) else [item])]


@dataclass(frozen=True, slots=True)
class Budget:
    """At most `amount` requests for each case or, with a period, in any `period` seconds of event time."""

    text: str
    amount: float
    period: float | None = None

    @classmethod
    def parse(cls, value: Any) -> "Budget":
        if isinstance(value, Budget):
            return value
        text = str(value).replace(" ", "").lower()
        if (share := re.fullmatch(r"(\d+(?:\.\d+)?)%", text)) and float(share[1]) <= 100:
            return cls(text, float(share[1]) / 100)
        if rate := re.fullmatch(r"(\d+)/([1-9]\d*)?(s|min|m|h|d)", text):
            return cls(text, int(rate[1]), int(rate[2] or 1) * UNIT_SECONDS[rate[3]])
        raise ValueError(f"{value!r} is neither a share from 0% to 100% nor a rate such as 12/h or 20/8h")


Commas = BeforeValidator(split_commas)
Duration = Annotated[float, BeforeValidator(parse_duration), Field(ge=0, le=366 * 86400)]
Budgets = Annotated[tuple[Annotated[Budget, PlainValidator(Budget.parse)], ...], Commas]
Names = Annotated[tuple[Name, ...], Commas]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class StreamSettings(Section):
    """What can differ from stream to stream."""

    budget: Budgets = (Budget.parse("30%"), Budget.parse("12/h"))
    """most requests, as a share (5%) or a rate (12/h); may be repeated, and all hold"""
    warm_up: int = Field(default=10, ge=0)
    """how many of the first cases are all asked for"""
    selector: str = "auto"
    """which cases are worth asking about"""
    bias: Literal["sigmoid", "hyperbolic"] = "sigmoid"
    """the bias function of the uncertainty selector"""
    floor: float = Field(default=0.2, gt=0, le=1)
    """the least chance of being asked, as a share of the mean chance"""
    learner: str = "kernel"
    """kernel, river:NAME or sklearn:NAME"""
    weights: Literal["auto", "none", "inverse-probability", "density-ratio"] = "auto"
    """how labels are weighted in training"""
    max_labels: int = Field(default=500, ge=20, le=2000)
    """most labels that the model holds"""
    classes: Names = Field(default=(), max_length=limits.CLASSES)
    """the only labels allowed, as A,B,C; without it, any"""
    expiry: Duration = 8 * 3600
    """how long a request stays on the operator's list"""
    recent_cases: int = Field(default=1000, ge=50, le=100_000)
    """how many of the latest cases can be labelled without having been asked about"""
    lead: Name | None = None
    """the machine whose stops are the cases; needed for machine states"""
    machines: Names = Field(default=(), max_length=limits.MACHINES)
    """the machines in line order, as A,B,C"""
    wait: Duration = 10
    """how long a stop waits for late state reports"""
    min_stop: Duration = 0
    """a shorter stop is no case"""
    merge_gap: Duration = 0
    """a stop that follows another within this time continues it"""
    timezone: ZoneInfo = ZoneInfo("UTC")
    """the zone of times that name none, such as Europe/Berlin"""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """fixes every random choice"""

    @model_validator(mode="after")
    def _check_line(self) -> Self:
        machines = [fold(machine) for machine in self.machines]
        if len(set(machines)) < len(machines):
            raise ValueError("machines names a machine twice")
        if self.lead and machines and fold(self.lead) not in machines:
            raise ValueError(f"the lead machine {self.lead!r} is not among machines")
        return self
