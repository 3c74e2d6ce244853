"""What the command line does with a table, `replay` does with a DataFrame."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, STOCK

import sidebandit as sb

OPEN = sb.scenarios.Stock(price=1, cost=0.4)
SALES = pd.read_csv(ROOT / "tests/cases/big-and-small.csv", parse_dates=["date"])
ROLLS = SALES[SALES["product"] == "roll"]


def replay(*arguments, **options):
    return sb.replay(*arguments, horizon=2, runs=1, **options)


def test_each_group_gets_its_levels_and_progress_ends_at_one():
    shares = []
    found = replay(SALES, OPEN, column="sold", by="product", progress=shares.append)
    assert {name: each.best for name, each in found.items()} == {"cake": 3, "roll": 227}
    assert (shares == sorted(shares), shares[-1]) == (True, 1)


def test_keys_are_the_frames_own_values():
    frame = ROLLS.assign(store=7).set_index(["store", "date"]).sample(frac=1, random_state=0)
    found = replay(frame, OPEN, column="sold", by=["store", "weekday"])
    assert found[7, "Monday"].best == np.quantile(ROLLS["sold"][::7], 0.6, method="inverted_cdf")
    assert list(replay(ROLLS.set_index("date")["sold"], OPEN, by="month")) == ["March"]


@pytest.mark.parametrize("history", [ROLLS[["sold"]], ROLLS["sold"], ROLLS["sold"].tolist()])
def test_one_column_is_the_outcomes(history):
    assert replay(history, OPEN).best == 227


def test_a_gap_in_one_column_is_skipped_aloud():
    with pytest.warns(UserWarning, match="Skipped 1 row|Took the column"):
        assert replay(pd.DataFrame({"sold": [4, np.nan, 4]}), OPEN).best == 4


def test_a_scenario_of_ones_own_may_have_negative_outcomes():
    near = sb.scenarios.Scenario([-2, 2], lambda level, outcome: -abs(level - outcome))
    assert replay(pd.DataFrame({"day": [1, 2], "low": [-3, -1]}), near, column="low").means.tolist() == [-1, -4]


def test_notes_are_warnings_in_pythons_words():
    with pytest.warns(UserWarning, match="Took the column.*`column`") as caught:
        replay(ROLLS, OPEN)
    assert caught[0].filename == __file__
    with pytest.raises(sb.InputError, match=r"Dates repeat.*`by`"):
        replay(SALES, OPEN)


def test_a_service_level_is_not_passed_over_for_the_prices():
    assert replay(np.arange(1, 100), sb.scenarios.Stock(service_level=0.9)).best == 90
    with pytest.raises(sb.InputError, match="one or the other"):
        replay(np.arange(1, 100), sb.scenarios.Stock(price=1, cost=0.4, service_level=0.9))


def test_a_list_of_needs_is_told_of_a_missed_target():
    with pytest.warns(UserWarning, match="No cap meets.*about 50%"):
        replay([1, 9, 1, 9], sb.scenarios.Cap([2, 4], cut_off=0.1))


@pytest.mark.parametrize("way", ["name", "list", "shuffled series", "series alone"])
def test_stocked_is_a_name_or_values_paired_by_index(way):
    frame = pd.DataFrame({"sold": [8, 3, 12, 9, 4], "stock": [8, 20, 12, 16, 4]}, list("abcde"))
    stocked = {"name": "stock", "list": frame["stock"].tolist()}.get(way, frame["stock"].iloc[::-1])
    history, column = (frame["sold"], None) if way == "series alone" else (frame, "sold")
    expected = replay(frame["sold"].to_numpy(), STOCK, stocked=frame["stock"].to_numpy()).means
    np.testing.assert_array_equal(replay(history, STOCK, column=column, stocked=stocked).means, expected)


def test_a_group_that_can_judge_nothing_is_left_out_aloud():
    frame = pd.DataFrame({"shop": ["A", "B"], "sold": [2, 9], "stock": [2, 12]})
    with pytest.warns(UserWarning, match="can be judged: A"):
        assert list(replay(frame, STOCK, column="sold", stocked="stock", by="shop")) == ["B"]


def test_payoffs_by_group():
    frame = pd.DataFrame({"shop": ["A", "B"], "a": [1, 4], "b": [2, 3]})
    assert [each.best for each in replay(frame, sb.Feedback.full(["a", "b"]), by="shop").values()] == ["b", "a"]


def test_auctions():
    log = pd.DataFrame({"bid": [2, 2, 6, 6], "won": [True, False, True, True]})
    assert replay(log, sb.scenarios.Bid(value=10), stocked="bid", won="won").means.tolist() == [4, 4]
    pairs = pd.DataFrame({"highest": [7, 5], "second": [4, 0]})
    for names in ({}, {"column": "highest", "second": "second"}):
        assert replay(pairs, sb.scenarios.Reserve([2, 6]), **names).means.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        (pd.Series([1, 2]), {"stocked": pd.Series([4, 4], [1, 2])}, "different indexes"),
        (pd.Series([1, 2], [0, 0]), {"stocked": pd.Series([4, 4], [0, 1])}, "different indexes"),
        ([1, 2], {"by": "shop"}, "Give a DataFrame"),
        ([], {}, "at least one"),
        (SALES, {"by": SALES["product"]}, "not a column's name"),
        (SALES, {"by": "products"}, "Did you mean 'product'"),
        (SALES, {"column": "sold", "stocked": [1, 2]}, "one number a round"),
        (pd.DataFrame({"a": [1, 3], "b": [4, 2]}), {}, "with `column`"),
    ],
)
def test_bad_input(history, options, message):
    with pytest.raises(sb.InputError, match=message):
        replay(history, OPEN, **options)
