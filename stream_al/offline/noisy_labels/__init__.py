"""Labels that rules have made: many, cheap and partly wrong. docs/guides/rule-labels.md is the manual."""

from stream_al.offline.noisy_labels.correction import Correction, correct_labels
from stream_al.offline.noisy_labels.falsification import correction_factor, falsify

__all__ = ["Correction", "correct_labels", "correction_factor", "falsify"]
