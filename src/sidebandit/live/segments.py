"""An experiment's best action for each value of a categorical feature."""

from sidebandit.learning.segments import Breakdown, breakdown_of
from sidebandit.live.experiment import Experiment, journal_of


def breakdown(experiment: Experiment, feature: str | None, tolerance: float, confidence: float) -> Breakdown | None:
    journal = journal_of(experiment)
    with journal.reading():
        return breakdown_of(journal.state_now(), feature, tolerance, confidence)
