"""Days on which a baker would look first: big ones, sold-out ones and easy ones."""

import numpy as np
import pandas as pd
import pytest
from planner_cases import hidden_orders, recurring_ratio, steady_ratios
from scipy.stats import poisson
from sheets import CASES, day, noisy, planned, steady, unaided

import sidebandit as sb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STOCK = sb.scenarios.Stock(price=1, cost=0.4)


def shop(first, last, factors, items=1, mean=50):
    """Poisson sales. `factors` multiplies the demand of all items on some dates."""
    days = pd.date_range(first, last)
    means = mean * np.array([factors.get(str(each.date()), 1) for each in days])
    sold = np.random.default_rng(0).poisson(means[:, None], (len(days), items))
    return pd.DataFrame(sold, days).rename_axis(index="date", columns="item").stack().rename("sold").reset_index()


def test_christmas_eve_is_learnt_named_and_no_slip():
    orders, notes = unaided(CASES / "christmas-eve.csv")
    assert orders["level"][0] == pytest.approx(poisson.ppf(0.6, 215), rel=0.1)
    assert orders["reason"][0] == "Wednesday; 24 December was 4.2 times a usual day in 2022 to 2024"
    assert "slip" not in notes


def test_the_months_last_day_is_learnt_and_its_neighbours_are_not():
    orders = unaided(CASES / "month-end.csv", 4)[0]
    assert orders["expected_demand"].tolist() == pytest.approx([40, 40, 100, 40], rel=0.15)


@pytest.mark.parametrize("name", ["Easter Saturday", "The first Saturday", "Advent, its first day"])
def test_what_came_twice_is_expected_again(name):
    assert recurring_ratio(np.random.default_rng(0), name, 100) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("items", "factor", "expected"), [(1, 3, 50), (4, 3, 50 * 3**0.8), (4, 0.3, 50)])
def test_one_year_counts_only_for_a_busy_day_that_other_products_share(items, factor, expected):
    orders = planned(shop("2023-01-01", "2024-03-14", {"2023-03-15": factor}, items), features=[])[0]
    assert orders["expected_demand"].tolist() == pytest.approx([expected] * items, rel=0.2)


def test_a_shop_that_opens_on_the_first_sunday_of_the_month():
    sales = noisy(150)  # up to 29 May
    sales = sales[(sales["date"].dt.day_of_week < 6) | (sales["date"].dt.day <= 7)]
    dates = planned(sales, 33)[0]["date"]
    assert dates[dates.dt.day_of_week == 6].tolist() == [pd.Timestamp("2024-06-02")]
    market = sales[sales["date"].dt.day_of_week == 6]
    assert planned(market, 40)[0]["date"].tolist() == list(pd.to_datetime(["2024-06-02", "2024-07-07"]))


def test_hidden_demand_is_sought_from_each_days_own_stock():
    orders = unaided(CASES / "always-sold-out.csv", 7)[0]
    stocks = np.array([50, 50, 50, 50, 50, 85, 50])
    assert (orders["level"] / stocks).between(1.2, 1.6).all()
    assert ((orders["demand_low"] < 1.1 * stocks) & (orders["demand_high"] > 1.7 * stocks)).all()
    assert orders["reason"].str.endswith("demand is hidden by sell-outs, so this is a step up to find it").all()
    assert not orders["reason"].str.contains("selling more").any()


@pytest.mark.parametrize("cost", [0.4, 0.15])
def test_hidden_demand_is_found_within_three_weeks(cost):
    orders, stocks = hidden_orders(np.random.default_rng(0), 100, cost, weeks=3)
    assert (orders[0] <= 1.6 * stocks).all()
    assert orders[2] == pytest.approx(poisson.ppf(1 - cost, 1.4 * stocks), rel=0.1)


def test_demand_far_above_the_stock_is_reached_in_steps():
    planner = sb.Planner(STOCK, "sold", stocked="baked")
    planner.observe(steady(28).assign(baked=20))
    for wanted in np.random.default_rng(0).poisson(60, 35):
        order = planner.plan()
        planner.observe(order[["date"]].assign(baked=order["level"], sold=np.minimum(order["level"], wanted)))
    assert planner.plan(days=7)["level"].tolist() == pytest.approx([62] * 7, rel=0.15)


def test_steady_demand_gets_the_weekday_means_orders():
    assert steady_ratios(np.random.default_rng(0), 30, [12], 0.4, 6)[0] < 1.05  # 1.03, and two standard errors
    saturdays = pd.read_csv(CASES / "steady.csv")["sold"][4::6].mean()
    assert unaided(CASES / "steady.csv", 5)[0]["level"][4] == pytest.approx(poisson.ppf(0.6, saturdays), abs=3)


def test_a_feature_that_is_not_given_is_an_average_one():
    options = {"column": "sold", "price": None, "cost": None, "service_level": 0.8}
    with_sky, without = (unaided(CASES / "blank-weather.csv", features=each, **options)[0] for each in (["sky"], []))
    assert with_sky["level"][0] == pytest.approx(without["level"][0], rel=0.08)


def test_one_word_of_a_feature_turns_the_others_off():
    sky = np.random.default_rng(0).choice(["sun", "rain"], 120, p=[0.8, 0.2])
    sales = steady(120, np.where(sky == "sun", 100, 50)).assign(sky=sky)
    orders = planned(sales, 1, {"date": [day(120)], "sky": "rain"}, features=["sky"])[0]
    assert orders["expected_demand"][0] == pytest.approx(50, rel=0.1)


