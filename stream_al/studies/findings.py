"""A study's result in words and a table, the same for the terminal and for the report."""

import shlex
from dataclasses import dataclass

from stream_al.selection.pool import DEFAULT_SHIFT_STRATEGY
from stream_al.studies.compare import Comparison
from stream_al.studies.curves import TARGET
from stream_al.studies.plan import Plan

SIGNIFICANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class Findings:
    setup: str
    header: list[str]
    rows: list[list[str]]
    legend: list[str]
    conclusion: str


def of_comparison(result: Comparison) -> Findings:
    protocol, baseline, in_pool = result.protocol, result.baseline, result.mode == "pool"
    if in_pool:
        setup = f"A pool of {protocol['pool']:,} cases, {protocol['start_labels']} start labels"
        setup += f", {protocol['test']:,} test cases"
    else:
        setup = f"A stream of {result.steps[-1]:,} cases, a budget of {100 * protocol['share']:g}%"
        setup += f", chunks of {protocol['chunk']} for pool strategies"
    shown = sorted({len(result.steps) // 5, len(result.steps) // 2, len(result.steps) - 1})
    unit = "labels" if in_pool else "cases"
    rows = [
        [
            name,
            *(f"{its.median[at]:.1%}" for at in shown),
            f"{its.lower_quartile[-1]:.1%} to {its.upper_quartile[-1]:.1%}",
            f"{its.labels[-1]:,.0f}",
            f"{its.aulc:+.4f}",
            "never" if its.dur is None else f"{its.dur:.2f}",
            f"{its.p_value:.2g}",
        ]
        for name, its in result.strategies.items()
    ]
    return Findings(
        setup=f"{setup}. Learner {result.learner}, {result.repeats} repeats, seed {result.seed}.",
        header=[
            "strategy",
            *(f"{result.steps[at]:,} {unit}" for at in shown),
            "quartiles",
            "spent",
            "aulc",
            "dur",
            "p",
        ],
        rows=rows,
        legend=[
            f"Median accuracy {'on the test cases' if in_pool else 'of all predictions so far'}; "
            "its quartiles and the labels spent at the end.",
            f"aulc: mean accuracy along the curve, less that of {baseline}.",
            "p: Wilcoxon test of that difference.",
            f"dur: labels to reach {TARGET:.0%} of the final accuracy of {baseline}, relative to it.",
        ],
        conclusion=_winner(result),
    )


def _winner(result: Comparison) -> str:
    name, best = max(result.strategies.items(), key=lambda item: item[1].aulc)
    if name == result.baseline:
        return f"No strategy did better than {name}."
    lead = f"{name} leads {result.baseline} by {100 * best.aulc:.1f} points of accuracy on average"
    if best.p_value >= SIGNIFICANCE:
        return f"{lead}, but that may be chance (p = {best.p_value:.2g}). More repeats would tell."
    return f"{lead} (p = {best.p_value:.2g})."


def of_plan(result: Plan) -> Findings:
    best = next(option for option in result.options if option.share == result.share)
    rows = [
        [
            f"{option.share:.0%}" if option.share >= 0.1 else f"{option.share:.1%}",
            f"{option.labels_per_shift:,}",
            f"{option.accuracy[-1]:.1%}",
            *(_money(cost) for cost in (option.label_cost, option.error_cost, option.cost)),
            "cheapest"
            if option is best
            else f"+{_money(option.cost - best.cost)} ± {_money(option.excess_error)}",
        ]
        for option in result.options
    ]
    return Findings(
        setup=f"{result.shifts} shifts of {result.shift_size:,} cases. A label costs {result.label_cost:g}, "
        f"a wrong diagnosis {result.error_cost:g}. Strategy {result.strategy}, learner {result.learner}, "
        f"{result.repeats} repeats, seed {result.seed}.",
        header=["share", "labels a shift", "final accuracy", "for labels", "for errors", "cost", "excess"],
        rows=rows,
        legend=[
            "Costs are summed over the shifts. The excess over the cheapest comes with its standard error."
        ],
        conclusion=f"Use {_flags(result)}: "
        f"{best.labels_per_shift:,} of a shift's {result.shift_size:,} cases.",
    )


def _flags(result: Plan) -> str:
    """The plan assumes that cases are picked when a shift ends. A budget alone would ask case by case."""
    flags = ["--shift", str(result.shift_size), "--budget", result.budget]
    if result.strategy != DEFAULT_SHIFT_STRATEGY:
        flags += ["--shift-strategy", result.strategy]
    return shlex.join(flags)


def _money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"
