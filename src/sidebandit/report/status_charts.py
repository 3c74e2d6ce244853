"""Adds the figures to the account of an experiment's status."""

from sidebandit.live.status import Status
from sidebandit.model.feedback import Feedback
from sidebandit.report import charts
from sidebandit.report.account import FEEDBACK, MEANS, PLAYS, Account


def illustrated(account: Account, status: Status, feedback: Feedback) -> Account:
    table, actions = status.estimates, feedback.actions
    account = account.adding(
        MEANS, charts.means_chart(actions, table["mean"], table["low"], table["high"], status.best)
    )
    if status.told:
        account = account.adding(PLAYS, charts.plays_chart(actions, {"told so far": table["plays"]}))
    return account.adding(FEEDBACK, charts.feedback_chart(feedback))
