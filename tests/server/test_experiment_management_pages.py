import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from server.browser import DESKTOP, PHONE, check_layout, drop, visiting
from server.test_experiment_pages import NAME, SCRIPT, fill, press, refused, without_figures

import sidebandit as sb

STOCK = sb.scenarios.Stock([10, 20, 30], 1, 0.4)
HTML = {"Accept": "text/html"}
WIDTHS = pytest.mark.parametrize("width", [PHONE, DESKTOP])


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def has_no_markup(page):
    return page.locator("main i, main script, main img").count() == 0


def test_the_list_is_searched_on_a_phone_and_back_keeps_the_search(browser, server):
    sb.Experiment.create(server.database, "Brötchen", STOCK, "greedy").close()
    with sb.Experiment.create(server.database, "buns", STOCK, "greedy") as buns:
        buns.ask_many(2)
    with sb.Experiment.create(server.database, NAME, sb.Feedback.bandit(2), "greedy") as ads:
        ads.tell(ads.ask(), {})
    with visiting(browser, server.url, PHONE) as page:
        without_figures(page)
        page.goto("/experiments")
        listed = page.locator("#experiments li:visible")
        expect(listed).to_contain_text(["Stock New", "Named actions Running", "Stock 2 pending"])
        assert has_no_markup(page)
        check_layout(page, "list")
        for words, found in [("BROT", ["Brötchen"]), ("<i>", [NAME]), ("cake", []), ("pending stock", ["buns"])]:
            page.get_by_label("Search").fill(words)
            expect(listed).to_have_count(len(found))
            expect(listed).to_contain_text(found)
        listed.click()
        expect(page.locator("h1")).to_contain_text("buns")
        for go in (page.go_back, page.reload):
            go()
            expect(page.get_by_label("Search")).to_have_value("pending stock")
            expect(listed).to_have_count(1)


@WIDTHS
def test_prices_are_corrected_and_an_experiment_is_renamed_exported_and_deleted(browser, server, width):
    sb.Experiment.create(server.database, "taken", STOCK, "greedy").close()
    with sb.Experiment.create(server.database, "rolls", sb.scenarios.Stock([10, 20, 30], 1.125, 0.4)) as rolls:
        rolls.tell(rolls.ask(), 12, played=30)
    with visiting(browser, server.url, width, expected=["400", "409"]) as page:
        without_figures(page)
        page.goto("/experiments?name=rolls")
        follow(page, "Settings")
        fill(page, Cost="-1")
        press(page, "Save the prices")
        refused(page, "Cost", "0 or more")
        with sb.Experiment.open(server.database, "rolls") as rolls:
            rolls.correct_prices(price=2)  # someone else, meanwhile
        fill(page, Cost="0,5")
        press(page, "Save the prices")
        expect(page.locator("#priced")).to_contain_text("Saved")
        expect(page.get_by_label("Price", exact=True)).to_have_value("2")
        check_layout(page, "settings")

        fill(page, Name="taken")
        press(page, "Rename")
        refused(page, "Name", "taken")
        fill(page, Name=NAME)
        press(page, "Rename")
        expect(page.locator("h1")).to_contain_text(NAME)
        expect(page.locator("#verdict")).to_contain_text(f"is 10, with a mean profit of {10 * (2 - 0.5):g}")

        follow(page, "Settings")
        press(page, "Delete…")
        expect(page.get_by_role("dialog")).to_contain_text("1 decision and 0 imported rounds will be gone")
        page.keyboard.press("Enter")  # a slip keeps it
        expect(page.get_by_role("dialog")).to_be_hidden()
        press(page, "Delete…")
        assert has_no_markup(page)
        check_layout(page, "delete")
        with page.expect_download() as download:
            follow(page, "CSV")
        assert (pd.read_csv(download.value.path())["kind"] == "tell").sum() == 1
        assert sb.Experiment.names(server.database) == [NAME, "taken"]
        press(page, "Delete for good")
        expect(page.locator("#deleted")).to_have_text(f"“{NAME}” is deleted.")
        assert sb.Experiment.names(server.database) == ["taken"]
        page.reload()
        expect(page.locator("#deleted")).to_be_empty()


def test_a_stale_page_does_not_delete_a_namesake_and_one_that_needs_code_can_be_deleted(browser, server):
    class Own(sb.scenarios.Stock):
        pass

    first = sb.Experiment.create(server.database, "rolls", STOCK, "greedy")
    with first, visiting(browser, server.url, PHONE, expected=["409"]) as page:
        page.goto("/experiments/settings?name=rolls")
        first.delete()
        sb.Experiment.create(server.database, "rolls", Own([1, 2], 1, 0.4), "greedy").close()
        press(page, "Delete…")
        press(page, "Delete for good")
        expect(page.get_by_role("dialog")).to_contain_text("another experiment")
        page.goto("/experiments?name=rolls")
        expect(page.locator("main")).to_contain_text("It does not open here")
        press(page, "Delete…")
        press(page, "Delete for good")
        expect(page.locator("main")).to_contain_text("There are none yet")


