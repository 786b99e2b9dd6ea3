"""What a label does: to its case, to the model and to the accuracy estimate."""

from stream_al.engine.case import Answer, AnswerParts, Case, TrainingLabel
from stream_al.engine.model import Model
from stream_al.engine.precedence import awaits_answer, conflict, fits, is_outdated, is_repeat, reopens
from stream_al.errors import Reason, RefusedError
from stream_al.messages import Label, offsets
from stream_al.selection import Coin


class LabelHandler:
    def __init__(self, model: Model, coin: Coin) -> None:
        self.count = 0  # People's labels that stand.
        self._predictor, self._store = model.predictor, model.predictor.store
        self._coin, self._estimate = coin, model.evaluation

    def take(self, case: Case, label: Label, partition: int | None) -> bool:
        """Returns whether the label said anything new."""
        former = case.rule if label.source == "rule" else case.human
        current, labeller = (
            (self._predictor.classes.names[former.label], former.labeller) if former else (None, None)
        )
        if is_repeat(label, current, labeller):
            return False
        if not fits(label, current):
            raise conflict(current, labeller)
        given = label.timestamp.timestamp() if label.timestamp and label.source == "human" else None
        outdated = is_outdated(given, partition, case.answered, case.channel)
        answer = (
            None
            if label.label is None
            else Answer(self._predictor.classes.number(label.label), label.labeller)
        )
        parts = self._parts(case, label, answer)
        if outdated and (answer, parts) == (case.human, case.human_parts):
            return False
        if outdated:
            raise RefusedError(Reason.SUPERSEDED, "a label that was given later stands for this case")
        if label.source == "rule":
            news, case.rule = answer != case.rule, answer
        else:
            before = case.human, case.human_parts, case.request
            self._score_prediction(case, answer)
            self.count += bool(answer) - bool(case.human)
            case.human, case.answered, case.channel = answer, given or case.answered, partition
            case.human_parts = parts
            if awaits_answer(case.request) and not reopens(label):
                self._store.answer_request(case)
            elif case.request == "answered" and reopens(label):
                self._store.reopen_request(case)
            news = (case.human, case.human_parts, case.request) != before
        self._store.keep(case)
        self._train(case)
        return news

    def train_all(self) -> None:
        """Give the model the labels that came while it was frozen."""
        for number in sorted(self._store.kept):
            self._train(self._store.kept[number])

    def _parts(self, case: Case, label: Label, answer: Answer | None) -> AnswerParts | None:
        """The same answer again, without parts, leaves the parts as they are."""
        if not (answer and label.parts and case.lasts):
            return case.human_parts if answer and case.human and answer.label == case.human.label else None
        number = self._predictor.classes.number
        classes = [None if part.label is None else number(part.label) for part in label.parts]
        return list(zip(offsets(label.parts), classes, strict=True))

    def _train(self, case: Case) -> None:
        answer, trained = case.human or case.rule, case.trained
        if answer and trained and (trained.label, trained.trusted) == (answer.label, bool(case.human)):
            return
        if answer and not self._predictor.frozen:
            self._predictor.train(case, TrainingLabel(answer.label, self._weight(case), bool(case.human)))
        elif trained:  # Even a frozen model forgets an answer that no longer stands.
            self._predictor.train(case, None)

    def _weight(self, case: Case) -> float:
        if not case.human:
            return 1.0  # The pool of rule labels is weighed as a whole.
        chance = case.chance if case.request else 0.0
        return self._coin.weight(self._predictor.columns.pad(case.features), chance, self._predictor)

    def _score_prediction(self, case: Case, answer: Answer | None) -> None:
        """Only an answer that was asked for has a known chance, so only it counts in the estimate."""
        if not case.request or answer == case.human:
            return
        trial = case.number, case.confidence, case.chance
        if case.human:
            self._estimate.retract(case, case.human.label)
        if answer:
            self._estimate.answer(case, answer.label)
        if answer and case.request != "answered":
            self._predictor.monitor.answer(*trial, answer.label == case.suggestion)
