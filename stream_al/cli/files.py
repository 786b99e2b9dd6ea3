"""The files that a command reads and writes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

from stream_al.cli.options import Options
from stream_al.cli.terminal import progress
from stream_al.errors import StreamALError
from stream_al.inputs import Entry, InputCounts, InputSettings, Rejected, in_time_order, read_file


def check_paths(file: Path | None, outputs: Iterable[tuple[str, Path | None]]) -> None:
    """Refuse wrong paths before the long work begins. Each output comes with its flag."""
    if file and not file.exists():
        raise StreamALError(f"{file}: there is no such file")
    given = [(flag, path) for flag, path in outputs if path]
    for flag, path in given:
        if path.is_dir() or not path.parent.is_dir():
            raise StreamALError(f"{flag}: {path} must be a file in a folder that exists")
    for (first, one), (second, other) in combinations([("the input", file), *given] if file else given, 2):
        if one.resolve() == other.resolve() or (one.exists() and other.exists() and one.samefile(other)):
            raise StreamALError(f"{second} would overwrite {first}")


@contextmanager
def recording(
    file: Path, options: Options, counts: InputCounts | None = None
) -> Iterator[Iterator[Entry | Rejected]]:
    """The file's entries in the order of time, with a progress bar while they are read."""
    with progress(file.name) as advance:
        entries = read_file(file, options.section(InputSettings), options.zone, advance, counts)
        yield in_time_order(entries, lambda stream: options.stream(stream).working_time)
