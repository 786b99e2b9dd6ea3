"""The history on a real broker: a warm start, old stops, restarts and the command."""

import json

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from stream_al.cli import main
from tests.tools import eventually

FLAGS = ["--lead", "fill", "--budget", "5%", "--recent-cases", "50", "--timezone", "Europe/Berlin"]


def test_a_warm_start_and_a_live_line_give_one_report_that_outlasts_its_file(plant, start, tmp_path, capsys):
    def command(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    def figures(report):
        return [report[key] for key in ("stops", "minutes", "planned_minutes", "timezone")]

    events, whole, early = plant.line(160), tmp_path / "whole.jsonl", tmp_path / "early.jsonl"
    lines = [json.dumps(event) for event in events]
    whole.write_text("\n".join(lines))
    early.write_text("\n".join(lines[: len(lines) // 2]))
    expected = json.loads(command("report", whole, *FLAGS, "--json"))
    command("replay", early, *FLAGS, "--state", tmp_path / "state")
    service = plant.start(*FLAGS).ready()
    folder = ["--history-dir", tmp_path / "history"]
    site = start("console", *plant.flags, *folder, "--no-hide-suggestions").ready()
    command("state", "import", "line-1", tmp_path / "state", *plant.flags, "--config", _config(tmp_path))
    plant.send("events", events[len(events) // 2 :])

    def report():
        return site.http.get("/api/report?stream=line-1").json()

    eventually(lambda: "stops" in (shown := report()) and figures(shown) == figures(expected))
    assert abs(report()["availability"] - expected["availability"]) < 0.005
    assert service.metric("lost_seconds", stream="line-1") > 0
    newest_first = site.get("cases", limit=1000)["cases"]
    unasked = [case for case in newest_first if not case["request"]]
    eventually(lambda: site.get("case", stream="line-1", id=unasked[0]["id"])["context"].get("machines"))

    # This stop came with the import, and had left memory before that.
    assert site.label(old := unasked[-1], "roof / leak", replaces=None).status_code == 200
    eventually(lambda: "roof / leak" in plant.status("line-1").get("classes", ()))
    (listed,) = (case for case in site.get("cases", search="leak")["cases"] if case["source"] == "human")
    assert (listed["id"], listed["unlearned"], site.get("refusals")) == (old["id"], False, [])
    assert site.label(old, "wash", replaces=None).status_code == 409
    service.stop()
    rows, questions = report()["rows"], site.get("requests")
    assert any(row["reason"] == "leak" for row in rows)
    assert json.loads(command("report", *plant.flags, *folder, "--json"))["rows"] == rows

    site.stop()
    site = start("console", *plant.flags, *folder, "--no-hide-suggestions").ready()
    assert (report()["rows"], site.get("requests")) == (rows, questions)
    assert "built again" not in site.stop()
    (file,) = (tmp_path / "history").glob("*-0.sqlite")
    file.write_bytes(file.read_bytes()[:20_000])
    site = start("console", *plant.flags, *folder, "--no-hide-suggestions").ready()
    assert (report()["rows"], site.get("requests")) == (rows, questions)
    assert "built again" in site.stop()


def _config(folder):
    (folder / "line.toml").write_text('lead = "fill"')
    return folder / "line.toml"


def test_a_console_that_may_not_read_the_predictions_says_so(make_cluster, make_plant, start):
    authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
    cluster = make_cluster(
        settings={"authorizer.class.name": authorizer, "allow.everyone.if.no.acl.found": "true"}
    )
    cluster.start()
    plant = make_plant(cluster.servers)
    topic = ResourceType.TOPIC, plant.topic("predictions"), ResourcePatternType.LITERAL, "User:*", "*"
    rights = [
        AclBinding(*topic, operation, AclPermissionType.ALLOW)
        for operation in (AclOperation.CREATE, AclOperation.WRITE)
    ]
    for done in plant.admin.create_acls(rights).values():
        done.result(60)
    plant.create("predictions", 1)
    plant.send("predictions", [b"{}"])
    site = start("console", *plant.flags, "--partitions", "1")
    eventually(lambda: "lists the rights needed" in (site.get("streams")["waiting_for"] or ""))
    assert plant.topic("predictions") in site.stop()
