"""Every front end reads a cut-off history through the same estimate of the outcome's distribution."""

import math
from itertools import permutations

import numpy as np
import pytest
from scipy import optimize, stats
from support import STEAK, STOCK

import sidebandit as sb
from sidebandit.estimation.outcomes.kaplan_meier import MOST_POINTS
from sidebandit.model.history import History
from sidebandit.scenarios import Bid, Cap, Reserve, Scenario, Stock
from sidebandit.simulation.history import history_estimates

INF = math.inf
BID = Bid([10, 30, 50, 70, 90], value=100)
OWN_BID = Scenario(BID.levels, lambda bid, rival: (100 - bid) * (bid > rival), reveals="higher")
OWN_STOCK = Scenario(STOCK.levels, lambda level, demand: min(level, demand) - 0.4 * level)
RESERVE = Reserve([0, 25, 50, 75])
BID_MEANS = np.array([9, 21, 25, 21, 9])  # against a rival who is uniform on [0, 100]
RESERVE_MEANS = np.array([100 * (1 / 3 + r**2 - 4 * r**3 / 3) for r in (0, 0.25, 0.5, 0.75)])  # two such bidders
POSTED_MEANS = np.array([0, 18.75, 25, 18.75])


def sales(rng, rounds):
    stocked = rng.choice([15.0, 22, 26, 50], rounds)
    return stocked, np.minimum(rng.choice(STEAK, rounds), stocked)


def bids(shown, choices=(10.0, 30, 50, 70, 90)):
    def draw(rng, rounds):
        bid = rng.uniform(5, 95, rounds) if choices is None else rng.choice(choices, rounds)
        rival = rng.uniform(0, 100, rounds)
        is_shown = {"always": True, "lost": rival >= bid, "won": rival < bid, "never": False}[shown]
        return bid, np.where(is_shown, rival, np.where(rival < bid, -INF, INF))

    return draw


def auctions(rng, rounds):
    reserve, pairs = rng.choice([0.0, 25, 60], rounds), np.sort(rng.uniform(0, 100, (rounds, 2)))[:, ::-1]
    return reserve, np.where(pairs >= reserve[:, None], pairs, -INF)


def offers(rng, rounds):
    price = rng.choice([0.0, 25, 50, 75], rounds)
    return price, np.where(rng.uniform(0, 100, rounds) >= price, INF, -INF)


def timeouts(rng, rounds):
    cap, need = rng.choice([0.5, 1.5, 3], rounds), rng.exponential(1, rounds)
    return cap, np.where(need <= cap, need, INF)


CAPS = np.array([0.5, 1, 2, 3])
LOGS = {
    "sales": (STOCK, sales, STOCK.payoffs(STEAK).mean(axis=0)),
    "sales, own scenario": (OWN_STOCK, sales, STOCK.payoffs(STEAK).mean(axis=0)),
    "timeouts": (Cap(CAPS, 1, 0.2), timeouts, 1 - np.exp(-CAPS) - 0.2 * CAPS),
    **{f"price shown: {shown}": (BID, bids(shown), BID_MEANS) for shown in ("always", "lost", "won", "never")},
    "won or lost, off the grid": (BID, bids("never", None), BID_MEANS),
    "won or lost, own scenario": (OWN_BID, bids("never"), BID_MEANS),
    "price shown when lost, own scenario": (OWN_BID, bids("lost"), BID_MEANS),
    "second price": (RESERVE, auctions, RESERVE_MEANS),
    "sold or not": (RESERVE, offers, POSTED_MEANS),
}


def learner_after(scenario, levels, outcomes, policy="ids"):
    learner = sb.Learner(scenario, policy)
    learner.observe_many(levels, outcomes)
    return learner


