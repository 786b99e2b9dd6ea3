"""The messages that an engine sends, written from what it remembers."""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from itertools import islice, pairwise, zip_longest
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.engine.case import Answer, Case, NewCase
from stream_al.engine.doubts import Doubt, doubts
from stream_al.engine.precedence import standing
from stream_al.engine.predictor import Guess, Predictor
from stream_al.engine.storage.records import ARCHIVE, Changes, encode
from stream_al.learners.columns import Columns
from stream_al.messages import DoubtedLabel, LabelPart, LabelRequest, Prediction, Verdict, moment

SIMILAR_CASES = 3
DOUBTED_LABELS = 10

MakeContext = Callable[[], dict[str, Any] | None]


def labelled(case: Case, answer: Answer, columns: Columns, classes: list[str]) -> Snapshot:
    """A person's label in a form that needs nothing else of the stream to be understood."""
    parts = [[offset, None if each is None else classes[each]] for offset, each in case.human_parts or ()]
    more = {"parts": parts, "comment": case.comment, "suggestion_shown": case.marked, "batch": case.batch}
    return {
        "id": case.id,
        "time": case.time,
        "label": classes[answer.label],
        "labeller": answer.labeller,
        "given": case.answered,
        "features": columns.decode(case.features),
    } | {key: value for key, value in more.items() if value}


def archive_name(label: Snapshot) -> str:
    """An id can come again after a reset or an import, so the name holds the whole label's digest."""
    return f"{ARCHIVE}{blake2b(encode(label), digest_size=8).hexdigest()}/{label['id']}"


class MessageBuilder:
    """Each kind of stream extends it with what its messages have besides."""

    def __init__(self, stream: str, predictor: Predictor) -> None:
        self._stream, self._predictor, self._store = stream, predictor, predictor.store
        self._doubts: tuple[object, list[Doubt]] = None, []

    def named(self, probabilities: list[float]) -> dict[str, float]:
        named = dict(zip(self._predictor.classes.names, probabilities))  # noqa: B905 (a keyword is slow)
        return named if all(probabilities) else {name: p for name, p in named.items() if p}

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

    def prediction(
        self,
        case: Case,
        verdict: Verdict,
        probabilities: dict[str, float],
        context: MakeContext,
        *,
        asked: bool,
    ) -> Prediction:
        return Prediction(self._stream, case.id, verdict.timestamp, verdict.suggestion, probabilities, asked)

    def bare_prediction(self, case: Case, probabilities: dict[str, float], asked: bool) -> Prediction:
        label = self._name(case.suggestion)
        return Prediction(self._stream, case.id, case.timestamp, label, probabilities, asked)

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
            features={} if context is None else self._predictor.columns.decode(case.features),
            context={} if context is None else self._explained(case, context),
        )

    def verdict(self, case: Case) -> Verdict:
        names, suggestion = self._predictor.classes.names, case.suggestion
        label, source, labeller = standing(case.human, case.rule, case.predicted)
        verdict = Verdict(  # With keywords, this call takes four times as long.
            self._stream,
            case.id,
            case.timestamp,
            None if label is None else names[label],
            source,
            None if suggestion is None else names[suggestion],
            None if suggestion is None else case.confidence,
            labeller,
            case.request,
            case.draft is not None,
            case.duration,
            case.comment,
        )
        if case.human:
            verdict.suggestion_shown, verdict.batch, verdict.trust = bool(case.marked), case.batch, case.trust
            verdict.dismissed, verdict.hand_split = bool(case.dismissed), self.hand_split(case)
        return verdict

    def hand_split(self, case: Case) -> list[LabelPart] | None:
        """A person's split of the case, as a label gives it."""
        if not (parts := case.human_parts):
            return None
        lengths = [max(round(end - start, 3), 1e-3) for (start, _), (end, _) in pairwise(parts)]
        return [
            LabelPart(label=self._name(label), seconds=seconds)
            for (_, label), seconds in zip_longest(parts, lengths)
        ]

    def hides_parts(self, case: Case) -> bool:
        """Whether the model has split a case whose verdict shows it as one."""
        return False

    def doubted_labels(self) -> list[DoubtedLabel]:
        predictor, names = self._predictor, self._predictor.classes.names
        if self._doubts[0] != (key := (predictor.version, predictor.cross_check_key)):
            held_out = predictor.cross_check()
            self._doubts = key, doubts(held_out) if held_out else []
        standing = (
            DoubtedLabel(
                id=case.id,
                timestamp=case.timestamp,
                label=names[case.human.label],
                labeller=case.human.labeller,
                suggestion=names[rival],
                confidence=chance,
            )
            for case, rival, chance in self._doubts[1]
            if case.human and not case.dismissed and case.number >= 0
        )
        return list(islice(standing, DOUBTED_LABELS))

    def _similar(self, case: Case) -> list[tuple[Case, str]]:
        kept, learner = self._store.kept, self._predictor.learner
        examples = learner.similar(self._predictor.rows([case]), SIMILAR_CASES) if learner.examples else []
        return [(kept[example.number], self._predictor.classes.names[example.label]) for example in examples]

    def archive(self, cases: Iterable[Case]) -> Changes:
        """The records that keep people's labels for these cases, once the engine lets go of them."""
        columns, classes = self._predictor.columns, self._predictor.classes.names
        labels = (labelled(case, case.human, columns, classes) for case in cases if case.human)
        return {archive_name(label): label for label in labels}

    def _name(self, label: int | None) -> str | None:
        return None if label is None else self._predictor.classes.names[label]

    def _explained(self, case: Case, context: dict[str, Any]) -> dict[str, Any]:
        similar = [
            {"id": other.id, "timestamp": other.timestamp, "label": label}
            for other, label in self._similar(case)
        ]
        return context | {"similar": similar}
