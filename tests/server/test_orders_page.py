"""The page for orders, in a real browser."""

import csv
import json
import os
import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from server.browser import DESKTOP, PHONE, check_layout, drop, serving, visiting
from support import ROOT

import sidebandit as sb
from sidebandit.cli import app as commands

FEATURES = "holiday,holiday_soon,school_holiday,promotion"
MARKUP = "<img src=x onerror=alert(1)>"
WIDE = [("Rye", "20"), ("Roll", "60"), ('"Tip, ""cash"""', "9")]
BROKEN_WORDS = """(name) => [...name.textContent.matchAll(/\\S+/g)].filter(({ 0: word, index }) => {
    const range = new Range();
    range.setStart(name.firstChild, index);
    range.setEnd(name.firstChild, index + word.length);
    return range.getClientRects().length > 1;
}).map(([word]) => word)"""


def printed(capsys, path, options):
    commands(["plan", str(path), *options.split(), "--json"], standalone_mode=False)
    return json.loads(capsys.readouterr().out)["orders"]


def levels(page):
    return [int(text.replace(",", "")) for text in page.locator("td.level").all_text_contents()]


def get_orders(page):
    page.get_by_role("button", name="Get the orders").click()


def open_page(page):
    """Without the backtest, which takes longer than the plan."""
    page.route("**/orders/backtest", lambda route: route.fulfill(body='{"result": {"verdict": [], "details": ""}}\n'))
    page.goto("/")


def fill(page, texts):
    for label, text in texts.items():
        page.get_by_label(label, exact=True).fill(text)


def steady(amounts, days=14):
    """A sheet in which each item sells the same every day."""
    rows = (f"{day:%F},{item},{sold}" for day in pd.date_range("2024-03-01", periods=days) for item, sold in amounts)
    return "\n".join(["date,item,sold", *rows])


def expect_orders(page, names):
    expect(page.locator("#orders button")).to_have_text(names)
    expect(page.locator("#results")).to_be_visible()


def at_each_width(page):
    for width in (PHONE, DESKTOP):
        page.set_viewport_size(page.viewport_size | {"width": width})
        yield


def test_the_sample_gives_the_commands_orders(browser, server, tmp_path, capsys):
    options = f"--column demand --by store,product --price 1 --cost 0.4 --features {FEATURES}"
    header, *rows = (ROOT / "src/sidebandit/data/bakery.csv").read_text().splitlines()
    (path := tmp_path / "bakery.csv").write_text("\n".join([header, *rows[-360:]]))  # a year takes too long
    orders = printed(capsys, path, options)
    with visiting(browser, server.url) as page:
        page.goto("/")
        for _ in at_each_width(page):
            check_layout(page, "orders-start")
        page.get_by_role("button", name="Try the sample").press("Enter")
        expect(page.locator("#chosen")).to_have_text(f"bakery.csv · {len(rows):,} rows")
        expect(page.locator("#first-rows tbody tr").first.locator("td")).to_have_text(rows[0].split(","))
        page.get_by_label("Choose a file").set_input_files(path)
        expect(page.locator("#chosen")).to_have_text("bakery.csv · 360 rows")
        for _ in at_each_width(page):
            check_layout(page, "orders-columns")
        page.get_by_label("Cost", exact=True).press("Enter")
        expect(page.locator("#headline")).to_be_focused()
        assert levels(page) == [order["level"] for order in orders]
        assert page.locator("td.why").all_text_contents() == [order["reason"] for order in orders]
        expect(page.locator("#verdict")).to_contain_text("the spreadsheet rule")
        page.get_by_text("See the figures").click()
        assert "--" not in page.locator("main").inner_text()

        for _ in at_each_width(page):
            expect(page.locator("#orders svg")).to_have_css("height", re.compile(r"^1[5-9]\d\b"))  # drawn anew
            check_layout(page, "orders-sheet")
            page.get_by_label("Filter by store").select_option("17")
            page.get_by_label("Filter by product").select_option("109")
            assert levels(page) == [one["level"] for one in orders if (one["store"], one["product"]) == ("17", "109")]
            assert page.locator("#orders rect title").last.text_content().endswith("31 Mar: 47")  # the file's last row
            with page.expect_download() as saved:
                page.get_by_role("button", name="Download CSV").click()
            with saved.value.path().open(encoding="utf-8-sig") as sheet:
                assert [int(row["level"]) for row in csv.DictReader(sheet)] == [order["level"] for order in orders]
            for column in ("store", "product"):
                page.get_by_label(f"Filter by {column}").select_option(label="All")


