"""A bank of hidden Markov filters (Rabiner 1989), each with its own idea of how states last.

Beliefs have one row a class and one column a filter.
"""

from typing import NamedTuple

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector

STEADY, JUMP, SWING = range(3)  # What raises the hazard: nothing, a jump of the features, or of the scores.
LEARNER, PROFILES = range(2)  # Whose probabilities are the evidence.

# A filter's hazard is the rate at which states end. Its trust is the power to which it raises each row's
# evidence: less than 1, because neighbouring rows repeat each other's errors. At 0, it keeps the last label.
_BANK = [
    (0.0002, 0.0, STEADY, LEARNER),
    (0.016, 0.0, JUMP, LEARNER),
    (0.016, 0.3, SWING, LEARNER),
    (0.08, 0.1, JUMP, LEARNER),
    (0.3, 0.0, SWING, LEARNER),
    (0.016, 1.0, STEADY, PROFILES),
]
HAZARD, TRUST, TRIGGER, SOURCE = map(np.array, zip(*_BANK, strict=True))
COUNT = len(_BANK)
FORMAT_2_COLUMNS = [0, 11, 16, 21, 28, 45]  # Where these filters are among the 47 that format 2 stored.
LEAST_CHANCE = 0.01  # So that no single row rules out a class.


class Evidence(NamedTuple):
    """The evidence from consecutive rows."""

    by_learner: Matrix  # Probabilities, with those of the row before them first.
    by_profiles: Matrix
    jumps: Vector


def transitions(labels: Indices, classes: int) -> Matrix:
    """The chance of each next state (row) after each state (column), from the order of the labels."""
    counts = np.bincount(labels[1:] * classes + labels[:-1], minlength=classes**2).reshape(classes, classes)
    changes: Matrix = counts * (1 - np.eye(classes)) + 1 / max(classes - 1, 1)
    changes /= changes.sum(0)
    return changes


def bias(probabilities: Matrix, label: int) -> Vector:
    """By what factor the learner overrates each other class on rows of this one.

    The filters divide by it, so that only a change in the learner's view counts against a label.
    """
    logs = np.log(probabilities + LEAST_CHANCE).sum(0) / len(probabilities)
    factors: Vector = np.exp(np.maximum(logs - logs[label], 0))
    return factors


def after_label(label: int, classes: int, unseen: int) -> Matrix:
    """The beliefs that many rows after a label, if nothing is known of those rows."""
    kept = np.exp(-HAZARD * unseen)
    beliefs: Matrix = ((1 - kept) / classes)[None].repeat(classes, 0)
    beliefs[label] += kept
    return beliefs


def run(start: Matrix, evidence: Evidence, overrated: Vector, successors: Matrix) -> Matrix:
    """The beliefs at the start and after each row."""
    by_learner, by_profiles, jumps = evidence
    swings = np.abs(by_learner[1:] - by_learner[:-1]).sum(1)
    triggers, odds = np.ones((len(jumps), 1, 3)), np.empty((*by_profiles.shape, 2))
    triggers[:, 0, JUMP] = 0.1 + 0.7 * jumps * np.sqrt(jumps)
    triggers[:, 0, SWING] = 0.1 + 16 * swings * swings
    odds[..., LEARNER] = (by_learner[1:] + LEAST_CHANCE) / overrated
    odds[..., PROFILES] = by_profiles + LEAST_CHANCE
    odds *= len(start)
    staying = np.exp(np.log(odds).take(SOURCE, 2) * TRUST)
    entering = odds.take(SOURCE, 2) * (triggers.take(TRIGGER, 2) * HAZARD)
    beliefs = np.empty((len(jumps) + 1, *start.shape))
    beliefs[0] = start
    ones = np.ones(len(start))  # A product sums so few numbers in a third of the time.
    for before, after, stays, enters in zip(beliefs, beliefs[1:], staying, entering, strict=False):
        enters *= successors.dot(before)
        stays *= before
        stays += enters
        np.divide(stays, ones.dot(stays), out=after)
    return beliefs
