"""Which columns of numbers hold amounts, and which only count, name or date the rows."""

import re
from collections.abc import Sequence

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.model.arrays import Floats
from sidebandit.tables.cells import is_number
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Table

# Each is searched for in a title's words, in this order.
_IDENTIFIER = re.compile(
    r"\b(ids?|uuid|sku|ean|upc|plu|gtin|isbn|zip|idx|index|unnamed|timestamp|time stamp|epoch|serial|seq|cumulative)\b"
    r"|(code|nummer|nr|(order|user|item|store|shop|product|receipt|row)id)$"
)
_AMOUNT = re.compile(
    r"\b(sold|sales?|demand|qty|quantity|units|pieces|count|orders|used|menge|anzahl|absatz|verkauft|tokens"
    r"|verkauf|verkäufe|verkaufte|verkaufsmenge|abverkauf|nachfrage|stück|stückzahl|stk|pcs|quantité|qté|qte|ventes?"
    r"|vendue?s?|cantidad|unidades|ventas|vendid[oa]s?|quantità|vendut[ie]|venduto|quantidade|qtde?|aantal|verkocht"
    r"|antal|antall|sålda|solgt|ilość|sprzedane|sprzedaż|množství|počet|prodáno|количество|продано|数量|販売数|销量"
    r"|seconds|ms|duration|latency|elapsed|took|bids?|rival|highest)\b"
)
_LABEL = re.compile(
    r"(\b(no|num|number|ref|key|row|line|round|counter|receipt|invoice|ticket|order|transaction|bon|beleg|customer"
    r"|user|store|shop|branch|till|item|product|article|category|phone|year|yr|jahr|quarter|month|week|weekday|day"
    r"|date|datum|hour)|#)$"
)
# Amounts, but in a sheet of sales they are not the units that were sold.
_BESIDE_SALES = re.compile(
    r"\b(price|preis|cost|revenue|turnover|umsatz|value|tax|vat|discount|eur|usd|gbp|temp|temperature|time"
    r"|stock|stocked|left|leftover|waste|wasted)\b|[$€£]"
)


def guess_column(table: Table, taken: Sequence[str | None], is_sales: bool) -> str:
    """The only column of numbers whose name allows it to hold outcomes. `confirm_guess` then judges its values."""
    others = {folded(name) for name in taken if name}
    found = [title for title in table.number_titles() if folded(title) not in others]
    if len(found) == 1 and is_number(found[0]):
        raise InputError(f"{table.path}: The first row holds numbers. Add a header row that names the columns.")
    left = [title for title in found if not names_rows(title)]
    if len(left) == 1 and not (is_sales and is_beside_sales(left[0])):
        return left[0]
    if len(found) == 1:
        raise _not_guessed(table, found[0], "is named like something else")
    choice = listing(found or filter(None, table.header))
    raise InputError(f"{table.path}: Name the column of outcomes with --column. Choose from: {choice}.")


def confirm_guess(table: Table, title: str, values: Floats) -> None:
    """Refuse a guess that the values make doubtful, and note any other."""
    if not _AMOUNT.search(words_of(title)) and (kind := _resembles(values[np.isfinite(values)])):
        raise _not_guessed(table, title, f"could be {kind}")
    table.notes.append(f"Took the column {title!r} for the outcomes. If that is wrong, name another with --column.")


def names_an_amount(title: str) -> bool:
    return bool(_AMOUNT.search(words_of(title)))


def is_beside_sales(title: str) -> bool:
    """Whether a title is that of an amount other than the units sold."""
    return bool(_BESIDE_SALES.search(words_of(title)))


def labels_rows(title: str, values: Floats) -> bool:
    """Among columns of payoffs, whether this one is plainly not an action's."""
    is_whole = bool((values % 1 == 0).all())
    return is_whole and (names_rows(title) or (len(values) >= 10 and bool((np.diff(values) == 1).all())))


def _not_guessed(table: Table, title: str, reason: str) -> InputError:
    return InputError(
        f"{table.path}: Name the column of outcomes with --column: {title!r} {reason}, so it was not guessed. "
        f"Choose from: {listing(filter(None, table.header))}. If each row is a sale, first count those of each day."
    )


def words_of(title: str) -> str:
    """A title in lower case, with one space between its words: "unitPrice_2" gives "unit price 2"."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[#$€£]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title))).casefold()


def names_rows(title: str) -> bool:
    """Whether a title is that of an id, a code or a date."""
    words = words_of(title)
    return bool(_IDENTIFIER.search(words) or (_LABEL.search(words) and not _AMOUNT.search(words)))


def _resembles(values: Floats) -> str | None:
    steps, distinct = np.diff(values), np.unique(values)
    if len(distinct) >= 6 and ((steps >= 0).all() or (steps <= 0).all()):
        return "a counter"
    if not len(values) or (values % 1).any():
        return None
    moves, low, high = steps[steps != 0], distinct[0], distinct[-1]
    if len(moves) >= 2 and max((moves == 1).mean(), (moves == -1).mean()) > 0.7:
        return "a counter"
    if 1900 <= low <= high <= 2100:
        return "a year"
    is_shuffled_count = len(values) >= 10 and len(distinct) == len(values) > 0.8 * (high - low)
    has_fixed_width = low >= 1000 and len(f"{low:.0f}") == len(f"{high:.0f}")
    is_narrow = low >= 100 and high - low < 0.1 * low
    has_few_values = len(values) >= 5 * len(distinct) and (len(distinct) == 1 or (low >= 100 and len(distinct) <= 10))
    return "an id or a code" if is_shuffled_count or has_fixed_width or is_narrow or has_few_values else None
