"""The parts of one engine, and how they are saved and restored together."""

from collections.abc import Mapping
from dataclasses import replace

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.accuracy_history import AccuracyHistory
from stream_al.engine.label_handler import LabelHandler
from stream_al.engine.model import Model
from stream_al.engine.past_cases import Fetch, PastCases
from stream_al.engine.requester import Requester
from stream_al.engine.storage.records import Changes
from stream_al.messages import Output


class EngineState:
    def __init__(
        self, stream: str, settings: StreamSettings, model: Model, *, persistent: bool, fetch: Fetch | None
    ) -> None:
        self.model, self.predictor, self.messages = model, model.predictor, model.messages
        self.store = model.predictor.store
        self.requester = Requester(stream, settings, model)
        self.labels = LabelHandler(model, self.requester.coin)
        self.history = AccuracyHistory()
        self.past = PastCases(self.predictor, fetch)
        self.archive: Changes = {}  # Labels that have left the store, and wait to be saved.
        self._persistent, self._cases_saved = persistent, False

    def note_change(self) -> None:
        """Call after any change to the cases or the model."""
        self._cases_saved = False
        if self.store.full:
            retired = self.store.retire(self.predictor.needed())
            if self._persistent:
                self.archive |= self.messages.archive(retired)
            else:
                self.store.discard_changes()
        for case in self.store.left:
            self.past.add(case, next(iter(self.messages.archive([case])), None) if case.human else None)
        self.store.left.clear()

    def recall(self, case_id: str) -> str | None:
        """Bring an old stop back into the store. Its label leaves the archive: returns its name there."""
        if case_id in self.store.by_id or (found := self.past.pop(case_id)) is None:
            return None
        case, label_name = found
        self.store.readmit(case)
        if label_name and self._persistent:
            self.archive[label_name] = None
        return label_name

    def changes(self) -> Changes:
        assert self._persistent
        changes: Changes = dict(self.model.snapshot())
        if not self._cases_saved:
            changes["engine"] = {
                "cases": self.store.recent.end,
                "first_recent": self.store.recent.first,
                "tidy_at": self.store.tidy_at,
                "earlier_cases": self.store.earlier_cases,
                "asking": self.requester.snapshot(),
                "teacher": {"labels": self.labels.count, "frozen": self.predictor.frozen},
                "drift": self.predictor.monitor.snapshot(),
            }
            changes |= self.predictor.changes()
        changes |= self.store.changes() | self.history.changes() | self.past.changes() | self.archive
        self.archive, self._cases_saved = {}, True
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        saved = snapshots["engine"]
        self.store.earlier_cases = saved["earlier_cases"]
        self.store.restore(snapshots, saved["first_recent"], saved["tidy_at"])
        self.predictor.restore(snapshots)
        self.predictor.monitor.restore(saved["drift"])
        self.requester.restore(saved["asking"])
        self.labels.count, self.predictor.frozen = saved["teacher"]["labels"], saved["teacher"]["frozen"]
        self.history.restore(snapshots)
        self.past.restore(snapshots)
        self.model.restore(snapshots)

    def take_over(self, old: "EngineState") -> list[Output]:
        """Go on in place of a live stream. Its requests expire, and its labels are archived."""
        outputs: list[Output] = [old.messages.verdict(case) for case in old.store.expire_all()]
        waiting = [case for case in old.store.recent.items if case.draft is not None]
        outputs += [replace(old.messages.verdict(case), undecided=False) for case in waiting]
        self.store.expire_all()  # They were never put to this stream's operators.
        used_ids = old.store.earlier_cases + old.store.recent.end
        self.store.earlier_cases = max(self.store.earlier_cases, used_ids - self.store.recent.end)
        self.store.rename_ambiguous(old.store, prefix=f"imported-{used_ids}:")
        self.requester.drop_undecided()
        if self.requester.shift:
            self.requester.shift.close()
        self.model.take_over(old.model)
        self.past.take_over(old.past)
        self.archive |= old.archive | old.messages.archive(old.store.kept.values())
        return outputs
