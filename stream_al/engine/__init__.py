"""The per-stream engine. It does no I/O and reads no clock."""

from stream_al.engine.engine import Engine
from stream_al.engine.streams import SettingsOf, Streams

__all__ = ["Engine", "SettingsOf", "Streams"]
