"""Starting `check` and reading machine states, against another release. The two take turns."""

import json
import os
import resource
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.output import show

ROUNDS, REPORTS = 7, 20_000
COLUMNS = ("stream", "timestamp", "machine", "state", "code")
# Runs in each release, and prints the seconds for records, JSON Lines and CSV.
READ = """
from pathlib import Path
from time import process_time
from zoneinfo import ZoneInfo
from stream_al.inputs import Decoder, InputSettings, RawRecord, in_time_order, read_file

settings, zone = InputSettings(lead="m0"), lambda _: ZoneInfo("UTC")
records = [RawRecord(line, b"line-1", "events") for line in Path("states.jsonl").read_bytes().splitlines()]
files = [in_time_order(read_file(Path(name), settings, zone)) for name in ("states.jsonl", "states.csv")]
for items in (map(Decoder(settings, zone).read, records), *files):
    started = process_time()
    assert sum(1 for _ in items) == len(records)
    print(process_time() - started)
"""


def measure(release: Path) -> None:
    with TemporaryDirectory() as name:
        _write(folder := Path(name))
        roots = Path(__file__).parents[1], release.resolve()
        rounds = [[_times(root, folder) for root in roots] for _ in range(ROUNDS)]
    ours, theirs = ([min(each) for each in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True))
    names = (
        "`check` on a small file, ms",
        *(f"a state from {x}, µs" for x in ("Kafka", "JSON Lines", "CSV")),
    )
    rows = [(name, new, old, old / new) for name, new, old in zip(names, ours, theirs, strict=True)]
    show("Reading", ("what", "now", "the release", "times as fast"), rows)


def _write(folder: Path) -> None:
    start, states = datetime(2026, 5, 4, tzinfo=UTC), ("productive", "failure", "lack")
    rows = [
        (
            "line-1",
            (start + timedelta(seconds=1.37 * n)).isoformat(),
            f"m{n % 7}",
            states[n % 3],
            f"E{n % 11}",
        )
        for n in range(REPORTS)
    ]
    messages = (json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in rows)
    (folder / "states.jsonl").write_text("\n".join(messages))
    for name, count in (("states.csv", REPORTS), ("small.csv", 100)):
        (folder / name).write_text("\n".join(map(",".join, [COLUMNS, *rows[:count]])))


def _times(root: Path, folder: Path) -> list[float]:
    """The first round compiles the modules, as an installation does."""
    given = {"PYTHONPATH": str(root), "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}

    def run(*arguments: str) -> str:
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=folder, env=os.environ | given, text=True
        )

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run("-m", "stream_al", "check", "small.csv", "--lead", "m0")
    check = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return [1000 * check, *(float(seconds) / REPORTS * 1e6 for seconds in run("-c", READ).split())]


if __name__ == "__main__":
    measure(Path(sys.argv[1]))
