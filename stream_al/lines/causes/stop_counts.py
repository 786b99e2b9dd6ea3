"""How often each kind of stop comes, and how long it lasts: what it would be worth to know its name."""

from stream_al.arrays import Snapshot
from stream_al.lines.suspects import Suspect

MEMORY = 2000  # Stops. Then all counts are halved.
MOST_KINDS = 1000
BY_MINUTES = 0.3  # Less than half, since a few long stops make a share of the minutes unsteady.


class StopCounts:
    """Counts stops and their seconds, for each signal and for each machine or gap."""

    def __init__(self) -> None:
        self._counts: dict[str, list[float]] = {"": [1.0, 60.0]}  # "" has all stops.

    @property
    def mean_seconds(self) -> float:
        stops, seconds = self._counts[""]
        return seconds / stops

    def note(self, suspect: Suspect, seconds: float) -> None:
        for key in ("", _key(suspect, True), _key(suspect, False)):
            counts = self._counts.setdefault(key, [0.0, 0.0])
            counts[0] += 1
            counts[1] += seconds
        if self._counts[""][0] > MEMORY or len(self._counts) > MOST_KINDS:
            self._counts = {
                key: [stops / 2, seconds / 2] for key, (stops, seconds) in self._counts.items() if stops > 1
            }

    def stops(self, suspect: Suspect) -> int:
        return round(self._counts.get(_key(suspect, True), (0,))[0])

    def share(self, suspect: Suspect, *, by_signal: bool) -> float:
        """A weighted mean of its share of the stops and of the minutes."""
        stops, seconds = self._counts.get(_key(suspect, by_signal), (0.5, 0.0))
        weighted = (1 - BY_MINUTES) * stops + BY_MINUTES * seconds / self.mean_seconds
        return weighted / (self._counts[""][0] + 100)

    def snapshot(self) -> Snapshot:
        return {key: counts.copy() for key, counts in self._counts.items()}

    def restore(self, snapshot: Snapshot) -> None:
        self._counts = {key: list(counts) for key, counts in snapshot.items()}


def _key(suspect: Suspect, by_signal: bool) -> str:
    where = f"{suspect.machine}\n{suspect.side}" if suspect.side else suspect.place
    return f"{where}\n{suspect.code or suspect.state}" if by_signal else where
