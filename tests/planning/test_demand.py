"""The demand model, against closed forms and on generated shops."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from shops import SHOPS

import sidebandit as sb
from sidebandit.planning.demand import pooling
from sidebandit.planning.demand.decomposition import median
from sidebandit.planning.demand.errors import Errors, Readings, errors_of
from sidebandit.planning.demand.filters import FEATURES, MIDDLE, Filters
from sidebandit.planning.demand.forecast import DemandForecast
from sidebandit.planning.demand.noise import EDGES, Shape
from sidebandit.planning.demand.search import searching_share
from sidebandit.scenarios import Stock

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STOCK = Stock(price=1, cost=0.4)


def sheet(sold, first="2024-01-01", **columns):
    """From an array by day, or by day and product."""
    sold = np.asarray(sold).reshape(len(sold), -1)
    days = pd.date_range(first, periods=len(sold))
    products = np.arange(sold.shape[1])
    names = {"date": days.repeat(len(products)), "product": np.tile(products, len(days)), "sold": sold.ravel()}
    return pd.DataFrame(names | {name: np.broadcast_to(each, sold.shape).ravel() for name, each in columns.items()})


def planner_after(table, stock=STOCK, **options):
    planner = sb.Planner(
        stock, "sold", stocked="stocked" if "stocked" in table else None, **{"by": "product"} | options
    )
    planner.observe(table)
    return planner


def follow(planner, demand):
    """Stock as advised for a day per row, and return the next order."""
    for wanted in demand:
        orders = planner.plan()
        planner.observe(
            orders[["date", "product"]].assign(stocked=orders["level"], sold=np.minimum(orders["level"], wanted))
        )
    return planner.plan()["level"].to_numpy()


@pytest.mark.parametrize(
    ("mean", "dispersion", "stock"), [(0.3, 1, 1), (4, 1, 5), (3, 4, 5), (25, 1, 26), (400, 4, 380)]
)
def test_a_sell_out_counts_as_the_mean_beyond_it(mean, dispersion, stock):
    law = stats.poisson(mean) if dispersion == 1 else stats.nbinom(mean / (dispersion - 1), 1 / dispersion)
    counts = np.arange(stock, 2000)
    beyond = (counts * law.pmf(counts)).sum() / law.sf(stock - 1)
    readings = Readings.of(np.array([stock * 1.0]), np.array([True]))
    found = errors_of(readings, np.array([[mean * 1.0]]), np.array([[dispersion * 1.0]])).of(0)
    # A tail is discounted as its days would be, by up to a fifth; the next test holds that to no bias.
    assert 0.8 < found.score[0] / ((beyond - mean) / law.std()) < 1.05


@pytest.mark.parametrize(("mean", "stock"), [(400, 380), (400, 400), (400, 420), (0.3, 1), (3, 4)])
@pytest.mark.parametrize("slack", [0, 5])
def test_sell_outs_and_other_days_balance_under_a_right_forecast(mean, stock, slack):
    demand = np.random.default_rng(0).poisson(mean, 40_000)
    means = np.full((1, 40_000), float(mean))
    readings = Readings.of(np.minimum(demand, stock) * 1.0, demand >= stock)
    scores = errors_of(readings, means, np.ones_like(means), slack).score[0]
    assert abs(scores.mean()) < 4 * stats.sem(scores) + 0.03  # the tail's weight is an approximation


def test_small_steps_of_a_filter_give_the_bayesian_regression():
    rng = np.random.default_rng(0)
    filters = Filters()
    terms = FEATURES.start
    filters.select(np.zeros(0, int), 1)
    filters.start(np.array([0]), np.zeros((terms, 1)))
    filters.covariance *= 1e-4
    prior = np.diag([filters.variance(term)[MIDDLE, 0] for term in range(terms)])
    x = np.c_[np.ones((40, 2)), np.eye(7)[np.arange(40) % 7], rng.normal(size=(40, terms - 9))]
    logs = rng.uniform(-0.005, 0.005, 40)
    mean = 1e5  # the log of a Poisson count has the variance 1 / mean
    for row, log in zip(x, logs, strict=True):
        prediction = filters.predict(row[:, None].astype(np.float32), np.log([mean]))
        exact = Errors(None, mean * np.exp(log), 1.0, None, None, None)
        filters.update(prediction, exact, np.ones((1, 1)))
    expected = prior @ x.T @ np.linalg.solve(x @ prior @ x.T + np.eye(40) / mean, logs)
    np.testing.assert_allclose(filters.state[:, MIDDLE, 0], expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize(("mean", "dispersion"), [(0.05, 1.0001), (0.8, 2), (4, 5)])
def test_a_slow_sellers_law_is_the_negative_binomial(mean, dispersion):
    law = stats.nbinom(mean / (dispersion - 1), 1 / dispersion)
    forecast = DemandForecast(np.array([mean, 50.0, mean]), np.array([law.var(), 50.0, law.var()]), Shape().cumulative)
    shares = np.array([[0.3], [0.6], [0.97]])
    assert forecast.quantile(shares)[:, 2].tolist() == law.ppf(shares[:, 0]).tolist()
    assert forecast.chance_of_at_least(np.full(3, 2.0))[2] == pytest.approx(law.sf(1))
    assert forecast.expected_sales(3)[2] == pytest.approx(law.sf([0, 1, 2]).sum())


@pytest.mark.parametrize("rows", [1, 2, 7, 17])
@pytest.mark.filterwarnings("ignore:All-NaN")
def test_the_median_of_columns_with_gaps_is_numpys(rows):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((rows, 200)) < 0.4, np.nan, rng.normal(size=(rows, 200)))
    np.testing.assert_allclose(median(table), np.nanmedian(table, axis=0))


@pytest.mark.parametrize("cost", [0.1, 0.4, 0.8])
def test_the_searchs_step_loses_least_until_demand_is_seen(cost):
    demand = stats.expon.ppf((np.arange(20_000) + 0.5) / 20_000)

    def loss(step):
        excess = step * np.arange(1, 40)[:, None] - demand
        is_searching = excess < step  # every earlier order sold out
        return (np.maximum(cost * excess, (cost - 1) * excess) * is_searching).sum(axis=0).mean()

    best = optimize.minimize_scalar(loss, bounds=(0.3, 4), options={"xatol": 0.003}).x
    assert searching_share(np.array([1 - cost]))[0] == pytest.approx(stats.expon.cdf(best), abs=0.005)


def test_the_shape_of_the_errors_is_learnt_below_a_cut_off():
    rng = np.random.default_rng(0)
    shape = Shape()
    for errors in rng.exponential(size=(300, 200)) - 1:
        shape.learn(np.minimum(errors, 0.5), np.where(errors < 0.5, errors, np.inf))
    points = np.array([-1.5, -0.5, 0, 0.5])
    assert np.interp(points, EDGES, shape.cumulative) == pytest.approx(stats.expon(-1).cdf(points), abs=0.02)


@pytest.mark.parametrize("mean", [0.3, 2, 20, 2000])
def test_steady_counts_give_the_newsvendors_figures(mean):
    truth = stats.poisson(mean)
    orders = planner_after(sheet(truth.rvs((150, 40), random_state=0)), Stock(price=1, cost=0.2)).plan()
    assert orders["level"].median() == pytest.approx(truth.ppf(0.8), rel=0.05)
    assert orders["expected_demand"].mean() == pytest.approx(mean, rel=0.03, abs=0.1)
    assert orders["sell_out_chance"].mean() == pytest.approx(truth.sf(orders["level"].clip(1) - 1).mean(), abs=0.08)
    waste = [truth.cdf(np.arange(level)).sum() for level in orders["level"]]
    assert orders["expected_waste"].mean() == pytest.approx(np.mean(waste), rel=0.15, abs=0.05)
    assert (truth.cdf(orders["demand_high"]) - truth.cdf(orders["demand_low"] - 1)).mean() > 0.88


def test_trays_are_chosen_by_expected_profit():
    truth = stats.poisson(20)
    table = sheet(stats.poisson(20).rvs((150, 20), random_state=0))
    trays = np.arange(0, 60, 12)
    for cost in (0.1, 0.4, 0.95):
        best = trays[np.argmax([truth.sf(np.arange(level)).sum() - cost * level for level in trays])]
        assert planner_after(table, Stock(price=1, cost=cost, step=12)).plan()["level"].mode()[0] == best
        assert planner_after(table, Stock(trays, 1, cost)).plan()["level"].mode()[0] == best


@pytest.mark.parametrize("stock", [23, 27, 32])
def test_frequent_sell_outs_neither_drag_the_order_down_nor_let_it_run_away(stock):
    demand = stats.poisson(30).rvs((120, 20), random_state=0)
    orders = planner_after(sheet(np.minimum(demand, stock), stocked=stock)).plan()
    assert orders["level"].mean() == pytest.approx(stats.poisson(30).ppf(0.6), rel=0.1)


def test_a_weekly_special_is_no_outlier_but_christmas_and_new_year_are():
    sold = np.random.default_rng(0).poisson(20, (70, 4))
    sold[np.arange(70) % 7 != 5, 0] = 0
    sold[[59, 66], 1] = 1
    levels = planner_after(sheet(sold)).plan(days=7).pivot(index="date", columns="product", values="level")
    assert levels[0].tolist() == pytest.approx([0, 0, 0, 0, 0, 21, 0], rel=0.25, abs=1)
    assert levels[1].tolist() == pytest.approx([21] * 7, rel=0.25)


@pytest.mark.parametrize("last", [1, 2])
def test_an_offer_that_multiplies_the_sales_is_no_outlier_and_survives_a_slip(last):
    offer = np.isin(np.arange(60), [9, 22, 34, 50])[:, None] * 1
    offer[50] = last
    planner = planner_after(
        sheet(np.random.default_rng(0).poisson(np.where(offer, 200, 30)), offer=offer), features="offer"
    )
    rows = pd.DataFrame({"date": ["2024-03-01", "2024-03-02"], "product": 0, "offer": [1, 0]})
    assert planner.plan(rows)["expected_demand"].tolist() == pytest.approx([200, 30], rel=0.2)


@pytest.mark.parametrize(
    ("before", "stocked", "after"), [(30, 10, 30), (20, 1000, 40), (40, 1000, 20), (200, 1000, 400), (200, 1000, 100)]
)
def test_it_recovers_within_two_weeks(before, stocked, after):
    rng = np.random.default_rng(0)
    levels = []
    for _ in range(5):
        planner = planner_after(sheet(np.minimum(rng.poisson(before, 28), stocked), stocked=stocked))
        levels += [*follow(planner, rng.poisson(after, 14))]
    assert np.median(np.abs(np.array(levels) / stats.poisson(after).ppf(0.6) - 1)) <= 0.15


def test_low_orders_after_a_dip_do_not_hide_its_end():
    rng = np.random.default_rng(0)
    levels = []
    for _ in range(5):
        planner = planner_after(sheet(rng.poisson(np.repeat([100, 30], [60, 9])), stocked=1000))
        levels += [*follow(planner, rng.poisson(100, 3))]
    assert np.median(levels) == pytest.approx(stats.poisson(100).ppf(0.6), rel=0.2)


@pytest.mark.parametrize("factor", [8, 1 / 8])
def test_a_large_jump_is_not_taken_for_outliers(factor):
    sold = np.random.default_rng(0).poisson(np.repeat([80, 80 * factor], [60, 14]))
    assert planner_after(sheet(sold)).plan()["expected_demand"][0] == pytest.approx(80 * factor, rel=0.25)


@pytest.mark.parametrize("day", [0, 1, 5, 20, 27])
def test_one_huge_day_barely_moves_it_and_is_named(day):
    sold = np.random.default_rng(0).poisson(20, 28)
    usual = planner_after(sheet(sold)).plan(days=7)["level"].mean()
    sold[day] = 4000
    with pytest.warns(UserWarning, match=f"4000 on 2024-01-{day + 1:02}"):
        planner = planner_after(sheet(sold))
    assert planner.plan(days=7)["level"].mean() == pytest.approx(usual, rel=0.1)


def test_a_stock_of_nothing_is_advised_and_now_and_then_doubted():
    table = sheet(np.random.default_rng(0).random(200) < 0.05).astype({"sold": int})
    levels = sb.backtest(table, STOCK, "sold").to_frame()["level"]
    assert 1 / 20 < (levels == 1).mean() < 1 / 8
    assert levels.max() == 1


def test_features_and_weekdays_multiply():
    rng = np.random.default_rng(0)
    week = np.array([1, 1, 1, 1, 1, 2, 0.5])
    offer = rng.random((210, 4)) < 0.15
    heat = rng.normal(20, 5, (210, 1))
    means = 50 * np.tile(week, 30)[:, None] * np.where(offer, 1.8, 1) * np.exp(0.04 * (heat - 20))
    planner = planner_after(sheet(rng.poisson(means), offer=offer, heat=heat), features=["offer", "heat"])
    rows = pd.DataFrame(
        {"date": ["2024-07-29", "2024-08-03", "2024-08-04"], "product": 0, "offer": [0, 1, 0], "heat": [20, 20, 28]}
    )
    assert planner.plan(rows)["expected_demand"].tolist() == pytest.approx([50, 180, 25 * np.exp(0.32)], rel=0.12)


def test_a_new_series_borrows_from_its_shop_and_its_product():
    week = np.tile([1, 1, 1, 1, 1, 2, 1], 10)[:, None]
    sizes = np.outer([1, 1, 3], [20, 100]).ravel()
    table = sheet(np.random.default_rng(0).poisson(week * sizes))
    table = table[table["product"] != 5].assign(
        shop=lambda rows: rows["product"] // 2, product=lambda rows: rows["product"] % 2
    )
    rows = pd.DataFrame({"date": ["2024-03-11", "2024-03-16"], "shop": 2, "product": 1})
    monday, saturday = planner_after(table, by=["shop", "product"]).plan(rows)["expected_demand"]
    assert monday == pytest.approx(300, rel=0.2)
    assert saturday / monday == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("name", SHOPS)
def test_it_beats_the_spreadsheet_rule_on_generated_shops(name):
    days = sb.backtest(SHOPS[name](seed=2, products=10), STOCK, "demand", by="product").to_frame()
    excess = days[["level", "rule"]].sub(days["sold"], axis=0)
    weekly = np.maximum(0.4 * excess, -0.6 * excess).groupby(days["date"].dt.to_period("W")).sum().diff(axis=1)["rule"]
    assert weekly.mean() > 2 * weekly.sem()


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_service_level_is_kept(level):
    table = sheet(np.random.default_rng(0).gamma(8, 25, (250, 12)).round())
    days = sb.backtest(table, Stock(service_level=level), "sold", by="product").to_frame()
    assert (days["level"] >= days["sold"]).mean() == pytest.approx(
        level, abs=4 * np.sqrt(level * (1 - level) / len(days))
    )


def test_later_rows_cannot_change_an_earlier_order():
    rng = np.random.default_rng(0)
    table = sheet(
        rng.poisson(20, (70, 3)), heat=rng.normal(size=(70, 1)), offer=rng.integers(2, size=(70, 3)), sky="sun"
    )
    later = table["date"] >= "2024-02-20"
    changed = table.assign(sold=table["sold"].mask(later, 900), heat=table["heat"].mask(later, 1e4))
    changed = changed.assign(offer=table["offer"].mask(later, 7), sky=table["sky"].mask(later, "snow"))
    changed = pd.concat([changed[later].assign(product=lambda rows: rows["product"] + 3), changed])
    orders = [
        sb.backtest(each, STOCK, "sold", by="product", features=["heat", "offer", "sky"])
        .to_frame()
        .set_index(["date", "product"])["level"]
        for each in (table, changed)
    ]
    earlier = orders[0].index[orders[0].index.get_level_values("date") < "2024-02-20"]
    assert len(earlier) == 66
    assert orders[0][earlier].equals(orders[1][earlier])
    assert not orders[0].equals(orders[1][orders[0].index])


def test_the_backtest_orders_what_a_planner_would_have_day_by_day(monkeypatch):
    monkeypatch.setattr(pooling, "_ENOUGH", 1)  # the last weeks are refitted only every few days, as in a large sheet
    table = SHOPS["resort"](seed=0, products=3).query("date < '2021-03-15'")
    expected = sb.backtest(table, STOCK, "demand", by="product").to_frame()
    planner = sb.Planner(STOCK, "demand", stocked="stocked", by="product")
    levels = []
    planner.observe(table[table["date"] < expected["date"][0]].assign(stocked=np.nan))
    for date, day in table[table["date"] >= expected["date"][0]].groupby("date"):
        stocked = planner.plan(day[["date", "product"]])["level"]
        planner.observe(day.assign(stocked=stocked, demand=np.minimum(stocked, day["demand"])), last_day=date)
        levels += stocked.tolist()
    assert levels == expected["level"].tolist()
