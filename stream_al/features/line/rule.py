"""The rule that an engineer would write down: follow lack upstream, or tailback downstream, to a failure."""

from stream_al.features.line.scene import SOURCES, Scene

RECENT = 30.0  # Seconds before the stop in which a failure still counts.


def trace(scene: Scene) -> list[tuple[int, str]]:
    """The places and states from the lead to the first machine that failed, or else the last that stood."""
    chain = [(scene.lead, scene.halt[0])]
    step = SOURCES.get(scene.halt[0])
    if step is None:
        return chain
    for place in range(scene.lead + step, len(scene.names) if step > 0 else -1, step):
        states = [state for state, _, end in scene.halts[place] if end > scene.time - RECENT]
        if "failure" in states:
            return [*chain, (place, "failure")]
        chain.append((place, states[-1] if states else "productive"))
    while len(chain) > 2 and chain[-1][1] != scene.halt[0]:
        chain.pop()
    return chain
