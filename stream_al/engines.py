"""Gives each stream its engine, with the model for its kind, and keeps the records that it is saved in."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.engine import Engine
from stream_al.engine.model import Input, Model
from stream_al.engine.past_cases import Fetch
from stream_al.engine.storage.records import ARCHIVE, Changes, Records, StoredRecords, decode
from stream_al.errors import Reason, RefusedError
from stream_al.learners import Learner
from stream_al.lines.model import LineModel, as_line
from stream_al.lines.sisters import disown, learn_from
from stream_al.messages import Output
from stream_al.rows.model import RowModel

SettingsOf = Callable[[str], StreamSettings]
FIRST_MACHINE = "line/machine/0"  # Only a line's state has this record.


def choose_model(settings: StreamSettings, first: Input | Mapping[str, Snapshot] | None) -> type[Model]:
    if first is None:
        is_line = bool(settings.lead)
    elif isinstance(first, Mapping):
        is_line = FIRST_MACHINE in first or bool(settings.lead and not first["engine"]["cases"])
    else:
        is_line = LineModel.takes(first)
    return LineModel if is_line else RowModel


def new_engine(
    stream: str,
    settings: StreamSettings,
    *,
    learner: Learner | None = None,
    explain: bool = True,
    persistent: bool = True,
    fetch: Fetch | None = None,
) -> Engine:
    return Engine(
        stream, settings, choose_model, learner=learner, explain=explain, persistent=persistent, fetch=fetch
    )


class Streams:
    def __init__(
        self,
        settings_of: SettingsOf,
        *,
        explain: bool = True,
        persistent: bool = True,
        new_learner: Callable[[], Learner] | None = None,
        fetch: Callable[[str, str], Snapshot | None] | None = None,
    ) -> None:
        """`new_learner` takes the place of the learner that the settings name.

        `fetch` reads a stream's saved record. With it, the pages of old stops need not be in memory.
        """
        self._new_learner, self._fetch = new_learner, fetch
        self.engines: dict[str, Engine] = {}
        self._settings_of, self._explain, self._persistent = settings_of, explain, persistent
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
        self.engines[stream], self._stored[stream] = self._load(stream, _decoded(live)), StoredRecords(live)

    def drop(self, stream: str) -> None:
        del self.engines[stream], self._stored[stream]

    def save(self, stream: str) -> Records:
        """The records to write or delete since the last call."""
        return self._stored[stream].write(self._extra.pop(stream, {}) | self.engines[stream].changes())

    def replace(self, stream: str, records: Mapping[str, bytes]) -> list[Output]:
        """Start a stream again from these records, or from nothing. People's labels go to the archive."""
        snapshots = _decoded(records)
        new = self._load(
            stream, {name: each for name, each in snapshots.items() if not name.startswith(ARCHIVE)}
        )
        outputs = new.take_over(self.engine(stream))
        archive = {
            name: each for name, each in self._extra.get(stream, {}).items() if name.startswith(ARCHIVE)
        }
        self._extra[stream] = {**dict.fromkeys(self._stored[stream].names), **archive, **snapshots}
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
        return engine.take_back(names)

    def learn_from_sister(
        self, stream: str, lessons: Sequence[Snapshot], *, is_first: bool = True
    ) -> list[Output]:
        """Raises RefusedError."""
        engine = self.engine(stream)
        if (line := as_line(engine.model)) is None:
            raise RefusedError(Reason.OTHER_KIND, f"{stream!r} is no line: it has feature rows, or no --lead")
        return engine.announce(learn_from(line, lessons, is_first=is_first))

    def withdraw(self, stream: str, case_ids: Sequence[str]) -> None:
        """Another line's stops, which an import has copied. What was learned from their labels stays."""
        if as_line((engine := self.engine(stream)).model):
            engine.withdraw(case_ids, disown)

    def _load(self, stream: str, snapshots: Mapping[str, Snapshot]) -> Engine:
        settings, learner = self._settings_of(stream), self._new_learner() if self._new_learner else None
        fetch = partial(self._fetch, stream) if self._fetch else None
        engine = new_engine(
            stream, settings, learner=learner, explain=self._explain, persistent=self._persistent, fetch=fetch
        )
        if snapshots:
            engine.restore(snapshots)
        return engine


def _decoded(records: Mapping[str, bytes]) -> dict[str, Snapshot]:
    return {name: decode(name, record) for name, record in records.items()}
