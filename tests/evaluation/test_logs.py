"""`evaluate` on real experiments, in Python and on the command line."""

import json
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import ROOT, STEAK

import sidebandit as sb

NAMES = ["=a", "b ", "N/A", 7, 2.5]
FULL, RING = sb.Feedback.full(NAMES), sb.Feedback.from_graph(nx.cycle_graph(NAMES))
STOCK = sb.scenarios.Stock(range(8, 49, 8), price=1, cost=0.4)
ROUNDS = 200
PAYOFFS = pd.DataFrame(np.linspace(2, 0, 5) + np.random.default_rng(0).normal(size=(ROUNDS, 5)), columns=NAMES)
CONTEXTS = [{"hour": t % 24, "shop": ["north", "south", None][t % 3]} for t in range(ROUNDS)]


def played(path, feedback, rounds=ROUNDS, asking=lambda t: {}, **options):
    experiment = sb.Experiment.create(path / "log.db", "trial", feedback, **options)
    for t in range(rounds):
        decision = experiment.ask(**asking(t))
        graph = asking(t).get("feedback", feedback)
        experiment.tell(decision.id, {seen: PAYOFFS.at[t, seen] for seen in graph.sees(decision.action)})
    return experiment


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("evaluation")


@pytest.fixture(scope="module")
def ring(folder):
    with played(
        folder, RING, asking=lambda t: {"context": CONTEXTS[t]}, features=["hour", "shop"], explore=0.4
    ) as made:
        return made.to_frame()


def by_context(context):
    return 7 if context["shop"] == "north" and context["hour"] < 12 else "b " if context["hour"] == 20 else "N/A"


def test_a_rule_is_the_same_as_a_function_a_table_or_a_column(ring):
    found = sb.evaluate(ring, RING, by_context)
    truth = np.mean([PAYOFFS.at[t, by_context(each)] for t, each in enumerate(CONTEXTS)])
    assert found.low < truth < found.high
    assert found.rounds == ROUNDS
    cases = pd.DataFrame({"shop": ["north", None, None], "hour": ["<12", 20, None], "action": [7, "b ", "N/A"]})
    listed = pd.DataFrame({"decision": range(1, ROUNDS + 1), "action": list(map(by_context, CONTEXTS))})
    assert found == sb.evaluate(ring, None, cases) == sb.evaluate(ring.iloc[::-1], RING, listed.iloc[::-1])
    assert found.logged == pytest.approx(ring.loc[ring["action"] == ring["seen"], "value"].mean())
    assert found.difference.value == pytest.approx(found.value - found.logged)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_the_command_reads_a_database_or_its_export(ring, folder, cli, ending):
    export, rule = folder / f"log.{ending}", folder / "rule.csv"
    cli("experiment", "export", folder / "log.db", "trial", export)
    rule.write_text("Shop;HOUR;Action\nnorth;<11,5;7,0\n;20;b\n;;N/A\n")
    expected = [sb.evaluate(ring, RING, each) for each in (2.5, by_context)]
    for source in (folder / "log.db", export):
        rules = json.loads(cli("evaluate", source, "--action", "2.5", "--rule", rule, "--json"))["rules"]
        assert [(each["value"], each["difference"]["low"]) for each in rules] == [
            pytest.approx((each.value, each.difference.low)) for each in expected
        ]


def test_a_condition_that_no_round_meets_is_named(ring):
    with pytest.raises(sb.InputError, match="Did you mean 'north'"):
        sb.evaluate(ring, RING, pd.DataFrame({"shop": ["nroth", None], "action": [7, 2.5]}))
    every_shop = pd.DataFrame({"shop": ["east", "north", "south", None], "action": [7, 2.5, 2.5, 2.5]})
    late = pd.DataFrame({"hour": [">30", None], "action": [7, 2.5], "Remarks": ["late", "else"]})
    for rule, said in [(every_shop, "shop 'east'"), (late, "hour '>30'")]:
        found = sb.evaluate(ring, RING, rule)
        assert (found.value, said in found.notes[0]) == (sb.evaluate(ring, RING, 2.5).value, True)


def test_options_for_files_are_refused_with_a_database(cli, ring, folder):
    assert "--sheet has no use" in cli("evaluate", folder / "log.db", "--action", 7, "--sheet", "a", code=2)


