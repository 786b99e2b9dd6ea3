"""`replay` and `simulate` as a user runs them, and the settings that all commands share."""

import json
import os
import re

import pytest

from stream_al.cli import COMMANDS, main
from stream_al.engine.storage.state_file import read_state, write_state
from tests.samples import blobs, write_table
from tests.tools import stream_al


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "table.csv", blobs(200))


@pytest.fixture
def requests(table, capsys):
    def run(*flags):
        assert main(["replay", str(table), "--json", "--selector", "random", *map(str, flags)]) == 0
        return json.loads(capsys.readouterr().out)["requests"]

    return run


def test_replay_prints_only_the_report_and_names_a_row_it_cannot_read(table, tmp_path):
    with table.open("a") as file:
        file.write("1,2,3,wash,and,more\n")
    done = stream_al("replay", table, "--budget", "5%", "--json", "--predictions", tmp_path / "out.jsonl")
    report = json.loads(done.stdout)
    assert (report["cases"], report["rejected"]) == (200, 1)
    assert report["estimate"].keys() == {"accuracy", "low", "high"}
    assert "line 202" in done.stderr
    predictions = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert predictions[0] == {
        "stream": "default",
        "id": "#1",
        "timestamp": None,
        "label": None,
        "probabilities": {},
        "asked": True,
        "place": None,
        "reason": None,
    }
    assert sum(prediction["asked"] for prediction in predictions) == report["requests"] <= 20


