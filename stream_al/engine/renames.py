"""A stream's latest renames and merges, each with what it takes to undo it."""

from collections.abc import Mapping
from functools import cache

import msgspec

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore
from stream_al.engine.classes import Classes
from stream_al.engine.storage.records import Changes, pack, section
from stream_al.errors import Reason, RefusedError
from stream_al.names import same_name

_declared = cache(msgspec.structs.fields)


class Renames:
    """A merge loses which case had which class, so each field that it changes is kept as it was."""

    def __init__(self, classes: Classes, store: CaseStore[Case]) -> None:
        self._classes, self._store = classes, store
        self._steps: dict[int, Snapshot] = {}  # The latest last.
        self._unsaved: Changes = {}

    def undoable(self) -> list[tuple[str, str]]:
        return [(step["old"], step["new"]) for step in self._steps.values()]

    def latest_ids(self) -> list[str]:
        """Of the cases that the latest one has changed."""
        return [case_id for case_id, _ in self._steps[max(self._steps)]["edits"]]

    def check(self, old: str, new: str, *, undo: bool) -> None:
        """Raises RefusedError."""
        if not undo:
            self._classes.check_rename(old, new)
        elif not self._steps:
            raise RefusedError(Reason.CONFLICT, "the stream has no rename that can be undone")
        elif not all(map(same_name, latest := self.undoable()[-1], (old, new))):
            detail = f"only the latest rename can be undone, which is {latest[0]!r} to {latest[1]!r}"
            raise RefusedError(Reason.CONFLICT, detail)

    def apply(self, old: str, new: str) -> list[Case]:
        """Returns the cases whose verdicts may have changed."""
        classes = self._classes
        names, renamed = classes.names.copy(), classes.renamed.copy()
        step = {"old": old, "new": new, "is_merge": self._merged_by(new, old) is not None}
        classes.rename(old, new)
        merged = classes.duplicates()
        cases = [case for case in self._store.by_id.values() if merged.keys() & {case.hint, *case.labels()}]
        before = list(map(_fields, cases))
        changed = self._store.merge_classes(merged)
        edits = [
            [case.id, {key: [was[key], now] for key, now in _fields(case).items() if now != was[key]}]
            for case, was in zip(cases, before, strict=True)
        ]
        number = max(self._steps, default=-1) + 1
        self._put(number, step | {"names": names, "renamed": renamed, "edits": edits})
        if len(self._steps) > limits.RENAMES:
            self._put(min(self._steps), None)
        return [*changed, *self._respelled(names)]

    def undo(self) -> list[Case]:
        """Take back the latest. What has changed since, such as an answer that was corrected, stays.

        Cases that have been given the new name since get the old one, unless it was a merge.
        """
        step, names = self._steps[max(self._steps)], self._classes.names.copy()
        self._put(max(self._steps), None)
        self._classes.restore([*step["names"], *names[len(step["names"]) :]], step["renamed"])
        changed = []
        for case_id, edits in step["edits"]:
            if case := self._store.by_id.get(case_id):
                now = _fields(case)
                was = {key: text for key, (text, merged) in edits.items() if now.get(key) == merged}
                _reset(case, was)
                self._store.touch(case)
                changed.append(case)
        since = None if step["is_merge"] else self._merged_by(step["new"], step["old"])
        if since and any(since.keys() & case.labels() for case in self._store.by_id.values()):
            self._classes.rename(step["new"], step["old"])
        return [*changed, *self._store.merge_classes(self._classes.duplicates()), *self._respelled(names)]

    def changes(self) -> Changes:
        changes, self._unsaved = self._unsaved, {}
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        steps = {int(number): step for number, step in section(snapshots, "rename/").items()}
        self._steps = dict(sorted(steps.items()))

    def _put(self, number: int, step: Snapshot | None) -> None:
        self._unsaved[f"rename/{number}"] = step
        if step:
            self._steps[number] = step
        else:
            del self._steps[number]

    def _merged_by(self, old: str, new: str) -> dict[int, int] | None:
        """The classes that would become others by this rename, or None if it would be refused."""
        try:
            return self._classes.check_rename(old, new).duplicates()
        except RefusedError:
            return None

    def _respelled(self, names: list[str]) -> list[Case]:
        respelled = {number for number, name in enumerate(names) if name != self._classes.names[number]}
        return [case for case in self._store.by_id.values() if respelled & case.labels()]


def _fields(case: Case) -> dict[str, str]:
    """As JSON, which compares the same before and after a restore."""
    fields = msgspec.structs.asdict(case.unpack_one(pack([case])))
    return {name: msgspec.json.encode(each).decode() for name, each in fields.items() if name != "features"}


def _reset(case: Case, texts: Mapping[str, str]) -> None:
    """Undo `_fields` for some of them. The model's label follows the answer."""
    for field in _declared(type(case)):
        if field.name in texts and field.name != "trained":
            setattr(case, field.name, msgspec.json.decode(texts[field.name], type=field.type))
    if case.trained and (answer := case.human or case.rule):
        case.trained = case.trained._replace(label=answer.label)
