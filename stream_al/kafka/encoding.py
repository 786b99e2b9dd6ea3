"""Messages as JSON. Each row has a prediction and a verdict, so plain ones take a quicker way."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter

import msgspec

from stream_al.messages import Output, Prediction, Verdict, adapter

# A plain message of each kind. Only keys that it writes are written in the quick way.
_PLAIN: dict[type, Prediction | Verdict] = {
    Prediction: Prediction(stream="", id="", timestamp=None, label=None, probabilities={}, asked=False),
    Verdict: Verdict(
        stream="", id="", timestamp=None, label=None, source="model", suggestion=None, confidence=None
    ),
}


@cache
def encoder(kind: type) -> Callable[[Output], bytes]:
    """Gives the same JSON values as `to_json`, which calls Python for each key that it may leave out."""
    general = adapter(kind).serializer.to_json
    if (plain := _PLAIN.get(kind)) is None:
        return general
    keys = list(msgspec.json.decode(general(plain)))
    names = {each.name for each in fields(plain)}
    others = attrgetter(*names - {*keys}, *names & {"parts"})  # A stop's parts leave out keys of their own.
    values, unset = attrgetter(*keys), others(plain)
    shape, encode = msgspec.defstruct("Plain", keys, gc=False), msgspec.json.Encoder(enc_hook=float).encode
    return lambda output: encode(shape(*values(output))) if others(output) == unset else general(output)
