"""A scenario that is defined here and entered in the catalogue works wherever a built-in one does."""

import json
import math
import re
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import typer
from fastapi.testclient import TestClient
from support import ROOT

import sidebandit as sb
import sidebandit.server.app
from sidebandit.cli import app
from sidebandit.errors import between
from sidebandit.scenarios import catalog
from sidebandit.scenarios.built_in import BuiltIn
from sidebandit.scenarios.description import AnswerForm, HiddenOutcome, HistoryColumns, Parameter, Wording


class Battery(BuiltIn):
    """A charge q saves `tariff` on each unit of the night's load that it covers, and costs `wear` · q²."""

    kind = "battery"
    parameters = (
        Parameter("tariff", "Tariff", "What a unit from the grid costs.", example=2),
        Parameter("wear", "Wear", "The cost of a charge, over its square."),
    )
    wording = Wording("How far to charge", level="charge", payoff="mean saving")
    answers = AnswerForm("Units drawn", seen="Some was left", above=HiddenOutcome("cut_off", "It ran flat", "ran flat"))
    columns = HistoryColumns(may_exceed_level=False, may_be_negative=False, level_help="What was charged.")

    def __init__(self, levels=None, tariff=None, wear=0.05):
        super().__init__(levels, concave=True)
        self.tariff = between(tariff, "tariff")
        self.wear = between(wear, "wear")

    def _earnings(self, charge, load):
        return self.tariff * np.minimum(charge, load) - self.wear * charge**2


LEVELS = [2, 4, 6, 8]
LOADS = [1, 3, 5, 7] * 100
MEANS = [3.1, 4.4, 3.9, 1.6]  # 2 · (1.75, 3, 3.75, 4) − 0.1 q²
BATTERY = Battery(LEVELS, tariff=2, wear=0.1)
OPTIONS = ["--scenario", "battery", "--tariff", 2, "--wear", 0.1]


@pytest.fixture(autouse=True)
def entry(monkeypatch, tmp_path):
    monkeypatch.setitem(catalog.BUILT_IN, Battery.kind, Battery)
    monkeypatch.chdir(tmp_path)
    nights = pd.DataFrame({"drawn": LOADS, "charged": 8})
    nights.to_csv("nights.csv", index=False)


@pytest.fixture
def client(monkeypatch):
    """The server is imported afresh, since its models are made from the catalogue at import."""
    monkeypatch.setattr(sb, "server", sidebandit.server)
    for name in [name for name in sys.modules if name.startswith("sidebandit.server")]:
        monkeypatch.delitem(sys.modules, name)
    server = import_module("sidebandit.server.app")
    with TestClient(server.create_app(server.Settings("home.db")), base_url="http://localhost") as opened:
        yield opened


def test_a_learner_finds_its_best_level_and_loads_without_being_given_it():
    learner = sb.Learner(BATTERY)
    for load in LOADS[:150]:
        charge = learner.ask()
        learner.tell(charge, load if load < charge else math.inf)
    learner.save("learner.json")
    loaded = sb.Learner.load("learner.json")
    assert loaded.best == 4
    pd.testing.assert_frame_equal(loaded.status().estimates, learner.status().estimates)


def test_the_command_runs_an_experiment_that_python_opens(cli):
    history = ["--history", "nights.csv", "--column", "drawn", "--stocked", "charged"]
    cli("experiment", "create", "home.db", "night", *OPTIONS, "--levels", "2:8:2", *history)
    assert "mean saving" in cli("experiment", "status", "home.db")
    with sb.Experiment.open("home.db", "night") as experiment:
        assert experiment.status().estimates["mean"].tolist() == pytest.approx(MEANS)
    cli("experiment", "ask", "home.db")
    cli("experiment", "tell", "home.db", "--cut-off", "--played", 4)
    assert "ran flat at a charge of 4" in cli("experiment", "tell", "home.db", "--id", 1, "--outcome", 1, code=2)


