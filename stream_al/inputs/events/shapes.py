"""Our own three shapes: a machine's state, a row of features and a label."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.inputs.counts import WarnOnce
from stream_al.inputs.records import Record
from stream_al.inputs.values.basic import features, invalid, key_text, name, optional_name, shown
from stream_al.inputs.values.details import add_details, says_nothing
from stream_al.inputs.values.states import OWN_STATES, StateTable, flag
from stream_al.inputs.values.times import LATEST_MILLISECONDS, TimeReader
from stream_al.messages import (
    DEFAULT_STREAM,
    UNSTATED,
    Event,
    FeatureEvent,
    Label,
    LabelPart,
    Rename,
    StateEvent,
    Value,
    moment,
)
from stream_al.names import as_place, as_text, join_cause, same_name, split_cause

STOP_ID = re.compile(r":[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z$")


def time_of(value: Any, record: Record, stream: str, times: TimeReader) -> datetime | None:
    """The time that a message gives, else its record's."""
    stamp = record.timestamp
    if value is not None and value != "":
        return times.read(value, stream, stamp)
    return moment(stamp / 1000) if stamp is not None and 0 <= stamp < LATEST_MILLISECONDS else None


def no_time() -> RefusedError:
    return RefusedError(Reason.BAD_TIME, "timestamp: missing, and a machine's state needs one")


def not_an_object(message: Any) -> RefusedError:
    return RefusedError(Reason.INVALID, f"expected a JSON object, got {shown(message)}")


def _stream_of(message: Mapping[str, Any], record: Record) -> str:
    return (
        optional_name(message.get("stream"), "stream")
        or optional_name(key_text(record.key), "key")
        or DEFAULT_STREAM
    )


class ShapeReader:
    def __init__(self, times: TimeReader, table: StateTable, warn: WarnOnce) -> None:
        self._times, self._table, self._warn = times, table, warn

    def event(self, message: Any, record: Record) -> Event:
        if not isinstance(message, dict):
            raise not_an_object(message)
        if (row := message.get("features")) is not None:
            return self.feature_event(message, features(row), record)
        if "machine" not in message and "state" not in message:
            raise RefusedError(
                Reason.INVALID,
                f"expected features, or machine and state; the keys are {shown(list(message))}",
            )
        return self.state_event(message, record)

    def feature_event(
        self, message: dict[str, Any], row: Mapping[str, Value], record: Record
    ) -> FeatureEvent:
        stream = _stream_of(message, record)
        case_id = optional_name(message.get("id"), "id", limits.ID_LENGTH)
        time = time_of(message.get("timestamp"), record, stream, self._times)
        return FeatureEvent(stream=stream, id=case_id, timestamp=time, features=row)

    def state_event(self, message: dict[str, Any], record: Record) -> StateEvent:
        get, table = message.get, self._table
        stream = _stream_of(message, record)
        time = time_of(get("timestamp"), record, stream, self._times)
        if time is None:
            raise no_time()
        event = StateEvent(stream=stream, timestamp=time, machine=name(get("machine"), "machine"))
        state = get("state")
        if type(state) is str and state in OWN_STATES and not table.codes:
            event.state = OWN_STATES[state]
        elif state is not None and state != "":
            event.state = table.state(state)
        if "starved" in message or "blocked" in message or "planned" in message:
            event.starved = flag(get("starved"), "starved")
            event.blocked = flag(get("blocked"), "blocked")
            event.planned = table.planned(get("planned"))
        if "code" in message or "product" in message or "speed" in message:
            add_details(event, get("code"), get("product"), get("speed"), self._warn)
        if event.state is None and says_nothing(event):
            raise invalid("state", "missing")
        return event


