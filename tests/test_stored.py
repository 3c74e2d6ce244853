"""What users stored with each release opens whole, and goes on. `samples.py` wrote the folders."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import samples
from support import ROOT

import sidebandit as sb

KINDS = {"create", "observe", "ask", "tell", "correct", "expire", "add", "retire", "restore", "policy"}
RELEASES = sorted(path.parent for path in (ROOT / "tests/stored").glob("*/expected.json"))


def stored(part):
    cases = [
        pytest.param(folder, *name.split("-", 1), expected, id=f"{folder.name}-{name}")
        for folder in RELEASES
        for name, expected in json.loads((folder / "expected.json").read_text())[part].items()
    ]
    return pytest.mark.parametrize(("folder", "kind", "policy", "expected"), cases)


def assert_same_estimates(estimates, expected):
    found = samples.table(estimates)
    for column, values in expected["estimates"].items():
        assert found[column] == pytest.approx(values), column


@stored("learners")
def test_a_learner_goes_on_from_its_file_and_its_pickle(folder, kind, policy, expected):
    path = folder / f"learners/{kind}-{policy}.json"
    for learner in (
        sb.Learner.load(path, **samples.own_code(kind, policy)),
        pickle.loads(path.with_suffix(".pickle").read_bytes()),
    ):
        last = learner.actions[-1]
        learner.tell(last, samples.answer(kind, last, 0), key="once")
        assert learner.pending == 1
        assert_same_estimates(learner.estimates(), expected)
        assert samples.go_on(learner, kind, range(40, 70)) == expected["next"]


@stored("learners")
def test_stored_names_do_not_follow_the_code(folder, kind, policy, expected, tmp_path):
    path = folder / f"learners/{kind}-{policy}.json"
    sb.Learner.load(path, **samples.own_code(kind, policy)).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())


@stored("experiments")
def test_an_experiment_goes_on(folder, kind, policy, expected, tmp_path):
    database = shutil.copy(folder / "experiments.db", tmp_path)
    with sb.Experiment.open(database, f"{kind}-{policy}", **samples.own_code(kind, policy)) as experiment:
        log, status = experiment.to_frame(), experiment.status()
        assert len(log) == expected["rows"]
        assert {*log["kind"], "policy"} == KINDS
        assert (status.asked, status.told, status.pending, status.expired) == (16, 14, 1, 1)
        assert_same_estimates(status.estimates, expected)
        assert experiment.ask(key="last").id == 16
        assert samples.go_on(experiment, kind, range(12, 24)) == expected["next"]
        assert experiment.rebuild()


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
class TestOtherFiles:
    def test_a_pickled_experiment(self, folder, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        shutil.copy(folder / "experiments.db", tmp_path)
        assert pickle.loads((folder / "experiment.pickle").read_bytes()).ask().id == 17

    def test_problem_files(self, folder):
        dense, sparse = sb.load_problem(folder / "dense.json"), sb.load_problem(folder / "sparse.toml")
        assert (dense.feedback.sigma.tolist(), dense.bounds) == ([[1, np.inf], [0, 2]], (0, 1))
        assert (sparse.feedback.sees("a"), sparse.means.tolist()) == ({"a": 1, 2: 0.5}, [0.25, 0.5])

    def test_a_sweep_resumes(self, folder, tmp_path):
        results = shutil.copytree(folder / "results", tmp_path / "results")
        (results / "part-0000002.parquet").unlink()
        assert sb.sweep(folder / "sweep.toml", results).resumed == 15
        columns = ["problem", "policy", "horizon", "run", "regret", "seed"]
        pd.testing.assert_frame_equal(pd.read_parquet(results)[columns], pd.read_parquet(folder / "results")[columns])
