"""An experiment's status in plain words, as a table and as a JSON document."""

import math
from dataclasses import fields
from typing import Any, NamedTuple

from sidebandit.errors import listing
from sidebandit.estimation.context.seen import value_in_words
from sidebandit.learning.status import Status
from sidebandit.messages import by_front, joined
from sidebandit.model.feedback import Feedback
from sidebandit.report.account import FEEDBACK, LISTS_ALL, MEANS, MOST_ROWS, PLAYS, Account, Section, TextTable
from sidebandit.scenarios import Scenario
from sidebandit.words import counted, rounded


class Subject(NamedTuple):
    """What the means in a status are about."""

    drift: bool = False
    has_features: bool = False
    context: dict[str, Any] | None = None
    scenario: Scenario | None = None

    @property
    def payoff(self) -> str | None:
        """What a mean is of. None for a cap with a target, whose payoff only ranks the levels."""
        if self.scenario is None:
            return "mean"
        return None if self.scenario.target else self.scenario.wording.payoff

    @property
    def is_average(self) -> bool:
        return self.has_features and self.context is None

    def in_words(self) -> str:
        when = "now" if self.drift else "so far"
        if not self.has_features:
            return when
        if self.context is None:
            return f"{when}, on average over the contexts,"
        named = ", ".join(f"{name} = {value_in_words(value)}" for name, value in self.context.items())
        return f"{when}, for {named},"


def status_account(status: Status, name: str, subject: Subject = Subject()) -> Account:  # noqa: B008
    subject = subject._replace(context=status.context)  # as it was read
    counts = f"{counted(status.asked, 'decision')} asked, {status.told:,} told, {status.pending:,} pending"
    counts += f", {status.expired:,} expired." if status.expired else "."
    if status.imported:
        counts += f" {counted(status.imported, 'round')} imported."
    if status.pending:
        counts += f" Pending: {listing(f'{each.id} ({each.action})' for each in status.pending_decisions[::-1])}."
    sections = [_estimates(status, subject), Section("What this assumes", [joined(status.assumptions)])]
    document = {field.name: getattr(status, field.name) for field in fields(status)} | {
        "pending_decisions": [each._asdict() for each in status.pending_decisions],
        "estimates": status.estimates.reset_index().to_dict("records"),
    }
    answer = [*_verdict(status, subject), *status.notes, counts]
    return Account(f"Experiment {name}", answer, sections, (), {"name": name} | document)


def illustrated(account: Account, status: Status, feedback: Feedback) -> Account:
    from sidebandit.report import charts  # Matplotlib is slow to load

    table = status.estimates
    actions = feedback.actions
    account = account.adding(
        MEANS, charts.means_chart(actions, table["mean"], table["low"], table["high"], status.best)
    )
    if status.told:
        account = account.adding(PLAYS, charts.plays_chart(actions, {"told so far": table["plays"]}))
    return account.adding(FEEDBACK, charts.feedback_chart(feedback))


def _verdict(status: Status, subject: Subject) -> list[str]:
    if status.best is None:
        return ["Nothing has been read yet, so there is no best action."]
    table = status.estimates[~status.estimates["retired"]]
    sure = f"{100 * status.confidence:g}% confidence"
    mean = rounded(table["mean"][status.best], 4)
    first = f"The best action {subject.in_words()} is {status.best}"
    first += f", with a {subject.payoff} of {mean} a round." if subject.payoff else "."
    if subject.is_average or not (status.settled or status.rivals):  # a note says why it is not settled
        return [first]
    if status.settled:
        margin = f" by more than {status.tolerance:g}" if status.tolerance > 0 else ""
        return [first, f"It is settled: with {sure}, no other is better{margin}."]
    rivals = listing(status.rivals, 6)
    margin = (
        f", by up to {rounded(status.shortfall)} a round" if subject.payoff and math.isfinite(status.shortfall) else ""
    )
    return [first, f"It is not settled: with {sure}, these could still be better{margin}: {rivals}."]


def _estimates(status: Status, subject: Subject) -> Section:
    table = status.estimates
    shown = table[table["gap"].rank(method="first", na_option="bottom") <= MOST_ROWS]
    rows = [_row(estimate, status) for estimate in shown.itertuples()]
    text = [f"The {100 * status.confidence:g}% intervals hold together, however often you look."]
    if not subject.payoff:
        text.append("The score rises from one cap to the next for as long as the lower one misses the target.")
    if status.settled and (table["gap_low"][~table["retired"]] < -status.tolerance).any():
        text.append("The verdict claims less than all of them do, so it can come first.")
    if len(table) > MOST_ROWS:
        text.append(f"The {MOST_ROWS} best" + by_front(LISTS_ALL, page="; the link under Export lists all") + ".")
    title = (subject.payoff or "score").capitalize()
    return Section(MEANS, text, TextTable(["Action", "Plays", title, "Interval", "Behind the best by"], rows))


def _row(estimate: Any, status: Status) -> list[str]:
    action = f"{estimate.Index} (retired)" if estimate.retired else str(estimate.Index)
    plays = f"{estimate.plays:,}"
    if math.isnan(estimate.mean):
        return [action, plays, "not seen", "", ""]
    interval = f"{rounded(estimate.low)} to {rounded(estimate.high)}"
    gap = "" if estimate.Index == status.best else f"{rounded(estimate.gap_low)} to {rounded(estimate.gap_high)}"
    return [action, plays, rounded(estimate.mean, 4), interval, gap]
