"""A cut-off history whose levels foresaw its outcomes is refused, and no other."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT

import sidebandit as sb
from sidebandit.estimation.outcomes.association import association
from sidebandit.model.sense import MAXIMIZE
from sidebandit.scenarios import Bid, Cap, Reserve, Stock
from sidebandit.scenarios.censoring import Censoring

LEVELS = range(4, 81, 4)
STOCK = Stock(LEVELS, price=1, cost=0.4)
DAYS = pd.date_range("2024-01-01", periods=364)
IS_SATURDAY = DAYS.day_of_week == 5
QUICK = {"policies": "greedy", "horizon": 1, "runs": 1}
COMMAND = ["--column", "sold", "--stocked", "stocked", "--price", 1, "--cost", 0.4, "--runs", 1, "--policy", "greedy"]


def shop(margin=1.1, saturday=3):
    means = np.where(IS_SATURDAY, 20 * saturday, 20)
    stocked = np.round(margin * means)
    sold = np.minimum(np.random.default_rng(0).poisson(means), stocked)
    return pd.DataFrame({"date": DAYS, "weekday": DAYS.day_name(), "stocked": stocked, "sold": sold})


def replay(table, **options):
    return sb.replay(table, STOCK, column="sold", stocked="stocked", **QUICK, **options)


def test_the_score_is_the_log_rank_tests_and_somers_d_counts_pairs():
    rng = np.random.default_rng(0)
    levels = rng.choice([20.0, 30], 80)
    sold = np.minimum(rng.poisson(0.4 * levels + 12), levels)
    censoring = Censoring(STOCK, MAXIMIZE)
    found = association(levels, censoring.censored(levels, sold, True), censoring.edges)
    # A sell-out at 20 was last at risk at 19.
    samples = [
        stats.CensoredData.right_censored(
            np.minimum(sold, level - 0.5)[levels == level], sold[levels == level] == level
        )
        for level in (20, 30)
    ]
    assert found.standard_score == pytest.approx(stats.logrank(*samples).statistic)
    is_known_less = (sold[:, None] < sold) & (sold < levels)[:, None]
    signs = np.sign(levels - levels[:, None])[is_known_less]
    assert found.somers_d == pytest.approx(signs.sum() / np.abs(signs).sum())


@pytest.mark.parametrize(("margin", "saturday", "days"), [(1.1, 3, 364), (1.1, 3, 28), (1, 1.5, 364), (0.5, 3, 91)])
def test_more_on_saturdays_is_refused_at_every_door(margin, saturday, days, cli, tmp_path):
    table = shop(margin, saturday).head(days)
    table.to_csv(tmp_path / "sales.csv", index=False)
    assert "sidebandit plan" in cli("replay", tmp_path / "sales.csv", *COMMAND, code=2)
    with sb.Experiment.create(tmp_path / "shop.db", "shop", STOCK) as experiment:
        for attempt in (
            lambda: replay(table),
            lambda: sb.replay(table["sold"].to_numpy(), STOCK, stocked=table["stocked"].to_numpy(), **QUICK),
            lambda: sb.Learner(STOCK).observe_many(table["stocked"], table["sold"]),
            lambda: sb.Learner(STOCK, drift=True).observe_many(table["stocked"], table["sold"]),
            lambda: experiment.observe_many(table["stocked"], table["sold"]),
            lambda: experiment.import_table(table, column="sold", stocked="stocked"),
        ):
            with pytest.raises(sb.InputError, match=r"foreseen demand.*sidebandit plan"):
                attempt()
        assert len(experiment.to_frame()) == 1


def test_the_remedy_gives_each_days_own_answer(cli, tmp_path):
    table = shop()
    weekday, saturday = (stats.poisson.ppf(0.6, mean) for mean in (20, 60))
    found = replay(table, by="weekday")
    assert [found["Monday"].best, found["Saturday"].best] == pytest.approx([weekday, saturday], abs=3)
    table.to_csv(tmp_path / "sales.csv", index=False)
    told = json.loads(cli("replay", tmp_path / "sales.csv", *COMMAND, "--by", "weekday", "--horizon", 1, "--json"))
    assert (told["best"], set(told["means"])) == (None, {None})
    assert told["groups"]["Saturday"]["best"] == pytest.approx(saturday, abs=3)


def test_a_feature_allows_for_foresight_only_if_the_stock_went_by_it():
    table = shop().assign(rain=np.random.default_rng(1).random(len(DAYS)))
    learner = sb.Learner(STOCK, features=["weekday"])
    learner.observe_many(table["stocked"], table["sold"], table[["weekday"]])
    best = [learner.estimates(context={"weekday": day})["mean"].idxmax() for day in ("Monday", "Saturday")]
    assert best == pytest.approx(stats.poisson.ppf(0.6, [20, 60]), abs=4)
    with pytest.raises(sb.InputError, match="foreseen"):
        sb.Learner(STOCK, features=["rain"]).observe_many(table["stocked"], table["sold"], table[["rain"]])


def test_one_group_among_many_is_named():
    blind = shop(saturday=1)
    table = pd.concat([*(blind.assign(item=item) for item in "abcdefg"), shop().assign(item="cake")])
    with pytest.raises(sb.InputError, match="stock for cake seems"):
        replay(table, by="item")


def test_foresight_that_hides_nothing_does_no_harm():
    table = shop(margin=2)
    assert replay(table).means == pytest.approx(STOCK.payoffs(table["sold"]).mean(axis=0))


@pytest.mark.parametrize(
    ("scenario", "shown"),
    [
        (Cap(LEVELS, 1, 0.01), lambda cap, need: np.where(need <= cap, need, np.inf)),
        (Cap(LEVELS, cut_off=0.05), np.minimum),
        (Bid(LEVELS, 100), lambda bid, rival: np.where(rival < bid, -np.inf, rival)),
        (Bid(LEVELS, 100), lambda bid, rival: np.where(rival < bid, rival, np.inf)),
        (Reserve(LEVELS), lambda reserve, highest: np.where(highest < reserve, -np.inf, highest)),
    ],
)
def test_caps_and_auctions_are_refused_unless_their_levels_were_blind(scenario, shown):
    rng = np.random.default_rng(2)
    levels = rng.lognormal(3.3, 0.5, 400)
    outcomes = levels * rng.lognormal(0, 0.3, 400)
    with pytest.raises(sb.InputError, match="foreseen the outcomes"):
        sb.replay(shown(levels, outcomes), scenario, stocked=levels, **QUICK)
    levels = rng.permutation(levels)
    assert sb.replay(shown(levels, outcomes), scenario, stocked=levels, **QUICK).best in LEVELS


def test_bids_that_win_less_often_the_higher_they_are_are_refused():
    bids = np.repeat([20, 60], 100)
    is_won = np.random.default_rng(3).random(200) < np.where(bids == 20, 0.7, 0.3)
    with pytest.raises(sb.InputError, match="foreseen the outcomes"):
        sb.Learner(Bid(LEVELS, 100)).observe_many(bids, np.where(is_won, -np.inf, np.inf))


@pytest.mark.parametrize("rule", ["constant", "random", "yesterday", "last week", "learner"])
def test_levels_chosen_without_foresight_are_taken_on_real_demand(rule):
    """In its own order, with weekdays and seasons."""
    rng = np.random.default_rng(4)
    restaurant = pd.read_csv(ROOT / "src/sidebandit/data/yaz_demand.csv").head(365)
    for ingredient in ("steak", "lamb", "chicken"):
        learner = sb.Learner(STOCK)
        stocked, sold = [30], [25]
        choose = {
            "constant": lambda _: 30,
            "random": lambda _: rng.choice([16, 24, 32, 48]),
            "yesterday": lambda sold: sold[-1] + 4,
            "last week": lambda sold: round(1.2 * np.mean(sold[-7:])),
            "learner": lambda _, learner=learner: learner.ask(),
        }[rule]
        for demand in restaurant[ingredient]:
            stocked.append(choose(sold))
            sold.append(min(demand, stocked[-1]))
            if rule == "learner":
                learner.tell(stocked[-1], sold[-1])
        fresh = sb.Learner(STOCK)
        fresh.observe_many(stocked, sold)
        truth = STOCK.payoffs(restaurant[ingredient]).mean(axis=0)
        assert truth[LEVELS.index(fresh.best)] > 0.9 * truth.max()
