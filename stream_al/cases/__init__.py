"""Events in, cases out. There is one source of cases for feature rows, and one for lines."""

from stream_al.cases.base import CaseEnd, Evidence, NewCase, Phase, Prior
from stream_al.cases.line import LineSource
from stream_al.cases.rows import row_case, row_context

__all__ = ["CaseEnd", "Evidence", "LineSource", "NewCase", "Phase", "Prior", "row_case", "row_context"]
