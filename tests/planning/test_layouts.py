"""One shop's sales, kept in many ways, give one set of orders."""

import numpy as np
import pandas as pd
import pytest
from sheets import CASES, assert_same_orders, day, lines_of, noisy, planned, refused, steady, unaided

import sidebandit as sb

DAILY = noisy(21, shop=["North", "South"], item=["Bun", "Rye"])
ONE_SHOP = DAILY[DAILY["shop"] == "North"].drop(columns="shop").reset_index(drop=True)
ORDERS, ORDERS_OF_ONE = planned(DAILY)[0], planned(ONE_SHOP)[0]
STOCK = sb.scenarios.Stock(price=1, cost=0.4)


def written_once(table, *names):
    blocks = {name: table[list(names[: place + 1])].duplicated() for place, name in enumerate(names)}
    return table.assign(**{name: table[name].mask(is_repeated) for name, is_repeated in blocks.items()})


@pytest.mark.parametrize(
    "sheet",
    [
        DAILY,
        written_once(DAILY, "date"),
        written_once(DAILY, "date", "shop"),
        written_once(DAILY.sort_values(["shop", "item"])[["shop", "item", "date", "sold"]], "shop"),
        DAILY.pivot(index=["date", "shop"], columns="item", values="sold").reset_index(),
        DAILY.pivot(index=["shop", "item"], columns="date", values="sold").assign(Total=9999).reset_index(),
        pd.concat([DAILY, DAILY.groupby(["date", "shop"], as_index=False)["sold"].sum().assign(item="Total")]),
        pd.concat([DAILY, DAILY.groupby("date", as_index=False)["sold"].sum()]).sort_values("date", kind="stable"),
        DAILY.rename(columns={"shop": "Filiale", "item": "Bezeichnung", "sold": "Verkauf"}),
        DAILY.rename(columns={"item": "Omschrijving", "sold": "Aantal"}).assign(exported=day(30), staff=3),
        DAILY.rename(columns={"item": "Brot"}),
    ],
)
def test_no_column_needs_naming(sheet, tmp_path):
    sheet.to_csv(tmp_path / "sales.csv", index=False)
    assert_same_orders(unaided(tmp_path / "sales.csv")[0], ORDERS)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("across", ["item", "date"])
def test_a_wide_sheet_with_no_title_in_its_corner(tmp_path, across, ending):
    sheet = ONE_SHOP.set_index(["date", "item"])["sold"].unstack(across).rename_axis(index=None, columns=None)
    (sheet.to_csv if ending == "csv" else sheet.to_excel)(tmp_path / f"sales.{ending}")
    assert_same_orders(unaided(tmp_path / f"sales.{ending}")[0], ORDERS_OF_ONE)
    named = {"by": ["product"]} if across == "date" else {"date_column": "date"}
    assert_same_orders(unaided(tmp_path / f"sales.{ending}", **named)[0], ORDERS_OF_ONE)


def test_a_wide_sheets_other_numbers_are_no_products():
    sheet = ONE_SHOP.pivot(index="date", columns="item", values="sold")
    orders, notes = unaided(sheet.assign(Total=sheet.sum(axis=1), Temperature=12, Customers=40))
    assert_same_orders(orders, ORDERS_OF_ONE)
    assert "Bun, Rye, but not Total, Temperature, Customers" in notes


def test_a_wide_sheet_may_have_each_products_stock():
    long = ONE_SHOP.assign(baked=18, sold=ONE_SHOP["sold"].clip(upper=18))
    sheet = long.pivot(index="date", columns="item")
    sheet.columns = [f"{item} {role}" for role, item in sheet.columns]
    assert_same_orders(unaided(sheet)[0], planned(long, stocked="baked")[0])


@pytest.mark.parametrize("column", [["Bun", "Rye"], "Bun,Rye"])
def test_several_columns_are_several_products(column):
    planner = sb.Planner(STOCK, column)
    planner.observe(ONE_SHOP.pivot(index="date", columns="item", values="sold").assign(Pie=7))
    assert_same_orders(planner.plan(), ORDERS_OF_ONE)


def test_a_bad_cell_of_a_wide_sheet_is_named_where_it_stands():
    sheet = ONE_SHOP.pivot(index="date", columns="item", values="sold").astype(str)
    sheet.iloc[4, 1] = "1O"
    with pytest.raises(sb.InputError, match="Row 5, column 'Rye' is '1O'"):
        unaided(sheet)


def test_two_unknown_titles_that_behave_like_sales_and_stock_are_no_products():
    sales = noisy(21)
    with refused("--column"):
        unaided(pd.DataFrame({"date": sales["date"], "myyty": sales["sold"].clip(upper=20), "leivottu": 20}))


@pytest.mark.parametrize(
    ("name", "products"),
    [
        ("column-per-date", ["Bun", "Rye", "Tart"]),
        ("column-per-product", ["honey", "rolls"]),
        ("date-once", ["Roll", "Rye"]),
    ],
)
def test_files_of_real_owners(name, products):
    assert unaided(CASES / f"{name}.csv")[0].iloc[:, 1].tolist() == products