def test_a_bad_file_is_mended_and_a_long_sheet_is_paged(browser, tmp_path):
    def sales(days, slip="20"):
        names = [MARKUP, *(f"roll {number}" for number in range(1, 300))]
        rows = [f"{day:%d/%m/%Y},{name},20,4" for day in pd.date_range("2024-03-01", periods=days) for name in names]
        return "\n".join(['day,"item, size",sold,left over', rows[0].replace(",20,", f",{slip},"), *rows[1:]])

    with serving(tmp_path / "shop.db") as server, visiting(browser, server.url, PHONE) as page:
        page.goto("/")
        drop(page, "<b>march.csv", "")
        expect(page.locator("#file-error")).to_contain_text("<b>march.csv: The file is empty")
        page.get_by_label("Choose a file").set_input_files(
            {"name": "march.csv", "mimeType": "text/csv", "buffer": sales(10, slip="lots").encode()}
        )
        page.get_by_label("Price", exact=True).fill("2,500")
        page.get_by_label("Cost", exact=True).fill("1")
        page.get_by_label("Batch size").fill("7")
        get_orders(page)
        expect(page.locator("#price-error")).to_contain_text("This is 2,500, which could be 2500 or 2.5.")
        expect(page.get_by_label("Price", exact=True)).to_be_focused()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type("2,50 €\n")
        expect(page.locator("#date_order-error")).to_contain_text("to “Month first")
        check_layout(page, "orders-error")
        page.get_by_label("Order of dates").select_option("dmy")
        get_orders(page)
        expect(page.locator("#file-error")).to_contain_text("march.csv: Row 2, column 'sold' is 'lots'")
        drop(page, "march.csv", sales(10))
        get_orders(page)
        expect(page.locator("#headline")).to_contain_text("300 orders for Monday 11 March 2024")
        expect(page.locator("#verdict")).to_contain_text("longer history")
        assert levels(page) == [21] * 50  # the batch that is nearest to a steady 20
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#count")).to_contain_text("51–100 of 300")
        page.get_by_label("Filter by item, size").fill("<IMG")
        expect(page.locator("#orders button")).to_have_text([re.compile(re.escape(MARKUP))])
        assert page.locator("main img").count() == 0
        check_layout(page, "orders-again")


def test_the_coming_days_go_to_their_field_and_are_read_anew(browser, server, tmp_path):
    name = "Käsekuchen mit Sahne"
    with visiting(browser, server.url, PHONE) as page:
        open_page(page)
        drop(page, "sales.csv", steady([("Rye", 20), ("Roll", 60)]))
        fill(page, {"Price": "1", "Cost": "0,45"})
        page.get_by_text("Promotions, closures").click()
        (future := tmp_path / "coming.csv").write_text("date,item\n2024-03-15,Stollen\n")
        page.get_by_label("Coming days").set_input_files(future)
        get_orders(page)
        expect_orders(page, ["Roll", "Rye", "Stollen"])

        future.write_text(f"date,item,preorders\n2024-03-15,{name},500\n", "utf-8")
        os.utime(future, (0, 1e9))
        get_orders(page)
        expect(page.locator("#future-error")).to_have_text(
            "coming.csv has changed since you chose it. Choose it again."
        )
        assert page.get_by_label("Coming days").input_value() == ""  # else a browser sees no change in the same name
        page.get_by_label("Coming days").set_input_files(future)
        get_orders(page)
        expect_orders(page, [name, "Roll", "Rye"])
        assert levels(page)[0] >= 500
        page.locator("td.why div").first.evaluate("why => why.append('; selling more lately'.repeat(20))")
        assert page.locator("#orders button").first.evaluate(BROKEN_WORDS) == []
        check_layout(page, "orders-coming")

        drop(page, "tags.csv", "date,item,tag\n2024-03-15,Rye,9.5\n", onto="#submit")
        expect(page.locator("#future-name")).to_have_text("tags.csv")
        expect(page.locator("#chosen")).to_contain_text("sales.csv")
        get_orders(page)
        page.get_by_role("button", name="Ignore “tag”").click()
        expect_orders(page, ["Roll", "Rye"])


