"""Sweeps with environments, and with classes that lie beside the file."""

import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from support import suite, suite_path

import sidebandit as sb
from sidebandit.environments import Bernoulli, FreshProblem, LossyEdges
from sidebandit.files.sweeps import load_grid
from sidebandit.sweeps.cluster import _pickled

MINE = """
import sidebandit as sb
from sidebandit.environments import Environment

class Always(sb.Policy):
    def __init__(self, action):
        self.action = action

    def plan(self, view, state, block, rng):
        block.add(self.action, 1000)

class Tilted(Environment):
    def step(self, problem, t, action, rng):
        return [range(len(problem.means))] * 2

def beta(rng):
    return rng.beta(2, 5, 20)
"""
RING = suite("ring")


@pytest.fixture
def write(tmp_path):
    (tmp_path / "mine.py").write_text(MINE.replace("20", str(len(RING.means))))

    def written(**keys):
        grid = {"problems": [str(suite_path("ring"))], "policies": ["thompson"], "horizons": [10], "runs": 120}
        (tmp_path / "sweep.json").write_text(json.dumps(grid | keys))
        return tmp_path / "sweep.json"

    yield written
    sys.modules.pop("mine", None)


def test_each_environment_holds_the_runs_of_simulate(write, tmp_path):
    np.savetxt(tmp_path / "Own.csv", np.eye(len(RING.means)), delimiter=",")
    lossy, fresh = {"name": "lossy-edges", "chance": [0.5, "Own.csv"]}, {"name": "fresh-problem", "draw": "mine:beta"}
    done = sb.sweep(write(environment=["bernoulli", lossy, fresh], horizons=[60]))
    table = pd.read_parquet(done.output)
    for label, chance in {"0.5": 0.5, "Own.csv": np.eye(len(RING.means))}.items():
        environment = [Bernoulli(), LossyEdges(chance), FreshProblem(sys.modules["mine"].beta)]
        cell = table[table["environment"] == f"bernoulli+lossy-edges:chance={label}+fresh-problem:draw=mine:beta"]
        expected = sb.simulate(RING, "thompson", 60, 120, environment=environment)["thompson"].regret
        np.testing.assert_array_equal(cell["regret"], expected)
    assert (done.cells, sb.sweep(tmp_path / "sweep.json").resumed, set(table["format_version"])) == (2, 240, {2})
    with pytest.raises(sb.InputError, match="other environment"):
        sb.sweep(write(horizons=[60]))


def test_own_classes_run_and_an_edit_to_them_is_never_mixed_in(write, tmp_path):
    file = write(policies=[{"name": "mine:Always", "action": [0, 1]}], environment=["mine:Tilted"], runs=2)
    regrets, best = pd.read_parquet(sb.sweep(file).output).groupby("policy")["regret"].mean(), len(RING.means) - 1
    assert regrets.to_dict() == {"mine:Always:action=0": 10 * best, "mine:Always:action=1": 10 * (best - 1)}
    (tmp_path / "mine.py").write_text(MINE.replace("add(self.action", "add(self.action + 1"))
    with pytest.raises(sb.InputError, match="other code"):
        sb.sweep(file)
    assert pd.read_parquet(sb.sweep(file, tmp_path / "new").output)["regret"].max() == 10 * (best - 1)


def test_an_edit_to_a_module_that_they_import_is_not_mixed_in_either(write, tmp_path):
    (tmp_path / "mine.py").write_text("from shifts import SHIFT\n" + MINE.replace("= action", "= action + SHIFT"))
    (tmp_path / "shifts.py").write_text("SHIFT = 0")
    file = write(policies=[{"name": "mine:Always", "action": 0}], environment=["mine:Tilted"], runs=2)
    before = pd.read_parquet(sb.sweep(file).output)["regret"].max()
    (tmp_path / "shifts.py").write_text("SHIFT = +1")
    with pytest.raises(sb.InputError, match="other code"):
        sb.sweep(file)
    assert pd.read_parquet(sb.sweep(file, tmp_path / "new").output)["regret"].max() == before - 10
    del sys.modules["shifts"]


def test_a_worker_needs_no_copy_of_the_module(write):
    grid = load_grid(write(policies=[{"name": "mine:Always", "action": 1}]))
    sent = _pickled(grid.policies["mine:Always:action=1"], grid.modules)
    del sys.modules["mine"]
    assert sb.simulate(RING, pickle.loads(sent), 10, 1)["Always"].plays[0, 1] == 10


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"policies": ["absent:Rule"]}, "'absent' cannot be imported"),
        ({"policies": ["mine:Never"]}, "has no 'Never'"),
        ({"policies": ["mine.py/x:Always"]}, "Write module:name"),
        ({"policies": ["mine:beta"]}, "subclass of Policy"),
        ({"policies": ["mine:Always"]}, "It takes: action"),
        ({"environment": ["bernouli"]}, "Did you mean 'bernoulli'"),
        ({"environment": [{"name": "lossy-edges", "chance": "mine.py"}]}, "holds no array"),
        ({"environment": ["bernoulli", {"name": "true-noise", "factor": 2}]}, "both set"),
    ],
)
def test_a_bad_entry_is_refused_before_anything_runs(write, tmp_path, keys, cause):
    with pytest.raises(sb.InputError, match=cause):
        sb.sweep(write(**keys))
    assert not (tmp_path / "sweep.parquet").exists()
