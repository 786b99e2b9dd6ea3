"""The engine for Python programs."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from hashlib import blake2b
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from stream_al.config import StreamSettings, first_problem
from stream_al.engine.storage.state_file import FILE_NAME, merged, read_state, write_state
from stream_al.engines import Streams
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs.events.shapes import read_parts, with_reason
from stream_al.inputs.values.basic import name as read_name
from stream_al.inputs.values.python import plain, python_features
from stream_al.learners.adapters.objects import adapt
from stream_al.lines.model import as_line
from stream_al.lines.sisters import lessons_of
from stream_al.messages import (
    DEFAULT_STREAM,
    FeatureEvent,
    Label,
    LabelSource,
    Notice,
    Output,
    Prediction,
    Published,
    State,
    StateEvent,
    Status,
    adapter,
    to_json,
)
from stream_al.rows.source import row_case

Input = TypeVar("Input", FeatureEvent, StateEvent, Label)


class Stream:
    """One stream's model, budget and open requests. Methods return the messages that the service would send.

    The settings are those of the commands, such as `budget="5%"` or `lead="fill"`.
    Input that cannot be used raises a StreamALError and changes nothing.

    >>> from stream_al import LabelRequest
    >>> stream = Stream(budget=0.2)
    >>> for heat in [181, 240, 179, 236, 185, 244] * 5:
    ...     for message in stream.row({"heat": heat}):
    ...         if isinstance(message, LabelRequest):
    ...             _ = stream.label(message.id, "burnt" if heat > 200 else "good")
    >>> stream.predict({"heat": 250}).label
    'burnt'
    """

    def __init__(self, name: str = DEFAULT_STREAM, **settings: Any) -> None:
        """`learner` may also be a classifier or pipeline of river or scikit-learn, and `costs` a dict."""
        if "costs" in settings:
            if "cost" in settings:
                raise StreamALError("give costs or cost, not both: they are one setting")
            settings["cost"] = settings.pop("costs") or ()
        for key, value in settings.items():
            if isinstance(value, timedelta):
                settings[key] = value.total_seconds()
        estimator = None
        if not isinstance(learner := settings.get("learner", ""), str) and learner is not None:
            estimator, settings["learner"] = learner, type(learner).__name__
        try:
            self._settings = chosen = StreamSettings(**settings)
        except ValidationError as error:
            path, problem = first_problem(error)
            raise StreamALError(": ".join([*path[:1], problem])) from None
        own = None if estimator is None else partial(adapt, estimator, chosen.max_labels, chosen.seed)
        if not chosen.classes and (parameter := _parameter_by_class(estimator)):
            warnings.warn(
                f"the learner's {parameter} may reach the wrong classes: it sees them as 0, 1, ... in the "
                "order of their first labels. Give `classes` to fix that order, or use `costs`",
                stacklevel=2,
            )
        self._name, self._streams = name, Streams(lambda _: chosen, new_learner=own)
        self._records: dict[str, bytes] = {}
        self._engine = self._streams.engine(name)
        self._hand_over(self._engine.check_settings())

    @classmethod
    def load(cls, path: str | PathLike[str], name: str = DEFAULT_STREAM, **settings: Any) -> Self:
        """Go on from `save`, from `stream-al state export`, or from the folder of `replay --state`."""
        state, stream = read_state(Path(path)), cls(name, **settings)
        if name not in state:
            raise StreamALError(f"{path} has no stream {name!r}, only: {', '.join(state)}")
        stream._streams.restore(name, state[name])
        stream._records, stream._engine = state[name], stream._streams.engine(name)
        return stream

    def row(
        self, features: Mapping[Any, Any], *, id: str | None = None, timestamp: datetime | None = None
    ) -> list[Published]:
        """Predict one row, and perhaps ask about it."""
        event = self._checked(FeatureEvent, id=id, timestamp=timestamp, features={})
        event.features = python_features(features)
        return self._observe(event)

    def predict(self, features: Mapping[Any, Any]) -> Prediction:
        """What `row` would predict now. Nothing is counted, asked or learned."""
        return self._engine.predict([row_case(FeatureEvent(features=python_features(features)))])[0]

    def report(
        self,
        machine: str,
        state: State | None,
        timestamp: datetime,
        *,
        code: str | float | None = None,
        product: str | float | None = None,
        speed: float | None = None,
    ) -> list[Published]:
        """Take one machine's state. A stop is predicted once later reports have passed its wait.

        `code` is the vendor's fault code. With None as the state, only what is given changes.
        """
        given = {"state": state, "code": code, "product": product, "speed": speed}
        # NaN is how pandas writes an empty cell.
        fields = {name: plain(value) for name, value in given.items() if value == value}
        if all(value is None for value in fields.values()):
            raise RefusedError(Reason.INVALID, "state: missing")
        return self._observe(self._checked(StateEvent, timestamp=timestamp, machine=machine, **fields))

    def label(
        self,
        id: str,
        label: str | float | None,
        *,
        reason: str | None = None,
        labeller: str | None = None,
        source: LabelSource = "human",
        parts: list[dict[str, Any]] | None = None,
        comment: str | None = None,
        suggestion_shown: bool = False,
    ) -> list[Published]:
        """Learn an answer at once. None means "can't tell", and takes back an earlier answer.

        Set `suggestion_shown` if the person could see the model's answer.
        """
        more = {"source": source, "comment": comment, "suggestion_shown": suggestion_shown}
        answer = self._checked(Label, id=id, label=plain(label), labeller=labeller, **more)
        answer.label = with_reason(answer.id, answer.label, reason)
        answer.parts = read_parts(parts, answer.id, answer.label, source)
        return self._hand_over(self._engine.label(answer, strict=True))

    def label_many(
        self, ids: Iterable[str], label: str | float | None, *, labeller: str | None = None
    ) -> list[Published]:
        """One correction for many cases. The model learns it as one label."""
        answers = [self._checked(Label, id=id, label=plain(label), labeller=labeller) for id in ids]
        if unknown := [answer.id for answer in answers if not self._engine.knows(answer.id)]:
            raise RefusedError(Reason.UNKNOWN_CASE, f"the stream does not know the case {unknown[0]!r}")
        batch = blake2b(b"".join(map(to_json, answers)), digest_size=8).hexdigest()
        outputs = [each for answer in answers for each in self._engine.label(replace(answer, batch=batch))]
        return self._hand_over(outputs)

    def comment(self, id: str, text: str) -> list[Published]:
        """Replace a case's comment, and leave its answer as it is. "" removes the comment."""
        note = self._checked(Label, id=id, label=None, keep_answer=True, comment=text)
        return self._hand_over(self._engine.label(note))

    def dismiss(self, id: str, *, undo: bool = False) -> list[Published]:
        """Take a case's answer off the status's doubted labels, until that answer changes."""
        note = self._checked(Label, id=id, label=None, keep_answer=True, dismiss=not undo)
        return self._hand_over(self._engine.label(note))

    def rename(self, old: str | float, new: str | float, *, undo: bool = False) -> list[Published]:
        """Rename a class with its labels, or merge it into one that exists. A place keeps its reasons."""
        names = read_name(plain(old), "old"), read_name(plain(new), "new")
        return self._hand_over(self._engine.rename(*names, undo=undo))

    def learn_from(self, sister: "Stream", machines: Mapping[str, str] | None = None) -> list[Published]:
        """Learn a sister line's labels, without its stops. `machines` maps its names to this line's."""
        if (line := as_line(sister._engine.model)) is None:  # noqa: SLF001
            raise StreamALError("only a line can be a sister")
        lessons = lessons_of(line, sister._name, machines or {})  # noqa: SLF001
        return self._hand_over(self._streams.learn_from_sister(self._name, lessons))

    def flush(self) -> list[Published]:
        """No more events are coming: decide the stops that wait, and end the shift."""
        return self._hand_over(self._engine.on_idle())

    def status(self) -> Status:
        return self._engine.status()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the labels, the model and the open requests to one file, or to a `replay --state` folder."""
        file, others = Path(path), {}
        if file.is_dir():  # It may hold further streams, which must not be lost.
            file /= FILE_NAME
            others = read_state(file) if file.exists() else {}
        self._records = merged(self._records, self._streams.save(self._name))
        write_state(file, {**others, self._name: self._records})

    def _observe(self, event: FeatureEvent | StateEvent) -> list[Published]:
        if isinstance(result := next(self._engine.observe([event])), RefusedError):
            raise result
        return self._hand_over(result)

    def _hand_over(self, outputs: Sequence[Output]) -> list[Published]:
        for notice in outputs:
            if isinstance(notice, Notice):
                warnings.warn(notice.text, stacklevel=3)
        return [output for output in outputs if not isinstance(output, Notice)]

    def _checked(self, kind: type[Input], **fields: Any) -> Input:
        try:
            message: Input = adapter(kind).validate_python({"stream": self._name, **fields})
        except ValidationError as error:
            path, problem = first_problem(error)
            problem = "blank" if error.errors()[0]["type"] == "string_too_short" else problem
            raise RefusedError(Reason.INVALID, f"{path[0]}: {problem}") from None
        if time := message.timestamp:
            message.timestamp = time.replace(tzinfo=time.tzinfo or self._settings.timezone)
        return message


def _parameter_by_class(estimator: Any) -> str | None:
    """A parameter of a scikit-learn model that gives each class a value of its own."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return None
    for name, value in estimator.get_params().items():
        by_class = name.rpartition("__")[2] in ("class_weight", "class_prior", "priors")
        if by_class and value is not None and not isinstance(value, str):
            return str(name)
    return None
