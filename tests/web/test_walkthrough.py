"""The walk-through's steps that need Kafka, in its order, and the meeting with which it ends."""

import re
import shlex
import subprocess
import tomllib
from contextlib import ExitStack
from pathlib import Path

from stream_al.cli import main
from stream_al.config import StreamSettings
from stream_al.offline.simulation.playback import PlaybackSettings
from tests.test_docs import ROOT, blocks
from tests.tools import STREAM_AL, eventually

PAGE = ROOT / "docs/getting-started/walkthrough.md"
COMMANDS = [shlex.split(line)[1:] for line in "".join(blocks(PAGE, "sh")).splitlines()]


def test_the_live_steps_work_in_their_order(plant, start, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    line_settings, practice = blocks(PAGE, "toml")
    kafka = practice.replace("127.0.0.1:9092", plant.flags[1]) + f'topic_prefix = "{plant.prefix}"\n'
    Path("plant.toml").write_text(kafka + line_settings)
    assert main(["simulate", "--plant", "--stops", "20", "--output", "export.csv"]) == 0
    first = next(number for number, command in enumerate(COMMANDS) if command[0] == "run")
    sites = {}
    with ExitStack() as stack:
        for command in COMMANDS[first:-1]:
            if command[0] in ("run", "console"):
                sites[command[0]] = start(*command).ready()
            elif command[0] == "simulate":
                line = stack.enter_context(subprocess.Popen([*STREAM_AL, *command, "--speed", "3000"]))
                stack.callback(line.terminate)
                eventually(lambda: sites["console"].http.get("/api/report").json().get("stops", 0) > 22)
            else:
                assert main(command) == 0, command
    assert re.search(r"-> .*line-1", printed := capsys.readouterr().out)
    assert "Before and after 16 Mar 2026" in printed
    assert "Downtime of line-1" in Path("morning.html").read_text()


def test_a_slow_reader_has_two_hours_to_answer_on_the_practice_line():
    practice = tomllib.loads(blocks(PAGE, "toml")[1])
    assert StreamSettings(expiry=practice["expiry"]).expiry / PlaybackSettings().speed > 2 * 3600


def test_the_demo_shows_which_line_loses_most_and_that_its_repair_helped(start):
    site = start(*COMMANDS[-1], "--port", "0")
    eventually(lambda: site.http.get("/readyz").status_code == 200, seconds=300)
    (day,) = re.findall(r"\?compare_at=(\S+)#report", site.log_file.read_text())
    report = site.get("report", by="line,place,reason", compare_at=day)
    worst, *others = report["lines"]
    assert (worst["line"], len(others), worst["feed"]) == ("line-2", 2, "live")
    assert [worst["causes"][0][key] for key in ("place", "reason", "changed")] == [
        "pack",
        "gripper",
        "better",
    ]
    assert "line-3: " in site.stop()
