from unittest.mock import Mock

import numpy as np

from stream_al.learners.lookahead import AHEAD, Lookahead

FEATURES = np.arange(600.0).reshape(300, 2)
FEATURES[::7, 1] = np.nan


def expecting():
    lookahead = Lookahead()
    lookahead.expect(50, FEATURES)
    return lookahead, Mock(wraps=lambda rows: rows[:, 0] * 2)


def test_expected_rows_cost_few_calls_and_a_late_row_does_not_push_them_out():
    lookahead, double = expecting()
    for row in range(2 * AHEAD):
        assert lookahead.apply(double, 50 + row, FEATURES[row : row + 1]) == 4 * row
        if row == 20:
            assert lookahead.apply(double, 3, np.ones((1, 2))) == 2
    assert double.call_count == 3


def test_other_features_or_another_function_never_get_a_cached_result():
    lookahead, double = expecting()
    lookahead.apply(double, 50, FEATURES[:1])
    assert lookahead.apply(double, 51, FEATURES[9:10]) == 36
    assert lookahead.apply(lambda rows: rows[:, 0], 51, FEATURES[9:10], version=1) == 18
    lookahead.clear()
    assert lookahead.apply(double, 51, FEATURES[9:10], version=1) == 36
