"""Rows of a file that are used, but that a person should look at."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator

from stream_al.inputs.values.basic import shown
from stream_al.names import fold, same_name

SHOWN_LINES = 50
RARE, SIMILAR, MOST_NAMES = 2, 0.75, 500


class OddRows:
    def __init__(self, lead: str | None) -> None:
        self._lead = lead
        self._lines: defaultdict[str, list[int]] = defaultdict(list)
        self._machines: dict[str, list[int]] = {}  # The first lines of each.

    def note(self, line: int, problem: str) -> None:
        self._lines[problem].append(line)

    def note_machine(self, line: int, machine: str) -> None:
        if machine not in self._machines and len(self._machines) < MOST_NAMES:
            self._machines[machine] = []
        if (lines := self._machines.get(machine)) is not None and len(lines) <= RARE:
            lines.append(line)

    def warnings(self) -> Iterator[str]:
        for problem, lines in self._lines.items():
            yield f"{named_lines(lines)}: {problem}"
        machines: dict[str, tuple[str, list[int]]] = {}
        for machine, lines in self._machines.items():
            machines.setdefault(fold(machine), (machine, []))[1].extend(lines)
        for key, (machine, lines) in machines.items():
            if len(lines) > RARE or same_name(machine, self._lead):
                continue
            for other_key, (other, its_lines) in machines.items():
                is_usual = len(its_lines) > len(lines) or same_name(other, self._lead)
                if is_usual and _are_similar(key, other_key):
                    yield (
                        f"{named_lines(lines)}: the machine {shown(machine)} occurs nowhere else, and "
                        f"counts as one of its own. If it is {shown(other)} mistyped, correct it: "
                        "the minutes are wrong"
                    )
                    break


def named_lines(lines: list[int]) -> str:
    more = f" and {len(lines) - SHOWN_LINES:,} more" if len(lines) > SHOWN_LINES else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines)[:SHOWN_LINES]))}{more}"


def _are_similar(one: str, other: str) -> bool:
    if re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other):
        return False  # Such as label1 and label2.
    one_slip = len(one) == len(other) > 2 and sum(map(str.__ne__, one, other)) == 1
    swapped = sorted(one) == sorted(other)
    return one_slip or swapped or difflib.SequenceMatcher(None, one, other).ratio() >= SIMILAR
