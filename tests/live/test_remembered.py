"""The settings of the page for orders, on either database."""

from concurrent.futures import ThreadPoolExecutor

import sidebandit as sb
from sidebandit.live.storage.remembered import recall, remember
from sidebandit.workflows.experiments import prepare_database


def test_each_layout_keeps_its_latest_settings_beside_the_experiments(database):
    prepare_database(database)
    assert recall(database) == {}
    for layout, price in [("a", "1"), ("b", "'; --\0"), ("a", "2")]:
        remember(database, layout, {"price": price})
    assert list(recall(database).items()) == [("a", {"price": "2"}), ("b", {"price": "'; --\0"})]
    sb.Experiment.create(database, "x", sb.Feedback.full(2)).close()
    assert sb.Experiment.names(database) == ["x"]


def test_first_saves_may_race(database):
    prepare_database(database)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda turn: remember(database, str(turn // 6), {"price": "1"}), range(18)))
    assert sorted(recall(database)) == ["0", "1", "2"]
