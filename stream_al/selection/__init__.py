"""Which cases are worth a label: the coin, its budgets and its selectors."""

from stream_al.selection.budgets import Budgets
from stream_al.selection.coin import Coin

__all__ = ["Budgets", "Coin"]
