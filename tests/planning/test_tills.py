"""A till's lines give the orders of the daily sheet that they add up to."""

import numpy as np
import pandas as pd
import pytest
from sheets import CASES, assert_same_orders, day, lines_of, noisy, planned, refused, unaided

import sidebandit as sb

DAILY = noisy(21, item=["Bun", "Rye"])
LINES = lines_of(DAILY).assign(qty=1, amount=2.5)
SOME = LINES[LINES.index % 7 == 3]
ORDERS = planned(DAILY)[0]
STOCK = sb.scenarios.Stock(price=1, cost=0.4)


def plus(*parts, **usual):
    return pd.concat([LINES.assign(**usual), *parts]).sort_values("date", kind="stable")


@pytest.mark.parametrize(
    "lines",
    [
        LINES,
        plus(SOME.assign(Type="Sale"), SOME.assign(Type="Refund"), Type="Sale"),
        plus(SOME.assign(Art="Verkauf"), SOME.assign(Art="Retoure", qty=-1, amount=-2.5), Art="Verkauf"),
        plus(SOME, SOME.assign(amount=-2.5)),
        plus(SOME, SOME.assign(amount=-2.5)).drop(columns="qty"),
        plus(SOME.assign(amount=-0.5)),  # discounts
        plus(SOME.assign(Status="Voided"), Status="Completed"),
        plus(SOME.assign(Status="refunded"), Status="paid"),
        plus(SOME.assign(Void="yes"), Void="no"),
        plus(SOME.assign(**{"Void reason": "Mistake"})),
        plus(SOME.assign(Storno=0), SOME.assign(Storno=1, qty=-1), Storno=0),
        plus(SOME.assign(Storno=1), SOME.assign(Storno=1, qty=-1), Storno=0),
        plus(SOME.assign(is_refund=False), SOME.assign(is_refund=True), is_refund=False),
        plus(SOME.assign(**{"Qty refunded": 1}), **{"Qty refunded": 0}),
        plus(SOME.assign(item=None)),  # tips
        LINES.assign(Customer=np.where(LINES.index % 3, "Return", "New")),
        LINES.assign(day=LINES["date"].dt.normalize()),
        LINES.assign(time=LINES["date"].dt.strftime("%I:%M %p"), date=LINES["date"].dt.normalize()),
        LINES.rename(columns={"item": "Bezeichnung", "qty": "Menge"}),
    ],
)
def test_refunds_and_voids_however_they_are_marked(lines):
    assert_same_orders(unaided(lines)[0], ORDERS)


@pytest.mark.parametrize(
    ("name", "levels"),
    [("refund-type", [8, 4]), ("refund-amount", [8, 4]), ("description", [10, 5]), ("date-and-time", [3])],
)
def test_files_of_real_tills(name, levels):
    assert unaided(CASES / f"{name}.csv")[0]["level"].tolist() == levels


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (LINES.rename(columns={"item": "Tuote"}), "added up over 'Tuote', which has"),
        (LINES.drop(columns="qty").assign(kpl=1 + (LINES.index % 4 == 1)), "Row 2, column 'kpl' is '2'. If it holds"),
        (plus(SOME.assign(amount=-2.5)).rename(columns={"amount": "hinta"}), "the negative of other lines"),
        (LINES.assign(Refunds=np.where(LINES.index == 8, 2.5, 0)), "Row 9, .* how many units came back is unclear"),
        (plus(LINES[LINES["date"].between(day(6), day(8))]), "Each line of 2024-01-07 is there twice"),
        (LINES.assign(qty=np.where(LINES.index % 2, 2, np.nan)), "If that means one unit, write 1"),
    ],
)
def test_what_cannot_be_told_is_asked(lines, message):
    with pytest.raises(sb.InputError, match=message):
        unaided(lines, lines=True)


def test_rows_are_left_out_by_a_columns_value():
    lines = plus(SOME.assign(Type="Tip", qty="n.a."), SOME.assign(Type="Gift card, paper"), Type="Sale")
    orders, notes = unaided(lines, exclude=['type=tip,"Gift card, paper"', "Type=Deposit"])
    assert_same_orders(orders, ORDERS)
    assert f"Skipped {2 * len(SOME)} rows" in notes
    planner = sb.Planner(STOCK, "qty", by="item", lines=True, exclude={"Type": ["Tip", "Gift card, paper"]})
    with pytest.warns(UserWarning, match="Skipped"):
        planner.observe(lines)
    assert_same_orders(planner.plan(), ORDERS)
    with pytest.raises(sb.InputError, match=r"No row has 'Tips' for 'Type'. Did you mean 'Tip'"):
        unaided(lines, exclude=["Type=Tips"])


