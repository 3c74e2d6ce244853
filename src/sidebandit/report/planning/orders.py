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
_DIGITS |= dict.fromkeys(["on_shelf", "on_order", "arriving"], 6)
_DIGITS |= dict.fromkeys(["stock", "stock_low", "stock_high"], 2)
_DATE = "ddd d mmm yyyy"
_LEGEND = [
    "level: how much to order.",
    "expected demand: what customers will want on average, pre-orders included.",
    "demand low, demand high: the range in which the demand lies on 9 days in 10.",
    "sell out chance: the chance that the whole order is sold.",
    "expected waste: what will be left over on average.",
]
_SHELF_LOOKS = {
    "order_by": Look("order by", 17, _DATE, is_emphasised=True),
    "lasts_until": Look("lasts until", 17, _DATE),
    "on_shelf": Look("on shelf", 10, "General"),
    "on_order": Look("on order", 10, "General"),
}
_SHELF_LEGEND = [
    "date: the morning on which the order arrives.",
    "level: how much to order.",
    "order by: the evening on which to place it.",
    "lasts until: the last day that it has to cover.",
    "on shelf: what you have on the morning after the last sales, without what has expired.",
    "on order: what is already ordered, and arrives before it.",
    "expected demand: what customers will want on average over the days that it covers, pre-orders included.",
    "demand low, demand high: the range in which that demand lies 9 times in 10.",
    "sell out chance: the chance that the shelf is empty at closing on one of those days.",
    "expected waste: how much of this order will expire on average.",
]


def has_shelf(plan: Plan) -> bool:
    """Whether some of the stock keeps or is ordered ahead."""
    return "order_by" in plan.orders.columns[1 + len(plan.by) :]


def by_urgency(plan: Plan) -> pd.DataFrame:
    """The orders, with those first that must be placed first."""
    return plan.orders.sort_values("order_by", kind="stable") if has_shelf(plan) else plan.orders


def rounded_orders(plan: Plan) -> pd.DataFrame:
    return plan.orders.round(_DIGITS)


def plain(plan: Plan) -> pd.DataFrame:
    """With dates as text."""
    return _dates_as_text(rounded_orders(plan))


def projected_stock(plan: Plan) -> list[dict[Any, Any]]:
    stock = plan.stock if has_shelf(plan) else None
    return [] if stock is None else _dates_as_text(stock.round(_DIGITS)).to_dict("records")


def document(plan: Plan) -> dict[str, Any]:
    stock = {"stock": projected_stock(plan)} if has_shelf(plan) else {}
    return {"orders": plain(plan).to_dict("records"), "notes": plan.notes, **stock}


def headline(plan: Plan) -> str:
    if has_shelf(plan):
        return _when_to_order(plan.orders)
    orders = plan.orders
    first = long_day(orders["date"].iloc[0])
    last = long_day(orders["date"].iloc[-1])
    when = f"for {first}" if first == last else f"from {first} to {last}"
    if len(orders) == 1:
        return f"Order {amount_text(orders['level'].iloc[0])} {when}."
    return f"{counted(len(orders), 'order')} {when}, of {amount_text(orders['level'].sum())} in all."


def workbook(plan: Plan) -> list[Worksheet]:
    """To print and take to the bakehouse."""
    orders = rounded_orders(plan)
    amount = "General" if (orders[["level", "demand_low", "demand_high"]] % 1).any(axis=None) else "#,##0"
    looks = [
        Look("date", 17, _DATE),
        *(Look(name, min(40, max(len(name) + 5, orders[name].str.len().max() + 3))) for name in plan.by),
        Look("level", 10, amount, is_emphasised=True),
        Look("expected demand", 13, "#,##0.0"),
        Look("demand low", 12, amount),
        Look("demand high", 12, amount),
        Look("sell out chance", 12, "0%"),
        Look("expected waste", 13, "#,##0.0"),
        Look("reason", 55),
    ]
    if has_shelf(plan):  # on paper, the day to order by belongs beside the amount
        place = 2 + len(plan.by)
        looks[place:place] = _SHELF_LOOKS.values()
        others = orders.columns.drop(list(_SHELF_LOOKS))
        orders = orders[[*others[:place], *_SHELF_LOOKS, *others[place:]]]
    notes = pd.DataFrame({"notes": [headline(plan), *plan.notes, *(_SHELF_LEGEND if has_shelf(plan) else _LEGEND)]})
    return [Worksheet("Orders", orders, looks), Worksheet("Notes", notes, [Look("notes", 110)])]


