"""Reads a classifier's name and parameters, such as `SVC(kernel='linear')`. Nothing in it is run."""

import ast
from collections.abc import Iterable
from difflib import get_close_matches
from inspect import signature
from typing import Any

from stream_al.errors import StreamALError


def resolve(library: str, call: str, classifiers: Iterable[type]) -> tuple[type, dict[str, Any]]:
    """The class that `call` names, in any case and with or without its module, and its parameters."""
    name, parameters = _parse(library, call)
    known = {
        alias.lower(): classifier
        for classifier in classifiers
        for alias in (classifier.__name__, *_paths(classifier))
    }
    wanted = name.lower().removeprefix(f"{library}.")
    if wanted in known:
        return known[wanted], parameters
    last = wanted.rpartition(".")[2]
    close = [alias for alias in known if last in alias] + get_close_matches(last, known)
    names = list(dict.fromkeys(known[alias].__name__ for alias in close))[:5]
    advice = f"did you mean {', '.join(names)}?"
    if not names:
        advice = f"choose from {', '.join(sorted({classifier.__name__ for classifier in known.values()}))}"
    raise StreamALError(f"{library} has no classifier {name!r}; {advice}")


def required(classifier: type) -> set[str]:
    """The parameters that have no default."""
    parameters = signature(classifier).parameters.values()
    return {parameter.name for parameter in parameters if parameter.default is parameter.empty}


def _paths(classifier: type) -> tuple[str, str]:
    modules = classifier.__module__.split(".")[1:]
    return f"{modules[0]}.{classifier.__name__}", ".".join([*modules, classifier.__name__])


def _parse(library: str, call: str) -> tuple[str, dict[str, Any]]:
    name, bracket, rest = call.strip().partition("(")
    try:
        match ast.parse(f"model({rest if bracket else ')'}", mode="eval").body:
            case ast.Call(func=ast.Name(), args=[], keywords=keywords) if all(word.arg for word in keywords):
                return name.strip(), {str(word.arg): ast.literal_eval(word.value) for word in keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError):
        pass
    raise StreamALError(
        f"cannot read the learner {f'{library}:{call}'!r}: write its parameters as NAME(depth=3, kind='text')"
    )
