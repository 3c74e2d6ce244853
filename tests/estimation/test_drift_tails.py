"""`drift=True` on clicks and revenue, and its intervals under a drift too slow to be noticed."""

import pickle

import numpy as np
import pytest

import sidebandit as sb


def observed(table, learner=None, **options):
    learner = learner or sb.Learner(sb.Feedback.full(table.shape[1]), drift=True, **options)
    learner.observe_many([0] * len(table), [dict(enumerate(row)) for row in table.tolist()])
    return learner


def sales(rates, rounds, sigma, seed):
    """Amounts have a mean of 1; with no `sigma` they are clicks."""
    rng = np.random.default_rng(seed)
    shape = (rounds, len(rates))
    return (rng.random(shape) < rates) * rng.lognormal(-sigma * sigma / 2, sigma, shape)


def test_still_clicks_have_about_the_binomial_mean_and_error():
    table = sales([0.01, 0.03], 3_000, 0.0, 0)
    found = observed(table).estimates()
    rates = table.mean(axis=0)
    errors = np.sqrt(rates * (1 - rates) / len(table))
    assert (abs(found["mean"] - rates) < errors).all()
    assert (found["se"] / errors).between(0.9, 2).all()


def test_two_clicks_in_a_row_are_no_jump():
    table = sales([0.01, 0.03], 1_000, 0.0, 1)
    learner = observed(np.r_[table, [[1.0, 0.0]] * 2])
    assert learner.best == 1
    assert learner.estimates()["mean"][0] < 2 * (table[:, 0].sum() + 2) / len(table)


@pytest.mark.parametrize("sigma", [0.0, 1.5])
def test_a_swap_of_rates_is_followed(sigma):
    learner = observed(np.r_[sales([0.06, 0.01], 2_000, sigma, 2), sales([0.01, 0.06], 700, sigma, 3)])
    found = learner.estimates()
    assert learner.best == 1
    assert (found["low"] < [0.01, 0.06]).all()
    assert (found["high"] > [0.01, 0.06]).all()


@pytest.mark.parametrize("rates", [[0.02, 0.1], [1.0, 1.0]], ids=["revenue", "dense"])
def test_one_large_purchase_is_no_change(rates):
    """It adds no more than about its share of a long average, and the interval allows for all of that."""
    table = sales(rates, 1_000, 1.0, 4)
    learner = observed(table)
    before = learner.estimates()["mean"][0]
    after = observed(np.array([[300.0, 0.0]]), learner).estimates()
    assert before < after["mean"][0] < before + 2 * 300 / len(table)
    assert after["high"][0] > before + 300 / len(table)


def test_an_action_whose_large_purchases_recur_is_believed():
    table = sales([0.2, 0.3], 1_500, 0.0, 5)
    table[::50, 0] = 20.0
    found = observed(table).estimates()
    assert found["mean"].to_numpy() == pytest.approx(table.mean(axis=0), rel=0.2)


def test_unit_offset_and_sense_change_nothing():
    table = sales([0.05, 0.1], 500, 1.5, 6)
    usual = observed(table).estimates()
    costs = observed(7 - 100 * table, minimize=True).estimates()
    for ours, theirs in (("mean", "mean"), ("low", "high"), ("high", "low")):
        assert costs[ours].to_numpy() == pytest.approx(7 - 100 * usual[theirs].to_numpy(), rel=1e-5)


def test_a_copy_goes_on_alike_and_takes_a_new_action():
    table = sales([0.05, 0.1], 600, 1.5, 7)
    learner = observed(table[:400])
    copy = observed(table[400:], pickle.loads(pickle.dumps(learner)))
    expected = observed(table[400:], learner).estimates()
    assert copy.estimates().equals(expected)
    copy.add_action(2)
    assert copy.estimates()["mean"][:2].tolist() == expected["mean"].tolist()


def test_intervals_cover_a_slow_drift():
    """The mean rises by half the noise. Intervals around the weighted forecast miss in about a third of such runs."""
    means = np.linspace(0, 0.5, 1_000)[:, None] * [1, 1]
    missed = 0
    for seed in range(12):
        table = np.random.default_rng(seed).normal(means)
        learner = sb.Learner(sb.Feedback.full(2, 1), drift=True)
        is_covered = True
        for end in range(50, len(table) + 1, 50):
            found = observed(table[end - 50 : end], learner).estimates()
            is_covered &= (found["low"] <= means[end - 1]).all() and (means[end - 1] <= found["high"]).all()
        missed += not is_covered
    assert missed <= 1
