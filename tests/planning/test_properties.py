"""What must hold for any sheet, on sheets drawn at random."""

import re

import numpy as np
import pandas as pd
import pytest
from sheets import lines_of, steady, unaided

from sidebandit.workflows.planning.options import parse_options, reader_of

SEEDS = range(6)


def drawn(seed):
    """Days or a till's lines, with closures, a late launch, and a slow seller."""
    rng = np.random.default_rng(seed)
    sales = steady(int(rng.integers(10, 25)), shop=["North", "South"][: 1 + seed % 2], item=["Bun", "Jam", "Rye"])
    sales["sold"] = rng.poisson(sales["item"].map({"Bun": 12, "Jam": 1, "Rye": 6}))
    sales = sales[(sales["date"].dt.day_of_week != rng.integers(7)) & ((sales["item"] != "Rye") | (sales.index > 20))]
    sales = sales.reset_index(drop=True)
    if seed % 3 == 0:
        return rng, lines_of(sales, seed).assign(qty=lambda lines: rng.integers(1, 4, len(lines)))
    return rng, sales.assign(baked=sales["sold"] + rng.integers(0, 3, len(sales))) if seed % 3 == 1 else sales


def orders_by_name(sheet, names=None):
    orders = unaided(sheet, 3)[0].replace(names or {})
    return orders.sort_values(list(orders.columns[:-7]), ignore_index=True)


def assert_alike(found, expected):
    """Sums over the series depend on their order in the last digits."""
    pd.testing.assert_frame_equal(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_order_names_and_unrelated_columns_change_no_order(seed):
    rng, sheet = drawn(seed)
    expected, count = orders_by_name(sheet), len(sheet)
    assert_alike(orders_by_name(sheet.sample(frac=1, random_state=seed)[sheet.columns[::-1]]), expected)
    name = str(rng.choice(["Zopf", "007", "Äpfel, süß", "N/A", "Refund roll", "2024-01-01"]))
    assert_alike(orders_by_name(sheet.replace({"Bun": name}), {name: "Bun"}), expected)
    unrelated = {
        "note": rng.choice(["", "", "busy", "new oven"], count),
        "temperature": rng.normal(2, 4, count).round(1),
        "xq": rng.integers(5, 900, count),
        "zz": rng.choice(["a", "b", "c"], count),
        "id": rng.permutation(count),
        "exported": pd.Timestamp("2024-06-01"),
        "empty": None,
    }
    assert_alike(orders_by_name(sheet.assign(**unrelated)), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_row_is_used_or_accounted_for(seed, tmp_path):
    """Each row sells one unit, so the units that were read count the rows that were used."""
    rng, sheet = drawn(seed)
    sheet = sheet.drop(columns=["sold", "qty", "baked"], errors="ignore").assign(sold=1, kind="sale").astype(str)
    rows = rng.choice(np.arange(1, len(sheet)), 6, replace=False)
    for row, cells in zip(
        rows, [{"date": ""}, {"item": ""}, {"sold": "n/a"}, {"item": "Total"}, {"kind": "tip"}], strict=False
    ):
        sheet.loc[row, list(cells)] = list(cells.values())
    sheet.loc[rows[5]] = sheet.columns
    sheet.to_csv(tmp_path / "sales.csv", index=False)
    sales = reader_of(parse_options(price=1, cost=0.4, exclude=["kind=tip"])).read(tmp_path / "sales.csv")
    named = {int(row) for note in sales.notes for row in re.findall(r"\d+", note.partition("): row")[2])}
    assert named == set(rows + 2)
    assert sales.rows.numbers["sold"].sum() == len(sheet) - len(rows)
