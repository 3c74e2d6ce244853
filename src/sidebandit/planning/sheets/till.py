"""A till's lines: refunds and voids, and the sum for each day."""

import numpy as np
import pandas as pd

from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.sheets.rows import Rows
from sidebandit.tables import titles
from sidebandit.tables.dates import date_of
from sidebandit.tables.table import Table
from sidebandit.tables.titles import Keywords

# A refund is a line of its own, which takes back an earlier one. A void is a sale that did not happen.
_NOT = r"\b(no|not|non|nicht|keine?|partial|partially)\b"
_REFUND = Keywords(
    r"\b(refunds?|returns?|credit note|retoure|rückgabe|rücknahme|(rück)?erstattung|gutschrift|remboursement|retour"
    r"|avoir|devolución|reembolso|reso|rimborso|terugbetaling|zwrot|reversal|возврат|返品)\b",
    unless=_NOT,
)
_VOID = Keywords(
    r"\b(void|voids|voided|cancell?ed|cancell?ation|cancel|deleted|refunded|returned|storno|storniert|stornierung"
    r"|erstattet|annulée?|annulation|remboursée?|anulad[oa]|cancelad[oa]|annullato|geannuleerd|anulowan[yae])\b",
    unless=_NOT,
)
_COUNTED = Keywords(r"\b(qty|quantity|units|items|menge|anzahl)\b")
_LONGEST_MARK = 3  # words; a longer text is a remark
_MOST_MARKS = 1000  # different texts in a column
_FEWEST_COPIES = 6  # different lines of a day, all doubled, that chance does not explain
# A day is unfinished if this share of the lines, and so many, usually come after its last one.
_MISSED_SHARE = 0.1
_MISSED_LINES = 5


def net_units(table: Table, units: Floats, series: Integers, unused: list[str]) -> Floats:
    """Each line's units: negative for a refund, and 0 for a void, by whichever column marks them."""
    unused = table.include(unused)
    numbers = table.number_titles(unused)
    is_negative, is_discount = _negative_amounts(table, units, series, numbers)
    is_negative |= units < 0
    is_refund = is_negative & ~is_discount
    is_void = np.zeros(len(units), bool)
    for name in unused:
        if name in numbers and not table.holds_flags(name):
            units = units - _units_given_back(table, name, units)
        elif not titles.PEOPLE.fits(name):
            refunds, voids = _marks(table, name)
            is_refund |= table.note(refunds & ~is_refund, "Took off", f"a refund, by {name}")
            # If only negative lines have the mark, they reverse lines that stand unmarked.
            is_void |= table.note(voids & (voids & ~is_negative).any(), "Left out", f"void, by {name}")
    return np.where(is_void | is_discount, 0.0, np.where(is_refund, -np.abs(units), units))


def _negative_amounts(table: Table, units: Floats, series: Integers, numbers: list[str]) -> tuple[Mask, Mask]:
    """The lines with a negative sum of money, and among them the discounts, which are well below a unit's price."""
    is_negative = np.zeros(len(units), bool)
    is_discount = np.zeros(len(units), bool)
    for name in numbers:
        amounts = table.numbers_if_any(name)
        if amounts is None or not 0 < (amounts < 0).sum() < (amounts > 0).sum():
            continue
        is_new = (amounts < 0) & (units > 0) & ~is_negative
        if titles.MONEY.fits(name) and not titles.COST.fits(name):
            unit_prices = pd.Series(np.where(amounts > 0, amounts / np.maximum(1.0, units), np.nan))
            low_price = unit_prices.groupby(series).transform("quantile", 0.1).to_numpy()
            is_small = -amounts < np.minimum(1.0, np.abs(units)) * low_price / 2
            is_discount |= table.note(is_new & is_small, "Left out", f"a discount, by {name}")
            table.note(is_new & ~is_small, "Took off", f"a refund, by the negative {name}")
            is_negative |= amounts < 0
        elif not titles.INCIDENTAL.fits(name) and _mirror_sales(amounts, series) and not (units < 0).any():
            remedy = Message("If they are refunds, title the column 'Amount'. If not, set `ignore={name}`.", name=name)
            table.refuse(is_new, name, ", the negative of other lines. " + remedy)
    return is_negative, is_discount


def _mirror_sales(amounts: Floats, series: Integers) -> bool:
    """Whether the negative amounts are few, and each is the exact opposite of one in the same series."""
    pairs = pd.MultiIndex.from_arrays([series, np.abs(amounts)])
    return bool((amounts < 0).mean() < 0.25 and pairs[amounts < 0].isin(pairs[amounts > 0]).all())


