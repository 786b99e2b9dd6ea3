"""Typed records are saved by their fields' names or places, without defaults. So none of these may change.

Additions pass. At a release, run this file to add them to saved_fields.txt.
"""

from pathlib import Path

from msgspec import NODEFAULT, inspect

from stream_al.engine.past_cases import Entry
from stream_al.lines import evidence
from stream_al.lines.causes.training import Lesson
from stream_al.lines.graph.halts import HALTED
from stream_al.lines.lead.shutdowns import Shutdowns
from stream_al.lines.lead.stoppages import HandedOver
from stream_al.lines.lead.timeline import LeadTimeline
from stream_al.lines.machines.history import StateHistory
from stream_al.lines.saved_source import SavedLine
from stream_al.lines.stop import Stop

PINNED = Path(__file__).with_name("saved_fields.txt")
SAVED = Stop, Entry, Lesson, SavedLine, StateHistory, Shutdowns, LeadTimeline, HandedOver
COLUMNS = "BLAME AT BEFORE AFTER STATE START LENGTH END SPEED STOOD HALTED_AT RESTARTED COLUMNS"


def fields(kind):
    by_place = isinstance(kind, inspect.NamedTupleType) or getattr(kind, "array_like", False)
    for place, field in enumerate(getattr(kind, "fields", ())):
        default = "" if field.default is NODEFAULT else f" = {field.default!r}"
        yield f"{kind.cls.__name__}.{field.encode_name}{f'@{place}' * by_place}{default}"
        yield from fields(field.type)
    parts = [getattr(kind, name, None) for name in ("item_type", "key_type", "value_type")]
    for part in filter(None, [*parts, *getattr(kind, "types", ()), *getattr(kind, "item_types", ())]):
        yield from fields(part)


def today():
    table = {f"evidence.{name} = {getattr(evidence, name)}" for name in COLUMNS.split()}
    table |= {f"HALTED.{state}@{place}" for place, state in enumerate(HALTED)}
    return table | {field for kind in inspect.multi_type_info(SAVED) for field in fields(kind)}


def test_no_saved_field_has_changed():
    assert not set(PINNED.read_text().splitlines()) - today(), "this needs a new format, and a migration"


if __name__ == "__main__":
    PINNED.write_text("".join(f"{field}\n" for field in sorted(today())))
