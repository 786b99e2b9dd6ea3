"""The engine on a data set, whose labels answer each request at once."""

from collections.abc import Iterator, Sequence
from itertools import islice

from stream_al.config import Shifts, StreamSettings
from stream_al.engine.case import CaseEnd, NewCase
from stream_al.engines import new_engine
from stream_al.errors import RefusedError
from stream_al.messages import Label, LabelRequest, Output, Prediction
from stream_al.names import same_name
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.trials import MakeLearner


def in_shifts(settings: StreamSettings, size: int, strategy: str) -> StreamSettings:
    update = {"shift": Shifts(cases=size), "shift_strategy": strategy}
    return settings.model_copy(update=update | {"recent_cases": max(settings.recent_cases, size)})


class EngineRun:
    def __init__(self, data: Dataset, settings: StreamSettings, make: MakeLearner) -> None:
        self.predictions: list[Prediction] = []
        self.labels = self.right = 0
        self._data, self._truth = data, dict[str, str]()
        learner = make(seed=settings.seed)
        self._engine = new_engine(data.stream, settings, learner=learner, explain=False, persistent=False)

    def play(self) -> Iterator[int]:
        """Yields after each case how many have passed. A case that the engine refuses counts as wrong."""
        cases, ends = self._data.cases, self._data.ends
        # The question about a stop may wait for its end.
        steps: list[list[NewCase | CaseEnd]] = [[case, *ends.get(case.id or "", ())] for case in cases]
        results = self._engine.observe([item for step in steps for item in step])
        for passed, (step, truth) in enumerate(zip(steps, self._data.answers, strict=True), 1):
            for outputs in islice(results, len(step)):
                if not isinstance(outputs, RefusedError):
                    self._follow(outputs, truth)
            if passed == len(self._data):
                self._follow(self._engine.on_idle(), truth)
            yield passed

    def accuracy(self, test: Dataset) -> float:
        return 1 - sum(self.mistakes(test)) / len(test)

    def mistakes(self, test: Dataset) -> list[bool]:
        """Of the model as it is now, on cases that it does not learn from."""
        predicted = [prediction.label for prediction in self._engine.predict(test.cases)]
        return [not same_name(*pair) for pair in zip(predicted, test.answers, strict=True)]

    def _follow(self, outputs: Sequence[Output], truth: str) -> None:
        for output in outputs:
            if isinstance(output, Prediction):
                self.predictions.append(output)
                self._truth[output.id] = truth
                self.right += same_name(output.label, truth)
            elif isinstance(output, LabelRequest):
                self._engine.label(Label(stream=output.stream, id=output.id, label=self._truth[output.id]))
                self.labels += 1
