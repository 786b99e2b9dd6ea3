"""What each part of the model is worth: the causes that are lost when it is taken out."""

from collections.abc import Mapping
from unittest.mock import patch

import numpy as np

from benchmarks.output import show
from benchmarks.plants.runs import Stops
from stream_al.lines.causes import model
from stream_al.lines.causes.aspects import ASPECTS
from stream_al.lines.causes.candidates import PLACE_TERMS, PRIOR, REASON_TERMS
from stream_al.lines.causes.encoding import PLACE_CUES

DRAWS, JUDGED = 3, 400
NAMES = [each.name for each in ASPECTS]
TERMS = np.array([*NAMES, *PLACE_CUES, *PLACE_TERMS, *NAMES, *REASON_TERMS])


def _facts(*facts: str) -> list[str]:
    return [each.name for each in ASPECTS if each.fact in facts]


PARTS = {
    "nothing": [],
    "the tracer's chances": ["trace", *(name for name in PLACE_CUES if name.startswith("blame"))],
    "codes": [*_facts("code"), "has a code"],
    "kinds and words of codes": ["kind of first code", "kind of last code", "words"],
    "lengths": _facts("length", "halt"),
    "order of halts and restarts": [*_facts("order"), "first to fail", "first to halt"],
    "time of day and week, date": _facts("time", "weekday", "date"),
    "the stop before": _facts("gap"),
    "product and speed": _facts("product", "changeover", "speed"),
    "other machines' reasons": ["borrowed"],
    "fitting the weights": [],
}


def measure(lines: Mapping[str, Stops]) -> None:
    """With random labels for 5% of the stops and 10 more, the same for each part."""
    rows = []
    for part, terms in PARTS.items():
        out = np.isin(TERMS, terms)
        prior = np.where(out, np.where(TERMS == "borrowed", -50, 0), PRIOR)
        spreads = np.where(out | (part == "fitting the weights"), 0, model.SPREADS)
        with patch.multiple(model, PRIOR=prior, SPREADS=spreads):
            rows.append([np.mean([_cause(stops, draw) for draw in range(DRAWS)]) for stops in lines.values()])
    lost = 100 * (np.array(rows[0]) - rows[1:])
    cells = [
        (part, *(f"{each:.1f}" for each in row)) for part, row in zip(list(PARTS)[1:], lost, strict=True)
    ]
    show("Points of cause lost", ("without", *lines), cells)


def _cause(stops: Stops, draw: int) -> float:
    evidence, causes = stops.evidence, list(stops.causes.values())
    order, count = np.random.default_rng(draw).permutation(len(causes)).tolist(), 10 + len(causes) // 20
    examples = [model.Example(each, evidence[each], causes[each], 1.0, True) for each in order[:count]]
    places = list(dict.fromkeys(place for each in evidence for place in each.places))
    learner, judged = model.CauseModel(stops.settings(), places, examples, str), order[count:][:JUDGED]
    found = (each.chances for each in learner.judge([evidence[each] for each in judged], learner.fit()))
    named = [max(each, key=lambda cause: each[cause] * learner.preference(cause)) for each in found]
    return np.mean([cause == causes[each] for cause, each in zip(named, judged, strict=True)])
