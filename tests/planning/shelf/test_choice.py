"""Orders for stock that keeps, against value iteration and closed forms."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson
from stock import USUAL, Case, excess, informed_excess, run_shops
from value_iteration import Optimum

import sidebandit as sb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DAYS = pd.date_range("2024-01-01", "2024-03-10")  # to a Sunday
OPTIMA = [0.2122, 0.2731, 0.1105, 0.5546, 0.2497, 0.4695]
PRICES = sb.scenarios.Stock(price=1, cost=0.4)


def sheet(mean=10, left=5, item="Milk", seed=0):
    """Demand was always met, and the same number was left each night."""
    sold = np.random.default_rng(seed).poisson(mean, len(DAYS))
    return pd.DataFrame({"date": DAYS, "item": item, "delivered": sold, "sold": sold, "left": left})


def plan(sales, stock=PRICES, future=None, days=1, **terms):
    planner = sb.Planner(stock, "sold", left_over="left", delivered="delivered", by="item", **terms)
    planner.observe(sales)
    return planner.plan(days=days, future=None if future is None else pd.DataFrame(future))


def level(*arguments, **options):
    return plan(*arguments, **options)["level"].item()


@pytest.mark.parametrize(("case", "loss"), list(zip(USUAL, OPTIMA, strict=True)))
def test_value_iteration_gives_the_known_optima(case, loss):
    assert case.optimum().loss == pytest.approx(loss, abs=5e-5)


@pytest.mark.parametrize(("lost", "lead_time", "loss"), [(4, 1, 4.041), (4, 2, 4.395), (9, 1, 5.438)])
def test_value_iteration_gives_the_known_optima_without_spoiling(lost, lead_time, loss):
    assert Optimum(5, lead_time, math.inf, holding=1, lost=lost).loss == pytest.approx(loss, abs=5e-4)


def test_value_iteration_gives_the_newsvendor():
    demands = np.arange(50)
    losses = [poisson.pmf(demands, 4) @ np.maximum(0.6 * (demands - q), 0.4 * (q - demands)) for q in range(14)]
    assert Optimum(4, 0, math.inf, holding=0.4).loss == pytest.approx(min(losses), abs=1e-5)


@pytest.mark.parametrize("case", [*USUAL, Case(0.3, 2, 4, most=4), Case(0.15, 1, 6, "freshest", most=3)])
def test_on_a_known_law_it_comes_within_4_percent_of_the_optimum(case):
    assert informed_excess(case, case.optimum(), paths=251) < 0.04


@pytest.mark.parametrize(
    "case", [Case(4, 0, 3, "freshest"), Case(4, 2, math.inf, holding=0.1), Case(0.6, 2, 4, most=5)]
)
def test_it_comes_within_8_percent_of_the_optimum(case):
    assert excess(case, case.optimum(), 10, seed=5, scored=20).mean() < 0.08


def test_a_service_level_is_met():
    days = list(run_shops(Case(8, 1, 4), sb.scenarios.Stock(service_level=0.9), 100, seed=5, days=130))[70:]
    assert np.mean([unmet == 0 for _, unmet in days]) == pytest.approx(0.9, abs=0.02 + 2 * 0.3 / 6000**0.5)


@pytest.mark.parametrize("mean", [10, 1e4, 1e9])
def test_what_keeps_is_ordered_up_to_the_newsvendors_level(mean):
    """Without a lead time, a unit too many costs one night's holding."""
    bread = plan(sheet(mean)).iloc[0]
    deviation = (bread["demand_high"] - bread["demand_low"]) / 3.3
    beans = level(sheet(mean), shelf_life=math.inf, holding=0.4)
    assert beans + 5 == pytest.approx(bread["level"], abs=max(1, 0.15 * deviation))


def test_the_reason_says_how_the_stock_stands():
    sales = sheet(2, left=0)
    sales.iloc[-3:, 2:] = [[9, 1, 8], [0, 2, 6], [8, 0, 14]]
    future = {"date": ["2024-03-11", "2024-03-12"], "delivered": [24, 0]}
    order = plan(sales, future=future, shelf_life=7, lead_time=2, delivery_days="Mon,Wed,Sat").iloc[0]
    assert order["reason"].startswith(
        "14 on the shelf, 6 of them expire on Thursday; 24 on the way; must last until Friday"
    )
    assert order[["level", "on_shelf", "on_order"]].tolist() == [0, 14, 24]
    assert [f"{order[name]:%a %d}" for name in ("order_by", "date", "lasts_until")] == ["Sun 10", "Wed 13", "Fri 15"]


