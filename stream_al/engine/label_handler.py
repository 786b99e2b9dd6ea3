"""What a label does: to its case, to the model and to the accuracy estimate."""

from stream_al.arrays import Snapshot
from stream_al.engine.case import Answer, Case, TrainingLabel
from stream_al.engine.case_store import CaseStore
from stream_al.engine.estimate import AccuracyEstimate
from stream_al.engine.model import Model
from stream_al.errors import Reason, RefusedError
from stream_al.messages import Label
from stream_al.selection import Coin


class LabelHandler:
    def __init__(self, model: Model, store: CaseStore, coin: Coin, estimate: AccuracyEstimate) -> None:
        self.labels = 0  # People's labels that stand.
        self.frozen = False
        self._model, self._store, self._coin, self._estimate = model, store, coin, estimate

    def take(self, case: Case, label: Label, channel: int | None) -> bool:
        """Returns whether the label said anything new."""
        given = label.timestamp.timestamp() if label.timestamp and label.source == "human" else None
        # Channels share no order, so a correction can overtake what it corrects.
        overtaken = given is not None and channel != case.channel and given < (case.answered or 0)
        answer = (
            None if label.label is None else Answer(self._model.classes.number(label.label), label.labeller)
        )
        if overtaken and answer == case.human:
            return False
        if overtaken:
            raise RefusedError(Reason.SUPERSEDED, "a label that was given later stands for this case")
        if label.source == "rule":
            news, case.rule = answer != case.rule, answer
        else:
            unanswered = case.request in ("open", "expired")
            news = unanswered or answer != case.human
            self._judge(case, answer)
            self.labels += bool(answer) - bool(case.human)
            case.human, case.answered, case.channel = answer, given or case.answered, channel
            if unanswered:
                self._store.answer_request(case)
        self._store.keep(case)
        self._teach(case)
        return news

    def freeze(self, frozen: bool) -> None:
        """A frozen model learns nothing. The labels wait, and are learned when it thaws."""
        self.frozen = frozen
        for number in sorted(self._store.kept):
            self._teach(self._store.kept[number])

    def snapshot(self) -> Snapshot:
        return {"labels": self.labels, "frozen": self.frozen}

    def restore(self, snapshot: Snapshot) -> None:
        """After the casebook and the model."""
        self.labels, self.frozen = snapshot["labels"], snapshot["frozen"]

    def _teach(self, case: Case) -> None:
        answer, trained = case.human or case.rule, case.trained
        if answer and trained and (trained.label, trained.trusted) == (answer.label, bool(case.human)):
            return
        if answer and not self.frozen:
            self._model.teach(case, TrainingLabel(answer.label, self._weight(case), bool(case.human)))
        elif trained:  # Even a frozen model forgets an answer that no longer stands.
            self._model.teach(case, None)

    def _weight(self, case: Case) -> float:
        if not case.human:
            return 1.0  # The pool of rule labels is weighed as a whole.
        chance = case.chance if case.request else 0.0
        return self._coin.weight(self._model.columns.pad(case.features), chance, self._model)

    def _judge(self, case: Case, answer: Answer | None) -> None:
        """Only an answer that was asked for has a known chance, so only it may judge the prediction."""
        if not case.request or answer == case.human:
            return
        trial = case.number, case.confidence, case.chance
        if case.human:
            self._estimate.retract(*trial, case.human.label == case.suggestion)
        if answer:
            self._estimate.answer(*trial, answer.label == case.suggestion)
        if answer and case.request != "answered":
            self._model.monitor.answer(*trial, answer.label == case.suggestion)
