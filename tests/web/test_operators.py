"""Simulated operators answer through a real broker and the console's API."""

from random import Random

from tests.tools import eventually

# Most stops are asked about. With fewer, chance alone would often put the estimate 5 points too high.
STOPS, BUDGET, ROUNDS = 150, "75%", 6
CAREFUL_ANSWERS = 15  # After these, one operator taps the suggestion whenever there is one.


def test_no_operator_makes_the_accuracy_look_too_high_and_the_unreliable_one_is_named(plant, start):
    plant.start("--lead", "fill", "--budget", BUDGET, "--expiry", "30d").ready()
    hiding, showing = start("console", *plant.flags), start("console", *plant.flags, "--no-hide-suggestions")
    sites = {"careful": hiding.ready(), "tapping": showing.ready(), "pair": hiding}
    events = {stream: plant.line(STOPS, stream, plant=True) for stream in sites}
    causes, random, given = sorted(set(plant.truth.values())), Random(0), dict.fromkeys(sites, 0)

    def answer(stream, item):
        truth, suggestion = plant.truth.get((stream, item["id"])), item["suggestion"]
        assert sites[stream] is showing or suggestion is None
        given[stream] += 1
        if stream == "tapping" and given[stream] > CAREFUL_ANSWERS:
            return suggestion, "tom"
        if stream == "pair" and given[stream] % 2:
            return random.choice([c for c in causes if c != truth]) if random.random() < 0.5 else truth, "udo"
        return truth, "anna"

    def settled(stream):
        """Whether the status has the stops so far, and the console all that the service has asked."""
        status, stops = plant.status(stream), sum(p["stream"] == stream for p in plant.read("predictions"))
        return status.get("cases") == stops and status["open_requests"] == len(requests(stream))

    def requests(stream):
        return sites[stream].get("requests", stream=stream)[::-1]

    def answer_all():
        for stream, site in sites.items():
            for item in requests(stream):
                label, labeller = answer(stream, item)
                site.label(item, label, labeller=labeller).raise_for_status()
        return all(plant.status(stream).get("labels") == given[stream] for stream in sites)

    for number in range(1, ROUNDS + 1):
        for log in events.values():
            plant.send("events", log[(number - 1) * len(log) // ROUNDS : number * len(log) // ROUNDS])
        plant.wait_for("predictions", len(sites) * (number * STOPS // ROUNDS - 25))
        eventually(lambda: all(map(settled, sites)))
        eventually(answer_all)

    def final(stream):
        answer_all()
        status = sites[stream].get("overview", stream=stream)["status"]
        return status if status["cases"] >= STOPS and status["labels"] == status["requests"] else None

    named = {}
    for stream in sites:
        status = eventually(lambda stream=stream: final(stream))
        guesses = {
            each["id"]: each["suggestion"] for each in plant.read("verdicts") if each["stream"] == stream
        }
        true = sum(guess == plant.truth.get((stream, stop)) for stop, guess in guesses.items()) / len(guesses)
        if stream == "tapping":
            assert (status["estimate"]["low"], status["estimate"]["high"]) == (0, 1)
            assert status["marked_answers"] == given[stream]
        else:
            assert status["estimate"]["accuracy"] <= true + 0.05
        named[stream] = [each["name"] for each in status["labellers"] if each["unreliable"]]
    assert (named["careful"], named["pair"]) == ([], ["udo"])

    # A correction of many stops, a merge and its undo take the same way as the answers.
    ids = [case["id"] for case in hiding.get("cases", stream="careful", source="model", limit=20)["cases"]]
    labels = [{"stream": "careful", "id": each, "label": "pal / film", "batch": "b"} for each in ids]
    assert hiding.http.post("/api/bulk/labels", json={"labels": labels}).json() == {"saved": 20}
    eventually(lambda: {v["id"] for v in plant.read("verdicts") if v.get("batch") == "b"} == set(ids))

    def classes():
        return hiding.get("overview", stream="careful")["status"]["classes"]

    old, new = classes()[:2]
    for undo in (False, True):
        rename = {"stream": "careful", "rename": old, "to": new, "undo": undo}
        hiding.http.post("/api/renames", json=rename).raise_for_status()
        eventually(lambda undo=undo: (old in classes()) == undo)
