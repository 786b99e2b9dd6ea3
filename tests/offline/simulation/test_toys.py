import math

import numpy as np
import pytest

from benchmarks.reproduce.toys import circle, xor


def test_the_uniform_circle_fills_its_area():
    assert circle(20_000, "uniform", np.random.default_rng(0))[1].mean() == pytest.approx(
        math.pi * 0.09, abs=0.01
    )


def test_gaussian_points_crowd_the_middle_and_stay_in_the_square():
    points, labels = circle(20_000, "gaussian", np.random.default_rng(0))
    inside_square = math.erf(0.5 / math.sqrt(0.1)) ** 2
    assert 0 < points.min() < points.max() < 1
    assert labels.mean() == pytest.approx((1 - math.exp(-0.9)) / inside_square, abs=0.01)


def test_xor_gives_opposite_quarters_one_class():
    points, labels = xor(200, "uniform", np.random.default_rng(0))
    assert (labels == ((points - 0.5).prod(axis=1) < 0)).all()
