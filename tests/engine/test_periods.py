"""The lead's periods, as verdicts and the status carry them."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al.config import StreamSettings
from stream_al.engine.storage.state_file import merged
from stream_al.engines import Streams
from stream_al.lines.periods import MOST_PERIODS
from stream_al.messages import Prediction, StateEvent, Verdict, moment

START = 1_772_431_200
KINDS = {"productive": "productive", "planned": "planned", "failure": "halted", "lack": "halted"}


def report(seconds, state, machine="fill", **more):
    return StateEvent(stream="s", timestamp=moment(START + seconds), machine=machine, state=state, **more)


def streams(**more):
    return Streams(lambda _: StreamSettings(lead="fill", **more))


def observe(engine, events):
    return [output for outputs in engine.observe(events) for output in outputs]


def totals(outputs, status):
    verdicts = {output.id: output for output in outputs if isinstance(output, Verdict)}
    carried = [*(verdict.periods or [] for verdict in verdicts.values()), status.periods]
    assert max(map(len, carried)) <= MOST_PERIODS
    seconds = Counter()
    for period in (period for periods in carried for period in periods):
        seconds[period.state] += ((period.end or status.timestamp) - period.start).total_seconds()
    return +seconds


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True, note_method_calls=False), st.sampled_from([0, 60, 10_000]))
def test_the_periods_add_up_to_the_leads_time_across_a_restore(random, min_stop):
    events, expected, time = [], Counter(), 0
    for _ in range(300):
        state, seconds = random.choice([*KINDS, "productive", "unknown"]), random.randint(1, 100)
        events += [report(time, state), report(time + seconds, "productive", "wash")]
        expected[KINDS.get(state)] += seconds
        time += seconds
    del expected[None]
    one, other, cut = streams(min_stop=min_stop), streams(min_stop=min_stop), random.randrange(600)
    outputs = observe(one.engine("s"), events[:cut])
    other.restore("s", merged({}, one.save("s")))
    outputs += observe(other.engine("s"), events[cut:])
    assert totals(outputs, other.engine("s").status()) == pytest.approx(expected, abs=0.01)


def test_a_period_ends_where_the_product_changes():
    events = [
        report(0, "productive", product="pils"),
        report(5, "productive", "wash", product="stout"),
        report(50, None, product="ale"),
        report(100, "failure"),
        report(150, "failure", "wash"),
    ]
    (verdict,) = (output for output in observe(streams().engine("s"), events) if isinstance(output, Verdict))
    assert [(p.product, (p.end - p.start).seconds) for p in verdict.periods] == [("pils", 50), ("ale", 50)]


def by_product(engine):
    status, seconds = engine.status(), Counter()
    for period in status.periods:
        if period.state == "productive":
            seconds[period.product] += round(
                ((period.end or status.timestamp) - period.start).total_seconds()
            )
    return +seconds


@pytest.mark.parametrize(("products", "pauses"), [(2, 40), (7, 3), (90, 1)])
def test_many_periods_without_a_stop_keep_their_products(products, pauses):
    events = []
    for number in range(products * pauses):
        events += (
            report(100 * number, "productive", product=f"p{number // pauses}"),
            report(100 * number + 60, "planned"),
        )
    engine = streams().engine("s")
    observe(engine, [report(0, "productive", "wash"), *events])
    assert by_product(engine) == {f"p{number}": 60 * pauses for number in range(products)}


def test_if_the_lead_names_no_product_it_is_that_of_most_machines_as_for_a_stop():
    events = [report(0, "productive"), *(report(0, "productive", name, product="pils") for name in "abc")]
    events += [report(30 * (n + 1), "productive", name, product="ale") for n, name in enumerate("abc")]
    engine = streams().engine("s")
    observe(engine, [*events, report(100, "planned")])
    assert by_product(engine) == {"pils": 60, "ale": 40}


def test_the_time_between_an_imported_file_and_the_live_line_is_not_counted():
    recorded, live = streams(), streams()
    observe(recorded.engine("s"), [report(0, "productive"), report(60, "productive", "wash")])
    live.replace("s", merged({}, recorded.save("s")))
    later = [report(90_000, "productive", "wash"), report(90_000, "productive"), report(90_030, "planned")]
    outputs = observe(live.engine("s"), later)
    assert totals(outputs, live.engine("s").status()) == {"productive": 90}


def test_a_stop_that_is_not_asked_about_has_a_timeline_and_loses_minutes_while_it_runs():
    engine = streams(budget="0%", warm_up=0, machines="wash,fill").engine("s")
    events = [report(0, "productive"), report(1, "failure", "wash"), report(60, "lack")]
    events += [report(seconds, "failure", "wash") for seconds in range(120, 661, 60)]
    (prediction,) = (output for output in observe(engine, events) if isinstance(output, Prediction))
    assert [machine["name"] for machine in prediction.context["machines"]] == ["wash", "fill"]
    assert engine.model.lost_minutes() == {("wash", ""): 10}
