"""Learns from trusted labels how reliable a rule is, and which class is true where the rule is wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from stream_al.arrays import Indices, Matrix, Vector

# The prior mean and spread of the weights of the evidence: `people`, `votes` and `rule`.
PRIOR = np.array([1.0, 0.5, 4.0])
SPREAD = np.array([0.5, 0.7, 2.0])
CONFUSION_SPREAD = 1.0
LEAST_CHANCE, LEAST_VOTES = 0.02, 0.1


@dataclass(frozen=True, slots=True)
class RuleEvidence:
    """Three predictions for some cases, one column a class. None used the case's own trusted label."""

    rule: Matrix  # What the rule would say without its random errors.
    people: Matrix  # The probabilities of a model of the trusted labels alone.
    votes: Matrix  # The trusted labels of cases that the rule treats alike.

    def __getitem__(self, rows: slice | Indices) -> "RuleEvidence":
        return RuleEvidence(self.rule[rows], self.people[rows], self.votes[rows])

    def logs(self) -> Matrix:
        return np.log([self.people + LEAST_CHANCE, self.votes + LEAST_VOTES])


@dataclass(frozen=True, slots=True)
class RuleCalibration:
    """Where the rule says s, the log-odds of class y are a·ln people + b·ln votes + c·[y = s] + confusion."""

    strengths: Vector  # a, b and c.
    confusion: Matrix  # By the rule's class, then the true class.

    @classmethod
    def prior(cls) -> "RuleCalibration":
        return cls(PRIOR, np.zeros((0, 0)))

    @classmethod
    def fitted(cls, evidence: RuleEvidence, labels: Indices) -> "RuleCalibration":
        """The most probable calibration, given the cases' trusted labels and the prior."""
        classes, rows, logs = evidence.rule.shape[1], np.arange(len(labels)), evidence.logs()

        def unpack(steps: Vector) -> RuleCalibration:
            return cls(PRIOR + SPREAD * steps[:3], CONFUSION_SPREAD * steps[3:].reshape(classes, classes))

        def loss(steps: Vector) -> tuple[float, Vector]:
            odds, table = unpack(steps)._factors(logs)
            totals = odds @ table.T
            # The joint probability of each label and each class that the rule may have meant.
            joint = evidence.rule / totals * table[:, labels].T * odds[rows, labels, None] + 1e-300
            chances = joint.sum(1, keepdims=True)
            meant = joint / chances
            by_class, by_pair = odds * ((meant / totals) @ table), table * ((meant / totals).T @ odds)
            by_class[rows, labels] -= 1
            np.subtract.at(by_pair.T, labels, meant)
            slopes = np.append((logs * by_class).sum((1, 2)), by_pair.trace())
            gradient = np.append(SPREAD * slopes, CONFUSION_SPREAD * by_pair)
            return float(steps @ steps / 2 - np.log(chances).sum()), gradient + steps

        start = np.zeros(3 + classes * classes)
        return unpack(minimize(loss, start, method="L-BFGS-B", jac=True, options={"ftol": 1e-4}).x)

    def judge(self, evidence: RuleEvidence) -> Matrix:
        """Each case's probabilities. They are bit-identical whatever else is in the batch."""
        odds, table = self._factors(evidence.logs())
        totals = np.einsum("ny,sy->ns", odds, table)
        probabilities: Matrix = odds * np.einsum("ns,sy->ny", evidence.rule / totals, table)
        return probabilities

    def _factors(self, logs: Matrix) -> tuple[Matrix, Matrix]:
        """The odds by case and class, and by the rule's class and the true one."""
        people, votes, rule = self.strengths
        table, known = rule * np.eye(logs.shape[2]), len(self.confusion)
        table[:known, :known] += self.confusion
        return np.exp(people * logs[0] + votes * logs[1]), np.exp(table)


def unbiased(people: Matrix, labels: Matrix | Indices) -> Matrix:
    """Raise the probability of classes with few or no `labels`, which a model cannot rule out."""
    fair: Matrix = people + 1 / (people.shape[1] * (1 + labels) ** 2)
    return fair
