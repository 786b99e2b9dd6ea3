"""What the working thread tells the health endpoints."""

import time

SLOW_SECONDS, STUCK_SECONDS = 10.0, 120.0


class Health:
    def __init__(self) -> None:
        self.waiting_for: str | None = "starting"  # None when ready.
        self._beat = time.monotonic()

    def beat(self) -> None:
        """Record that the main loop ran. Waiting for a broker is healthy: a restart would not help."""
        self._beat = time.monotonic()

    @property
    def unhealthy_reason(self) -> str | None:
        silent = time.monotonic() - self._beat
        return f"stuck for {silent:.0f} s" if silent > STUCK_SECONDS else None

    @property
    def not_ready_reason(self) -> str | None:
        """Why no work is being done, if none is."""
        silent = time.monotonic() - self._beat
        return self.waiting_for or (
            f"busy or waiting for Kafka for {silent:.0f} s" if silent > SLOW_SECONDS else None
        )
