"""Clicks and revenue, with the noise learnt."""

import numpy as np
import pytest
from scipy import special, stats

import sidebandit as sb
from sidebandit.environments import Bernoulli, Revenue
from sidebandit.estimation.hurdle import coin_width, events_of, has_atom, has_two_values, side_of
from sidebandit.estimation.intervals import Coverage
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.stationary import IndependentMeans

BOTH = np.ones(2, bool)
ANYTIME = Coverage(0.05, is_anytime=True)
ADS = sb.Problem([0.003, 0.006, 0.012, 0.02, 0.03], sb.Feedback.bandit(5))


def blank(bounds=None):
    return IndependentMeans(Setting(sb.Feedback.bandit(2, "learn"), bounds))


def add(estimator, action, value, times=1):
    estimator.recorder.add_reading(estimator.recorder, action, float(value), float(times))


def having_read(rows, bounds=None):
    estimator = blank(bounds)
    for row in rows:
        add(estimator, 0, row[0])
        add(estimator, 1, row[1])
    return estimator


def purchases(rounds, sigma, seed=0, rate=0.1):
    rng = np.random.default_rng(seed)
    return (rng.random((rounds, 2)) < rate) * rng.lognormal(0, sigma, (rounds, 2))


@pytest.mark.parametrize(
    ("rows", "side", "is_two"),
    [
        (purchases(200, 0), 1, True),
        (7 - 3 * purchases(200, 0), -1, True),
        (purchases(200, 1), 1, False),
        (-purchases(200, 1), -1, False),
        (purchases(200, 1, rate=1), 0, False),
        (np.zeros((200, 2)), 0, False),
        (np.array([[0.3, 0.8]]), 0, False),
    ],
)
def test_the_kind_is_recognised_in_any_order(rows, side, is_two):
    forward = having_read(rows).averages
    backward = having_read(rows[::-1]).averages
    assert (side_of(forward.residuals), has_two_values(forward.residuals)) == (side, is_two)
    assert forward.residuals.ends.counts.tolist() == [
        (rows == end).sum(axis=0).tolist() for end in (rows.min(), rows.max())
    ]
    assert backward.errors == pytest.approx(forward.errors)


@pytest.mark.parametrize("direction", [-1.0, 1.0])
def test_a_coins_width_bounds_its_likelihood_ratio_closely(direction):
    chance = np.array([0.02, 0.05, 0.3, 0.5, 0.98])
    limit = chance + direction * coin_width(chance, 1.0, 1000, 12.0, direction)
    twice_log_ratio = 2000 * (special.rel_entr(chance, limit) + special.rel_entr(1 - chance, 1 - limit))
    assert (twice_log_ratio >= 12).all()
    assert (twice_log_ratio < 13).all()


def test_intervals_for_clicks_hold_at_every_reading():
    """Exactly, by following the chance of each count that has not yet left its interval."""
    rate = 0.1
    alive = np.ones(1)
    for readings in range(1, 101):
        alive = np.convolve(alive, [1 - rate, rate])
        for clicks in np.flatnonzero(alive > 1e-7):
            estimator = blank((0.0, 1.0))
            for value, times in enumerate((readings - clicks, clicks)):
                if times:
                    add(estimator, 0, value, times)
            found = estimator.estimates(None, BOTH, ANYTIME)
            alive[clicks] *= found.low[0] <= rate <= found.high[0]
    assert 0.002 < 1 - alive.sum() < 0.025


def skewed(rng, number):
    return rng.lognormal(-1.125, 1.5, number)


