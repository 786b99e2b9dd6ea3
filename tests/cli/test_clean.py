import csv
import gzip
import json

import openpyxl
import pytest

from stream_al.cli import main
from stream_al.offline.noisy_labels import falsify
from stream_al.offline.simulation import LEAD
from stream_al.offline.studies.clean import LabelChange
from stream_al.offline.studies.clean_files import listed

HEADER = ["id", "size", "colour", "source", "label"]


def rows(count=60):
    kinds = [(1, "red", "small"), (50, "blue", "big")]
    return [
        [f"r{n}", f"{kinds[n % 2][0] + n / 100:.2f}", kinds[n % 2][1], "rule", kinds[n % 2][2]]
        for n in range(count)
    ]


def spoiled(table, *places):
    other = {"small": "big", "big": "small"}
    return [[*row[:-1], other[row[-1]]] if place in places else row for place, row in enumerate(table)]


def text(table, header=HEADER):
    return "".join(",".join(row) + "\n" for row in [header, *table])


@pytest.fixture
def clean(tmp_path, capsys):
    """Returns the report and the bytes written."""

    def run(content, *flags):
        source, output = tmp_path / "in", tmp_path / "out.csv"
        data = content.encode() if isinstance(content, str) else content
        source.write_bytes(data)
        assert main(["clean", str(source), "--output", str(output), "--json", *map(str, flags)]) == 0
        assert source.read_bytes() == data
        return json.loads(capsys.readouterr().out), output.read_bytes()

    return run