def _units_given_back(table: Table, name: str, units: Floats) -> Floats:
    """From a column such as "Qty refunded", on lines whose own units do not show it."""
    back = table.numbers_if_any(name) if _REFUND.fits(name) or _VOID.fits(name) else None
    if back is None or not (np.abs(back) > 0).any():
        return np.zeros(len(units))
    is_marked = (np.abs(back) > 0) & (units > 0)
    if not _COUNTED.fits(name):
        remedy = Message(
            "If it counts units, title it 'Qty refunded'. If the sales allow for it, set `ignore={name}`.", name=name
        )
        table.refuse(is_marked, name, ", but how many units came back is unclear. " + remedy)
    table.note(is_marked, "Took units off in", f"refunded, by {name}")
    return np.where(is_marked, np.abs(back), 0.0)


def _marks(table: Table, name: str) -> tuple[Mask, Mask]:
    """The refunds and the voids, by a column of yes and no with such a title, or by such words in its cells."""
    is_refund = _REFUND.fits(name)
    is_void = _VOID.fits(name)
    if table.holds_flags(name):
        return table.flags(name) & is_refund, table.flags(name) & is_void
    is_filled = ~table.is_empty(name)
    if titles.names_a_series(name) or len(table.distinct(name)) > _MOST_MARKS:
        return np.zeros_like(is_filled), np.zeros_like(is_filled)
    if (is_refund or is_void) and is_filled.mean() < 0.5:  # a reason, or a time
        return is_filled & is_refund, is_filled & is_void
    is_short = table.where(name, lambda text: len(titles.words_in(text).split()) <= _LONGEST_MARK)
    refunds = is_short & table.where(name, _REFUND.fits)
    voids = is_short & table.where(name, _VOID.fits)
    if refunds.mean() >= 0.5:
        remedy = Message("Leave those lines out with `exclude`. If they are sales, set `ignore={name}`.", name=name)
        table.refuse(refunds, name, ", which reads like a refund, but so do most lines. " + remedy)
    return refunds & ~voids, voids


def refuse_copies(table: Table, lines: Rows, stamps: list[Integers]) -> None:
    """Two exports that overlap, pasted together, have each line of some days twice.

    `stamps` tell lines apart, as a time or a receipt's number does.
    """
    if not stamps:
        return
    keys = pd.DataFrame(dict(enumerate([lines.days, lines.series, lines.numbers["sold"], *stamps])))
    copies = keys.groupby(list(keys.columns), dropna=False).size()
    by_day = (copies % 2 == 0).groupby(level=0).agg(["all", "size"])
    doubled = by_day.index[by_day["all"] & (by_day["size"] >= _FEWEST_COPIES)]
    if len(doubled):
        second = int((keys.duplicated() & (keys[0] == doubled[0])).to_numpy().argmax())
        first = int((keys == keys.iloc[second]).all(axis=1).to_numpy().argmax())
        rows = lines.numbers["row"]
        raise table.error(
            f"Each line of {date_of(doubled[0])} is there twice, as in rows {rows[first]:.0f} and "
            f"{rows[second]:.0f}. Were two exports pasted together? Remove the copies."
        )


def is_unfinished(days: Integers, seconds: Floats, shops: Integers) -> Mask:
    """The lines of the last day, in each shop that usually still sells after its last line there."""
    is_last = days == days.max()
    latest = pd.Series(np.where(is_last, seconds, np.nan)).groupby(shops).transform("max").to_numpy()
    is_alike = ~is_last & (days % 7 == days.max() % 7)
    if not is_alike.any():
        is_alike = ~is_last
    usual = np.bincount(shops, is_alike)
    later = np.bincount(shops, is_alike & (seconds > latest))
    earlier_days = max(1, len(np.unique(days[is_alike])))
    ends_early = (later > _MISSED_SHARE * usual) & (later >= _MISSED_LINES * earlier_days)
    return np.asarray(is_last & ends_early[shops])


def added_up(lines: Rows, starts: Integers) -> Rows:
    """Refunds are taken off. What a line says of its whole day, such as the stock, is taken once."""
    sold = np.add.reduceat(np.nan_to_num(lines.numbers["sold"]), starts).round(9).clip(0)
    numbers, features = lines.each(lambda values: np.fmax.reduceat(values, starts))
    sold[np.isnan(numbers["sold"])] = np.nan  # only a delivery or a count
    return Rows(lines.days[starts], lines.series[starts], numbers | {"sold": sold}, features)