def test_an_empty_cell_of_a_till_is_a_product_not_bought():
    sold = pd.read_csv(CASES / "column-per-product.csv")["honey"].sum() / 92
    orders = unaided(CASES / "column-per-product.csv", lines=True, column="honey")[0]
    assert orders["expected_demand"][0] == pytest.approx(sold, abs=0.1)


@pytest.mark.parametrize("zeros", ["empty", "no row"])
def test_a_slow_sellers_zeros_need_not_be_written(zeros):
    sales = steady(140, item=["Bun", "Jam"])
    sales["sold"] = np.random.default_rng(1).poisson(np.where(sales["item"] == "Jam", 0.7, 20))
    sparse = sales.assign(sold=sales["sold"].replace(0, np.nan))
    found = planned(sparse if zeros == "empty" else sparse.dropna(), 7)[0].query("item == 'Jam'")
    assert len(found) == 7
    assert found["expected_demand"].mean() == pytest.approx(0.7, abs=0.25)  # the days with a sale average 1.4


def test_a_product_without_a_size_gets_its_order():
    sales = pd.concat([steady(14, item=["Pizza"], size=["L", "S"]), steady(14, item=["Salad"])])
    assert planned(sales, by=["item", "size"])[0]["item"].tolist() == ["Pizza", "Pizza", "Salad"]


@pytest.mark.parametrize("name", ["date", "item", "shop"])
def test_many_sales_without_a_date_or_a_name_are_refused(name):
    sales = DAILY.assign(**{name: DAILY[name].mask(DAILY.index % 9 == 4)})
    with pytest.raises(sb.InputError, match=f"Row 5, column '{name}' is '', like 8 other rows"):
        planned(sales)
    assert "Skipped 9 rows" in planned(sales, exclude=[f"{name}="])[1]


@pytest.mark.parametrize(
    ("title", "option"), [("Produziert", "stocked"), ("left over", "left_over"), ("Sold out", "sold_out")]
)
def test_a_column_that_shows_sell_outs_is_used(title, option):
    sales = ONE_SHOP.assign(sold=ONE_SHOP["sold"].clip(upper=19))
    values = {"stocked": 19, "left_over": 19 - sales["sold"], "sold_out": sales["sold"] == 19}[option]
    sheet = sales.assign(**{title: values})
    orders, notes = unaided(sheet)
    assert_same_orders(orders, planned(sheet, **{option: title})[0])
    assert "full demand" not in notes
    assert_same_orders(unaided(sheet, ignore=[title])[0], planned(sales)[0])


def test_a_stock_that_sales_often_pass_is_not_the_days():
    assert_same_orders(unaided(ONE_SHOP.assign(stock=20))[0], ORDERS_OF_ONE)


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ({"waste": [0, 3] * 21}, {}, "Row 1, column 'waste' is '0'. If that means sold out"),
        ({"left": [3, None] * 21}, {"left_over": "left"}, "no row has 0, so that may mean sold out"),
        ({"left": 3}, {"column": "left", "left_over": "sold"}, "Were they swapped"),
        ({"baked": ONE_SHOP["sold"]}, {"left_over": "baked"}, "name it with --stocked"),
        ({"in stock": "yes"}, {"sold_out": "in stock"}, "reads like the opposite"),
    ],
)
def test_a_doubtful_column_of_stock_is_asked_about(more, options, message):
    with refused(message):
        planned(ONE_SHOP.assign(**more), **options)


@pytest.mark.parametrize("names", [["Maße", "Masse"], ["m²", "m2"]])
def test_names_that_differ_stay_apart(names):
    assert planned(steady(28, item=names), lines=True)[0]["level"].tolist() == [20, 20]


def test_what_is_weighed_is_ordered_finely_beside_what_is_counted():
    sales = steady(item=["Bun", "Cheese", "Saffron"], sold=[7, 3.6, 0.43] * 56)
    assert planned(sales)[0]["level"].tolist() == [7, 3.6, 0.43]
    assert planned(sales, step=1)[0]["level"].tolist() == [7, 4, 1]
    orders, notes = unaided(CASES / "kilos.csv", step=1.2)
    assert (orders["level"][0], "step" in notes) == (3.6, False)


def test_thirty_features_are_the_limit():
    sales = steady(7).assign(**{f"f{j}": np.arange(7) + j for j in range(31)})
    planned(sales, features=list(sales.columns[2:32]))
    with pytest.raises(sb.InputError, match="limit is 30"):
        planned(sales, features=list(sales.columns[2:]))


def test_a_planner_keeps_the_names_that_it_guessed():
    planner, lines = sb.Planner(STOCK), lines_of(ONE_SHOP)
    with pytest.warns(UserWarning, match="Each 'item' gets its own order"):
        planner.observe(lines[lines["date"] < day(20)])
    for _, part in lines[lines["date"] >= day(20)].groupby("item"):
        planner.observe(part)
    assert_same_orders(planner.plan(), ORDERS_OF_ONE)
