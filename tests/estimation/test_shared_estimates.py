"""What a policy other than `ids` reads where one outcome drives every reading."""

import numpy as np
import pytest

import sidebandit as sb
from sidebandit.estimation.recursions import cusum, survival_of, write_survival

LEVELS = np.array([2, 4, 6, 8])
STOCK = sb.scenarios.Stock(LEVELS.tolist(), price=1, cost=0.4)


class Spy(sb.Policy):
    """It plays the first action, and keeps the evidence that it last saw."""

    def plan(self, view, state, block, rng):
        evidence = view.evidence
        self.seen = evidence.estimates.copy(), evidence.errors.copy(), evidence.contrast_errors.copy()
        block.add(0)


def read_after(scenario, levels, outcomes, **options):
    spy = Spy()
    learner = sb.Learner(scenario, spy, **options)
    contexts = {"contexts": np.zeros((len(outcomes), 1))} if "features" in options else {}
    learner.observe_many(levels, outcomes, **contexts)
    learner.ask(**({"context": [0.0]} if contexts else {}))
    return spy.seen


def test_the_life_table_gives_the_posterior_of_its_hazards():
    """Against draws from Beta hazards. Demands are odd, so each lies in the middle of its cell."""
    rng = np.random.default_rng(0)
    demands = rng.choice([1, 3, 5, 7, 9], 600, p=[0.1, 0.2, 0.3, 0.25, 0.15])
    stocks = rng.choice(LEVELS, 600)
    means, errors, contrasts = read_after(STOCK, stocks, np.minimum(demands, stocks))

    cells = np.arange(4)
    ended = np.array([((demands == 2 * cell + 1) & (stocks >= LEVELS[cell])).sum() for cell in cells])
    went_on = np.array([((demands > 2 * cell + 1) & (stocks >= LEVELS[cell])).sum() for cell in cells])
    hazards = rng.beta(ended + 0.4, went_on + 0.4 * (4 - cells), (200_000, 4))
    reached = np.c_[np.ones(len(hazards)), np.cumprod(1 - hazards, axis=1)]
    chances = reached * np.c_[hazards, np.ones(len(hazards))]
    profits = chances @ (np.minimum.outer([1, 3, 5, 7, 9], LEVELS) - 0.4 * LEVELS)
    assert means == pytest.approx(profits.mean(axis=0), abs=2e-3)
    assert errors == pytest.approx(profits.std(axis=0), rel=0.03)
    assert contrasts == pytest.approx((profits - profits[:, [means.argmax()]]).std(axis=0), rel=0.03)


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        (sb.scenarios.Scenario(LEVELS.tolist(), lambda level, outcome: outcome - abs(level - 5) * outcome / 50), {}),
        (STOCK, {"drift": True}),
        (STOCK, {"features": 1}),
        (sb.scenarios.Cap(LEVELS.tolist(), price=1, cost=0.1), {"features": 1}),
    ],
    ids=["paired", "drift", "steps", "hazards"],
)
def test_the_other_estimators_take_the_shared_noise_out_of_the_contrasts(scenario, options):
    outcomes = np.random.default_rng(1).choice([1.0, 3, 5, 7], 300, p=[0.2, 0.3, 0.3, 0.2])
    means, errors, contrasts = read_after(scenario, [8] * 300, outcomes, **options)
    payoffs = scenario.payoffs(outcomes)
    assert (abs(means - payoffs.mean(axis=0)) <= errors).all()
    differences = payoffs - payoffs[:, [means.argmax()]]
    assert contrasts[means.argmax()] == 0
    assert (contrasts >= 0.6 * differences.std(axis=0) / np.sqrt(300)).all()
    assert (contrasts <= 2.5 * differences.std(axis=0) / np.sqrt(300) + 1e-3).all()


def test_a_policy_that_needs_raw_readings_keeps_each_level_s_own_average():
    learner = sb.Learner(STOCK, "exp3g")
    learner.observe_many([8, 2], [7, 1])
    learner.ask()
    assert learner._state.view.evidence.estimates == pytest.approx([0.7, 2.4, 3.6, 3.8])


def test_thompson_gains_from_the_life_table():
    """With the noise told and no scenario, it has only each level's own average."""
    demands = np.random.default_rng(2).poisson(5, 500)
    [shared] = sb.replay(demands, STOCK, "thompson", 2_000, 100).values()
    table = STOCK.payoffs(demands)
    [own] = sb.replay(
        table, sb.Feedback.one_sided(4, table.std(axis=0)), "thompson", 2_000, 100, sigma="known"
    ).values()
    assert shared.regret_mean + 3 * np.hypot(shared.regret_se, own.regret_se) < own.regret_mean


def test_the_survival_product_and_page_s_sum():
    hazards = np.array([0.5, 0.0, 0.2, 1.0])
    written = np.full(5, np.nan)
    write_survival(hazards, written)
    assert survival_of(hazards).tolist() == written.tolist() == [1, 0.5, 0.5, 0.4, 0]

    steps = np.random.default_rng(3).normal(size=200)
    total = 0.0
    for step in steps:
        total = cusum(total, step, -0.1)
    assert total == pytest.approx(np.cumsum(steps[::-1] + 0.1).max(initial=0.0))  # the best stretch that ends now
