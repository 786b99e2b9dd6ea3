"""Figures as Markdown, ready for docs/benchmarks.md."""

from collections.abc import Iterable, Sequence


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines)
    print(f"## {title}\n", *(f"| {' | '.join(line)} |" for line in cells), "", sep="\n", flush=True)


def show_targets(title: str, targets: Iterable[tuple[str, float, str, float]]) -> None:
    """Each target is what was measured, its value, "at least" or "at most", and the bound."""
    rows = [
        (name, value, f"{side} {bound:g}", "yes" if (value - bound) * SIGNS[side] >= 0 else "NO")
        for name, value, side, bound in targets
    ]
    show(title, ("figure", "measured", "target", "met"), rows)


SIGNS = {"at least": 1, "at most": -1}
