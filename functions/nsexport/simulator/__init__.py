"""A stand-in NetSuite on loopback, for the demo and for tests."""

from nsexport.simulator.faults import Call, Faults, Outcome
from nsexport.simulator.searches.saved import SearchColumn
from nsexport.simulator.server import Simulator

__all__ = ["Call", "Faults", "Outcome", "SearchColumn", "Simulator"]
