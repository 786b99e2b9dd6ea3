"""The package works outside the checkout. Dependencies come from the tests' own environment."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import blobs, write_table
from tests.tools import need

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_demo_and_replay_run_when_installed_from(way, tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "stream_al", source / "stream_al", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if way == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        need(None if shutil.which("git") else "installing from a git URL needs git (apt-get install git)")
        git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"
        for step in ("init", "add .", "commit --no-gpg-sign -m test"):
            run(*git, *step.split())
        package = f"git+{source.as_uri()}"
    run(*PIP, "install", *OFFLINE, "--target", target, package)

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix != ".pyc"}

    assert files(target / "stream_al") == files(source / "stream_al")
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    assert str(target) in run(sys.executable, "-c", "import stream_al; print(stream_al.__file__)", **outside)
    command, table = target / "bin" / "stream-al", write_table(tmp_path / "table.csv", blobs(50))
    assert json.loads(run(command, "replay", table, "--json", **outside))["cases"] == 50
    assert "http://127.0.0.1" in run(command, "demo", "--port", 0, "--stops", 3, "--speed", 1e5, **outside)