@pytest.mark.parametrize(
    ("draw", "size", "least"),
    [
        (skewed, 1.0, 0.25),
        (lambda rng, number: skewed(rng, number) - 0.05, 0.95, -0.5),  # a tenth make a loss
        (lambda rng, number: rng.choice([5.0, 100.0], number, p=[0.95, 0.05]), 9.75, 0.25),
    ],
)
def test_intervals_for_revenue_hold_at_every_look_and_then_narrow(draw, size, least):
    rng = np.random.default_rng(1)
    runs = 100
    mean = 0.02 * size
    missed = 0
    last = []
    for _ in range(runs):
        estimator = blank()
        is_missed = False
        for block in (10 * 1.3 ** np.arange(22)).astype(int):
            for action in range(2):
                sizes = draw(rng, rng.binomial(block, 0.02))
                add(estimator, action, 0.0, block - len(sizes))
                for each in sizes:
                    add(estimator, action, each)
            found = estimator.estimates(None, BOTH, ANYTIME)
            is_missed |= (found.low > mean).any() or (found.high < mean).any()
        missed += is_missed
        last.append([found.low[0], found.high[0]])
    assert missed <= stats.binom.ppf(0.95, runs, 0.05)
    low, high = np.median(last, axis=0) / mean
    assert least < low < high < 3  # after some 200 purchases of each


def with_refunds(rounds):
    rows = purchases(rounds, 1)
    rows[::7] *= -1
    return rows


def test_events_on_both_sides_are_counted_from_each_actions_own_atom():
    rows = with_refunds(500)
    rows[:2] = 0.0
    costs = [0.1, 0.3]
    averages = having_read(rows - costs).averages
    assert has_atom(averages.residuals)
    for j, sizes in enumerate(rows.T):
        found = events_of(averages.residuals, 0.0, j, averages.estimates[j], averages.counts[j])
        expected = np.count_nonzero(sizes), np.abs(sizes).sum(), sizes @ sizes, sizes.sum(), len(rows), -costs[j]
        assert found == pytest.approx(expected)


def test_the_mean_of_a_long_block_is_no_atom():
    estimator = having_read(purchases(20, 1, rate=1))
    add(estimator, 0, 1.2, 1000)
    assert not has_atom(estimator.averages.residuals)


def test_a_first_event_that_is_a_refund_does_not_rule_out_a_gain():
    estimator = having_read([[0, 0]] * 30 + [[-1, 0]])
    assert (estimator.estimates(None, BOTH, ANYTIME).high > 0.1).all()


@pytest.mark.parametrize(("drift", "context"), [(False, None), (True, None), (False, {"device": "phone"})])
def test_a_tiny_refund_hardly_lowers_the_upper_limits(drift, context):
    learner = sb.Learner(
        sb.Feedback.bandit(2), drift=drift, **({"features": {"device": "category"}} if context else {})
    )
    where = {"context": context} if context else {}
    for row in purchases(300, 1.5):
        for action in range(2):
            learner.observe(action, {action: row[action]}, **where)
    before = learner.estimates(**where)["high"]
    learner.observe(0, {0: -1e-3}, **where)
    assert learner.estimates(**where)["high"].to_numpy() == pytest.approx(before.to_numpy(), rel=0.1)


def test_ids_keeps_to_the_best_of_five_ads_despite_refunds():
    """An average with a learnt variance loses over 400 here."""
    amounts = skewed(np.random.default_rng(2), 10_000) - 0.05
    found = sb.simulate(ADS, "ids", 100_000, 100, sigma="learn", environment=Revenue(size=1, amounts=amounts))["ids"]
    assert (found.plays.argmax(axis=1) != 4).sum() <= 4
    assert found.regret.mean() < 220


@pytest.mark.parametrize("sigma", [0, 1])
def test_decisions_and_intervals_follow_the_unit_the_offset_and_the_sense(sigma):
    rows = purchases(1500, sigma) * [1, 1.5 if sigma else 1]
    plain = sb.Learner(sb.Feedback.bandit(2))
    costs = sb.Learner(sb.Feedback.bandit(2), minimize=True)
    for row in rows:
        action = plain.ask()
        assert costs.ask() == action
        plain.tell(action, {action: row[action]})
        costs.tell(action, {action: 40 - 8 * row[action]})
    assert costs.estimates()["low"].to_numpy() == pytest.approx(40 - 8 * plain.estimates()["high"].to_numpy())
    assert costs.status().shortfall == pytest.approx(8 * plain.status().shortfall)


def test_a_third_value_changes_the_intervals_little():
    estimator = having_read(purchases(2000, 0))
    before = estimator.estimates(None, BOTH, ANYTIME)
    add(estimator, 0, 0.5)
    after = estimator.estimates(None, BOTH, ANYTIME)
    assert not has_two_values(estimator.averages.residuals)
    assert after.high - after.low == pytest.approx(before.high - before.low, rel=0.02)


