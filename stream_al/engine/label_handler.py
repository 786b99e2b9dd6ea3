"""What a label does: to its case, to the model and to the accuracy estimate."""

from operator import attrgetter

from stream_al.engine.case import Answer, AnswerParts, Case, TrainingLabel
from stream_al.engine.model import Model
from stream_al.engine.precedence import Current, awaits_answer, is_marked, is_new, is_outdated, reopens
from stream_al.errors import Reason, RefusedError
from stream_al.messages import Label, offsets
from stream_al.selection import Coin

# Labellers are rated after each of the first labels, and then ever less often.
RATED_EACH_TIME, LONGEST_INTERVAL = 20, 32

_shown = attrgetter("human", "human_parts", "rule", "request", "comment", "dismissed")


def check_parts(case: Case, label: Label) -> None:
    """Refuse parts that do not fit into a case that has ended.

    Only for a sender who gets the error and can try again. A label from a topic is kept as it is, since a
    late report may yet make its stop longer.
    """
    if label.parts and case.duration and (last := offsets(label.parts)[-1]) >= case.duration:
        detail = f"parts: the last would begin after {last:g} s, but the stop lasted {case.duration:g} s"
        raise RefusedError(Reason.INVALID, detail)


class LabelHandler:
    def __init__(self, model: Model, coin: Coin) -> None:
        self.count = 0  # People's labels that stand.
        self._predictor, self._store = model.predictor, model.predictor.store
        self._coin, self._estimate, self._messages = coin, model.evaluation, model.messages

    def take(self, case: Case, label: Label, partition: int | None) -> bool:
        """Returns whether the label said anything new."""
        before, batch = _shown(case), case.batch
        if not is_new(label, self._current(case, label)):
            return False
        if not label.keep_answer and not self._take_answer(case, label, partition):
            return False
        if label.comment is not None:
            case.comment = label.comment or None
        if label.dismiss is not None and case.human:
            case.dismissed, case.trust = label.dismiss or None, None if label.dismiss else case.trust
        self._store.keep(case)
        self._train(case)
        if batch and batch != case.batch and (others := self._batch(batch)):
            self._train(others[-1])  # The last, so that undoing them in order does not train each in turn.
        return _shown(case) != before

    def rate_labellers(self) -> list[Case]:
        """Call it after a person's label. Returns the cases whose trust has changed."""
        # The interval doubles with the count, so that the count cannot keep missing its multiples.
        interval = min(2 ** (self.count // RATED_EACH_TIME).bit_length(), LONGEST_INTERVAL)
        changed = [] if self.count % interval else self._predictor.rate_labellers()
        return [case for case in changed if case.number >= 0]

    def train_all(self) -> None:
        """Give the model the labels that came while it was frozen."""
        for number in sorted(self._store.kept):
            self._train(self._store.kept[number])

    def _current(self, case: Case, label: Label) -> Current:
        former = case.rule if label.source == "rule" else case.human
        if not former:
            return Current(None, None, None, case.comment)
        parts = self._messages.hand_split(case) if label.source == "human" else None
        return Current(self._predictor.classes.names[former.label], former.labeller, parts, case.comment)

    def _take_answer(self, case: Case, label: Label, partition: int | None) -> bool:
        """Returns False for a label that has been taken before."""
        given = label.timestamp.timestamp() if label.timestamp and label.source == "human" else None
        outdated = is_outdated(given, partition, case.answered, case.channel)
        answer = (
            None
            if label.label is None
            else Answer(self._predictor.classes.number(label.label), label.labeller)
        )
        parts = self._parts(case, label, answer)
        has_comment = label.comment not in (None, case.comment or "")
        if outdated and (answer, parts) == (case.human, case.human_parts) and not has_comment:
            return False
        if outdated:
            raise RefusedError(Reason.SUPERSEDED, "a label that was given later stands for this case")
        if label.source == "rule":
            case.rule = answer
            return True
        unaided = case.unaided
        self._replace_answer(case, label, answer)
        self._score_prediction(case, unaided)
        case.human_parts, case.answered, case.channel = parts, given or case.answered, partition
        if awaits_answer(case.request) and not reopens(label):
            self._store.answer_request(case)
        elif case.request == "answered" and reopens(label):
            self._store.reopen_request(case)
        return True

    def _replace_answer(self, case: Case, label: Label, answer: Answer | None) -> None:
        """The same class again keeps its mark: sending it twice does not change how it was found."""
        if not (answer and case.human and answer.label == case.human.label):
            case.earlier = case.unaided if is_marked(label) else None
            if case.earlier and case.earlier.label == case.suggestion:
                # Overruling an agreement can only lower the estimate, so it counts.
                case.earlier = answer
            case.marked, case.batch = is_marked(label) or None, label.batch if answer else None
            rating = answer and self._predictor.reliability.rating(answer.labeller)
            case.dismissed, case.trust = None, round(rating.mean, 2) if rating and rating.is_known else None
        if case.number >= 0:  # Else it is another stream's case.
            self.count += bool(answer) - bool(case.human)
        case.human = answer

    def _parts(self, case: Case, label: Label, answer: Answer | None) -> AnswerParts | None:
        if not (answer and case.lasts and label.source == "human") or label.parts == []:
            return None
        if label.parts:
            number = self._predictor.classes.number
            classes = [None if part.label is None else number(part.label) for part in label.parts]
            return list(zip(offsets(label.parts), classes, strict=True))
        if case.human and answer.label == case.human.label:
            return case.human_parts
        return [(0.0, answer.label)] if self._messages.hides_parts(case) else None

    def _train(self, case: Case) -> None:
        answer, trained = case.human or case.rule, case.trained
        if answer and trained and (trained.label, trained.trusted) == (answer.label, bool(case.human)):
            return
        if answer and not self._predictor.frozen and not self._is_taught_by_batch(case):
            credit = self._predictor.credit(answer.labeller) if case.human else 1.0
            self._predictor.train(
                case, TrainingLabel(answer.label, self._weight(case), bool(case.human), credit)
            )
        elif trained:  # Even a frozen model forgets an answer that no longer stands.
            self._predictor.train(case, None)

    def _batch(self, name: str) -> list[Case]:
        cases = (case for case in self._store.kept.values() if case.batch == name)
        return sorted(cases, key=lambda case: (case.answered or 0, case.number))

    def _is_taught_by_batch(self, case: Case) -> bool:
        """One correction for many cases is one judgement, so the model learns it from one of them."""
        if not (case.batch and case.human):
            return False
        taught = (other.trained for other in self._store.kept.values() if other.batch == case.batch)
        return any(
            each and each.trusted and each.label == case.human.label
            for each in taught
            if each is not case.trained
        )

    def _weight(self, case: Case) -> float:
        if not case.human:
            return 1.0  # The pool of rule labels is weighed as a whole.
        chance = case.chance if case.request else 0.0
        return self._coin.weight(self._predictor.columns.pad(case.features), chance, self._predictor)

    def _score_prediction(self, case: Case, former: Answer | None) -> None:
        """Only an answer that was asked for has a known chance, so only it counts in the estimate."""
        if not case.request or (answer := case.unaided) == former:
            return
        if former:
            self._estimate.retract(case, former.label)
        if answer:
            self._estimate.answer(case, answer.label)
        if answer and case.request != "answered":
            trial = case.number, case.confidence, case.chance
            self._predictor.monitor.answer(*trial, answer.label == case.suggestion)
