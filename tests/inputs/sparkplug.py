"""Sparkplug B messages for tests."""

from stream_al.inputs.sparkplug.payload import _payload_class

T = 1_773_133_200_000
STATE = "Status/StateCurrent"


def topic(kind, device="fill"):
    return f"spBv1.0/ulm/{kind}/edge/{device}"


def payload(second, *metrics, **fields):
    return _payload_class()(timestamp=T + 1000 * second, metrics=metrics, **fields).SerializeToString()


def birth(second, state_alias, other_alias):
    return payload(
        second,
        {"name": STATE, "alias": state_alias, "int_value": 6},
        {"name": "Oil", "alias": other_alias, "int_value": 9},
    )


def data(second, alias, value):
    return payload(second, {"alias": alias, "int_value": value})
