"""A plan, a replay and an import guess the same columns, and read a feature alike."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sheets import noisy, refused

import sidebandit as sb
from sidebandit.tables.features import read_feature
from sidebandit.tables.history import HistoryFile, read_history
from sidebandit.tables.labels import combinations, count_repeats, joint_codes
from sidebandit.tables.table import Dialect, Table
from sidebandit.workflows.planning.options import parse_options, reader_of

STOCK = sb.scenarios.Stock([10, 20, 30], price=1, cost=0.4)
SALES = noisy(14)


def for_a_plan(table, **options):
    return reader_of(parse_options(price=1, cost=0.4, **options)).read(table).rows


def sales_in_a_plan(table):
    return for_a_plan(table).numbers["sold"]


def sales_in_a_history(table):
    return read_history(HistoryFile(table), STOCK).values


def sheet(*titles):
    """The first of these columns has the sales."""
    others = dict.fromkeys(titles[1:], SALES["sold"] + 7)
    return SALES[["date"]].assign(**others, **{titles[0]: SALES["sold"]})


@pytest.mark.parametrize("read", [sales_in_a_plan, sales_in_a_history])
@pytest.mark.parametrize(
    "titles", [("sold", "price"), ("Menge", "Umsatz"), ("qty", "sales"), ("steak", "temperature", "receipt no")]
)
def test_the_sales_are_known_by_their_title(read, titles):
    assert read(sheet(*titles)).tolist() == SALES["sold"].tolist()


@pytest.mark.parametrize("read", [sales_in_a_plan, sales_in_a_history])
@pytest.mark.parametrize("titles", [("sold", "qty", "tart"), ("total", "baked"), ("price",), ("qty left",)])
def test_sales_that_do_not_stand_out_are_not_guessed(read, titles):
    with refused("Name the column of outcomes with --column"):
        read(sheet(*titles))


def test_a_history_takes_no_guess_beside_leftovers_that_it_cannot_read():
    with refused("--column"):
        sales_in_a_history(sheet("sold", "left over"))


def test_a_sum_is_no_product_but_an_average_may_be():
    sales = noisy(14, item=["Small", "Average", "** Daily total **"])
    assert len(for_a_plan(sales, by=["item"]).days) == 2 * 14


def loaded(cells):
    table = Table(pd.DataFrame({"row": range(len(cells)), "x": cells}), [], Dialect())
    table.read(["row"], ["x"])
    return table


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "", "n/a", "1.200,5"], [1.5, None, None, 1200.5]),
        (["Sun", None, "7", "fog"], ["SUN", None, "7", "FOG"]),
        ([None, None], [None, None]),
    ],
)
def test_a_feature_is_numbers_or_words(cells, expected):
    assert read_feature(loaded(cells), "x").values(str.upper) == expected


def test_a_word_among_numbers_is_refused_unless_they_may_mix():
    cells = ["1", "2o", "3"]
    assert read_feature(loaded(cells), "x", may_mix=True).values(str) == [1, "2o", 3]
    with refused("Row 2, column 'x' is '2o'"):
        read_feature(loaded(cells), "x")


def test_a_plan_gets_a_flag_and_an_indicator_for_each_other_word():
    features = for_a_plan(SALES[:4].assign(offer=["yes", "Poster", None, "no"]), features=["offer"]).features
    np.testing.assert_equal(features, {"offer": [1, np.nan, np.nan, 0], "offer: poster": [0, 1, np.nan, 0]})


def test_combinations_agree_with_tuples_where_their_product_overflows():
    rng = np.random.default_rng(0)
    columns = [rng.choice([0, 5, 2**20 - 1], 300) for _ in range(5)]
    rows = list(zip(*(codes.tolist() for codes in columns), strict=True))
    keys, places = combinations([(range(2**20), codes) for codes in columns], len(rows))
    assert keys == sorted(set(rows))
    assert [keys[place] for place in places] == rows
    assert count_repeats(joint_codes(*columns)) == len(rows) - len(Counter(rows))
