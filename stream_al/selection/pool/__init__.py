"""Strategies that choose among many cases at once. docs/reference/pool-strategies.md is the manual."""

from stream_al.selection.pool.active_pool import ActivePool
from stream_al.selection.pool.picker import DEFAULT_SHIFT_STRATEGY, BatchPicker

__all__ = ["DEFAULT_SHIFT_STRATEGY", "ActivePool", "BatchPicker"]