@pytest.mark.parametrize("name", ["line.csv", "line.jsonl.gz"])
def test_what_simulate_writes_replay_reads(tmp_path, name, capsys):
    assert main(["simulate", "--stops", "40", "--output", str(tmp_path / name)]) == 0
    assert main(["replay", str(tmp_path / name)]) == 2
    assert "--lead" in capsys.readouterr().err.splitlines()[-1]
    assert main(["replay", str(tmp_path / name), "--lead", "fill", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["cases"], report["unlabelled"], report["rejected"]) == (40, 0, 0)


def test_flags_outrank_variables_which_outrank_the_file(requests, tmp_path, monkeypatch):
    config = tmp_path / "config.toml"
    config.write_text('budget = "0%"\nwarm-up = 1\nport = 9\n')
    assert requests("--config", config) == 1
    config.write_text(config.read_text() + "[streams.default]\nwarm_up = 2\n")
    monkeypatch.setenv("STREAM_AL_CONFIG", str(config))
    assert requests() == 2
    monkeypatch.setenv("STREAM_AL_WARM_UP", "3")
    assert requests() == 3
    assert requests("--warm-up", 4) == 4


def test_repeated_budgets_all_hold(requests):
    assert requests("--budget", "2%", "--budget", "50%") <= 14 < requests("--budget", "50%")


@pytest.mark.parametrize(
    ("flags", "config", "message"),
    [
        (["--budget", "105%"], "", "--budget: '105%' is neither a share"),
        (["--budget", "5"], "", "--budget: '5' has no unit: write a share such as 5% or 0.05"),
        (["--timezone", "CEST"], "", "is no time zone: write a name such as Europe/Berlin"),
        (["--selector", "best"], "", "uncertainty"),
        (["--learner", "sklearn:Nothing"], "", "Nothing"),
        (["--label-delay", "soon"], "", "--label-delay: 'soon' is not a duration"),
        (["--label-delay", "20m"], "", "no timestamp"),
        (["--shift", "6 o'clock"], "", "--shift:"),
        (["--lead", "fill", "--machines", "a,b"], "", "not among machines"),
        (["--predictions", "/no/such/folder/out.jsonl"], "", "/no/such/folder"),
        ([], "bugdet = '5%'", "no setting 'bugdet' here; is it 'budget'?"),
        ([], "budget = ", "not valid TOML"),
        ([], "[streams.other]\nwarm_up = -1", "streams.other.warm_up"),
        ([], "[streams.other]\nport = 1", "no setting 'port' here"),
    ],
)
def test_a_mistake_gets_status_2_and_its_cause_and_place(table, tmp_path, capsys, flags, config, message):
    (tmp_path / "config.toml").write_text(config)
    assert main(["replay", str(table), "--config", str(tmp_path / "config.toml"), *flags]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert message in err


def test_the_replayed_file_is_never_overwritten(table):
    before = table.read_bytes()
    assert main(["replay", str(table), "--predictions", str(table)]) == 2
    assert table.read_bytes() == before


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "None" not in capsys.readouterr().out


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "line.csv"
    main(["simulate", "--stops", "30", "--output", str(path)])
    return path.read_text().splitlines(keepends=True)


def replay_log(tmp_path, lines, *flags):
    (file := tmp_path / "log.csv").write_text("".join(lines))
    assert main(["replay", str(file), "--predictions", str(tmp_path / "out"), *flags]) == 0
    return [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]


def test_a_log_gives_the_same_stops_newest_first_or_machine_by_machine(log, tmp_path):
    rows = sorted(log[1:], key=lambda row: row.split(",")[1])
    orders = rows, rows[::-1], sorted(rows, key=lambda row: row.split(",")[2])
    results = [replay_log(tmp_path, [log[0], *order], "--lead", "fill") for order in orders]
    assert results[1] == results[0]
    assert [p["id"] for p in results[2]] == [p["id"] for p in results[0]]
    assert sum(a["label"] == b["label"] for a, b in zip(results[2], results[0], strict=True)) >= 25


@pytest.mark.parametrize(
    ("flags", "change", "warning"),
    [
        ("--lead filler", str, "the lead 'filler' has not reported"),
        ("--lead fill --machines washer,fill", str, "names 'washer'"),
        ("--lead fill --machines wash,fill", str, "leaves out 'depal'"),
        ("--lead fill --shift 5 --budget 3/h", str, "3/h does not apply"),
        ("--lead fill", lambda row: row.replace(",state,", ",Zustand,"), "read as a table"),
        ("--lead fill", lambda row: row.replace("state,label", "state,cause"), "no row has a `label`"),
        (
            "--lead fill",
            lambda row: row.rsplit(",", 1)[0] + ",x" * ("productive" in row) + "\n" if ":" in row else row,
            "row that stops",
        ),
    ],
)
def test_a_run_that_cannot_be_what_was_meant_says_so(log, tmp_path, caplog, flags, change, warning):
    replay_log(tmp_path, map(change, log[:800]), *flags.split())
    assert warning in caplog.text


def test_a_good_run_warns_of_nothing(log, tmp_path, caplog):
    replay_log(tmp_path, log, "--lead", "fill", "--budget", "5/h")
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('lead\xa0= "fill"'.encode(), "line 1.*no-break spaces"),
        ("lead = “fill”".encode(), "line 1.*curly quotes"),
        ('lead = "Füller"'.encode("cp1252"), "save it as UTF-8"),
        ('lead = "fill"'.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_config_file_that_was_pasted_or_saved_wrongly_names_the_cause(tmp_path, capsys, content, expected):
    (tmp_path / "plant.toml").write_bytes(content)
    assert main(["check", "log.csv", "--config", str(tmp_path / "plant.toml")]) == 2
    assert re.search(expected, capsys.readouterr().err)


def test_a_saved_state_that_an_editor_gave_blank_lines_still_opens(tmp_path):
    state = {"oven": {"engine": b'{"cases":1}'}}
    write_state(path := tmp_path / "export.jsonl", state)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n \r\n"))
    assert read_state(path) == state


def test_labels_are_printed_where_the_output_lacks_their_letters(tmp_path):
    (rows := tmp_path / "rows.csv").write_text("a,label\n" + "1,Öl\n2,Luft\n" * 10, encoding="utf-8")
    assert "\\xd6l" in stream_al("replay", rows, env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
