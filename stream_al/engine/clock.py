"""A stream's own time."""

from dataclasses import dataclass

LONGEST_STEP = 7 * 86400
WITNESSES = 3


@dataclass(slots=True)
class Clock:
    """Follows the rows' timestamps, but believes a long jump only once several rows in a run show it."""

    time: float | None = None
    jumps: int = 0

    def follow(self, time: float) -> float:
        """Returns the time that is now believed."""
        self.jumps = self.jumps + 1 if self.time is not None and abs(time - self.time) > LONGEST_STEP else 0
        if self.time is None or not 0 < self.jumps < WITNESSES:
            self.time = time
        return self.time
