"""All of a plant in one file, and back. Messages are copied as they are, without reading their fields."""

from stream_al.kafka.backup.restoring import restore
from stream_al.kafka.backup.saving import back_up

__all__ = ["back_up", "restore"]
