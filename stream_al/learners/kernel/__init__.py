"""The default learner: Gaussian-process regression on one-hot labels. See docs/methods/learning.md."""

from stream_al.learners.kernel.learner import KernelLearner

__all__ = ["KernelLearner"]
