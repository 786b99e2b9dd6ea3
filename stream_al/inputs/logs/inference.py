"""Where a log can be read in two ways, its rows choose the settings. `check` shows each choice."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from stream_al.inputs.logs.columns import PATTERNS, has_length, log_columns, renamed, squeezed
from stream_al.inputs.logs.times_of_day import TimeOfDayReader
from stream_al.inputs.settings import InputSettings, Source
from stream_al.inputs.values.basic import NOT_AVAILABLE, PLAIN_NUMBER, shown
from stream_al.inputs.values.states import OWN_STATES, code_of
from stream_al.names import as_text, same_name

Rows = Callable[[], Iterator[Mapping[str, Any]]]  # Reads the file again, with the columns' own names.

SAMPLE, SHOWN_CODES, MOST = 40, 12, 0.95
RUN_SIGNAL = re.compile("(?:is|machine|line)?(?:run|running|producing)(?:signal|state|status|flag|bit)?")
STOP_SIGNAL = re.compile("(?:is|machine|line)?(?:stopped|down|fault|faulted)(?:signal|flag|bit)?")
FAULT = re.compile("fault|down")
ON, OFF = {"1", "true", "yes", "on"}, {"0", "false", "no", "off"}
RUNS, STANDS = {"run", "running", "up"}, {"stop", "stopped", "down"}
# Parts of names that are too vague to act on, but good enough to suggest.
HINTS = {
    "date": "date|datum|day",
    "start": "start|begin|from|von",
    "end": "end|finish|bis",
    "duration": "dura|dauer|minutes|hours",
}


class Reading(NamedTuple):
    """One way to read the file, and how to ask for the other."""

    chosen: str
    otherwise: str
    config: list[str]  # The lines that choose the other reading.

    def __str__(self) -> str:
        return f"{self.chosen}. {self.otherwise}, put in the config file: {'; '.join(self.config)}"


def config_line(key: str, value: str | tuple[str, ...]) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


class SettingsInference:
    """Infers the settings that the user has left open. What the user has set is never changed."""

    def __init__(
        self, header: list[str], rows: Rows, settings: InputSettings, clocks: TimeOfDayReader
    ) -> None:
        self.settings = self._given = settings
        self.readings: list[Reading] = []
        self.warnings: list[Reading] = []  # Doubtful readings, which every command prints.
        self._header, self._rows, self._clocks = [column for column in header if column.strip()], rows, clocks
        self._labels = set(map(squeezed, (*settings.columns_of("label"), *settings.columns_of("reason"))))

    def run(self) -> None:
        sources = self.settings.sources
        if any(source.preset or source.batch or source.signals or source.fields.tag for source in sources):
            return
        places = self._places()
        are_intervals = has_length(places)
        if self.settings.lead and "timestamp" in places and not are_intervals:
            self._find_states()
            places = self._places()
        mapped = (path for source in sources for path in source.fields.state if path in self._header)
        state = next(mapped, places.get("state"))
        has_machine = "machine" in places or any(each.gives_machine for each in sources)
        if "timestamp" not in places and not sources:
            self._suggest_log()
        elif state and (has_machine or self.settings.lead):
            self._choose_codes(state)
        elif not are_intervals and not sources:
            self._suggest_log()
        if are_intervals and "timestamp" in places and (has_machine or self.settings.lead):
            self._choose_direction(places)
            self._choose_machine(places)
            self._suggest_reason()

    def _places(self) -> dict[str, str]:
        """The file's own name for each of our columns."""
        named = self.settings.named_columns
        names = renamed(self._header, named)
        return {role: self._header[names.index(name)] for role, name in log_columns(names, named).items()}

    def _name(self, **columns: str) -> None:
        self.settings = self.settings.model_copy(update={"columns": self.settings.columns | columns})

    def _columns_config(self, **columns: str) -> list[str]:
        """With the user's own columns, as TOML allows only one such line."""
        pairs = (config_line(role, name) for role, name in (self._given.columns | columns).items())
        return [f"columns = {{ {', '.join(pairs)} }}"]

    def _codes_config(self, codes: Mapping[str, str]) -> list[str]:
        pairs = (config_line(json.dumps(code, ensure_ascii=False), state) for code, state in codes.items())
        return ["[[sources]]"] * (not self._given.sources) + [f"codes = {{ {', '.join(pairs)} }}"]

    def _free(self, pattern: re.Pattern[str]) -> list[str]:
        taken = set(map(squeezed, self._places().values())) | self._labels
        words = {column: squeezed(column) for column in self._header}
        return [column for column, word in words.items() if word not in taken and pattern.fullmatch(word)]

    def _values(self, column: str, rows: int | None = None) -> Iterator[str]:
        texts = (as_text(row.get(column)) or "" for row in islice(self._rows(), rows))
        return (text for text in texts if text.lower() not in NOT_AVAILABLE)

    def _find_states(self) -> None:
        """Names such as `status` could be anything in a table of features, so they count only with a lead."""
        known, sources = {*self._places(), *self.settings.named_columns}, self.settings.sources
        if "state" not in known and not any(source.fields.state for source in sources):
            signals = [*self._free(RUN_SIGNAL), *self._free(STOP_SIGNAL)]
            signals = [column for column in signals if self._is_signal(column)]
            found = self._free(PATTERNS["state"]) + signals
            if not found or (self.settings.state_table and self._has_standard_tags()):
                return
            self._name(state=found[0])
        is_mapped = "unit" in self._header or any(each.gives_machine for each in sources)
        if "machine" not in known and not is_mapped and (found := self._free(PATTERNS["machine"])):
            self._name(machine=found[0])

    def _has_standard_tags(self) -> bool:
        return any(squeezed(column).endswith(("statecurrent", "wscurstate")) for column in self._header)

    def _is_signal(self, column: str) -> bool:
        codes = set(map(code_of, self._values(column, SAMPLE)))
        return bool(codes) and codes <= ON | OFF | RUNS | STANDS

    def _choose_codes(self, column: str) -> None:
        settings = self.settings
        if settings.state_table or any(source.state_table or source.codes for source in settings.sources):
            return
        first = set(map(code_of, self._values(column, SAMPLE)))
        if "productive" in first or first <= OWN_STATES.keys() - {"off"}:
            return
        counts = Counter(map(code_of, self._values(column)))
        signal = [code for code in counts if code in ON | OFF | RUNS | STANDS]
        others = [code for code in counts if code not in signal and code not in OWN_STATES]
        has_codes = any(map(PLAIN_NUMBER.fullmatch, others))
        if not signal or has_codes or sum(map(counts.__getitem__, others)) > (1 - MOST) * counts.total():
            usual = [code for code, _ in counts.most_common(SHOWN_CODES) if code not in OWN_STATES]
            self.warnings.append(
                Reading(
                    f"{shown(column)} holds {', '.join(map(shown, usual))}, which no table explains",
                    f"If the machine runs in {shown(usual[0])} and fails in all others",
                    self._codes_config({usual[0]: "productive", "*": "failure"}),
                )
            )
            return
        runs = RUNS | (OFF if STOP_SIGNAL.fullmatch(squeezed(column)) else ON)
        stands = "other" if FAULT.search(squeezed(column)) or "down" in signal else "off"
        codes = {code: "productive" if code in runs else stands for code in signal}
        sources = [each.model_copy(update={"codes": codes}) for each in settings.sources or [Source()]]
        self.settings = settings.model_copy(update={"sources": tuple(sources)})
        meanings = (f"{code} is {'running' if code in runs else 'stopped'}" for code in signal)
        reading = Reading(
            f"{shown(column)} is a run and stop signal: {', '.join(meanings)}",
            "If it is the other way round",
            self._codes_config({code: stands if code in runs else "productive" for code in signal}),
        )
        is_plain = RUN_SIGNAL.fullmatch(squeezed(column)) or set(signal) <= RUNS | STANDS
        (self.readings if is_plain else self.warnings).append(reading)

    def _choose_direction(self, places: dict[str, str]) -> None:
        """`stop` and `start` may be those of the downtime, or those of the machine."""
        start, stop = places["timestamp"], places.get("end", "")
        named = self.settings.named_columns.keys()
        if not PATTERNS["stop"].fullmatch(squeezed(stop)) or named & {"timestamp", "start", "end"}:
            return
        pairs = ((row.get(stop) or "", row.get(start) or "") for row in islice(self._rows(), SAMPLE))
        votes = Counter(self._clocks.is_before(*pair) for pair in pairs)
        is_left = self._header.index(stop) < self._header.index(start)
        stop_is_first = (votes[True], is_left) > (votes[False], False)
        first, last = (stop, start) if stop_is_first else (start, stop)
        self._name(start=first, end=last)
        dates = {squeezed(column): column for column in self._header}
        if {"startdate", "stopdate"} <= dates.keys() and not named & {"date", "end_date"}:
            days = [dates["startdate"], dates["stopdate"]]
            self._name(date=days[stop_is_first], end_date=days[not stop_is_first])
        (self.warnings if stop_is_first or (votes[True] and votes[False]) else self.readings).append(
            Reading(
                f"each row lasts from {shown(first)} to {shown(last)}",
                "If it is the other way round",
                self._columns_config(start=last, end=first),
            )
        )

    def _choose_machine(self, places: dict[str, str]) -> None:
        """In a list of one machine's stops, a column such as `equipment` holds the cause."""
        column, lead, named = places.get("machine"), self.settings.lead, self.settings.named_columns
        if not column or not lead or "machine" in named or "state" in places or self.settings.sources:
            return
        if squeezed(column) in self._labels:
            self._name(machine="")
            return
        as_cause = {"machine": ""} | ({} if "label" in places or "label" in named else {"label": column})
        has_lead = any(same_name(text.removesuffix(".0"), lead) for text in self._values(column))
        if has_lead and all(same_name(text, lead) for text in self._values(column)):
            return
        if has_lead or "machine" in squeezed(column):
            (self.readings if has_lead else self.warnings).append(
                Reading(
                    f"{shown(column)} names the machine that stopped; only the rows of {lead!r} are stops",
                    f"If each row is a stop of {lead!r}, and this column holds its cause",
                    self._columns_config(**as_cause),
                )
            )
            return
        self._name(**as_cause)
        use = "holds the cause" if "label" in as_cause else "is not used"
        self.warnings.append(
            Reading(
                f"{shown(column)} never names {lead!r}, so each row is a stop of it, and the column {use}",
                "If it names the machine that stopped",
                self._columns_config(machine=column),
            )
        )

    def _suggest_reason(self) -> None:
        if {*self._places(), *self.settings.named_columns} & {"label", "reason"}:
            return
        for column in self._free(re.compile(".+"))[:SAMPLE]:
            texts = list(self._values(column, SAMPLE))
            if any(text[0].isalpha() for text in texts) and 1 < len(set(texts)) < max(len(texts), 10):
                lines = self._columns_config(reason=column)
                self.readings.append(Reading("no column gives the reason", f"If {shown(column)} does", lines))
                return

    def _suggest_log(self) -> None:
        if not self.settings.lead:
            return
        found = {
            role: columns[0]
            for role, hint in HINTS.items()
            if (columns := self._free(re.compile(f".*(?:{hint}).*")))
        }
        roles = {*found, *self._places()}
        if roles & {"start", "date", "timestamp"} and roles & {"end", "duration"}:
            lines = self._columns_config(**found)
            self.warnings += [Reading("the rows are read as features", "If they are downtimes", lines)]
