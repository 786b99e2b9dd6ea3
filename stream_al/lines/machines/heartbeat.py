"""Whether a machine repeats its state at regular intervals, so that its silence means a lost feed."""

import math
from dataclasses import dataclass

REGULAR, STEADY = 10, 20  # Scores. Each repeat on time adds 1, and each other one takes `PENALTY` away.
PENALTY = 3
SHORTEST, LONGEST = 0.9, 3600.0  # Seconds between beats. Reports that are closer count as one.
# A silence lasts ten intervals, but at least `LEAST_SILENCE`. Where beats are rare, four are enough.
MISSED, FEWEST_MISSED, LEAST_SILENCE, LONG_ENOUGH = 10, 4, 120.0, 900.0
IN_DOUBT = 3600.0  # Seconds that a silence must last while it is not clear that a beat is due.
MOST_LAPSES = 3  # After so many silences in a row, the machine reports changes only.
RUN_DOWN = 30.0  # Seconds. A machine that stops may send its falling speed for so long.


@dataclass(slots=True)
class Heartbeat:
    """Some feeds send whenever a counter or a speed changes: regularly, but only while the machine runs.

    So beats are expected of a standing machine only once it has been seen to send them.
    """

    last: float = -math.inf  # The time of the latest state.
    heard: float = -math.inf  # The line's time when that came, since a machine's clock can be behind.
    changed: float = -math.inf  # When the state last changed.
    interval: float = 0.0
    score: int = 0
    lapses: int = 0
    stands: bool = False
    beats_standing: bool | None = None
    limit: float = math.inf  # A longer gap after the latest state is a silence.
    steady: bool = False  # Another beat on time would teach nothing.

    @property
    def deadline(self) -> float:
        """Past this time of the line, the machine is silent."""
        return max(self.last, self.heard) + self.limit if self.limit < math.inf else math.inf

    def is_next_beat(self, time: float) -> bool:
        return self.score > 1 and self.interval / 2 <= time - self.last <= self.interval * 2

    def follow(self, time: float, now: float, repeats: bool, stands: bool) -> None:
        """Take a state that is not late. `now` is the line's time."""
        gap, self.heard = time - self.last, now
        if repeats and gap < SHORTEST:
            return
        on_time = repeats and self.interval / 2 <= gap <= self.interval * 2
        if on_time and self.steady:
            self.last = time
            return
        if on_time:
            self.score, self.lapses = min(self.score + 1, STEADY), 0
            self.interval += (gap - self.interval) / self.score
            if stands and time - self.changed >= RUN_DOWN and self.score >= REGULAR:
                self.beats_standing = True
        elif self.score >= REGULAR and self.stands and not self.beats_standing:
            if max(FEWEST_MISSED * self.interval, RUN_DOWN) < gap <= IN_DOUBT:
                self.beats_standing = False
        elif self.score >= REGULAR and gap > self._silence:
            self.lapses += 1
            if self.lapses >= MOST_LAPSES:
                self.score = self.lapses = 0
        elif self._is_irregular(gap, repeats):
            self.score -= PENALTY
            if self.score <= 0:
                self.interval, self.score = (gap, 1) if repeats and gap <= LONGEST else (0.0, 0)
        self.last, self.stands, self.changed = time, stands, self.changed if repeats else time
        self.steady = self.score == STEADY and not self.lapses and (not stands or bool(self.beats_standing))
        self.limit = self.limit_after(stands)

    def limit_after(self, stands: bool) -> float:
        """The longest gap after a report that is no silence."""
        if self.score < REGULAR or (stands and self.beats_standing is False):
            return math.inf
        in_doubt = self.lapses or (stands and not self.beats_standing)
        return max(self._silence, IN_DOUBT) if in_doubt else self._silence

    def _is_irregular(self, gap: float, repeats: bool) -> bool:
        if gap > 2 * self.interval:
            return repeats or not self.stands
        return (
            repeats and self.last > self.changed
        )  # A change falls between two beats, and shortens two gaps.

    @property
    def _silence(self) -> float:
        return max(min(MISSED * self.interval, LONG_ENOUGH), FEWEST_MISSED * self.interval, LEAST_SILENCE)
