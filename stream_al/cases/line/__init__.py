"""The source of cases for lines: machine states in, stops of the lead machine out."""

from stream_al.cases.line.evidence import timeline_machines
from stream_al.cases.line.source import LineSource

__all__ = ["LineSource", "timeline_machines"]
