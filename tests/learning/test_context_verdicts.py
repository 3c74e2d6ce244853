"""What a learner with features may claim: for small effects, for effects it has not found, and for unknown values."""

import numpy as np
import pytest
from support import ROOT

import sidebandit as sb

F = sb.Feedback


def observed(table, segments, rng, sigma=None, **options):
    """Every action is read in each round: as a click, or with Gaussian noise. `table` has a row per segment."""
    means = np.array(table)[segments]
    readings = rng.normal(means, sigma) if sigma else (rng.random(means.shape) < means).astype(float)
    learner = sb.Learner(F.full(means.shape[1], sigma or "learn"), features=["seg"], **options)
    learner.observe_many([0] * len(means), [dict(enumerate(row)) for row in readings], [[f"s{k}"] for k in segments])
    return learner


def assert_covers(learner, context, means):
    found = learner.estimates(context=context)
    assert (found["low"] <= means).all()
    assert (means <= found["high"]).all()


def test_each_segment_gets_its_own_ad_at_click_rates_of_a_few_percent():
    rates = 0.01 + 0.02 * np.eye(3)
    rng = np.random.default_rng(0)
    learner = sb.Learner(F.bandit(3, "learn"), features=["seg"])
    regrets = []
    for segment in rng.integers(3, size=8_000):
        context = [f"s{segment}"]
        ad = learner.ask(context=context)
        learner.tell(ad, {ad: float(rng.random() < rates[segment, ad])}, context=context)
        regrets.append(0.03 - rates[segment, ad])
    assert np.mean(regrets[-3_000:]) < 0.5 * 0.02 * 2 / 3  # half of what any one ad loses
    for segment, row in enumerate(rates):
        assert_covers(learner, [f"s{segment}"], row)


def test_an_effect_that_is_not_yet_found_is_allowed_for():
    """Action 1 is the worse on the whole, and the better in a segment that comes 12 times."""
    segments = (np.arange(1_200) % 100 == 0).astype(int)
    learner = observed([[0.5, 0.0], [0.0, 0.3]], segments, np.random.default_rng(1), sigma=1.0)
    assert learner.status(context=["s0"]).settled
    assert not learner.status(context=["s1"]).settled
    assert learner.estimates(context=["s1"])["se"].min() > 0.95 / np.sqrt(12)
    assert_covers(learner, ["s1"], [0.0, 0.3])


def test_a_segment_that_clicks_more_has_the_errors_of_its_own_rate():
    segments = (np.arange(2_000) % 10 == 0).astype(int)
    learner = observed([[0.01, 0.01], [0.5, 0.5]], segments, np.random.default_rng(2))
    assert learner.estimates(context=["s1"])["se"].tolist() == pytest.approx([np.sqrt(0.25 / 200)] * 2, rel=0.1)


def test_a_rare_category_keeps_its_own_estimate():
    """It comes 8 times at the start, and has left the sample of contexts when the regressors are next chosen."""
    segments = np.arange(2_100) % 2
    segments[[2, 4, 6, 8, 9, 10, 11, 12]] = 2
    learner = observed([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]], segments, np.random.default_rng(3), sigma=0.1)
    assert len(learner._state.estimator._surface.basis.rare) == 1
    status = learner.status(context=["s2"])
    assert (status.best, status.settled) == (1, True)
    assert status.estimates["se"].tolist() == pytest.approx([0.1 / np.sqrt(8)] * 2, rel=0.5)  # 8 residuals give 25%


def test_a_small_move_is_noticed():
    rng = np.random.default_rng(4)
    learner = observed([[0.4, 0.0]], np.zeros(2_000, int), rng, sigma=1.0)
    assert learner.status(context=["s0"]).settled
    learner.observe_many([0] * 600, [dict(enumerate(row)) for row in rng.normal([0, 0.4], 1, (600, 2))], [["s0"]] * 600)
    status = learner.status(context=["s0"])
    assert not status.settled
    assert any("drift=True" in note for note in status.notes)


