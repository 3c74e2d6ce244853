"""POST /api/plan, and the processes that do long work."""

import asyncio
import io
import json
import multiprocessing
import os
import tempfile
import time

import openpyxl
import pytest
from fastapi import HTTPException
from fastapi.testclient import TestClient
from support import ROOT
from typer.main import get_command

from sidebandit.cli import app as commands
from sidebandit.server import background
from sidebandit.server.api.plans import PlanForm
from sidebandit.server.app import create_app
from sidebandit.server.pages.orders import orders_json
from sidebandit.server.settings import Settings
from sidebandit.workflows.planning.options import parse_options

PRICES = {"price": "1", "cost": "0.4"}
ODD = 'date,"item, size",sold\n' + "".join(f"2024-03-{day:02},=1+1,20\n" for day in range(1, 29))


@pytest.fixture
def post(tmp_path, monkeypatch):
    asyncio.run(background.run(os.getpid))  # multiprocessing makes a folder of its own at first
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with TestClient(create_app(Settings(str(tmp_path / "shop.db"))), base_url="http://localhost") as client:
        yield lambda text, **fields: client.post("/api/plan", data=fields, files={"file": ("my sales.csv", text)})
    assert not list(scratch.iterdir())


def test_the_reply_is_what_the_command_prints_but_for_the_fields_names(post, capsys):
    path = ROOT / "tests/cases/till-lines.csv"
    options = "--lines --by item --price 1 --cost 0.4 --days 3 --json"
    commands(["plan", str(path), *options.split()], standalone_mode=False)
    reply = post(path.read_bytes(), lines="true", by="item", days="3", holidays="", **PRICES)
    printed = json.loads(capsys.readouterr().out)
    assert reply.json()["orders"] == printed["orders"]
    assert reply.json()["notes"][-1].endswith("give `stocked`, `left_over` or `sold_out`.")
    assert printed["notes"][-1].endswith("give --stocked, --left-over or --sold-out.")


def test_the_form_has_every_option_of_the_command():
    options = {each.name for each in get_command(commands).commands["plan"].params}
    assert options ^ PlanForm.model_fields.keys() == {"output", "as_json", "format"}


def test_a_formula_stays_text_in_both_downloads(post):
    text, book = (post(ODD, by='"item, size"', format=ending, **PRICES) for ending in ("csv", "xlsx"))
    assert text.text.splitlines()[1].startswith("2024-03-29,'=1+1,")
    cell = openpyxl.load_workbook(io.BytesIO(book.content))["Orders"]["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert book.headers["content-disposition"] == 'attachment; filename="orders.xlsx"'


@pytest.mark.parametrize(
    ("text", "fields", "words"),
    [
        ("", {}, "my sales.csv: The file is empty"),
        ("date,sold\n2024-03-01,-4\n", {}, "my sales.csv: Row 2, column 'sold' is '-4'"),
        (ODD, {"days": "0"}, "`days` is 0"),
        (ODD, {"output": "orders.csv"}, "output"),
        (ODD, {"future": "future.csv"}, "future"),
    ],
)
def test_bad_input_is_refused_under_the_users_own_name_for_the_file(post, text, fields, words):
    reply = post(text, **PRICES, **fields)
    assert reply.is_client_error
    assert words in reply.text
    assert "scratch" not in reply.text


def test_jobs_are_bounded_and_end_when_cancelled(monkeypatch):
    monkeypatch.setattr(background, "MOST_WAITING", 1)

    async def crowd():
        tasks = [asyncio.create_task(background.run(time.sleep, 600)) for _ in range(background.MOST_RUNNING + 1)]
        while len(multiprocessing.active_children()) < before + background.MOST_RUNNING:
            await asyncio.sleep(0.01)
        with pytest.raises(HTTPException, match="busy"):
            await background.run(os.getpid)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    before = len(multiprocessing.active_children())
    asyncio.run(crowd())
    assert len(multiprocessing.active_children()) == before


def test_a_plan_reports_each_day_that_it_has_learnt(tmp_path):
    (path := tmp_path / "sales.csv").write_text(ODD)
    sales, shares = background.Upload(path, "sales.csv"), []
    asyncio.run(background.run(orders_json, sales, parse_options(**PRICES), None, progress=shares.append))
    assert shares == [day / 28 for day in range(1, 28)]


def test_a_job_that_dies_is_reported_and_the_next_runs():
    with pytest.raises(HTTPException, match="stopped"):
        asyncio.run(background.run(os._exit, 1))
    assert asyncio.run(background.run(os.getpid)) != os.getpid()