def read_label(message: Any, record: Record, times: TimeReader) -> Label | Rename:
    if not isinstance(message, dict):
        raise not_an_object(message)
    if "rename" in message and "id" not in message:
        return Rename(
            stream=_stream_of(message, record),
            rename=name(message["rename"], "rename"),
            to=name(message.get("to"), "to"),
            undo=bool(flag(message.get("undo"), "undo")),
        )
    comment, dismiss = read_comment(message.get("comment")), flag(message.get("dismiss"), "dismiss")
    keep_answer = bool(flag(message.get("keep_answer"), "keep_answer"))
    if "label" not in message and not keep_answer:
        raise invalid("label", 'missing; send null for "can\'t tell"')
    if keep_answer and message.get("label") is not None:
        raise invalid("label", "must be null with keep_answer")
    source = (optional_name(message.get("source"), "source") or "human").lower()
    if source not in ("human", "rule"):
        raise invalid("source", f"expected human or rule, got {shown(source)}")
    stream = _stream_of(message, record)
    case_id = name(message.get("id"), "id", limits.ID_LENGTH)
    label = None if message.get("label") is None else name(message["label"], "label")
    if message.get("reason") is not None:
        label = with_reason(case_id, label, message["reason"])
    return Label(
        stream=stream,
        id=case_id,
        label=label,
        labeller=optional_name(message.get("labeller"), "labeller"),
        source="rule" if source == "rule" else "human",
        timestamp=time_of(message.get("timestamp"), record, stream, times),
        replaces=optional_name(message["replaces"], "replaces") if "replaces" in message else UNSTATED,
        replaces_parts=_part_list(message.get("replaces_parts"), "replaces_parts"),
        replaces_comment=read_comment(message.get("replaces_comment"), "replaces_comment"),
        reopen=flag(message.get("reopen"), "reopen"),
        parts=read_parts(message.get("parts"), case_id, label, source),
        suggestion_shown=bool(flag(message.get("suggestion_shown"), "suggestion_shown")),
        batch=optional_name(message.get("batch"), "batch"),
        comment=comment,
        dismiss=dismiss,
        keep_answer=keep_answer,
    )


def read_comment(value: Any, key: str = "comment") -> str | None:
    if value is None:
        return None
    if (text := as_text(value)) is None or len(text) > limits.COMMENT_LENGTH:
        raise invalid(key, f"expected a text of at most {limits.COMMENT_LENGTH:,} characters")
    return text


def read_parts(items: Any, case_id: str, label: str | None, source: str) -> list[LabelPart] | None:
    if items in (None, []):
        return None if items is None else []
    if source == "rule" or not STOP_ID.search(case_id):
        raise invalid("parts", "only a person's label for a stop can have them")
    parts = _part_list(items, "parts") or []
    if label is None or not any(same_name(part.label, label) for part in parts):
        raise invalid("parts", f"one of them must have the message's label, {shown(label)}")
    return parts


def _part_list(items: Any, key: str) -> list[LabelPart] | None:
    if items is None:
        return None
    if not isinstance(items, list) or len(items) > limits.PARTS:
        raise invalid(key, f"expected a list of at most {limits.PARTS:,} parts")
    parts = []
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict) or "label" not in item:
            raise invalid(key, f"part {number} needs a label, or null; got {shown(item)}")
        seconds = item.get("seconds") if number < len(items) else None
        if number < len(items) and not (
            type(seconds) in (int, float) and 0 < (seconds or 0) <= limits.MAGNITUDE
        ):
            raise invalid(key, f"part {number} needs its seconds, above 0; got {shown(seconds)}")
        cause = optional_name(item["label"], key)
        cause = cause and cause_of(cause, optional_name(item.get("reason"), "reason"))
        parts.append(LabelPart(label=cause, seconds=seconds))
    return parts


def with_reason(case_id: str, label: str | None, reason: Any) -> str | None:
    """Only a stop has a reason. Beside the label of a row, or beside "can't tell", it is a remark."""
    if label is None or not STOP_ID.search(case_id):
        return label
    return cause_of(label, optional_name(reason, "reason"))


def cause_of(label: str, reason: str | None) -> str:
    own = split_cause(label)[1]
    if own and reason and not same_name(own, reason):
        problem = f"{shown(reason)} differs from the reason in the label, {shown(own)}"
        raise invalid(
            "reason", f"{problem}; if all of the label is the place, write {shown(as_place(label))}"
        )
    return label if own else name(join_cause(label, reason), "label")
