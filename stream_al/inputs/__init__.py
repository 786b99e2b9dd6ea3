"""Other people's records and files, turned into our messages. docs/guides/inputs.md is the manual."""

from stream_al.inputs.counts import InputCounts
from stream_al.inputs.decoder import Decoder
from stream_al.inputs.files.reader import Table, read_file, read_table
from stream_al.inputs.logs.order import in_time_order
from stream_al.inputs.records import Entry, Ignored, Implied, RawRecord, Record, Rejected, Row
from stream_al.inputs.settings import InputSettings, Source

__all__ = [
    "Decoder",
    "Entry",
    "Ignored",
    "Implied",
    "InputCounts",
    "InputSettings",
    "RawRecord",
    "Record",
    "Rejected",
    "Row",
    "Source",
    "Table",
    "in_time_order",
    "read_file",
    "read_table",
]
