import json
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from support import SMALL, STOCK, missing

import sidebandit as sb
from sidebandit.report.charts import required_plays
from sidebandit.theory.analysis import lower_bounds
from sidebandit.workflows import experiments

NAME = "<b>é$x^$</b>"
SCRIPT = '</svg><script>console.error(1)</script><img src="x.png">'
COMMANDS = {
    "analyze": (["analyze", "p.json", "--horizon", 500], 3),
    "simulate": (["simulate", "p.json", "--horizon", 500, "--runs", 3], 4),
    "replay": (["replay", "t.csv", "--feedback", "full", "--by", "shop", "--runs", 3], 4),
    "demo": (["demo", "--runs", 3, "--policy", "ids"], 2),
    "backtest": (["backtest", "s.csv", "--by", "item", "--service-level", 0.9, "--warm-up", 2], 6),
    "status": (["experiment", "status", "x.db"], 3),
}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        missing("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_report_opens_offline_with_its_figures_and_names_as_text(kind, browser, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    problem = {"actions": [NAME, SCRIPT], "sigma": [[1, None], [1, 1]], "means": [0.6, 0.5], "bounds": [0, 1]}
    (tmp_path / "p.json").write_text(json.dumps(problem))
    (tmp_path / "t.csv").write_text(f"shop,{NAME},b\n<i>,2,1\n<i>,3,1\n", "utf-8")
    sales = {"date": pd.date_range("2024-01-01", periods=4).repeat(2), "item": [NAME, SCRIPT] * 4, "sold": range(5, 13)}
    pd.DataFrame(sales).to_csv("s.csv", index=False)
    with sb.Experiment.create("x.db", SCRIPT, sb.load_problem("p.json").feedback) as experiment:
        experiment.tell(experiment.ask().id, {NAME: 1.0})
    command, figures = COMMANDS[kind]
    cli(*command, "--report", "report.html")

    page, complaints, requests = browser.new_page(), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())
    for width in (1000, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("figure svg:visible").count() == figures
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (complaints, [url for url in requests if not url.startswith("data:")]) == ([], [address])
    assert page.locator("body b, body i, body script, body img").count() == 0
    if kind == "demo":
        assert "bakery" in page.locator(".answer p").first.inner_text()
    elif kind == "backtest":
        assert {NAME, SCRIPT} <= set(page.locator("td").all_text_contents())
    else:
        assert NAME in page.locator(".answer p").first.inner_text()
        assert f"best: {NAME}" in page.locator("svg text").all_text_contents()
    assert f"sidebandit {command[0]}" in page.locator("footer").inner_text()


def test_without_bounds_on_the_means_the_plays_are_shown_beside_the_limit():
    problem = sb.Problem([1.0, 0.5, 0.0], sb.Feedback.bandit(3))
    demand = required_plays(lower_bounds(problem, 1000, None, 9.0))
    np.testing.assert_allclose(demand.plays[1:], 2 / np.array([0.5, 1.0]) ** 2 * np.log(1000))
    assert "promises nothing" in demand.meaning


@pytest.mark.parametrize("address", ["postgresql://me:s3cret@host/db", "dbname=a password=s3cret"])
def test_a_reports_command_holds_no_password(address, cli, tmp_path, monkeypatch):
    sb.Experiment.create(tmp_path / "x.db", "x", STOCK).close()
    monkeypatch.setattr(experiments, "open_experiment", lambda *_: sb.Experiment.open(tmp_path / "x.db", "x"))
    cli("experiment", "status", address, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert address.replace("s3cret", "***") in page
    assert "s3cret" not in page


@pytest.mark.parametrize("size", [1, 12, 300])
def test_each_figure_draws_on_the_given_axes_and_saves_for_a_paper(size, tmp_path):
    sheet, actions = Figure(), [f"${j}_" for j in range(size)]
    means, (first, second, third, fourth) = np.r_[np.arange(size - 1), np.nan], sheet.subplots(1, 4)
    assert sb.figures.plot_feedback(sb.Feedback.one_sided(actions, np.arange(size) + 1.0), ax=first) is first
    assert sb.figures.plot_means(actions, means, means - 1, means + 1, actions[0], ax=second) is second
    assert sb.figures.plot_plays(actions, {"a": np.ones(size)}, np.ones(size), ax=third) is third
    assert sb.figures.plot_regret([1, 2], {"a": [[0, 1], [0, 3]]}, {"floor": 0.5}, ax=fourth) is fourth
    np.testing.assert_array_equal(second.lines[0].get_ydata(), means)
    assert [line.get_ydata().tolist() for line in fourth.lines] == [[0, 2], [0.5]]
    for ending, start in ((".pdf", b"%PDF"), (".svg", b"<?xml")):
        sheet.savefig(path := tmp_path / f"figure{ending}")
        assert path.read_bytes().startswith(start)


def test_results_show_as_tables_in_a_notebook(tmp_path):
    assert "<td>&lt;b&gt;é$x^$&lt;/b&gt;</td>" in sb.simulate(SMALL["hub"], {NAME: "ucb"}, 10, 2)._repr_html_()
    assert "<td>value</td><td>1.875</td>" in sb.asymptotic_bound(SMALL["bandit"])._repr_html_()
    assert "<th>pending</th>" in sb.Experiment.create(tmp_path / "x.db", "x", STOCK).status()._repr_html_()
