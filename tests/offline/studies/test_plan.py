import re

import numpy as np
import pytest

from stream_al.cli import main
from stream_al.config import Budget
from stream_al.offline.simulation import LineSettings
from stream_al.offline.studies.plan import PlanSettings, ShiftCurve, centre_of_mass, price
from tests.offline.studies.tables import iris_file, output, result

QUICK = ("--repeats", 2, "--shifts", 4, "--shift-size", 3, "--learner", "sklearn:GaussianNB")


@pytest.fixture
def iris(tmp_path):
    return iris_file(tmp_path / "iris.csv")


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    path = tmp_path_factory.mktemp("line") / "line.csv"
    assert main(["simulate", "--stops", "80", "--output", str(path)]) == 0
    flags = ("--repeats", 1, "--shifts", 3, "--shift-size", 4, "--test-size", 20, "--jobs", 1)
    return (path, *LineSettings().flags.split(), *flags)


def curve(*accuracy, minutes=0, extra_labels=0):
    return ShiftCurve(np.array(accuracy), minutes * (1 - np.array(accuracy)), extra_labels)


def test_a_shifts_cost_has_its_worked_value():
    study = PlanSettings(label_cost=0.1, error_cost=0.9, shift_size=10, shifts=2)
    (option,) = price({3: [curve(0.8, 0.8)]}, study)
    assert option.cost / 2 == pytest.approx(2.1)


def test_a_perfect_curve_has_its_centre_in_the_middle():
    assert centre_of_mass(np.ones(20)) == (10.5, 0.5)


def test_costs_are_summed_over_shifts_and_averaged_over_repeats():
    curves = {1: [curve(0.5, 0.6), curve(0.5, 0.8)], 5: [curve(0.5, 1.0)] * 2}
    few, many = price(curves, PlanSettings(label_cost=2, error_cost=10, shifts=2))
    assert (few.share, few.label_cost, few.error_cost, few.cost) == pytest.approx((0.1, 4, 80, 84))
    assert (many.cost, many.excess_error, few.excess_error) == pytest.approx((70, 0, 10))


def test_minutes_and_labels_for_long_stops_are_priced():
    study = PlanSettings(label_cost=2, error_cost=1, minute_cost=3, shifts=2)
    [option] = price({1: [curve(0.5, 0.8, minutes=4, extra_labels=5)]}, study)
    assert (option.wrong_minutes, option.label_cost, option.error_cost) == pytest.approx((28, 14, 7 + 3 * 28))


def test_without_labels_a_line_has_its_label_free_guess_and_a_table_has_nothing(line, iris, capsys):
    for flags, accuracies in ((line, (0.6, 1)), ((iris, *QUICK), (0, 0))):
        none = result(capsys, "plan", *flags)["options"][0]
        assert (none["share"], none["label_cost"], none["start_cost"]) == (0, 0, 0)
        assert len(set(none["accuracy"])) == 1
        assert accuracies[0] <= none["accuracy"][0] <= accuracies[1]


def test_labels_that_do_not_earn_back_their_start_are_not_advised(iris, capsys):
    none, few, *_ = result(capsys, "plan", iris, *QUICK, "--error-cost", 1)["options"]
    error_cost = (few["label_cost"] + few["start_cost"] / 2) / (none["error_cost"] - few["error_cost"])
    text = output(capsys, "plan", iris, *QUICK, "--error-cost", error_cost)
    assert "labels do not pay, once the first shift's other labels (2) are paid for" in text


def test_an_error_can_be_priced_by_its_minutes_alone(line, iris, tmp_path, capsys):
    # The wash's stops get a name that no state shows, so the guess without labels is sure to make errors.
    (path := tmp_path / "line.csv").write_text(re.sub(r",wash$", ",boiler", line[0].read_text(), flags=re.M))
    plan = result(capsys, "plan", path, *line[1:], "--minute-cost", 5)
    assert plan["error_cost"] == 0 < max(option["wrong_minutes"] for option in plan["options"])
    for option in plan["options"]:
        assert option["error_cost"] == pytest.approx(5 * option["wrong_minutes"])
    assert "feature rows have no length" in output(capsys, "plan", iris, "--minute-cost", 5, status=2)


def test_the_advice_says_when_its_shifts_are_not_those_of_the_file(line, capsys):
    text = output(capsys, "plan", *line)
    assert "This holds for shifts of 4 cases only" in text
    assert "1 repeat," in text


def test_dearer_errors_buy_more_labels(iris, capsys):
    free, dear = (result(capsys, "plan", iris, *QUICK, "--error-cost", cost) for cost in (0, 1000))
    assert (free["budget"], [option["labels_per_shift"] for option in free["options"]]) == (
        "0%",
        [0, 1, 2, 3],
    )
    assert dear["share"] == min(dear["options"], key=lambda option: option["cost"])["share"] > free["share"]
    assert int(Budget.parse(dear["budget"]).amount * 3) == round(3 * dear["share"])


def test_the_table_and_the_report_name_the_budget(iris, tmp_path, capsys):
    report = tmp_path / "plan.html"
    text = output(capsys, "plan", iris, *QUICK, "--error-cost", 2, "--report", report)
    assert "Use --shift 3 --budget 33.4%:" in text
    assert "Use --shift 3 --budget 33.4%:" in report.read_text()
    assert report.read_text().count("<img") == 2


def test_the_advice_names_a_strategy_that_is_not_the_default(iris, capsys):
    text = output(capsys, "plan", iris, *QUICK, "--error-cost", 2, "--strategy", "deal(gamma=0.2)")
    assert "Use --shift 3 --budget 33.4% --shift-strategy 'deal(gamma=0.2)':" in text


def test_a_short_file_gets_fewer_shifts_or_a_refusal(tmp_path, capsys, caplog):
    table = iris_file(tmp_path / "short.csv", step=4)
    assert result(capsys, "plan", table, "--repeats", 1)["shifts"] == 2
    assert "only 2 shifts" in caplog.text
    assert "smaller --shift-size" in output(capsys, "plan", table, "--shift-size", 20, status=2)


@pytest.mark.parametrize("flags", [("--strategy", "best"), ("--label-cost", "-1"), ("--error-cost", "nan")])
def test_wrong_flags_are_explained(iris, capsys, flags):
    assert flags[0].strip("-") in output(capsys, "plan", iris, *flags, status=2)


def test_the_plan_says_when_a_right_place_is_not_enough(capsys, tmp_path, line):
    path, *flags = line
    assert "missing reason" not in output(capsys, "plan", *line)
    header, *rows = path.read_text().splitlines()
    assert header.endswith(",label")
    rows = [row if row.endswith(",") else f"{row} / jam" for row in rows]
    (tmp_path / "reasons.csv").write_text("\n".join([header, *rows]))
    assert "missing reason counts as wrong" in output(capsys, "plan", tmp_path / "reasons.csv", *flags)
