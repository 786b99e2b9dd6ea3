"""What the working thread tells the health endpoints."""

import time

SLOW_SECONDS, STUCK_SECONDS = 10.0, 120.0


class Health:
    def __init__(self) -> None:
        self.waiting_for: str | None = "starting"  # None when ready.
        self.waiting_code = "kafka"  # The same as an error's code and facts, for the console's page.
        self.waiting_facts: dict[str, str | int] = {}
        self._beat = time.monotonic()

    def wait(self, cause: str, code: str, **facts: str | int) -> None:
        self.waiting_for, self.waiting_code, self.waiting_facts = cause, code, facts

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
