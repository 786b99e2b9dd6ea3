"""Query by committee: copies of the learner, each on a bootstrap sample (Bachhuber 2020, algorithms 8, 9)."""

from abc import abstractmethod
from copy import deepcopy

import numpy as np
from pydantic import Field

from stream_al.arrays import Matrix, Vector
from stream_al.selection.formulas import entropy
from stream_al.selection.pool.base import Pool, Scorer


class Committee(Scorer):
    size: int = Field(default=5, ge=2, le=100)

    @abstractmethod
    def disagreement(self, opinions: Matrix) -> Vector:
        """The axes of `opinions` are member, case, class."""

    def score(self, pool: Pool) -> Vector:
        if not pool.knows_two_classes:
            return pool.ties()
        member, examples = deepcopy(pool.learner), pool.learner.examples
        opinions = []
        for sample in pool.random.integers(len(examples), size=(self.size, len(examples))):
            member.fit([examples[place] for place in np.sort(sample)], pool.candidates)
            opinions.append(member.predict(pool.candidates, pool.classes).probabilities)
        return self.disagreement(np.array(opinions))


class VoteEntropy(Committee):
    def disagreement(self, opinions: Matrix) -> Vector:
        votes = opinions.argmax(axis=-1)[..., None] == np.arange(opinions.shape[-1])
        return entropy(votes.mean(axis=0))


class CommitteeKL(Committee):
    def disagreement(self, opinions: Matrix) -> Vector:
        """The mean divergence from the consensus equals the entropy that averaging adds."""
        return np.asarray(entropy(opinions.mean(axis=0)) - entropy(opinions).mean(axis=0))
