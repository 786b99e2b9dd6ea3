"""The line as one plain chain. Where it is one, this simpler model is right more often than the traces."""

from stream_al.arrays import Snapshot
from stream_al.layout import Layout
from stream_al.lines.chain.blame import blame
from stream_al.lines.chain.delays import Delays
from stream_al.lines.chain.window import StopWindow
from stream_al.lines.graph.suspects import ChainView

# The share of the stops at which the blame and the traces name one place: below the first figure the line
# is no plain chain, and above the second it is one.
AGREEMENT = (0.68, 0.8)
MEMORY = 300  # Stops.
TRIAL, RETRIAL = 150, 8  # After so many stops, a line that is no chain is only tried at every so many.


class ChainModel:
    def __init__(self, layout: Layout) -> None:
        self.delays = Delays()
        self._possible = layout.is_chain or not layout
        self._agreement, self._stops = 0.9 if layout else 0.7, 0
        self._head_start = 30 if layout else 10

    @property
    def trust(self) -> float:
        least, most = AGREEMENT
        return min(max((self._agreement - least) / (most - least), 0.0), 1.0) * self._possible

    @property
    def in_use(self) -> bool:
        return self._possible and (self._stops < TRIAL or self._agreement > AGREEMENT[0] - 0.1)

    def is_tried(self) -> bool:
        """Call once for each stop."""
        self._stops += 1
        return self.in_use or (self._possible and self._stops % RETRIAL == 0)

    def view(self, window: StopWindow, order: list[int], machines: int) -> ChainView:
        """`order` has the numbers of the window's machines."""
        blames = dict(zip(order, blame(window, self.delays), strict=True))
        self.delays.learn(window)
        return ChainView([blames.get(number, 0.0) for number in range(machines)], self.trust)

    def compare(self, *, agreed: bool) -> None:
        self._agreement += (agreed - self._agreement) / min(self._stops / 2 + self._head_start, MEMORY)

    def snapshot(self) -> Snapshot:
        return {"delays": self.delays.snapshot(), "agreement": self._agreement, "stops": self._stops}

    def restore(self, snapshot: Snapshot) -> None:
        self.delays.restore(snapshot["delays"])
        # A state of format 1 knew only the blame, so it goes on with it while the links are learned.
        self._agreement, self._stops = snapshot.get("agreement", 1.0), snapshot.get("stops", 0)
