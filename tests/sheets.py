"""Small sheets of sales whose right orders are plain, and a way to plan from them."""

import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import ROOT

from sidebandit import InputError
from sidebandit.cli.output import COMMAND
from sidebandit.messages import spelled
from sidebandit.workflows.planning.options import parse_options
from sidebandit.workflows.planning.order_sheet import plan_file

CASES = ROOT / "tests" / "cases"
MONDAY = pd.Timestamp("2024-01-01")


@contextmanager
def refused(pattern):
    """With a message that fits the pattern, as the command prints it."""
    with pytest.raises(InputError) as raised:
        yield
    assert re.search(pattern, spelled(str(raised.value), COMMAND))


def day(number):
    return MONDAY + pd.Timedelta(days=number)


def steady(days=56, sold=20, **labels):
    """From Monday 1 January 2024. Each of `labels` is a column, and lists its values; all combinations are sold."""
    index = pd.MultiIndex.from_product([pd.date_range(MONDAY, periods=days), *labels.values()], names=["date", *labels])
    return index.to_frame(index=False).assign(sold=sold)


def noisy(days=56, mean=20, **labels):
    sales = steady(days, **labels)
    return sales.assign(sold=np.random.default_rng(0).poisson(mean, len(sales)))


def lines_of(daily, seed=0):
    """A till's line for each unit, at a time from 8:00 to 18:00."""
    lines = daily.loc[daily.index.repeat(daily["sold"])].drop(columns="sold").reset_index(drop=True)
    seconds = np.random.default_rng(seed).integers(8 * 3600, 18 * 3600, len(lines))
    lines["date"] += pd.to_timedelta(seconds, unit="s")
    return lines.sort_values("date", ignore_index=True)


def unaided(sales, days=1, future=None, **options):
    """The orders and the notes, with no column named unless the options do."""
    plan = plan_file(sales, parse_options(**{"price": 1, "cost": 0.4} | options, days=days), future)
    return plan.orders, " ".join(plan.notes)


def assert_same_orders(found, expected):
    """Whatever the titles of the names' columns."""
    assert_frame_equal(found.set_axis(expected.columns, axis=1), expected)


def planned(sales, days=1, future=None, **options):
    """The orders, and the notes as one text."""
    usual = {"column": "sold", "price": 1, "cost": 0.4, "by": [name for name in ("shop", "item") if name in sales]}
    plan = plan_file(
        sales, parse_options(**usual | options, days=days), None if future is None else pd.DataFrame(future)
    )
    return plan.orders, " ".join(plan.notes)


def levels(orders):
    """By the day's number and the labels."""
    keys = orders.loc[:, :"level"].iloc[:, :-1].assign(date=(orders["date"] - MONDAY).dt.days)
    return dict(zip(keys.itertuples(index=False, name=None), orders["level"], strict=True))
