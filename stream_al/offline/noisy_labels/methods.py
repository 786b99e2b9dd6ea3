"""The correctors by name. Each is imported only when it is asked for."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module

from stream_al.errors import StreamALError
from stream_al.learners import make_learner
from stream_al.offline.noisy_labels.pool import Corrector


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    alias: str | None
    function: str  # The function's path within this package.
    judge: str  # What a change is based on, in words for the report.
    takes_learner: bool = False
    takes_error_rate: bool = False

    def corrector(self, learner: str | None, error_rate: float | None = None) -> Corrector:
        module, _, name = self.function.rpartition(".")
        correct = getattr(import_module(f"{__package__}.{module}"), name)
        if error_rate is not None:
            if not self.takes_error_rate:
                raise StreamALError(f"the method {self.name} takes no error rate; m-logit does")
            if not 0 <= error_rate <= 1:
                raise StreamALError(f"the error rate must be from 0 to 1, got {error_rate}")
            correct = partial(correct, error_rate=error_rate)
        if learner is None:
            return partial(correct)
        if not self.takes_learner:
            takers = " and ".join(method.name for method in METHODS if method.takes_learner)
            raise StreamALError(f"the method {self.name} has a model of its own; {takers} take a learner")
        make_learner(learner, capacity=1, seed=0)  # To fail before the work begins.
        return partial(correct, learner=learner)


METHODS = (
    Method("auto", None, "auto.correct", "the other rows"),
    Method("nearest-neighbour-correction", "nnc", "thesis.neighbours.correct", "its neighbours"),
    Method("automatic-data-enhancement", "ade", "thesis.enhancement.correct", "a small network"),
    Method("cluster-correction", "cc", "thesis.clusters.correct", "its clusters"),
    Method("binary-cluster-correction", "bcc", "thesis.clusters.correct_binary", "the classes' cores", True),
    Method("m-logit", None, "thesis.m_logit.correct", "a linear model", takes_error_rate=True),
    Method("adaptive-weight-mlp", "mlp", "thesis.adaptive_weights.correct", "a weighted network"),
    Method("dictionary-learning", "dictionary", "thesis.dictionary.correct", "the trusted rows", True),
)
NAMES = ", ".join(method.name + (f" ({method.alias})" if method.alias else "") for method in METHODS)


def find_method(name: str) -> Method:
    for method in METHODS:
        if name.strip().lower() in (method.name, method.alias):
            return method
    raise StreamALError(f"unknown method {name!r}; choose from {NAMES}")
