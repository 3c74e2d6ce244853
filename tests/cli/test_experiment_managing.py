"""`sidebandit experiment rename`, `prices` and `delete`."""

import io
import json

import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.workflows import experiment_files


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steak = sb.Experiment.create("shop.db", "steak", sb.scenarios.Stock([2, 4], 1, 0.4))
    steak.tell(steak.ask().id, 3, played=4)

    def run(command, *rest, typed="", **options):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return cli("experiment", command, "shop.db", *rest, **options)

    return run


def test_rename_and_prices(run):
    run("rename", "steak", "beef")
    assert "Unknown experiment 'steak'" in run("prices", "steak", "--price", 2, code=2)
    assert "Give what to correct: --price, --cost, --salvage" in run("prices", "beef", code=2)
    assert "--levels" in run("prices", "beef", "--levels", "1,2", code=2)
    assert "price 2, cost 0.4, salvage 0." in run("prices", "beef", "--price", 2)
    assert [each["mean"] for each in json.loads(run("status", "--json"))["estimates"]] == pytest.approx([3.2, 4.4])


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("", "give --yes"),
        ("\n\n", "nothing was deleted"),
        ("log.csv\nno\n", "nothing was deleted"),
        ("nowhere/log.csv\ny\n", "Nothing was deleted"),
        ("y\ny\n", ".csv"),
    ],
)
def test_nothing_is_deleted_without_a_yes_and_the_export_that_was_asked_for(run, typed, words):
    assert words in run("delete", "steak", typed=typed, code=2)
    assert sb.Experiment.open("shop.db", "steak").status().told == 1


@pytest.mark.parametrize(("flags", "typed"), [([], "log.csv\nY\n"), (["--export", "log.csv", "--yes"], "")])
def test_delete_with_an_export(run, flags, typed):
    assert "Its log is in log.csv" in run("delete", "steak", *flags, typed=typed)
    assert sb.Experiment.names("shop.db") == []
    assert pd.read_csv("log.csv")["kind"].tolist() == ["create", "ask", "tell"]


def test_a_decision_that_the_export_lacks_is_not_deleted(run, monkeypatch):
    monkeypatch.setattr(experiment_files, "write_table", lambda *_: sb.Experiment.open("shop.db", "steak").ask())
    assert "has changed since its export" in run("delete", "steak", "--export", "log.csv", "--yes", code=2)
    assert sb.Experiment.names("shop.db") == ["steak"]


def test_one_that_needs_its_authors_code_can_be_deleted(run):
    sb.Experiment.create("shop.db", "own", sb.scenarios.Scenario([1, 2], min))
    assert json.loads(run("delete", "own", "--json", typed="\nyes\n")) == {"name": "own", "file": None}
    assert sb.Experiment.names("shop.db") == ["steak"]
