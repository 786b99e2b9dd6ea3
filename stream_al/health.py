"""What the working thread tells the health endpoints."""

import time

STUCK_SECONDS = 120.0


class Health:
    def __init__(self, stuck_seconds: float = STUCK_SECONDS) -> None:
        self.waiting_for: str | None = "starting"  # None when ready.
        self._stuck_seconds = stuck_seconds
        self._beat = time.monotonic()

    def beat(self) -> None:
        """The loop has come round. Waiting for an absent broker is healthy: a restart would not help."""
        self._beat = time.monotonic()

    @property
    def trouble(self) -> str | None:
        silent = time.monotonic() - self._beat
        return f"stuck for {silent:.0f} s" if silent > self._stuck_seconds else None
