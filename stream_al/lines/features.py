"""A stop's evidence as named features, for the learners of feature rows."""

import math
from datetime import datetime, tzinfo
from functools import lru_cache

import numpy as np

from stream_al.lines import evidence as column
from stream_al.lines.evidence import Evidence
from stream_al.lines.graph.halts import HALTED
from stream_al.lines.suspects import FEATURES, Suspect, Suspects
from stream_al.messages import Value

FAILURE = HALTED.index("failure") + 1
_BASIC = np.array([column.BLAME, column.STATE, column.START, column.LENGTH, column.HALTED_AT])


def basic_features(evidence: Evidence) -> dict[str, Value]:
    """Three for each place. A stop that is asked about or labelled keeps these."""
    values = [0.0] * (3 * len(evidence.places))
    for at, (blame, state, start, length, halted) in enumerate(evidence.table.take(_BASIC, 1).tolist()):
        if blame:
            values[3 * at] = round(blame, 3)
        if state == FAILURE:
            since = -start - length
            values[3 * at + 1] = round(0.1 / (1 + since / 30) ** 2, 3) if since > 0 else 1.0
        if halted < 0:
            values[3 * at + 2] = round(_log(-halted), 3)
    return dict(zip(_basic_names(evidence.places), values, strict=True))


@lru_cache(maxsize=256)
def _basic_names(places: tuple[str, ...]) -> list[str]:
    return [f"{place}.{kind}" for place in places for kind in ("blame", "failure", "standstill")]


def more_features(evidence: Evidence, zone: tzinfo) -> dict[str, Value]:
    """The rest, which is kept only for a learner that reads it. Lengths count up to now."""
    time, (place, code) = datetime.fromtimestamp(evidence.start, zone), evidence.signal
    features: dict[str, Value] = {
        "length": _log(evidence.seconds or 0),
        "hour": time.hour + time.minute / 60,
        "weekday": time.weekday(),
        "gap": _log(evidence.gap or 0),
        "previous_length": _log(evidence.previous or 0),
        "product": evidence.product,
        "changeover": float(evidence.next_product not in (None, evidence.product)),
        "code": f"{place}: {code}" if code else None,
    }
    for name, row in zip(evidence.places, evidence.table.tolist(), strict=True):
        features[f"{name}.halt"] = _log(row[column.LENGTH])
        features[f"{name}.restart"] = _log(-row[column.RESTARTED])
        features[f"{name}.speed"] = row[column.SPEED] or None
    return features


def suspects_of(features: dict[str, Value], start: float) -> Suspects | None:
    """A stop from a state of format 1 has only its basic features."""
    items, rows = [], []
    for feature, blame in features.items():
        name, _, kind = feature.rpartition(".")
        if kind == "blame" and isinstance(blame, float) and blame > 0:
            state = "failure" if features.get(f"{name}.failure") else "other"
            standstill = 10 * math.expm1(float(features.get(f"{name}.standstill") or 0))
            items.append(Suspect(name, name, "", state, "", start - standstill))
            rows.append([math.log(blame)] * 3 + [0.0] * (len(FEATURES) - 3))
    return Suspects(items, np.array(rows), None) if items else None


def _log(seconds: float) -> float:
    return math.log1p(max(seconds, 0) / 10)
