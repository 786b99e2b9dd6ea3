import hashlib
import json
import shlex
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice, takewhile
from random import Random

import pytest

from benchmarks.plants import FAMILIES, START, STREAM, record
from stream_al.cli import main
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.errors import StreamALError
from stream_al.messages import Verdict
from stream_al.offline.simulation import LineSettings, Oracle, simulate
from stream_al.offline.simulation.plant.brewery import BREWERY
from stream_al.offline.simulation.plant.design import Design, Fault, Incident

recorded = cache(lambda family, seed=0: record(family, seed, 250))


def reports(count, seed=0, **options):
    return list(islice(simulate(LineSettings(plant=True, **options), seed=seed, start=START), count))


def lead_halts(monkeypatch, family, *faults):
    """The state and the place at fault of each of the lead's halts, after these (place, start, seconds)."""
    incidents = [Incident(start, Fault(place, "x", 1, 1), seconds, True) for place, start, seconds in faults]
    incidents += [Incident(time, Fault("depal", "x", 1, 1), 500) for time in (5000, 9000, 9999)]
    monkeypatch.setattr(Design, "incidents", lambda *_: iter(incidents))
    changes = takewhile(lambda c: c.time < 5000, FAMILIES[family].changes(BREWERY, Random(0)))
    return [(c.state, c.origin.place) for c in changes if c.place == "fill" and c.origin]


@pytest.mark.parametrize("family", ["buffers", "waves", "crates"])
class TestEveryKindOfPhysics:
    def test_a_long_fault_reaches_the_lead_and_a_short_one_does_not(self, monkeypatch, family):
        assert set(lead_halts(monkeypatch, family, ("belt 1", 100, 400))) == {("lack", "belt 1")}
        assert set(lead_halts(monkeypatch, family, ("belt 3", 100, 600))) == {("tailback", "belt 3")}
        assert lead_halts(monkeypatch, family, ("pal", 100, 10)) == []

    def test_one_failed_twin_stops_the_lead_again_and_again(self, monkeypatch, family):
        halts = lead_halts(monkeypatch, family, ("label2", 100, 1500))
        assert set(halts) == {("tailback", "label2")}
        assert len(halts) > 5

    def test_the_crate_washer_stops_the_lead_through_the_loop(self, monkeypatch, family):
        assert {place for _, place in lead_halts(monkeypatch, family, ("cratewash", 100, 900))} == {
            "cratewash"
        }

    def test_a_second_fault_takes_over_a_stop(self, monkeypatch, family):
        halts = lead_halts(monkeypatch, family, ("belt 2", 100, 300), ("fill", 350, 600))
        assert halts[:2] == [("tailback", "belt 2"), ("failure", "fill")]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_truth_fits_the_stops_that_the_engine_finds(family):
    plant = recorded(family)
    engine = new_engine(STREAM, StreamSettings(lead=plant.design.lead), explain=False, persistent=False)
    results = [*engine.observe([event for event, _ in plant.log]), engine.on_idle()]
    verdicts = {out.id: out for outputs in results for out in outputs if isinstance(out, Verdict)}
    assert list(verdicts) == list(plant.stops)
    for case_id, stop in plant.stops.items():
        assert sum(stop.seconds.values()) == pytest.approx(verdicts[case_id].duration_seconds, abs=2)
        assert next(iter(stop.seconds)) == stop.cause
    assert any(len(stop.seconds) > 1 for stop in plant.stops.values())


@pytest.mark.parametrize("family", FAMILIES)
def test_silent_places_cause_stops_and_never_report(family):
    plant = recorded(family)
    places = Counter(stop.cause.split(" / ")[0] for stop in plant.stops.values())
    assert 0.08 < sum(places[place] for place in plant.design.silent) / places.total() < 0.4
    assert {event.machine for event, _ in plant.log} == set(plant.design.machines)
    assert len({event.product for event, _ in plant.log if event.product}) > 1


def test_the_seed_picks_the_habits():
    def never_report_tailback(seed):
        told = {event.machine for event, _ in reports(3000, seed, misnamed=0) if event.state == "tailback"}
        return frozenset(BREWERY.machines) - told

    found = [never_report_tailback(seed) for seed in range(4)]
    assert {len(machines) for machines in found} <= {1, 2}
    assert len(set(found)) > 1


def test_the_benchmark_runs_the_plant_of_simulate():
    assert recorded("brewery").log[:2000] == reports(2000) != reports(2000, seed=1)


def test_drift_changes_the_plant_from_that_stop_on():
    steady, drifting = reports(8000, misnamed=0), reports(8000, misnamed=0, drift_at=50)
    turn = [place for place, (_, cause) in enumerate(steady) if cause][49]
    assert steady[:turn] == drifting[:turn]
    assert [cause for _, cause in steady if cause] != [cause for _, cause in drifting if cause]
    told = {(e.machine, e.state) for e, _ in drifting[turn + 50 :]}
    assert {("wash", "other"), ("pack", "other")} <= told


def test_a_wrong_operator_names_another_cause_of_the_plant():
    oracle = replace(Oracle(1, seed=0), causes=LineSettings(plant=True).causes)
    answers = {oracle.answer(str(number), "fill / foam") for number in range(500)}
    assert answers == set(BREWERY.causes) - {"fill / foam"}


def test_the_plain_chain_stays_as_it_was_released(tmp_path):
    assert main(["simulate", "--stops", "50", "--output", str(tmp_path / "line.csv")]) == 0
    assert hashlib.sha256((tmp_path / "line.csv").read_bytes()).hexdigest()[:16] == "f2ad95ded4b3f5d3"


@pytest.mark.parametrize("name", ["plant.csv", "plant.jsonl"])
def test_the_printed_command_learns_the_plant(tmp_path, capsys, name):
    assert main(["simulate", "--plant", "--stops", "60", "--output", str(tmp_path / name)]) == 0
    command = shlex.split(capsys.readouterr().err.partition("stream-al ")[2])
    assert command.count("--flow") == 2
    assert main([*command, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["cases"], report["rejected"], report["unlabelled"]) == (60, 0, 0)
    assert all(word in (tmp_path / name).read_text() for word in ("code", "pils-050", " / "))


def test_a_worn_part_fails_far_more_often_until_its_repair():
    reports = simulate(LineSettings(plant=True, repair_after="2d"), seed=1, start=START)
    reports = takewhile(lambda report: (report[0].timestamp - START).days < 4, reports)
    stops = Counter(
        (event.timestamp - START).days // 2 for event, cause in reports if cause == "pack / gripper"
    )
    assert stops[0] > 3 * stops[1] > 0
    with pytest.raises(StreamALError, match="needs --plant"):
        simulate(LineSettings(repair_after="3d"), seed=1, start=START)
