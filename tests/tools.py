"""For tests that need other programs, or run ours as a process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

STREAM_AL = [sys.executable, "-m", "stream_al"]
INSTALLED_TOOLS = Path(__file__).parents[1] / ".tools" / "bin"


def need(problem):
    """`problem` says what is missing and how to get it. CI must have everything."""
    if problem and os.environ.get("CI") == "true":
        pytest.fail(problem)
    if problem:
        pytest.skip(problem)


def find(program):
    """One of the programs that scripts/install-tools installs."""
    path = shutil.which(program) or shutil.which(program, path=INSTALLED_TOOLS)
    need(None if path else f"{program} is missing: run scripts/install-tools, or put it on PATH")
    return path


def eventually(check, seconds=60):
    """The first true result of `check`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return result


def stream_al(*arguments, status=0, **options):
    command = [*STREAM_AL, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