@pytest.mark.parametrize("title", ["Gross Sales", "price"])
def test_a_lines_total_is_no_unit_price(title):
    lines = pd.read_csv(CASES / "line-total.csv").rename(columns={"Gross Sales": title})
    expected = unaided(lines, lines=True, price=3, cost=2)[0]
    assert_same_orders(unaided(lines, lines=True, price=title, cost=2)[0], expected)
    assert_same_orders(unaided(lines.assign(**{title: 3}), lines=True, price=title, cost=2)[0], expected)


def test_a_days_revenue_is_no_unit_price():
    assert_same_orders(planned(DAILY.assign(revenue=DAILY["sold"]), price="revenue")[0], ORDERS)


BAR = pd.read_csv(CASES / "after-midnight.csv", parse_dates=["time"])
NIGHTS = BAR.groupby((BAR["time"] - pd.Timedelta(hours=6)).dt.normalize())["qty"].sum()


def in_utc(zone):
    return BAR.assign(time=BAR["time"].dt.tz_localize(zone).dt.tz_convert("UTC"))


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (BAR, {}),
        (BAR, {"day_ends": "4am"}),
        (in_utc("UTC"), {}),
        (in_utc("Europe/Berlin"), {}),
        (in_utc("America/Chicago"), {"timezone": "america/chicago"}),
        (BAR.assign(date=BAR["time"].dt.normalize(), time=BAR["time"].dt.strftime("%H:%M")), {}),
        (BAR.assign(date=(BAR["time"] - pd.Timedelta(hours=6)).dt.normalize(), time=BAR["time"].dt.time), {}),
        (BAR.assign(date=(BAR["time"] - pd.Timedelta(hours=6)).dt.normalize()), {}),
    ],
)
def test_a_night_is_one_business_day(lines, options):
    orders = unaided(lines, 7, **options)[0]
    assert orders["date"].dt.day_name().tolist() == ["Friday", "Saturday"]
    assert_same_orders(orders, unaided(NIGHTS.to_frame(), 7)[0])


def test_the_user_may_keep_calendar_days():
    assert len(unaided(BAR, 7, day_ends="00:00")[0]) == 3


def test_each_shop_has_its_own_night():
    bakery = BAR.assign(time=BAR["time"].dt.normalize() + pd.to_timedelta(BAR.index % 7 + 1, unit="h"))
    orders = unaided(pd.concat([BAR.assign(shop="Bar"), bakery.assign(shop="Bakery")]), 7)[0]
    assert orders.groupby("shop").size().to_dict() == {"Bakery": 3, "Bar": 2}


@pytest.mark.parametrize(
    "sales", [in_utc("America/Chicago"), DAILY.assign(date=DAILY["date"].dt.tz_localize("CET").dt.tz_convert("UTC"))]
)
def test_times_in_utc_that_hide_the_date_need_a_zone(sales):
    with refused("Give its --timezone"):
        unaided(sales)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_end_of_a_night_does_not_replace_its_evening():
    planner, midnight = sb.Planner(STOCK, "qty", lines=True), "2024-05-25"
    planner.observe(BAR[BAR["time"] < midnight])
    with pytest.raises(sb.InputError, match="within the business day 2024-05-24"):
        planner.observe(BAR[BAR["time"] >= midnight])


@pytest.mark.parametrize("kind", ["times", "dates", "daily"])
def test_an_unfinished_last_day_teaches_nothing(kind):
    daily = noisy(42, mean=50, item=["Bun", "Rye"])
    lines = lines_of(daily)
    lines = lines[lines["date"] < day(41) + pd.Timedelta(hours=16 if kind == "times" else 13)]
    dated = lines.assign(date=lines["date"].dt.normalize())
    sheet = {"times": lines, "dates": dated, "daily": dated.value_counts().rename("sold").reset_index()}[kind]
    orders, notes = unaided(sheet, 7, lines=kind != "daily")
    expected = planned(daily[:-2], 7, start="2024-02-12")[0]
    assert "2024-02-11, may not be complete" in notes
    assert orders["expected_demand"].tolist() == pytest.approx(expected["expected_demand"].tolist(), rel=1e-3)
    confirmed = unaided(sheet, 7, lines=kind != "daily", last_day="2024-02-11")[0]
    assert confirmed["expected_demand"].sum() < orders["expected_demand"].sum()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_slow_day_counts_once_the_next_is_in():
    daily = noisy(30, mean=100)
    daily.loc[28, "sold"] = 40
    planner = sb.Planner(STOCK, "sold")
    planner.observe(daily[:29])
    planner.observe(daily[29:])
    assert_same_orders(planner.plan(), planned(daily)[0])
