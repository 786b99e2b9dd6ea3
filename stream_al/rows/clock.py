"""A stream's own time."""

from dataclasses import dataclass

LONGEST_STEP = 3600


@dataclass(slots=True)
class RowClock:
    """Follows the rows' timestamps, but accepts a jump only when the next row confirms it."""

    time: float | None = None
    jumping: bool = False  # Stays true on a stream whose rows are always far apart.

    def follow(self, time: float) -> float:
        """Returns the time that is now trusted."""
        jumps = self.time is not None and abs(time - self.time) > LONGEST_STEP
        if self.time is None or self.jumping or not jumps:
            self.time = time
        self.jumping = jumps
        return self.time
