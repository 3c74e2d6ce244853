import random
from contextlib import suppress

import pytest
from support import STOCK
from typer import BadParameter

import sidebandit as sb
from sidebandit.cli.options import count
from sidebandit.policies.catalog import BUILT_IN
from sidebandit.workflows.choices import ScenarioChoice, parse_policies

PIECES = [*"0159.,:=-+e_ \"'[]{}#\n\0é²٣", "\ud800", "nan", "inf", "sNaN", "true", "1e999", "1e-999", "9" * 5000]
PIECES += ["[" * 250, "1979-05-27", "1e99999999999999999999", "[1]", '"a"', "0.5", "10"]


def texts(number):
    rng = random.Random(0)
    return ["".join(rng.choices(PIECES, k=rng.randint(0, 5))) for _ in range(number)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--runs", 0], "runs is 0"),
        (["--runs", "1e12"], "fewer runs"),
        (["--horizon", 0], "horizon is 0"),
        (["--seed", -1], "seed is -1"),
        (["--jobs", 0], "jobs is 0"),
        (["--sigma", "known"], "Choose from: learn, table"),
        (["--policy", "nothing"], "Unknown policy"),
        (["--policy", "gradient", "--scenario", "cap"], "needs the stock scenario"),
        (["--levels", ""], "Write FIRST:LAST:STEP"),
        (["--levels", "-1,2"], "0 or more"),
        (["--scenario", ""], "Unknown scenario"),
        (["--column", ""], "--column is empty"),
        (["--by", ""], "--by is empty"),
        (["--minimize"], "not to be minimised"),
        (["--value", 3], "--value has no use"),
        (["--won", "won"], "--won has no use"),
        (["--report", "r" * 300 + ".html"], "too long"),
        (["--plot", "r" * 300 + "/p.png"], "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_option_is_refused_before_the_table_is_opened(options, message, cli, tmp_path):
    assert message in cli("replay", tmp_path / "missing.csv", "--price", 1, "--cost", 0.4, *options, code=2)


def test_any_text_is_levels_or_refused():
    built = []
    for text in texts(3000):
        with suppress(sb.InputError):
            built.append(ScenarioChoice("stock", text, {"price": 1, "cost": 0.4}).build())
    assert built
    assert all(0 <= level <= 1e100 for stock in built for level in stock.levels)


def test_any_text_is_a_count_or_refused():
    counts = []
    for text in texts(3000):
        with suppress(BadParameter):
            counts.append(count(text))
    assert {type(each) for each in counts} == {int}


def test_any_text_is_a_policy_or_refused():
    starts = [
        f"{name}:{key}" for name, kind in BUILT_IN.items() for key in ["", *(f"{f}=" for f in kind.__match_args__)]
    ]
    policies = {}
    for text in texts(300):
        for start in starts:
            with suppress(sb.InputError):
                policies |= parse_policies([start + text])
    assert policies
    assert all(isinstance(policy, sb.Policy) for policy in policies.values())


def test_any_text_is_a_reading_or_refused(cli, tmp_path):
    sb.Experiment.create(tmp_path / "x.db", "x", STOCK).close()
    for number, text in enumerate(texts(30)):
        reading = f"4={text}" if number % 2 else text
        assert "Error" in cli("experiment", "tell", tmp_path / "x.db", "--id", 1, "--reading", reading, code=2)
