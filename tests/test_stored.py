"""What users stored with each release opens whole, and goes on. `samples.py` wrote the folders."""

import base64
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


def is_as_stored(folder, kind):
    """Release 0.1 averaged each level of these scenarios over other rounds. That is corrected, so decisions differ."""
    return folder.name != "0.1.0" or kind not in ("stock", "cap", "own")


def decides_as_stored(folder, kind, policy):
    """The rule of `ids` was mended after release 0.1."""
    return is_as_stored(folder, kind) and (folder.name, policy) != ("0.1.0", "ids")


def plays_as_stored(folder, kind, policy):
    """In a scenario, releases gave each level's own average to the policies that read the estimates of `ids`."""
    reads_as_then = kind in ("known", "learnt") or policy in ("ids", "exp3g", "gradient", "blind-thompson", "blind-ucb")
    return decides_as_stored(folder, kind, policy) and reads_as_then


def assert_same_estimates(estimates, expected):
    found = samples.table(estimates)
    for column, values in expected["estimates"].items():
        assert found[column] == pytest.approx(values), column


def assert_corrected_estimates(estimates, expected, kind, rounds):
    """They are those of a new learner that is given the same rounds."""
    first, options = samples.source(kind)
    fresh = sb.Learner(first, **options)
    for level in estimates.index[len(first.levels) :]:
        fresh.add_action(level)
    fresh.observe_many(*zip(*rounds, strict=True))
    pd.testing.assert_frame_equal(estimates[["mean", "se"]], fresh.estimates()[["mean", "se"]])
    assert samples.table(estimates)["plays"] == expected["estimates"]["plays"]


def saved_rounds(path):
    outcomes = json.loads(path.read_text())["learner"]["outcomes"]
    rows = np.frombuffer(base64.b64decode(outcomes["rows"]), "<f8").reshape(outcomes["count"], 3)
    return np.repeat(rows[:, 1:], rows[:, 0].astype(int), axis=0)


def logged_rounds(log):
    answers = log[log["kind"].isin(["tell", "correct", "observe"])]
    latest = answers[answers["decision"].isna() | ~answers["decision"].duplicated(keep="last")]
    return latest[["action", "value"]].to_numpy(float)


@stored("learners")
def test_a_learner_goes_on_from_its_file_and_its_pickle(folder, kind, policy, expected):
    path, plays = folder / f"learners/{kind}-{policy}.json", []
    pickled = path.with_suffix(".pickle")
    learners = [sb.Learner.load(each, **samples.own_code(kind, policy)) for each in (path, pickled)]
    if folder.name != "0.1.0":  # whose pickles name a private module
        learners.append(pickle.loads(pickled.read_bytes()))
    for learner in learners:
        last = learner.actions[-1]
        learner.tell(last, samples.answer(kind, last, 0), key="once")
        assert learner.pending == 1
        if is_as_stored(folder, kind):
            assert_same_estimates(learner.estimates(), expected)
        else:
            assert_corrected_estimates(learner.estimates(), expected, kind, saved_rounds(path))
        plays.append(samples.go_on(learner, kind, range(40, 70)))
    assert all(each == plays[0] for each in plays)
    assert plays[0] == expected["next"] or not plays_as_stored(folder, kind, policy)


@stored("learners")
def test_stored_names_do_not_follow_the_code(folder, kind, policy, expected, tmp_path):
    path = folder / f"learners/{kind}-{policy}.json"
    sb.Learner.load(path, **samples.own_code(kind, policy)).save(tmp_path / "again.json")
    old, new = (json.loads(each.read_text())["learner"] for each in (path, tmp_path / "again.json"))
    kept = {name: text for name, text in old["arrays"].items() if text and name != "life.is_ahead"}
    if not decides_as_stored(folder, kind, policy):
        kept = {name: text for name, text in kept.items() if name.startswith(("evidence.plays", "view.pending"))}
    assert {name: new["arrays"][name]["values"] for name in kept} == kept
    assert new["definition"] | {"policy": None} == old["definition"] | {"policy": None}


@stored("experiments")
def test_an_experiment_goes_on(folder, kind, policy, expected, tmp_path):
    database = shutil.copy(folder / "experiments.db", tmp_path)
    with sb.Experiment.open(database, f"{kind}-{policy}", **samples.own_code(kind, policy)) as experiment:
        log, status = experiment.to_frame(), experiment.status()
        assert len(log) == expected["rows"]
        assert {*log["kind"], "policy"} == KINDS
        assert (status.asked, status.told, status.pending, status.expired) == (16, 14, 1, 1)
        if is_as_stored(folder, kind):
            assert_same_estimates(status.estimates, expected)
        else:
            assert_corrected_estimates(status.estimates, expected, kind, logged_rounds(log))
        assert experiment.ask(key="last").id == 16
        assert samples.go_on(experiment, kind, range(12, 24)) == expected["next"] or not plays_as_stored(
            folder, kind, policy
        )
        before = experiment.status().estimates
        experiment.rebuild()  # release 0.1 broke ties without the seed, so the policy may start afresh here
        assert experiment.rebuild()
        pd.testing.assert_frame_equal(experiment.status().estimates, before)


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
