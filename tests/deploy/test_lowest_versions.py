"""stream-al works with the lowest version of each library that we name. This needs the network."""

import json
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from openpyxl import Workbook

from tests import tools
from tests.deploy.programs import ROOT
from tests.kafka.plant import Plant
from tests.samples import blobs, write_table
from tests.tools import eventually, need, stream_al

IMPORT_ALL = """
import importlib, pkgutil, stream_al
for module in pkgutil.walk_packages(stream_al.__path__, "stream_al."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    need(None if sys.version_info[:2] == (3, 11) else "the oldest libraries have wheels for Python 3.11 only")
    folder = tmp_path_factory.mktemp("lowest")
    named = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    source = shutil.copytree(ROOT / "stream_al", folder / "source/stream_al").parent  # A build leaves files.
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "bin/python",
        "install",
        "--quiet",
        "--no-compile",
    ]
    lowest = (each.replace(">=", "==") for each in named)
    subprocess.run([*pip, "--only-binary", ":all:", *lowest, source], check=True)
    return str(folder / "bin/python")


@pytest.fixture(autouse=True)
def _with_lowest_versions(python):
    command, tools.STREAM_AL[0] = tools.STREAM_AL[0], python
    yield
    tools.STREAM_AL[0] = command


def test_every_module_loads(python):
    subprocess.run([python, "-c", IMPORT_ALL], check=True)


@pytest.mark.parametrize("learner", ["kernel", "river:ARFClassifier", "sklearn:LogisticRegression"])
def test_a_workbook_is_learned(tmp_path, learner):
    workbook = Workbook()
    workbook.active.append([*blobs(1)[0][0], "label"])
    for features, label in blobs(150):
        workbook.active.append([*features.values(), label])
    workbook.save(tmp_path / "table.xlsx")
    report = stream_al("replay", tmp_path / "table.xlsx", "--learner", learner, "--json").stdout
    assert json.loads(report)["accuracy"] > 0.7


def test_a_study_draws_its_plots(tmp_path):
    table = write_table(tmp_path / "table.csv", blobs(60))
    stream_al("compare", table, "--repeats", 1, "--strategies", "random", "--report", tmp_path / "study.html")
    assert re.search("<svg|<img", (tmp_path / "study.html").read_text())


def test_the_service_and_the_console_follow_a_line(broker, tmp_path):
    plant = Plant(broker, tmp_path)
    try:
        service, console = plant.start("--lead", "fill").ready(), plant.start_console()
        plant.send("events", [*plant.line(12), b'{"features": 3}'])
        plant.wait_for("label-requests", 5)
        plant.answer()
        eventually(lambda: service.metric("labels_total") >= 5 and service.metric("dead_letters_total"))
        assert "line-1" in console.ready().get("/api/verdicts").text
        assert console.get("/").is_success
        assert console.get("/api/openapi.json").is_success
    finally:
        plant.close()
