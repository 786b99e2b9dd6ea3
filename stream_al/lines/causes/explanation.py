"""Why a stop is given its cause: the aspects that weigh most, and the labelled stops that it resembles."""

import numpy as np

from stream_al.arrays import Matrix, Vector
from stream_al.interning import interned
from stream_al.lines.causes.aspects import ASPECTS
from stream_al.lines.causes.candidates import PLACE_PRIOR, Candidates, LabelledStops
from stream_al.lines.stop import Support

SIMILAR = 3
TELLING = 0.15  # In log-odds: from here on, a fact is worth a mention.
ALIKE = 0.3  # From this similarity on, two stops share a fact.
LIKELY = 0.05  # A stop counts as similar only if its place has this chance.
FACTS = list(dict.fromkeys(aspect.fact for aspect in ASPECTS))
_OF_FACT = np.array([[aspect.fact == fact for aspect in ASPECTS] for fact in FACTS], np.float32)
# These are hard to check by eye, so plainer facts go first.
_PLAINNESS = np.array([[0.2 if fact in ("order", "traced") else 1.0] for fact in FACTS], np.float32)


def supports(
    labelled: LabelledStops, candidates: Candidates, chances: Matrix, weights: Vector
) -> list[Support]:
    """For each stop's likeliest labelled cause."""
    rows, aspects = np.arange(len(chances)), len(ASPECTS)
    of_causes = chances[:, : len(labelled.causes)]
    cause = of_causes.argmax(1)
    for_place, for_reason = (
        weights[at : at + aspects, None].astype(np.float32) for at in (0, len(PLACE_PRIOR))
    )
    terms = for_place * candidates.place_terms[:aspects, rows, labelled.cause_places[cause]]
    terms += for_reason * candidates.reason_terms[:aspects, rows, cause]
    strengths = _OF_FACT @ terms
    facts = (strengths * -_PLAINNESS).argsort(0, "stable")[:2]
    strongest = np.where(_OF_FACT[facts] > 0, terms.T, -np.inf).argmax(2)
    shares = (candidates.alike[strongest, rows] > ALIKE) & (labelled.cause == cause[:, None])
    shares[1] &= shares[0]
    counts = shares.sum(2) * (strengths[facts, rows] > TELLING)

    closeness = np.maximum(for_place + for_reason, 0).T @ candidates.alike.reshape(aspects, -1)
    closeness = closeness.reshape(len(rows), -1) * (of_causes @ labelled.at_same_place > LIKELY)
    nearest = (-closeness).argsort(1, "stable")[:, :SIMILAR]
    found = (closeness[rows[:, None], nearest] > 0).sum(1).tolist()
    similar = [numbers[:count] for numbers, count in zip(labelled.stop[nearest].tolist(), found, strict=True)]
    pairs = zip(facts.T.tolist(), counts.T.tolist(), similar, strict=True)
    return [
        Support(
            interned(tuple(FACTS[fact] for fact in pair[: bool(one) + bool(one and both)])),
            one and (both or one),
            tuple(dict.fromkeys(numbers)),
        )
        for pair, (one, both), numbers in pairs
    ]
