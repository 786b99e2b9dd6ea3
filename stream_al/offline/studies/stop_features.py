"""Features of stops for the studies that use a general learner: pool studies and `clean`."""

from collections import Counter
from collections.abc import Mapping, Sequence

from stream_al.engine.case import NewCase
from stream_al.lines.new_stop import NewStop
from stream_al.messages import Value

MOST_ADDED = 200


def features_of(cases: Sequence[NewCase]) -> list[Mapping[str, Value]]:
    """A stop's own features show neither its reason nor a silent place, so add the evidence for those."""
    added = list(map(_evidence, cases))
    totals = Counter[str]()
    for evidence in added:
        totals.update(evidence)
    # A code that never weighs as much as one whole stop is only noise.
    names = [name for name, total in totals.most_common(MOST_ADDED) if total >= 1]
    return [
        {**case.features, **{name: evidence[name] for name in names}} if names else case.features
        for case, evidence in zip(cases, added, strict=True)
    ]


def _evidence(case: NewCase) -> Counter[str]:
    """The chance, before any label, that each code and each silent place caused the stop."""
    evidence = Counter[str]()
    if isinstance(case, NewStop):
        for suspect, chance in zip(case.suspects.items, case.suspects.chances().tolist(), strict=True):
            if suspect.place != suspect.machine and not suspect.side:
                evidence[f"{suspect.place}.silent"] += chance
            elif suspect.code and not suspect.side:
                evidence[f"{suspect.place}.code {suspect.code}"] += chance
    return evidence
