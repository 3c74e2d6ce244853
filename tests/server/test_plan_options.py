"""A plan's options are declared once, and every front end offers them."""

import json
import subprocess
import sys

import pytest

from sidebandit.messages import Mention
from sidebandit.planning.arguments import from_arguments
from sidebandit.workflows.planning.options import advised_value, parse_options

# Adds one line to the declaration before anything is made from it, and reports what reaches the planner.
WITH_A_NEW_OPTION = """
import contextlib, importlib.util, inspect, json, sys

spec = importlib.util.find_spec("sidebandit.planning.options")
anchor = "    column: Annotated["
line = '    oven_size: Annotated[int | None, Option("Oven size", Kind.COUNT, "Trays in one bake.")] = None\\n'
sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
exec(spec.loader.get_source(spec.name).replace(anchor, line + anchor, 1), vars(module))

from fastapi.testclient import TestClient

import sidebandit as sb
from sidebandit.cli import main
from sidebandit.planning.engine import SalesReader
from sidebandit.server import background
from sidebandit.server.app import create_app
from sidebandit.server.settings import Settings

reached = []


def note(reader, stock, options):
    reached.append(options.oven_size)
    raise sb.InputError("That is far enough.")


async def in_this_process(job, *arguments, **options):
    return job(*arguments, **options)


SalesReader.__init__ = note
background.run = in_this_process
background.warm_up = lambda: None
stock = sb.scenarios.Stock(price=1, cost=0.4)
prices = ["sales.csv", "--price", "1", "--cost", "0.4"]
for call in [
    lambda: sb.Planner(stock, oven_size=1),
    lambda: sb.backtest("sales.csv", stock, oven_size=2),
    lambda: main(["plan", *prices, "--oven-size", "3"]),
    lambda: main(["backtest", *prices, "--oven-size", "4"]),
]:
    with contextlib.suppress(sb.InputError, SystemExit):
        call()
client = TestClient(create_app(Settings("shop.db")), base_url="http://localhost")
for size, address in [(5, "/api/plan"), (6, "/orders/plan")]:
    client.post(address, data={"price": 1, "cost": 0.4, "oven_size": size}, files={"file": ("sales.csv", "")})
descriptions = [sb.Planner.__doc__, sb.backtest.__doc__, client.get("/openapi.json").text]
signatures = [str(inspect.signature(each)) for each in (sb.Planner, sb.backtest)]
print(json.dumps([reached, descriptions, signatures, client.get("/").text]))
"""


def test_a_new_option_is_one_line(tmp_path):
    command = [sys.executable, "-c", WITH_A_NEW_OPTION]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    reached, descriptions, signatures, page = json.loads(done.stdout)
    assert reached == [1, 2, 3, 4, 5, 6]
    assert all("Trays in one bake." in each for each in [*descriptions, page])
    assert all("oven_size=None" in each for each in signatures)
    assert '<label for="oven_size">Oven size</label>' in page
    assert 'name="oven_size"' in page


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("column", "item, size"),
        ("ignore", 'item, "size"'),
        ("by", ["shop", "item, size"]),
        ("exclude", {"a=b": ["Tip, cash", "Void"]}),
        ("exclude", {"item": [""]}),
    ],
)
def test_advice_that_is_typed_in_means_what_it_does_in_python(name, value):
    assert parse_options(**{name: [advised_value(Mention(name, value))]}) == from_arguments(**{name: value})


def test_a_misspelt_argument_gets_a_suggestion():
    with pytest.raises(TypeError, match="Did you mean 'left_over'"):
        from_arguments(leftover="left")
