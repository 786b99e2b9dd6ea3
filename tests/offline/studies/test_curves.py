import numpy as np
import pytest

from stream_al.offline.studies.curves import summarise
from stream_al.offline.studies.trials import Curve

STEPS = np.array([10, 20, 40])


def runs(*accuracies, shift=0.0):
    return [Curve(STEPS, STEPS, np.array(accuracies) + shift * run) for run in range(6)]


def test_against_itself_a_strategy_is_even():
    summary = summarise(runs(0.5, 0.7, 0.9), runs(0.5, 0.7, 0.9))
    assert (summary.aulc, summary.dur, summary.p_value, summary.median_difference) == (0, 1, 1, 0)
    assert summary.area == pytest.approx((10 * 0.6 + 20 * 0.8) / 30)


def test_a_quicker_strategy_has_its_worked_values():
    summary = summarise(runs(0.5, 0.9, 0.9, shift=0.01), runs(0.5, 0.7, 0.9))
    assert (summary.aulc, summary.median_difference) == pytest.approx((0.125, 0.125))
    assert summary.dur == 0.5
    assert summary.p_value == pytest.approx(2 / 2**6)
    assert (summary.lower_quartile[0], summary.median[0], summary.upper_quartile[0]) == pytest.approx(
        (0.5125, 0.525, 0.5375)
    )


def test_a_strategy_that_never_gets_there_has_no_rate():
    summary = summarise(runs(0.5, 0.6, 0.7), runs(0.5, 0.7, 0.9))
    assert summary.aulc < 0
    assert summary.dur is None
