"""The messages that an engine sends, written from what it remembers."""

from collections.abc import Iterable
from dataclasses import asdict
from hashlib import blake2b
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Answer, Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.model import Guess, Model
from stream_al.engine.new_case import NewCase
from stream_al.engine.precedence import standing
from stream_al.engine.storage.records import ARCHIVE, Changes, encode
from stream_al.learners.columns import Columns
from stream_al.lines.causes.neighbours import doubted, similar
from stream_al.lines.parts import parts_of
from stream_al.lines.periods import as_period
from stream_al.messages import DoubtedLabel, LabelRequest, Part, Prediction, Verdict, moment
from stream_al.names import split_cause
from stream_al.rows.unusual_values import UnusualValues

SIMILAR_CASES = 3
DOUBTED_LABELS = 10


def labelled(case: Case, answer: Answer, columns: Columns, classes: list[str]) -> Snapshot:
    """A person's label in a form that needs nothing else of the stream to be understood."""
    return {
        "id": case.id,
        "time": case.time,
        "label": classes[answer.label],
        "labeller": answer.labeller,
        "given": case.answered,
        "features": columns.decode(case.features),
    }


def archive_name(label: Snapshot) -> str:
    """An id can come again after a reset or an import, so the name holds the whole label's digest."""
    return f"{ARCHIVE}{blake2b(encode(label), digest_size=8).hexdigest()}/{label['id']}"


