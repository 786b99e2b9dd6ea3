"""The parts of one engine, and how they are saved and restored together."""

from collections.abc import Callable, Mapping

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.accuracy_history import AccuracyHistory
from stream_al.engine.case_store import CaseStore
from stream_al.engine.intake import Intake
from stream_al.engine.label_handler import LabelHandler
from stream_al.engine.message_builder import MessageBuilder
from stream_al.engine.model import Model
from stream_al.engine.requester import Requester
from stream_al.engine.storage.records import Changes, StateError, section
from stream_al.learners import Learner
from stream_al.lines.periods import LeadPeriods
from stream_al.lines.source import LineSource
from stream_al.messages import Output
from stream_al.rows.clock import RowClock


class EngineState:
    def __init__(
        self,
        stream: str,
        settings: StreamSettings,
        learner: Learner | None,
        warn: Callable[[str], None],
        *,
        persistent: bool,
    ) -> None:
        self.line, self.clock = LineSource(stream, settings, warn), RowClock()
        self.periods = LeadPeriods(self.line)
        self.store = store = CaseStore(settings.recent_cases)
        self.model = model = Model(settings, store, learner)
        self.messages = MessageBuilder(stream, model, store, settings)
        self.intake = Intake(model, store, warn)
        self.requester = requester = Requester(stream, settings, model, store, self.messages)
        self.labels = LabelHandler(model, store, requester.coin, requester.estimate)
        self.history = AccuracyHistory()
        self.archive: Changes = {}  # Labels that have left the store, and wait to be saved.
        self._persistent, self._cases_saved = persistent, False
        self._stream = stream

    def note_change(self) -> None:
        """Call after any change to the cases or the model."""
        self._cases_saved = False
        if self.store.full:
            retired = self.store.retire(self.model.needed())
            if self._persistent:
                self.archive |= self.messages.archive(retired)
            else:
                self.store.discard_changes()

    def changes(self) -> Changes:
        assert self._persistent
        changes: Changes = dict(self.source_snapshots())
        if not self._cases_saved:
            changes["engine"] = {
                "cases": self.store.recent.end,
                "first_recent": self.store.recent.first,
                "tidy_at": self.store.tidy_at,
                "earlier_cases": self.intake.earlier_cases,
                "asking": self.requester.snapshot(),
                "teacher": {"labels": self.labels.count, "frozen": self.model.frozen},
                "drift": self.model.monitor.snapshot(),
            }
            changes |= self.model.changes()
        changes |= self.store.changes() | self.history.changes() | self.archive
        self.archive, self._cases_saved = {}, True
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        try:
            saved = snapshots["engine"]
            self.intake.earlier_cases = saved["earlier_cases"]
            self.store.restore(snapshots, saved["first_recent"], saved["tidy_at"])
            self.model.restore(snapshots)
            self.model.monitor.restore(saved["drift"])
            self.requester.restore(saved["asking"])
            self.labels.count, self.model.frozen = saved["teacher"]["labels"], saved["teacher"]["frozen"]
            self.history.restore(snapshots)
            self._restore_source(snapshots)
        except (LookupError, TypeError, ValueError) as error:
            raise StateError(f"the saved state of {self._stream!r} is damaged: {error!r}") from error

    def take_over(self, old: "EngineState") -> list[Output]:
        """Go on in place of a live stream. Its requests expire, and its labels are archived."""
        outputs: list[Output] = [old.messages.verdict(case) for case in old.store.expire_all()]
        self.store.expire_all()  # They were never put to this stream's operators.
        used_ids = old.intake.earlier_cases + old.store.recent.end
        self.intake.earlier_cases = max(self.intake.earlier_cases, used_ids - self.store.recent.end)
        self.store.rename_ambiguous(old.store, prefix=f"imported-{used_ids}:")
        self.requester.drop_undecided()
        if self.requester.shift:
            self.requester.shift.close()
        if old.clock.time is not None:  # The live stream knows better what the machines are doing now.
            self._restore_source(old.source_snapshots())
        else:
            self.periods.interrupt()
        self.archive |= old.archive | old.messages.archive(old.store.kept.values())
        return outputs

    def source_snapshots(self) -> dict[str, Snapshot]:
        clock = {"clock": {"time": self.clock.time, "jumping": self.clock.jumping}}
        line = {f"line/{name}": part for name, part in self.line.snapshot().items()}
        return clock | line | {"periods": self.periods.snapshot()}

    def _restore_source(self, snapshots: Mapping[str, Snapshot]) -> None:
        self.clock = RowClock(snapshots["clock"]["time"], snapshots["clock"]["jumping"])
        self.line.restore(section(snapshots, "line/"))
        self.periods.restore(snapshots.get("periods"))
