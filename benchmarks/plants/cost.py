"""The processor time of a stop, and the memory of many lines."""

import gc
import resource
import tempfile
import time
from itertools import count
from pathlib import Path
from random import Random

from river import forest

from benchmarks.output import show
from benchmarks.plants import STREAM, PlantLog, record
from benchmarks.plants.designs import random_design
from stream_al.config import StreamSettings
from stream_al.engine.storage.state_file import read_state
from stream_al.engines import Streams
from stream_al.inputs import Entry
from stream_al.lines.new_stop import NewStop
from stream_al.lines.source import LineSource
from stream_al.offline.replay.replay import replay

MACHINES, LINES, REPEATS = 15, 200, 2


def measure(seed: int) -> None:
    designs = (random_design(Random(f"buffers:design:{seed}"), more) for more in count())
    plant = record("buffers", seed, design=next(each for each in designs if len(each.machines) >= MACHINES))
    entries = [Entry(number, event, cause) for number, (event, cause) in enumerate(plant.log, 1)]
    bare = StreamSettings(lead=plant.design.lead, budget="5%")
    with_flow = StreamSettings(lead=plant.design.lead, budget="5%", flow=plant.design.flow)
    gc.freeze()  # The log is ours, so the collector's time on it is no cost of a stop.
    works = {
        "with --flow": lambda: replay(entries, lambda _: with_flow),
        "without a layout": lambda: replay(entries, lambda _: bare),
        "river forest": _river(plant, with_flow),
    }
    seconds = dict.fromkeys(works, float("inf"))
    for name in [*works] * REPEATS:
        started = time.process_time()
        works[name]()
        seconds[name] = min(seconds[name], time.process_time() - started)
    title = f"{len(plant.design.machines)} machines, {len(entries) / len(plant.stops):.0f} reports a stop"
    rows = [
        (name, 1000 * each / len(plant.stops), each / seconds["river forest"])
        for name, each in seconds.items()
    ]
    show(title, ("run", "ms a stop", "against river"), rows)

    with tempfile.TemporaryDirectory() as folder:
        replay(entries, lambda _: with_flow, state=Path(folder))
        records = read_state(Path(folder))[STREAM]
    streams = Streams(lambda _: with_flow)
    for number in range(LINES):
        streams.restore(f"line-{number}", records)
        streams.engine(f"line-{number}").status()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Peak memory of this process with {LINES} such lines restored: {peak:.0f} MiB\n")


def _river(plant: PlantLog, settings: StreamSettings):
    """It is given the stops' features, predicts each stop, and learns every twentieth."""
    line = LineSource(STREAM, settings)
    news = (each for event, _ in plant.log for each in line.observe(event))
    stops = [
        (each.features, plant.stops[each.id].cause)
        for each in news
        if isinstance(each, NewStop) and each.id in plant.stops
    ]

    def work() -> None:
        model = forest.ARFClassifier(seed=0)
        for number, (features, cause) in enumerate(stops):
            model.predict_proba_one(features)
            if number % 20 == 0:
                model.learn_one(features, cause)

    return work
