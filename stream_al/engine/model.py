"""What the engine needs from a kind of stream. `lines` and `rows` each have one implementation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Case, CaseEnd, NewCase, TrainingLabel
from stream_al.engine.evaluation import Evaluation
from stream_al.engine.message_builder import MessageBuilder
from stream_al.engine.predictor import Guess, Predictor
from stream_al.learners import Learner
from stream_al.messages import Event, Prediction

Input = Event | NewCase | CaseEnd  # A study reads a file's cases once, and gives them to many engines.
Context = dict[str, Any]  # What a person is shown of a case.
Warn = Callable[[str], None]


class Arrival(NamedTuple):
    """A new case. The engine stores it before it takes the next news."""

    case: Case
    guess: Guess
    now: float | None
    context: Callable[[], Context]  # It takes time to build, so it is called only when needed.


class Ending(NamedTuple):
    """A case that lasts for a time has ended, has been corrected, or has been judged again."""

    case: Case
    withdrawn: bool = False  # It was no case after all, so nobody is to be asked about it.
    guess: Guess | None = None  # With all that is known now.


class Cutoff(NamedTuple):
    """The question about the latest case can wait no longer, because another case follows."""

    now: float | None


News = Arrival | Ending | Cutoff


class Model(Protocol):
    """Turns one stream's events into cases, and says what each case probably is."""

    def __init__(
        self, stream: str, settings: StreamSettings, learner: Learner | None, warn: Warn
    ) -> None: ...

    @property
    def predictor(self) -> Predictor: ...

    @property
    def messages(self) -> MessageBuilder: ...

    @property
    def evaluation(self) -> Evaluation: ...

    @property
    def time(self) -> float | None:
        """The stream's own time, as its events tell it."""

    @property
    def is_blank(self) -> bool:
        """Whether it has taken no event yet."""

    @property
    def idle_timeout(self) -> float:
        """The seconds without an event after which `flush` has news. Infinite if it has none."""

    @property
    def silence_timeout(self) -> float:
        """The seconds without an event after which `flush` would find that events are missing."""

    @staticmethod
    def takes(item: Input) -> bool:
        """Whether this input is for this kind of stream."""

    def observe(self, inputs: Sequence[Input], first: int) -> Iterator[Iterable[News]]:
        """The news of each input from `first` on. It may stop early, but takes one or raises RefusedError."""

    def flush(self, seconds: float, /) -> Iterable[News]:
        """No event has come for this long. Infinity says that none will."""

    def predict(self, cases: Sequence[NewCase]) -> list[Prediction]:
        """What each case would be predicted as, if it came next. This changes nothing."""

    def revise(self, case: Case, former: TrainingLabel | None) -> list[Case]:
        """After a person's label for this case has changed: the cases whose verdicts change with it."""

    def rename(self, old: str, new: str, *, undo: bool) -> None:
        """After a class has been renamed. What the events call by that name follows it."""

    def status(self) -> dict[str, Any]:
        """The fields of the status that only this kind has."""

    def warnings(self) -> list[str]:
        """Where the settings do not fit the events so far."""

    def snapshot(self) -> dict[str, Snapshot]:
        """What it knows of the events. The predictor saves what was learned from labels."""

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None: ...

    def take_over(self, live: "Model") -> None:
        """Go on in place of a live model, after a reset or an import."""
