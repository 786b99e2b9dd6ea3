"""The machines of one line, by name."""

from collections import Counter
from collections.abc import Iterable, Sequence

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.errors import Reason, RefusedError
from stream_al.lines.machines.history import StateHistory
from stream_al.lines.machines.names import MachineNames, with_new_name
from stream_al.messages import StateEvent
from stream_al.names import fold, spelling


class Machines:
    """`histories` has them by their folded names, in the order of their first reports."""

    def __init__(
        self,
        settings: StreamSettings,
        histories: Iterable[StateHistory] = (),
        stateless: Iterable[StateHistory] = (),
        renames: Iterable[Sequence[str]] = (),
    ) -> None:
        self.histories = _by_name(histories)
        self.stateless = _by_name(stateless)  # Names that have sent only codes, products or speeds.
        self.names, self._settings = MachineNames(renames), settings
        self.lead = StateHistory(settings.lead or "")
        self._use_names()

    def others(self) -> list[StateHistory]:
        return [history for history in self.histories.values() if history is not self.lead]

    def senders(self) -> list[StateHistory]:
        return [*self.histories.values(), *self.stateless.values()]

    def is_lead(self, name: str) -> bool:
        known = self.by_spelling.get(name)
        return known is self.lead if known else fold(self.names.now(name)) == self.lead_key

    def history_of(self, event: StateEvent) -> StateHistory:
        """It is started if need be. Raises RefusedError."""
        key, histories = fold(name := self.names.now(event.machine)), self.histories
        has_state = (event.state, event.starved, event.blocked, event.planned) != (None,) * 4
        if not (has_state or key in histories or key == self.lead_key):
            # It may be a motor or the whole line. It is no machine until it reports a state.
            if key not in self.stateless and len(self.stateless) >= limits.MACHINES:
                detail = f"{name!r} has no state, and {limits.MACHINES} such names are known already"
                raise RefusedError(Reason.LIMIT, detail)
            return self.stateless.setdefault(key, StateHistory(spelling(name)))
        if key not in histories:
            if key == self.lead_key:
                self.lead.name, histories[key] = spelling(name), self.lead
            elif len(histories) - (self.lead_key in histories) < limits.MACHINES - 1:
                histories[key] = self.stateless.pop(key, StateHistory(spelling(name)))
            else:
                detail = f"{name!r} is one machine more than the {limits.MACHINES} that a line can have"
                raise RefusedError(Reason.LIMIT, detail)
        if len(self.by_spelling) < 4 * limits.MACHINES:
            self.by_spelling[event.machine] = histories[key]
        return histories[key]

    def rename(self, old: str, new: str, *, undo: bool) -> bool:
        """Returns whether it is a machine. Then its reports under either name are now one machine's."""
        if not (self.names.undo(old, new) if undo else self.names.add(old, new, self.layout, self.histories)):
            return False
        self.histories = with_new_name(self.histories, *((new, old) if undo else (old, new)))
        self._use_names()
        return True

    def product(self, time: float) -> str | None:
        return product_at(time, self.lead, self.senders())

    def places(self) -> list[str]:
        """The layout's places, then the other machines that have reported."""
        reporting = {key: history.name for key, history in self.histories.items()}
        return [*(reporting.pop(fold(place), place) for place in self.layout.places), *reporting.values()]

    def settings_warnings(self) -> list[str]:
        """Where --lead and the layout do not fit the machines that have reported."""
        reporting = {key: history.name for key, history in self.histories.items()}
        layout, flag = self.layout, "--flow" if self._settings.flow else "--machines"
        listed = {fold(name): name for name in layout.places}
        warnings = []
        if reporting and self.lead_key not in reporting:
            warnings.append(
                f"the lead {self._settings.lead!r} has not reported, so no stop is seen. "
                f"These have: {_quoted(reporting.values())}"
            )
        missing = [name for key, name in listed.items() if key not in reporting and name not in layout.silent]
        if reporting and missing:
            warnings.append(f"{flag} names {_quoted(missing)}, from which no report has come")
        if not_silent := [name for key, name in listed.items() if key in reporting and name in layout.silent]:
            warnings.append(f"--flow has {_quoted(not_silent)} in brackets, but reports have come from there")
        if listed and (unlisted := [name for key, name in reporting.items() if key not in listed]):
            warnings.append(
                f"{flag} leaves out {_quoted(unlisted)}. The links of a machine that is not listed must be "
                f"learned first: add it to {flag}"
            )
        strangers = [
            name
            for name in map(self.names.now, self._settings.alarms)
            if fold(name) not in reporting | listed
        ]
        if reporting and strangers:
            warnings.append(f"`alarms` has a list for {_quoted(strangers)}, from which no report has come")
        return warnings

    def _use_names(self) -> None:
        self.lead_key = fold(self.names.now(self._settings.lead or ""))
        self.layout = self.names.layout(self._settings.layout)
        self.lead = self.histories.get(self.lead_key, self.lead)
        self.by_spelling: dict[str, StateHistory] = {}  # As reports spell them, to spare the folding.


def product_at(time: float, lead: StateHistory, histories: Iterable[StateHistory]) -> str | None:
    """The lead's product or, if it names none, the one that most others name."""
    if product := lead.readings.products.at(time):
        return product
    timelines = [each.readings.products for each in histories if each.readings.products.times]
    named = [product for timeline in timelines if (product := timeline.at(time))]
    return Counter(named).most_common(1)[0][0] if named else None


def _by_name(histories: Iterable[StateHistory]) -> dict[str, StateHistory]:
    named: dict[str, StateHistory] = {}
    for history in histories:
        key = fold(history.name)
        # Old saved states can hold two spellings of one name. New reports go to the first.
        named[key + " " * len(named) * (key in named)] = history
    return named


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
