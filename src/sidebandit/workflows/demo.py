"""A bakery's and a grocer's orders, and a restaurant's replay, on real demand that ships with the package."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, shown
from sidebandit.files.documents import naming, write_atomically
from sidebandit.messages import Message, mention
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
_GROCER = _DATA / "grocer.csv"
_GROCERS_COMING = _DATA / "grocer_coming.csv"
_GROCERS_OPTIONS = PlanOptions(
    ["sold"],
    by=["item"],
    left_over="left",
    delivered="delivered",
    price="price",
    cost="cost",
    lead_time="lead_time",
    shelf_life="shelf_life",
    delivery_days="delivery_days",
    holding="holding",
    minimum_order="minimum_order",
)
_SIMULATED = "The demand is that of the real bakery, under other names; the shelf is simulated, and the terms are ours."
_POLICIES = ["ids", "gradient", "lp-tracking", "elimination", "thompson", "ucb", "blind-thompson"]


def save_sample(path: Path, shop: str = "bakery") -> str:
    """Returns a sentence on what was saved. The grocer's coming deliveries go in a second file, beside the first."""
    if shop == "bakery":
        _copy({path: _BAKERY})
        return f"Saved the bakery's sheet to {path}."
    if shop != "grocer":
        raise InputError(mention("shop") + f" is {shown(shop)}. Give bakery or grocer.")
    coming = path.with_stem(f"{path.stem}_coming")
    _copy({path: _GROCER, coming: _GROCERS_COMING})
    return f"Saved the grocer's sheet to {path}, and what is on order to {coming}. {_SIMULATED}"


def _copy(samples: dict[Path, Path]) -> None:
    for path, sample in samples.items():
        with naming(path):
            if path.exists() and path.read_bytes() != sample.read_bytes():
                raise InputError(f"{path} exists, and is not the sample. Choose another name, or remove it.")
    for path, sample in samples.items():
        write_atomically(path, sample.read_bytes())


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
    grocer = _grocer()
    first = _first_part(bakery.account, opening, grocer)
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
            Section("A third example: how many steaks?", [story, *replayed.answer]),
            *(each for each in replayed.sections if each.title == REGRET),
        ]
        assumptions = [*start.assumptions, *("Restaurant: " + each for each in replayed.assumptions)]
        return Account(start.title, start.answer, sections, assumptions, replayed.document | start.document)

    return restaurant._replace(
        account=continued(first._replace(answer=[], sections=[]) if show_bakery else first, restaurant.account),
        illustrated=lambda: continued(_first_part(bakery.illustrated(), opening, grocer), restaurant.illustrated()),
    )


def _first_part(saved: Account, opening: list[Section], grocer: Section) -> Account:
    verdict, scope, *_ = saved.answer
    return Account(
        "What should the bakery order?",
        [f"A bakery orders each evening for the next day. {verdict}", scope],
        [*opening, *(each for each in saved.sections if each.title in (TOTALS, GAIN)), grocer],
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


def _grocer() -> Section:
    plan = plan_file(_GROCER, _GROCERS_OPTIONS, _GROCERS_COMING)
    story = (
        "A grocer's bread lasts a day. Salad keeps three days and takes one to come. Milk keeps a week, takes two "
        f"days, and comes on Tuesdays and Fridays. Coffee keeps, and comes on Thursdays, 12 or more. {_SIMULATED} "
    ) + Message("To try it yourself, save it with sidebandit demo `sample='grocer.csv'` `shop='grocer'`.")
    orders = plan.orders.to_dict("records")
    rows = [[row["item"], f"{row['level']}", f"{row['order_by']:%A}", f"{row['date']:%A}"] for row in orders]
    reasons = [f"{row['item'].capitalize()}: {row['reason']}." for row in orders]
    table = TextTable(["item", "Order", "Order by", "Arrives"], rows)
    return Section("A second example: stock that keeps", [story, *reasons], table)
