"""The code, product and speed that can come with a machine's state."""

from typing import Any

from stream_al.errors import Reason, RefusedError
from stream_al.inputs.counts import WarnOnce
from stream_al.inputs.values.basic import bounded, invalid, optional_name, scalar, shown, whole, without_point
from stream_al.messages import StateEvent


def add_details(event: StateEvent, code: Any, product: Any, speed: Any, warn: WarnOnce) -> None:
    """A value of the wrong kind is left out with a warning: it must not cost the line a change of state."""
    if code is not None:
        event.code = _checked(event, "code", code, warn)
    if product is not None:
        event.product = _checked(event, "product", product, warn) or None
    if speed is not None:
        event.speed = bounded(speed) if type(speed) in (float, int) else _checked(event, "speed", speed, warn)


def _checked(event: StateEvent, field: str, value: Any, warn: WarnOnce) -> Any:
    try:
        if field == "speed":
            return _speed(whole(value))
        return without_point(optional_name(whole(value), field) or "")
    except RefusedError as refusal:
        if refusal.reason is Reason.LIMIT or event.state is None:
            raise
        warn(f"the {field} of machine {event.machine!r}", f"left out ({refusal})")
        return None


def _speed(value: Any) -> float | None:
    number = scalar(value, "speed") if isinstance(value, str | int | float) else ""
    if isinstance(number, str):
        raise invalid("speed", f"expected a number, got {shown(value)}")
    return number


def has_state(event: StateEvent) -> bool:
    """Whether it has a state or one of its flags."""
    return not (
        event.state is None and event.starved is None and event.blocked is None and event.planned is None
    )


def says_nothing(event: StateEvent) -> bool:
    return not has_state(event) and event.code is None and event.product is None and event.speed is None
