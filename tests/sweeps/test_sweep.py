import json
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from support import free_port, suite, suite_path, wait_until

import sidebandit as sb

GRID = {
    "problems": [str(suite_path("ring")), str(suite_path("directed-cycle"))],
    "policies": ["thompson", {"name": "ids", "anytime": [False, True]}],
    "horizons": [100, 1000],
    "runs": 550,
    "seed": 4,
}


def grid_file(folder, **changes):
    (folder / "sweep.json").write_text(json.dumps(GRID | changes))
    return folder / "sweep.json"


def parts(folder):
    return len(list(folder.glob("sweep.parquet/part-*")))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return pd.read_parquet(sb.sweep(grid_file(tmp_path_factory.mktemp("unbroken"))).output)


@pytest.fixture
def start():
    """Starts a Python module as a process, which is killed when the test ends."""
    with ExitStack() as stack:

        def started(*arguments):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **quiet))
            stack.callback(process.kill)
            return process

        yield started


def test_a_cell_holds_the_runs_of_simulate(unbroken):
    cell = unbroken.query("problem == 'ring' and policy == 'ids:anytime=true' and horizon == 1000")
    expected = sb.simulate(suite("ring"), sb.policies.IDS(anytime=True), 1000, 550, seed=4)["ids"].regret
    np.testing.assert_array_equal(cell[["run", "regret"]].T, [range(550), expected])
    assert len(unbroken) == 12 * 550
    assert cell[["seed", "library_version", "format_version"]].iloc[0].tolist() == [4, sb.__version__, 2]
    assert set(unbroken["numpy_version"]) == {np.__version__}


def test_a_sweep_killed_at_random_moments_resumes_to_the_same_results(unbroken, tmp_path, start):
    path, rng = grid_file(tmp_path), random.Random(0)
    for _ in range(3):
        enough, process = parts(tmp_path) + rng.randint(1, 8), start("sidebandit", "sweep", path)
        wait_until(lambda enough=enough: parts(tmp_path) >= enough)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.wait()
    assert 0 < sb.sweep(path).resumed < len(unbroken)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "sweep.parquet"), unbroken)


def test_dask_gives_the_same_results_though_a_worker_dies(unbroken, tmp_path, start):
    from distributed import Client

    address, local = f"tcp://127.0.0.1:{free_port()}", ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", "--host", address, *local)
    options = ["--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path, *local]
    workers, killed_at = [start("dask", "worker", address, *options) for _ in range(2)], []
    with Client(address, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)

    def kill_one_midway(share):
        if share > 0.2 and not killed_at:
            workers[0].kill()
            killed_at.append(share)

    done = sb.sweep(grid_file(tmp_path), scheduler=address, progress=kill_one_midway)
    assert (done.failures, workers[0].wait(), workers[1].poll()) == ({}, -signal.SIGKILL, None)
    pd.testing.assert_frame_equal(pd.read_parquet(done.output), unbroken)


def test_no_workers_and_a_lost_scheduler_are_each_said_once(tmp_path, start, caplog, monkeypatch):
    monkeypatch.setattr("sidebandit.sweeps.cluster._QUIET_SECONDS", 0.05)
    address = f"tcp://127.0.0.1:{free_port()}"
    scheduler = start("dask", "scheduler", "--host", address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

    def kill_once_said():
        try:
            wait_until(lambda: "has no workers" in caplog.text)
            time.sleep(0.3)
        finally:
            scheduler.kill()

    threading.Thread(target=kill_once_said).start()
    with pytest.raises(sb.InputError, match="was lost"):
        sb.sweep(grid_file(tmp_path), scheduler=address)
    assert caplog.text.count("has no workers") == 1


def test_one_failing_cell_is_reported_and_the_rest_are_kept(cli, tmp_path):
    path = grid_file(tmp_path, policies=["blind-thompson"], horizons=[10], runs=2)
    with pytest.raises(SystemExit, match="1"):
        sb.cli.main(["sweep", str(path)])
    assert "do not see themselves" in sb.sweep(path).failures["directed-cycle", "blind-thompson", 10]
    assert pd.read_parquet(tmp_path / "sweep.parquet")["problem"].tolist() == ["ring"] * 2


def test_a_policys_new_version_is_named_as_the_cause(tmp_path, monkeypatch):
    path = grid_file(tmp_path, policies=["ucb"], horizons=[5], runs=1)
    sb.sweep(path)
    monkeypatch.setattr(sb.policies.UCB, "version", 9)
    with pytest.raises(sb.InputError, match="another version of the policy 'ucb'"):
        sb.sweep(path)


def test_results_of_a_changed_definition_are_not_mixed(tmp_path):
    small, problem = {"problems": ["*.toml"], "policies": ["ucb"], "horizons": [5], "runs": 1}, tmp_path / "p.toml"
    problem.write_text("sigma = [[1]]\nmeans = [1]")
    sb.sweep(grid_file(tmp_path, **small))
    assert sb.sweep(grid_file(tmp_path, **small, description="reworded")).resumed == 1
    with pytest.raises(sb.InputError, match="other seed"):
        sb.sweep(grid_file(tmp_path, **small, seed=5))
    problem.write_text("sigma = [[2]]\nmeans = [1]")
    with pytest.raises(sb.InputError, match="other problems"):
        sb.sweep(grid_file(tmp_path, **small))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"problems": ["absent*"]}, "No file matches"),
        ({"policies": [{"name": "ids", "anytim": True}]}, "Did you mean 'anytime'"),
        ({"policies": [{"anytime": True}]}, "needs a name"),
        ({"horizons": [0]}, "A horizon is 0"),
        ({"horizons": list(range(1, 60_000))}, "the limit"),
        ({"version": 2}, "format version 2"),
    ],
)
def test_a_bad_file_starts_nothing(changes, message, tmp_path):
    with pytest.raises(sb.InputError, match=f"sweep.json: .*{message}"):
        sb.sweep(grid_file(tmp_path, **changes))
    assert not (tmp_path / "sweep.parquet").exists()


def test_ctrl_c_stops_a_run_that_would_take_years(tmp_path, start):
    path = grid_file(tmp_path, policies=["thompson"], horizons=[1, 1e15], runs=2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job, and its children, ignore it
    process = start("sidebandit", "sweep", path)
    wait_until(lambda: parts(tmp_path))
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
