"""Users' text on a terminal, and the progress of long work on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 5


def printable(text: str) -> str:
    """With control characters escaped, and those that the terminal's encoding lacks."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. A terminal gets a bar, a log a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console  # Only here, as it is slow to load.
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(title), total=1)
            yield lambda share: bar.update(task, completed=share)
        return
    shown = time.monotonic()

    def show(share: float) -> None:
        nonlocal shown
        if time.monotonic() - shown >= LOG_SECONDS:
            shown = time.monotonic()
            print(f"{title}: {share:.0%}", file=sys.stderr)

    yield show
