"""The messages that an engine sends, written from what it remembers."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.cases import NewCase
from stream_al.cases.columns import Columns
from stream_al.engine.case import Answer, Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.model import Guess, Model
from stream_al.engine.periods import as_period
from stream_al.engine.unusual_values import UnusualValues
from stream_al.labels.precedence import standing
from stream_al.messages import DoubtedLabel, LabelRequest, Prediction, Verdict, moment
from stream_al.storage.records import ARCHIVE, Changes, encode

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
    def __init__(self, stream: str, model: Model, store: CaseStore, recent_cases: int) -> None:
        self._unusual_values = UnusualValues(model, store, recent_cases)
        self._stream, self._model, self._store = stream, model, store
        self._doubted: tuple[int, list[DoubtedLabel]] = -1, []

    def named(self, probabilities: list[float]) -> dict[str, float]:
        return {name: p for name, p in zip(self._model.classes.names, probabilities, strict=False) if p}

    def preview(self, case: NewCase, guess: Guess) -> Prediction:
        """A prediction for a case that the stream does not take in."""
        return Prediction(
            stream=self._stream,
            id=case.id or "",
            timestamp=None if case.time is None else moment(case.time),
            label=self._name(guess.label),
            probabilities={} if guess.label is None else self.named(guess.probabilities),
            asked=False,
        )

    def request(
        self, case: Case, probabilities: dict[str, float], context: dict[str, Any] | None
    ) -> LabelRequest:
        """Without a context, the request is one that no person will read, and is left bare."""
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
        )

    def verdict(self, case: Case) -> Verdict:
        label, source, labeller = standing(case.human, case.rule, case.suggestion)
        suggestion = self._name(case.suggestion)
        return Verdict(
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

    def doubted_labels(self) -> list[DoubtedLabel]:
        if self._doubted[0] != self._model.version:
            self._doubted = self._model.version, self._find_doubted()
        return self._doubted[1]

    def _find_doubted(self) -> list[DoubtedLabel]:
        names = self._model.classes.names
        return [
            DoubtedLabel(
                id=(case := self._store.kept[example.number]).id,
                timestamp=case.timestamp,
                label=names[example.label],
                suggestion=names[likelier],
                confidence=float(chance),
            )
            for example, likelier, chance in self._model.learner.doubted(DOUBTED_LABELS)
        ]

    def archive(self, cases: Iterable[Case]) -> Changes:
        """The records that keep people's labels for these cases, once the engine lets go of them."""
        columns, classes = self._model.columns, self._model.classes.names
        labels = (labelled(case, case.human, columns, classes) for case in cases if case.human)
        return {archive_name(label): label for label in labels}

    def _name(self, label: int | None) -> str | None:
        return None if label is None else self._model.classes.names[label]

    def _explained(self, case: Case, context: dict[str, Any]) -> dict[str, Any]:
        learner = self._model.learner
        similar = learner.similar(self._model.rows([case]), SIMILAR_CASES) if learner.examples else []
        others = [(self._store.kept[example.number], example.label) for example in similar]
        evidence: dict[str, Any] = {
            "similar": [
                {"id": other.id, "timestamp": other.timestamp, "label": self._name(label)}
                for other, label in others
            ],
        }
        if not context:  # The case's source gave no evidence.
            evidence["standouts"] = self._unusual_values.of(case)
        return context | evidence | ({"chain": case.chain} if case.chain else {})
