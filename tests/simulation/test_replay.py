import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import STEAK, STEAK_MEANS, STOCK, assert_within_sampling_error

import sidebandit as sb
from sidebandit.model.history import History
from sidebandit.simulation.history import history_estimates


def means(*arguments, **options):
    return sb.replay(*arguments, "greedy", horizon=1, runs=1, **options).to_frame("means")


@pytest.mark.parametrize("stock", [4, 22, 24, 60])
def test_a_fixed_stock_gives_the_full_datas_means_up_to_it_and_none_beyond(stock):
    expected = np.where(np.array(STOCK.levels) <= stock, STEAK_MEANS, np.nan)
    found = means(np.minimum(STEAK, stock), STOCK, stocked=stock)
    np.testing.assert_allclose(found["mean"], expected, atol=5e-5)
    np.testing.assert_allclose(found["se"].dropna(), means(STEAK, STOCK)["se"][found["se"].notna()])


def test_a_varying_stock_leaves_no_bias_and_its_intervals_cover():
    rng, found = np.random.default_rng(0), []
    for _ in range(400):
        demand, stocked = rng.choice(STEAK, 300), rng.choice([12.0, 18, 23, 33], 300)
        demand[0], stocked[0] = 40, 33  # the highest stock sells out
        found.append(history_estimates(History.of_values(np.minimum(demand, stocked), stocked), STOCK))
    estimates, half_widths = (
        np.array([each.means for each in found]),
        np.array([each.high - each.means for each in found]),
    )
    assert np.isnan(estimates[:, 8:]).all()
    for level in range(8):
        assert_within_sampling_error(estimates[:, level], STEAK_MEANS[level], rounding=5e-5)
    assert (np.abs(estimates - STEAK_MEANS) <= half_widths)[:, :8].mean(axis=0).min() > 0.95 - 4 * np.sqrt(
        0.95 * 0.05 / 400
    )


def test_cut_off_caps_agree_with_scipys_kaplan_meier():
    rng = np.random.default_rng(0)
    needs, caps = rng.exponential(100, 500), rng.choice([60.0, 150, 300], 500)
    curve = stats.ecdf(stats.CensoredData(needs[needs < caps], right=caps[needs >= caps])).cdf
    found = means(np.minimum(needs, caps), sb.scenarios.Cap([50, 100, 300, 400], 1, 0), stocked=caps)
    np.testing.assert_allclose(found["mean"], [*curve.evaluate([50, 100, 300]), np.nan])


def test_a_history_that_never_sold_out_judges_every_level():
    assert means([1, 2], STOCK, stocked=[5, 5])["mean"].notna().all()


def test_rows_that_are_all_alike_bring_no_certainty():
    assert (means([20, 20, 20], STOCK)["se"] > 0.5).all()


def test_a_graph_says_who_sees_whom():
    frame = pd.DataFrame({"c": [1.0, 3], "a": [0.0, 0], "b": [5.0, 1]})
    assert sb.replay(frame, nx.path_graph("abc"), runs=1).means.tolist() == [0, 3, 2]


def test_many_distinct_outcomes_keep_their_exact_means():
    outcomes = np.random.default_rng(0).gamma(5, 4, 100_000)
    for scenario in (STOCK, sb.scenarios.Cap([10, 20, 30], 1, 0.01)):
        found, table = means(outcomes, scenario), scenario.payoffs(outcomes)
        np.testing.assert_allclose(found["mean"], table.mean(axis=0))
        np.testing.assert_allclose(found["se"].iloc[1:], stats.sem(table)[1:], rtol=1e-2)


@pytest.mark.parametrize("sigma", ["learn", "table", "known"])
def test_a_table_of_payoffs_is_matched_by_name(sigma):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.normal(size=(500, 1)) + rng.normal([0, 0.5, 9], 0.1, (500, 3)), columns=["b", "a", "other"]
    )
    results = sb.replay(frame, sb.Feedback.full(["a", "b"], 1), sigma=sigma, runs=20, minimize=True)
    assert results.means == pytest.approx(frame[["a", "b"]].mean())
    assert results.best == "b"
    assert results["ids"].plays[:, 1].min() > 490


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([], STOCK), {}, "at least one"),
        (([1, np.nan], STOCK), {}, r"history\[1\] is nan"),
        (([5, 9], STOCK), {"stocked": [8, 8]}, "9 were sold"),
        (([5, 9], STOCK), {"stocked": [8]}, "one number a round"),
        (([2, 2], STOCK), {"stocked": 2}, "cannot judge any level"),
        (([5], STOCK), {"sigma": "known"}, "Choose from: learn, table"),
        (([[1, 2]], sb.Feedback.full(3)), {}, "each of the 3 actions"),
        ((pd.DataFrame({"a": [1]}), sb.Feedback.full(["a", "b"])), {}, "no column for action b"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.replay(*arguments, **options)