@pytest.mark.parametrize("name", LOGS)
def test_replay_learner_and_experiment_agree_and_find_the_truth(name, tmp_path):
    scenario, draw, truth = LOGS[name]
    levels, outcomes = draw(np.random.default_rng(0), 1500)
    replayed = sb.replay(outcomes, scenario, stocked=levels, horizon=20, runs=1).to_frame("means")
    sb.Experiment.create(tmp_path / "x.db", "x", scenario).observe_many(levels, outcomes)
    own = {"scenario": scenario} if "own scenario" in name else {}
    status = sb.Experiment.open(tmp_path / "x.db", "x", **own).status()
    for table in (learner_after(scenario, levels, outcomes).estimates(), status.estimates):
        np.testing.assert_allclose(table["mean"], replayed["mean"], atol=1e-9)
    judged = replayed["mean"].notna()
    assert judged.mean() > 0.9
    assert (np.abs(replayed["mean"] - truth) <= 4 * replayed["se"] + 1e-9)[judged].all()


@pytest.mark.parametrize("name", [name for name in LOGS if "own scenario" not in name])
@pytest.mark.parametrize("rounds", [30, 400])
def test_the_intervals_cover(name, rounds):
    (scenario, draw, truth), rng, runs, misses = LOGS[name], np.random.default_rng(1), 60, 0
    for _ in range(runs):
        levels, outcomes = draw(rng, rounds)
        found = history_estimates(History.of_values(outcomes, levels), scenario)
        misses += (truth < found.low - 1e-9) | (truth > found.high + 1e-9)
    assert misses.max() <= 0.05 * runs + 4 * math.sqrt(runs * 0.05 * 0.95)
    assert misses.mean() <= 0.07 * runs


def test_won_or_lost_gives_the_share_of_wins_at_each_bid():
    levels, outcomes = (
        [30] * 10 + [50] * 20 + [70] * 10,
        [-INF] * 3 + [INF] * 7 + [-INF, INF] * 10 + [-INF] * 2 + [INF] * 8,
    )
    pooled = (10 + 2) / 30  # a higher bid cannot win less often
    found = learner_after(BID, levels, outcomes).estimates()["mean"]
    assert found.tolist() == pytest.approx([math.nan, 21, 50 * pooled, 30 * pooled, math.nan], nan_ok=True)


def test_a_mixed_log_gives_the_distribution_of_greatest_likelihood():
    def surprise(shares):
        low, high = shares
        return -(3 * np.log(low) + 2 * np.log(1 - low) + 4 * np.log(high - low) + np.log(high) + 5 * np.log(1 - high))

    best = optimize.minimize(surprise, [0.3, 0.6], method="Nelder-Mead", options={"xatol": 1e-8}).x
    levels, outcomes = [10] * 9 + [30] * 6, [-INF] * 3 + [INF] * 2 + [20] * 4 + [-INF] + [INF] * 5
    found = history_estimates(History.of_values(np.array(outcomes), np.array(levels, float)), Bid([10, 30], 100))
    assert found.means == pytest.approx(best * [90, 70], rel=1e-4)


@pytest.mark.parametrize("policy", ["ids", "greedy"])
@pytest.mark.parametrize("scenario", [Stock([10, 20, 30, 40], 1, 0.4), OWN_STOCK])
def test_days_of_high_stock_are_not_taken_for_all_days(scenario, policy):
    learner = learner_after(scenario, [20] * 300 + [50] * 50, [10] * 300 + [40] * 50, policy)
    table = learner.estimates()
    assert learner.best == learner.ask() == (10 if isinstance(scenario, Stock) else 12)
    assert table.loc[40, "mean"] == pytest.approx((300 * 10 + 50 * 40) / 350 - 16)
    assert (table["gap_low"] <= table["gap"]).all()
    assert (table["gap"] <= table["gap_high"]).all()


def test_a_stock_that_never_sold_out_is_not_raised():
    assert learner_after(Stock(range(6, 361, 6), 1, 0.4), [18] * 52, [7, 9, 10, 12] * 13).ask() == 12


def test_a_stock_that_always_sold_out_is_raised():
    assert learner_after(Stock(range(6, 361, 6), 1, 0.4), [18] * 52, [18] * 52).ask() > 18


