import json
import math

import pytest
from support import ROOT

import sidebandit as sb

CASES = ROOT / "tests/cases"
SHOP = ["--price", 1, "--cost", 0.4, "--levels", "10,20,200", "--policy", "greedy"]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command, *rest, **options: cli("experiment", command, "shop.db", *rest, **options)


def status(run, name):
    return json.loads(run("status", name, "--json"))


def test_a_grown_sheet_after_a_history_and_its_undoing(run):
    run("create", "x", "--history", CASES / "week-1.csv", *SHOP)
    before = status(run, "x")
    assert "7 new, 6 known, 1 changed" in run("import", "x", CASES / "weeks-1-and-2.csv")
    after = status(run, "x")
    assert (after["imported"], after["estimates"][2]["mean"]) == (14, pytest.approx(261 / 14 - 80))
    assert "14 rounds imported" in run("status")
    run("export", "x", "log.csv")
    run("create", "y", "--history", "log.csv", *SHOP)
    assert status(run, "y")["estimates"] == after["estimates"]
    assert "weeks-1-and-2.csv: 7 rounds removed, and 1 change" in run("import", "x", "--undo")
    assert status(run, "x") == before
    assert "or else --undo" in run("import", "x", code=2)


def test_equal_sales_on_two_days_are_two_rounds(run):
    run("create", "x", *SHOP)
    days = ("monday", "tuesday", "monday")
    assert [json.loads(run("import", "x", CASES / f"{day}.csv", "--json"))["rows"] for day in days] == [1, 1, 0]
    assert status(run, "x")["imported"] == 2


def test_dates_that_could_be_read_two_ways_need_their_order_if_one_way_is_known(run, tmp_path):
    (tmp_path / "day.csv").write_text("date,sold\n01/04/2024,12\n")
    run("create", "x", "--history", CASES / "monday.csv", *SHOP)
    assert "--date-order" in run("import", "x", "day.csv", code=2)
    assert "already" in run("import", "x", "day.csv", "--date-order", "dmy")


@pytest.mark.parametrize("rows", ["2024-03-04,1e200", "2024-03-04,-1"])
def test_a_refused_history_creates_nothing(run, tmp_path, rows):
    (tmp_path / "past.csv").write_text(f"date,sold\n{rows}\n")
    assert "past.csv" in run("create", "x", "--history", "past.csv", *SHOP, code=2)
    assert not (tmp_path / "shop.db").exists()


def test_a_correction_confirms_the_level_that_was_played(run):
    run("create", "x", *SHOP)
    run("ask")
    assert "Decision 1 (26): recorded 9." in run("tell", "--played", 26, "--sold", 9)
    assert "Decision 1 (26): recorded 25." in run("tell", "--correct", "--sold", 25)
    assert "a bid or a reserve" in run("tell", "--correct", "--won", code=2)


@pytest.mark.parametrize(
    ("scenario", "options", "outcome"),
    [
        (sb.scenarios.Bid([2, 4], 9), ["--won"], -math.inf),
        (sb.scenarios.Bid([2, 4], 9), ["--lost"], math.inf),
        (sb.scenarios.Bid([2, 4], 9), ["--cut-off"], -math.inf),
        (sb.scenarios.Reserve([2, 4]), ["--won"], math.inf),
        (sb.scenarios.Reserve([2, 4]), ["--lost"], -math.inf),
        (sb.scenarios.Reserve([2, 4]), ["--cut-off"], -math.inf),
        (sb.scenarios.Reserve([2, 4]), ["--outcome", 7, "--second", 5], (7, 5)),
        (sb.scenarios.Cap([2, 4], 1, 0.1), ["--cut-off"], math.inf),
    ],
)
def test_what_is_told_is_the_scenarios_own_outcome(run, scenario, options, outcome):
    with sb.Experiment.create("shop.db", "x", scenario, "greedy") as experiment:
        experiment.ask()
        run("tell", *options)
        experiment.tell(1, outcome)  # any other answer would be refused
        assert experiment.to_frame()["kind"].tolist() == ["create", "ask", "tell"]


def test_a_log_of_wins_and_losses(run, tmp_path):
    (tmp_path / "bids.csv").write_text("date,bid,won\n" + "2024-03-04,4,yes\n" * 3 + "2024-03-04,4,no\n")
    sb.Experiment.create("shop.db", "x", sb.scenarios.Bid([4], 10), "greedy").close()
    for expected in ("4 new", "already"):
        assert expected in run("import", "x", "bids.csv", "--stocked", "bid", "--won", "won")
    assert status(run, "x")["estimates"][0]["mean"] == pytest.approx(0.75 * 6)


def test_an_undo_names_its_import_and_a_retry_changes_nothing(run):
    run("create", "x", "--history", CASES / "monday.csv", *SHOP)
    assert "import 2" in run("import", "x", CASES / "tuesday.csv")
    assert "1 round removed" in run("import", "x", "--undo", "--id", 2)
    assert "undone already" in run("import", "x", "--undo", "--id", 2)
    assert "--id: 1" in run("import", "x", "--undo", code=2)
    assert status(run, "x")["imported"] == 1


def test_a_decision_has_a_date_and_its_answer_can_be_withdrawn(run):
    def counts():
        found = status(run, "x")
        return found["imported"], found["told"]

    run("create", "x", "--history", CASES / "monday.csv", *SHOP)
    run("ask", "--date", "1 April 2024")
    run("tell", "--sold", 3)
    assert counts() == (0, 1)
    assert "it is for 2024-04-02" in run("tell", "--id", 1, "--date", "2.4.2024")
    assert counts() == (1, 1)
    assert "--id" in run("tell", "--withdraw", code=2)
    assert "withdrawn" in run("tell", "--withdraw", "--id", 1)
    assert counts() == (1, 0)
