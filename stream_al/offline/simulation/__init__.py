"""Simulated bottling lines whose root causes are known, and an oracle that plays the operator."""

from stream_al.offline.simulation.bottling import LEAD, MACHINES
from stream_al.offline.simulation.oracle import Oracle
from stream_al.offline.simulation.reports import LineSettings, simulate

__all__ = ["LEAD", "MACHINES", "LineSettings", "Oracle", "simulate"]
