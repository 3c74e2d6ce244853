"""Would the planner have helped? It goes through a history in date order, and sees only what its own stock would."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, whole
from sidebandit.messages import Message, mention
from sidebandit.model.arrays import Floats
from sidebandit.planning.arguments import from_arguments, takes_plan_options
from sidebandit.planning.backtesting.outcomes import FIGURES, Backtest
from sidebandit.planning.backtesting.rule import SpreadsheetRule
from sidebandit.planning.demand.model import weekday_of
from sidebandit.planning.engine import SalesReader
from sidebandit.planning.ordering import PRICES, resolutions, tally
from sidebandit.planning.planner import own_labels, warn
from sidebandit.planning.state import Day, PlannerState, on_one_thread
from sidebandit.scenarios import Stock
from sidebandit.tables.dates import date_of
from sidebandit.tables.table import Source

_OWN_COLUMNS = ("sold", "sold_out", "level", "rule", "stocked", "method", "days", *PRICES, *FIGURES)
_OFTEN = 0.1  # of the rows
LONGEST_WARM_UP = 100_000


@takes_plan_options
def backtest(
    table: Source,
    stock: Stock,
    column: str | Sequence[str] | None = None,
    *,
    last_day: object = None,
    warm_up: int = 28,
    **options: Any,
) -> Backtest:
    """Order for each day of a history from the days before it, beside a spreadsheet rule and the shop's own stock.

    The rule takes the same quantile of the last eight open same weekdays. Each method sees only what its own stock
    would have sold. Which days were open, and their features, count as known beforehand.

    Args:
        table: A DataFrame, or the path of a CSV, Excel or Parquet file.
        stock: As in `Planner`. With only a service level s, profits are at a price of 1 and a cost of 1 − s.
        column: As in `Planner`.
        last_day: As in `Planner.observe`.
        warm_up: The calendar days at the start that are only learnt from.
        **options: The rest.

    Returns:
        The orders and their results; see its `to_frame`.

    >>> sales = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=70), "sold": 20})
    >>> found = backtest(sales, Stock(price=1, cost=0.4), "sold").to_frame("total")
    >>> found[["method", "days"]].to_numpy().tolist()
    [['planner', 42], ['rule', 42]]
    """
    found = run_backtest(table, SalesReader(stock, from_arguments(column=column, **options)), last_day, warm_up)
    warn(found.notes)
    return found


def run_backtest(
    source: Source, reader: SalesReader, last_day: object, warm_up: int, progress: Callable[[float], None] | None = None
) -> Backtest:
    warm_up = whole(warm_up, mention("warm_up"), most=LONGEST_WARM_UP)
    rows, notes, _ = reader.read(source, last_day)
    setup, by = reader.setup, reader.setup.series.by
    if taken := [name for name in by if name in _OWN_COLUMNS]:
        raise InputError(Message("A backtest has its own column {name!r}. Rename the one in `by`.", name=taken[0]))
    first, last = int(rows.days[0]), int(rows.days[-1])
    contest = _Contest(PlannerState(setup, resolutions(tally(rows, len(setup.series)))), first + warm_up)
    with on_one_thread():
        for day, today in rows.by_day():
            contest.state.step(day, today, contest.restock)
            if progress:
                progress((day - first) / max(1, last - first))
    if not contest.scored:
        raise InputError(
            f"The history spans {last - first + 1:,} days, and has no open one after the warm-up of {warm_up:,}. "
            "Give a longer history, or a shorter warm-up."
        )
    scored = {name: np.concatenate([each[name] for each in contest.scored]) for name in contest.scored[0]}
    if (unpriced := np.isnan([scored[role] for role in PRICES]).any(axis=0)).any():
        j = int(unpriced.argmax())
        raise InputError(
            f"On {date_of(scored['day'][j])}, {setup.series.name(scored['series'][j])} has no price, cost or salvage "
            "value yet, so its profit is unknown. Fill them in, or give the service level alone."
        )
    if (floored := contest.floored / len(scored["day"])) > _OFTEN:
        notes.append(
            f"In {floored:.0%} of the rows the rule expects no sale, and stocks only because it never orders less than "
            "1. Where products are rare or no longer sold, the gain over it flatters the planner."
        )
    series, dates = scored.pop("series"), date_of(scored.pop("day")).astype("datetime64[s]")
    labels = {}
    for place, name in enumerate(by):
        own = own_labels(source, name)
        labels[name] = pd.Series([own.get(key[place], key[place]) for key in setup.series.keys]).array.take(series)
    return Backtest(pd.DataFrame({"date": dates, **labels, **scored}), by, series, notes)


class _Contest:
    def __init__(self, state: PlannerState, first_scored: int) -> None:
        self.state, self._first_scored = state, first_scored
        self._rule = SpreadsheetRule(len(state.setup.series))
        self.scored: list[dict[str, Any]] = []
        self.floored = 0  # rows in which the rule's quantile was 0

    def restock(self, today: Day) -> Floats:
        """The planner's stocks; during the warm-up, no limit."""
        state, ordering, weekday = self.state, self.state.ordering, weekday_of(today.day)
        is_open = ~np.isnan(today.sold)
        level = rule = np.full(len(is_open), np.inf)
        if today.day >= self._first_scored and is_open.any():
            level = state.orders(today.day, today.outlook, is_open)[0]
            share = np.nan_to_num(ordering.share_met(state.prices))
            quantile = self._rule.quantile(weekday, share)
            self.floored += int((is_open & (share > 0) & (quantile == 0)).sum())
            lower, upper = ordering.around(wanted := np.fmax(1.0, quantile))
            rule = np.where(share > 0, np.where((wanted - lower < upper - wanted) & (lower > 0), lower, upper), 0.0)
            found = {
                "day": np.full(len(is_open), today.day),
                "series": np.arange(len(is_open)),
                "sold": (today.sold * ordering.unit).round(9),
                "sold_out": today.sold_out,
                "level": ordering.as_amounts(np.where(is_open, level, 0.0)),
                "rule": ordering.as_amounts(rule),
                "stocked": (today.stocked * ordering.unit).round(9),
            } | dict(zip(PRICES, state.prices, strict=True))
            self.scored.append({name: values[is_open] for name, values in found.items()})
        self._rule.learn(weekday, np.minimum(today.sold, rule), today.sold_out | (today.sold >= rule))
        return level