@WIDTHS
def test_an_experiment_starts_from_a_dropped_history(browser, server, width):
    rows = "".join(f"{day:%F},{19 + day.day % 3},30,5\n" for day in pd.date_range("2024-01-01", periods=60))
    with visiting(browser, server.url, width, expected=["400"]) as page:
        without_figures(page)
        page.goto("/experiments")
        fill(page, Name="rolls", Price="1", Cost="0.4")
        press(page, "Create")
        refused(page, "Levels", "Fill this in")
        drop(page, "<i>past.csv", f"date,rolls,baked,buns\n{rows}")
        press(page, "Create")
        refused(page, "Column of outcomes", "buns")
        assert sb.Experiment.names(server.database) == []
        fill(page, Column_of_outcomes="rolls", Column_of_levels="baked")
        check_layout(page, "history")
        press(page, "Create")
        expect(page.locator("#notice")).to_contain_text("Rows from <i>past.csv: 60.")
        expect(page.locator("#verdict")).to_contain_text("The best action so far is 20")
        follow(page, "Imports")
        for date, count in [("2024-03-01", 0), ("2024-02-29", 1)]:
            fill(page, Date=date)
            press(page, "Find")
            page.wait_for_url(re.compile(date))
            expect(page.locator("tbody tr")).to_have_count(count)
        expect(page.locator("tbody")).to_contain_text("2024-01-01 to 2024-02-29")
        assert has_no_markup(page)
        check_layout(page, "imports")


@WIDTHS
def test_any_decision_is_found_by_date_or_key_and_told(browser, server, width):
    experiment = sb.Experiment.create(server.database, NAME, STOCK, "greedy")
    with experiment, visiting(browser, server.url, width) as page:
        experiment.ask(key=f"order {SCRIPT}")
        experiment.tell(experiment.ask(date="2024-05-01"), 7)
        experiment.ask_many(51)
        without_figures(page)
        page.goto("/experiments")
        page.locator("#experiments a").click()
        follow(page, "Decisions")
        rows = page.locator("tbody tr")
        expect(rows).to_have_count(50)
        follow(page, "Earlier")
        expect(rows).to_have_text([re.compile(rf"^\s*{id} ") for id in (3, 2, 1)])
        assert has_no_markup(page)
        check_layout(page, "decisions")
        fill(page, Date="2024-05-01")
        press(page, "Find")
        expect(rows).to_have_text([re.compile("Units sold: 7")])
        follow(page, "Show all")
        page.get_by_label("Key").fill('order "><')
        press(page, "Find")
        expect(rows).to_have_count(1)
        follow(page, "Tell decision 1")
        fill(page, Units_sold="3")
        press(page, "Record")
        expect(page.locator("#told")).to_have_text("Decision 1 is recorded.")
        for go in (page.go_back, page.reload):
            go()
            expect(page.get_by_label("Key")).to_have_value('order "><')
            expect(rows).to_have_text([re.compile("Units sold: 3")])


@WIDTHS
def test_each_countrys_best_action_is_shown_and_leads_to_its_verdict(browser, server, width):
    leads = {"de": 1, "007": -1, "<i>it": 0}
    feedback = sb.Feedback.full(["x", "<i>y"], 0.1)
    experiment = sb.Experiment.create(server.database, "offers", feedback, "greedy", features=["country", "device"])
    with experiment, visiting(browser, server.url, width) as page:
        for k, country in enumerate([*leads] * 20 + ["lu"]):
            decision = experiment.ask(context={"country": country, "device": ["phone", "desk"][k % 2]})
            experiment.tell(decision, {"x": 0.01 * (country == "<i>it"), "<i>y": leads.get(country, 1)})
        without_figures(page)
        page.goto("/experiments?name=offers")
        table = page.locator("#segments tbody")
        expect(table.locator("a")).to_have_text([*leads, "lu"])
        expect(table.locator(".settled")).to_have_text(["<i>y", "x"])
        expect(table.locator(".badge.good")).to_have_count(2)
        expect(table.locator("tr").last).to_contain_text("Too few answers")
        assert has_no_markup(page)
        check_layout(page, "values")
        follow(page, "007")
        page.wait_for_url(re.compile("context"))
        page.reload()
        expect(page.locator("#verdict")).to_contain_text(re.compile("for country = '007', device = .*, is x"))
        expect(page.locator("#judge").get_by_label("country")).to_have_value('"007"')
        page.go_back()
        expect(page.locator("#verdict")).to_contain_text("on average")
        follow(page, "device")
        expect(table.locator(".badge")).to_have_text(["Partly settled"] * 2)


def test_the_records_say_what_is_not_there(client):
    sb.Experiment.create(client.app.state.settings.database, "x", sb.Feedback.bandit(2), "greedy").close()
    replies = {
        "decisions?name=x": (200, "no decisions yet"),
        "imports?name=x&key=june": (200, "No import matches"),
        "decisions?name=x&date=soon": (400, "soon"),
        "settings?name=x": (200, "Rename"),
        "settings?name=y": (404, "did not work"),
    }
    for path, (status, words) in replies.items():
        reply = client.get(f"/experiments/{path}", headers=HTML)
        assert (reply.status_code, words in reply.text) == (status, True), path
    assert "Correct the prices" not in client.get("/experiments/settings?name=x").text
