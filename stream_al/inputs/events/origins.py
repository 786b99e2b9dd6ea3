"""Keeps two machines of one name, such as L1.Filler and L2.Filler, from becoming one."""

from collections.abc import Callable

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import SavedSection
from stream_al.errors import Reason, RefusedError
from stream_al.inputs.events.tags import STATE_SIGNALS
from stream_al.inputs.records import Outcome
from stream_al.messages import StateEvent
from stream_al.names import fold

MOST_MACHINES = limits.STREAMS * limits.MACHINES
ADVICE = (
    "Give each line its own stream (a source's fields.stream, or a file's columns.stream), "
    "or each machine its own name (fields.machine or rename): see 'Two machines of one name' in the docs"
)


class Origins:
    """A machine's state, and each of its flags, must go on coming from where it first came.

    What was seen under another `version` of the sources' settings no longer counts.
    """

    def __init__(self, store: SavedSection, version: int, owns: Callable[[str], bool]) -> None:
        self._store, self._version, self._owns = store, version, owns

    def checked(self, event: Outcome) -> Outcome:
        if not isinstance(event, StateEvent) or not event.origin or not self._owns(event.stream):
            return event
        name = f"origins/{event.stream}/{fold(event.machine)}"
        saved = self._store.get(name)
        known: Snapshot = saved if saved and saved["version"] == self._version else {"version": self._version}
        signals = [signal for signal in STATE_SIGNALS if getattr(event, signal) is not None]
        for other in (known.get(signal, event.origin) for signal in signals):
            if other != event.origin and fold(other) != fold(event.origin):
                return RefusedError(
                    Reason.CONFLICT,
                    f"{other!r} and {event.origin!r} would both be the machine {event.machine!r} "
                    f"of the stream {event.stream!r}. {ADVICE}",
                )
        if new := [signal for signal in signals if signal not in known]:
            count = (self._store.get("origins") or {"count": 0})["count"] + (saved is None)
            if count > MOST_MACHINES:
                return RefusedError(Reason.LIMIT, f"more than {MOST_MACHINES:,} machines")
            self._store.put("origins", {"count": count})
            self._store.put(name, known | dict.fromkeys(new, event.origin))
        return event
