"""The console as a process, on a real broker."""

import csv
import json

from playwright.sync_api import expect

from stream_al.messages import to_json
from tests.tools import eventually
from tests.web.messages import request, verdict
from tests.web.site import on_screen


def test_consoles_share_answers_while_the_service_is_down_and_survive_junk_and_restarts(plant, start):
    service = plant.start("--warm-up", "6", "--budget", "0%", "--recent-cases", "50").ready()
    one, two = (start("console", *plant.flags) for _ in range(2))
    plant.send("events", plant.rows(80, ["oven/2 ü"]))
    eventually(lambda: len(one.ready().get("verdicts")) == len(two.ready().get("verdicts")) == 80)
    service.stop()
    junk = [b"\xff", b"[]", b"{}", None, to_json(verdict(1)).replace(b"00Z", b"00")]
    producer = plant.producer()
    for role in ("verdicts", "status", "label-requests", "labels", "dead-letters"):
        for value in junk:
            producer.produce(plant.topic(role), value, b"junk")
    assert producer.flush(60) == 0

    asked, *others = one.get("requests")
    too_old = {"stream": asked["stream"], "id": "part-10"}
    assert one.label(asked, "wash", labeller="anna").status_code == 200
    assert one.label(too_old, "pal").status_code == 200
    assert plant.count("labels", asked["stream"].encode()) == 2
    assert one.get("requests") == others
    eventually(lambda: two.get("requests") == others)
    assert (two.case(asked)["labeller"], two.case(asked)["pending"]) == ("anna", True)

    one.stop()
    one = start("console", *plant.flags).ready()
    assert one.get("verdicts") == two.get("verdicts")

    plant.start("--warm-up", "6", "--budget", "0%", "--recent-cases", "50")
    eventually(lambda: one.get("refusals") and not one.case(asked)["pending"])
    assert (one.case(too_old)["source"], one.case(too_old)["refusal"]["reason"]) == ("model", "unknown-case")
    rows = list(csv.DictReader(one.http.get("/api/export.csv").text.removeprefix("\ufeff").splitlines()))
    assert [row["id"] for row in rows] == [f"part-{n}" for n in range(80)]
    assert [(row["id"], row["label"]) for row in rows if row["source"] == "human"] == [(asked["id"], "wash")]
    assert any("skipped" in json.loads(line)["message"] for line in one.stop().splitlines())


def test_it_waits_for_a_broker_and_never_says_saved_without_one(make_cluster, make_plant, start):
    cluster = make_cluster()
    site = start(
        "console", "--bootstrap-servers", cluster.servers, "--topic-prefix", "p", "--partitions", "1"
    )
    assert site.http.get("/readyz").status_code == 503
    cluster.start()
    site.ready()
    plant = make_plant(cluster.servers)
    plant.prefix = "p"
    plant.send("label-requests", [json.loads(to_json(request(1)))])
    plant.send("verdicts", [json.loads(to_json(verdict(1, request="open")))])
    (asked,) = eventually(lambda: site.get("requests"))

    cluster.kill()
    assert site.label(asked, "wash").status_code == 503
    eventually(lambda: "waiting for Kafka" in site.http.get("/readyz").text)
    assert site.http.get("/healthz").status_code == 200
    cluster.start()
    assert site.ready().label(asked, "fill").status_code == 200
    assert site.case(asked)["label"] == "fill"
    site.stop()


def test_a_removed_stream_has_no_questions_and_refuses_labels(plant, start, visit):
    plant.start("--warm-up", "6", "--budget", "0%").ready()
    plant.send("events", plant.rows(10))
    site = start("console", *plant.flags).ready()
    eventually(lambda: len(site.get("requests")) == 6)
    page, asked = visit(site), site.get("requests")[0]
    on_screen(page)
    plant.state("remove", asked["stream"])
    expect(page.locator("#current")).to_contain_text("has expired")
    assert site.get("requests") == []
    page.keyboard.press("x")
    expect(page.locator("#refusals")).to_contain_text("there is no stream")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#overview")).to_contain_text("Export")
    expect(page.locator("#trouble")).to_be_hidden()
    assert len(site.http.get("/api/export.csv").text.splitlines()) == 11
    site.stop()
