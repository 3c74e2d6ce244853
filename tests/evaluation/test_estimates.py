"""The estimator, on logs that a simple adaptive rule writes straight into memory."""

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from support import assert_within_sampling_error

import sidebandit as sb
from sidebandit.evaluation.evaluate import evaluation_of
from sidebandit.evaluation.forecasts import DesignMatrix, forecast
from sidebandit.evaluation.log import DecisionLog, LoggedAnswer, LoggedDecision, Offer
from sidebandit.evaluation.observations import observations_on_graph
from sidebandit.evaluation.outcomes import observations_in_scenario
from sidebandit.evaluation.scores import scores_of
from sidebandit.learning.definition import define
from sidebandit.model.feedback import matrix_of

RING = sb.Feedback.from_graph(nx.cycle_graph(6))
MEANS = np.linspace(1, 0, 6)
LEVELS = [2, 4, 6, 8]


def setting(source, explore):
    definition = define(source, "ids", None, None, 0, False, explore=explore)
    return definition, Offer(matrix_of(definition.feedback).links, np.ones(len(definition.feedback), bool), explore)


def greedy_log(feedback, payoffs, rng, explore=0.2, contexts=None):
    definition, offer = setting(feedback, explore)
    sums, counts, decisions = [0.0] * 6, [1] * 6, []
    sees = [list(feedback.sees(action)) for action in range(6)]
    for t, (row, luck) in enumerate(zip(payoffs.tolist(), rng.random(len(payoffs)).tolist(), strict=True)):
        proposed = max(range(6), key=lambda action: sums[action] / counts[action])
        others = list(offer.chances(proposed))[1:]
        asked = others[int(luck / explore * len(others))] if others and luck < explore else proposed
        for seen in sees[asked]:
            sums[seen], counts[seen] = sums[seen] + row[seen], counts[seen] + 1
        answer = LoggedAnswer(asked, {seen: row[seen] for seen in sees[asked]})
        decisions.append(LoggedDecision(t + 1, offer, proposed, asked, contexts[t] if contexts else {}, answer))
    return DecisionLog(definition, decisions, [])


def always(log, action, confidence=0.95):
    return evaluation_of(log, None, np.full(len(log.decisions), action), confidence, False)


@pytest.mark.parametrize(
    ("source", "outcomes", "shown"),
    [
        (RING, [MEANS + 3], None),
        (sb.scenarios.Stock(LEVELS, 1, 0.4), [1, 4, 5, 8, 11], min),
        (sb.scenarios.Cap(LEVELS, 1, 0.1), [1, 4, 5, 8, 11], lambda cap, need: need if need <= cap else np.inf),
        (sb.scenarios.Bid(LEVELS, 10), [1, 4, 5, 8, 11], lambda bid, rival: -np.inf if bid > rival else rival),
        (
            sb.scenarios.Reserve(LEVELS),
            [(1, 0), (5, 1), (7, 4), (9, 8)],
            lambda reserve, bids: [bid if bid >= reserve else -np.inf for bid in bids],
        ),
        (sb.scenarios.Scenario(LEVELS, lambda level, x: -abs(level - x)), [1, 5, 11], lambda _, x: x),
    ],
)
def test_over_the_draw_a_rounds_score_is_exactly_the_rules_payoff(source, outcomes, shown):
    definition, offer = setting(source, 0.1)
    size = len(definition.feedback)

    def decision(proposed, asked, outcome):
        if shown:
            answer = LoggedAnswer(LEVELS[asked], {}, shown(LEVELS[asked], outcome))
        else:
            answer = LoggedAnswer(asked, {seen: outcome[seen] for seen in source.sees(asked)})
        return LoggedDecision(0, offer, proposed, asked, {}, answer)

    earlier = [decision(each, each, outcome) for each in range(size) for outcome in (outcomes if shown else [MEANS])]
    for outcome, proposed, rule in [(x, p, r) for x in outcomes for p in range(size) for r in (1, size - 1)]:
        expected = 0.0
        for asked, chance in offer.chances(proposed).items():
            log = DecisionLog(definition, [*earlier, decision(proposed, asked, outcome)], [])
            chosen = np.full(len(log.decisions), rule)
            seen = observations_in_scenario(log, chosen, source) if shown else observations_on_graph(log, chosen, None)
            expected += chance * scores_of(seen, chosen).values[-1]
        assert expected == pytest.approx(source.payoffs([outcome])[0, rule] if shown else outcome[rule])


@pytest.mark.parametrize("is_rare", [False, True])
def test_intervals_cover_under_adaptive_logging_and_are_not_much_too_wide(is_rare):
    rng, means = np.random.default_rng(0), MEANS / 5 if is_rare else MEANS
    tables = 1.0 * (rng.random((120, 200, 6)) < means) if is_rare else means + rng.normal(size=(120, 200, 6))
    found = [always(greedy_log(RING, table, rng, 0.4), 3, 0.9) for table in tables]
    values, lows, highs = np.array([(each.value, each.low, each.high) for each in found]).T
    assert_within_sampling_error(values, means[3])
    assert np.mean((lows <= means[3]) & (means[3] <= highs)) > 0.9 - 2 * np.sqrt(0.09 / 120)
    assert np.mean(highs - lows) < 1.4 * 2 * stats.norm.ppf(0.95) * values.std()


