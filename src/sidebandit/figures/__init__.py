"""Matplotlib figures. Each draws on the `ax` that it is given, or on a new one, and returns it."""

from sidebandit.figures.feedback import plot_feedback
from sidebandit.figures.results import plot_means, plot_plays, plot_regret

__all__ = ["plot_feedback", "plot_means", "plot_plays", "plot_regret"]
