from sidebandit.planning.state import Outlier, Setup, on_one_thread
from sidebandit.planning.state import PlannerState as Chain

__all__ = ["Chain", "Outlier", "Setup", "on_one_thread"]
