"""Stock that keeps, through the API and on the page."""

import io

import openpyxl
import pandas as pd
from playwright.sync_api import expect
from server.browser import check_layout, drop, visiting
from server.test_orders_page import at_each_width, fill, get_orders, levels, open_page

# Each Monday and Thursday brings what lasts until the next, at 10 a day. It ends on a Sunday, with 20 to spare.
DAYS = pd.DataFrame({"date": pd.date_range("2024-01-01", "2024-02-25"), "item": "milk", "sold": 10})
DAYS["delivered"] = DAYS["date"].dt.day_of_week.map({0: 30, 3: 40}).fillna(0).astype(int)
DAYS["left"] = 20 + (DAYS["delivered"] - DAYS["sold"]).cumsum()
SALES = DAYS.to_csv(index=False)
TERMS = {"lead_time": "2", "shelf_life": "keeps", "delivery_days": "Mon,Thu", "holding": "0.01"}


def test_the_api_says_when_to_order_and_projects_the_stock(client):
    files = {"file": ("sales.csv", SALES), "future": ("coming.csv", "date,item,delivered\n2024-02-26,milk,30")}
    fields = {"by": "item", "delivered": "delivered", "left_over": "left", "price": 1, "cost": 0.4, **TERMS}
    reply = client.post("/api/plan", data=fields, files=files).json()
    (order,) = reply["orders"]
    expected = {"order_by": "2024-02-26", "date": "2024-02-29", "lasts_until": "2024-03-03", "on_shelf": 20}
    assert order.items() >= (expected | {"on_order": 30}).items()
    stock = pd.DataFrame(reply["stock"])
    assert stock["arriving"].tolist() == [30, 0, 0, order["level"], 0, 0, 0]
    assert (stock["stock"] - (20 + (stock["arriving"] - 10).cumsum())).abs().max() < 3

    book = client.post("/api/plan", data=fields | {"format": "xlsx"}, files=files).content
    row = dict(zip(*openpyxl.load_workbook(io.BytesIO(book))["Orders"].values, strict=True))
    assert (f"{row['order by']:%F}", f"{row['lasts until']:%F}", row["on order"]) == ("2024-02-26", "2024-03-03", 30)


def test_the_page_asks_what_is_on_order_and_draws_the_stock(browser, server):
    with visiting(browser, server.url) as page:
        open_page(page)
        drop(page, "sales.csv", SALES)
        fill(page, {"Price": "1", "Cost": "0.4"})
        page.get_by_label("Product", exact=True).select_option("item")
        page.locator("#shelf").evaluate("section => section.open = true")
        page.get_by_label("Delivered", exact=True).select_option("delivered")
        fill(page, {"Lead time": "-2", "Shelf life": "keeps", "Delivery days": "Mon,Thu", "Cost of keeping": "0,01"})
        get_orders(page)
        expect(page.locator("#lead_time-error")).to_contain_text("“Lead time” is")
        fill(page, {"Lead time": "2"})
        get_orders(page)
        expect(page.locator("#deliveries-error")).not_to_be_empty()
        page.get_by_label("Nothing is on order").check()
        get_orders(page)
        expect(page.locator("#headline")).to_be_focused()
        (without,) = levels(page)

        page.get_by_label("Nothing is on order").uncheck()
        row = page.locator(".delivery").first
        row.get_by_label("item").select_option("milk")
        row.get_by_label("Arrives on").fill("2024-02-26")
        row.get_by_label("Amount").fill("30")
        get_orders(page)
        expect(page.locator("td.why")).to_contain_text("30 on the way")
        expect(page.locator("td.why")).to_contain_text("Order by Mon 26 Feb, for Thu 29 Feb")
        (level,) = levels(page)
        assert 15 < without - level < 25  # the 30 cover a day that would have gone short, and leave 20
        for _ in at_each_width(page):
            bars = page.get_by_role("img", name="Projected stock").locator("rect title")
            expect(bars).to_have_text(["Mon 26 Feb: 30 arrive", f"Thu 29 Feb: {level} arrive"])
            check_layout(page, "orders-stock")
