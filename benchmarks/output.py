"""Figures as Markdown, ready for docs/methods/benchmarks.md."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines)
    print(f"## {title}\n", *(f"| {' | '.join(line)} |" for line in cells), "", sep="\n", flush=True)


def with_spread(by_seed: ArrayLike, digits: int = 3) -> str:
    """The mean of one value for each seed, and their standard deviation if there are several."""
    values = np.asarray(by_seed, float)
    mean = f"{values.mean():.{digits}f}"
    return f"{mean} ± {values.std(ddof=1):.{digits}f}" if len(values) > 1 else mean
