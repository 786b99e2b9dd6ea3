"""Which stops are asked about, and what holds for a whole plant."""

from contextlib import suppress
from functools import cache
from statistics import mean

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.plants import record
from benchmarks.plants.runs import Run, Stops
from stream_al import LabelRequest, Prediction, Verdict
from stream_al.errors import RefusedError
from stream_al.messages import Notice, StateEvent, moment
from tests.engine.driving import START, Driver
from tests.engine.line import FLOW, MACHINES, Line


def test_every_long_stop_is_asked_about_on_top_of_the_budgets():
    line = Line(ask_above="10m")
    short, long = line.stop("wash", seconds=599), line.stop("wash", seconds=600)
    assert line.request(short) is None
    assert line.request(long).query_probability == 1
    assert line.request(long).context["why"]["kind"] == "long-stop"


def test_a_long_stop_is_asked_about_while_it_lasts_also_after_a_restart(tmp_path):
    line = Line(ask_above="10m")
    line.play([(60, "fill", "failure"), (80, "wash", "tailback")])
    line.restart(tmp_path / "state")
    line.play([(second, "pack", "lack") for second in range(100, 800, 100)])
    assert len(line.sent(LabelRequest)) == 1


def test_where_stops_take_hours_one_of_days_is_still_asked_about_while_it_lasts():
    line = Line(budget="10%")
    for _ in range(60):
        line.stop("fill", seconds=3600)
    line.play([(second, "fill", "failure", "E1") for second in range(100, 40_000, 100)])
    request = line.request(line.sent(Prediction)[-1])
    assert (request.query_probability, request.context["why"]["kind"]) == (1, "long-stop")


def test_a_frequent_code_that_nobody_has_answered_is_likelier_to_be_asked_about_than_a_rare_one():
    line = Line()
    line.stop("wash", "E10", label="wash / jam")
    for code in ["E10"] * 8 + ["E20"] * 8 + ["E30"]:
        line.stop("wash", code)
    predictor = line.stream._engine.model.predictor
    utility = {each.evidence.signal[1]: predictor.utility(each) for each in predictor.stop_store.recent.items}
    assert utility["E20"] > 4 * max(utility["E10"], utility["E30"])


@pytest.mark.parametrize("early", [0, 10])
def test_a_request_shows_the_speed_before_the_halt(early):
    line = Line(warm_up=1)
    line.stream.report("fill", "productive", moment(START + 30), speed=420)
    line.stream.report("fill", "productive", moment(START + 60 - early), speed=0)
    line.play([(60, "fill", "failure"), (120, "fill", "productive"), (140, "fill", "productive")])
    assert [request.context["speed"] for request in line.sent(LabelRequest)] == [420]


def test_the_last_stop_of_a_shift_can_be_asked_about():
    line = Line(budget="100%", shift="2", ask_above="10m")
    stops = [line.stop("wash"), line.stop("pack")]
    assert all(map(line.request, stops))


def test_a_label_that_comes_while_the_question_waits_does_not_change_its_chance():
    line = Line(ask_above="10m")
    line.play([(60, "fill", "failure"), (80, "wash", "tailback")])
    stop = line.sent(Prediction)[-1]
    line.label(stop.id, "fill / foam")
    line.play([(100, "fill", "productive"), (130, "wash", "productive")])
    assert (line.verdict(stop).duration_seconds, line.verdict(stop).query_probability) == (40, 0)


@cache
def plant():
    return record("brewery", 0, stops=700)


def test_choosing_the_questions_names_more_causes_and_books_more_minutes_than_asking_at_random():
    stops = Stops(plant().log, {"lead": plant().design.lead, "flow": plant().design.flow})
    auto, random = (
        Run(*np.mean([stops.run("5%", way, seed) for seed in range(4)], axis=0)) for way in ("auto", "random")
    )
    assert auto.cause > random.cause
    assert auto.misbooked < 0.85 * random.misbooked


def test_long_stops_are_likelier_to_be_asked_about_and_the_chances_add_up_to_the_requests():
    design, truth = plant().design, {k.replace("line-1", "s"): v.cause for k, v in plant().stops.items()}
    driver = Driver(lead=design.lead, flow=design.flow, budget="5%")
    driver.feed([event for event, _ in plant().log], truth)
    latest = {verdict.id: verdict for verdict in driver.sent(Verdict)}
    verdicts = [verdict for verdict in latest.values() if verdict.duration_seconds][10:]
    long, short = (
        [v.query_probability for v in verdicts if low < v.duration_seconds <= high]
        for low, high in [(300, 1e9), (0, 60)]
    )
    assert mean(long) > 2 * mean(short)
    asked = sum(verdict.request is not None for verdict in verdicts)
    assert asked <= 0.05 * 700
    assert asked == pytest.approx(sum(verdict.query_probability for verdict in verdicts), abs=12)


reports = st.tuples(
    st.sampled_from([0, 1, 8, 40, 110]),
    st.sampled_from([*MACHINES, "fill", "fill", "fill"]),
    st.sampled_from(["productive", "productive", "productive", "lack", "tailback", "failure", "planned"]),
    st.sampled_from([None, None, "E1", "E2"]),
)
labels = st.tuples(
    st.integers(0, 5), st.sampled_from(["wash", "wash / jam", "Belt 9 / jam", "fill / foam", None])
)
setups = st.fixed_dictionaries(
    {"lead": st.just("fill"), "warm_up": st.just(1), "budget": st.sampled_from(["30%", "100%"])},
    optional={"flow": st.just(FLOW), "ask_above": st.just("1m"), "shift": st.just("3")},
)


def play(script, setup, restart):
    driver, time = Driver(**setup), START
    for step in [*((0, machine, "productive", None) for machine in MACHINES), *script]:
        if len(step) == 4:
            time += step[0]
            driver.feed(
                [StateEvent(stream="s", timestamp=moment(time), machine=step[1], state=step[2], code=step[3])]
            )
        elif predictions := driver.sent(Prediction):
            with suppress(RefusedError):
                driver.label(predictions[-1 - step[0] % len(predictions)].id, step[1])
        if restart:
            driver.restart()
    driver.outputs += driver.engine.on_idle()
    return driver


ANSWERED_WHILE_IT_LASTS = [
    *((0, "fill", "lack", None), (8, "fill", "failure", None), (40, "depal", "productive", None)),
    *((0, "wash"), (48, "depal", "productive", None), (0, "fill", "productive", None)),
]


@settings(max_examples=8)
@example(ANSWERED_WHILE_IT_LASTS, {"lead": "fill", "warm_up": 1, "budget": "30%"})
@given(st.lists(reports | reports | labels, min_size=60, max_size=90), setups)
def test_restarts_change_nothing_on_a_line_and_nothing_is_certain(script, setup):
    whole, broken = play(script, setup, restart=False), play(script, setup, restart=True)
    first, second = ([o for o in each.outputs if not isinstance(o, Notice)] for each in (whole, broken))
    assert first == second
    assert whole.engine.status() == broken.engine.status()
    for prediction in whole.sent(Prediction):
        assert sum(prediction.probabilities.values()) == pytest.approx(1, abs=1e-5)
    requests = [request.id for request in whole.sent(LabelRequest)]
    assert len(requests) == len(set(requests))
    assert all(0 < request.query_probability <= 1 for request in whole.sent(LabelRequest))
