"""What people call the place that a suspect points to.

As a rule it is the suspect's own. But a gap between two machines has no name until a label gives it one,
and labels need not be machine names at all. So names are counted in Dirichlet tables: for each signal,
backing off to the machine or gap, and from there to the suspect's own place.
"""

from collections import defaultdict
from collections.abc import Hashable

from stream_al.lines.suspects import Suspect

Counts = dict[str, float]

GAP_WEIGHT, SIGNAL_WEIGHT = 0.4, 1.5  # How many labels it takes to outweigh what a table backs off to.
MACHINE_WEIGHT = (0.3, 6.0)  # If no label names a machine, and if all do.
NEW_AT_GAP, NEW_AT_MACHINE = 0.5, 0.02  # The chance that a suspect goes by a name that no machine has.
OTHER_MACHINE = 0.003  # The chance that it goes by one particular other machine's name.
KEPT = 0.95  # What is left of a count after one more label there, so that new names can take over.


def site(suspect: Suspect) -> Hashable:
    """The machine, silent place or gap."""
    return (suspect.machine, suspect.side) if suspect.side else suspect.place


def signal(suspect: Suspect) -> Hashable:
    return site(suspect), suspect.machine, suspect.state, suspect.code


class PlaceNames:
    def __init__(self) -> None:
        self._counts = defaultdict[Hashable, Counts](dict)
        self._labels = self._machine_labels = 0

    def of(self, suspect: Suspect, own_name: str) -> Counts:
        """The chance of each name."""
        names = own = self._own_names(suspect, own_name)
        for key, weight in ((site(suspect), self._weight(suspect)), (signal(suspect), SIGNAL_WEIGHT)):
            if counts := self._counts.get(key):
                names = _updated(names, weight, counts, own)
        return names

    def fit(self, suspect: Suspect, own_name: str, name: str, *, is_machine: bool) -> float:
        """The chance that a label has this name, if this suspect is the cause. The name may be new."""
        new = OTHER_MACHINE if is_machine else NEW_AT_GAP if suspect.side else self._new_at_machine
        return min(self.of(suspect, own_name).get(name, 0.0) + new * self._untaught(suspect), 1.0)

    def doubt(self, suspect: Suspect) -> float:
        """The chance that a label would give the suspect a new name, and that this name would prevail."""
        new = NEW_AT_GAP if suspect.side else self._new_at_machine - NEW_AT_MACHINE
        return new * self._untaught(suspect) ** 2

    def labels(self, suspect: Suspect) -> float:
        """How many there are for its machine or gap."""
        return sum(self._counts.get(site(suspect), {}).values())

    def learn(self, shares: list[tuple[Suspect, str, float]], label: str, *, is_machine: bool) -> None:
        """`shares` has each suspect with its own name, and its chance of being the one that is meant."""
        for suspect, own_name, share in shares:
            # One gap can point to either of its machines, so "" counts that the own name was right.
            own = self._own_names(suspect, own_name)
            name = "" if label == max(own, key=own.__getitem__) else label
            for key in (site(suspect), signal(suspect)):
                counts = self._counts[key]
                for other in counts:
                    counts[other] *= KEPT**share
                counts[name] = counts.get(name, 0.0) + share
        # A name for a gap says nothing of whether machines go by their own names.
        if is_machine or not any(suspect.side and share > 0.5 for suspect, _, share in shares):
            self._labels += 1
            self._machine_labels += is_machine

    @property
    def _trust(self) -> float:
        """The share of labels that name a machine."""
        return (self._machine_labels + 0.5) / (self._labels + 0.5)

    @property
    def _new_at_machine(self) -> float:
        return max(NEW_AT_MACHINE, 1 - self._trust, 0.2 / (1 + self._labels))

    @property
    def _machine_weight(self) -> float:
        least, most = MACHINE_WEIGHT
        return least + (most - least) * self._trust**3

    def _weight(self, suspect: Suspect) -> float:
        return GAP_WEIGHT if suspect.side else self._machine_weight

    def _own_names(self, suspect: Suspect, own_name: str) -> Counts:
        """A gap that points to a machine goes by the names that labels have given to that machine."""
        own = {own_name: 1.0}
        if suspect.side and self._trust < 0.5 and (counts := self._counts.get(suspect.place)):
            return _updated(own, self._machine_weight, counts, own)
        return own

    def _untaught(self, suspect: Suspect) -> float:
        weight = self._weight(suspect)
        return weight / (weight + self.labels(suspect))


def _updated(prior: Counts, weight: float, counts: Counts, own: Counts) -> Counts:
    total = sum(counts.values()) + weight
    names = {name: chance * weight / total for name, chance in prior.items()}
    for counted, count in counts.items():
        for name, share in ({counted: 1.0} if counted else own).items():
            names[name] = names.get(name, 0.0) + share * count / total
    return names