def test_a_number_far_outside_what_was_seen_counts_as_the_nearest():
    orders = unaided(CASES / "price-rise.csv", 2, CASES / "future-price.csv", column="sold", features=["tag"])[0]
    assert orders["expected_demand"].tolist() == pytest.approx([40, 40], rel=0.05)


def test_a_weekly_sheet_is_planned_in_weeks_and_learns_its_year():
    weeks = pd.date_range("2022-01-03", "2024-11-25", freq="W-MON")
    means = np.where(weeks.month == 12, 3.0, 1.0)[:, None] * np.full(40, 0.7)
    sales = pd.DataFrame(np.random.default_rng(0).poisson(means), weeks).rename_axis(index="date", columns="item")
    orders, notes = planned(sales.stack().rename("sold").reset_index(), 63)
    by_week = orders.groupby("date")["expected_demand"].mean()
    assert by_week.index.tolist() == list(pd.date_range("2024-12-02", periods=9, freq="W-MON"))
    assert by_week.iloc[[1, 2, 7, 8]].tolist() == pytest.approx([2.1, 2.1, 0.7, 0.7], rel=0.25)
    assert "a row a week" in notes
    assert "Closed" not in notes


def test_paths_keep_each_days_law_and_move_together_where_the_level_is_unsure():
    old = list("ABCDE")
    planner = sb.Planner(STOCK, "sold", by="item")
    planner.observe(pd.concat([noisy(84, item=old), noisy(84, mean=0.5, item=["Slow"]), noisy(84, item=["New"])[-2:]]))
    orders = planner.plan(days=7)
    paths = planner.paths(orders, 4000, seed=1)
    assert paths.equals(planner.paths(orders, 4000, seed=1))
    assert (abs(paths.mean(axis=1) - orders["expected_demand"]) < 4 * paths.sem(axis=1)).all()
    spread = paths.groupby(orders["item"]).sum().var(axis=1) / paths.var(axis=1).groupby(orders["item"]).sum()
    assert spread["New"] > 1.3 > spread[old].median() > 0.9


def test_paths_cover_a_weeks_total_when_the_level_wanders():
    rng = np.random.default_rng(0)
    sold = rng.poisson(200 * np.exp(np.cumsum(rng.normal(0, 0.03, (107, 200)), axis=0)))
    sales = steady(107, item=range(200)).assign(sold=sold.ravel())
    planner = sb.Planner(STOCK, "sold", by="item")
    planner.observe(sales[:20_000])
    week = sales[20_000:]
    totals = planner.paths(week, 400).groupby(week["item"]).sum()
    covered = week.groupby("item")["sold"].sum().between(totals.quantile(0.05, axis=1), totals.quantile(0.95, axis=1))
    assert covered.mean() == pytest.approx(0.9, abs=4 * np.sqrt(0.09 / 200))


def test_a_till_stops_counting_zeros_for_a_product_that_is_long_gone():
    sales = noisy(460, item=["Old", "Staple"])
    lines = sales[(sales["item"] == "Staple") | (sales["date"] < day(30))]
    days = sb.backtest(lines, STOCK, "sold", by="item", lines=True).to_frame()
    assert days.groupby("item")["date"].max().tolist() == [pd.Timestamp(day(429)), pd.Timestamp(day(459))]


def test_products_that_are_gone_are_set_aside_and_come_back_as_they_were():
    sales = noisy(200, item=range(40))
    sales = sales[(sales["item"] == 0) | (sales["date"].dt.day_of_year // 5 == sales["item"])]
    sales.loc[sales["item"] == 1, "sold"] += 200
    planner = sb.Planner(STOCK, "sold", by="item")
    planner.observe(sales)
    assert len(planner._engine.state.model.panel) < 15
    again = planner.plan(pd.DataFrame({"date": [day(200)], "item": 1}))
    assert again["expected_demand"][0] == pytest.approx(220, rel=0.2)


def test_only_the_day_after_a_closure_is_forecast_as_one():
    days = pd.date_range("2023-01-02", periods=400)
    rng = np.random.default_rng(0)
    is_closed = (rng.random(len(days)) < 0.12) & (days < days[-10])
    means = np.where(np.roll(is_closed, 1), 130, 100) * rng.lognormal(0, 0.1, (20, len(days)))
    sold = pd.DataFrame(rng.poisson(means).T, days)[~is_closed]
    sales = sold.rename_axis(index="date", columns="item").stack().rename("sold").reset_index()
    planner = sb.Planner(STOCK, "sold", by="item")
    planner.observe(sales)
    week = planner.plan(days=7, future=pd.DataFrame({"date": [days[-1] + pd.Timedelta(days=3)], "closed": "yes"}))
    expected = week.groupby("date")["expected_demand"].mean()
    assert expected.tolist() == pytest.approx([100, 100, 130, 100, 100, 100], rel=0.05)
    last = week.loc[week["date"] == week["date"].max(), ["date", "item"]]
    assert planner.plan(last)["expected_demand"].mean() == pytest.approx(100, rel=0.05)
    assert planner.paths(last).to_numpy().mean() == pytest.approx(100, rel=0.05)
