"""Settings that do not fit what a stream turns out to hold. Each would otherwise fail in silence."""

from stream_al.config import StreamSettings
from stream_al.messages import fold

EVENTS_BEFORE_CHECK = 1000


def settings_warnings(settings: StreamSettings, machines: list[str], *, timed: bool) -> list[str]:
    """`machines` are those that have reported, and `timed` is whether any event had a time."""
    found = []
    reporting, listed = (
        {fold(name): name for name in machines},
        {fold(name): name for name in settings.machines},
    )
    if settings.lead and machines and fold(settings.lead) not in reporting:
        found.append(
            f"the lead {settings.lead!r} has not reported, so no stop is seen. These have: {_list(reporting)}"
        )
    if machines and (silent := {key: name for key, name in listed.items() if key not in reporting}):
        found.append(f"--machines names {_list(silent)}, from which no report has come")
    if listed and (unlisted := {key: name for key, name in reporting.items() if key not in listed}):
        found.append(
            f"--machines leaves out {_list(unlisted)}, so neither the rule nor the blame looks there"
        )
    rates = [
        budget.text for budget in settings.budget if budget.period and "budget" in settings.model_fields_set
    ]
    if rates and (settings.shift or not timed):
        why = "a shift asks for a share" if settings.shift else "the rows have no `timestamp`"
        found.append(f"the budget {rates[0]} does not apply: {why}")
    return found


def _list(names: dict[str, str]) -> str:
    return ", ".join(map(repr, names.values()))