def test_means_stay_within_the_payoffs_after_a_shift():
    cap = Cap([0.2, 0.5, 1, 2], 1, 0.02)
    means = learner_after(cap, [0.5] * 500 + [2] * 50, [0.1] * 500 + [1.5] * 50).estimates()["mean"]
    assert means.tolist() == pytest.approx([10 / 11 - 0.004, 10 / 11 - 0.01, 10 / 11 - 0.02, 0.96])


def test_a_long_log_of_distinct_outcomes_keeps_a_small_state_and_exact_means(tmp_path):
    scenario, (levels, outcomes) = LOGS["timeouts"][0], timeouts(np.random.default_rng(0), 4 * MOST_POINTS)
    experiment = sb.Experiment.create(tmp_path / "x.db", "x", scenario)
    experiment.observe_many(levels, outcomes)
    curve = stats.ecdf(stats.CensoredData(outcomes[outcomes < INF], right=levels[outcomes == INF])).cdf
    assert experiment.status().estimates["mean"].tolist() == pytest.approx(curve.evaluate(CAPS) - 0.2 * CAPS)
    assert len(experiment._journal.state.arrays()["tally0.exact"]) < 1.5 * MOST_POINTS
    assert experiment.rebuild()


@pytest.mark.parametrize("shown", ["always", "lost", "won", "never"])
def test_a_learner_finds_the_best_bid_whatever_it_is_shown(shown):
    learner, plays = sb.Learner(BID, horizon=3000), []
    for rival in np.random.default_rng(0).uniform(0, 100, 3000):
        plays.append(bid := learner.ask())
        is_shown = {"always": True, "lost": rival >= bid, "won": rival < bid, "never": False}[shown]
        learner.tell(bid, rival if is_shown else -INF if rival < bid else INF)
    assert learner.best == 50
    assert plays.count(50) > 1500


def test_gradient_takes_a_batch_in_any_order():
    def next_stock(days):
        learner = sb.Learner(Stock(range(1, 49), 1, 0.4), "gradient")
        for stock, demand in zip(learner.ask_many(len(days)), days, strict=True):
            learner.tell(stock, min(stock, demand))
        return learner.ask()

    assert len({next_stock(days) for days in permutations([5, 60, 9])}) == 1


@pytest.mark.parametrize(
    "sales",
    [
        lambda level, demand: min(level, int(demand)),
        lambda level, demand: demand - max(demand - level, 0),
        lambda level, demand: [min(level, each) for each in range(30)][round(demand)],
    ],
)
def test_a_payoff_need_not_cope_with_infinity(sales):
    levels, stocked, sold = [2, 4, 6], [4, 4, 6, 6, 6], [3, 4, 1, 5, 6]
    own = Scenario(levels, lambda level, demand: sales(level, demand) - 0.4 * level)
    expected = history_estimates(
        History.of_values(np.array(sold, float), np.array(stocked, float)), Stock(levels, 1, 0.4)
    ).means
    (learner := sb.Learner(own)).observe_many(stocked, [3, INF, 1, 5, 6])
    assert learner.estimates()["mean"].tolist() == pytest.approx(expected)
    assert history_estimates(
        History.of_values(np.array(sold, float), np.array(stocked, float)), own
    ).means == pytest.approx(expected)


def test_a_payoff_that_keeps_changing_cannot_be_cut_off():
    learner = sb.Learner(Scenario([2, 4], lambda level, demand: -abs(level - int(demand))))
    with pytest.raises(sb.InputError, match="stops changing"):
        learner.observe(4, INF)


def test_a_learner_refuses_outcomes_at_their_cap_that_may_have_been_cut_off():
    with pytest.raises(sb.InputError, match=r"2 of 3 outcomes equal their cap.*math\.inf"):
        sb.Learner(Cap([1, 2], 1, 0.1)).observe_many([2, 2, 2], [0.5, 2, 2])


def test_wins_and_losses_need_their_bids_in_a_scenario_of_ones_own():
    with pytest.raises(sb.InputError, match="level that was in force"):
        sb.replay([INF, -INF, INF], OWN_BID)
    with pytest.raises(sb.InputError, match="level that was in force"):
        sb.Learner(OWN_BID).observe_many(None, [INF, -INF, INF])
