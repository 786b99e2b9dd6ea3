"""The answers that the other labels contradict."""

from typing import NamedTuple

import numpy as np

from stream_al.engine.case import Case
from stream_al.engine.reliability import FEWEST_OTHERS, HeldOut, Reliability

LEAST_CHANCE = 0.4  # A label is doubted only for a class that is at least this likely.
# The share of a class's other labels that the model must get right, before a miss speaks against a label.
LEAST_RECALL, LEAST_RARE_RECALL = 0.5, 0.9
RARE = 0.5  # A class is rare if it has fewer labels than this share of its rival's.
MOST_TRUST = 0.7


class Doubt(NamedTuple):
    case: Case
    rival: int  # The class that the model gives instead.
    chance: float


def doubts(held_out: HeldOut) -> list[Doubt]:
    """The strongest first. A model that misses a class contradicts its right answers too: those are none."""
    cases, chances, foreseeable, *_ = held_out
    reliability = Reliability()  # Fitted anew, since the stream's own may be a few labels behind.
    trust = reliability.fit(held_out)
    answers = [case.human for case in cases if case.human]
    labels, rivals = np.array([answer.label for answer in answers]), chances.argmax(1)
    counts = np.bincount(labels, minlength=chances.shape[1])
    hits, others = np.bincount(labels, labels == rivals)[labels], counts[labels] - 1
    needed = np.where(counts[labels] < RARE * counts[rivals], LEAST_RARE_RECALL, LEAST_RECALL)
    recognised = (others >= FEWEST_OTHERS) & (hits >= needed * others)
    if foreseeable:
        recognised |= foreseeable
    best = chances.max(1)
    gaps = (best - chances[np.arange(len(labels)), labels]) * (best >= LEAST_CHANCE)
    return [
        Doubt(cases[row], int(rivals[row]), float(best[row]))
        for row in np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)].tolist()
        if trust.get(cases[row].number, cases[row].trust or 0) < MOST_TRUST
        and (recognised[row] or reliability.rating(answers[row].labeller).unreliable)
    ]
