"""Processor time and memory, on one core, each as a ratio to something measured in the same run."""

import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from time import process_time

import numpy as np
from river.forest import ARFClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.output import show
from benchmarks.peers import FOREST, NEIGHBOURS, PEERS
from benchmarks.tables import Table, replay_seconds, settings
from stream_al.engine.engine import Engine
from stream_al.engines import new_engine
from stream_al.learners.base import NO_HINT, Example, Rows
from stream_al.messages import Label, LabelRequest, Prediction
from stream_al.offline.noisy_labels import falsify
from stream_al.selection.base import Candidate

LABELS, BATCH, BATCHES = 500, 256, 20
GAUGES, EER_LABELS = 11, 100
RULE_CASES = 5000
AT_CAP = 2000  # Cases that fill the model, at the 30% budget of the soak.


def replays(paths: Sequence[Path], tables: Sequence[Table]) -> None:
    ours, *peers = np.sum(list(map(_replays, paths, tables)), 0)
    rows = [(name, ours, its, its / ours) for name, its in zip((FOREST, NEIGHBOURS), peers, strict=True)]
    show("Replay of all tables", ("peer", "stream-al, s", "the peer, s", "times as fast"), rows)


def measure() -> None:
    table = Table("", *make_classification(11 * AT_CAP, 20, n_informative=10, n_classes=4, random_state=0))
    batched, river = _per_case(table)
    boxes = (table.features[:, :2] > 0) @ [1, 2]  # Classes for which the kernel keeps its forest.
    boxed, boxed_river = _per_case(Table("", table.features, boxes))
    closed, refitted = _eer(table)
    rounds = [[_with_rule_labels(table, rule) for rule in (True, False)] for _ in range(5)]
    with_rule, without_rule = np.median(rounds, 0)
    (early, early_peak, _), (late, late_peak, pause) = _soak(table)
    show(
        "Times",
        ("what", "stream-al", "compared with", "unit"),
        [
            ("predict and select in batches; river forest", batched * 1e6, river * 1e6, "µs a case"),
            ("likewise, on classes that suit trees", boxed * 1e6, boxed_river * 1e6, "µs a case"),
            ("`eer` in closed form; refitting a 10-tree forest", closed * 1e3, refitted * 1e3, "ms a case"),
            ("full model, ten times the cases; the first tenth", late * 1e6, early * 1e6, "µs a case"),
            ("peak memory, likewise", late_peak / 1e6, early_peak / 1e6, "MB"),
            ("a rule's label for each case; none", with_rule * 1e3, without_rule * 1e3, "ms a case"),
            ("longest pause for a label", pause, "", "s"),
        ],
    )
    show(
        "Ratios",
        ("figure", "measured"),
        [
            ("batches, times as fast as river forest", river / batched),
            ("likewise, on classes that suit trees", boxed_river / boxed),
            ("`eer`, times as fast as refitting", refitted / closed),
            ("time a case, after ten times the cases", late / early),
            ("peak memory, after ten times the cases", late_peak / early_peak),
        ],
    )


def _time(work: Callable[[], object]) -> float:
    started = process_time()
    work()
    return process_time() - started


def _replays(path: Path, table: Table) -> tuple[float, float, float]:
    """Ours runs before, between and after the peers, so that a change in the machine's speed meets all."""
    ours, peers = [replay_seconds(path, 0)], []
    for name in (FOREST, NEIGHBOURS):
        peers.append(_time(partial(PEERS[name], table, 0)))
        ours.append(replay_seconds(path, 0))
    return float(np.mean(ours)), *peers


def _rows(table: Table, first: int, count: int) -> Rows:
    numbers = np.arange(first, first + count)
    return Rows(table.features[numbers], numbers, np.full(count, NO_HINT))


def _taught(table: Table, labels: int) -> Engine:
    engine = new_engine("speed", settings(0))
    examples = [Example(n, table.features[n], int(table.labels[n])) for n in range(labels)]
    engine._state.predictor.learner.fit(examples, _rows(table, 0, 1000))
    return engine