def test_a_day_does_not_borrow_the_levels_that_only_busier_days_have_tried():
    """Demand is Poisson with a mean of 20, or 60 on Saturdays, so the best level for a Monday is 20."""
    days = np.arange(182) % 7
    usual = np.where(days == 5, 60, 20)
    stocked = 1.3 * usual
    learner = sb.Learner(sb.scenarios.Stock(range(4, 81, 4), 1, 0.4), features=["day"])
    sales = np.minimum(np.random.default_rng(5).poisson(usual), stocked)
    learner.observe_many(stocked, sales, [[f"d{day}"] for day in days])
    assert learner.status(context=["d0"]).best in (20, 24)
    assert learner.status(context=["d5"]).best in (60, 64)


def told_countries(player):
    """Offer 0 is the better in DE and offer 1 in FR, whatever the device and the hour."""
    contexts = [
        {"country": ["DE", "FR"][t % 2], "device": ["pc", "phone", "tv"][t % 3], "hour": t % 7} for t in range(64)
    ]
    player.observe_many([0] * 64, [{0: 1.0 - t % 2, 1: t % 2} for t in range(64)], contexts)
    return player


FEATURES = ["country", "device", "hour"]
KNOWN = {"country": "DE", "device": "pc", "hour": 3}


@pytest.fixture(scope="module")
def offers():
    return told_countries(sb.Learner(F.full(2, 0.05), features=FEATURES))


@pytest.mark.parametrize("country", ["de", "DE ", "Germany", 49])
def test_an_unknown_value_is_refused_where_the_verdict_depends_on_it(offers, country):
    for verdict in (offers.status, offers.estimates):
        with pytest.raises(sb.InputError, match=r"'country' was never seen.*known values are: 'DE', 'FR'"):
            verdict(context=KNOWN | {"country": country})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"device": "PC"}, "Did you mean 'pc'?"),
        ({"device": None}, "A missing value of the feature 'device' was never seen"),
        ({"hour": 30}, "numbers from 0 to 6"),
        ({"hour": "3"}, "numbers from 0 to 6"),
    ],
)
def test_any_other_unknown_value_settles_nothing(offers, change, words):
    assert offers.status(context=KNOWN).settled
    status = offers.status(context=KNOWN | change)
    assert (status.best, status.settled, status.context) == (0, False, KNOWN | change)
    assert words in status.notes[0]
    assert np.isinf(status.estimates["high"]).all()


def test_a_new_value_can_be_asked_for_and_is_then_known(tmp_path):
    new = KNOWN | {"country": "PL"}
    with told_countries(sb.Experiment.create(tmp_path / "x.db", "x", F.full(2, 0.05), features=FEATURES)) as first:
        first.tell(first.ask(context=new), {0: 1.0, 1: 0.0})
    with sb.Experiment.open(tmp_path / "x.db", "x") as experiment:
        assert "too rare or too new" in experiment.status(context=new).notes[0]
        with pytest.raises(sb.InputError, match=r"Did you mean 'PL'\? The known values are: 'DE', 'FR', 'PL'"):
            experiment.status(context=KNOWN | {"country": "pl"})


def test_an_earlier_release_knows_its_values():
    learner = sb.Learner.load(ROOT / "tests/stored/0.2.0/models/features.json")
    assert np.isfinite(learner.estimates(context={"hour": 7, "city": "Rome"})["high"]).all()
    assert "never seen" in learner.status(context={"hour": 70, "city": "Rome"}).notes[0]


def test_a_cap_follows_a_small_share_of_long_jobs():
    """The higher cap costs 0.04 more, so it pays where 8% of the jobs need it, and not where 2% do."""
    learner = sb.Learner(sb.scenarios.Cap([10, 50], price=1, cost=0.001), features=["kind"])
    rng = np.random.default_rng(6)
    shares = {"brief": 0.02, "wordy": 0.08}
    kinds = list(shares) * 1_000
    needs = [40 if rng.random() < shares[kind] else 5 for kind in kinds]
    learner.observe_many([50] * len(kinds), needs, [[kind] for kind in kinds])
    assert [learner.status(context=[kind]).best for kind in shares] == [10, 50]
    for kind, share in shares.items():
        assert_covers(learner, [kind], [0.99 - share, 0.95])
