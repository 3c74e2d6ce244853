"""Weekly sheets and slow sellers, against the means that their sales were drawn from."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sidebandit as sb
from sidebandit.planning.demand.counts import negative_binomial_quantile

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WEEKS = pd.date_range("2021-01-04", periods=170, freq="W-MON")


def rows(weeks, items, **columns):
    table = pd.DataFrame({"date": weeks}).merge(pd.DataFrame({"item": items}), how="cross")
    return table.assign(**{name: np.ravel(values) for name, values in columns.items()})


def planner_after(means, is_out=False):
    sold = np.random.default_rng(0).poisson(means * np.logical_not(is_out))
    planner = sb.Planner(sb.scenarios.Stock(price=1, cost=0.4), "sold", by="item", sold_out="out")
    planner.observe(rows(WEEKS[: len(sold)], range(sold.shape[1]), sold=sold, out=is_out | (sold < 0)))
    return planner


def expected(planner, weeks, items):
    return planner.plan(rows(WEEKS[weeks], items))["expected_demand"].to_numpy().reshape(-1, len(items))


def test_a_long_season_with_a_peak_is_shared_by_slow_sellers_and_lent_to_a_new_one():
    phase = WEEKS.day_of_year.to_numpy()
    year = 1 + np.exp(-(((phase - 170) / 50) ** 2)) + 1.5 * np.exp(-(((phase - 200) / 12) ** 2))
    planner = planner_after(year[:115, None] * np.full(150, 0.6))
    means = expected(planner, slice(115, 145), range(151))
    truth = 0.6 * year[115:145]
    error = np.sqrt(truth / 300)  # of the same week's mean in the two years before
    squares = ((means[:, :150].mean(axis=1) - truth) / error) ** 2
    assert squares.mean() < 1 + 4 * np.sqrt(2 / len(squares))
    assert means[:, 150] == pytest.approx(means[:, :150].mean(axis=1), rel=0.1)


def test_growth_is_not_taken_for_a_season():
    means = 5 * np.exp(np.arange(107) / 104)
    planner = planner_after(means[:104, None] * np.ones(40))
    assert expected(planner, slice(104, 107), range(40)).mean() == pytest.approx(means[104:].mean(), rel=0.07)


def test_zeros_before_a_launch_or_without_stock_are_no_demand():
    means = np.full((43, 60), 5.0)
    means[:40, :20] = 0
    is_out = np.zeros(means.shape, bool)
    is_out[20:, 20:40] = True
    launched, unstocked, _ = expected(planner_after(means, is_out), slice(43, 44), range(60)).reshape(3, 20)
    assert launched.mean() == pytest.approx(5, abs=4 * np.sqrt(5 / 60))
    assert unstocked.mean() == pytest.approx(5, abs=4 * np.sqrt(5 / 400))


def test_one_unit_after_a_long_wait_is_no_launch():
    sales = rows(pd.date_range("2024-01-01", periods=40), ["Bread", "Caviar"], sold=[[20, 0]] * 39 + [[20, 1]])
    planner = sb.Planner(sb.scenarios.Stock(price=1, cost=0.4), "sold", by="item")
    planner.observe(sales)
    assert planner.plan()["expected_demand"][1] < 0.2


def test_paths_cross_the_first_day_of_a_feature():
    planner = sb.Planner(sb.scenarios.Stock(price=1, cost=0.4), "sold", by="item", features="offer")
    planner.observe(rows(WEEKS[:10], ["Tea"], sold=[20] * 10, offer=[0] * 10))
    paths = planner.paths(rows(WEEKS[10:12], ["Tea"], offer=[0, 1]))
    assert paths.mean(axis=1).tolist() == pytest.approx([20, 20], rel=0.1)


@pytest.mark.parametrize("columns", [1, 200])
def test_small_counts_have_the_negative_binomials_quantiles(columns):
    rng = np.random.default_rng(0)
    mean = rng.uniform(0.01, 5, 200)
    dispersion = rng.uniform(1.01, 6, 200)
    shares = rng.random((50, columns))
    known = stats.nbinom(mean / (dispersion - 1), 1 / dispersion).ppf(shares)
    assert (negative_binomial_quantile(shares, mean, dispersion, 100) == known).all()


def test_a_sharp_season_that_came_twice_is_expected_in_full():
    means = np.where(WEEKS.month == 12, 9, 3)
    planner = planner_after(means[:150, None] * np.ones(200))
    assert expected(planner, slice(150, 156), range(200)).mean(axis=1) == pytest.approx(means[150:156], rel=0.08)
