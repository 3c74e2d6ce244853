"""A bakery's orders and a restaurant's replay, on real demand that ships with the package."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.files.documents import naming, write_atomically
from sidebandit.messages import Message
from sidebandit.model.history import History
from sidebandit.planning.options import PlanOptions
from sidebandit.report import results
from sidebandit.report.account import REGRET, Account, Section, TextTable
from sidebandit.report.planning.backtest import GAIN, TOTALS
from sidebandit.scenarios import Stock
from sidebandit.simulation.replay import ReplayOptions, replay_history
from sidebandit.simulation.runner import schedule
from sidebandit.workflows.answer import Answer, Progress
from sidebandit.workflows.choices import parse_policies
from sidebandit.workflows.planning.order_sheet import backtest_file, plan_file

_DATA = Path(__file__).parents[1] / "data"
_BAKERY = _DATA / "bakery.csv"
_FEATURES = ["holiday", "holiday_soon", "school_holiday", "promotion"]
_OPTIONS = PlanOptions(["demand"], by=["store", "product"], features=_FEATURES, price=1, cost=0.4)
_POLICIES = ["ids", "gradient", "lp-tracking", "elimination", "thompson", "ucb", "blind-thompson"]


def save_sample(path: Path) -> None:
    sample = _BAKERY.read_bytes()
    with naming(path):
        if path.exists() and path.read_bytes() != sample:
            raise InputError(f"{path} exists, and is not the sample. Choose another name, or remove it.")
    write_atomically(path, sample)


def run_demo(
    policies: list[str] | None,
    *,
    runs: int,
    seed: int,
    jobs: int | None,
    progress: Progress | None = None,
    show_bakery: Callable[[Account], None] | None = None,
) -> Answer:
    """The bakery needs no compiler, so `show_bakery` gets it early. The answer's account is then only the rest."""
    chosen = parse_policies(policies or _POLICIES)
    schedule(runs, seed, jobs)  # refuses bad ones before anything is shown
    bakery = backtest_file(_BAKERY, _OPTIONS)
    opening = [_sheet(), _orders()]
    first = _first_part(bakery.account, opening)
    if show_bakery:
        show_bakery(first)
    demand = np.genfromtxt(_DATA / "yaz_demand.csv", delimiter=",", names=True)["steak"]
    stock = Stock(range(4, 49, 4), price=1, cost=0.4)
    found = replay_history(History.of_values(demand), stock, chosen, ReplayOptions(None, runs, seed, jobs), progress)
    restaurant = Answer.from_results(results.account(found, "", "stock"), found)

    def continued(start: Account, replayed: Account) -> Account:
        story = (
            f"A restaurant stocks 4, 8, ... or 48 steaks, at the same prices. A round is one of {len(demand)} real "
            "days at the YAZ restaurant in Stuttgart, also from ddop. A day's sales show what every lower stock would "
            "have earned: those are the side observations, from which a policy learns the best stock."
        )
        sections = [
            *start.sections,
            Section("A second example: how many steaks?", [story, *replayed.answer]),
            *(each for each in replayed.sections if each.title == REGRET),
        ]
        assumptions = [*start.assumptions, *("Restaurant: " + each for each in replayed.assumptions)]
        return Account(start.title, start.answer, sections, assumptions, replayed.document | start.document)

    return restaurant._replace(
        account=continued(first._replace(answer=[], sections=[]) if show_bakery else first, restaurant.account),
        illustrated=lambda: continued(_first_part(bakery.illustrated(), opening), restaurant.illustrated()),
    )


def _first_part(saved: Account, opening: list[Section]) -> Account:
    verdict, scope, *_ = saved.answer
    return Account(
        "What should the bakery order?",
        [f"A bakery orders each evening for the next day. {verdict}", scope],
        [*opening, *(each for each in saved.sections if each.title in (TOTALS, GAIN))],
        ["Bakery: " + each for each in saved.assumptions],
        {"bakery": saved.document},
    )


def _sheet() -> Section:
    sheet = pd.read_csv(_BAKERY, dtype=str)
    story = (
        f"A year of real demand for 3 products in 3 stores, in {len(sheet):,} rows, from the ddop package by Philippi, "
        "Buttler and Stein (BSD-3-Clause). Holidays and promotions are marked too. The data have no stocks and no "
        "prices: here a unit sells for 1 and costs 0.4, and what is left is wasted. To try it yourself, save it with "
    ) + Message("sidebandit demo `sample='bakery.csv'`.")
    last = sheet[["date", "store", "product", "demand"]].tail(3)
    return Section("The sheet", [story], TextTable(list(last.columns), last.to_numpy().tolist()))


def _orders() -> Section:
    orders = plan_file(_BAKERY, _OPTIONS).orders
    rows = [
        [
            f"{row['store']} / {row['product']}",
            f"{row['level']}",
            f"{row['demand_low']:.0f} to {row['demand_high']:.0f}",
            f"{row['sell_out_chance']:.0%}",
        ]
        for row in orders.to_dict("records")
    ]
    table = TextTable(["store / product", "Order", "Demand, 9 days in 10", "Chance of selling out"], rows)
    return Section(f"The orders for {orders['date'][0]:%A, %Y-%m-%d}", table=table)
