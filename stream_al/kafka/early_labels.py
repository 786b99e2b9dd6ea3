"""Labels that came before their case: events and labels travel on different topics."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import Changes, section
from stream_al.kafka.envelopes import Inbound, pack_record, unpack_record
from stream_al.messages import Label, from_json, to_json

CaseKey = tuple[str, str]  # A stream and a case id.


class Early(NamedTuple):
    label: Label
    record: Inbound
    arrived: float


class EarlyLabels:
    def __init__(self) -> None:
        self.waiting: dict[CaseKey, list[Early]] = {}  # In order of arrival.
        self._changed: set[CaseKey] = set()

    def has_room(self, key: CaseKey) -> bool:
        if key in self.waiting:
            return len(self.waiting[key]) < limits.EARLY_REPEATS
        return len(self.waiting) < limits.EARLY_LABELS

    def add(self, early: Early) -> None:
        key = early.label.stream, early.label.id
        self.waiting.setdefault(key, []).append(early)
        self._changed.add(key)

    def pop(self, key: CaseKey) -> list[Early]:
        if key in self.waiting:
            self._changed.add(key)
        return self.waiting.pop(key, [])

    def changes(self) -> Changes:
        changes: Changes = {}
        while self._changed:
            key = self._changed.pop()
            labels = [[to_json(e.label).decode(), pack_record(e.record)] for e in self.waiting.get(key, [])]
            changes[f"early/{json.dumps(key)}"] = {"labels": labels} if labels else None
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot], now: float) -> None:
        for snapshot in section(snapshots, "early/").values():
            for label, record in snapshot["labels"]:
                self.add(Early(from_json(Label, label), unpack_record(record), now))
        self._changed.clear()
