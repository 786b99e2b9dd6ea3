"""The console as a process, on a real broker."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from stream_al.messages import to_json
from tests.tools import eventually
from tests.web.messages import request, verdict
from tests.web.proxy import proxy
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


def test_it_waits_for_a_broker_and_never_says_saved_without_one(make_cluster, make_plant, start, visit):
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

    page = visit(site)
    on_screen(page)

    def kill_on_the_way(route):
        cluster.kill()
        route.continue_()

    page.route("**/api/labels", kill_on_the_way, times=1)
    page.locator('[data-label="fill"]').tap()
    expect(page.locator("#note")).to_contain_text("Not confirmed yet")
    assert site.label(asked, "wash").status_code == 503
    eventually(lambda: "waiting for Kafka" in site.http.get("/readyz").text)
    assert site.http.get("/healthz").status_code == 200
    cluster.start()
    site.ready()
    expect(page.locator("#note")).to_contain_text("Saved: “fill”")
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    assert site.case(asked)["label"] == "fill"
    site.stop()


def test_of_two_consoles_that_answer_one_case_the_second_is_told_also_behind_a_proxy(plant, start, visit):
    plant.start("--warm-up", "6", "--budget", "0%", "--classes", "wash,fill")
    plant.send("events", plant.rows(1))
    one, two = (
        start("console", *plant.flags),
        start("console", *plant.flags, STREAM_AL_CONSOLE_TOKEN="sesame"),
    )
    with proxy(two.ready(), "/plant/console/") as front:
        anna, bob = visit(one.ready()), visit(front, path="?line=oven")
        bob.get_by_label("Access token").fill("sesame")
        bob.keyboard.press("Enter")
        case_id = on_screen(anna)
        assert on_screen(bob) == case_id
        anna.get_by_label("Your name").fill("anna")
        anna.locator('[data-label="wash"]').tap()
        eventually(lambda: plant.wait_for("verdicts", 1)[-1]["label"] == "wash")

        def write_unchecked(route):
            """What Bob's console does if Anna's label has not reached it yet."""
            label = {"stream": "oven", "id": case_id, "label": "fill", "replaces": None}
            plant.send("labels", [label])
            route.fulfill(json=label)

        bob.route("**/api/labels", write_unchecked, times=1)
        bob.locator('[data-label="fill"]').tap()
        expect(bob.locator("#conflict")).to_contain_text("anna has answered “wash”")
        assert [letter["reason"] for letter in plant.dead_letters(1)] == ["conflict"]
        asked = plant.read("verdicts")[-1]
        assert (asked["label"], asked["labeller"]) == ("wash", "anna")

        bob.get_by_role("button", name="Save “fill” instead").tap()
        eventually(lambda: plant.read("verdicts")[-1]["label"] == "fill")
        eventually(lambda: one.case(asked)["label"] == "fill")
        assert one.label(asked, None, replaces="wash").status_code == 409
        bob.get_by_role("link", name="Overview").tap()
        expect(bob.locator("#overview")).to_contain_text("somebody else answered first")
        assert bob.url == f"{front.url}?line=oven#overview"
        bob.close()

    # Without any staging: both consoles post at once, and whichever loses is refused by one or the other.
    two.http.headers["Authorization"] = "Bearer sesame"
    plant.send("events", plant.rows(5, ["kiln"]))
    eventually(lambda: len(one.get("requests")) == len(two.get("requests")) == 5)
    for case in one.get("requests"):
        assert_that_one_answer_wins(case, {"wash": one, "fill": two})


def assert_that_one_answer_wins(case, consoles):
    def post(name):
        return consoles[name].label(case, name, labeller=name, replaces=None).status_code

    def refused(site):
        return {
            each["label"] for each in site.get("refusals", stream=case["stream"]) if each["id"] == case["id"]
        }

    with ThreadPoolExecutor() as pool:
        replies = dict(zip(consoles, pool.map(post, consoles), strict=True))
    assert sorted(replies.values()) in ([200, 200], [200, 409])
    for site in consoles.values():
        (loser,) = eventually(lambda site=site: {n for n in replies if replies[n] == 409} | refused(site))
        eventually(lambda site=site: site.case(case)["source"] == "human" and not site.case(case)["pending"])
        assert {site.case(case)["label"], loser} == set(consoles)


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
    expect(page.locator("#refusal")).to_contain_text("there is no stream")
    page.get_by_role("button", name="OK").click()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#overview")).to_contain_text("no longer knows this case")
    expect(page.locator("#trouble")).to_be_hidden()
    assert len(site.http.get("/api/export.csv").text.splitlines()) == 11
    site.stop()
