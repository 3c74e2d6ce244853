"""An order sheet to print and take to the bakehouse."""

import pandas as pd

from sidebandit.planning.ledger import Plan
from sidebandit.report.planning.orders import headline, rounded_orders
from sidebandit.tables.writing import Look, Worksheet

_LEGEND = [
    "level: how much to order.",
    "expected demand: what customers will want on average, pre-orders included.",
    "demand low, demand high: the range in which the demand lies on 9 days in 10.",
    "sell out chance: the chance that the whole order is sold.",
    "expected waste: what will be left over on average.",
]


def order_workbook(plan: Plan) -> list[Worksheet]:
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
