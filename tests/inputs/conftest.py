import json

import pytest

from stream_al.cli import main


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def replayed(tmp_path, capsys):
    """Runs `replay`, and gives its report and each case's last verdict."""

    def replayed(path, *flags):
        verdicts = tmp_path / "verdicts.jsonl"
        assert main(["replay", *map(str, [path, "--json", "--verdicts", verdicts, *flags])]) == 0
        report = json.loads(capsys.readouterr().out)
        parts = report["used"], report["repeats"], *report["ignored"].values(), report["rejected"]
        assert sum(parts) == report["records"]
        return report, [json.loads(line) for line in verdicts.read_text().splitlines()]

    return replayed