def test_a_column_added_to_the_export_is_a_rule(ring, folder, cli):
    ring.assign(mine=np.where(ring["hour"] < 9, "7", "N/A")).to_csv(folder / "mine.csv", index=False)
    expected = sb.evaluate(ring, RING, lambda context: 7 if context["hour"] < 9 else "N/A")
    told = " ".join(cli("evaluate", folder / "mine.csv", "--column", "mine").split())
    assert f"earned {expected.value:.4g}" in told
    assert "The rule is worse" in told


@pytest.mark.parametrize(
    ("change", "rule", "message"),
    [
        (lambda log: log[log["decision"] > 5], 7, "lacks its first row"),
        (lambda log: log.drop(columns="chance"), 7, "has no chance"),
        (lambda log: log.assign(chance=log["chance"] / 2), 7, "does not follow"),
        (lambda log: log[~(log["chance"] < 0.5)], 7, "left out by what they played"),
        (lambda log: log.assign(details="{"), 7, "damaged"),
        (lambda log: log.replace({"kind": {"tell": "TELL"}}), 7, "Event 3 of the log was edited"),
        (lambda log: log[["action", "value"]], 7, "lacks the columns"),
        (lambda log: log[log["event"] < 25], 7, "an interval needs 15"),
        (lambda log: log[log["event"] < 3], 7, "no decision with an answer"),
        (lambda log: log, 0, "Unknown action 0"),
        (lambda log: log, lambda _: None, "for decision 1"),
        (lambda log: log, [7, 7], "Give an action"),
        (lambda log: log, pd.DataFrame({"action": [7, 2.5]}), "Case 1 of the rule has no condition"),
        (lambda log: log, pd.DataFrame({"hours": [1], "action": [7]}), "Did you mean 'hour'"),
        (lambda log: log, pd.DataFrame({"hour": ["<9"], "action": [7]}), "No row of the rule fits decision 10"),
        (lambda log: log, pd.DataFrame({"hour": ["9-17", None], "action": [7, 2.5]}), "no round can meet"),
    ],
)
def test_refusals_name_the_cause(ring, change, rule, message):
    with pytest.raises(sb.InputError, match=message):
        sb.evaluate(change(ring), RING, rule)


def test_with_everything_seen_it_is_the_plain_mean_after_corrections_and_without_history(tmp_path):
    with played(tmp_path, FULL, minimize=True) as experiment:
        experiment.tell(1, dict(PAYOFFS.iloc[0] + 2), correct=True)
        experiment.observe(7, dict.fromkeys(NAMES, 100.0))
        experiment.ask_many(3)
        found = sb.evaluate(experiment, FULL, 7)
    readings = PAYOFFS[7] + 2 * (PAYOFFS.index == 0)
    low, high = stats.ttest_1samp(readings, 0).confidence_interval()
    assert (found.value, found.rounds, found.effective_rounds) == (pytest.approx(readings.mean()), ROUNDS, ROUNDS)
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.1 * (high - low))
    assert [note[:20] for note in found.notes] == ["Left out the last 3 ", "Left out the history"]


def test_an_experiment_and_its_export_agree_on_withdrawals_and_undone_imports(tmp_path):
    with played(tmp_path, FULL, 30) as experiment:
        experiment.tell(29, {7: 50.0}, correct=True)
        for decision in (29, 30):
            experiment.withdraw(decision)
        experiment.tell(29, {7: 3.0})
        experiment.import_table(pd.DataFrame({"action": [7], "7": [100.0]}))
        experiment.undo_import()
        for log in (experiment, experiment.to_frame()):
            found = sb.evaluate(log, None, 7)
            assert (found.rounds, found.value) == (29, pytest.approx(np.mean([*PAYOFFS[7][:28], 3.0])))
            assert not any("history" in note for note in found.notes)


