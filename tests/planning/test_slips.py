"""Slips that would move or spoil a whole plan are refused at their row; what only resembles them is not."""

import numpy as np
import pandas as pd
import pytest
from sheets import CASES, assert_same_orders, day, noisy, planned, steady, unaided

import sidebandit as sb

CHAIN = noisy(42, shop=["North", "South"], item=["Bun", "Rye"])  # up to 11 February
SINGLE = noisy(42)


def changed(table, rows, **cells):
    table = table.copy()
    for name, value in cells.items():
        table.loc[rows, name] = pd.Timestamp(value) if name == "date" else value
    return table


@pytest.mark.parametrize(
    ("sales", "rows", "date"),
    [
        (CHAIN, 165, "2024-03-11"),
        (CHAIN, 165, "2024-02-17"),
        (CHAIN, 20, "2024-06-01"),
        (CHAIN, [164, 165, 166, 167], "2024-03-11"),
        (SINGLE, 41, "2024-03-11"),
        (SINGLE, 41, "2024-11-02"),
        (SINGLE, 30, "2025-01-31"),
        (SINGLE, 30, "2042-01-31"),
        (SINGLE, 30, "1924-01-31"),
    ],
)
def test_a_mistyped_date(sales, rows, date):
    with pytest.raises(sb.InputError, match=f"Row {np.min(rows) + 1} has the date {date}"):
        planned(changed(sales, rows, date=date))


@pytest.mark.parametrize("date", ["0001-01-01", "9999-12-31"])
def test_a_stand_in_for_no_date(date):
    with pytest.raises(sb.InputError, match=f"Row 4, column 'date' is '{date}'"):
        planned(SINGLE.assign(date=SINGLE["date"].astype(str).mask(SINGLE.index == 3, date)), holidays="FR")


def test_the_last_day_settles_a_late_date():
    late = CASES / "late-date.csv"
    with pytest.raises(sb.InputError, match=r"Row 83 has the date 2025-12-22 for Roll.*Did you mean 2025-11-22"):
        unaided(late)
    assert unaided(late, last_day="23.11.2025")[0]["date"].tolist() == [pd.Timestamp("2025-11-24")] * 2
    assert unaided(late, last_day="2025-12-22")[0]["date"][0] == pd.Timestamp("2025-12-23")


@pytest.mark.parametrize("closed", [2, 9, 16, 45, 200])
@pytest.mark.parametrize("sales", [CHAIN, SINGLE])
def test_the_first_day_after_a_closure_is_no_slip(sales, closed):
    reopened = changed(sales, sales["date"] == day(41), date=day(41 + closed))
    assert planned(reopened)[0]["date"][0] == day(42 + closed)


def test_days_to_come_that_a_formula_fills_with_zeros_are_no_sales():
    dates = pd.date_range(end=pd.Timestamp.today().normalize() + pd.Timedelta(days=20), periods=50)
    assert planned(pd.DataFrame({"date": dates, "sold": [20] * 28 + [0] * 22}))[0]["date"][0] == dates[28]


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize("frequency", ["MS", "ME", "QS"])
def test_monthly_totals_are_no_days(frequency, lines):
    with pytest.raises(sb.InputError, match="months apart, as rows 1 and 2"):
        planned(
            pd.DataFrame({"date": pd.date_range("2021-01-01", periods=9, freq=frequency), "sold": 900}), lines=lines
        )


def test_a_fortnightly_market_is_ordered_for_once_a_fortnight():
    orders = planned(steady(140)[::14], 28)[0]
    assert orders["date"].tolist() == [day(140), day(154)]


def test_a_mistyped_name():
    with pytest.raises(sb.InputError, match="Row 162 has 'Rey', which occurs only there, on a day without 'Rye'"):
        planned(changed(CHAIN, 161, item="Rey"))
    assert "Pie" in set(planned(changed(CHAIN, 165, item="Pie"))[0]["item"])


@pytest.mark.parametrize("prices", [{"price": "price", "cost": "cost"}, {"price": "price"}, {"cost": "cost"}])
def test_swapped_prices(prices):
    with pytest.raises(sb.InputError, match=r"In row 84, .* nothing pays"):
        unaided(CASES / "swapped-prices.csv", **prices)
    with pytest.raises(sb.InputError, match="nothing pays"):
        sb.backtest(CASES / "swapped-prices.csv", sb.scenarios.Stock(**{"price": 1, "cost": 0.4} | prices))


@pytest.mark.parametrize("price", [0.3, 100])
def test_one_odd_price_in_the_last_row_is_passed_over(price):
    orders, notes = planned(changed(CHAIN.assign(price=1.0), 167, price=price), price="price")
    assert_same_orders(orders, planned(CHAIN)[0])
    assert "row 168" in notes