def test_the_figures_are_those_of_poisson_demand():
    """The shelf is empty, the order is forced, and all that is left of it after three days expires."""
    sales = sheet(6, left=1).assign(left=lambda table: table["left"].where(table.index < len(DAYS) - 1, 0))
    order = plan(sales, sb.scenarios.Stock(price=1, cost=0.4, step=18), shelf_life=3, delivery_days="Mon").iloc[0]
    mean = order["expected_demand"]
    assert order["level"] == 18
    assert mean == pytest.approx(18, abs=4 * (18 / 10) ** 0.5)
    assert order["sell_out_chance"] == pytest.approx(poisson.sf(17, mean), abs=0.06)
    assert order["expected_waste"] == pytest.approx(poisson.cdf(np.arange(18), mean).sum(), abs=0.4)


def test_a_mixed_sheet_leaves_bread_alone_whatever_the_order_and_the_names():
    goods = [sheet(30, item="Bread"), sheet(10, seed=1).assign(life="5"), sheet(1, 0, "Beans", 2).assign(life="90")]
    sales = pd.concat(goods).assign(left=lambda table: table["left"] + 1)
    mixed = plan(sales, days=3, shelf_life="life")
    usual = plan(sales.drop(columns="life"), days=3)
    pd.testing.assert_frame_equal(mixed[usual.columns].query("item == 'Bread'"), usual.query("item == 'Bread'"))
    other = plan(sales.replace({"Beans": "Tea"}).sample(frac=1, random_state=0), days=3, shelf_life="life")
    assert other.query("item != 'Tea'")["level"].tolist() == mixed.query("item != 'Beans'")["level"].tolist()
    assert other.query("item == 'Tea'")["level"].tolist() == mixed.query("item == 'Beans'")["level"].tolist()


def test_an_order_provides_for_closures_preorders_and_promotions():
    terms = {"shelf_life": 10, "holding": 0.02, "delivery_days": "Mon,Thu", "features": ["promotion"]}
    is_promoted = np.arange(len(DAYS)) % 5 == 0
    sales = sheet(np.where(is_promoted, 60, 20)).assign(promotion=is_promoted)

    def with_(date, **known):
        return level(sales, future={"date": [date], "item": "Milk", "promotion": False, **known}, **terms)

    usual = with_("2024-03-12")
    assert with_("2024-03-12", closed=True) == pytest.approx(usual - 20, abs=8)
    assert with_("2024-03-14", closed=True) == pytest.approx(usual + 60, abs=15)  # until Sunday, without Thursday
    assert with_("2024-03-13", preorders=100) == pytest.approx(usual + 100, abs=4)
    assert with_("2024-03-13", promotion=True) == pytest.approx(usual + 40, abs=12)


def test_only_what_can_be_ordered_is():
    terms = {"shelf_life": math.inf, "holding": 0.02, "days": 14}
    with_minimum = plan(sheet(), sb.scenarios.Stock(price=1, cost=0.4, step=6), minimum_order=40, **terms)["level"]
    with_levels = plan(sheet(), sb.scenarios.Stock([25, 70], price=1, cost=0.4), **terms)["level"]
    assert set(with_minimum) == {0, 42}
    assert set(with_levels) == {0, 25}
    assert 140 < with_minimum.sum() < 220
    assert 140 < with_levels.sum() < 220


def test_a_crate_is_ordered_if_it_pays_over_its_life_though_not_on_its_first_day():
    sales = sheet(2, left=1).assign(left=lambda table: table["left"].where(table.index < len(DAYS) - 1, 0))
    assert level(sales, sb.scenarios.Stock(price=1, cost=0.4, step=12), shelf_life=4) == 12
    assert level(sales, sb.scenarios.Stock(price=1, cost=0.4, step=40), shelf_life=4) == 0


def test_a_product_that_was_long_out_of_stock_gets_one_trial():
    dead = sheet(0, left=1, item="Quince")
    dead.loc[0, ["delivered", "sold"]] = [2, 1]
    dead.loc[40:, "left"] = 0
    planner = sb.Planner(PRICES, "sold", left_over="left", by="item", shelf_life=math.inf, holding=0.2)
    planner.observe(pd.concat([sheet(), dead]))
    orders = planner.plan(pd.DataFrame({"date": pd.date_range("2024-03-11", periods=3), "item": "Quince"}))
    assert orders["level"].tolist() == [1, 0, 0]
    assert "a trial" in orders["reason"][0]


def test_what_is_already_ordered_stays_as_it_is():
    planner = sb.Planner(PRICES, "sold", left_over="left", delivered="delivered", by="item", shelf_life=5, lead_time=1)
    planner.observe(sheet())
    rows = pd.DataFrame({"date": ["2024-03-11", "2024-03-12"], "item": "Milk", "delivered": [12.5, None]})
    orders = planner.plan(rows)
    assert orders.loc[0, ["level", "reason"]].tolist() == [12.5, "already ordered"]
    assert planner.plan(rows.assign(delivered=[22.5, None]))["level"][1] == pytest.approx(
        orders["level"][1] - 10, abs=2
    )
