"""Simulated sensors of machines whose states last. Each is hard in its own way."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from sklearn.datasets import load_digits

from benchmarks.tables import Floats, Ints, Table

ROWS = 4000
Recording = tuple[Floats, Ints]


def _spells(random: Generator, shortest: int, longest: int) -> Ints:
    """For each row, the number of the spell that it is in."""
    lengths = random.integers(shortest, longest + 1, ROWS // shortest + 1)
    return np.repeat(np.arange(len(lengths)), lengths)[:ROWS]


def _lagged(values: Floats, rows: float) -> Floats:
    return np.asarray(lfilter([1 / rows], [1, 1 / rows - 1], values - values[0], axis=0) + values[0])


def _wander(random: Generator, columns: int, rows: float) -> Floats:
    """Noise of deviation about 1 that takes about this many rows to change."""
    steps = random.normal(size=(ROWS, columns)) * np.sqrt(2 * rows - 1)
    steps[0] = 0
    return _lagged(steps, rows)


def pump(random: Generator, faults: int = 1) -> Recording:
    """A valve closes by a varying amount, the flow follows late, and each run has its own offsets."""
    spell = _spells(random, 70, 190)
    labels = spell % 2 * random.integers(1, faults + 1, ROWS)[spell]
    effects = np.zeros((faults + 1, 8))
    effects[1:, 0] = -1.6
    effects[1:, 1:4] = random.normal(size=(faults, 3)) * 0.3 * faults**0.7
    effect = _lagged(effects[labels] * random.uniform(0.2, 1.6, ROWS)[spell, None], 7)
    offsets = random.normal(size=(ROWS, 8))[spell // 2] * [0.5, 0.8, 0.8, 0, 0, 0, 1, 1]
    drift = _wander(random, 8, 300) * [0.3, 0.3, 0.3, 0, 0, 0, 2, 2]
    sensors = effect + offsets + drift + random.normal(size=(ROWS, 8)) * [0.5, 0.6, 0.6, 1, 1, 1, 0.1, 0.03]
    sensors[:, [0, 3]] = sensors[:, [0, 3]].round()
    return sensors, labels


def pick_and_place(random: Generator) -> Recording:
    """Nine steps in a cycle. Some are short, some look alike, and switches flip within steps too."""
    usual = np.array([70, 14, 90, 45, 8, 60, 110, 30, 55])
    goals = np.array([0, 0, 1, 1, 1, 0.4, 0.4, 0.4, 0])
    lengths = (np.tile(usual, 12) * random.uniform(0.8, 1.25, 108)).astype(int)
    labels = np.repeat(np.arange(108) % 9, lengths)[:ROWS]
    progress = np.concatenate([np.arange(length) / length for length in lengths])[:ROWS]
    position = goals[labels - 1] + (goals[labels] - goals[labels - 1]) * (1 - np.cos(np.pi * progress)) / 2
    speed = np.gradient(position) * 50
    current = _lagged(np.gradient(speed) * 10 + speed / 2, 3) + random.normal(size=ROWS) * 0.15
    first, last = np.sort(random.integers(0, 10, (2, 11)), axis=0) + (random.random((2, 11)) < 0.3) * 0.4
    phase = np.roll(labels + progress, 1)[:, None]
    switches = (phase >= first) & (phase < last)
    metal = random.integers(2, size=ROWS)[np.cumsum(np.diff(labels, prepend=0) < 0)]
    force = current + _wander(random, 1, 20)[:, 0] * 0.2
    return np.column_stack(
        [position, speed + random.normal(size=ROWS) * 0.03, current, force, switches, metal]
    ), labels


def sorter(random: Generator) -> Recording:
    """A slide rests during most steps of its cycle, each time at a slightly different place."""
    goals, moving = np.array([0, 0, 1, 1, 1, 2, 2, 0, 0]), np.array([0, 0, 1, 0, 0, 1, 0, 1, 0])
    usual = np.array([90, 50, 40, 70, 25, 35, 60, 60, 45])
    lengths = (np.tile(usual, 14) * random.lognormal(0, 0.3, 126)).astype(int)
    spell = np.repeat(np.arange(126), lengths)[:ROWS]
    labels = spell % 9
    position = _lagged(
        goals[labels] + random.normal(size=ROWS)[np.cumsum(moving[np.arange(126) % 9])[spell]] * 0.01, 9
    )
    speed = np.gradient(position)
    current = speed * 20 + random.normal(size=ROWS)[spell] * 0.1 + random.normal(size=ROWS) * 0.03
    switches = [
        np.roll(np.isin(labels, on), random.integers(-15, 15)) for on in ([1, 2], [4, 5, 6], [8, 0, 1])
    ]
    reached = [abs(position - goal) < 0.05 for goal in range(3)]
    return np.column_stack([position, speed, current, *switches, *reached, spell // 9 % 3 == 0]), labels


def blind(random: Generator) -> Recording:
    """The sensors wander, and say nothing of the state."""
    return _wander(random, 10, 40) + random.normal(size=(ROWS, 10)) * 0.4, _spells(random, 50, 200) % 2


def bearing(random: Generator) -> Recording:
    """One row says little of the state: the noise is larger than the differences."""
    labels = np.cumsum(random.integers(1, 4, ROWS))[_spells(random, 50, 150)] % 4
    noise = random.normal(size=(ROWS, 10)) * random.uniform(0.8, 1.3, (4, 10))[labels]
    return random.normal(size=(4, 10))[labels] * 0.45 + noise + _wander(random, 10, 200) * 0.25, labels


def press(random: Generator) -> Recording:
    """The product changes the sensors more than a fault does, and faults are short or long."""
    spell = np.cumsum(random.random(ROWS) < 1 / 50)
    labels = random.choice(3, ROWS, p=[0.6, 0.25, 0.15])[spell]
    product = random.integers(5, size=ROWS)[_spells(random, 100, 400)]
    levels = random.normal(size=(5, 12))[product] * 2 + random.normal(size=(3, 12))[labels] * 0.6
    return levels + _wander(random, 12, 4) * 0.7, labels


def tool_wear(random: Generator) -> Recording:
    """Wear grows smoothly through three grades, and each new tool is a little different."""
    tool = _spells(random, 200, 450)
    wear = (np.arange(ROWS) - np.searchsorted(tool, tool)) / np.bincount(tool)[tool]
    gain = random.uniform(0.6, 1.4, (ROWS, 6))[tool] * [2, 1.5, 1, 0, 0, 0]
    sensors = wear[:, None] ** 1.5 * gain + random.normal(size=(ROWS, 6))[tool] * 0.4
    return sensors + random.normal(size=(ROWS, 6)) * 0.35, np.digitize(wear, [0.35, 0.75])


def reactor(random: Generator) -> Recording:
    """Six phases of a batch. Slow sensors follow set points that differ from batch to batch."""
    spell = _spells(random, 30, 130)
    points = random.normal(size=(6, 7))[spell % 6] + random.normal(size=(ROWS, 7))[spell // 6] * 0.7
    sensors = np.column_stack(
        [_lagged(points[:, n], rows) for n, rows in enumerate([2, 5, 10, 20, 40, 60, 90])]
    )
    return sensors + random.normal(size=(ROWS, 7)) * 0.1, spell % 6


def compressor(random: Generator) -> Recording:
    """It loads and unloads all the time, which hides a leak. Some readings are spikes or zeros."""
    labels = _spells(random, 60, 220) % 2
    loaded = np.sin(np.cumsum(0.35 + 0.1 * labels + random.normal(size=ROWS) * 0.05)) > 0.3 - 0.5 * labels
    sensors = loaded[:, None] * random.normal(size=9) * 2 + _wander(random, 9, 150) * 0.6
    sensors += (
        _lagged(labels[:, None] * random.normal(size=9) * 0.5, 12) + random.normal(size=(ROWS, 9)) * 0.4
    )
    return sensors * random.choice([1, 0, 20], sensors.shape, p=[0.99, 0.005, 0.005]), labels


def camera(random: Generator) -> Recording:
    """Lots of one kind of part pass a camera: scikit-learn's digits, with noise, in runs of one digit."""
    images, digits = load_digits(return_X_y=True)
    labels = random.integers(10, size=ROWS)[_spells(random, 15, 120)]
    rows = [random.choice(np.flatnonzero(digits == label)) for label in labels]
    return images[rows] + random.normal(size=(ROWS, 64)) * 4, labels


def _tables(machines: dict[str, Callable[[Generator], Recording]], seed: int) -> Iterator[Table]:
    return (Table(name, *record(np.random.default_rng(seed))) for name, record in machines.items())


def tuned_on(seed: int = 0) -> Iterator[Table]:
    """The machines that the defaults were chosen on, with seeds from 100 up."""
    machines = {"pump": pump, "pump_three_faults": lambda random: pump(random, 3)}
    return _tables(
        machines | {each.__name__: each for each in (pick_and_place, sorter, blind, bearing, press)}, seed
    )


def held_out(seed: int = 0) -> Iterator[Table]:
    """Machines that no default was chosen on."""
    return _tables({each.__name__: each for each in (tool_wear, reactor, compressor, camera)}, seed)
