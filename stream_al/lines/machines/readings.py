"""What a machine reports besides its state: codes, products and speeds."""

from dataclasses import dataclass, field

from stream_al.lines.machines.timeline import Timeline
from stream_al.messages import StateEvent

SLOW = 0.7  # A machine that runs below this share of its usual speed can hold up the line.
FASTER, SLOWER = 1.02, 0.995  # With these steps, the usual speed settles where a fifth of all are above it.
SPEEDS = 128  # The latest, to show to a person.


@dataclass(slots=True)
class Readings:
    codes: Timeline[str] = field(default_factory=Timeline)  # "" is no code.
    products: Timeline[str] = field(default_factory=Timeline)
    speeds: Timeline[float] = field(default_factory=Timeline)
    slow: Timeline[bool] = field(default_factory=Timeline)
    usual_speed: float = 0.0
    own_tag: bool = False  # The latest code came without a state, so a state without a code leaves it.

    def add(self, time: float, event: StateEvent) -> None:
        if event.code is not None:
            self.codes.set(time, event.code)
            self.own_tag = event.state is None
        elif event.state and self.codes.times and not self.own_tag:
            self.codes.set(time, "")
        if event.product is not None and event.product != self.products.at(time):
            self.products.set(time, event.product)
            self.usual_speed = 0.0
        if (speed := event.speed) is not None:
            self.speeds.set(time, speed)
            if speed > 0:
                usual = self.usual_speed
                self.usual_speed = usual * (FASTER if speed > usual else SLOWER) if usual else speed
            # A standing machine's speed says nothing of how it runs after its restart.
            slow = speed < SLOW * self.usual_speed and (speed > 0 or event.state == "productive")
            if slow != bool(self.slow.at(time)):
                self.slow.set(time, slow)

    def drop_after(self, time: float) -> None:
        for timeline in (self.codes, self.products, self.speeds, self.slow):
            timeline.drop_after(time)

    def tidy(self, needed_from: float, untouched: int, most: int) -> None:
        self.codes.tidy(needed_from, untouched, most)
        self.slow.tidy(needed_from, untouched, most)
        self.products.tidy(needed_from, 2, untouched)
        self.speeds.tidy(needed_from, 2, SPEEDS)
