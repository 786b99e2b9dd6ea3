"""The engines of one process, and the records that they are saved in."""

from collections.abc import Callable, Mapping

import numpy as np

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.engine.case import Case
from stream_al.engine.engine import Engine
from stream_al.errors import Reason, RefusedError
from stream_al.messages import Label, Output
from stream_al.storage.records import ARCHIVE, Changes, Records, StoredRecords, decode

SettingsOf = Callable[[str], StreamSettings]


class Streams:
    def __init__(self, settings_of: SettingsOf, *, explain: bool = True) -> None:
        self.engines: dict[str, Engine] = {}
        self._settings_of, self._explain = settings_of, explain
        self._stored: dict[str, StoredRecords] = {}
        self._extra: dict[str, Changes] = {}  # Changes that no engine knows of.

    def engine(self, stream: str) -> Engine:
        """The stream's engine, started if need be."""
        if stream not in self.engines:
            if len(self.engines) >= limits.STREAMS:
                raise RefusedError(Reason.LIMIT, f"{stream!r} would be more than {limits.STREAMS} streams")
            self.restore(stream, {})
        return self.engines[stream]

    def restore(self, stream: str, records: Mapping[str, bytes]) -> None:
        live = {name: record for name, record in records.items() if not name.startswith(ARCHIVE)}
        self.engines[stream], self._stored[stream] = self._load(stream, live), StoredRecords(live)

    def drop(self, stream: str) -> None:
        del self.engines[stream], self._stored[stream]

    def save(self, stream: str) -> Records:
        """The records to write or delete since the last call."""
        return self._stored[stream].write(self._extra.pop(stream, {}) | self.engines[stream].changes())

    def replace(self, stream: str, records: Mapping[str, bytes]) -> list[Output]:
        """Start a stream again from these records, or from nothing. People's labels go to the archive."""
        snapshots = {name: decode(name, record) for name, record in records.items()}
        old, new = self.engine(stream), self._load(stream, records)
        outputs: list[Output] = [
            old.messages.verdict(case) for case in old.store.expire(list(old.store.open.values()))
        ]
        new.store.expire(list(new.store.open.values()))  # They were never put to this stream's operators.
        new.intake.earlier_cases = max(
            new.intake.earlier_cases, old.intake.earlier_cases + old.cases - new.cases
        )
        for case in list(new.store.by_id.values()):
            if _ambiguous(case, old):
                new.store.rename(case, f"imported-{old.intake.earlier_cases + old.cases}:{case.id}")
        if new.requester.shift:
            new.requester.shift.close()
        if old.clock.time is not None:
            new.line, new.clock = old.line, old.clock
        unsaved = self._extra.get(stream, {}) | old.changes()
        self._extra[stream] = {
            **dict.fromkeys(self._stored[stream].names),
            **{name: snapshot for name, snapshot in unsaved.items() if name.startswith(ARCHIVE)},
            **old.messages.archive(old.store.kept.values()),
            **snapshots,
        }
        self.engines[stream] = new
        return outputs

    def remove(self, stream: str) -> Records:
        """Drop a stream that has just been reset. Returns the records that leave only its archive."""
        archive = {
            name: record
            for name, record in self.save(stream).items()
            if name.startswith(ARCHIVE) or not record
        }
        records = archive | dict.fromkeys(self._stored[stream].names)
        self.drop(stream)
        return records

    def take_back(self, stream: str, names: list[str]) -> list[Output]:
        """Remove people's labels, given by their names in the archive. One corrected meanwhile stays."""
        engine, names = self.engine(stream), [name for name in names if name.startswith(ARCHIVE)]
        self._extra.setdefault(stream, {}).update(dict.fromkeys(names))
        outputs: list[Output] = []
        for name in names:
            case = engine.store.by_id.get(name.split("/", 2)[-1])
            if case and name in engine.messages.archive([case]):
                outputs += engine.label(Label(stream=stream, id=case.id, label=None))
        return outputs

    def _load(self, stream: str, records: Mapping[str, bytes]) -> Engine:
        engine = Engine(stream, self._settings_of(stream), explain=self._explain)
        if snapshots := {n: decode(n, record) for n, record in records.items() if not n.startswith(ARCHIVE)}:
            engine.restore(snapshots)
        return engine


def _ambiguous(case: Case, live: Engine) -> bool:
    """Whether a late answer for one of the live stream's cases could be taken for this imported one."""
    if twin := live.store.by_id.get(case.id):
        return not np.array_equal(twin.features, case.features, equal_nan=True)
    return case.id.startswith("#") and live.cases > 0
