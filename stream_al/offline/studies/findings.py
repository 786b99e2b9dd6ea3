"""A study's result in words and a table, the same for the terminal and for the report."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from stream_al.offline.studies.compare import Comparison
from stream_al.offline.studies.curves import TARGET
from stream_al.offline.studies.plan import Option, Plan
from stream_al.selection.pool import DEFAULT_SHIFT_STRATEGY

SIGNIFICANCE = 0.05
REASONS_COUNT = (
    "The right place with a wrong or missing reason counts as wrong. "
    "At 0%, only an alarm list gives reasons; `replay` shows how often the place is right."
)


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
        setup = f"A pool of {protocol['pool']:,} cases, {_counted(protocol['start_labels'], 'start label')}"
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
        setup=f"{setup}. Learner {result.learner}, {_counted(result.repeats, 'repeat')}, seed {result.seed}.",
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
    if len(result.strategies) == 1:
        return f"Only {result.baseline} was run. To compare it, name more with --strategies."
    name, best = max(result.strategies.items(), key=lambda item: item[1].aulc)
    if name == result.baseline:
        return f"No strategy did better than {name}."
    lead = f"{name} leads {result.baseline} by {100 * best.aulc:.1f} points of accuracy on average"
    if best.p_value >= SIGNIFICANCE:
        return f"{lead}, but that may be chance (p = {best.p_value:.2g}). More repeats would tell."
    return f"{lead} (p = {best.p_value:.2g})."


def of_plan(result: Plan) -> Findings:
    cheapest = min(result.options, key=lambda option: option.cost)
    columns: dict[str, Callable[[Option], str]] = {
        "share": lambda option: f"{option.share:.1%}" if 0 < option.share < 0.1 else f"{option.share:.0%}",
        "labels a shift": lambda option: f"{option.labels_per_shift:,}",
    }
    if result.ask_above is not None:
        columns["long stops a shift"] = lambda option: f"{option.extra_labels / result.shifts:.1f}"
    columns["final accuracy"] = lambda option: f"{option.accuracy[-1]:.1%}"
    if any(option.wrong_minutes for option in result.options):
        columns["wrong minutes"] = lambda option: f"{option.wrong_minutes:,.0f}"
    columns |= {
        "for labels": lambda option: _money(option.label_cost),
        "for errors": lambda option: _money(option.error_cost),
        "cost": lambda option: _money(option.cost),
        "excess": lambda option: (
            "cheapest"
            if option is cheapest
            else f"+{_money(option.cost - cheapest.cost)} ± {_money(option.excess_error)}"
        ),
    }
    prices = [f"{result.error_cost:g}"] if result.error_cost or not result.minute_cost else []
    prices += [f"{result.minute_cost:g} for each minute of its stop"] if result.minute_cost else []
    return Findings(
        setup=f"{result.shifts} shifts of {result.shift_size:,} cases. A label costs {result.label_cost:g}, "
        f"a wrong diagnosis {' plus '.join(prices)}. Strategy {result.strategy}, learner {result.learner}, "
        f"{_counted(result.repeats, 'repeat')}, seed {result.seed}.",
        header=list(columns),
        rows=[[cell(option) for cell in columns.values()] for option in result.options],
        legend=[
            "Costs are summed over the shifts. The excess over the cheapest comes with its standard error.",
            "0% has no label at all. Every other share starts with one shift that is labelled whole.",
            *([REASONS_COUNT] if result.has_reasons else []),
        ],
        conclusion=_advice(result, cheapest),
    )


def _advice(result: Plan, cheapest: Option) -> str:
    if result.share:
        advice = (
            f"Use {_flags(result)}: {cheapest.labels_per_shift:,} of a shift's {result.shift_size:,} cases."
        )
    else:
        why = f", once the first shift's other labels ({_money(cheapest.start_cost)}) are paid for"
        advice = (
            f"At these costs, labels do not pay{why if cheapest.share else ''}. --budget 0% --warm-up 0 asks "
            "for none, but the accuracy is then unknown."
        )
    if (actual := result.cases_in_8_hours) and not 1 / 1.5 <= actual / result.shift_size <= 1.5:
        advice += (
            f" This holds for shifts of {result.shift_size:,} cases only, and the file has about "
            f"{actual:,} in 8 hours. If that is your shift, plan again with it as --shift-size."
        )
    return advice


def _flags(result: Plan) -> str:
    """The plan assumes that cases are picked when a shift ends. A budget alone would ask case by case."""
    flags = ["--shift", str(result.shift_size), "--budget", result.budget]
    if result.strategy != DEFAULT_SHIFT_STRATEGY:
        flags += ["--shift-strategy", result.strategy]
    if result.ask_above is not None:
        flags += ["--ask-above", f"{result.ask_above:.10g}s"]
    return shlex.join(flags)


def _counted(number: float, thing: str) -> str:
    return f"{number:,.0f} {thing}{'s' * (number != 1)}"


def _money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"
