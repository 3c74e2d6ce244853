"""Anyone's log, a table with a row for each decision; and rules that give probabilities."""

import json

import numpy as np
import pandas as pd
import pytest

import sidebandit as sb

ADS = ["blue", "green", "red"]
LOGGER = np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]])  # by device
MEANS = np.array([[1.0, 2.0, 3.0], [6.0, 5.0, 4.0]])
RULE = np.array([[0.1, 0.2, 0.7], [0.5, 0.5, 0.0]])
NAMED = {"action": "item", "reward": "click", "propensity": "p"}


def table(rounds=2000, seed=0, logger=LOGGER, rates=None):
    rng = np.random.default_rng(seed)
    device = rng.integers(2, size=rounds)
    played = (rng.random((rounds, 1)) > logger[device].cumsum(axis=1)).sum(axis=1)
    means = MEANS[device, played]
    rewards = rng.normal(means) if rates is None else 1 * (rng.random(rounds) < rates * means)
    return pd.DataFrame(
        {"device": device, "item": np.array(ADS)[played], "click": rewards, "p": logger[device, played]}
    )


LOG = table()
CLICKS = table(rates=0.01)


def figures(found):
    return [found.value, found.low, found.high, found.difference.low, found.effective_rounds]


def test_rare_clicks_give_the_plain_inverse_propensity_estimate():
    shares = RULE[CLICKS["device"], CLICKS["item"].map(ADS.index)]
    weights = shares / CLICKS["p"]
    found = sb.evaluate(CLICKS, sb.Feedback.bandit(ADS), RULE[CLICKS["device"]], **NAMED)
    assert found.value == pytest.approx(np.mean(weights * CLICKS["click"]))
    assert found.effective_rounds == pytest.approx(weights.sum() ** 2 / np.sum(weights**2))
    assert (found.logged, found.rounds, found.notes) == (pytest.approx(CLICKS["click"].mean()), 2000, ())
    assert found.low < 0.01 * np.mean((RULE * MEANS).sum(axis=1)) < found.high


def test_every_form_of_a_rule_gives_the_same():
    rows = RULE[LOG["device"]]
    frame = pd.DataFrame(rows, columns=ADS)
    forms = [
        rows.tolist(),
        frame.to_dict("records"),
        frame[ADS[::-1]],
        frame.add_prefix("p_").sample(frac=1, random_state=0),
        frame.assign(decision=range(1, 2001))[::-1],
        pd.DataFrame(RULE, columns=ADS).assign(device=[0, None]),
        lambda context: RULE[context["device"]],
        lambda context: {"blue": 0.5, "green": 0.5} if context["device"] else dict(zip(ADS, RULE[0], strict=True)),
    ]
    expected = figures(sb.evaluate(LOG, None, rows))
    for rule in forms:
        assert figures(sb.evaluate(LOG, None, rule)) == pytest.approx(expected)
    always = sb.evaluate(LOG, None, "red")
    for rule in ({"red": 1}, [0, 0, 1], pd.Series({"red": 1.0, "blue": 0.0}), ["red"] * 2000, lambda _: "red"):
        assert sb.evaluate(LOG, None, rule) == always


def test_the_order_of_the_rows_and_the_rewards_unit_do_not_matter():
    found = sb.evaluate(LOG, None, "red", features="device")
    for column in ("click", "item"):
        assert figures(sb.evaluate(LOG.sort_values(column), None, "red", features="device")) == pytest.approx(
            figures(found)
        )
    moved = sb.evaluate(LOG.assign(click=100 + 3 * LOG["click"]), None, "red", features="device")
    assert figures(moved)[:3] == pytest.approx(100 + 3 * np.array(figures(found)[:3]))


def test_only_named_features_forecast_and_they_narrow_the_interval():
    plain = sb.evaluate(LOG, None, "blue")
    assert sb.evaluate(LOG.assign(later=LOG["click"]), None, "blue") == plain
    helped = sb.evaluate(LOG, None, "blue", features=["device"])
    assert helped.high - helped.low < 0.7 * (plain.high - plain.low)  # 0.63 by the variances


def test_estimates_are_unbiased_and_intervals_cover():
    errors = []
    covered = []
    for seed in range(100):
        log = table(400, seed)
        truth = (RULE * MEANS).sum(axis=1)[log["device"]].mean()
        found = sb.evaluate(log, None, RULE[log["device"]], features="device")
        errors.append(found.value - truth)
        covered.append(found.low < truth < found.high)
    assert abs(np.mean(errors)) < 4 * np.std(errors) / 10
    assert np.mean(covered) > 0.95 - 4 * 0.022


@pytest.mark.parametrize(
    ("cell", "said"),
    [(0, "was played"), (-0.2, "was played"), (30, "percentages"), (None, "missing"), ("high", "no number")],
)
def test_a_bad_propensity_is_refused_with_its_row(cell, said, tmp_path):
    log = LOG.astype({"p": object})
    log.loc[6, "p"] = cell
    log.to_csv(tmp_path / "log.csv", index=False)
    for source, row in [(log, 7), (tmp_path / "log.csv", 8)]:
        with pytest.raises(sb.InputError, match=f"Row {row}, column 'p'.*{said}"):
            sb.evaluate(source, None, "red")


