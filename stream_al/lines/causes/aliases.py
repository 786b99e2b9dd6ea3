"""People often call a machine by another name than the one in its reports."""

from collections import Counter
from collections.abc import Iterable, Sequence

from stream_al.names import fold

LEAST_NAMES = 3  # Fewer do not show how the people of a line speak.


def aliases(places: Iterable[str], labelled: Sequence[tuple[str, str]]) -> dict[str, str]:
    """By folded place, what the labels call it. `labelled` has each stop's traced place and its named one.

    They match if most stops of the place get that name, and most stops with the name are traced to the place.
    This applies only if most labels name no known place. Otherwise, a new name is a place without signals.
    """
    own, spelled = set(map(fold, places)), {fold(name): name for _, name in labelled}
    named = Counter(fold(name) for _, name in labelled)
    if len(own) < 2 or len(named) < LEAST_NAMES or 2 * sum(named[place] for place in own) >= len(labelled):
        return {}
    traced = Counter(fold(place) for place, _ in labelled)
    return {
        place: spelled[name]
        for (place, name), count in Counter((fold(place), fold(name)) for place, name in labelled).items()
        if place not in named and name not in own and 2 * count > max(traced[place], named[name])
    }
