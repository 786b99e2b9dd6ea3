"""What the console remembers of one stream."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from stream_al import limits
from stream_al.engine.precedence import (
    SentLabel,
    apply_labels,
    human_answer,
    human_label,
    in_order,
    is_in_question,
    reopens,
    same_label,
)
from stream_al.messages import Label, LabelRequest, Rename, Status, Verdict, to_json
from stream_al.names import fold, join_cause, split_cause
from stream_al.report.history.attributions import Bookkeeper
from stream_al.report.history.corrections import has_renames, is_stop, respelled
from stream_al.web.console.bounded_cache import BoundedCache
from stream_al.web.console.views import CaseView, Refusal, StreamSummary

LABELS_OF_A_CASE = 8
RENAME_SECONDS = 60  # A service that has run this long without showing a rename has refused it.
# The keys of a request's context that hold names of places, or lead to them.
NAMING_KEYS = {"lead", "machines", "layout", "places", "links", "name", "twins"}

_VERDICT_FIELDS = [field.name for field in fields(Verdict)]


class TimedVerdict(NamedTuple):
    verdict: Verdict
    at: float  # When a person's answer last changed. A duration or a revised guess leaves it as it is.
    # Set once the model's view could be seen: the answer that had been given unaided, and by whom.
    revealed: tuple[str | None, str | None] | None = None

    @classmethod
    def after(cls, former: "TimedVerdict | None", verdict: Verdict, at: float) -> "TimedVerdict":
        unchanged = former and human_answer(former.verdict) == human_answer(verdict)
        revealed = former.revealed if former else None
        if not revealed and not is_in_question(verdict):
            revealed = None if verdict.suggestion_shown else human_label(verdict), verdict.labeller
        return cls(verdict, former.at if former and unchanged else at, revealed)

    @property
    def time(self) -> float:
        return self.verdict.timestamp.timestamp() if self.verdict.timestamp else self.at


class SentRename(NamedTuple):
    rename: Rename
    before: list[tuple[str, str]]  # The status's `renames` when it was sent.
    at: float


def causes_at(places: Mapping[str, Sequence[str]]) -> list[str]:
    return [join_cause(place, reason) for place, reasons in places.items() for reason in reasons]


class StreamState:
    """Each topic's latest message about each case. Kept apart, so topics can be read in any order."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self.status_written: datetime | None = None
        self.recent = BoundedCache[TimedVerdict]()
        self.open = BoundedCache[TimedVerdict]()  # These outlast the recent ones.
        self.requests = BoundedCache[LabelRequest]()
        self.labels = BoundedCache[list[SentLabel]]()  # The latest few of each case, in order.
        self.refusals = BoundedCache[Refusal]()  # By the position of the label.
        self.machines: list[str] = []
        self.ordered = False  # Whether the machines' order is the line's, and not a guess.
        self.sent_rename: SentRename | None = None
        self._names: tuple[Status | None, Bookkeeper] = None, Bookkeeper(None)
        self._offered: list[str] = []  # The latest choices, folded.

    def trim(self, room: int) -> None:
        """Hold at most about `room` bytes of JSON."""
        self.requests.trim(room * 5 // 8, last=self.open)
        self.recent.trim(room // 4)
        self.open.trim(room // 16)
        self.labels.trim(room // 32)
        self.refusals.trim(room // 32)

    def find(self, case_id: str) -> TimedVerdict | None:
        return self.open.get(case_id) or self.recent.get(case_id)

    def add_label(self, given: SentLabel) -> None:
        """The console can read a label twice, or its own one early."""
        others = [each for each in self.labels.get(given.label.id) or () if each.position != given.position]
        latest = in_order([*others, given])[-LABELS_OF_A_CASE:]
        self.labels.drop(given.label.id)
        self.labels.put(given.label.id, latest, sum(len(to_json(each.label)) for each in latest))

    def waiting(self) -> Iterator[TimedVerdict]:
        """The open requests, as they will be once the service has read all labels."""
        undone = (sent[0].label.id for sent in self.labels if any(reopens(each.label) for each in sent))
        reopened = (self.recent.get(case_id) for case_id in undone if case_id not in self.open)
        return (
            written
            for written in (*self.open, *filter(None, reopened))
            if written.verdict.id not in self.labels or self.case(written).request == "open"
        )

    def is_unaided(self, label: Label, case: CaseView) -> bool:
        """Whether the model's view was hidden until this answer was given, now or the first time."""
        written = self.find(label.id)
        sent = [each.label for each in self.labels.get(label.id) or () if not each.label.keep_answer]
        first = written.revealed if written else None
        if not first and sent:
            first = None if sent[0].suggestion_shown else sent[0].label, sent[0].labeller
        if not first:
            return is_in_question(case)
        return same_label(first[0], label.label) and same_label(first[1], label.labeller)

    @property
    def renames(self) -> list[tuple[str, str]]:
        return self.status.renames if self.status else []

    def renaming(self, heard: float) -> Rename | None:
        """The one that is under way. `heard` is when the service last wrote any status."""
        if (sent := self.sent_rename) and (sent.before != self.renames or heard > sent.at + RENAME_SECONDS):
            self.sent_rename = None
        return self.sent_rename.rename if self.sent_rename else None

    def current_name(self, name: str) -> str:
        if not ((status := self.status) and has_renames(status)):
            return name
        if self._names[0] is not status:
            self._names = status, Bookkeeper(status)
        return self._names[1].current_name(name, is_stop=bool(status.places))

    def respelled_refusal(self, refusal: Refusal) -> Refusal:
        return replace(refusal, label=refusal.label and self.current_name(refusal.label))

    def respelled(self, context: Any) -> Any:
        """A stop's picture with today's names of its places."""
        if not (self.status and self.status.places and has_renames(self.status)):
            return context
        if isinstance(context, dict):
            return {
                key: self.respelled(each) if key in NAMING_KEYS else each for key, each in context.items()
            }
        if isinstance(context, list):
            return list(map(self.respelled, context))
        return split_cause(self.current_name(context))[0] if isinstance(context, str) else context

    def summary(self, stream: str, heard: float) -> StreamSummary:
        status = self.status
        return StreamSummary(
            is_rows=any(not is_stop(case.verdict) for case in islice(self.recent, 1)),
            stream=stream,
            open_requests=sum(1 for _ in self.waiting()),
            silent_machines=status.silent_machines if status else {},
            feed_silent_since=status.timestamp if status and status.feed_silent else None,
            renames=self.renames,
            renaming=self.renaming(heard),
        )

    def choices(self) -> list[str]:
        """Machines in line order, then other classes as they appeared, so a key keeps its meaning."""
        if self.status and self.status.classes_fixed:
            return self.status.classes
        given = [sent.label.label for *_, sent in self.labels if sent.position not in self.refusals]
        places, classes = (self.status.places, self.status.classes) if self.status else ({}, [])
        if renamed := self.status and self.status.renamed:
            given = [
                name for name in given if name and not {fold(name), fold(split_cause(name)[0])} & {*renamed}
            ]
        machines = self.respelled(self.machines)
        spellings: dict[str, str] = {}
        for name in filter(None, [*machines, *places, *classes, *causes_at(places), *given]):
            spellings.setdefault(fold(name), name)
        # A guessed order changes from stop to stop, and the keys must not change with it.
        first = map(fold, machines) if self.ordered else ()
        order = dict.fromkeys([*first, *self._offered, *spellings])
        self._offered = [key for key in order if key in spellings][: limits.MACHINES + limits.CLASSES]
        return [spellings[key] for key in self._offered]

    def case(self, written: TimedVerdict) -> CaseView:
        """The verdict as it will be once the service has read all labels."""
        verdict = written.verdict
        if self.status and has_renames(self.status):
            verdict = respelled(verdict, self.current_name)
        case = CaseView(**{name: getattr(verdict, name) for name in _VERDICT_FIELDS})
        if not (latest := self.labels.get(case.id)):
            return case
        accepted = (sent for sent in latest if sent.position not in self.refusals)
        outcome = apply_labels(verdict, written.at, accepted)
        case.refusal = (
            self.respelled_refusal(refusal) if (refusal := self.refusals.get(latest[-1].position)) else None
        )
        case.pending, case.request = bool(outcome.last or outcome.noted), outcome.request
        case = replace(case, **outcome.notes)
        case.label, case.source, case.labeller = outcome.standing
        case.label = case.label and self.current_name(case.label)
        if case.place and case.label:
            case.place, case.reason = split_cause(case.label)
        return case
