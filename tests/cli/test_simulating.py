import json
import re

import pytest
from support import ROOT, STEAK_MEANS, YAZ, suite, suite_path

import sidebandit as sb

STEAK = ["replay", YAZ, "--scenario", "stock", "--column", "steak", "--levels", "4:48:4", "--price", 1, "--cost", 0.4]


def test_simulate_prints_what_the_library_returns(cli):
    options = ["--policy", "ucb", "--policy", "lp-tracking:alpha=3", "--horizon", "1e3", "--runs", 5, "--seed", 2]
    document = json.loads(cli("simulate", suite_path("ring"), *options, "--json"))
    expected = sb.simulate(suite("ring"), {"": sb.policies.LPTracking(alpha=3)}, 1000, 5, seed=2)[""]
    assert document["actions"] == list(range(20))
    assert document["policies"]["lp-tracking:alpha=3"]["regret_mean"] == expected.regret_mean
    assert document["policies"]["lp-tracking:alpha=3"]["regret_se"] == expected.regret_se


def test_replay_gives_the_means_and_valid_json_after_one_run(cli):
    document = json.loads(cli(*STEAK, "--runs", 1, "--json"), parse_constant=pytest.fail)
    assert document["actions"] == list(range(4, 49, 4))
    assert document["means"] == pytest.approx(STEAK_MEANS, abs=5e-5)
    assert document["policies"]["thompson"]["regret_se"] is None


def test_the_demo_tells_its_story_and_saves_a_plot(cli, tmp_path):
    text = " ".join(cli("demo", "--runs", 40, "--plot", tmp_path / "demo.png").split())
    for words in (
        "best stock is 24,",
        "ids lost least",
        "lp-tracking",
        "elimination",
        "they saved",
        "YAZ",
        "is simulated",
    ):
        assert words in text
    assert text.startswith("A bakery orders")
    assert text.index("The sheet") < text.index("orders for Monday, 2019-04-01") < text.index("Side by side")
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_saves_its_sample_but_over_no_other_file(cli, tmp_path):
    for _ in range(2):
        cli("demo", "--sample", path := tmp_path / "bakery.csv")
    assert path.read_text().startswith("date,store,product,")
    path.write_text("mine")
    assert "is not the sample" in cli("demo", "--sample", path, code=2)
    assert path.read_text() == "mine"


def test_the_grocers_two_files_are_saved_together_or_not_at_all(cli, tmp_path):
    (coming := tmp_path / "shop_coming.csv").write_text("mine")
    assert "is not the sample" in cli("demo", "--sample", tmp_path / "shop.csv", "--shop", "grocer", code=2)
    assert (list(tmp_path.iterdir()), coming.read_text()) == ([coming], "mine")
    assert "Give bakery or grocer" in cli("demo", "--sample", tmp_path / "shop.csv", "--shop", "butcher", code=2)


def test_names_stay_text_in_the_terminal(cli, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({"actions": ["[/b]\x1b:smile:"], "sigma": [[1]], "means": [1]}))
    assert r"[/b]\x1b:smile:" in cli("simulate", tmp_path / "p.json", "--horizon", 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "absent.json"], "absent.json: No such file"),
        (["simulate", suite_path("ring"), "--policy", "ubc"], "Did you mean 'ucb'"),
        (["simulate", suite_path("ring"), "--policy", "elimination:delt=0.1"], "Did you mean 'delta'"),
        (["simulate", suite_path("ring"), "--policy", "elimination:delta"], "write the parameters like"),
        (["simulate", suite_path("ring"), "--horizon", 0], "horizon is 0"),
        (["simulate", suite_path("ring"), "--runs", "many"], "not a whole number"),
        (["simulate", suite_path("ring"), "--plot", "absent/plot.png"], "existing folder"),
        (["simulate", suite_path("directed-cycle"), "--policy", "blind-thompson"], "directed-cycle.json: Without"),
        ([*STEAK, "--column", "stake"], "Did you mean 'steak'"),
        ([*STEAK, "--column", "date"], "Row 2, column 'date'"),
        ([*STEAK, "--levels", "48:4:4"], "FIRST:LAST:STEP"),
        ([*STEAK, "--levels", "1:1e12:1"], "the limit"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(cli, arguments, message):
    assert message in cli(*arguments, code=2)


def test_the_version_is_the_changelogs_latest(cli):
    latest = re.search(r"(?m)^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text())[1]
    assert cli("--version").split() == ["sidebandit", latest]
