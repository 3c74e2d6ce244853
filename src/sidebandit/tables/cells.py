"""What cells mean: numbers, labels and gaps. A whole column is read by one convention, and never by a guess."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidebandit.errors import InputError
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Mask
from sidebandit.tables import dates
from sidebandit.tables.columns import Column
from sidebandit.tables.formats.sheets import dialect_advice

REMEDY = "Give a number, or leave the cell empty to skip the row."
FLAGS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y", "x", "✓", "wahr", "ja", "vrai", "oui"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n", "", "-", "falsch", "nein", "faux", "non"], False),
}
_GAPS = {
    *("n/a", "na", "n.a.", "n/d", "k.a.", "nan", "nat", "<na>", "null", "\\n", "missing", "?", "-", "--", "–", "—"),
    *("#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#n/d", "#¡div/0!", "#¡valor!", "#¡ref!", "#valore!", "#n/b"),
}
_GAPS_IN_ARROW = pa.array(sorted(_GAPS))
# Ł and ｣ are what £ becomes in a file that has too few other letters to show its encoding.
_CURRENCIES = (
    r"EUR|USD|GBP|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|JPY|CNY|INR|BRL|MXN|ZAR|[Ee]uros?|(?:US|CA|AU|NZ|[ACR])\$"
    r"|[Kk]r\.?|Fr\.|zł|Kč|Ft|lei|руб\.?|грн\.?|円|元|Ł"
)
_PIECES = r"(?i:pcs?|pieces?|units?|ea|each|stk|stck|st[üu]ck|stuks?|pz|uds?|szt|ks|шт|個)\.?|St\."
_ORNAMENTS = rf"""^=?["']|"$|^\s*(?:{_CURRENCIES})|(?:{_CURRENCIES}|{_PIECES})\s*$|[\p{{Sc}}\p{{Cf}}Ł｣]"""
_NUMBER = re.compile(
    rf"(?:[-(]?(?:{_CURRENCIES}))?\W{{0,3}}\d[\d\s.,'’．，]*(?:[eE][-+]?\d+)?\W{{0,3}}(?:{_CURRENCIES}|{_PIECES})?|[-+]?[Ii]nf"
)
_MEASURES = r"(?i:kg|g|lbs?|oz|l|ml|cl|ms|s|sec|min|h|°[CF]?|%|x|×)"
_MEASURE = rf"^(?P<number>.*\d)\p{{Zs}}*(?P<unit>{_MEASURES})\.?$"
_UNIT = re.compile(rf"[(\[][^\d]+[)\]]|(?:in )?(?:{_CURRENCIES}|{_PIECES}|{_MEASURES}|[$€£¥])")
_CELLS_AT_ONCE = 100_000  # each step of reading numbers copies their text
_FIRST_CELLS = 30
_GLANCE = 200  # distinct texts that show what a column holds


def is_number(cell: object) -> bool:
    if isinstance(cell, str):
        return bool(_NUMBER.fullmatch(cell)) and not (cell.count(".") >= 2 and dates.is_date(cell))
    return isinstance(cell, int | float | np.number | timedelta) and not isinstance(cell, bool)


def are_words(column: Column) -> Mask:
    """The rows whose cell is filled, and no number."""
    is_word = ~np.asarray(pc.match_substring_regex(column.texts, r"^-?\d+([.,]\d+)?$"))  # spares most the slow test
    is_word[is_word] = [not is_number(text) for text in column.texts.filter(is_word).to_pylist()]
    are_dates = [np.full(len(values), values.dtype.kind == "M") for values in column.typed]
    return column.where(np.concatenate([is_word, *are_dates]))


def is_date(cell: object) -> bool:
    return dates.is_date(cell) if isinstance(cell, str) else isinstance(cell, date | np.datetime64)


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def is_gap(cell: object) -> bool:
    return isinstance(cell, str) and (not cell or cell.lower() in _GAPS)


def gaps(column: Column, may_be_all: bool) -> Mask:
    """The rows with N/A or the like among numbers or dates. Among names, NA is a name."""
    marked = pc.is_in(pc.ascii_lower(column.texts), _GAPS_IN_ARROW)
    if marked.true_count:
        others = [text for text in column.texts[:_GLANCE].to_pylist() if not is_gap(text)]
        values = sum(is_number(text) or is_date(text) for text in others)
        if column.typed or (2 * values >= len(others) if others else may_be_all):
            return column.where(marked.to_numpy(zero_copy_only=False))
    return np.zeros(len(column.codes), bool)


def holds(column: Column, is_kind: Callable[[object], bool]) -> bool:
    """Whether most of a column's first filled cells are of a kind."""
    codes = column.codes[column.codes >= 0][:_FIRST_CELLS]
    sample = [cell for cell in map(column.entry, codes.tolist()) if not is_gap(cell)]
    return 2 * sum(map(is_kind, sample)) > len(sample)


def as_label(cell: object) -> str:
    """A cell as a name: 7 and not 7.0, a date without its midnight, and no guard against formulas."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", re.sub(r"^'(?=[-=+@'])", "", cell) if cell.startswith("'") else cell)
    if isinstance(cell, date | np.datetime64):
        return re.sub(r"[T ]00:00:00(\.0+)?$|\.0+$", "", str(cell)).replace("T", " ")
    if isinstance(cell, np.timedelta64):
        return str(cell.astype("timedelta64[us]").item())
    return str(cell).removesuffix(".0")


def typed_numbers(values: Any) -> Floats:
    """Durations are seconds, and a date is no number."""
    if values.dtype.kind == "M":
        return np.full(len(values), np.nan)
    return np.asarray(values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values, float)


def read_moments(column: Column, place: dates.Place, order: str | None) -> dates.Moments:
    """Each row's moment. The clock is NaT for an empty cell, and for some that are no date."""
    parts = [dates.from_texts(column.texts, place, order), *map(_typed_moments, column.typed)]
    clock = column.spread(np.concatenate([part.clock for part in parts]), "NaT")
    offset = column.spread(np.concatenate([part.offset for part in parts]), "NaT")
    if len(column.texts) and column.typed:
        _refuse_swapped(column, clock, place)
    if column.offsets is not None:
        offset = np.where(np.isnat(column.offsets) | np.isnat(clock), offset, column.offsets)
    return dates.Moments(clock, offset)


def _refuse_swapped(column: Column, clock: dates.Times, place: dates.Place) -> None:
    """A spreadsheet that expects the month first makes 9 May of 05/09/2025, and leaves 13/09/2025 a text."""
    is_dated = ~np.isnat(clock)
    codes = column.codes[is_dated]
    is_typed = codes >= len(column.texts)
    days = clock[is_dated].astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    day = (days - months).astype(int)  # both from 0
    month = months.astype(int) % 12
    if (is_typed == (day < 12)).all():
        swapped = np.where(is_typed, (months - month + day).astype("datetime64[D]") + month, days)
        if np.abs(np.diff(swapped)).sum() < np.abs(np.diff(days)).sum():
            raise InputError(
                f"{place(int(codes[(swapped != days).argmax()]))}, among dates that are text. The spreadsheet seems "
                "to have swapped its day and month. Use the file that it was made from, or type those dates again."
            )


def _typed_moments(values: Any) -> dates.Moments:
    """A number may count days or seconds, but a duration is no date."""
    if values.dtype.kind == "M":
        return dates.from_times(values)
    return dates.from_numbers(np.full(len(values), np.nan) if values.dtype.kind == "m" else values.astype(float))


def read_numbers(texts: Any, place: dates.Place, decimal: str | None, delimiter: str) -> Floats:
    """The numbers in a chunked Arrow array of texts. Without `decimal`, they must allow only one mark."""
    readings = {}
    for mark in decimal or ".,":
        if not np.isnan(with_mark(texts[:_GLANCE], mark)).any():
            readings[mark] = with_mark(texts, mark)
    fitting = [values for values in readings.values() if not np.isnan(values).any()]
    if not fitting and pc.match_substring_regex(texts, _MEASURE).combine_chunks().true_count:
        bare, divisors = _without_measures(texts, place)
        return read_numbers(bare, place, decimal, delimiter) / divisors
    if not fitting:
        unfit = [np.isnan(readings[mark] if mark in readings else with_mark(texts, mark)) for mark in decimal or ".,"]
        bad = int(min(unfit, key=np.count_nonzero).argmax())
        if not all(each[bad] for each in unfit):
            raise InputError(f"{place(bad)}, but other cells have the other decimal mark. Use one throughout.")
        raise InputError(f"{place(bad)}. {REMEDY}")
    differ = fitting[0] != fitting[-1]
    if delimiter == "," and differ.any():  # such a file has decimal points
        differ &= pc.match_substring(texts, ",").to_numpy() | _may_group_thousands(texts, fitting[0])
    if differ.any():
        odd = int(differ.argmax())
        raise InputError(
            f"{place(odd)}, which could be {fitting[0][odd]:g} or {fitting[1][odd]:g}. "
            + dialect_advice(Message("Name the decimal mark: set `decimal='.'` or `decimal=','`"))
        )
    return fitting[0]


def _may_group_thousands(texts: Any, values: Floats) -> Mask:
    """The columns in which points are ambiguous all the same, as in 1.200 beside 20, or 1.234 beside 987.

    A program writes decimals to a fixed length, or without their last zeros. Each chunk is a column.
    """
    column = np.repeat(np.arange(texts.num_chunks), list(map(len, texts.chunks)))
    has_point = pc.match_substring(texts, ".").to_numpy()
    is_padded = pc.match_substring_regex(texts, r"\.\d\d0$").to_numpy()

    def anywhere(marked: Mask) -> Mask:
        return np.isin(column, column[marked])

    is_far_apart = anywhere(~has_point & (values >= 100)) & ~anywhere(has_point & (values >= 100))
    return is_far_apart | (anywhere(is_padded) & anywhere(~has_point & (values != 0)))


def _without_measures(texts: Any, place: dates.Place) -> tuple[Any, Floats]:
    """The texts without their kg or %, and 100 for each percentage. Each chunk is a column, which has one unit."""
    found = pc.extract_regex(texts, _MEASURE)
    units = pc.utf8_lower(pc.struct_field(found, "unit")).fill_null("").to_numpy()
    is_zero = np.asarray(pc.match_substring_regex(texts, r"^0([.,]0+)?$"))
    start = 0
    for chunk in texts.chunks:
        places = start + np.flatnonzero(~is_zero[start : start + len(chunk)])
        differs = units[places] != units[places[:1]]
        if differs.any():
            raise InputError(f"{place(int(places[differs.argmax()]))}, but not every cell has that unit. Use one.")
        start += len(chunk)
    return pc.coalesce(pc.struct_field(found, "number"), texts), np.where(units == "%", 100.0, 1.0)


def with_mark(texts: Any, mark: str) -> Floats:
    """NaN where a text is no number with this decimal mark."""
    with suppress(pa.ArrowInvalid):  # bare numbers, at ten times the speed
        if mark == ".":
            return np.asarray(texts.cast(pa.float64()))
        if not pc.any(pc.match_substring(texts, ".")).as_py():
            return np.asarray(pc.replace_substring(texts, ",", ".").cast(pa.float64()))
    distinct = texts.dictionary_encode().combine_chunks()
    values = np.empty(len(distinct.dictionary))
    for start in range(0, len(values), _CELLS_AT_ONCE):
        plain = _without_ornaments(distinct.dictionary.slice(start, _CELLS_AT_ONCE))
        values[start : start + _CELLS_AT_ONCE] = _with_decimal(plain, mark)
    return np.asarray(values[distinct.indices.to_numpy()])


def _without_ornaments(texts: Any) -> Any:
    is_wide = pc.match_substring_regex(texts, "[０-９]")  # as East Asian keyboards type digits
    if is_wide.true_count:
        texts = pc.if_else(is_wide, pc.utf8_normalize(texts, "NFKC"), texts)
    plain = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, _ORNAMENTS, ""))
    plain = pc.replace_substring(pc.replace_substring_regex(plain, "[−–]", "-"), "∞", "inf")
    plain = pc.replace_substring_regex(plain, r"[.,]--?$", "")  # 12,- is twelve and no cents
    return pc.replace_substring_regex(plain, r"^(?:\(\s*(.*?)\s*\)|-\s+(.*)|(.*\d)\s*-)$", r"-\1\2\3")


def _with_decimal(texts: Any, mark: str) -> Floats:
    group = "[" + ("," if mark == "." else ".") + r"'’\p{Zs}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+)"
    written = rf"^[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    bare = pc.replace_substring(pc.replace_substring_regex(texts, group, ""), mark, ".")
    is_universal = pc.match_substring_regex(texts, r"(?i)^[-+]?(\d+\.\d+e[-+]?\d+|inf(inity)?)$")
    fits = pc.and_(pc.match_substring_regex(texts, written), pc.less_equal(pc.count_substring(bare, "."), 1))
    chosen = pc.if_else(is_universal, texts, pc.if_else(fits, bare, None))
    return np.asarray(pc.cast(chosen, pa.float64()).to_numpy(zero_copy_only=False))
