"""The user's own model as a learner: given as an object, or by the path that it is imported from."""

import pkgutil
from typing import Any

from stream_al.errors import StreamALError
from stream_al.learners.adapters.adapter import refusing_failure
from stream_al.learners.base import Learner


def adapt(estimator: Any, capacity: int, seed: int) -> Learner:
    """The estimator is a template: it is copied untrained, and never changed."""
    with refusing_failure(type(estimator).__name__):
        if isinstance(estimator, type):
            raise TypeError(f"give an object, such as {estimator.__name__}(), not its class")
        if hasattr(estimator, "learn_one"):
            from stream_al.learners.adapters.river import from_object
        elif hasattr(estimator, "get_params"):
            from stream_al.learners.adapters.sklearn import from_object
        else:
            raise TypeError("it is no classifier or pipeline of river or scikit-learn")
        return from_object(estimator, capacity, seed)


def imported(path: str, capacity: int, seed: int) -> Learner:
    """`path` names a model, or a class or function that makes one. Importing it runs the user's code."""
    try:
        found = pkgutil.resolve_name(path.strip())
        is_model = not isinstance(found, type) and (
            hasattr(found, "learn_one") or hasattr(found, "get_params")
        )
        estimator = found() if callable(found) and not is_model else found
    except Exception as error:
        advice = "; is its folder in PYTHONPATH?" if isinstance(error, ModuleNotFoundError) else ""
        raise StreamALError(f"cannot import the learner {path!r}: {error}{advice}") from error
    return adapt(estimator, capacity, seed)