def test_the_command_offers_and_checks_its_parameters(cli):
    assert "What a unit from the grid costs." in " ".join(cli("replay", "--help").split())
    assert "needs --tariff, such as 2" in cli("replay", "nights.csv", "--scenario", "battery", code=2)
    assert "--price has no use with the battery" in cli("replay", "nights.csv", *OPTIONS, "--price", 1, code=2)
    assert "--tariff has no use with the stock" in cli("replay", "nights.csv", "--tariff", 2, code=2)


def test_a_history_is_read_as_it_declares_and_replayed(cli):
    columns = ["--column", "drawn", "--stocked", "charged", "--policy", "ids", "--runs", 2]
    assert "The best charge is 4" in cli("replay", "nights.csv", *OPTIONS, *columns, "--levels", "2:8:2")
    assert sb.replay(LOADS, BATTERY, runs=2).means.tolist() == pytest.approx(MEANS)
    assert sb.replay(LOADS, Battery(tariff=2, wear=0.1), runs=2).best == 5  # of whole levels, 2 · 3.5 − 2.5 is the most
    with pytest.raises(sb.InputError, match="only 8 were stocked"):
        sb.replay(pd.DataFrame({"drawn": [1, 9], "charged": 8}), BATTERY, column="drawn", stocked="charged")


def test_the_api_and_the_page_offer_it(client):
    fields = client.get("/openapi.json").json()["components"]["schemas"]["NewExperiment"]["properties"]
    assert "from the grid" in fields["tariff"]["description"]
    form = client.get("/experiments").text
    assert [text for text in ("How far to charge", 'data-name="wear"', 'data-only="battery"') if text not in form] == []

    body = {"name": "night", "scenario": "battery", "levels": LEVELS, "tariff": 2}
    assert client.post("/api/experiments", json=body).status_code == 201
    client.post("/api/experiments/night/decisions")
    assert client.put("/api/experiments/night/decisions/1", json={"won": True}).status_code == 400
    assert client.put("/api/experiments/night/decisions/1", json={"cut_off": True}).json()["cut_off"]
    page = client.get("/experiments?name=night&decision=1").text
    words = ["tariff 2 · wear 0.05", "<td>It ran flat</td>", "Units drawn", "What was charged."]
    assert [text for text in words if text not in page] == []


def test_a_problem_file_names_it_for_simulate_identify_and_sweeps(tmp_path):
    scenario = {"name": "battery", "levels": LEVELS, "tariff": 2, "wear": 0.1}
    (tmp_path / "night.json").write_text(json.dumps({"scenario": scenario, "outcomes": LOADS[:4]}))
    problem = sb.load_problem("night.json")
    assert problem.means.tolist() == pytest.approx(MEANS)

    played = sb.simulate(problem, "ids", horizon=400, runs=4)["ids"]
    gaps = max(MEANS) - np.array(MEANS)
    assert played.regret == pytest.approx(played.plays @ gaps)
    assert played.plays.sum(axis=0).argmax() == 1
    found = sb.identify(problem, runs=4)["track-and-stop"]
    assert found.settled.all()
    assert found.best == (4,) * 4

    (tmp_path / "grid.toml").write_text('problems = ["night.json"]\npolicies = ["ids"]\nhorizons = [400]\nruns = 4')
    sb.sweep("grid.toml", "results")
    assert pd.read_parquet("results")["regret"].tolist() == played.regret.tolist()


def test_no_parameter_hides_another_option():
    commands = typer.main.get_command(app).commands
    for command in (commands["replay"], commands["experiment"].commands["create"]):
        flags = [flag for option in command.params for flag in option.opts]
        assert len(set(flags)) == len(flags)


def test_other_code_names_no_scenario_but_the_planners_stock():
    source = ROOT / "src" / "sidebandit"
    kinds = {each.__name__ for each in catalog.BUILT_IN.values()}
    found = set()
    for path in source.rglob("*.py"):
        imported = re.findall(r"^ *from sidebandit\.scenarios\S* import (\([^)]*\)|.*)", path.read_text(), re.MULTILINE)
        names = set(re.findall(r"\w+", " ".join(imported))) & kinds
        if {"planning", "shops", "shop.py", "demo.py"} & set(path.relative_to(source).parts):
            names.discard("Stock")
        if names:
            found.add(path.relative_to(source).parts[0])
    assert found == {"scenarios"}
