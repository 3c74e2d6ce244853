"""What a plan says beside its orders, and small flaws in a sheet that must not change them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sheets import day, planned, steady

import sidebandit as sb
from sidebandit.planning.engine import Plan
from sidebandit.report.planning.orders import first_tables, footnote

STOCK = sb.scenarios.Stock(price=1, cost=0.4)


def planner_after(sales, **options):
    planner = sb.Planner(STOCK, "sold", **options)
    planner.observe(sales)
    return planner


@pytest.mark.parametrize("title", ["date", "Jour"])
def test_a_sparse_future_file_keeps_its_header(tmp_path, title):
    path = tmp_path / "future.csv"
    path.write_text(
        f"{title},shop,item,closed,preorders\n2024-02-26,South,,yes,\n2024-02-27,,,yes,\n2024-02-26,North,Rye,,30\n"
    )
    planner = planner_after(steady(shop=["North", "South"], item=["Rye"]), by=["shop", "item"])
    with pytest.warns(UserWarning, match="Closed"):
        orders = planner.plan(days=2, future=path)
    assert orders[["shop", "level"]].to_numpy().tolist() == [["North", pytest.approx(50, abs=1)]]


def test_an_odd_value_of_a_flag_is_named_and_spoils_no_other_day():
    is_on = np.arange(100) % 5 == 0
    sales = steady(100, 40 + 40 * is_on).assign(offer=is_on)
    orders, notes = planned(sales, 3, {"date": [day(100), day(101), day(102)], "offer": [2, 1, 0]}, features=["offer"])
    assert orders["level"].tolist() == pytest.approx([80, 80, 40], rel=0.1)
    assert "only 0 or 1 for offer" in notes


def test_orders_for_several_shops_together_say_so():
    lines = steady(14, shop=["North", "South"], item=["Bun"])
    assert "all of 'shop' together" in planned(lines, lines=True, by=["item"])[1]
    assert "together" not in planned(lines.assign(store_name="x"), lines=True)[1]


def test_the_start_of_a_season_is_no_slip():
    assert "slip" in planned(steady(sold=[2] * 45 + [60] + [2] * 10))[1]
    assert "slip" not in planned(steady(sold=[2] * 45 + [60] * 11))[1]


def test_a_fraction_of_a_unit_is_no_reason():
    sales = steady(140, item=list("abcdefgh"))
    orders = planned(sales.assign(sold=np.random.default_rng(0).poisson(0.4, len(sales))))[0]
    assert not orders["reason"].str.contains("selling|season").any()


def test_levels_that_are_too_few_are_a_reason():
    assert "the largest level" in planned(steady(), levels="5,10")[0]["reason"][0]
    assert "the largest level" not in planned(steady(), levels="5,30")[0]["reason"][0]


def test_a_price_of_0_without_a_sale_is_no_price():
    sales = steady(item=["Bun", "Rye"], sold=[20] * 111 + [0]).assign(price=[1] * 111 + [0])
    assert_frame_equal(planned(sales, price="price")[0], planned(sales)[0])


@pytest.mark.parametrize(("sold", "stocked"), [(0.1 + 0.2, 0.3), (0.3, 0.1 + 0.2)])
def test_rounding_errors_hide_no_sell_out(sold, stocked):
    orders = planned(steady(14, sold).assign(baked=stocked), stocked="baked", step=0.1)[0]
    assert "sold out 7 times" in orders["reason"][0]


def test_an_infinite_stock_and_a_closed_days_empty_table_change_nothing():
    planner = planner_after(steady().assign(baked=np.inf), stocked="baked")
    planner.observe(steady()[:0])
    assert_frame_equal(planner.plan(), planner_after(steady()).plan())


def test_asked_rows_that_are_unusual_say_so():
    sales = steady(item=["Bun", "Rye"])
    sales = sales[(sales["date"].dt.day_of_week < 6) & ((sales["item"] == "Bun") | (sales["date"] < day(28)))]
    planner = planner_after(sales, by="item")
    orders = planner.plan(pd.DataFrame({"date": [day(55), day(56), day(56)], "item": ["Bun", "Bun", "Rye"]}))
    assert orders["reason"].tolist() == ["Sunday; usually closed on this weekday", "Monday", "Monday; not sold lately"]
    with pytest.warns(UserWarning, match="already reach 2024-02-24, so its orders have hindsight"):
        planner.plan(sales.tail(1))


def test_labels_in_an_index_keep_their_type():
    planner = planner_after(steady(shop=[7, 10]).set_index(["date", "shop"]), by="shop")
    assert planner.plan()["shop"].tolist() == [7, 10]


def test_an_option_that_python_lacks_comes_with_another_remedy():
    with pytest.raises(sb.InputError, match="Give a DataFrame of real dates"):
        planner_after(steady()).plan(pd.DataFrame({"date": ["01/03/2024"]}))


def test_orders_of_0_make_room_on_the_terminal():
    orders = planned(steady(7, item=[f"{number:02}" for number in range(70)]))[0]
    plan = Plan(orders.assign(level=[0] * 68 + [5, 9]), [])
    assert [row[:2] for row in first_tables(plan)[0].rows] == [["68", "5"], ["69", "9"]]
    assert "the other 68 are 0" in footnote(plan, is_saved=False)


def test_a_backtest_says_where_the_rules_least_order_flatters_it():
    sales = steady(42, item=["Bun", "Jam"], sold=[20, 0] * 42)
    with pytest.warns(UserWarning, match="In 50% of the rows the rule expects no sale"):
        sb.backtest(sales, STOCK, "sold", by="item")
