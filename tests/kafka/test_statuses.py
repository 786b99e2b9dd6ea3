from types import SimpleNamespace

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.engine.storage.records import SavedSection
from stream_al.engines import new_engine
from stream_al.kafka.statuses import Statuses
from stream_al.metrics import Metrics
from tests.tools import eventually


def test_a_service_without_news_repeats_one_status_so_that_consoles_know_it_runs():
    engines = {name: new_engine(name, StreamSettings()) for name in ("one", "two")}
    statuses, written = Statuses(SimpleNamespace(engines=engines), Metrics()), []
    slot = SimpleNamespace(doubts=SavedSection("doubts/", {}))
    statuses.touch(engines)
    for second in range(100, 101 + 3 * limits.HEARTBEAT_SECONDS):
        statuses.publish(second, SimpleNamespace(publish=written.extend), lambda _: slot)
    assert len(written) == len(engines) + 3


def test_doubts_outlast_a_restart_without_being_worked_out_again_and_follow_the_next_label(plant):
    service = plant.start("--budget", "0%", "--warm-up", 0).ready()
    plant.send("events", plant.rows(80))
    labels = [{"stream": "oven", "id": case, "label": label} for (_, case), label in plant.truth.items()]
    right = labels[-1]
    wrong = right | {"label": next(each["label"] for each in labels if each["label"] != right["label"])}
    plant.send("labels", [*labels[:-1], wrong])
    eventually(lambda: plant.status("oven").get("labels") == 80)
    doubted = plant.status("oven")["doubted"]
    assert wrong["id"] in [each["id"] for each in doubted]
    service.stop()

    patch = """
        from stream_al.engine.message_builder import MessageBuilder
        MessageBuilder.doubted_labels = lambda self: []
    """
    plant.start_patched(patch).ready()
    plant.send("events", plant.rows(1))
    eventually(lambda: plant.status("oven")["cases"] == 81)
    assert plant.status("oven")["doubted"] == doubted
    plant.send("labels", [right])
    eventually(lambda: not plant.status("oven")["doubted"])
