"""The default learner: Gaussian-process regression on one-hot labels. docs/learning.md explains it."""

from stream_al.learners.kernel.learner import KernelLearner

__all__ = ["KernelLearner"]
