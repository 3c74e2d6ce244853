import math
import os
import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from server.browser import DESKTOP, PHONE, check_layout, drop, visiting

import sidebandit as sb

NAME = "a/b?c=<i>d</i> & é#%2F"
SCRIPT = '"></svg><script>console.error(1)</script><img src="x.png">'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def without_figures(page):
    """Each drawing takes a process, so only the tests that look at the figures ask for them."""
    page.route("**/experiments/figures?*", lambda route: route.fulfill(body=""))


def refused(page, label, words):
    field = page.get_by_label(label, exact=True).locator("visible=true")
    expect(field).to_have_attribute("aria-invalid", "true")
    expect(field).to_be_focused()
    expect(field.locator("..").get_by_role("alert")).to_contain_text(words)


def logged(server, name, kind):
    with sb.Experiment.open(server.database, name) as experiment:
        return experiment.to_frame().query("kind == @kind")


def test_a_shop_creates_asks_tells_corrects_imports_and_exports(browser, server, tmp_path):
    with visiting(browser, server.url, DESKTOP, expected=["400", "ERR_FAILED"]) as page:
        without_figures(page)
        page.goto("/experiments")
        for label, text in {"Name": "rolls", "Levels": "10:40:ten", "Price": "0,3", "Cost": "0,4"}.items():
            page.get_by_label(label, exact=True).locator("visible=true").fill(text)
        press(page, "Create")
        refused(page, "Levels", "10:40:ten")
        check_layout(page, "create")
        page.keyboard.press("Control+a")
        page.keyboard.type("10:40:10\n")
        refused(page, "Price", "a unit costs 0.4 and sells for 0.3")
        page.keyboard.press("Control+a")
        page.keyboard.type("1\n")
        expect(page.locator("#verdict")).to_contain_text("4 levels, 10 to 40 · price 1 · cost 0.4")

        page.route("**/ask?*", lambda route: (route.fetch(), route.abort()), times=1)  # stored, but the reply is lost
        press(page, "What should I choose?")
        expect(page.locator("#ask")).to_contain_text("did not answer")
        press(page, "What should I choose?")
        expect(page.get_by_label("Units sold")).to_be_focused()
        page.mouse.down(click_count=2)  # a double click, whose second half comes after the reply
        page.mouse.up(click_count=2)
        expect(page.get_by_label("Units sold")).to_be_focused()
        page.keyboard.type("-3\n")
        refused(page, "Units sold", "-3")
        page.keyboard.press("Control+a")
        page.keyboard.type("7\n")
        expect(page.locator("#decisions")).to_contain_text("Units sold: 7")
        assert len(logged(server, "rolls", "ask")) == 1

        press(page, "Correct decision 1")
        expect(page.get_by_label("Units sold")).to_have_value("7")
        page.get_by_label("It sold out").check()
        page.get_by_text("Something else was chosen").click()
        page.get_by_label("Level really used").fill("20")
        press(page, "Replace the answer")
        expect(page.locator("#decisions")).to_contain_text("It sold out")
        assert logged(server, "rolls", "correct")[["action", "value"]].to_numpy().tolist() == [["20", math.inf]]

        rows = "".join(f"{day:%F},{19 + day.day % 3},5\n" for day in pd.date_range("2024-01-01", periods=200))
        (file := tmp_path / "past.csv").write_text(f"date,rolls,buns\n{rows}")
        page.get_by_label("File", exact=True).set_input_files(file)
        press(page, "Import")
        refused(page, "Column of outcomes", "buns")
        page.keyboard.type("rolls\n")
        expect(page.locator("#imported")).to_contain_text("200 new")
        expect(page.locator("#verdict")).to_contain_text("The best action so far is 20")
        expect(page.locator("h1 .badge")).to_have_text("Settled")
        check_layout(page, "stock")

        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert (pd.read_csv(download.value.path())["kind"] == "observe").sum() == 200
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Undo the import of past.csv")
        expect(page.locator("h1 .badge")).to_have_text("Not settled")