def first_tables(plan: Plan) -> list[TextTable]:
    """A table per day; for a single series, one table of its days."""
    shown = _worth_showing(plan).head(MOST_SHOWN)
    if has_shelf(plan):
        return _tables_by_evening(shown, plan.by)
    header = ["Order", "Demand", "Sell-out", "Waste", "Why"]
    if not plan.by:
        rows = [[short_day(each["date"]), *_cells(each)] for each in shown.to_dict("records")]
        return [TextTable(["Day", *header], rows)]
    return [
        TextTable(
            [short_day(day), *header],
            [[" / ".join(each[name] for name in plan.by), *_cells(each)] for each in part.to_dict("records")],
        )
        for day, part in shown.groupby("date")
    ]


def footnote(plan: Plan, is_saved: bool) -> str:
    legend = "Demand is the expected one, with the range that holds on 9 days in 10."
    if has_shelf(plan):
        legend = "Demand is that expected over the days that the order covers, with the range that holds 9 times in 10."
    if len(plan.orders) <= MOST_SHOWN:
        return legend
    rest = "The saved sheet has all." if is_saved else Message("For all, set `output='orders.xlsx'` or `json`.")
    worth = len(_worth_showing(plan))
    which = f"the first {MOST_SHOWN} of {worth:,} orders" if worth > MOST_SHOWN else "the orders"
    zeros = f" above 0; the other {len(plan.orders) - worth:,} are 0" if worth < len(plan.orders) else ""
    return f"{legend} These are {which}{zeros}. " + rest


def _worth_showing(plan: Plan) -> pd.DataFrame:
    """Where not all fit, orders of 0 make room for the others."""
    orders = by_urgency(plan)
    is_ordered = orders["level"] > 0
    return orders[is_ordered] if len(orders) > MOST_SHOWN and is_ordered.any() else orders


def _dates_as_text(table: pd.DataFrame) -> pd.DataFrame:
    dated = table.select_dtypes("datetime").columns
    return table.assign(**{name: table[name].to_numpy().astype("datetime64[D]").astype(str) for name in dated})


def _when_to_order(orders: pd.DataFrame) -> str:
    due = orders[orders["level"] > 0]
    if due.empty:
        return f"Nothing needs ordering for the deliveries up to {long_day(orders['date'].max())}."
    evening = due["order_by"].min()
    first = due[due["order_by"] == evening]
    total = amount_text(first["level"].sum())
    if len(orders) == 1:
        return f"Order {total} by {long_day(evening)}, to arrive on {long_day(first['date'].iloc[0])}."
    later = f", and {len(due) - len(first):,} later" if len(due) > len(first) else ""
    return f"{counted(len(first), 'order')} to place by {long_day(evening)}, of {total} in all{later}."


def _tables_by_evening(orders: pd.DataFrame, by: list[str]) -> list[TextTable]:
    """The reasons are long, so the other figures make room for them."""

    def row(name: str, order: dict[Any, Any]) -> list[str]:
        level, demand, *_ = _cells(order)
        why = order["reason"].removeprefix(f"{order['date'].day_name()}; ")
        return [name, level, short_day(order["date"]), demand, why]

    header = ["Order", "Arrives", "Demand", "Why"]
    if not by:
        rows = [row(short_day(each["order_by"]), each) for each in orders.to_dict("records")]
        return [TextTable(["Order by", *header], rows)]
    return [
        TextTable(
            [f"By {short_day(evening)}", *header],
            [row(" / ".join(each[name] for name in by), each) for each in part.to_dict("records")],
        )
        for evening, part in orders.groupby("order_by")
    ]


def _cells(order: dict[Any, Any]) -> list[str]:
    demand = _expected(order["expected_demand"])
    waste = _expected(order["expected_waste"])
    spread = f"{amount_text(order['demand_low'])}–{amount_text(order['demand_high'])}"
    without_weekday = order["reason"].partition("; ")[2]
    return [
        amount_text(order["level"]),
        f"{demand} ({spread})",
        f"{order['sell_out_chance']:.0%}",
        waste,
        without_weekday,
    ]


def _expected(value: float) -> str:
    return f"{value:,.1f}" if value < 9.95 else f"{value:,.0f}"


def amount_text(value: float) -> str:
    return f"{value:,.6f}".rstrip("0").rstrip(".")


def long_day(day: Any) -> str:
    return f"{day.day_name()} {day.day} {day.month_name()} {day.year}"


def short_day(day: Any) -> str:
    return f"{day.day_name()[:3]} {day.day} {day.month_name()[:3]}"
