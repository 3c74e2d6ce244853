import math
import runpy

import numpy as np
import pytest
from support import ROOT, STEAK, STOCK, assert_within_sampling_error

import sidebandit as sb
from sidebandit.scenarios import Bid, Cap, Reserve, Scenario, Stock


def test_payoffs_by_hand():
    assert Stock([10, 20], price=3, cost=1, salvage=0.5).payoffs([15]).tolist() == [[20, 27.5]]
    assert Cap([10, 20], price=3, cost=0.1).payoffs([10, 15, math.inf]).tolist() == [[2, 1], [-1, 1], [-1, -2]]


def test_a_sell_out_settles_the_lower_levels_and_any_other_day_settles_all():
    learner = sb.Learner(Stock([30, 10, 20], price=1, cost=0.5))
    learner.observe(12, 12)
    assert learner.estimates()["mean"].tolist() == pytest.approx([math.nan, 5, math.nan], nan_ok=True)
    learner.tell(20, 19)
    assert learner.estimates()["mean"].tolist() == pytest.approx([4, 5, 9])


def test_paired_errors_are_those_of_the_differences():
    learner, table = sb.Learner(STOCK), STOCK.payoffs(STEAK)
    learner.observe_many(None, STEAK)
    found = learner.estimates()
    assert found["mean"].tolist() == pytest.approx(table.mean(axis=0))
    assert found["se"].iloc[2:].tolist() == pytest.approx(table.std(axis=0, ddof=1)[2:] / math.sqrt(760))
    paired = (table[:, 5] - table[:, 4]).std(ddof=1) / math.sqrt(760)
    assert 2 * paired < found.loc[20, "gap_high"] - found.loc[20, "gap"] < 5 * paired < 2 * found.loc[24, "se"]


def test_the_standard_error_under_a_varying_stock_matches_simulation():
    rng, stocks = np.random.default_rng(0), np.repeat([16, 24, 40], [600, 300, 200])
    means, errors = [], []
    for _ in range(120):
        learner = sb.Learner(STOCK)
        learner.observe_many(stocks.tolist(), np.minimum(stocks, rng.choice(STEAK, len(stocks))).tolist())
        means.append(learner.estimates().loc[40, "mean"])
        errors.append(learner.estimates().loc[40, "se"])
    assert_within_sampling_error(means, STOCK.payoffs(STEAK)[:, 9].mean())
    assert np.std(means) == pytest.approx(np.mean(errors), rel=4 / math.sqrt(2 * 120))


def test_a_level_added_later_is_judged_by_the_outcomes_so_far():
    late, early = sb.Learner(Stock([16, 24], 1, 0.4)), sb.Learner(Stock([16, 24, 20], 1, 0.4))
    for learner in (late, early):
        learner.observe_many([24] * 100, np.minimum(STEAK[:100], 24))
    late.add_action(20)
    np.testing.assert_allclose(late.estimates().astype(float), early.estimates().astype(float))


def test_a_scenario_of_costs_with_two_numbers_in_an_outcome():
    scenario = Scenario([1, 2], lambda level, pair: abs(level - pair[0]) * pair[1], typical=[(0, 1), (3, 2)])
    learner = sb.Learner(scenario, minimize=True)
    learner.tell(2, (2, 5))
    assert (learner.best, learner.estimates()["mean"].tolist()) == (2, [5, 0])
    assert sb.replay([(2, 5), (2, 1)], scenario, minimize=True, runs=1).means.tolist() == [3, 0]


@pytest.mark.parametrize(("rounds", "mean", "error"), [(760, 35.9, 0.5), (10_000, 197, 5)])
def test_gradient_matches_the_reference(rounds, mean, error):
    assert_within_sampling_error(sb.replay(STEAK, STOCK, "gradient", rounds, 400)["gradient"].regret, mean, error)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.Learner(STOCK).tell(24, 30), "30 were sold, but only 24 stocked"),
        (lambda: sb.Learner(STOCK).tell(24, -1), "0 or more"),
        (lambda: sb.Learner(STOCK).tell(24, math.nan), "An outcome is nan"),
        (lambda: sb.Learner(STOCK).tell(24, {24: 1.0}), "the outcome itself"),
        (lambda: sb.Learner(STOCK).tell(24, (1, 2)), "one number"),
        (lambda: sb.Learner(STOCK, minimize=True), "Leave out `minimize`"),
        (lambda: Stock([1, 2], price=0, cost=1), "price above 0"),
        (lambda: Stock([1, 2], price=1, cost=1, salvage=2), "below the price"),
        (lambda: Stock(["few"], 1, 1), "A level is 'few'"),
        (lambda: Stock(range(5000), 1, 1), "the limit"),
        (lambda: sb.Learner(Stock(price=1, cost=0.4)), "no levels"),
        (lambda: Bid([1], value=0), "`value` is 0"),
        (lambda: sb.Learner(Bid([1], 2)).observe(None, math.inf), "without the bid"),
        (lambda: sb.Learner(Bid([1], 2)).observe(1, -3), "0 or more"),
        (lambda: sb.Learner(Reserve([1])).observe(1, (2, 3)), "the highest, and then the second"),
        (lambda: sb.replay([math.inf], Reserve([1])), "without the reserve"),
        (lambda: Scenario([1], min, "down"), "Unknown direction"),
        (lambda: Scenario([1], max).payoffs([math.inf]), "The payoff of level 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sb.InputError, match=message):
        call()


@pytest.mark.parametrize("example", ["reserve_price", "first_price_bid"])
def test_the_auction_examples_find_the_known_optimum(example):
    found = runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    assert found["results"].best == found["learner"].best == found["OPTIMUM"]
