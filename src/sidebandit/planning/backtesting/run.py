"""Would the planner have helped? It goes through a history in date order, and sees only what its own stock would."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, whole
from sidebandit.messages import Message, by_front, mention
from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.arguments import from_arguments, takes_plan_options
from sidebandit.planning.backtesting.outcomes import FIGURES, Backtest
from sidebandit.planning.backtesting.rule import SpreadsheetRule
from sidebandit.planning.engine import SalesReader
from sidebandit.planning.ordering import PRICES, resolutions, tally
from sidebandit.planning.planner import own_labels, warn_of
from sidebandit.planning.sheets.series import Series
from sidebandit.planning.state import Day, PlannerState, on_one_thread
from sidebandit.scenarios import Stock
from sidebandit.tables.dates import date_of, weekday_of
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
    warn_of(found.notes)
    return found


def run_backtest(
    source: Source, reader: SalesReader, last_day: object, warm_up: int, progress: Callable[[float], None] | None = None
) -> Backtest:
    warm_up = whole(warm_up, mention("warm_up"), most=LONGEST_WARM_UP)
    rows, notes, _ = reader.read(source, last_day)
    series = reader.setup.series
    for name in series.by:
        if name in _OWN_COLUMNS:
            raise InputError(Message("A backtest has its own column {name!r}. Rename the one in `by`.", name=name))
    first = int(rows.days[0])
    last = int(rows.days[-1])
    state = PlannerState(reader.setup, resolutions(tally(rows, len(series))))
    scorer = _Scorer(state, first + warm_up)
    with on_one_thread():
        for day, today in rows.by_day():
            state.step(day, today, scorer.restock)
            if progress:
                progress((day - first) / max(1, last - first))
    if not scorer.days:
        raise InputError(
            f"The history spans {last - first + 1:,} days, and has no open one after the warm-up of {warm_up:,}. "
            + by_front(
                Message("Give a longer history, or a shorter `warm_up`."), page="Come back with a longer history."
            )
        )
    scored = {name: np.concatenate([each[name] for each in scorer.days]) for name in scorer.days[0]}
    _check_priced(scored, series)
    floored = scorer.floored / len(scored["day"])
    if floored > _OFTEN:
        notes.append(
            f"In {floored:.0%} of the rows the rule expects no sale, and stocks only because it never orders less than "
            "1. Where products are rare or no longer sold, the gain over it flatters the planner."
        )
    numbers = scored.pop("series")
    dates = date_of(scored.pop("day")).astype("datetime64[s]")
    labels = {}
    for place, name in enumerate(series.by):
        own = own_labels(source, name)
        labels[name] = pd.Series([own.get(key[place], key[place]) for key in series.keys]).array.take(numbers)
    return Backtest(pd.DataFrame({"date": dates, **labels, **scored}), series.by, numbers, notes)


def _check_priced(scored: dict[str, Any], series: Series) -> None:
    is_unpriced = np.isnan([scored[role] for role in PRICES]).any(axis=0)
    if is_unpriced.any():
        row = int(is_unpriced.argmax())
        raise InputError(
            f"On {date_of(scored['day'][row])}, {series.name(scored['series'][row])} has no price, cost or salvage "
            "value yet, so its profit is unknown. Fill them in, or give the service level alone."
        )


class _Scorer:
    """Orders by the planner and by the rule each day, and keeps what each would have stocked."""

    def __init__(self, state: PlannerState, first_scored: int) -> None:
        self.days: list[dict[str, Any]] = []
        self.floored = 0  # rows in which the rule's quantile was 0
        self._state = state
        self._first_scored = first_scored
        self._rule = SpreadsheetRule(len(state.setup.series))

    def restock(self, today: Day) -> Floats:
        """The planner's stocks; during the warm-up, no limit."""
        is_open = ~np.isnan(today.sold)
        planned = np.full(len(is_open), np.inf)
        by_rule = planned
        if today.day >= self._first_scored and is_open.any():
            planned = self._state.orders(today.day, today.outlook, is_open).stocks
            by_rule = self._rule_orders(today.day, is_open)
            self._keep(today, planned, by_rule, is_open)
        sold_out = today.sold_out | (today.sold >= by_rule)
        self._rule.learn(weekday_of(today.day), np.minimum(today.sold, by_rule), sold_out)
        return planned

    def _rule_orders(self, day: int, is_open: Mask) -> Floats:
        """The nearest stock to its quantile that can be ordered, and at least 1."""
        ordering = self._state.ordering
        share = np.nan_to_num(ordering.share_met(self._state.prices))
        quantile = self._rule.quantile(weekday_of(day), share)
        self.floored += int((is_open & (share > 0) & (quantile == 0)).sum())
        wanted = np.fmax(1.0, quantile)
        lower, upper = ordering.around(wanted)
        nearest = np.where((wanted - lower < upper - wanted) & (lower > 0), lower, upper)
        return np.where(share > 0, nearest, 0.0)

    def _keep(self, today: Day, planned: Floats, by_rule: Floats, is_open: Mask) -> None:
        ordering = self._state.ordering
        columns = {
            "day": np.full(len(is_open), today.day),
            "series": np.arange(len(is_open)),
            "sold": (today.sold * ordering.unit).round(9),
            "sold_out": today.sold_out,
            "level": ordering.as_amounts(np.where(is_open, planned, 0.0)),
            "rule": ordering.as_amounts(by_rule),
            "stocked": (today.stocked * ordering.unit).round(9),
            **dict(zip(PRICES, self._state.prices, strict=True)),
        }
        self.days.append({name: values[is_open] for name, values in columns.items()})
