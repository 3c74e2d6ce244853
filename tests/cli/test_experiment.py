import csv
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from recording import use_recorder
from support import STEAK, STEAK_MEANS

import sidebandit as sb


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command, *rest, **options: cli("experiment", command, "shop.db", *rest, **options)


def test_a_shopkeepers_days(run):
    pd.DataFrame({"sold": np.minimum(STEAK, 28), "stock": 28}).to_excel("year.xlsx", index=False)
    run(
        "create",
        "steak",
        "--history",
        "year.xlsx",
        "--stocked",
        "stock",
        "--price",
        1,
        "--cost",
        0.4,
        "--levels",
        "4:48:4",
    )
    assert "already" in run("import", "steak", "year.xlsx", "--stocked", "stock")
    means = [each["mean"] for each in json.loads(run("status", "--json"))["estimates"]]
    assert (means[:7], means[7:]) == (pytest.approx(STEAK_MEANS[:7], abs=5e-5), [None] * 5)
    assert run("ask", "--key", "monday") == run("ask", "--key", "monday") == "Decision 1: choose 24.\n\n"
    assert "190 were sold, but only 24" in run("tell", "--sold", 190, code=2)
    assert "recorded 1." in run("tell", "--sold", 1)
    assert "--correct" in run("tell", "--id", 1, "--sold", 19, code=2)
    run("tell", "--sold", 19, "--correct")
    run("ask", "--count", 2)
    assert "The pending ones are: 2, 3" in run("tell", "--cut-off", code=2)
    run("tell", "--id", 2, "--expire")
    run("tell", "--played", 30, "--sold", 27)
    status = json.loads(run("status", "--json", "--tolerance", 0.5))
    assert [status[key] for key in ("asked", "told", "pending", "expired", "best", "settled")] == [3, 2, 0, 1, 24, True]
    assert status["estimates"][0]["mean"] == pytest.approx(np.minimum([*STEAK, 19, 27], 4).mean() - 1.6)
    assert "It is not settled" in run("status")
    assert json.loads(run("list", "--json")) == {"experiments": ["steak"]}


def test_readings_are_imported_and_exported_with_names_as_text(run, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({"actions": ["=1+1", "b"], "sigma": [[1, 1], [None, 1]]}))
    (tmp_path / "past.csv").write_text("action,=1+1,b\n=1+1,1,2\nb,,4\n")
    (tmp_path / "bad.csv").write_text("action,=1+1,b\nb,1,2\n")
    run("create", "x", "--feedback", "p.json")
    run("import", "x", "past.csv")
    assert "Row 2, column '=1+1' is '1', which 'b' does not see" in run("import", "x", "bad.csv", code=2)
    run("ask", "--available", "=1+1")
    run("tell", "--reading", "=1+1=-3")
    assert [each["mean"] for each in json.loads(run("status", "--json"))["estimates"]] == [-1, 3]
    for ending in ("csv", "xlsx", "parquet"):
        run("export", "x", f"log.{ending}")
    last = list(csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines()))[-1]
    assert (last["action"], last["seen"], last["value"]) == ("'=1+1", "'=1+1", "-3.0")
    cell = openpyxl.load_workbook("log.xlsx").active["H7"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert pd.read_parquet("log.parquet")["value"].dropna().tolist() == [1, 2, 4, -3]


def test_mistakes_create_nothing(run, tmp_path):
    assert "no such database" in run("ask", code=2)
    assert "Give --levels" in run("create", "x", "--price", 1, "--cost", 1, code=2)
    assert "Give one of" in run("tell", code=2)
    assert not list(tmp_path.iterdir())


def test_contexts_on_the_command_line(run, monkeypatch, tmp_path):
    use_recorder(monkeypatch)
    (tmp_path / "graph.json").write_text('{"sigma": [[1, 2], [null, 1]], "actions": ["a", "b"]}')
    run("create", "x", "--feedback", "graph.json", "--features", "hour, shop", "--drift", "--explore", 0.1)
    for context, message in [
        ([], "lacks hour, shop"),
        (["hour=3"], "--context shop=VALUE"),
        (["huor=3"], "Did you mean 'hour'"),
        (["hour"], "with its value"),
    ]:
        assert message in run("ask", *(f"--context={each}" for each in context), code=2)
    for hour, shop, sigma in [("14", '"007"', "0.5"), ("", "a=b", "b=4")]:
        run("ask", "--available", "a", "--context", f"hour={hour}", "--context", f"shop={shop}")
        run("tell", "--reading", "a=9", "--reading", "b=0", "--sigma", sigma)
    log = sb.Experiment.open("shop.db", "x").to_frame().query("kind == 'ask'")
    assert [json.loads(each)["context"] for each in log["details"]] == [
        {"hour": 14, "shop": "007"},
        {"hour": None, "shop": "a=b"},
    ]
    overall = json.loads(run("status", "--json"))
    assert [each["se"] for each in overall["estimates"]] == pytest.approx([5**-0.5, (4 + 1 / 16) ** -0.5])
    assert not overall["settled"]
    assert "now, on average over the contexts, is a" in run("status")
    assert "for hour = 1, shop = missing, is a" in run("status", "--context", "hour=1", "--context", "shop=")


def test_a_cap_with_a_target(run):
    run("create", "x", "--scenario", "cap", "--levels", "1,2,4", "--cut-off", 0.25)
    with sb.Experiment.open("shop.db", "x") as experiment:
        experiment.observe_many(None, [0.5, 0.5, 1.5, 1.5, 3] * 20)
        assert experiment.status().best == 2
    assert "no features" in run("ask", "--context", "hour=1", code=2)


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        (sb.Feedback.bandit(3), ["--played", "1", "--reading", "1=0.5"]),
        (sb.scenarios.Stock([2, 4, 6], 1, 0.4), ["--played", "5", "--sold", "3"]),
        (sb.scenarios.Cap([2, 4, 6], 1, 0.1), ["--cut-off"]),
    ],
    ids=["feedback", "stock", "cap"],
)
def test_asking_and_telling_load_no_heavy_library(source, answer, tmp_path):
    heavy = {"numba", "scipy", "highspy", "pandas", "pyarrow", "alembic", "rich", "psycopg"}  # Typer loads pydantic
    sb.Experiment.create(database := tmp_path / "x.db", "x", source).close()
    for command, *options in (["ask"], ["tell", *answer]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "sidebandit", "experiment", command, database, *options],
            capture_output=True,
            text=True,
            check=True,
        )
        loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        assert "sqlalchemy" in loaded
        assert loaded & {*heavy, "sqlalchemy.dialects.postgresql"} == set()