@pytest.mark.parametrize(("sigma", "rate", "side"), [(0, 0.1, 1), (0, 0.6, -1), (1, 0.1, 1), (0.2, 1, 0)])
def test_statistics_stored_without_the_ties_go_on(sigma, rate, side):
    whole = having_read(purchases(1000, sigma, rate=rate))
    restored = blank()
    restored.restore({name: array for name, array in whole.arrays().items() if not name.startswith("ends.")})
    assert side_of(restored.averages.residuals) == side
    expected = whole.estimates(None, BOTH, ANYTIME)
    found = restored.estimates(None, BOTH, ANYTIME)
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.3 if sigma == 1 else 1e-9)


@pytest.mark.parametrize("rows", [purchases(300, 1), with_refunds(300)])
def test_a_saved_learner_and_a_new_action_keep_the_ties(tmp_path, rows):
    learner = sb.Learner(sb.Feedback.bandit(2))
    for row in rows:
        learner.observe(0, {0: row[0]})
        learner.observe(1, {1: row[1]})
    learner.save(tmp_path / "learner.json")
    loaded = sb.Learner.load(tmp_path / "learner.json")
    assert loaded.estimates().equals(learner.estimates())
    loaded.add_action(2)
    assert loaded.estimates()["high"][:2].to_numpy() == pytest.approx(learner.estimates()["high"].to_numpy(), rel=0.05)


@pytest.mark.parametrize(("environment", "most", "locked"), [(Bernoulli(), 42, 1), (Revenue(1), 115, 4)])
def test_ids_keeps_to_the_best_of_five_ads(environment, most, locked):
    """Thompson sampling loses about 55 on the clicks, and 115 on the revenue: see benchmarks/traffic.py."""
    found = sb.simulate(ADS, "ids", 100_000, 200, sigma="learn", environment=environment)["ids"]
    assert (found.plays.argmax(axis=1) != 4).sum() <= locked
    assert found.regret.mean() < most


def test_a_steady_payoff_is_not_taken_for_a_rare_one():
    problem = sb.Problem([0.3, 0.5], sb.Feedback.bandit(2))
    found = sb.simulate(problem, "ids", 20_000, 50, sigma="learn", environment=Revenue(0, size=[10, 0.5]))["ids"]
    assert (found.plays.argmax(axis=1) == 1).all()


class Reader(sb.Policy):
    """Plays the second action, and notes its average and its readings' variance after the first block."""

    def __init__(self):
        self.found = []

    def plan(self, view, state, block, rng):
        readings = view.evidence.counts[1]
        if readings:
            self.found.append([view.evidence.estimates[1], view.evidence.residuals.squares[1] / readings])
        block.add(1, 2000)


@pytest.mark.parametrize(
    ("environment", "square"),
    [(Revenue(0.5, size=[1, 4]), 16 * np.exp(0.25)), (Revenue(amounts=[2, 6]), 20), (Revenue(0, size=4), 16)],
)
def test_revenue_has_the_mean_and_the_variance_of_its_purchases(environment, square):
    reader = Reader()
    problem = sb.Problem([0.1, 0.4], sb.Feedback.bandit(2))
    sb.simulate(problem, reader, 2001, 100, sigma="learn", environment=environment)
    found = np.array(reader.found)
    assert (np.abs(found.mean(axis=0) - [0.4, 0.1 * square - 0.16]) < 4 * stats.sem(found)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": -1}, "from 0 to 5"),
        ({"sigma": 1, "amounts": [1]}, "Keep one"),
        ({"amounts": [3, 0]}, "above 0"),
        ({"amounts": [3, -4]}, "mean above 0"),
        ({"size": np.nan}, "above 0"),
        ({"size": [1, 2]}, "each of 5 actions"),
        ({"size": 0.01}, "larger size"),
    ],
)
def test_revenue_refuses_what_has_no_meaning(options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.simulate(ADS, "ids", 10, 1, environment=Revenue(**options))
