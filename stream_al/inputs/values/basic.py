"""Single values of a message: JSON, names and features."""

import re
import reprlib
from codecs import BOM_UTF8
from typing import Any

from pydantic_core import from_json

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.inputs.values import decimals
from stream_al.messages import Value
from stream_al.names import as_text, composed, fold

PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
NOT_AVAILABLE = frozenset(["", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n"])
NO_NUMBER = ["-", "--", "–", "—", "none", "-nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"]
SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!", "#zahl!"]
WORDS: dict[str, Value] = {"true": True, "false": False} | dict.fromkeys(
    [*NOT_AVAILABLE, *NO_NUMBER, *SPREADSHEET_ERRORS]
)
REGISTRY_PREFIX_BYTES = 5  # A zero, then the schema's id.
NEEDS_REGISTRY = "no JSON behind the schema-registry prefix; Avro and Protobuf need --schema-registry-url"

_SHORT = reprlib.Repr()
_SHORT.maxlevel, _SHORT.maxstring, _SHORT.maxdict, _SHORT.maxlist = 1, 50, 3, 3


def shown(value: Any) -> str:
    """A value as an error message quotes it: short, and with control characters escaped."""
    return _SHORT.repr(value)


def invalid(field: str, problem: str) -> RefusedError:
    return RefusedError(Reason.INVALID, f"{field}: {problem}")


def check_size(data: bytes) -> None:
    if len(data) > limits.MESSAGE_BYTES:
        raise RefusedError(Reason.LIMIT, f"the message is longer than {limits.MESSAGE_BYTES} bytes")


def parse_json(data: bytes) -> Any:
    """The message in a record, out of its schema-registry prefix and Kafka Connect envelope."""
    check_size(data)
    framed = data.startswith(b"\0")
    body = data[REGISTRY_PREFIX_BYTES:] if framed else data.removeprefix(BOM_UTF8)
    try:
        message = from_json(body, cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep("the message") from None
        problem = f"not JSON: {error}".replace("at line 1 column", "at column")
        raise RefusedError(Reason.MALFORMED, NEEDS_REGISTRY if framed else problem) from None
    if type(message) is not dict or "payload" not in message or "schema" not in message:
        return message
    has_decimals = decimals.DECIMAL.encode() in data
    return decimals.by_schema(message["payload"], message["schema"]) if has_decimals else message["payload"]


def _too_deep(what: str) -> RefusedError:
    return RefusedError(Reason.LIMIT, f"{what} is nested more than {limits.NESTING} deep")


def key_text(key: bytes | None) -> str | None:
    """A record's key as text. Kafka Connect writes keys as JSON, often an object of one field."""
    if not key:
        return None
    if key[0] in b'{"\0':
        try:
            parsed = parse_json(key)
        except RefusedError:
            raise invalid("key", "neither text nor JSON") from None
        if isinstance(parsed, dict) and len(parsed) == 1:
            (parsed,) = parsed.values()
        return optional_name(parsed, "key", limits.ID_LENGTH)
    try:
        return key.decode().strip() or None
    except UnicodeDecodeError:
        raise invalid("key", "not UTF-8 text") from None


def whole(value: Any) -> Any:
    """Joins a number that came in two parts: JavaScript's 64-bit integer, or a decimal and its scale."""
    if not isinstance(value, dict):
        return value
    if type(low := value.get("low")) is int and type(high := value.get("high")) is int:
        return (high % 2**32 if value.get("unsigned") else high) << 32 | low % 2**32
    number = decimals.decimal(value["value"], value["scale"]) if decimals.has_own_scale(value) else None
    return number if type(number) is float else value


def optional_name(value: Any, field: str, longest: int = limits.NAME_LENGTH) -> str | None:
    """A name or an id; None if it is null or blank."""
    if type(value) is str:
        if (text := value.strip()).isascii() and text.isprintable() and len(text) <= longest:
            return text or None  # Nearly all are as plain as this.
    elif value is None:
        return None
    elif (written := as_text(value)) is not None:
        text = written
    else:
        raise invalid(field, f"expected text, got {shown(value)}")
    if len(text := composed(text)) > longest:
        raise RefusedError(Reason.LIMIT, f"{field}: {shown(text)} is longer than {longest} characters")
    return text if text and (text.isprintable() or fold(text)) else None


def name(value: Any, field: str, longest: int = limits.NAME_LENGTH) -> str:
    text = optional_name(value, field, longest)
    if text is None:
        raise invalid(field, "missing" if value is None else "blank")
    return text


def file_label(value: Any) -> str | None:
    """A label as files hold it: "n/a" is none, and "1.0" is the class "1"."""
    text = optional_name(value, "label") if value == value else None
    if text is None or text.lower() in NOT_AVAILABLE:
        return None
    return without_point(text)


def without_point(text: str) -> str:
    """pandas writes whole numbers as 1.0 in a column that has empty cells."""
    return text[:-2] if text.endswith(".0") and text[:-2].removeprefix("-").isdigit() else text


def bounded(number: float) -> float | None:
    return float(number) if -limits.MAGNITUDE <= number <= limits.MAGNITUDE else None


def text_value(text: str, field: str) -> Value:
    """What text means as a feature: a number, nothing, or a category."""
    text = text.strip()
    if PLAIN_NUMBER.fullmatch(text):
        return bounded(float(text))
    word = text.lower()
    return WORDS[word] if word in WORDS else optional_name(text, field)


def scalar(value: Any, field: str = "features") -> Value:
    if isinstance(value, str):
        return text_value(value, field)
    if isinstance(value, bool):
        return value  # It counts as 1 or 0, but a person is shown true or false.
    if isinstance(value, int | float):
        return bounded(value)
    raise ValueError("not a scalar")


def features(value: Any) -> dict[str, Value]:
    """A row of features, with nested objects and lists flattened to dotted names."""
    if not isinstance(value, dict | list):
        raise invalid("features", f"expected an object, got {shown(value)}")
    row: dict[str, Value] = {}
    _flatten(value, "", 1, row)
    return row


def _flatten(node: dict[str, Any] | list[Any], prefix: str, depth: int, row: dict[str, Value]) -> None:
    if depth > limits.NESTING:
        raise _too_deep("features")
    if len(node) > limits.FEATURES:
        raise _too_wide()
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        path = prefix + str(key).strip()
        if not 0 < len(path) <= limits.NAME_LENGTH:
            name(path, "a feature's name")
        if isinstance(value, dict) and ("scale" in value or "unsigned" in value):
            value = whole(value)
        if type(value) is float or type(value) is int:
            row[path] = bounded(value)
        elif isinstance(value, dict | list):
            _flatten(value, path + ".", depth + 1, row)
        else:
            row[path] = None if value is None else scalar(value, f"feature {path[:50]!r}")
        if len(row) > limits.FEATURES:
            raise _too_wide()


def _too_wide() -> RefusedError:
    return RefusedError(Reason.LIMIT, f"features: more than {limits.FEATURES} of them")
