"""Scenarios: from one outcome to the payoffs of many levels, and which of them a play reveals."""

from sidebandit.scenarios.auctions import Bid, Reserve
from sidebandit.scenarios.cap import Cap
from sidebandit.scenarios.scenario import Scenario
from sidebandit.scenarios.stock import Stock

__all__ = ["Bid", "Cap", "Reserve", "Scenario", "Stock"]