def test_one_businesss_prices_never_reach_anothers_orders_unseen(browser, server):
    with visiting(browser, server.url) as page:
        open_page(page)
        drop(page, "anna.csv", steady([("Rye", 20), ("Roll", 40)]))
        fill(page, {"Price": "3", "Cost": "1"})
        get_orders(page)
        expect(page.locator("#summary")).to_have_text("Settings: price 3, cost 1")
        drop(page, "ben.csv", steady([("Rye", 50), ("Roll", 100)]))
        expect(page.get_by_label("Price", exact=True)).to_be_visible()
        page.reload()
        drop(page, "anna.csv", steady([("Rye", 20), ("Roll", 40)]))
        expect(page.locator("#chosen")).to_contain_text("anna.csv · 28 rows")
        expect(page.get_by_label("Price", exact=True)).to_have_value("")
    assert sb.Shop.names(server.database) == []


def test_a_wide_sheet_is_planned_from_a_later_day_without_some_rows(browser, server):
    days = pd.date_range("2024-03-01", periods=14)
    rows = [["item", *days.strftime("%F")], *([item] + [sold] * 14 for item, sold in WIDE)]
    with visiting(browser, server.url, PHONE) as page:
        open_page(page)
        drop(page, "wide.csv", "\n".join(map(",".join, rows)))
        fill(page, {"Price": "1", "Cost": "0.5"})
        page.get_by_text("Leave out rows or columns").click()
        page.get_by_label("Leave out rows whose column").select_option("item")
        page.get_by_label("Has the value").first.fill('Tip, "cash"')
        page.get_by_text("More options").click()
        page.get_by_label("First day to plan").fill("2024-03-20")
        check_layout(page, "orders-wide")
        get_orders(page)
        expect_orders(page, ["Roll", "Rye"])
        expect(page.locator("#headline")).to_contain_text("20 March 2024")
        assert levels(page) == pytest.approx([60, 20], abs=1)


def test_a_fault_of_the_server_is_not_called_a_lost_connection(browser, server, monkeypatch):
    async def fail(*arguments, **options):
        raise RuntimeError("a bug")

    monkeypatch.setattr("sidebandit.server.background.run", fail)
    with visiting(browser, server.url, expected=["502", "ERR_FAILED", "SyntaxError"]) as page:
        page.goto("/")
        for reply, words in [
            (lambda route: route.continue_(), "a fault of its own"),
            (lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), "The server failed (error 502)"),
            (lambda route: route.fulfill(body='{"result": NaN}\n'), "could not be shown"),
            (lambda route: route.abort(), "The server did not answer"),
        ]:
            page.route("**/orders/preview", reply, times=1)
            drop(page, "sales.csv", "date,sold")
            expect(page.locator("#form-error")).to_contain_text(words)


def test_a_login_ends_with_its_logout(browser, tmp_path):
    token = "a-long-token-for-this-test-only"
    with serving(tmp_path / "shop.db", token) as server, visiting(browser, server.url, expected=["401"]) as page:
        page.goto("/")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_url(f"{server.url}/")
        drop(page, "sales.pdf", "%PDF-1.7\n")
        expect(page.locator("#file-error")).to_contain_text("a PDF")
        cookies = page.context.cookies()
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        page.context.add_cookies(cookies)
        page.goto("/")
        expect(page.get_by_label("Token")).to_be_visible()
