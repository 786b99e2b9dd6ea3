"""What a line's machines are called today. The plant and the settings may still use their former names."""

from collections.abc import Iterable, Mapping, Sequence

from stream_al.layout import Layout
from stream_al.lines.machines.history import StateHistory
from stream_al.names import fold, same_name, split_cause


class MachineNames:
    def __init__(self, renames: Iterable[Sequence[str]] = ()) -> None:
        self.renames = [(old, new) for old, new in renames]  # In order.

    def now(self, name: str) -> str:
        for old, new in self.renames:
            name = new if same_name(name, old) else name
        return name

    def add(self, old: str, new: str, layout: Layout, histories: Mapping[str, StateHistory]) -> bool:
        """Returns whether these are two names of one machine. People may also merge two machines' causes."""
        if split_cause(new)[1] or not (fold(old) in histories or layout.find(old)):
            return False
        if not same_name(old, new):
            one, other = histories.get(fold(old)), histories.get(fold(new))
            if (layout.find(old) and layout.find(new)) or (one and other and _report_together(one, other)):
                return False
        self.renames.append((old, new))
        return True

    def undo(self, old: str, new: str) -> bool:
        """Returns whether that was the latest rename of a machine."""
        if is_latest := bool(self.renames) and all(map(same_name, self.renames[-1], (old, new))):
            self.renames.pop()
        return is_latest

    def layout(self, given: Layout) -> Layout:
        """A layout that has both names of one machine stays as it is."""
        places = tuple(map(self.now, given.places))
        if len(set(map(fold, places))) < len(places):
            return given
        return Layout(
            places,
            frozenset(map(self.now, given.silent)),
            tuple((self.now(source), self.now(target)) for source, target in given.links),
            tuple(tuple(map(self.now, group)) for group in given.side_by_side),
        )


def with_new_name(histories: Mapping[str, StateHistory], old: str, new: str) -> dict[str, StateHistory]:
    """In the same order. If both names have reported, the one that was heard last stays."""
    renamed: dict[str, StateHistory] = {}
    for key, history in histories.items():
        if key not in (fold(old), fold(new)):
            renamed[key] = history
        elif fold(new) not in renamed or _heard(history) > _heard(renamed[fold(new)]):
            renamed[fold(new)], history.name = history, new
    return renamed


def _heard(history: StateHistory) -> list[float]:
    return [history.last_report] if history.times else []


def _report_together(one: StateHistory, other: StateHistory) -> bool:
    return _heard(one) >= list(other.times[:1]) and _heard(other) >= list(one.times[:1])
