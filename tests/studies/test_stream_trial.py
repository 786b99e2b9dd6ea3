from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from stream_al.config import StreamSettings
from stream_al.learners import make_learner
from stream_al.selection import Coin
from stream_al.studies.dataset import Dataset
from stream_al.studies.stream_trial import STREAM, Playback, StreamProtocol, stream_trial

KERNEL = partial(make_learner, "kernel", capacity=500)


@pytest.mark.parametrize("name", ["entropy", "pal", "chunk:entropy"])
def test_classes_that_no_label_has_named_change_nothing(name):
    features = np.random.default_rng(0).normal(size=(120, 2))
    two = Dataset.of(features, features[:, 0] > 0)
    nine = replace(two, labels=8 - 5 * two.labels, classes=9)
    protocol = StreamProtocol(cases=120, chunk=20, settings=StreamSettings(budget="30%", warm_up=0))
    one, other = (stream_trial(data, protocol, KERNEL, name, 0) for data in (two, nine))
    assert np.array_equal(one, other)
    assert one.accuracy[-1] > 0.6


def test_a_class_counts_from_its_first_label_or_hint():
    class Watched(Coin):
        def flip(self, candidate, context):
            seen.append((len(candidate.probabilities), candidate.hint))
            return super().flip(candidate, context)

    seen, cases = [], Dataset.of(np.arange(6.0)[:, None], [3, 1, 0, 0, 2, 2])
    cases.rows.hints[4] = 2
    coin = Watched(StreamSettings(budget="0%", warm_up=2), STREAM)
    Playback(cases, KERNEL(seed=0), named=0).play(coin, 6)
    assert seen == [(1, -1), (1, -1), (2, -1), (2, -1), (3, 2), (3, -1)]
