"""No call is acknowledged once its SQLite file is no longer the one at the path."""

import shutil
from pathlib import Path

import pytest

import sidebandit as sb


def started(path, told, name="x"):
    experiment = sb.Experiment.create(path, name, sb.Feedback.full(1, 1), "ucb")
    for _ in range(told):
        experiment.tell(experiment.ask(), {0: 1.0})
    return experiment


def told_in(path, name="x"):
    with sb.Experiment.open(path, name) as experiment:
        return experiment.status().told


def assert_refuses(experiment):
    for call in (experiment.ask, experiment.status, lambda: experiment.observe(0, {0: 1.0})):
        with pytest.raises(sb.StorageError, match="replaced"):
            call()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop/shop.db"


def test_a_moved_file_has_every_acknowledged_call_and_can_be_put_back(path):
    experiment = started(path, 3)
    moved = path.rename(path.with_name("moved.db"))
    assert_refuses(experiment)
    assert not path.exists()
    assert told_in(moved) == 3
    moved.rename(path)
    assert experiment.ask().id == 4


def test_a_file_that_is_moved_before_it_is_closed_is_whole(path):
    with started(path, 3):
        moved = path.rename(path.with_name("moved.db"))
    assert told_in(moved) == 3


@pytest.mark.parametrize("remove", [Path.unlink, lambda path: shutil.rmtree(path.parent)])
def test_a_deleted_file_is_not_made_again(path, remove):
    experiment = started(path, 3)
    remove(path)
    assert_refuses(experiment)
    assert not path.exists()


def test_a_deleted_write_ahead_log_costs_no_call(path):
    experiment = started(path, 3)
    Path(f"{path}-wal").unlink()
    with pytest.raises(sb.StorageError, match="deleted"):
        experiment.ask()
    experiment.tell(experiment.ask(), {0: 1.0})
    assert told_in(path) == 4


@pytest.mark.parametrize("is_opened_first", [False, True])
def test_a_file_that_takes_its_place_is_left_as_it_was(path, is_opened_first):
    started(path.with_name("other.db"), 1).close()
    experiment = started(path, 3)
    path.with_name("other.db").replace(path)
    if is_opened_first:
        assert told_in(path) == 1
    assert_refuses(experiment)
    assert told_in(path) == 1


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_copy_onto_the_file_is_noticed(path, is_closed):
    started(path.with_name("other.db"), 3, "y").close()
    experiment = started(path, 3)
    if is_closed:
        experiment.close()
    shutil.copyfile(path.with_name("other.db"), path)
    with pytest.raises(sb.StorageError, match="replaced"):
        experiment.ask()


def test_a_move_during_a_call_is_not_acknowledged(path):
    class Moving(sb.policies.UCB):
        def plan(self, *arguments):
            super().plan(*arguments)
            path.unlink()

    with pytest.raises(sb.StorageError, match="deleted"):
        sb.Experiment.create(path, "x", sb.Feedback.full(1, 1), Moving()).ask()


def test_another_writers_checkpoints_are_no_replacement(path):
    first = started(path, 1)
    size = path.stat().st_size
    with sb.Experiment.open(path, "x") as second:
        while path.stat().st_size == size:
            second.ask()
            first.status()
    assert first.ask().id > 2
