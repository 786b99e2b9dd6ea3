import math
from dataclasses import replace

from fastapi.testclient import TestClient

from stream_al import health, limits
from stream_al.messages import Comparison, Estimate
from stream_al.metrics import Metrics, WorkCounts
from stream_al.web.monitoring import monitoring_app
from tests.engine.driving import Driver


def test_a_stuck_service_is_unhealthy_but_one_that_waits_is_only_unready(monkeypatch):
    state = health.Health()
    client = TestClient(monitoring_app(state, Metrics()))

    def codes():
        return client.get("/healthz").status_code, client.get("/readyz").status_code

    assert codes() == (200, 503)
    state.waiting_for = None
    assert codes() == (200, 200)
    monkeypatch.setattr(health, "STUCK_SECONDS", 0)
    assert codes() == (503, 503)
    assert "stuck" in client.get("/healthz").text


def test_streams_past_the_cap_share_one_label(monkeypatch):
    monkeypatch.setattr(limits, "METRIC_STREAMS", 2)
    metrics = Metrics()
    for name in ["a", 'b"\n}', "c", "d"]:
        metrics.count(name, WorkCounts(events=1))
    value = metrics.registry.get_sample_value
    assert [value("stream_al_events_total", {"stream": name}) for name in ('b"\n}', "c", "(other)")] == [
        1,
        None,
        2,
    ]


def test_a_silent_machine_shows_until_the_stream_moves_to_another_instance():
    metrics, labels = Metrics(), {"stream": "s", "machine": "wash"}
    metrics.show(Driver().engine.status(), {"wash": 900})
    assert metrics.registry.get_sample_value("stream_al_machine_silence_seconds", labels) == 900
    metrics.hide("s")
    assert metrics.registry.get_sample_value("stream_al_machine_silence_seconds", labels) is None


def test_a_lines_accuracy_stands_beside_the_label_free_one_once_it_is_known():
    metrics, status = Metrics(), Driver().engine.status()

    def shown(guess, level, end=""):
        labels = {"stream": "s", "guess": guess, "level": level}
        return metrics.registry.get_sample_value(f"stream_al_compared_accuracy{end}", labels)

    metrics.show(status, {})
    assert shown("model", "place") is None
    figures = {"cause": 0.8, "place": 0.9, "baseline_cause": 0.1, "baseline_place": 0.7}
    comparison = Comparison(**{k: Estimate(accuracy=v, low=v / 2, high=0.9) for k, v in figures.items()})
    metrics.show(replace(status, recent_comparison=Comparison(**dict.fromkeys(figures, status.estimate))), {})
    assert math.isnan(shown("model", "place"))
    assert math.isnan(metrics.registry.get_sample_value("stream_al_estimated_accuracy", {"stream": "s"}))
    metrics.show(replace(status, recent_comparison=comparison), {})
    assert [shown(g, level) for g in ("model", "label-free") for level in ("cause", "place")] == [
        *figures.values()
    ]
    assert (shown("label-free", "place", "_low"), shown("label-free", "place", "_high")) == (0.35, 0.9)


def test_lost_minutes_name_only_the_largest_causes_of_the_moment():
    metrics = Metrics()
    metrics.show_last_day("line", {("gone", ""): 99}, None)
    metrics.show_last_day("line", {("wash", f"reason {n}"): n for n in range(1, 14)}, 0.8)
    assert metrics.registry.get_sample_value("stream_al_availability_ratio", {"stream": "line"}) == 0.8
    (family,) = (each for each in metrics.registry.collect() if each.name == "stream_al_lost_seconds")
    shown = {
        (sample.labels["place"], sample.labels["reason"]): sample.value / 60 for sample in family.samples
    }
    assert shown == {("wash", f"reason {n}"): n for n in range(4, 14)} | {("(other)", ""): 6}
