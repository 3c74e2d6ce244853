"""Small sheets of sales whose right orders are plain, and a way to plan from them."""

import pandas as pd

from sidebandit.workflows.planning.choice import SalesChoice
from sidebandit.workflows.planning.order_sheet import plan_file

MONDAY = pd.Timestamp("2024-01-01")


def day(number):
    return MONDAY + pd.Timedelta(days=number)


def steady(days=56, sold=20, **labels):
    """From Monday 1 January 2024. Each of `labels` is a column, and lists its values; all combinations are sold."""
    index = pd.MultiIndex.from_product([pd.date_range(MONDAY, periods=days), *labels.values()], names=["date", *labels])
    return index.to_frame(index=False).assign(sold=sold)


def planned(sales, days=1, future=None, **options):
    """The orders, and the notes as one text."""
    usual = {"column": "sold", "price": 1, "cost": 0.4, "by": [name for name in ("shop", "item") if name in sales]}
    plan = plan_file(sales, SalesChoice(**usual | options), days, None if future is None else pd.DataFrame(future))
    return plan.orders, " ".join(plan.notes)


def levels(orders):
    """By the day's number and the labels."""
    keys = orders.loc[:, :"level"].iloc[:, :-1].assign(date=(orders["date"] - MONDAY).dt.days)
    return dict(zip(keys.itertuples(index=False, name=None), orders["level"], strict=True))
