"""The shelf, its records and its runs along paths, against a list of single units."""

import math

import numpy as np
import pytest

from sidebandit.planning.shelf.ages import Shelf
from sidebandit.planning.shelf.records import ShelfRecords
from sidebandit.planning.shelf.runs import Run
from sidebandit.planning.shelf.terms import Terms

NAN = math.nan
LIVES = np.array([1, 2, 3, 6, 40, math.inf] * 2)
IS_FRESHEST = np.arange(12) >= 6
TERMS = Terms.of(12, {"shelf_life": LIVES, "picking": IS_FRESHEST})


def by_units(life, is_freshest, deliveries, demands):
    """For each day: what was sold, what expired, and what was kept."""
    ages = []
    for delivered, demand in zip(deliveries, demands, strict=True):
        ages = sorted(ages + [0] * delivered, reverse=not is_freshest)
        left = ages[demand:]
        kept = [age + 1 for age in left if age + 1 < life]
        yield len(ages) - len(left), len(left) - len(kept), len(kept)
        ages = kept


@pytest.fixture(scope="module")
def history():
    rng = np.random.default_rng(1)
    deliveries = rng.poisson(9, (70, 12)) * (rng.random((70, 12)) < 0.5)
    demands = rng.poisson(3, (70, 12))
    days = [list(by_units(*each)) for each in zip(LIVES, IS_FRESHEST, deliveries.T, demands.T, strict=True)]
    return deliveries.astype(float), demands.astype(float), np.array(days).transpose(1, 2, 0)


def test_a_shelf_of_mixed_goods_does_as_single_units_do(history):
    shelf = Shelf(12)
    for delivered, demand, expected in zip(*history, strict=True):
        shelf.receive(delivered)
        assert np.array_equal([shelf.sell(demand, TERMS), shelf.age(TERMS), shelf.total], expected)


@pytest.mark.parametrize("series", range(12))
def test_a_run_goes_on_from_a_shelf_as_single_units_do(history, series):
    deliveries, demands, expected = history
    shelf = Shelf(12)
    for day in range(20):
        shelf.receive(deliveries[day])
        shelf.sell(demands[day], TERMS)
        shelf.age(TERMS)
    own = np.array([series])
    run = Run(shelf.total[own], shelf.lasting(own, LIVES[own], 50), LIVES[series], IS_FRESHEST[series])
    for day in range(20, 70):
        lost, closing, kept = run.step(deliveries[day, own], demands[day, own])
        assert np.r_[demands[day, own] - lost, closing - kept, kept].tolist() == expected[day, :, series].tolist()


def recorded(life, rows):
    """From rows of day, delivered, sold and left: the next morning's units by age, and on which days it was empty."""
    terms = Terms.of(1, {"shelf_life": life})
    records = ShelfRecords()
    records.grow(1)
    empty = [day for day, *numbers in rows if records.note(day, 1, terms, *np.array(numbers, float)[:, None])[0]]
    return records.next_morning(terms).by_age[:, 0].tolist(), empty


@pytest.mark.parametrize(
    ("rows", "by_age", "empty"),
    [
        pytest.param([(0, 10, 3, 7), (1, 5, 2, NAN)], [0, 5, 5], [], id="arithmetic between counts"),
        pytest.param([(0, 10, 3, 7), (1, 5, 2, 6)], [0, 5, 1], [], id="the oldest are missing"),
        pytest.param([(0, 10, 3, 7), (1, 5, 2, 13)], [0, 6, 7], [], id="a surplus is of any age"),
        pytest.param([(0, NAN, 3, 0), (1, NAN, 2, 13)], [0, 13], [0], id="or fresh, where it must be a delivery"),
        pytest.param([(0, 0, 0, 9)], [0, 3, 3, 3], [], id="unknown ages are spread"),
        pytest.param([(0, 10, 1, 9), (1, 4, 1, 12), (4, 0, 1, NAN)], [0], [], id="closed days age the stock"),
        pytest.param([(0, 10, 1, 9), (7, 4, 1, 12)], [0, 4, 8], [], id="a weekly sheet ages by weeks"),
        pytest.param([(0, 6, 2, 4), (1, NAN, 4, NAN), (2, NAN, 0, NAN)], [0], [1, 2], id="sell-outs without a count"),
        pytest.param([(0, 6, 2, 4), (1, NAN, 9, NAN), (2, NAN, 0, NAN)], [0], [], id="but not once it is wrong"),
        pytest.param([(0, NAN, 2, 0), (1, NAN, 0, NAN)], [0], [0], id="nor without deliveries"),
    ],
)
def test_records(rows, by_age, empty):
    assert recorded(4, rows) == (by_age, empty)
