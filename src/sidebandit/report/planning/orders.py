"""An order sheet in words, in tables for a terminal, as a workbook, and for programs."""

from typing import Any

import pandas as pd

from sidebandit.messages import Message
from sidebandit.planning.engine import Plan
from sidebandit.report.account import TextTable
from sidebandit.tables.writing import Look, Worksheet
from sidebandit.words import counted

MOST_SHOWN = 60
_DIGITS = {"expected_demand": 2, "demand_low": 6, "demand_high": 6, "sell_out_chance": 3, "expected_waste": 2}
_LEGEND = [
    "level: how much to order.",
    "expected demand: what customers will want on average, pre-orders included.",
    "demand low, demand high: the range in which the demand lies on 9 days in 10.",
    "sell out chance: the chance that the whole order is sold.",
    "expected waste: what will be left over on average.",
]


def rounded_orders(plan: Plan) -> pd.DataFrame:
    return plan.orders.round(_DIGITS)


def plain(plan: Plan) -> pd.DataFrame:
    """With dates as text."""
    return rounded_orders(plan).assign(date=plan.orders["date"].to_numpy().astype("datetime64[D]").astype(str))


def document(plan: Plan) -> dict[str, Any]:
    return {"orders": plain(plan).to_dict("records"), "notes": plan.notes}


def headline(plan: Plan) -> str:
    orders = plan.orders
    first = _day(orders["date"].iloc[0])
    last = _day(orders["date"].iloc[-1])
    when = f"for {first}" if first == last else f"from {first} to {last}"
    if len(orders) == 1:
        return f"Order {_amount(orders['level'].iloc[0])} {when}."
    return f"{counted(len(orders), 'order')} {when}, of {_amount(orders['level'].sum())} in all."


def workbook(plan: Plan) -> list[Worksheet]:
    """To print and take to the bakehouse."""
    orders = rounded_orders(plan)
    amount = "General" if (orders[["level", "demand_low", "demand_high"]] % 1).any(axis=None) else "#,##0"
    looks = [
        Look("date", 17, "ddd d mmm yyyy"),
        *(Look(name, min(40, max(len(name) + 5, orders[name].str.len().max() + 3))) for name in plan.by),
        Look("level", 10, amount, is_emphasised=True),
        Look("expected demand", 13, "#,##0.0"),
        Look("demand low", 12, amount),
        Look("demand high", 12, amount),
        Look("sell out chance", 12, "0%"),
        Look("expected waste", 13, "#,##0.0"),
        Look("reason", 55),
    ]
    notes = pd.DataFrame({"notes": [headline(plan), *plan.notes, *_LEGEND]})
    return [Worksheet("Orders", orders, looks), Worksheet("Notes", notes, [Look("notes", 110)])]


def first_tables(plan: Plan) -> list[TextTable]:
    """A table per day; for a single series, one table of its days."""
    shown = _worth_showing(plan).head(MOST_SHOWN)
    header = ["Order", "Demand", "Sell-out", "Waste", "Why"]
    if not plan.by:
        rows = [[_short_day(each["date"]), *_cells(each)] for each in shown.to_dict("records")]
        return [TextTable(["Day", *header], rows)]
    return [
        TextTable(
            [_short_day(day), *header],
            [[" / ".join(each[name] for name in plan.by), *_cells(each)] for each in part.to_dict("records")],
        )
        for day, part in shown.groupby("date")
    ]


def footnote(plan: Plan, is_saved: bool) -> str:
    legend = "Demand is the expected one, with the range that holds on 9 days in 10."
    if len(plan.orders) <= MOST_SHOWN:
        return legend
    rest = "The saved sheet has all." if is_saved else Message("For all, set `output='orders.xlsx'` or `json`.")
    worth = len(_worth_showing(plan))
    which = f"the first {MOST_SHOWN} of {worth:,} orders" if worth > MOST_SHOWN else "the orders"
    zeros = f" above 0; the other {len(plan.orders) - worth:,} are 0" if worth < len(plan.orders) else ""
    return f"{legend} These are {which}{zeros}. " + rest


def _worth_showing(plan: Plan) -> pd.DataFrame:
    """Where not all fit, orders of 0 make room for the others."""
    is_ordered = plan.orders["level"] > 0
    return plan.orders[is_ordered] if len(plan.orders) > MOST_SHOWN and is_ordered.any() else plan.orders


def _cells(order: dict[Any, Any]) -> list[str]:
    demand = _expected(order["expected_demand"])
    waste = _expected(order["expected_waste"])
    spread = f"{_amount(order['demand_low'])}–{_amount(order['demand_high'])}"
    without_weekday = order["reason"].partition("; ")[2]
    return [_amount(order["level"]), f"{demand} ({spread})", f"{order['sell_out_chance']:.0%}", waste, without_weekday]


def _expected(value: float) -> str:
    return f"{value:,.1f}" if value < 9.95 else f"{value:,.0f}"


def _amount(value: float) -> str:
    return f"{value:,.6f}".rstrip("0").rstrip(".")


def _day(day: Any) -> str:
    return f"{day.day_name()} {day.day} {day.month_name()} {day.year}"


def _short_day(day: Any) -> str:
    return f"{day.day_name()[:3]} {day.day} {day.month_name()[:3]}"
