"""Active learning on streams of machine states and feature rows.

Only the names here are the Python API (docs/reference/python.md); the submodules may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_al.classifier import KernelClassifier as KernelClassifier
    from stream_al.engine.storage.records import StateError as StateError
    from stream_al.errors import RefusedError as RefusedError
    from stream_al.errors import StreamALError as StreamALError
    from stream_al.messages import ClassEstimate as ClassEstimate
    from stream_al.messages import Comparison as Comparison
    from stream_al.messages import Estimate as Estimate
    from stream_al.messages import LabelRequest as LabelRequest
    from stream_al.messages import Prediction as Prediction
    from stream_al.messages import Status as Status
    from stream_al.messages import Verdict as Verdict
    from stream_al.offline.noisy_labels import Correction as Correction
    from stream_al.offline.noisy_labels import correct_labels as correct_labels
    from stream_al.offline.noisy_labels import correction_factor as correction_factor
    from stream_al.offline.noisy_labels import falsify as falsify
    from stream_al.selection.pool import ActivePool as ActivePool
    from stream_al.stream import Stream as Stream

# Imported on first use, so that a command starts quickly and can set up numpy's threads first.
_MODULES = {
    "ActivePool": "selection.pool",
    "ClassEstimate": "messages",
    "Comparison": "messages",
    "Correction": "offline.noisy_labels",
    "Estimate": "messages",
    "KernelClassifier": "classifier",
    "LabelRequest": "messages",
    "Prediction": "messages",
    "RefusedError": "errors",
    "StateError": "engine.storage.records",
    "Status": "messages",
    "Stream": "stream",
    "StreamALError": "errors",
    "Verdict": "messages",
    "correct_labels": "offline.noisy_labels",
    "correction_factor": "offline.noisy_labels",
    "falsify": "offline.noisy_labels",
}
__all__ = list(_MODULES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'stream_al' has no attribute {name!r}")
    return getattr(import_module(f"stream_al.{_MODULES[name]}"), name)
