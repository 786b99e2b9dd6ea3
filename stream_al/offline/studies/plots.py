"""The studies' plots. Each function gives its figures by caption."""

from itertools import cycle, product

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from stream_al.offline.studies.compare import Comparison
from stream_al.offline.studies.plan import Plan

# Told apart also with colour-blindness (Okabe and Ito 2008). The baseline is grey.
COLOURS = ("#666666", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DASHES = ("-", "--", ":", "-.")


def of_comparison(result: Comparison) -> dict[str, Figure]:
    in_pool = result.mode == "pool"
    across, baseline = "labels" if in_pool else "cases", result.strategies[result.baseline]
    curves, on_curves = _figure(across, "test accuracy" if in_pool else "accuracy so far")
    leads, on_leads = _figure(across, "points of accuracy")
    spending, on_spending = _figure(across, "labels spent")
    on_curves.yaxis.set_major_formatter(PercentFormatter(1))
    for (name, its), (dash, colour) in zip(result.strategies.items(), cycle(product(DASHES, COLOURS))):
        lead = [100 * (own - usual) for own, usual in zip(its.mean, baseline.mean, strict=True)]
        on_curves.fill_between(result.steps, its.lower_quartile, its.upper_quartile, fc=colour, alpha=0.13)
        for axes, values in ((on_curves, its.median), (on_leads, lead), (on_spending, its.labels)):
            axes.plot(result.steps, values, dash, color=colour, label=name)
    figures = {
        "Learning curves: the median of the repeats, in a band from the lower to the upper quartile": curves,
        f"Mean lead over {result.baseline}": leads,
    } | ({} if in_pool else {"Mean labels spent": spending})
    for figure in figures.values():
        _add_legend(figure)
    return figures


def of_plan(result: Plan) -> dict[str, Figure]:
    options, shares = result.options, [option.share for option in result.options]
    costs, axes = _figure("share labelled", f"cost of {result.shifts} shifts")
    axes.xaxis.set_major_locator(MaxNLocator())
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.plot(shares, [option.cost for option in options], "o-", color=COLOURS[1], label="total")
    axes.plot(shares, [option.error_cost for option in options], "--", color=COLOURS[2], label="errors")
    axes.plot(shares, [option.label_cost for option in options], ":", color=COLOURS[3], label="labels")
    axes.axvline(result.share, color=COLOURS[0], linewidth=1, label=f"cheapest: {result.budget}")
    axes.set_ylim(bottom=0)
    _add_legend(costs)

    curves, axes = _figure("shifts", "test accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    for place, option in enumerate(options):
        axes.plot(
            range(1, result.shifts + 1),
            option.accuracy,
            color=colormaps["viridis"](0.9 * place / len(options)),
            linewidth=3 if option.share == result.share else 1,
            label=f"{option.share:.0%} labelled",
        )
    _add_legend(curves)
    return {
        "Cost for each share labelled": costs,
        "Mean accuracy after each shift; the cheapest is bold": curves,
    }


def _figure(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def _add_legend(figure: Figure) -> None:
    figure.legend(loc="outside right upper", frameon=False)