def test_on_a_phone_named_actions_with_a_context_stay_text(browser, server):
    with visiting(browser, server.url, PHONE, expected=["400"]) as page:
        page.goto("/experiments")
        page.get_by_label("Name", exact=True).fill(NAME)
        page.get_by_label("A named action").check()
        page.get_by_label("Actions", exact=True).fill(f"id\n{SCRIPT}\nelements")
        page.get_by_label("A play shows").select_option("lower")
        page.get_by_text("Features, drift and policy").click()
        page.get_by_label("Features", exact=True).fill("hour, <i>land</i>")
        page.get_by_label("Policy", exact=True).select_option("elimination")
        press(page, "Create")
        refused(page, "Policy", "cannot follow features")
        check_layout(page, "create")
        page.get_by_label("Policy", exact=True).select_option("thompson")
        press(page, "Create")
        expect(page.locator("h1")).to_contain_text(NAME)

        page.locator("#ask").get_by_label("hour").fill("14")
        page.locator("#ask").get_by_label("<i>land</i>").fill("de")
        press(page, "What should I choose?")
        page.get_by_text("Something else was chosen").click()
        page.get_by_label("Action really played").select_option("elements")
        expect(page.locator("#readings .field")).to_have_count(3)
        expect(page.locator("#tell")).not_to_have_attribute("aria-busy", "true")
        press(page, "Record")
        refused(page, "id", "none was seen")
        page.get_by_label(SCRIPT, exact=True).fill("1,500")
        press(page, "Record")
        refused(page, SCRIPT, "1500 or 1.5.")
        page.get_by_label(SCRIPT, exact=True).fill("1.5")
        check_layout(page, "tell")
        press(page, "Record")
        expect(page.locator("#told")).to_have_text("Decision 1 is recorded.")
        told = logged(server, NAME, "tell")[["action", "seen", "value", "hour", "<i>land</i>"]]
        assert told.to_numpy().tolist() == [["elements", SCRIPT, 1.5, 14, "de"]]

        page.get_by_text("Judge with another").click()
        page.get_by_label("Confidence").fill("95")
        press(page, "Judge")
        refused(page, "Confidence", "such as 0.95, or a percentage, such as 95%")
        expect(page.locator("figure svg:visible")).to_have_count(3)
        assert page.locator("main i, main script, main img").count() == 0
        check_layout(page, "actions")
        page.get_by_role("link", name="Experiments").click()
        page.get_by_role("link", name=NAME).click()
        expect(page.locator("#decisions")).to_contain_text("hour 14, <i>land</i> de")