def test_without_explore_only_what_was_always_seen_can_be_told(tmp_path, cli):
    with played(tmp_path, RING, 40, lambda t: {"available": ["=a"]}) as experiment:
        assert sb.evaluate(experiment, RING, "=a").difference == (
            0,
            pytest.approx(0, abs=0.5),
            pytest.approx(0, abs=0.5),
        )
        assert sb.evaluate(experiment, RING, "b ").value == pytest.approx(PAYOFFS["b "][:40].mean())
        with pytest.raises(sb.InputError, match="in 40 of 40 rounds"):
            sb.evaluate(experiment, RING.blind(), "b ")
    assert "no chance of being seen" in cli("evaluate", tmp_path / "log.db", "--action", 7, code=2)
    both = json.loads(cli("evaluate", tmp_path / "log.db", "--action", 7, "--action", "=a", "--json"))["rules"]
    assert ["refused" in each for each in both] == [True, False]


def test_each_decisions_own_graph_gives_its_chances(tmp_path):
    graphs = [sb.Feedback.bandit(NAMES), FULL]
    with played(tmp_path, RING, asking=lambda t: {"feedback": graphs[t % 2]}, explore=0.5) as experiment:
        found = sb.evaluate(experiment, RING, 2.5)
    assert found.effective_rounds == pytest.approx(ROUNDS / (0.5 + 0.5 * 8), rel=0.25)
    assert found.low < PAYOFFS[2.5].mean() < found.high


def test_an_action_counts_while_it_was_on_offer(tmp_path):
    with played(tmp_path, FULL, 30, explore=0.2) as experiment:
        experiment.add_action("new", sees=[*NAMES, "new"], seen_by=NAMES)
        for t in range(40):
            experiment.tell(experiment.ask().id, {**PAYOFFS.iloc[t], "new": float(t)})
            if t == 19:
                experiment.retire_action("new")
        with pytest.raises(sb.InputError, match=r"in 30 of 70 rounds.*skip_unavailable"):
            sb.evaluate(experiment, FULL, "new")
        found = sb.evaluate(experiment, FULL, "new", skip_unavailable=True)
    assert (found.rounds, found.value) == (20, pytest.approx(9.5))


def test_a_stock_is_judged_from_sales_that_were_cut_off_and_at_other_prices(tmp_path):
    with sb.Experiment.create(tmp_path / "shop.db", "steak", STOCK, explore=0.2) as experiment:
        for day, demand in enumerate(STEAK[:250]):
            decision = experiment.ask()
            stocked = decision.action + 3 * (day % 10 == 0)
            experiment.tell(decision.id, min(demand, stocked), played=stocked)
        log = experiment.to_frame()
    for stock in (STOCK, sb.scenarios.Stock(price=2, cost=0.1)):
        truths = sb.scenarios.Stock([8, 40], stock.price, stock.cost).payoffs(STEAK[:250]).mean(axis=0)
        assert sb.evaluate(log, stock, 8).value == pytest.approx(truths[0])
        found = sb.evaluate(log, stock, 40)
        assert found.low < truths[1] < found.high < found.low + 5 * stock.price
    with pytest.raises(sb.InputError, match="with a Stock"):
        sb.evaluate(log, sb.scenarios.Cap([8], 1, 0.1), 8)


def test_a_cap_with_a_target_is_judged_by_the_jobs_that_finish(tmp_path):
    with sb.Experiment.create(tmp_path / "jobs.db", "jobs", sb.scenarios.Cap([10, 20, 30], cut_off=0.1)) as experiment:
        for need in range(1, 41):
            experiment.tell(experiment.ask([30]).id, need if need <= 30 else np.inf)
        found = sb.evaluate(experiment, None, 20)
    assert (found.value, found.logged) == pytest.approx((0.5, 0.75))
    assert "share of jobs" in found.notes[0]


def test_a_log_of_the_first_release_has_no_chances_and_gives_what_was_always_seen(tmp_path):
    database = shutil.copy(ROOT / "tests" / "stored" / "0.1.0" / "experiments.db", tmp_path)
    with sb.Experiment.open(database, "cap-ids") as experiment:
        lowest = min(experiment.status().estimates.index)
        for _ in range(10):
            experiment.tell(experiment.ask().id, 0)
        log = experiment.to_frame().drop(columns="chance")
    answers = log[log["kind"].isin(["tell", "correct"])].drop_duplicates("decision", keep="last")
    found = sb.evaluate(log, sb.scenarios.Cap(price=1, cost=0), lowest)
    assert found.value == pytest.approx((answers["value"] <= lowest).mean(), abs=0.02)
    assert "is missing" in " ".join(found.notes)