def test_wrong_labels_are_corrected_and_explained(clean, tmp_path):
    report, output = clean(text(spoiled(rows(), 10, 21)), "--changes", tmp_path / "changes.csv")
    assert output.decode() == text(rows())
    assert (report["rows"], report["checked"], report["changed"]) == (60, 60, 2)
    first = report["changes"][0]
    assert (first["line"], first["old"], first["new"]) == (12, "big", "small")
    assert sorted(first["reason"].split("on lines ")[1].split(", ")[:2]) == ["10", "14"]
    listed = list(csv.DictReader((tmp_path / "changes.csv").read_text().splitlines()))
    assert [(row["line"], row["new"]) for row in listed] == [("12", "small"), ("23", "big")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_nothing_but_the_label_changes_in_an_untidy_file(clean, encoding):
    def file(wrong):
        lines = ["Export vom März", "note;size;Label;tail"]
        lines += [f'"a;b";{1 + n / 100:.2f};"sm;all";'.replace(".", ",") for n in range(20)]
        lines += [f"x;{50 + n};big;NA" for n in range(20)]
        lines += ["", "broken;row", "x;55;;", "x;;big;", f'"two\r\n""lines""";1,05;{wrong};', "x;51;BIG;"]
        return "\r\n".join(lines).encode(encoding)

    report, output = clean(file("big"), "--encoding", encoding, "--method", "nnc")
    assert output == file('"sm;all"')
    assert (report["rows"], report["rejected"], report["unlabelled"], report["changed"]) == (45, 1, 1, 1)


def test_trusted_rows_never_change_and_an_unknown_source_is_not_trusted(clean, caplog):
    table = spoiled(rows(), 10, 21)
    table[10][3], table[21][3] = "Human ", "anna"
    report, _ = clean(text(table), "--method", "nnc")
    assert ([change["line"] for change in report["changes"]], report["trusted"]) == ([23], 1)
    assert "unknown source, such as 'anna'" in caplog.text.replace('"', "'")
    assert clean(text(table), "--method", "nnc", "--trust", "Anna")[0]["changed"] == 0


def test_the_source_is_no_feature(clean):
    table = [[str(n / 1000), "model", "a"] for n in range(100)] + [["9", "model", "b"]] * 100
    for row in table[5:100:10]:
        row[1:] = "rule", "b"
    assert clean(text(table, ["x", "source", "label"]), "--method", "nnc")[0]["changed"] == 10


def test_each_stream_is_corrected_by_its_own_rows(clean):
    table = [["a", *row] for row in rows()] + [["b", *row] for row in spoiled(rows(20), *range(19))]
    report, _ = clean(text(table, ["stream", *HEADER]), "--method", "nnc")
    assert [change["line"] for change in report["changes"]] == [81]


def test_other_formats_become_csv(clean, tmp_path):
    table = spoiled(rows(), 10)
    assert clean(gzip.compress(text(table).encode()), "--method", "nnc")[1].decode() == text(rows())

    lines = [
        json.dumps({"id": i, "features": {"size": s, "colour": c}, "label": k}) for i, s, c, _, k in table
    ]
    written = clean("\n".join([*lines, "not json"]), "--method", "nnc")[1].decode().splitlines()
    assert (written[0], written[11], written[-1]) == (
        "id,label,size,colour",
        "r10,small,1.10,red",
        "not json,,,",
    )

    store = openpyxl.Workbook()
    for row in [HEADER, *table, ["Total", 1], ["@SUM(A1)", -1, "red", "rule", "small"]]:
        store.active.append(row)
    store.save(tmp_path / "book.xlsx")
    output = clean((tmp_path / "book.xlsx").read_bytes(), "--method", "nnc")[1]
    assert output.decode() == text(rows()) + "Total,1,,,\n'@SUM(A1),-1,red,rule,small\n"


def test_a_state_log_is_corrected_by_its_stops(clean, tmp_path, capsys):
    assert main(["simulate", "--stops", "300", "--output", str(tmp_path / "log.csv")]) == 0
    capsys.readouterr()
    table = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    stops = [row for row in table if row["label"]]
    truth = [row["label"] for row in stops]
    for row, label in zip(stops, falsify(truth, 0.3), strict=True):
        row["label"] = label
    _, output = clean(text([list(row.values()) for row in table], list(table[0])), "--lead", LEAD)
    labels = [row["label"] for row in csv.DictReader(output.decode().splitlines()) if row["label"]]
    assert sum(label != cause for label, cause in zip(labels, truth, strict=True)) < 0.15 * len(truth)


def test_without_an_output_it_only_reports(tmp_path, capsys):
    (tmp_path / "in.csv").write_text(text(spoiled(rows(), 10)))
    assert main(["clean", str(tmp_path / "in.csv"), "--method", "bcc", "--learner", "kernel"]) == 0
    assert "line 12: big -> small" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.csv --output ./in.csv", "--output would overwrite the input"),
        ("in.csv --output link.csv", "--output would overwrite the input"),
        ("in.csv --output out.csv --changes out.csv", "--changes would overwrite --output"),
        ("in.csv --output nowhere/out.csv", "a folder that exists"),
        ("in.csv --output out.xlsx", "written as CSV"),
        ("in.csv --output out.csv --method magic", "choose from auto"),
        ("in.csv --output out.csv --method dictionary", "needs trusted rows"),
        ("in.csv --output out.csv --error-rate 0.2", "takes no error rate"),
        ("in.csv --output out.csv --method m-logit --error-rate 2", "from 0 to 1"),
        ("absent.csv --output out.csv", "no such file"),
        ("bare.csv --output out.csv", "no label column"),
        ("log.csv --output out.csv", "need --lead"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(text(rows()))
    (tmp_path / "bare.csv").write_text("a,b\n1,2\n")
    (tmp_path / "log.csv").write_text("timestamp,machine,state,label\n2026-03-02T06:00:00Z,fill,lack,wash\n")
    (tmp_path / "link.csv").hardlink_to(tmp_path / "in.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["clean", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("cell", "written"),
    [("\t=1+1", "'\t'=1+1"), (" =1+1", "' =1+1"), ("a;=1+1", "a;'=1+1"), ("-1+1", "'-1+1")]
    + [(plain, plain) for plain in ("-1", "+1", "-2,5", "-1e-3", "-")],
)
def test_the_list_of_changes_holds_no_formula_but_keeps_numbers(cell, written):
    change = LabelChange(line=2, old=cell, new="b", confidence=0.9, reason="")
    assert next(csv.DictReader(listed([change]).decode().splitlines()))["old"] == written


def test_m_logit_takes_an_error_rate(clean):
    table = text(spoiled(rows(), 10, 21))
    usual, stated, none = (
        clean(table, "--method", "m-logit", *flags)[0]["changes"]
        for flags in ((), ("--error-rate", 0.1), ("--error-rate", 0))
    )
    assert usual == stated != none
