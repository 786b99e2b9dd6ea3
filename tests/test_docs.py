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
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
    (tmp_path / "config.toml").write_text(blocks(ROOT / "docs/settings.md", "toml")[0])
    table = write_table(tmp_path / "table.csv", blobs(5))
    assert main(["replay", str(table), "--config", str(tmp_path / "config.toml")]) == 0


def test_the_walkthrough_runs_on_files_and_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    page = ROOT / "docs/walkthrough.md"
    monkeypatch.chdir(tmp_path)
    Path("plant.toml").write_text(blocks(page, "toml")[0])
    commands = [line for line in "".join(blocks(page, "sh")).splitlines() if "export.csv" in line]
    assert len(commands) == 4
    for command in commands:
        assert main(shlex.split(command)[1:]) == 0, command
    assert blocks(page, "text")[0] in capsys.readouterr().out
    assert set(blocks(page, "csv")[0].splitlines()) <= set(Path("export.csv").read_text().splitlines())


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_dead_letter_reason_is_explained():
    page = (ROOT / "docs/operations.md").read_text()
    assert [reason for reason in Reason if f"| `{reason}` |" not in page] == []


def test_every_benchmark_that_the_manual_names_still_imports():
    names = {name for page in PAGES for name in re.findall(r"python -m (benchmarks[\w.]*)", page.read_text())}
    assert len(names) > 3
    for name in names:
        module = import_module(name)
        if hasattr(module, "__path__"):
            import_module(f"{name}.__main__")
