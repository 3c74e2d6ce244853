"""What runs in the background for the page. Each gives JSON, which is slow to write for a large sheet."""

import json
from typing import Any

import numpy as np

from sidebandit.planning.ledger import Ledger
from sidebandit.planning.sheets.rows import date_of
from sidebandit.report.page import fragment
from sidebandit.report.planning import orders
from sidebandit.server.background import Upload
from sidebandit.server.pages.orders.wording import for_page
from sidebandit.tables.table import Dialect
from sidebandit.workflows.answer import Progress
from sidebandit.workflows.planning.backtest import backtest_file
from sidebandit.workflows.planning.options import PlanOptions
from sidebandit.workflows.planning.order_sheet import plan_and_ledger
from sidebandit.workflows.planning.preview import preview_file

MOST_ORDERS, CHARTED_DAYS = 100_000, 42


def preview(sales: Upload, dialect: Dialect, remembered: dict[str, dict[str, Any]]) -> str:
    return json.dumps(preview_file(sales, dialect, remembered)._asdict())


def order_sheet(sales: Upload, options: PlanOptions, future: Upload | None, progress: Progress) -> str:
    plan, ledger = plan_and_ledger(sales, options, future, progress)
    shown, notes = orders.plain(plan._replace(orders=plan.orders.head(MOST_ORDERS))), list(map(for_page, plan.notes))
    if len(plan.orders) > MOST_ORDERS:
        notes.append(f"This page shows the first {MOST_ORDERS:,} orders. The download has all.")
    labels, numbers = shown[plan.by].to_numpy().tolist(), {key: j for j, key in enumerate(ledger.setup.series.keys)}
    figures = shown.drop(columns=plan.by).to_dict("records")
    for order, key in zip(figures, labels, strict=True):
        order.update(labels=key, series=numbers.get(tuple(key)))  # a new product has no history
    sheet = {"headline": orders.headline(plan), "notes": notes, "by": plan.by, "orders": figures}
    return json.dumps(sheet | {"history": _history(ledger)}, allow_nan=False)


def backtest(sales: Upload, options: PlanOptions, progress: Progress) -> str:
    account = backtest_file(sales, options, progress=progress).account
    details = account._replace(
        answer=[],
        sections=[each._replace(text=list(map(for_page, each.text))) for each in account.sections],
        assumptions=list(map(for_page, account.assumptions)),
    )
    return json.dumps({"verdict": list(map(for_page, account.answer)), "details": fragment(details)})


def _history(ledger: Ledger) -> dict[str, Any]:
    """For each series, the last days' sales, with None for no row, and the days among them that sold out."""
    rows = ledger.last_days(CHARTED_DAYS)
    places, shape = (rows.series, rows.days - rows.days[0]), (len(ledger.setup.series), np.ptp(rows.days) + 1)
    sold, sold_out = np.full(shape, None), np.zeros(shape, bool)
    sold[places], sold_out[places] = rows.numbers["sold"], rows.number("sold_out") == 1
    days = [np.flatnonzero(each).tolist() for each in sold_out]
    return {"first": str(date_of(rows.days[0])), "sold": sold.tolist(), "sold_out": days}
