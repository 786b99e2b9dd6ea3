import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from stream_al.offline.simulation import MACHINES
from tests.tools import STREAM_AL, eventually, stream_al
from tests.web.site import Site

QUICK = ("--port", "0", "--speed", "100000", "--oracle-delay", "0")


@pytest.mark.parametrize(("flags", "least"), [((), 0.4), (("--machines", ",".join(MACHINES)), 0.8)])
def test_unattended_it_learns_the_line_and_sums_up(flags, least):
    output = stream_al("demo", *QUICK, *flags, "--stops", "120").stdout
    assert re.search(r"http://127\.0\.0\.1:\d+", output.splitlines()[0])
    right = [", right" in line for line in output.splitlines() if line.startswith("stop ")]
    assert len(right) == 120
    assert sum(right[-50:]) / 50 > least
    assert (" / " in output) == (not flags), "--machines means the plain chain, which has no reasons"
    assert re.search(r"120 stops, \d+ requests; answers: 0 yours and [1-9]\d+ simulated", output)
    assert f"{sum(right) / 120:.0%} of all stops" in output
    assert "\x1b" not in output


def test_a_terminal_gets_a_live_panel():
    ours, theirs = pty.openpty()
    command, output = [*STREAM_AL, "demo", *QUICK, "--stops", "15"], b""
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        with suppress(OSError):  # The end of a terminal.
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"its own estimate" in output
    assert b"without any" in output
    assert b"15 stops" in output


@pytest.fixture
def site(tmp_path):
    site = Site(["demo", "--speed", "3000", "--oracle-delay", "1", "--expiry", "300d"], tmp_path / "log")
    yield site
    site.kill()


def test_the_simulated_operator_leaves_people_their_cases(site):
    answered = eventually(lambda: site.get("requests"))[0]
    assert site.label(answered, "my own cause").status_code == 200
    watched = eventually(lambda: site.get("requests"))[0]

    def later_ones_are_answered():
        assert site.case(watched)["request"] == "open"
        later = [case for case in site.get("verdicts") if case["timestamp"] > watched["timestamp"]]
        return sum(case["labeller"] == "simulated" for case in later) >= 2

    eventually(later_ones_are_answered)
    eventually(lambda: watched["id"] not in [case["id"] for case in site.get("requests")])
    assert site.case(watched)["labeller"] == "simulated"
    assert site.case(answered)["label"] == "my own cause"
    assert re.search(r'stream_al_labels_total\{stream="line-1"\} [1-9]', site.http.get("/metrics").text)
    assert "answers: 1 yours" in site.stop()


def test_without_the_simulated_operator_nothing_is_labelled():
    assert "and 0 simulated" in stream_al("demo", *QUICK, "--no-oracle", "--stops", "20").stdout