@pytest.mark.parametrize("title", ["store", "Filiale", "where"])
def test_the_future_may_title_the_shop_otherwise(title):
    orders = planned(CHAIN, 1, {"date": [day(42)], title: "North", "Geschlossen": "ja"})[0]
    assert set(orders["shop"]) == {"South"}


@pytest.mark.parametrize(
    ("future", "message"),
    [
        ({"shop": "Nort", "item": "Rye", "closed": 1}, "Row 1 names Nort / Rye, .* Did you mean 'North'"),
        ({"shop": "North", "item": "Rey", "preorders": 9}, "Did you mean 'Rye'.* If it is new, say yes"),
        ({"shop": "North", "item": "Pie", "closed": 1}, "names North / Pie, which the sales do not"),
        ({"store": "Nort", "closed": 1}, "Did you mean 'North'"),
        ({"date": [day(11)], "shop": "North", "item": "Rye", "preorders": 5}, "past.* Did you mean 2024-02-12"),
        ({"date": [day(11)], "closed": 1}, "a closure on 2024-01-12, which is past and sold"),
        ({"date": [day(42), day(43), day(44), day(45), day(46), None], "closed": 1}, "Row 6, .* Give the row its date"),
        ({"closd": 1}, "Did you mean 'closed'"),
        ({"zu": "x"}, "'zu' would have no effect"),
        ({"status": "closed"}, "speaks of closures"),
        ({"until": day(44), "closed": 1}, "look like a period"),
        ({"promo": "poster"}, "Did you mean 'promotion'"),
        ({"promotion": "postr"}, "Row 1 has 'postr' .* Did you mean 'poster'"),
    ],
)
def test_a_slip_in_the_future(future, message):
    sales = CHAIN.assign(promotion=np.where(CHAIN["date"].dt.day % 5, "", "poster"))
    with pytest.raises(sb.InputError, match=message):
        planned(sales, 1, {"date": [day(42)]} | future, features=["promotion"])


def test_all_slips_of_a_future_are_named_at_once():
    with pytest.raises(sb.InputError, match=r"Row 2 names Nort / Rye.*Row 3 has a pre-order of 80 on 2025-10-24"):
        unaided(CASES / "chain.csv", future=CASES / "future-typo.csv")


def test_one_shops_closure_does_not_close_the_sum_of_all():
    with pytest.raises(sb.InputError, match="the sales are not split by"):
        planned(CHAIN, 1, {"date": [day(42)], "shop": "North", "closed": 1}, by=["item"], lines=True)
    only = planned(SINGLE.assign(shop="North"), 1, {"date": [day(42)], "shop": "North", "closed": 1}, by=[])[0]
    assert only["date"][0] == day(43)


def test_a_future_may_be_empty(tmp_path):
    (tmp_path / "future.csv").write_text("date,shop,item,closed,preorders\n")
    assert_same_orders(unaided(CHAIN, future=tmp_path / "future.csv")[0], planned(CHAIN)[0])


def test_a_calendar_may_keep_its_old_rows():
    future = {"date": [day(3), day(30), day(42)], "closed": [1, None, None], "preorders": [None, 5, 8]}
    sales = SINGLE.drop(index=3)
    assert planned(sales, 1, future)[0]["level"][0] == planned(sales)[0]["level"][0] + 8


def test_a_plan_may_start_months_after_the_sales():
    planner = sb.Planner(sb.scenarios.Stock(price=1, cost=0.4), "sold")
    planner.observe(CASES / "summer-kiosk.csv")
    orders = planner.plan(days=7, start="2025-05-01")
    assert orders["date"].tolist() == list(pd.date_range("2025-05-01", periods=7))
    assert orders["expected_demand"].mean() == pytest.approx(40, rel=0.25)  # as in the three Mays before
    with pytest.raises(sb.InputError, match="the sales reach 2024-09-30"):
        planner.plan(start="2024-05-01")


def test_out_of_season_the_future_says_when_it_starts():
    future = pd.DataFrame({"date": ["2025-05-01"], "open": "yes"})
    assert unaided(CASES / "summer-kiosk.csv", future=future)[0]["date"][0] == pd.Timestamp("2025-05-01")
    assert "no sales between 2023-09-30 and 2024-05-01" in unaided(CASES / "summer-kiosk.csv")[1]


@pytest.mark.parametrize("place", ["DE-Augsburg", "de-augsburg"])
def test_a_region_with_a_name(place):
    sales = steady(220)  # up to the eve of Augsburg's Peace Festival
    assert "Peace" in planned(sales, holidays=place)[0]["reason"][0]