def _per_case(table: Table) -> tuple[float, float]:
    """The learner and the coin, against the forest's prediction alone. Each takes its best batch."""
    engine, peer = _taught(table, LABELS), ARFClassifier(seed=0)
    for row, label in zip(table.features[:LABELS].tolist(), table.labels.tolist(), strict=False):
        peer.learn_one(dict(enumerate(row)), label)

    def decide(rows: Rows) -> None:
        scores = engine._state.predictor.learner.predict(rows, 4)
        each = rows.numbers.tolist(), rows.features, scores.probabilities.tolist(), scores.utility.tolist()
        for number, row, chances, utility in zip(*each, strict=True):
            engine._state.requester.coin.flip(
                Candidate(str(number), number, None, row, NO_HINT, chances, utility), engine._state.predictor
            )

    ours, theirs = [], []
    for batch in range(BATCHES):
        rows = _rows(table, LABELS + batch * BATCH, BATCH)
        named = [dict(enumerate(row)) for row in rows.features.tolist()]
        ours.append(_time(partial(decide, rows)))
        theirs.append(_time(partial(list, map(peer.predict_proba_one, named))))
    return min(ours) / BATCH, min(theirs) / BATCH


def _eer(table: Table) -> tuple[float, float]:
    """What one case costs: the gauge pool's probabilities after each label that each of them might get."""
    learner, pool = _taught(table, EER_LABELS)._state.predictor.learner, _rows(table, EER_LABELS, GAUGES)

    def closed() -> None:
        learner.predict(pool, 4)
        learner.imagine(pool, pool, 4, np.ones(GAUGES))

    def refitted() -> None:
        for row in pool.features:
            for label in range(4):
                known = np.vstack([table.features[:EER_LABELS], row]), [*table.labels[:EER_LABELS], label]
                RandomForestClassifier(10, random_state=0).fit(*known).predict_proba(pool.features)

    return min(_time(closed) for _ in range(3)), min(_time(refitted) for _ in range(3))


def _with_rule_labels(table: Table, rule: bool) -> float:
    """Time a case, where people answer the requests and a rule, wrong one time in five, labels each case."""
    engine, truth = new_engine("rule", settings(0), explain=False), table.labels[:RULE_CASES]
    events = [entry.event for entry in islice(table.entries(), RULE_CASES)]
    ruled, started = falsify(truth, 0.2), process_time()
    for number, outputs in enumerate(engine.observe(events)):
        assert not isinstance(outputs, Exception)
        prediction = next(output for output in outputs if isinstance(output, Prediction))
        if rule:
            engine.label(Label(id=prediction.id, label=str(ruled[number]), source="rule"))
        if prediction.asked:
            engine.label(Label(id=prediction.id, label=str(truth[number])))
    return (process_time() - started) / RULE_CASES


def _soak(table: Table) -> list[tuple[float, int, float]]:
    """Time a case, peak memory and longest pause, over the first tenth and all of the cases past the cap."""
    engine, events = (
        new_engine("soak", settings(0, budget="30%"), explain=False),
        [e.event for e in table.entries()],
    )

    def run(first: int, last: int) -> float:
        pause = 0.0
        for number, outputs in enumerate(engine.observe(events[first:last]), first):
            assert not isinstance(outputs, Exception)
            for request in (output for output in outputs if isinstance(output, LabelRequest)):
                label = Label(id=request.id, label=str(table.labels[number]))
                pause = max(pause, _time(partial(engine.label, label)))
            if number % BATCH == 0:
                engine.changes()
        return pause

    tracemalloc.start()
    run(0, AT_CAP)
    started, pause, figures = process_time(), 0.0, []
    for first, last in ((AT_CAP, 2 * AT_CAP), (2 * AT_CAP, 11 * AT_CAP)):
        pause = max(pause, run(first, last))
        figures.append(
            ((process_time() - started) / (last - AT_CAP), tracemalloc.get_traced_memory()[1], pause)
        )
    tracemalloc.stop()
    return figures