@pytest.mark.parametrize(
    ("log", "rule", "message"),
    [
        (LOG.assign(p=LOG["p"] / 2), "red", "Row .* too often"),
        (LOG.assign(p=1 / 3), "red", "Row .* too often"),
        (LOG.assign(p=np.sqrt(LOG["p"])), "red", "stand for only .*Row"),
        (LOG.assign(p=np.log(LOG["p"])), "red", "logarithms"),
        (LOG.assign(p=1), "red", "Row .* left nothing to chance"),
        (table(logger=np.array([[0.5, 0.5, 0], [0.2, 0.2, 0.6]])), "red", "stand for only"),
        (LOG, LOG["item"], "uses what was played"),
        (LOG[:20], "green", "an interval needs 15"),
        (LOG, "pink", "Unknown action 'pink'"),
        (LOG, {"red": 0.5, "blue": 0.4}, "add up to 0.9"),
        (LOG, {"red": [0.5, 0.5]}, "one number for each action"),
        (LOG, {"red": 1.5, "blue": -0.5}, "negative"),
        (LOG, np.where(np.arange(2000)[:, None] == 4, np.nan, RULE[LOG["device"]]), "row 5: A probability is missing"),
        (LOG, np.ones((2000, 2)) / 2, "a column for each of the 3 actions"),
        (LOG, pd.Series(["red"] * 2000, range(1, 2001)), "different indexes"),
        (LOG, lambda context: context["click"], "cannot use how its round went"),
        (LOG.assign(revenue=1), "red", "Several columns may hold the reward"),
        (LOG.drop(columns="p"), "red", "Name it with `propensity`"),
        (LOG.assign(item=LOG["item"].mask(LOG.index == 2)), "red", "Row 3, column 'item'"),
        (CLICKS.assign(click=CLICKS["click"].replace(0, np.nan)), "red", "write 0 there"),
    ],
)
def test_refusals_name_the_cause(log, rule, message):
    with pytest.raises(sb.InputError, match=message):
        sb.evaluate(log, None, rule)


def test_an_action_that_was_never_played_widens_the_interval_or_is_refused():
    feedback = sb.Feedback.bandit([*ADS, "new"])
    without = sb.evaluate(CLICKS, feedback, "red")
    assert sb.evaluate(CLICKS, feedback, {"red": 0.99, "new": 0.01}).high > 0.99 * without.high + 0.009
    with pytest.raises(sb.InputError, match="never played: 'new'"):
        sb.evaluate(CLICKS, feedback, {"red": 0.9, "new": 0.1})


def test_a_logger_without_chance_can_judge_itself():
    found = sb.evaluate(LOG.assign(p=1), None, LOG["item"])
    assert (found.value, found.difference.value) == pytest.approx((LOG["click"].mean(), 0))


def test_one_tiny_propensity_does_not_take_over():
    log = LOG.copy()
    log.loc[0, "p"] = 1e-6
    found = sb.evaluate(log, None, [1 / 3] * 3)
    assert found.low < MEANS.mean() < found.high < found.low + 1.5
    assert "Row 1, column 'p'" in found.notes[-1]


def test_the_command_states_its_guesses_and_takes_each_kind_of_rule(cli, tmp_path):
    rows = pd.DataFrame(RULE[CLICKS["device"]], columns=ADS)
    log = CLICKS.assign(mine="red", click=CLICKS["click"].map({0: "no", 1: "yes"})).join(rows.add_prefix("new_"))
    log.to_csv(tmp_path / "log.csv", sep=";", decimal=",")
    (tmp_path / "rule.csv").write_text("device,blue,green,red\n0,10%,20%,70%\n,0.5,0.5,0\n")
    given = ["--action", "red", "--rule", tmp_path / "rule.csv", "--column", "mine", "--probabilities", "new_"]
    rules = json.loads(cli("evaluate", tmp_path / "log.csv", *given, "--json"))["rules"]
    expected = [sb.evaluate(CLICKS, None, rule).high for rule in ("red", rows)]
    assert [each["high"] for each in rules] == pytest.approx(2 * expected)
    assert rules[0]["notes"][0] == "Took the column 'item' for the action. If that is wrong, set --played."


def test_on_an_experiments_own_log_a_mixture_earns_the_mixture(tmp_path):
    rng = np.random.default_rng(0)
    with sb.Experiment.create(tmp_path / "ads.db", "ads", sb.Feedback.bandit(ADS), explore=0.5) as experiment:
        for _ in range(200):
            decision = experiment.ask()
            experiment.tell(decision.id, {decision.action: rng.normal(MEANS[0, ADS.index(decision.action)])})
        experiment.ask()
        log = experiment.to_frame()
    each = [sb.evaluate(log, None, ad) for ad in ADS]
    found = sb.evaluate(log, None, RULE[0])
    assert found.value == pytest.approx(RULE[0] @ [one.value for one in each])
    assert found.low < RULE[0] @ MEANS[0] < found.high
    assert found.high - found.low < RULE[0] @ [one.high - one.low for one in each]
    assert sb.evaluate(log, None, np.tile(RULE[0], (201, 1))) == found


def test_an_import_reads_the_same_table(tmp_path):
    log = CLICKS[:300]
    with sb.Experiment.create(tmp_path / "ads.db", "ads", sb.Feedback.bandit(ADS)) as experiment:
        imported = experiment.import_table(LOG[:300])
        assert (imported.new, "Took the column 'click' for the reward" in " ".join(imported.notes)) == (300, True)
        means = experiment.status().estimates["mean"]
        assert list(means[ADS]) == pytest.approx(list(LOG[:300].groupby("item")["click"].mean()), abs=0.05)
        renamed = LOG[:300].rename(columns={"item": "a", "click": "r"})
        assert experiment.import_table(renamed, played="a", column="r").known == 300
        with pytest.raises(sb.InputError, match="Write 0 where nothing was earned"):
            experiment.import_table(log.assign(click=log["click"].replace(0, np.nan)))
