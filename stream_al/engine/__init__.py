"""The engine of one stream. It does no I/O and reads no clock. Other packages use only these names."""

from stream_al.engine.engine import Engine
from stream_al.engine.inspection import Inspection, StateSummary, salvage_labels
from stream_al.engine.streams import SettingsOf, Streams

__all__ = ["Engine", "Inspection", "SettingsOf", "StateSummary", "Streams", "salvage_labels"]
