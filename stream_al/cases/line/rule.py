"""The rule that an engineer would write down: follow lack upstream, or tailback downstream, to a failure."""

from stream_al.cases.line.window import SOURCES, StopWindow

RECENT = 30.0  # Seconds before the stop in which a failure still counts.


def trace(window: StopWindow) -> list[tuple[int, str]]:
    """The places and states from the lead to the first machine that failed, or else the last that stood."""
    chain = [(window.lead, window.halt[0])]
    step = SOURCES.get(window.halt[0])
    if step is None:
        return chain
    for place in range(window.lead + step, len(window.names) if step > 0 else -1, step):
        states = [state for state, _, end in window.halts[place] if end > window.time - RECENT]
        if "failure" in states:
            return [*chain, (place, "failure")]
        chain.append((place, states[-1] if states else "productive"))
    while len(chain) > 2 and chain[-1][1] != window.halt[0]:
        chain.pop()
    return chain
