"""Models behind one interface, by name. Each library is imported only when one of its models is asked for."""

from collections.abc import Callable

from stream_al.errors import StreamALError
from stream_al.learners.base import Learner

__all__ = ["Learner", "make_learner"]


def _kernel(_: str, capacity: int, seed: int) -> Learner:
    from stream_al.learners.kernel import KernelLearner

    return KernelLearner(capacity, seed)


def _river(call: str, capacity: int, seed: int) -> Learner:
    from stream_al.learners.adapters.river import RiverLearner

    return RiverLearner.named(call, capacity, seed)


def _sklearn(call: str, capacity: int, seed: int) -> Learner:
    from stream_al.learners.adapters.sklearn import SklearnLearner

    return SklearnLearner.named(call, capacity, seed)


def _python(path: str, capacity: int, seed: int) -> Learner:
    from stream_al.learners.adapters.objects import imported

    return imported(path, capacity, seed)


LEARNERS: dict[str, Callable[[str, int, int], Learner]] = {
    "kernel": _kernel,
    "river:NAME": _river,
    "sklearn:NAME": _sklearn,
    "python:NAME": _python,
}


def make_learner(name: str, *, capacity: int, seed: int) -> Learner:
    """A learner with no labels yet, from a name such as `kernel` or `sklearn:SVC(kernel='linear')`."""
    family, colon, call = name.partition(":")
    kind = family.strip().lower() + (":NAME" if colon else "")
    if kind not in LEARNERS:
        raise StreamALError(f"unknown learner {name!r}; choose from {', '.join(LEARNERS)}")
    return LEARNERS[kind](call, capacity, seed)