class MessageBuilder:
    def __init__(self, stream: str, model: Model, store: CaseStore, settings: StreamSettings) -> None:
        self._unusual_values = UnusualValues(model, store, settings.recent_cases)
        self._is_line = bool(settings.lead)
        self._stream, self._model, self._store = stream, model, store
        self._doubted: tuple[int, list[DoubtedLabel]] = -1, []

    def named(self, probabilities: list[float]) -> dict[str, float]:
        return {name: p for name, p in zip(self._model.classes.names, probabilities, strict=False) if p}

    def preview(self, case: NewCase, guess: Guess) -> Prediction:
        """A prediction for a case that the stream does not take in."""
        label = self._name(guess.label)
        place, reason = split_cause(label) if label and case.suspects else (None, None)
        return Prediction(
            stream=self._stream,
            id=case.id or "",
            timestamp=None if case.time is None else moment(case.time),
            label=label,
            probabilities={} if guess.label is None else self.named(guess.probabilities),
            asked=False,
            place=place,
            reason=reason,
        )

    def halves(self, case: Case, label: int | None) -> tuple[str | None, str | None]:
        """The place and the reason, if the case is a stop."""
        # Stops of format 1 have no suspects, but their ids begin with the stream and the lead.
        is_stop = case.suspects or (self._is_line and case.id.endswith("Z") and case.id.count(":") > 3)
        return (
            split_cause(self._model.classes.names[label]) if is_stop and label is not None else (None, None)
        )

    def request(
        self, case: Case, probabilities: dict[str, float], context: dict[str, Any] | None
    ) -> LabelRequest:
        """Without a context, the request is one that no person will read, and is left bare."""
        place, reason = self.halves(case, case.suggestion)
        return LabelRequest(
            stream=self._stream,
            id=case.id,
            timestamp=case.timestamp,
            suggestion=self._name(case.suggestion),
            probabilities=probabilities,
            query_probability=case.chance,
            expires_at=None if case.expires is None else moment(case.expires),
            features={} if context is None else self._model.columns.decode(case.features),
            context={} if context is None else self._explained(case, context),
            place=place,
            reason=reason,
        )

    def verdict(self, case: Case) -> Verdict:
        label, source, labeller = standing(
            case.human, case.rule, case.likeliest[0][0] if case.likeliest else case.suggestion
        )
        suggestion = self._name(case.suggestion)
        verdict = Verdict(
            stream=self._stream,
            id=case.id,
            timestamp=case.timestamp,
            label=self._name(label),
            source=source,
            labeller=labeller,
            suggestion=suggestion,
            confidence=None if suggestion is None else case.confidence,
            request=case.request,
            duration_seconds=case.duration,
            chain=case.chain,
            periods=[as_period(*span) for span in case.periods] if case.periods else None,
        )
        if self._is_line:
            self._add_cause(verdict, case, label)
        return verdict

    def _add_cause(self, verdict: Verdict, case: Case, label: int | None) -> None:
        names = self._model.classes.names
        verdict.place, verdict.reason = self.halves(case, label)
        if verdict.place or case.suspects:
            verdict.query_probability = case.chance
        if case.suspects:
            verdict.product, verdict.codes = case.suspects.product, dict(case.codes or {})
            verdict.probabilities = {names[each]: chance for each, chance in case.likeliest or ()}
            verdict.baseline = case.baseline and self._model.classes.current_name(case.baseline)
        if case.parts and label is not None:
            verdict.parts = self._parts(case, label)

    def _parts(self, case: Case, label: int) -> list[Part] | None:
        names, first = (
            self._model.classes.names,
            case.likeliest[0][0] if case.human and case.likeliest else label,
        )
        starts = [(0.0, first), *((part.offset, part.label) for part in case.parts or ())]
        ends = [*(offset for offset, _ in starts[1:]), case.duration or 0.0]
        stretches = [(names[each], end - start) for (start, each), end in zip(starts, ends, strict=True)]
        return parts_of(stretches, names[label] if case.human else None)

    def doubted_labels(self) -> list[DoubtedLabel]:
        if self._doubted[0] != self._model.version:
            self._doubted = self._model.version, self._find_doubted()
        return self._doubted[1]

    def _find_doubted(self) -> list[DoubtedLabel]:
        names = self._model.classes.names
        if self._by_signals:
            found = sorted(doubted(self._model.stops.causes.labelled_stops), key=lambda each: -each[2])
            doubts = [(stop.number, stop.label, usual, chance) for stop, usual, chance in found]
        else:
            doubts = [
                (example.number, names[example.label], names[likelier], float(chance))
                for example, likelier, chance in self._model.learner.doubted(DOUBTED_LABELS)
            ]
        return [
            DoubtedLabel(
                id=(case := self._store.kept[number]).id,
                timestamp=case.timestamp,
                label=label,
                suggestion=suggestion,
                confidence=chance,
            )
            for number, label, suggestion, chance in doubts[:DOUBTED_LABELS]
        ]

    @property
    def _by_signals(self) -> bool:
        """Whether stops are compared by their suspects' signals. Their features know no codes."""
        return bool(self._model.stops.causes.labelled_stops) and self._model.general_share < 0.5

    def _similar(self, case: Case) -> list[tuple[Case, str]]:
        kept, learner = self._store.kept, self._model.learner
        if case.suspects and self._by_signals:
            labelled_stops = similar(self._model.stops.causes.labelled_stops, case.suspects, SIMILAR_CASES)
            return [(kept[stop.number], stop.label) for stop in labelled_stops]
        examples = learner.similar(self._model.rows([case]), SIMILAR_CASES) if learner.examples else []
        return [(kept[example.number], self._model.classes.names[example.label]) for example in examples]

    def archive(self, cases: Iterable[Case]) -> Changes:
        """The records that keep people's labels for these cases, once the engine lets go of them."""
        columns, classes = self._model.columns, self._model.classes.names
        labels = (labelled(case, case.human, columns, classes) for case in cases if case.human)
        return {archive_name(label): label for label in labels}

    def _name(self, label: int | None) -> str | None:
        return None if label is None else self._model.classes.names[label]

    def _explained(self, case: Case, context: dict[str, Any]) -> dict[str, Any]:
        evidence: dict[str, Any] = {
            "similar": [
                {"id": other.id, "timestamp": other.timestamp, "label": label}
                for other, label in self._similar(case)
            ],
        }
        if context.keys() <= {"flags"}:  # The case's source gave no evidence.
            evidence["standouts"] = self._unusual_values.of(case)
        if case.suspects:
            stops = self._model.stops
            evidence |= stops.context(stops.causes.believe(case.suspects))
            evidence["duration_seconds"] = case.duration
            if case.suggestion is not None and (parts := self._parts(case, case.suggestion)):
                evidence["parts"] = list(map(asdict, parts))
        return context | evidence | ({"chain": case.chain} if case.chain else {})
