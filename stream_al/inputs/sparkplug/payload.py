"""Sparkplug B: its binary payload, and one form for the many ways in which bridges write it as JSON."""

import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.inputs.values.basic import check_size, whole
from stream_al.names import as_text

FIRST_BYTES = b"\x08\x12\x18\x22\x2a"  # The tags of the payload's five fields.
COMPRESSED = "SPBV1.0_COMPRESSED"
# By the number or name of a data type. Signed numbers are sent as unsigned ones.
SIGNED_BITS = {key: bits for n, bits in enumerate((8, 16, 32, 64), 1) for key in (str(n), f"int{bits}")}
INTEGER_KEYS = ("int_value", "long_value", "intValue", "longValue", "value")
BITS_OF = "bits of "  # Among a birth's names, begins the key that gives a signed tag's size.
# The fields that we read, with their numbers in the specification. A type in brackets is a list.
SCHEMA = {
    "Payload": "1 timestamp uint64, 2 metrics [Metric], 3 seq uint64, 4 uuid string, 5 body bytes",
    "Metric": "1 name string, 2 alias uint64, 3 timestamp uint64, 4 datatype uint32, 5 is_historical bool, "
    "7 is_null bool, 9 properties PropertySet, 10 int_value uint32, 11 long_value uint64, "
    "12 float_value float, 13 double_value double, 14 boolean_value bool, 15 string_value string, "
    "18 template_value Template",
    "PropertySet": "1 keys [string], 2 values [PropertyValue]",
    "PropertyValue": "3 int_value uint32, 4 long_value uint64, 7 boolean_value bool, 8 string_value string",
    "Template": "2 metrics [Metric], 5 is_definition bool",
}
TEMPLATE_KEYS = ("template_value", "templateValue", "value")


def decode(data: bytes) -> dict[str, Any]:
    from google.protobuf.message import DecodeError

    check_size(data)
    try:
        payload = _payload_class().FromString(data)
        if payload.uuid == COMPRESSED:
            either = zlib.MAX_WBITS | 32  # Deflate or gzip.
            check_size(body := zlib.decompressobj(either).decompress(payload.body, limits.MESSAGE_BYTES + 1))
            payload = _payload_class().FromString(body)
    except (DecodeError, zlib.error) as error:
        raise RefusedError(Reason.MALFORMED, f"neither JSON nor a Sparkplug B payload: {error}") from None
    return {"metrics": []} | _plain(payload)


@cache
def _payload_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file: Any = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto")
    for name, fields in SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, field, kind in map(str.split, fields.split(",")):
            label, kind = "LABEL_REPEATED" if "[" in kind else "LABEL_OPTIONAL", kind.strip("[]")
            typed = {"type_name": f".{kind}"} if kind in SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field, number=int(number), label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


def _plain(message: Any) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.name in ("metrics", "values"):
            value = list(map(_plain, value))
        elif field.message_type:
            value = _plain(value)
        elif field.name == "keys":
            value = list(value)
        values[field.name] = value.decode(errors="replace") if isinstance(value, bytes) else value
    return values


def alias_of(metric: Any) -> str | None:
    return as_text(whole(metric.get("alias"))) if isinstance(metric, dict) else None


def natural(value: Any) -> int | None:
    """A 64-bit number, which JSON may carry as text or in two halves."""
    text = str(whole(value))
    return int(text) if text.isdecimal() and len(text) <= 20 else None


def number_of(metric: dict[str, Any]) -> int | None:
    return next((natural(metric[key]) for key in INTEGER_KEYS if key in metric), None)


def signed_bits(metric: dict[str, Any]) -> int | None:
    kind = metric.get("datatype") or metric.get("dataType") or metric.get("type")
    return SIGNED_BITS.get(str(kind).lower())


def tags(metrics: list[Any], names: Mapping[str, str] | None) -> Iterator[Any]:
    """One item for each tag, with its name, quality and sign. `names` are from its birth, if known."""
    for tag in _flat(metrics, names, 0):
        if isinstance(tag, dict) and (number := number_of(tag)):
            bits = signed_bits(tag) or natural((names or {}).get(f"{BITS_OF}{tag.get('name')}"))
            if bits in SIGNED_BITS.values() and bits:
                key = next(key for key in INTEGER_KEYS if key in tag)
                tag[key] = (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)
        yield tag


def _flat(metrics: list[Any], names: Mapping[str, str] | None, depth: int) -> Iterator[Any]:
    for metric in metrics:
        if not isinstance(metric, dict):
            yield metric
            continue
        if names is not None and not metric.get("name") and (alias := alias_of(metric)):
            metric["name"] = names.get(alias, f"alias {alias}")
        if "properties" in metric and "quality" not in metric:
            metric["quality"] = _quality(metric["properties"])
        template = next((metric[key] for key in TEMPLATE_KEYS if key in metric), None)
        if (
            not isinstance(template, dict)
            or not isinstance(template.get("metrics"), list)
            or depth >= limits.NESTING
        ):
            yield metric
        elif not (template.get("is_definition") or template.get("isDefinition")):
            yield from _members(metric, template["metrics"], depth)


def _members(metric: dict[str, Any], members: list[Any], depth: int) -> Iterator[Any]:
    """A template, such as one of Ignition's UDTs, is a folder of tags."""
    if not metric.get("name"):
        yield metric
        return
    shared = {
        key: metric[key] for key in ("timestamp", "quality", "is_historical", "isHistorical") if key in metric
    }
    for member in _flat(members, None, depth + 1):
        if isinstance(member, dict):
            yield shared | member | {"name": f"{metric['name']}/{member.get('name')}"}


def _quality(properties: Any) -> Any:
    """Properties are two lists in Protobuf, and an object or a list of pairs in some bridges' JSON."""
    pairs: Any = ()
    if isinstance(properties, list):
        pairs = ((each.get("key") or each.get("name"), each) for each in properties if isinstance(each, dict))
    elif isinstance(properties, dict):
        keys, values = properties.get("keys"), properties.get("values")
        in_lists = isinstance(keys, list) and isinstance(values, list)
        pairs = zip(keys, values, strict=False) if in_lists else properties.items()  # type: ignore[arg-type]
    quality = next((value for key, value in pairs if str(key).lower() == "quality"), None)
    if isinstance(quality, dict) and "low" not in quality:
        return next((value for key, value in quality.items() if key.lower().endswith("value")), None)
    return quality