def test_side_observations_narrow_the_interval_as_their_chances_say():
    rng = np.random.default_rng(1)
    payoffs = 5 * MEANS + rng.normal(size=(3000, 6))
    graphs = sb.Feedback.bandit(6), RING, sb.Feedback.full(6)
    found = [always(greedy_log(graph, payoffs, rng), 3) for graph in graphs]
    assert [each.effective_rounds for each in found] == pytest.approx([3000 * 0.2 / 5, 3000 * 0.2, 3000], rel=0.2)
    assert [each.high - each.low for each in found] == pytest.approx(3.92 / np.sqrt([120, 600, 3000]), rel=0.25)


def test_the_result_follows_the_payoffs_unit_and_offset():
    rng = np.random.default_rng(2)
    log = greedy_log(RING, MEANS + rng.normal(size=(300, 6)), rng, contexts=[{"x": x} for x in rng.random(300)])
    moved = [
        each._replace(
            answer=LoggedAnswer(each.asked, {j: 1e9 + 1e3 * value for j, value in each.answer.readings.items()})
        )
        for each in log.decisions
    ]
    plain, scaled = always(log, 3), always(DecisionLog(log.definition, moved, []), 3)
    assert (np.array([scaled.value, scaled.low, scaled.high]) - 1e9) / 1e3 == pytest.approx(
        [plain.value, plain.low, plain.high], abs=1e-6
    )


def test_forecasts_follow_curves_and_categories_and_never_look_ahead():
    rng, rounds = np.random.default_rng(3), np.arange(600)
    sizes, shops = rng.lognormal(size=600), rng.choice(["a", "b", ""], 600)
    basis = DesignMatrix([{"size": size, "shop": str(shop) or None} for size, shop in zip(sizes, shops, strict=True)])
    means = np.cos(2 * np.log(sizes)) + 2 * (shops == "b")
    values = means + rng.normal(0, 0.1, 600)
    found = forecast(basis, rounds, values, np.ones(600), rounds)
    assert np.mean((found - means)[300:] ** 2) < 0.05 * means.var()
    for start in (1, 2, 17, 400):
        changed = forecast(basis, rounds, values + 100 * (rounds >= start), np.ones(600), rounds)
        assert changed[: start + 1].tolist() == found[: start + 1].tolist()


def test_an_action_that_never_paid_may_still_pay():
    rng = np.random.default_rng(4)
    found = always(greedy_log(RING, 1.0 * (rng.random((400, 6)) < [0.5, 0, 0, 0, 0, 0]), rng), 3)
    wilson = 1.96**2 / found.effective_rounds
    assert (found.value, found.low, found.high) == (0, 0, pytest.approx(wilson, rel=0.3))
    with pytest.raises(sb.InputError, match="every reading is 0"):
        always(greedy_log(RING, np.zeros((400, 6)), rng), 3)


def test_lost_answers_are_made_up_for_and_overruled_ones_get_the_worst_case():
    rng = np.random.default_rng(5)
    payoffs = 1.0 * (rng.random((4000, 6)) < [0.9, 0.1, 0.1, 0.5, 0.1, 0.1])
    log = greedy_log(RING, payoffs, rng)

    def changed(where, answer):
        decisions = [each._replace(answer=answer) if where[t] else each for t, each in enumerate(log.decisions)]
        return DecisionLog(log.definition, decisions, [])

    whole, thinned = always(log, 3), always(changed(rng.random(4000) < 0.4, None), 3)
    assert thinned.low < 0.5 < thinned.high
    assert "is missing" in thinned.notes[0]
    assert thinned.high - thinned.low == pytest.approx((whole.high - whole.low) / np.sqrt(0.6), rel=0.1)
    informed = always(changed((payoffs[:, 3] == 0) & (rng.random(4000) < 0.5), LoggedAnswer(0, {0: 1.0})), 3)
    assert informed.low < 0.5 < 0.6 < informed.value
    assert "overruled" in informed.notes[0]
    with pytest.raises(sb.InputError, match="is lacking"):
        always(changed(rng.random(4000) < 0.7, None), 3)


def scripted_log(payoffs, is_avoided, rng):
    """Action 0 is proposed, or else action 3, which does not show it."""
    definition, offer = setting(RING, 0.05)
    sees = [list(RING.sees(action)) for action in range(6)]
    decisions = []
    for t, (row, luck) in enumerate(zip(payoffs.tolist(), rng.random(len(payoffs)).tolist(), strict=True)):
        proposed = 3 if is_avoided[t] else 0
        others = list(offer.chances(proposed))[1:]
        asked = others[int(luck / 0.05 * len(others))] if luck < 0.05 else proposed
        decisions.append(
            LoggedDecision(t + 1, offer, proposed, asked, {}, LoggedAnswer(asked, {j: row[j] for j in sees[asked]}))
        )
    return DecisionLog(definition, decisions, [])


def test_intervals_cover_if_the_policy_avoids_the_rule_just_where_it_pays_less():
    rng = np.random.default_rng(6)
    is_avoided = np.arange(300) >= 280
    means = MEANS - np.outer(is_avoided, [1, 0, 0, 0, 0, 0])
    found = [always(scripted_log(rng.normal(means, 0.5), is_avoided, rng), 0) for _ in range(100)]
    covers = [each.low <= means[:, 0].mean() <= each.high for each in found]
    assert np.mean(covers) > 0.95 - 2 * np.sqrt(0.05 * 0.95 / 100)


def test_intervals_cover_on_a_few_heavy_tailed_readings():
    rng = np.random.default_rng(7)
    tables = rng.lognormal(-1.125, 1.5, (300, 25, 6))
    found = [always(greedy_log(sb.Feedback.full(6), table, rng), 0) for table in tables]
    assert np.mean([each.low <= 1 <= each.high for each in found]) > 0.95 - 2 * np.sqrt(0.05 * 0.95 / 300)
