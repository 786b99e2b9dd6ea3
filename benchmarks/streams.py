"""Streams in their own order, beside the peers and the last label."""

from collections.abc import Sequence

import numpy as np

from benchmarks.output import show, with_spread
from benchmarks.peers import LAST_LABEL, PEERS, PeerRuns
from benchmarks.tables import Table, play


def measure(title: str, tables: Sequence[Table], seeds: range, peers: PeerRuns, peer_seeds: range) -> None:
    """The last label costs no time, and its luck depends on the seed, so it gets all of our seeds."""
    rivals = dict.fromkeys(PEERS if peer_seeds else (), peer_seeds) | {LAST_LABEL: seeds}
    rows, leads = [], []
    for table in tables:
        ours = np.array([play(table, seed).right.mean() for seed in seeds])
        theirs = [
            np.array([peers.right(name, table, seed).mean() for seed in its]) for name, its in rivals.items()
        ]
        leads.append(100 * (ours.mean() - max(each.mean() for each in theirs)))
        rows.append((table.name, *map(with_spread, [ours, *theirs]), f"{leads[-1]:+.1f}"))
    mean = ("**mean**", *[""] * (1 + len(rivals)), f"{np.mean(leads):+.1f}")
    show(title, ("stream", "stream-al", *rivals, "lead over the best, in points"), [*rows, mean])
