"""Sheets as shops keep them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.stats import poisson
from sheets import CASES, day, levels, noisy, planned, refused, steady

import sidebandit as sb

STOCK = sb.scenarios.Stock(price=1, cost=0.4)
SHOPS, ITEMS = ["North", "South"], ["Bun", "Rye"]


def near(value):
    return pytest.approx(value, abs=1, rel=0.1)


def test_stock_left_overs_and_flags_say_the_same():
    demand = noisy(140, mean=30)
    sales = demand.assign(baked=[20, 45] * 70, sold=np.minimum(demand["sold"], [20, 45] * 70))
    sales["left"] = sales["baked"] - sales["sold"]
    sales["gone"] = np.where(sales["left"] == 0, "yes", "")
    orders, notes = planned(sales, 7, stocked="baked")
    assert (orders["level"].mean(), notes) == (near(planned(demand, 7)[0]["level"].mean()), "")
    assert orders["level"].mean() > 1.15 * planned(sales[["date", "sold"]], 7)[0]["level"].mean()
    assert "sold out" in orders["reason"][0]
    assert_frame_equal(planned(sales, 7, left_over="left")[0], orders)
    assert_frame_equal(planned(sales, 7, sold_out="gone")[0], orders)
    assert_frame_equal(
        planned(sales.assign(baked=sales["baked"].where(sales["left"] == 0)), 7, stocked="baked")[0], orders
    )


def test_more_sold_than_stocked_is_refused_at_its_row():
    sales = steady(5).assign(baked=[30, 30, 12, 30, 30])[::-1]
    with pytest.raises(sb.InputError, match="row 3, 'baked' is 12, but 20 were sold"):
        planned(sales, stocked="baked")


@pytest.mark.parametrize("option", ["stocked", "left_over", "sold_out", "price"])
def test_the_sales_have_no_second_use(option):
    with pytest.raises(sb.InputError, match="holds the sales"):
        planned(steady(), **{option: "Sold"})


def test_a_repeated_date_is_refused_with_the_columns_that_would_help():
    with refused(r"2024-01-01 is repeated for North.*--by, such as shop,item\..*--lines"):
        planned(steady(shop=SHOPS, item=ITEMS), by=["shop"])


def test_case_and_spacing_make_no_new_series():
    sales = steady(item=["Rye loaf"])
    sales.loc[[0, 53], "item"] = ["RYE\xa0loaf", "rye  loaf."]
    assert_frame_equal(planned(sales)[0], planned(steady(item=["Rye loaf"]))[0])


def test_till_lines_are_counted():
    lines = pd.read_csv(CASES / "till-lines.csv")
    daily = lines.groupby(["date", "item"]).size().rename("sold").reset_index()
    assert_frame_equal(planned(lines, 7, lines=True, column=None)[0], planned(daily, 7)[0])


@pytest.mark.parametrize("by", ["shop,item", "item,shop", "item,town"])
def test_till_lines_with_refunds_and_closed_days_equal_the_daily_sheet(by):
    daily = noisy(shop=SHOPS, item=ITEMS)
    daily.loc[(daily["item"] == "Rye") & (daily["date"].dt.day % 9 == 0), "sold"] = 0
    weekday = daily["date"].dt.day_of_week
    daily = daily[(weekday != 6) & ~((weekday == 0) & (daily["shop"] == "South"))]
    daily = daily.rename(columns={"shop": "town"} if "town" in by else {})
    sold = daily[daily["sold"] > 0]
    lines = pd.concat([sold.assign(sold=sold["sold"] - 1), sold.assign(sold=3), sold.assign(sold=-2)])
    orders = planned(lines.sample(frac=1, random_state=0), 7, lines=True, by=[by])[0]
    assert_frame_equal(orders, planned(daily, 7, by=[by])[0])
    assert len(orders) == 2 * 6 + 2 * 5


def test_refunds_call_for_lines():
    with refused("with refunds, set --lines"):
        planned(steady(3, sold=[4, -1, 5]))


@pytest.mark.parametrize("sold", [3, 20])
@pytest.mark.parametrize("listed", ["absent", "zeros", "zero stock", "empty"])
def test_a_closed_weekday_gets_no_order(listed, sold):
    sales = steady(55, sold).assign(baked=30)
    is_sunday = sales["date"].dt.day_of_week == 6
    sales["sold"] = sales["sold"].mask(is_sunday, None if listed == "empty" else 0)
    sales["baked"] = sales["baked"].mask(is_sunday, 0 if listed == "zero stock" else None)
    orders, notes = planned(sales[~is_sunday] if listed == "absent" else sales, stocked="baked")
    assert levels(orders) == {(56,): near(sold)}
    assert "Closed, so no order: 2024-02-25." in notes


@pytest.mark.parametrize("listed", [False, True])
def test_a_vacation_changes_nothing(listed):
    sales = steady(66, item=ITEMS)
    is_away = sales["date"].between(day(42), day(62))
    sales = sales.assign(sold=20 * ~is_away) if listed else sales[~is_away]
    assert planned(sales, 7)[0]["level"].tolist() == [near(20)] * 14


def test_a_sheet_that_ends_in_silence_says_so():
    assert "No sale in the shop since 2024-02-11" in planned(steady(sold=[20] * 42 + [0] * 14))[1]


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    ("column", "label", "named"),
    [("item", "Rye", "North / Rye, South / Rye"), ("shop", "South", "South / Bun, South / Rye")],
)
def test_what_is_no_longer_sold_is_left_out_and_named(column, label, named, listed):
    sales = steady(70, shop=SHOPS, item=ITEMS)
    is_gone = (sales[column] == label) & (sales["date"] >= day(49))
    orders, notes = planned(sales.assign(sold=20 * ~is_gone) if listed else sales[~is_gone])
    assert label not in set(orders[column])
    assert orders["level"].tolist() == [near(20)] * 2
    assert f"no longer sold: {named}." in notes


def test_a_new_product_keeps_its_shops_closed_day():
    sales = pd.concat([steady(55, item=ITEMS), steady(55, 50, item=["Pie"]).tail(3)])
    orders = planned(sales[sales["date"].dt.day_of_week != 6])[0]
    assert levels(orders) == {(56, "Bun"): near(20), (56, "Pie"): near(50), (56, "Rye"): near(20)}
    assert "little history" in orders["reason"][1]


def test_a_special_is_ordered_on_its_weekday_alone():
    sales = steady(59, item=["Bun", "Plait"])
    sales = sales[(sales["item"] == "Bun") | (sales["date"].dt.day_of_week == 5)]
    sales = sales[(sales["item"] == "Bun") | (sales["date"] != day(54))]  # one missed week does not end it
    for lines in (False, True):
        found = levels(planned(sales, 7, lines=lines)[0])
        assert {key: level for key, level in found.items() if "Plait" in key} == {
            (61, "Plait"): pytest.approx(20, abs=4)
        }


def test_holidays_are_named_and_closed_if_they_always_were():
    sales = steady(129, shop=SHOPS)  # up to the eve of Ascension Day
    off = pd.to_datetime(["2024-01-01", "2024-01-06", "2024-03-29", "2024-04-01", "2024-05-01"])
    orders, notes = planned(sales[~sales["date"].isin(off) | (sales["shop"] == "North")], holidays="de-bw")
    assert orders[["shop", "reason"]].to_numpy().tolist() == [["North", "Thursday; Ascension Day"]]
    assert "Closed, so no order: 2024-05-09 (South)." in notes


def test_prices_may_be_columns():
    sales = noisy(364, mean=40, item=["Cheap", "Dear", "Loss"])
    sales = sales.assign(price=2.0, cost=sales["item"].map({"Cheap": 0.2, "Dear": 1.6, "Loss": 2.5}))
    orders = planned(sales, price="price", cost="cost")[0]
    assert orders["level"].tolist() == [near(poisson.ppf(0.9, 40)), near(poisson.ppf(0.2, 40)), 0]
    assert "does not pay" in orders["reason"][2]


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_a_service_level_is_a_quantile(share):
    order = planned(noisy(364, mean=40), price=None, cost=None, service_level=share)[0].iloc[0]
    assert order["level"] == near(poisson.ppf(share, 40))
    assert order["expected_waste"] == near(poisson.expect(lambda k: np.maximum(0, order["level"] - k), (40,)))
    assert [order["demand_low"], order["demand_high"]] == near(poisson.ppf([0.05, 0.95], 40).tolist())


@pytest.mark.parametrize(
    ("sold", "options", "level"), [(23, {"step": 6}, 24), (7.5, {"step": 0.5}, 7.5), (23, {"levels": "10,25,50"}, 25)]
)
def test_orders_come_in_steps(sold, options, level):
    assert planned(steady(sold=sold), **options)[0]["level"].tolist() == [level]


@pytest.mark.parametrize("place", [0, 1, 9, 27])
def test_one_huge_day_is_named_and_moves_little(place):
    sales = pd.read_csv(CASES / "one-huge-day.csv")
    usual = sales.assign(sold=sales["sold"].replace(4000, 20))
    orders, notes = planned(usual.assign(sold=usual["sold"].mask(usual.index == place, 4000)), 7)
    assert orders["level"].tolist() == pytest.approx(planned(usual, 7)[0]["level"].tolist(), abs=3)
    assert f"4000 on {sales['date'][place]}" in notes


def test_a_rare_seller_is_stocked_only_where_that_pays():
    sales = pd.read_csv(CASES / "mostly-zero.csv")
    is_thursday = [weekday == 3 for weekday in range(7)]
    assert (planned(sales, 7)[0]["level"] > 0).tolist() == is_thursday
    most = stats.nbinom(8 + 1, 4 / 5).ppf(0.97)  # Poisson's prediction from 8 sales on 4 days, under a flat prior
    assert planned(sales, 7, cost=0.03)[0]["level"].between(1, most).all()


@pytest.mark.parametrize("days", [1, 3, 8])
def test_a_few_days_will_do(days):
    orders = planned(steady(days), 7)[0]
    assert levels(orders) == {(days + ahead,): pytest.approx(21, abs=3) for ahead in range(7)}
    assert days > 7 or "little history" in orders["reason"][0]


def planner_after(*tables, **options):
    planner = sb.Planner(STOCK, "sold", by=["shop", "item"], **options)
    for table in tables:
        planner.observe(table)
    return planner


@pytest.mark.parametrize("parts", ["days", "shops", "backwards", "corrected", "twice"])
def test_only_the_final_table_counts(parts):
    sales = noisy(30, shop=SHOPS, item=ITEMS)
    sales = sales.assign(
        sky=np.where(sales["date"].dt.day % 4, "sun", "rain"), sold=sales["sold"].clip(upper=23), baked=23
    )
    sales = sales[(sales["item"] == "Bun") | (sales["date"] > day(9))]
    tables = {
        "days": [part for _, part in sales.groupby(["date", "shop"])],
        "shops": [part for _, part in sales.groupby("shop")][::-1],
        "backwards": [sales[60:], sales[20:60], sales[:20]],
        "corrected": [sales.assign(sold=sales["sold"].mask(sales.index % 7 == 0, 15)), sales[sales.index % 7 == 0]],
        "twice": [sales, sales[-9:]],
    }[parts]
    options, future = {"features": "sky", "stocked": "baked"}, pd.DataFrame({"date": [day(30)], "sky": "rain"})
    assert_frame_equal(
        planner_after(*tables, **options).plan(future=future), planner_after(sales, **options).plan(future=future)
    )


def test_a_planner_pickles():
    sales = noisy(shop=SHOPS, item=ITEMS)
    copy = pickle.loads(pickle.dumps(planner_after(sales[:102], holidays="FR")))
    copy.observe(sales[102:])
    assert_frame_equal(copy.plan(days=7), planner_after(sales, holidays="FR").plan(days=7))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_neither_a_refusal_nor_a_plan_changes_a_later_order():
    sales = noisy(shop=SHOPS, item=ITEMS)
    planner, new = planner_after(sales), pd.DataFrame({"date": day(56), "shop": ["West"], "item": "PIE", "sold": 5})
    with pytest.raises(sb.InputError, match="repeated"):
        planner.observe(pd.concat([new, new]))
    with pytest.raises(sb.InputError, match="Nowhere"):
        planner.plan(future=pd.concat([new, new.assign(shop="Nowhere", item=None)]).drop(columns="sold"))
    planner.plan(new)
    planner.plan(days=9, future=new.drop(columns="sold"))
    future = pd.DataFrame({"date": [day(56)], "open": "yes"})
    assert_frame_equal(planner.plan(future=future), planner_after(sales).plan(future=future))
    planner.observe(new := new.assign(item="Pie"))
    assert_frame_equal(planner.plan(), planner_after(sales, new).plan())


def test_asked_rows_come_back_in_order_with_their_own_labels():
    sales = steady(shop=[7, 10], item=["Bun"])
    planner = planner_after(sales.assign(sold=sales["shop"] * 10))
    rows = pd.DataFrame({"date": [day(57), day(56), day(56)], "shop": [10, 7, 10], "item": "Bun"}, index=[5, 5, 2])
    orders = planner.plan(rows)
    assert_frame_equal(orders[rows.columns], rows)
    assert orders["level"].tolist() == near([100, 70, 100])
    assert planner.plan()["shop"].tolist() == [7, 10]
