"""Selectors that judge each case as it passes, by name."""

from stream_al.config import StreamSettings
from stream_al.errors import StreamALError
from stream_al.selection.online import auto, eer, managers, pal, simple
from stream_al.selection.online.selector import Selector

SELECTORS: dict[str, type[Selector]] = {
    "auto": auto.AutoSelector,
    "random": simple.RandomSelector,
    "uncertainty": simple.UncertaintySelector,
    "eer": eer.EerSelector,
    "eer-weighted": eer.WeightedEerSelector,
    "pal": pal.PalSelector,
    "fixed-uncertainty": managers.FixedUncertainty,
    "variable-uncertainty": managers.VariableUncertainty,
    "random-variable-uncertainty": managers.RandomVariableUncertainty,
    "split": managers.Split,
    "balanced-quantile-filter": managers.BalancedQuantileFilter,
    "incremental-quantile": managers.BalancedQuantileFilter,
}


def make_selector(settings: StreamSettings, stream: str) -> Selector:
    if settings.selector not in SELECTORS:
        raise StreamALError(f"unknown selector {settings.selector!r}; choose from {', '.join(SELECTORS)}")
    return SELECTORS[settings.selector](settings, stream)
