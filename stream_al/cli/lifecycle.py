"""For commands that run until they are stopped: structured logs, and a clean stop."""

import json
import logging
import signal
from collections.abc import Callable
from datetime import UTC, datetime

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class _JsonFormatter(logging.Formatter):
    """One JSON object a line, so that text from a user cannot be mistaken for a log line."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _BUILT_IN},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("stream_al").setLevel(logging.INFO)
    logging.captureWarnings(True)


def stop_on_signal() -> Callable[[], bool]:
    """Returns a function that says whether SIGTERM or Ctrl-C has come. A second one ends the process."""
    received: list[int] = []

    def note(number: int, _frame: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, note)
    return lambda: bool(received)
