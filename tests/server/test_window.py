"""A window through the HTTP API, the page, the command and a sweep."""

import json
import time

import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.environments import Bernoulli, Delays


@pytest.fixture
def problem_file(tmp_path):
    path = tmp_path / "ads.json"
    path.write_text(json.dumps({"means": [0.2, 0.5], "sigma": [[0.5, None], [None, 0.5]]}))
    return path


def test_the_api_and_the_page_count_silence(client, monkeypatch):
    def post(path, **body):
        return client.post("/api/experiments" + path, json=body)

    refused = post("", name="ads", actions=["a", "b"], window="soon")
    assert refused.status_code == 400
    assert "such as 7d" in refused.text
    assert post("", name="ads", actions=["a", "b"], window="2h").status_code == 201
    post("/ads/asks", count=4, available=["a"])
    assert post("/ads/tells", tells=[{"id": 2, "readings": {"a": 0}}, {"id": 2, "readings": {"a": 6}}]).is_success
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    status = client.get("/api/experiments/ads").json()
    assert (status["told"], status["pending"], status["estimates"][0]["mean"]) == (4, 0, pytest.approx(1.5))
    page = client.get("/experiments?name=ads").text
    assert "silence counts as 0 after 2 hours" in page
    assert page.count("Silent, so 0") == 3


def test_the_command_creates_an_experiment_with_a_window(cli, problem_file, tmp_path):
    database = tmp_path / "ads.db"
    assert "after 7 days" in cli("experiment", "create", database, "ads", "--feedback", problem_file, "--window", "1w")
    cli("experiment", "ask", database)
    assert "No decision's window has passed" in cli("experiment", "status", database)


def test_the_command_and_a_sweep_simulate_with_a_window(cli, problem_file, tmp_path):
    environment = [Bernoulli(), Delays(5)]
    expected = sb.simulate(sb.load_problem(problem_file), "thompson", 60, 2, environment=environment, window=20)
    options = ["--environment", "bernoulli", "--environment", "delays:mean=5", "--window", 20, "--json"]
    found = json.loads(cli("simulate", problem_file, "--policy", "thompson", "--horizon", 60, "--runs", 2, *options))
    assert found["policies"]["thompson"]["regret_mean"] == expected["thompson"].regret_mean
    grid = {"problems": ["ads.json"], "policies": ["thompson"], "horizons": [60], "runs": 2, "window": 20}
    sweep = tmp_path / "sweep.json"
    sweep.write_text(json.dumps(grid | {"environment": ["bernoulli", {"name": "delays", "mean": [[5, 5]]}]}))
    assert pd.read_parquet(sb.sweep(sweep).output)["regret"].tolist() == expected["thompson"].regret.tolist()
