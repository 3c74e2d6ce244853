"""An experiment's status in plain words, as a table and as a JSON document."""

import math
from dataclasses import fields
from typing import Any, NamedTuple

from sidebandit.errors import listing
from sidebandit.estimation.context.seen import value_in_words
from sidebandit.live.status import Status
from sidebandit.report.account import MEANS, MOST_ROWS, Account, Section, Table
from sidebandit.scenarios import Bid, Cap, Reserve, Scenario, Stock
from sidebandit.words import counted, rounded


class Scope(NamedTuple):
    """What the means in a status are about."""

    drift: bool = False
    has_features: bool = False
    context: dict[str, Any] | None = None
    scenario: Scenario | None = None

    @property
    def payoff(self) -> str | None:
        """What a mean is of. None for a cap with a target, whose payoff only ranks the levels."""
        if isinstance(self.scenario, Cap) and self.scenario.cut_off is not None:
            return None
        if isinstance(self.scenario, Stock | Cap | Bid):
            return "mean profit"
        return "mean revenue" if isinstance(self.scenario, Reserve) else "mean"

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


def status_account(status: Status, name: str, scope: Scope = Scope()) -> Account:  # noqa: B008
    scope = scope._replace(context=status.context)  # as it was read
    counts = f"{counted(status.asked, 'decision')} asked, {status.told:,} told, {status.pending:,} pending"
    counts += f", {status.expired:,} expired." if status.expired else "."
    if status.imported:
        counts += f" {counted(status.imported, 'round')} imported."
    if status.pending:
        counts += f" Pending: {listing(f'{each.id} ({each.action})' for each in status.pending_decisions[::-1])}."
    sections = [_estimates(status, scope), Section("What this assumes", [" ".join(status.assumptions)])]
    document = {field.name: getattr(status, field.name) for field in fields(status)} | {
        "pending_decisions": [each._asdict() for each in status.pending_decisions],
        "estimates": status.estimates.reset_index().to_dict("records"),
    }
    return Account(
        f"Experiment {name}", [*_verdict(status, scope), *status.notes, counts], sections, (), {"name": name} | document
    )


def _verdict(status: Status, scope: Scope) -> list[str]:
    if status.best is None:
        return ["Nothing has been read yet, so there is no best action."]
    table, sure = status.estimates[~status.estimates["retired"]], f"{100 * status.confidence:g}% confidence"
    mean = rounded(table["mean"][status.best], 4)
    first = f"The best action {scope.in_words()} is {status.best}"
    first += f", with a {scope.payoff} of {mean} a round." if scope.payoff else "."
    if scope.is_average or not (status.settled or status.rivals):  # a note says why it is not settled
        return [first]
    if status.settled:
        margin = f" by more than {status.tolerance:g}" if status.tolerance > 0 else ""
        return [first, f"It is settled: with {sure}, no other is better{margin}."]
    rivals = listing(status.rivals, 6)
    margin = (
        f", by up to {rounded(status.shortfall)} a round" if scope.payoff and math.isfinite(status.shortfall) else ""
    )
    return [first, f"It is not settled: with {sure}, these could still be better{margin}: {rivals}."]


def _estimates(status: Status, scope: Scope) -> Section:
    table = status.estimates
    shown = table[table["gap"].rank(method="first", na_option="bottom") <= MOST_ROWS]
    rows = [
        [
            f"{row.Index} (retired)" if row.retired else str(row.Index),
            f"{row.plays:,}",
            *(
                ["not seen", "", ""]
                if math.isnan(row.mean)
                else [
                    rounded(row.mean, 4),
                    f"{rounded(row.low)} to {rounded(row.high)}",
                    f"{rounded(row.gap_low)} to {rounded(row.gap_high)}" if row.Index != status.best else "",
                ]
            ),
        ]
        for row in shown.itertuples()
    ]
    text = [f"The {100 * status.confidence:g}% intervals hold together, however often you look."]
    if not scope.payoff:
        text.append("The score rises from one cap to the next for as long as the lower one misses the target.")
    if status.settled and (table["gap_low"][~table["retired"]] < -status.tolerance).any():
        text.append("The verdict claims less than all of them do, so it can come first.")
    if len(table) > MOST_ROWS:
        text.append(f"The {MOST_ROWS} best; --json lists all.")
    title = (scope.payoff or "score").capitalize()
    return Section(MEANS, text, Table(["Action", "Plays", title, "Interval", "Behind the best by"], rows))
