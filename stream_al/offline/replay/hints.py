"""Why a replay that raised no error may not be what the user meant."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from stream_al.engine.engine import Engine
from stream_al.errors import IgnoreReason
from stream_al.inputs import InputCounts
from stream_al.inputs.counts import explained
from stream_al.inputs.values.basic import shown
from stream_al.names import fold, split_cause

DISTINCT_LABELS, FEWEST_LABELS = 10_000, 20
STOPPED = {"lack", "tailback", "failure", "other", "suspended", "off"}


class Observations:
    """What a replay has seen of its file."""

    def __init__(self) -> None:
        self.labels = 0
        self.lead_states: defaultdict[str, Counter[str | None]] = defaultdict(Counter)  # By stream.
        self._classes: dict[str, None] = {}

    def note_label(self, label: str) -> None:
        self.labels += 1
        if self.labels <= DISTINCT_LABELS:
            self._classes[label] = None

    def about_labels(self, cases: int, labelled: int) -> Iterator[str]:
        if cases and not self.labels:
            yield (
                "note: no row has a `label`, so nothing is learned and the accuracy is unknown. "
                "If a column holds the right answers, name it with --label-column"
            )
        elif labelled < cases and self.labels > 2 * labelled:
            yield (
                f"only {labelled:,} of the stops got one of the {self.labels:,} labels: a label stands on "
                "the row that stops the lead, or on the row of the halt that caused the stop"
            )
        seen, classes = min(self.labels, DISTINCT_LABELS), len(set(map(fold, self._classes)))
        if seen >= FEWEST_LABELS and classes > 0.6 * seen:
            yield (
                f"nearly every label is a new class ({classes:,} among {seen:,} labels), such as "
                f"{shown(next(iter(self._classes)))}, so nothing can be learned. "
                "The label column must hold only the name of the class; see --label-column"
            )

    def about_places(self, machines: Iterable[str]) -> Iterator[str]:
        """A label may name any place, so one that is not meant as a place raises no error."""
        known = set(map(fold, machines))
        places = {label: split_cause(label)[0] for label in self._classes}
        strange = [label for label, place in places.items() if fold(place) not in known]
        if joined := [label for label in strange if fold(places[label].partition("/")[0]) in known]:
            yield (
                f"the label {shown(joined[0])} is read as a place of its own. "
                "For a place and its reason, write a space on each side of the slash"
            )
        elif strange and len(strange) == len(places) and not any(split_cause(each)[1] for each in strange):
            yield (
                f"note: no label names a machine, so each, such as {shown(strange[0])}, is read as a place. "
                "If they are the reasons of their rows' machines, name their column with --reason-column"
            )

    def never_produces(self, stream: str) -> str | None:
        known = set(filter(None, self.lead_states.get(stream, ())))
        if "productive" in known or not known & STOPPED:
            return None
        return (
            f"the lead of stream {stream!r} is only ever {' or '.join(sorted(known))}, so it never restarts. "
            "Check the state table; a list of downtimes needs an `end` or a `duration` column"
        )

    def why_no_stop(self, engine: Engine) -> str | None:
        """For a line whose lead has reported. The engine itself warns of one that has not."""
        states, settings = self.lead_states.get(engine.stream), engine.settings
        if not states:
            return None
        known = {state for state in states if state and state != "unknown"}
        only = f"it is only ever {' or '.join(sorted(known))}"
        if not known and states["unknown"]:
            why = (
                "all its reports have bad quality or no value. "
                'If a quality of 0 means good, set quality_standard = "opc-ua" in the source'
            )
        elif not known:
            why = "none of its reports has a state; `stream-al check` shows which fields are read"
        elif not known & STOPPED:
            why = f"{only}; check the state table"
        elif settings.min_stop:
            why = f"it may never have stopped for the {settings.min_stop:g} s of --min-stop"
        else:
            why = "it stands only in planned time or while the line is switched off, or its clock is wrong"
        return f"stream {engine.stream!r}: no stop of the lead {settings.lead!r} was found: {why}"


def why_nothing_is_used(counts: InputCounts) -> str:
    if not counts.records:
        return "the file has no rows"
    causes = [f"{counts.rejected:,} rejected"] * bool(counts.rejected) + explained(counts.ignored)
    hint = "; `stream-al check` names the tags that it holds" * bool(counts.unused[IgnoreReason.OTHER_TAG])
    return f"no case was found, as no record could be used ({'; '.join(causes)}){hint}"
