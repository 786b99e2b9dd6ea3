"""One selector on one stretch of a stream. Each case is predicted before its label can be asked for."""

from dataclasses import dataclass

import numpy as np

from stream_al.config import Shifts, StreamSettings
from stream_al.errors import StreamALError
from stream_al.offline.studies.dataset import Dataset
from stream_al.offline.studies.engine_run import EngineRun, in_shifts
from stream_al.offline.studies.pool_trial import MEASUREMENTS
from stream_al.offline.studies.trials import Curve, MakeLearner
from stream_al.selection.online import SELECTORS
from stream_al.selection.pool.names import parse

CHUNK_PREFIX = "chunk:"  # Asks for the pool strategy where a selector has the same name.


@dataclass(frozen=True, kw_only=True)
class StreamProtocol:
    cases: int
    chunk: int
    settings: StreamSettings  # Of its budgets, a study uses only the shares.

    @property
    def share(self) -> float:
        if not (shares := [budget.amount for budget in self.settings.shares]):
            raise StreamALError("a study needs --budget as a share, such as 10%")
        return min(shares)


def with_strategy(settings: StreamSettings, name: str, chunk: int) -> StreamSettings:
    """A selector judges case by case. Any other name is a pool strategy, which judges chunks as shifts."""
    if name in SELECTORS:
        return settings.model_copy(update={"selector": name, "shift": Shifts(), "shift_strategy": None})
    try:
        parse(strategy := name.removeprefix(CHUNK_PREFIX))
    except StreamALError as error:
        raise StreamALError(f"{error}; or use a selector: {', '.join(SELECTORS)}") from None
    return in_shifts(settings, chunk, strategy)


def stream_trial(data: Dataset, protocol: StreamProtocol, make: MakeLearner, name: str, seed: int) -> Curve:
    """The accuracy is that of all predictions so far. The seed sets where the stretch begins."""
    size = protocol.cases
    first = int(np.random.default_rng(seed).integers(len(data) - size + 1))
    settings = with_strategy(protocol.settings, name, protocol.chunk)
    run = EngineRun(
        data[first : first + size],
        settings.model_copy(update={"budget": settings.shares, "seed": seed}),
        make,
    )
    labels, right = np.array([(run.labels, run.right) for _ in run.play()]).T
    steps = np.unique(np.linspace(0, size, MEASUREMENTS + 1)[1:].round().astype(int).clip(1))
    return Curve(steps, labels[steps - 1], right[steps - 1] / steps)
