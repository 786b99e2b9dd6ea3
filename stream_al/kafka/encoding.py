"""Messages as JSON. Each row has a prediction and a verdict, so plain ones take a quicker way."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter

import msgspec

from stream_al.messages import LabelRequest, Output, Prediction, Verdict, adapter

as_json = msgspec.json.Encoder(enc_hook=float).encode  # The hook is for numpy's numbers.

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
        return as_json if kind is LabelRequest else general  # A request leaves out no key.
    keys = list(msgspec.json.decode(general(plain)))
    names = {each.name for each in fields(plain)}
    others = attrgetter(*names - {*keys}, *names & {"parts"})  # A stop's parts leave out keys of their own.
    values, unset = attrgetter(*keys), others(plain)
    shape = msgspec.defstruct("Plain", keys, gc=False)
    return lambda output: as_json(shape(*values(output))) if others(output) == unset else general(output)
