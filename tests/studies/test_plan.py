import numpy as np
import pytest

from stream_al.config import Budget
from stream_al.studies.plan import PlanSettings, centre_of_mass, price, shift_cost
from tests.studies.tables import iris_file, output, result

QUICK = ("--repeats", 2, "--shifts", 4, "--shift-size", 3, "--learner", "sklearn:GaussianNB")


@pytest.fixture
def iris(tmp_path):
    return iris_file(tmp_path / "iris.csv")


def test_a_shifts_cost_has_its_worked_value():
    assert shift_cost(3, np.array([0.8]), 10, label_cost=0.1, error_cost=0.9) == pytest.approx([2.1])


def test_a_perfect_curve_has_its_centre_in_the_middle():
    assert centre_of_mass(np.ones(20)) == (10.5, 0.5)


def test_costs_are_summed_over_shifts_and_averaged_over_repeats():
    curves = {1: [np.array([0.5, 0.6]), np.array([0.5, 0.8])], 5: [np.array([0.5, 1.0])] * 2}
    few, many = price(curves, PlanSettings(label_cost=2, error_cost=10, shifts=2))
    assert (few.share, few.label_cost, few.error_cost, few.cost) == pytest.approx((0.1, 4, 80, 84))
    assert (many.cost, many.excess_error, few.excess_error) == pytest.approx((70, 0, 10))


def test_dearer_errors_buy_more_labels(iris, capsys):
    free, dear = (result(capsys, "plan", iris, *QUICK, "--error-cost", cost) for cost in (0, 1000))
    assert (free["budget"], [option["labels_per_shift"] for option in free["options"]]) == (
        "33.4%",
        [1, 2, 3],
    )
    assert dear["share"] == min(dear["options"], key=lambda option: option["cost"])["share"] > free["share"]
    assert int(Budget.parse(free["budget"]).amount * 3) == 1


def test_the_table_and_the_report_name_the_budget(iris, tmp_path, capsys):
    report = tmp_path / "plan.html"
    text = output(capsys, "plan", iris, *QUICK, "--error-cost", 0, "--report", report)
    assert "Use --shift 3 --budget 33.4%:" in text
    assert "Use --shift 3 --budget 33.4%:" in report.read_text()
    assert report.read_text().count("<img") == 2


def test_the_advice_names_a_strategy_that_is_not_the_default(iris, capsys):
    text = output(capsys, "plan", iris, *QUICK, "--error-cost", 0, "--strategy", "deal(gamma=0.2)")
    assert "Use --shift 3 --budget 33.4% --shift-strategy 'deal(gamma=0.2)':" in text


def test_a_short_file_gets_fewer_shifts_or_a_refusal(tmp_path, capsys, caplog):
    table = iris_file(tmp_path / "short.csv", step=4)
    assert result(capsys, "plan", table, "--repeats", 1)["shifts"] == 2
    assert "only 2 shifts" in caplog.text
    assert "smaller --shift-size" in output(capsys, "plan", table, "--shift-size", 20, status=2)


@pytest.mark.parametrize("flags", [("--strategy", "best"), ("--label-cost", "-1"), ("--error-cost", "nan")])
def test_wrong_flags_are_explained(iris, capsys, flags):
    assert flags[0].strip("-") in output(capsys, "plan", iris, *flags, status=2)
