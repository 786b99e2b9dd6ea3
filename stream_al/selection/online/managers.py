"""Budget managers (Žliobaitė 2013, Kottke 2015): yes-or-no rules that aim at the budget's share."""

from abc import abstractmethod
from collections import deque
from statistics import NormalDist

import numpy as np

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.selection.base import Candidate, SelectorContext
from stream_al.selection.online.selector import Selector, knows_two_classes

WINDOW = 100
THRESHOLD_STEP = 0.01
SPLIT_RANDOM_SHARE = 0.1
BALANCE_TOLERANCE = 50
TIE_NOISE = 1e-9


class BudgetManager(Selector):
    """A rejected case keeps the floor's probability, without which accuracy could not be estimated."""

    def query_score(self, candidate: Candidate, context: SelectorContext, share: float) -> float:
        confidence = max(candidate.probabilities) if knows_two_classes(context) else 0.0
        return 1.0 if self._wants(candidate, confidence, share) else self._settings.floor * share

    @abstractmethod
    def _wants(self, candidate: Candidate, confidence: float, share: float) -> bool: ...


class ThresholdManager(BudgetManager):
    """Asks below a threshold of confidence, while a fading count of requests is under the share."""

    def __init__(self, settings: StreamSettings, stream: str) -> None:
        super().__init__(settings, stream)
        self._spent = 0.0
        self._threshold = 1.0

    def _wants(self, candidate: Candidate, confidence: float, share: float) -> bool:
        return self._spent / WINDOW < share and self._is_uncertain(candidate, confidence, share)

    @abstractmethod
    def _is_uncertain(self, candidate: Candidate, confidence: float, share: float) -> bool: ...

    def observe(self, asked: bool) -> None:
        self._spent = self._spent * (WINDOW - 1) / WINDOW + asked

    def snapshot(self) -> Snapshot:
        return {"spent": self._spent, "threshold": self._threshold}

    def restore(self, snapshot: Snapshot) -> None:
        self._spent, self._threshold = snapshot["spent"], snapshot["threshold"]


class FixedUncertainty(ThresholdManager):
    """The threshold lies `share` of the way from a guess to certainty. It can leave budget unspent."""

    def _is_uncertain(self, candidate: Candidate, confidence: float, share: float) -> bool:
        guess = 1 / max(len(candidate.probabilities), 1)
        return confidence < guess + share * (1 - guess)


class VariableUncertainty(ThresholdManager):
    """The threshold tightens after a yes and loosens after a no."""

    def _is_uncertain(self, candidate: Candidate, confidence: float, share: float) -> bool:
        uncertain = confidence < self._threshold * self._jitter(candidate)
        if confidence:  # With one known class every case is a yes, which would drive the threshold to 0.
            self._threshold *= 1 - THRESHOLD_STEP if uncertain else 1 + THRESHOLD_STEP
        return uncertain

    def _jitter(self, candidate: Candidate) -> float:
        return 1.0


class RandomVariableUncertainty(VariableUncertainty):
    """The threshold is randomised for each case, so that confident ones are sometimes asked about too."""

    def _jitter(self, candidate: Candidate) -> float:
        return NormalDist(1, 1).inv_cdf(self._random.uniform(candidate.id))


class Split(VariableUncertainty):
    """A tenth of the cases are sampled at random, and the others by the variable threshold."""

    def _is_uncertain(self, candidate: Candidate, confidence: float, share: float) -> bool:
        uniform = self._random.uniform(candidate.id)
        if uniform < SPLIT_RANDOM_SHARE:
            return uniform < SPLIT_RANDOM_SHARE * share
        return super()._is_uncertain(candidate, confidence, share)


class BalancedQuantileFilter(BudgetManager):
    """Asks for the most uncertain `share` of recent cases; unspent budget lowers the threshold."""

    def __init__(self, settings: StreamSettings, stream: str) -> None:
        super().__init__(settings, stream)
        self._uncertainties: deque[float] = deque(maxlen=WINDOW)
        self._unspent = 0.0

    def _wants(self, candidate: Candidate, confidence: float, share: float) -> bool:
        uncertainty = 1 - confidence + TIE_NOISE * self._random.uniform(candidate.id)
        self._uncertainties.append(uncertainty)
        self._unspent = min(self._unspent + share, BALANCE_TOLERANCE)
        least, threshold, most = np.quantile(self._uncertainties, [0, 1 - share, 1])
        return bool(uncertainty >= threshold - (most - least) * self._unspent / BALANCE_TOLERANCE)

    def observe(self, asked: bool) -> None:
        self._unspent -= asked

    def snapshot(self) -> Snapshot:
        return {"doubts": np.array(self._uncertainties), "unspent": self._unspent}

    def restore(self, snapshot: Snapshot) -> None:
        self._uncertainties = deque(snapshot["doubts"].tolist(), maxlen=WINDOW)
        self._unspent = snapshot["unspent"]
