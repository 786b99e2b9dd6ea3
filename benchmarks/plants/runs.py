"""One line's stops, played to the engine and to a plain forest, and how well each names them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction import DictVectorizer

from benchmarks.plants import STREAM
from stream_al.config import StreamSettings
from stream_al.engines import new_engine
from stream_al.inputs import Entry
from stream_al.lines.evidence import HALTED_AT, RESTARTED, START, STATE
from stream_al.messages import Label, LabelRequest, Prediction, StateEvent, Verdict
from stream_al.names import split_cause
from stream_al.offline.studies.case_reader import CaseReader

Log = Iterable[tuple[StateEvent, str | None]]  # A report that stops the lead has the cause.


class Run(NamedTuple):
    """The shares of right answers are of the later half of the stops."""

    labels: int
    place: float
    cause: float
    misbooked: float  # Half the summed difference between booked and true minutes, over all minutes.
    at_once: float = np.nan  # The share of all first predictions with the right cause.


class Stops:
    """They do not depend on labels, so they are traced once for all runs."""

    def __init__(
        self, log: Log, settings: Mapping[str, Any], seconds: Iterable[Mapping[str, float]] | None = None
    ) -> None:
        """`seconds` has each stop's by cause. Without it, a stop has one cause throughout."""
        self._settings, reader = settings, CaseReader(STREAM, StreamSettings(**settings))
        for number, (event, cause) in enumerate(log):
            reader.take(Entry(number, event, cause))
        self.causes, self.news, self.evidence, self._rows, self._lengths = {}, [], [], [], []
        for stop, cause, _ in reader.finish():
            end = reader.ends.get(stop.id, [None])[-1]
            if (length := end.duration if end else stop.duration) is not None:
                stop.context, self.causes[stop.id] = None, cause
                self.news += [stop, end] if end else [stop]
                evidence = stop.evidence.ended(length, end.course) if end else stop.evidence
                self._rows.append(reader.features(stop) | _plain(evidence))
                self.evidence.append(evidence)
                self._lengths.append(length)
        self.seconds = Counter[str]()
        for each in seconds or (
            {cause: s} for cause, s in zip(self.causes.values(), self._lengths, strict=True)
        ):
            self.seconds.update(each)

    def settings(self, **more: Any) -> StreamSettings:
        return StreamSettings(**self._settings, **more)

    def play(self, budget: str, **settings: Any) -> tuple[list[Prediction], list[Verdict]]:
        """Each stop's prediction and last verdict. Each request is answered at once, and rightly."""
        options = self.settings(budget=budget, **settings)
        engine, predictions, verdicts = new_engine(STREAM, options, explain=False, persistent=False), [], {}
        for outputs in engine.observe(self.news):
            for output in (outputs := list(outputs)):
                if isinstance(output, LabelRequest):
                    outputs += engine.label(Label(stream=STREAM, id=output.id, label=self.causes[output.id]))
                elif isinstance(output, Prediction):
                    predictions.append(output)
                elif isinstance(output, Verdict):
                    verdicts[output.id] = output
        return predictions, list(verdicts.values())

    def run(self, budget: str = "5%", selector: str = "auto", seed: int = 0) -> Run:
        warm_up = {"warm_up": 0} if budget == "0%" else {}
        predictions, verdicts = self.play(budget, selector=selector, seed=seed, **warm_up)
        booked = Counter[str]()
        for verdict in verdicts:
            whole = verdict.source == "human", verdict.label, verdict.probabilities, verdict.duration_seconds
            parts = [
                (part.answered, part.label, part.probabilities, part.seconds) for part in verdict.parts or ()
            ]
            for answered, label, chances, seconds in parts or [whole]:
                booked.update(
                    {cause: p * seconds for cause, p in ({label: 1} if answered else chances).items()}
                )
        labels = sum(verdict.source == "human" for verdict in verdicts)
        at_once = np.mean([each.label == self.causes[each.id] for each in predictions])
        return Run(labels, *self._scores([verdict.label for verdict in verdicts], booked), at_once)

    def forest(self, labels: int, seed: int = 0) -> Run:
        """Extra trees with random labels. They have all of them before they judge the first stop."""
        rows = [{name: value for name, value in row.items() if value is not None} for row in self._rows]
        features, truth = DictVectorizer(sparse=False).fit_transform(rows), np.array([*self.causes.values()])
        asked = np.random.default_rng(seed).choice(len(truth), labels, replace=False)
        trees = ExtraTreesClassifier(100, random_state=seed).fit(features[asked], truth[asked])
        chances = trees.predict_proba(features)
        chances[asked] = truth[asked, None] == trees.classes_
        booked = Counter(dict(zip(trees.classes_, self._lengths @ chances, strict=True)))
        return Run(labels, *self._scores(trees.classes_[chances.argmax(1)], booked))

    def _scores(self, named: Sequence[str | None], booked: Counter[str]) -> tuple[float, float, float]:
        late = list(zip(named, self.causes.values(), strict=True))[len(named) // 2 :]
        booked[""] = sum(self._lengths) - booked.total()  # What is not explained is misbooked too.
        apart = sum(abs(booked[cause] - self.seconds[cause]) for cause in booked.keys() | self.seconds.keys())
        place = np.mean([split_cause(ours or "")[0] == split_cause(true)[0] for ours, true in late])
        return place, np.mean([ours == true for ours, true in late]), apart / 2 / self.seconds.total()


def _plain(evidence) -> dict[str, float]:
    """So that the forest lacks nothing that we have: each machine's state and times."""
    columns = {"state": STATE, "start": START, "halted": HALTED_AT, "restarted": RESTARTED}
    rows = zip(evidence.places, np.arcsinh(evidence.table.astype(float)).tolist(), strict=True)
    return {f"{place}.{name}": row[column] for place, row in rows for name, column in columns.items()}
