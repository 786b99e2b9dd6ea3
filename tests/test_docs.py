import json
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from scripts import reference
from stream_al.cli import main
from stream_al.errors import Reason
from tests.samples import blobs, write_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, capsys):
    for example in blocks(page, "python"):
        exec(example, {})
    assert capsys.readouterr().out


def test_the_reference_of_commands_is_current():
    is_current = reference.PAGE.read_text() == reference.page()
    assert is_current, "a flag or its help has changed: run `python -m scripts.reference` and commit the page"


def test_the_example_config_file_is_accepted(tmp_path):
    (tmp_path / "config.toml").write_text(blocks(ROOT / "docs/reference/settings.md", "toml")[0])
    table = write_table(tmp_path / "table.csv", blobs(5))
    assert main(["replay", str(table), "--config", str(tmp_path / "config.toml")]) == 0


def test_the_walkthrough_runs_on_files_and_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    page = ROOT / "docs/getting-started/walkthrough.md"
    monkeypatch.chdir(tmp_path)
    Path("plant.toml").write_text(blocks(page, "toml")[0])
    commands = [line for line in "".join(blocks(page, "sh")).splitlines() if "export.csv" in line]
    assert len(commands) == 4
    for command in commands:
        assert main(shlex.split(command)[1:]) == 0, command
    assert blocks(page, "text")[0] in capsys.readouterr().out
    assert set(blocks(page, "csv")[0].splitlines()) <= set(Path("export.csv").read_text().splitlines())


def run_commands_of(page):
    commands = [line for line in "".join(blocks(page, "sh")).splitlines() if line.startswith("stream-al ")]
    assert commands
    for command in commands:
        assert main(shlex.split(command)[1:]) == 0, command


def test_the_readmes_commands_make_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands_of(ROOT / "README.md")
    assert "Availability" in Path("report.html").read_text()


def test_the_make_targets_in_the_manual_exist():
    named = {
        name
        for page in PAGES
        for name in re.findall(r"(?:^|`)make (\w+)(?:`| +#| ARGS)", page.read_text(), re.M)
    }
    assert {"demo", "test"} <= named <= set(re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M))


def test_the_stop_log_becomes_a_report(tmp_path, monkeypatch, capsys):
    page = ROOT / "docs/getting-started/stop-log.md"
    monkeypatch.chdir(tmp_path)
    Path("stops.csv").write_text(blocks(page, "csv")[0])
    Path("log.toml").write_text(blocks(page, "toml")[0])
    run_commands_of(page)
    assert "Mechanical" in Path("report.html").read_text()
    assert "Downtime of mill" in Path("report.html").read_text()
    capsys.readouterr()
    last = shlex.split(blocks(page, "sh")[-1])[1:]
    assert main([*last, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    booked = {(row["place"], row["reason"]): row["minutes"] for row in rows}
    assert booked == {("Entry", "Mechanical"): 65, ("Exit", "Electrical"): 60}


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in PAGES) <= 28_000


def test_the_pages_that_other_files_name_exist():
    folders = ("stream_al", "benchmarks", "deploy", "helm", "docs/schemas")
    files = [
        path
        for folder in folders
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".yml", ".yaml", ".json")
    ]
    named = {name for path in files for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_every_dead_letter_reason_is_explained():
    page = (ROOT / "docs/reference/limits.md").read_text()
    assert [reason for reason in Reason if f"| `{reason}` |" not in page] == []


def test_every_benchmark_that_the_manual_names_still_imports():
    names = {name for page in PAGES for name in re.findall(r"python -m (benchmarks[\w.]*)", page.read_text())}
    assert len(names) > 3
    for name in names:
        module = import_module(name)
        if hasattr(module, "__path__"):
            import_module(f"{name}.__main__")
