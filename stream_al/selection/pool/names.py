"""The registry, and names such as `margin`, `eer(candidates=20)` or `deal(gamma=0.2):random+entropy`."""

import re
from collections.abc import Mapping
from typing import TypeVar

from pydantic import ValidationError

from stream_al.config import Section
from stream_al.errors import StreamALError
from stream_al.selection.pool import (
    clusters,
    combiners,
    committee,
    distances,
    lookahead,
    probabilistic,
    synthesis,
    uncertainty,
)
from stream_al.selection.pool.base import Scorer

SCORERS: dict[str, type[Scorer]] = {
    "auto": uncertainty.Auto,
    "random": uncertainty.Random,
    "least-confident": uncertainty.LeastConfident,
    "gini": uncertainty.Gini,
    "entropy": uncertainty.Entropy,
    "uncertainty": uncertainty.Entropy,
    "margin": uncertainty.Margin,
    "class-balance": uncertainty.ClassBalance,
    "representative": distances.Representative,
    "mean-distance": distances.MeanDistance,
    "nearest-neighbour": distances.NearestNeighbour,
    "density-weighted-uncertainty": clusters.DensityWeightedUncertainty,
    "cluster-margin": clusters.ClusterMargin,
    "vote-entropy": committee.VoteEntropy,
    "committee-kl": committee.CommitteeKL,
    "fisher-information": lookahead.FisherInformation,
    "eer": lookahead.ExpectedErrorReduction,
    "pal": probabilistic.Probabilistic,
    "transductive-gain": probabilistic.TransductiveGain,
    "query-synthesis": synthesis.QuerySynthesis,
}
COMBINERS: dict[str, type[combiners.Combiner]] = {
    "rank": combiners.Rank,
    "albl": combiners.Albl,
    "deal": combiners.Deal,
    "thompson": combiners.Thompson,
}

Part = TypeVar("Part", bound=Section)


def parse(name: str) -> tuple[combiners.Combiner, list[Scorer]]:
    """A strategy that combines nothing is the only member of a `rank`."""
    head, colon, members = name.partition(":")
    if _word(head) in COMBINERS:
        combiner = _build(head, COMBINERS)
        listed = split(members if colon else combiner.usual_members, "+")
        return combiner, [_build(member, SCORERS) for member in listed]
    scorer = _build(head, SCORERS)
    if colon:
        raise StreamALError(f"{_word(head)} takes no members; {', '.join(COMBINERS)} do")
    return combiners.Rank(), [scorer]


def split(text: str, separator: str) -> list[str]:
    """At each separator that stands outside brackets."""
    return [part.strip() for part in re.split(rf"{re.escape(separator)}(?![^()]*\))", text)]


def _word(call: str) -> str:
    return call.partition("(")[0].strip().lower()


def _build(call: str, registry: Mapping[str, type[Part]]) -> Part:
    word = _word(call)
    if word in COMBINERS and word not in registry:
        raise StreamALError(f"{word} cannot be a member of another combiner")
    if word not in registry:
        raise StreamALError(f"unknown strategy {word!r}; choose from {', '.join([*SCORERS, *COMBINERS])}")
    kind = registry[word]
    if not (match := re.fullmatch(r"[^()]*(?:\(([^()]*)\)\s*)?", call)):
        raise StreamALError(f"cannot read the strategy {call!r}: write its options as {word}(NAME=VALUE)")
    pairs = [option.partition("=") for option in (match[1] or "").split(",") if option.strip()]
    options = {key.strip().replace("-", "_"): value.strip(" '\"") for key, _, value in pairs}
    if unknown := sorted(options.keys() - kind.model_fields.keys()):
        known = ", ".join(kind.model_fields) or "none"
        raise StreamALError(f"{word} has no option {unknown[0]!r}; it has {known}")
    try:
        return kind.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise StreamALError(f"the option {problem['loc'][0]} of {word}: {problem['msg']}") from None