def test_a_second_tap_asks_nothing_and_anothers_answer_is_not_replaced_unawares(browser, server):
    experiment = sb.Experiment.create(server.database, "lots", sb.scenarios.Reserve([2, 4]), "thompson")
    with experiment, visiting(browser, server.url, PHONE, expected=["409"]) as page:
        without_figures(page)
        page.clock.install(time=0)
        page.goto("/experiments?name=lots")
        page.clock.pause_at(3600)
        for _ in range(2):
            press(page, "What should I choose?")
            expect(page.get_by_label("Highest bid", exact=True)).to_be_focused()
        assert experiment.status().asked == 1
        experiment.tell(1, -math.inf)
        for key in ("9", "Tab", "5", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#tell")).to_contain_text("another answer meanwhile")
        expect(page.locator("#decisions")).to_contain_text("Did not sell")
        expect(page.get_by_label("Second bid", exact=True)).to_have_value("5")

        page.get_by_text("For a certain day or request").click()
        page.get_by_label("Key").fill("2024-05-01")
        press(page, "What should I choose?")
        expect(page.locator("#telling")).to_contain_text("decision 2")
        check_layout(page, "reserve")
        press(page, "No answer will come")
        expect(page.locator("#decisions")).to_contain_text("Expired")
        assert experiment.ask(key="2024-05-01").id == 2


def fill(page, **texts):
    for label, text in texts.items():
        page.get_by_label(label.replace("_", " "), exact=True).locator("visible=true").fill(text)


def test_levels_actions_and_shares_are_read_as_meant_or_refused(browser, server):
    with visiting(browser, server.url, expected=["400"]) as page:
        without_figures(page)
        page.goto("/experiments")
        page.get_by_label("A cap, such as").check()
        fill(page, Name="timeout", Levels="1,200, 2,400", Share_to_cut_off="5")
        press(page, "Create")
        refused(page, "Share to cut off", "such as 0.05, or a percentage, such as 5%")
        fill(page, Share_to_cut_off="2,5 %")
        press(page, "Create")
        refused(page, "Levels", "1200 or 1.2")
        fill(page, Levels="0,5, 1, 2")
        press(page, "Create")
        expect(page.locator("#verdict")).to_contain_text("3 levels, 0.5 to 2 · share to cut off 2.5%")
        press(page, "What should I choose?")
        fill(page, What_the_job_needed="0,45")
        press(page, "Record")
        expect(page.locator("#decisions")).to_contain_text("What the job needed: 0.45")
        expect(page.locator("#verdict")).to_contain_text("The best action so far is 0.5.")  # its score has no unit

        page.goto("/experiments")
        fill(page, Name="ads", Levels="10, 20", Price="1", Cost="-1")
        press(page, "Create")
        refused(page, "Cost", "“Cost” is -1. Give a cost of 0 or more.")
        page.get_by_label("A named action").check()
        fill(page, Actions="a b c")
        press(page, "Create")
        refused(page, "Actions", "two or more")
        fill(page, Actions="a, b, c")
        press(page, "Create")
        expect(page.locator("#estimates tbody tr > :first-child")).to_have_text(["a", "b", "c"])


def test_a_shops_days_are_dated_withdrawn_and_worded_as_its_own(browser, server, tmp_path):
    experiment = sb.Experiment.create(server.database, "rolls", sb.scenarios.Stock([10, 20, 30, 40], 1, 0.4), "greedy")
    with experiment, visiting(browser, server.url, PHONE, expected=["500"], locale="de-DE") as page:
        for level, sold in [(30, math.inf), *((40, sold) for sold in (12, 15, 9, 14, 11))]:
            experiment.tell(experiment.ask(), sold, played=level)
        without_figures(page)
        page.goto("/experiments?name=rolls")
        mean = (30 + 61) / 6 - 0.4 * 40  # the day that sold out counts as the least that it can have been
        expect(page.locator("#estimates tbody tr").last).to_contain_text(f"{mean:.4f}")
        expect(page.locator("#verdict")).to_contain_text("mean profit")

        page.route("**/ask?*", lambda route: route.fulfill(status=500, body="Oops"), times=1)
        page.get_by_text("For a certain day or request").click()
        page.locator("#ask").get_by_label("Date").fill("2024-05-01")
        press(page, "What should I choose?")
        expect(page.locator("#ask")).to_contain_text("The server failed (error 500)")
        press(page, "What should I choose?")
        expect(page.locator("#tell").get_by_label("Date")).to_have_value("2024-05-01")
        fill(page, Units_sold="1.234")
        press(page, "Record")
        refused(page, "Units sold", "1234 or 1.2340")
        fill(page, Units_sold="7")
        press(page, "Record")
        press(page, "Correct decision 7")
        check_layout(page, "correct")
        press(page, "Withdraw the answer")
        expect(page.locator("#decisions tbody tr").first).to_contain_text("Withdrawn")
        assert experiment.status().told == 6

        fill(page, Column_of_outcomes="sold", Column_of_levels="baked")
        drop(page, "june.csv", "date,sold,baked\n2024-06-01,36,40\n")
        press(page, "Import")
        expect(page.locator("#imported")).to_contain_text("1 new")
        (file := tmp_path / "mended.csv").write_text("date,sold,baked\n")
        page.get_by_label("File", exact=True).set_input_files(file)
        file.write_text("date,sold,baked\n2024-06-01,40,40\n")
        os.utime(file, (0, 1e9))
        press(page, "Import")
        refused(page, "File", "mended.csv has changed since you chose it")
        page.get_by_label("File", exact=True).set_input_files(file)
        press(page, "Import")
        expect(page.locator("#imported")).to_contain_text(re.compile("from 36.* to sold out"))


def test_a_country_that_was_never_seen_gets_no_verdict(browser, server):
    feedback = sb.Feedback.full(["x", "y"], 0.1)
    experiment = sb.Experiment.create(server.database, "offers", feedback, "greedy", features=["country", "size"])
    with experiment, visiting(browser, server.url, expected=["400"]) as page:
        for k in range(40):
            decision = experiment.ask(context={"country": ["DE", "FR"][k % 2], "size": k % 3})
            experiment.tell(decision, {"x": k % 2, "y": 1 - k % 2})
        without_figures(page)
        page.goto("/experiments?name=offers")
        page.get_by_text("Judge with another").click()
        country = page.locator("#judge").get_by_label("country")
        page.locator("#judge").get_by_label("size").fill("1,5")
        for slip in ("de", "Germany"):
            country.fill(slip)
            press(page, "Judge")
            expect(page.locator("#judge")).to_contain_text(re.compile(f"'{slip}'.* never seen.*: 'DE', 'FR'"))
            expect(country).to_be_focused()
        country.fill("DE")
        press(page, "Judge")
        expect(page.locator("#verdict")).to_contain_text("for country = 'DE', size = 1.5, is y")


@pytest.mark.parametrize(
    ("scenario", "answer", "words"),
    [
        (sb.scenarios.Bid([2, 6], 10), -math.inf, "Won, with no price shown"),
        (sb.scenarios.Bid([2, 6], 10), math.inf, "Lost, with no price shown"),
        (sb.scenarios.Reserve([2, 6]), -math.inf, "Did not sell"),
        (sb.scenarios.Reserve([2, 6]), (9, 7.5), "Highest bid: 9; second bid: 7.5"),
        (sb.scenarios.Cap([2, 6], cut_off=0.1), math.inf, "The job hit its cap"),
    ],
)
def test_an_answer_reads_as_it_was_told(client, scenario, answer, words):
    with sb.Experiment.create(client.app.state.settings.database, "x", scenario) as experiment:
        experiment.tell(experiment.ask().id, answer)
    assert f"<td>{words}</td>" in client.get("/experiments?name=x&decision=1").text


def test_the_page_warns_of_odd_prices_and_names_no_option_of_the_command_line(client):
    stock = sb.scenarios.Stock(range(1, 32), 1, 2)
    with sb.Experiment.create(client.app.state.settings.database, "x", stock, "thompson") as experiment:
        for day, decision in enumerate(experiment.ask_many(120, [31])):
            experiment.tell(decision, (5 if day < 60 else 25) + day % 3)
    page = client.get("/experiments?name=x").text
    assert [words for words in ("No stock pays", "The 30 best", "set “May drift”") if words not in page] == []
    assert "--" not in page


def test_an_old_pending_decision_is_listed_and_shows_its_own_graph(client):
    with sb.Experiment.create(client.app.state.settings.database, "x", sb.Feedback.bandit(3), "thompson") as experiment:
        experiment.ask(feedback=sb.Feedback.full(3))
        for _ in range(10):
            experiment.tell(experiment.ask().id, {})
    page = client.get("/experiments?name=x").text
    assert ("Tell decision 1" in page, "Correct decision 2" in page) == (True, False)
    assert page.count('data-group="readings"') == 3
    assert [client.get(f"/experiments?name={query}").status_code for query in ("y", "x&decision=12")] == [404, 404]
