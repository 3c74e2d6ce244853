"""What is known of the days to come."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sheets import day, levels, planned, steady

import sidebandit as sb

CHAIN = steady(shop=["North", "South"], item=["Bun", "Rye"])  # its last day is Sunday, number 55
NO_SUNDAYS = CHAIN[CHAIN["date"].dt.day_of_week != 6]


def near(value):
    return pytest.approx(value, abs=1, rel=0.15)


def with_offers(on, off):
    is_on = np.random.default_rng(0).random(182) < 0.25
    return steady(182, 40 + 40 * is_on).assign(offer=[on if each else off for each in is_on])


@pytest.mark.parametrize(
    ("on", "off"),
    [
        (1, 0),
        (True, False),
        (True, None),
        (1, None),
        ("Yes", "no"),
        ("x", ""),
        ("poster", "none"),
        ("poster", None),
        (30, 0),
    ],
)
def test_a_feature_however_it_is_written(on, off):
    future = {"date": [day(182), day(183)], "offer": [on, off]}
    orders = planned(with_offers(on, off), 2, future, features=["offer"])[0]
    assert orders["level"].tolist() == [near(80), near(40)]
    assert "offer" in orders["reason"][0]


def test_a_flag_may_be_written_another_way_in_the_future():
    orders = planned(with_offers(1, 0), 1, {"date": [day(182)], "OFFER": "yes"}, features=["offer"])[0]
    assert orders["level"][0] == near(80)


@pytest.mark.parametrize(("on", "off"), [("poster", None), (30, 20)])
def test_an_unseen_label_is_named_and_has_no_effect(on, off):
    sales = with_offers(on, off)
    orders, notes = planned(sales, 1, {"date": [day(182)], "offer": "radio"}, features=["offer"])
    assert_frame_equal(orders, planned(sales, features=["offer"])[0])
    assert "without effect: 'offer: radio'" in notes


def test_days_without_features_are_named():
    sales, future = with_offers(1, 0), {"date": [day(182)], "offer": 1, "mood": "fine"}
    assert "No value of offer" in planned(sales, features=["offer"])[1]
    notes = planned(sales, 2, future, features=["offer"])[1]
    assert "no row for 2024-07-02" in notes
    assert "not used: mood." in notes
    assert "no row for 2024-07-01" in planned(sales, 1, future | {"date": [day(3)]}, features=["offer"])[1]


@pytest.mark.parametrize("closure", [{"closed": "x"}, {"Open": "no"}])
def test_a_closure_of_all_moves_the_plan_to_the_next_open_day(closure):
    orders, notes = planned(CHAIN, 1, {"date": [day(56), day(57)]} | closure)
    assert orders["date"].tolist() == [day(58)] * 4
    assert "Closed, so no order: 2024-02-26, 2024-02-27." in notes
    assert "no row" not in notes


@pytest.mark.parametrize(
    "closures", [{"shop": ["south"], "closed": [1]}, {"shop": ["North", None], "closed": ["no", "yes"]}]
)
def test_one_shop_closes(closures):
    orders, notes = planned(CHAIN, 1, {"date": day(56)} | closures)
    assert set(levels(orders)) == {(56, "North", "Bun"), (56, "North", "Rye")}
    assert "2024-02-26 (South)" in notes


def test_only_open_opens_a_day_that_is_usually_closed():
    sales = NO_SUNDAYS[(NO_SUNDAYS["item"] == "Bun") | (NO_SUNDAYS["date"] < day(28))]
    assert set(planned(sales, 1, {"date": [day(55)], "closed": 0})[0]["date"]) == {day(56)}
    assert set(levels(planned(sales, 1, {"date": [day(55)], "shop": "North", "open": 1})[0])) == {(55, "North", "Bun")}


def test_a_product_comes_back_when_it_is_named_as_open():
    sales = CHAIN[(CHAIN["item"] == "Bun") | (CHAIN["date"] < day(28))]
    orders = planned(sales, 2, {"date": [day(56)], "shop": "North", "item": "Rye", "open": "yes"})[0]
    assert {key for key in levels(orders) if "Rye" in key} == {(56, "North", "Rye"), (57, "North", "Rye")}


def test_pre_orders_add_up_and_come_on_top():
    future = {"date": day(56), "shop": "North", "item": "Rye", "Pre-orders": [30, 12]}
    orders, usual = planned(CHAIN, 1, future)[0], planned(CHAIN)[0]
    for column, more in {"level": 42, "expected_demand": 42, "demand_low": 42, "expected_waste": 0}.items():
        assert (orders[column] - usual[column]).tolist() == pytest.approx([0, more, 0, 0])
    assert orders["reason"][1] == "Monday; 42 pre-ordered"


@pytest.mark.parametrize(("date", "item"), [(55, "Rye"), (56, "Wedding cake")])
def test_what_is_not_on_sale_gets_only_its_pre_orders(date, item):
    future = {"date": [day(date)], "shop": "North", "item": item, "preorders": 10}
    orders = planned(NO_SUNDAYS, 1, future, step=6)[0].set_index(["shop", "item"])
    found = orders.loc["North", item]
    assert found[["level", "expected_demand", "expected_waste", "sell_out_chance"]].tolist() == [12, 10, 2, 0]
    assert found["reason"].endswith("; only the 10 pre-ordered")


def test_a_pre_order_names_its_series_and_is_not_lost_in_silence():
    with pytest.raises(sb.InputError, match=r"fits several series\. Give its shop, item"):
        planned(CHAIN, 1, {"date": [day(56)], "item": "Rye", "preorders": 10})
    future = {"date": [day(56)], "shop": "North", "item": "Rye", "preorders": 10, "closed": 1}
    with pytest.raises(sb.InputError, match="Row 1 has a pre-order for a day that is marked closed"):
        planned(CHAIN, 1, future)


def test_a_new_product_is_ordered_from_its_first_day_on():
    orders, notes = planned(NO_SUNDAYS, 8, {"date": [day(60)], "shop": "North", "item": "Pie"})
    pies = orders[orders["item"] == "Pie"]
    assert levels(pies) == {(date, "North", "Pie"): pytest.approx(24, abs=8) for date in (60, 61, 63)}
    assert "new" in pies["reason"].iloc[0]
    assert "taken as new: North / Pie." in notes


def test_an_unknown_shop_is_refused():
    with pytest.raises(sb.InputError, match="names Nroth"):
        planned(CHAIN, 1, {"date": [day(56)], "shop": "Nroth", "closed": 1})


def test_a_days_price_holds_for_that_day():
    orders = planned(steady().assign(price=1.0), 2, {"date": [day(56)], "price": 0.3}, price="price")[0]
    assert orders["level"].tolist() == [0, near(20)]


def test_asked_rows_may_be_closed_or_pre_ordered():
    (planner := sb.Planner(sb.scenarios.Stock(price=1, cost=0.4), "sold")).observe(steady())
    rows = pd.DataFrame({"date": [day(56), day(57)], "closed": [True, False], "preorders": [0, 100]})
    assert planner.plan(rows)["level"].tolist() == [0, pytest.approx(120, abs=1)]
