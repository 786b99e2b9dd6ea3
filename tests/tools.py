"""For tests that need other programs, or run ours as a process."""

import os
import subprocess
import sys
import time

import pytest

STREAM_AL = [sys.executable, "-m", "stream_al"]


def need(problem):
    """`problem` says what is missing and how to get it. CI must have everything."""
    if problem and os.environ.get("CI") == "true":
        pytest.fail(problem)
    if problem:
        pytest.skip(problem)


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
