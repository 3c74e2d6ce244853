"""From the rows of a future, which may each speak of many series, to one for each day and series."""

from collections.abc import Callable, Collection

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.planning.sheets.future import Future
from sidebandit.planning.sheets.rows import Rows, date_of
from sidebandit.planning.sheets.series import Series, nearest_label
from sidebandit.planning.sheets.slips import mistakable_for

Fault = tuple[int, str]  # a row's number, and what is wrong with it
_MOST_FAULTS = 5


def refuse_faults(future: Future, faults: list[Fault]) -> None:
    if faults:
        more = f" {len(faults) - _MOST_FAULTS:,} more rows are like these." if len(faults) > _MOST_FAULTS else ""
        said = " ".join(f"Row {row} {words}" for row, words in sorted(faults)[:_MOST_FAULTS])
        raise InputError(f"{future.path}: {said}{more}")


def unknown_names(future: Future, series: Series) -> list[Fault]:
    """A row may launch a product. It may not close one, nor nearly name a known one without saying `open`."""
    rows, faults = future.rows, []
    is_opened, is_closed = rows.number("open") == 1, rows.number("closed") == 1
    is_launched = set(rows.series[~is_closed].tolist())
    for code, key in enumerate(future.keys):
        if len(series.matching(key)):
            continue
        own = rows.series == code
        hint = ""
        for place, label in enumerate(key):
            alone = tuple(each if other == place else "" for other, each in enumerate(key))
            nearest = None if len(series.matching(alone)) else nearest_label(label, series.labels(place))
            hint = hint or (f" Did you mean {nearest!r}?" if nearest else "")
        is_new = all(key) and code in is_launched
        if not is_new or (hint and not is_opened[own].any()):
            remedy = "If it is new, say yes in a column 'open'." if is_new else "Correct it, or remove the row."
            name = " / ".join(filter(None, key))
            faults.append((int(rows.numbers["row"][own][0]), f"names {name}, which the sales do not.{hint} {remedy}"))
    return faults


def unknown_words(future: Future, known: Collection[str]) -> list[Fault]:
    """Words of a feature that the sales never had, but nearly. `known` has "feature: word" for each."""
    faults = []
    for name, values in future.rows.features.items():
        feature, _, word = name.partition(": ")
        others = [each.partition(": ")[2] for each in known if each.startswith(f"{feature}: ")]
        nearest = nearest_label(word, others, with_endings=True) if word and name not in known else None
        if nearest:
            row = int(future.rows.numbers["row"][(values == 1).argmax()])
            faults.append((row, f"has {word!r} for {feature!r}, which the sales never had. Did you mean {nearest!r}?"))
    return faults


def past_rows(
    future: Future, series: Series, last: int, planned: range, sales_on: Callable[[int], Rows]
) -> list[Fault]:
    """A calendar may keep its old rows. Those that the sales contradict, or that nearly fit the plan, are slips."""
    rows, faults = future.rows, []
    preorders, is_closed = np.nan_to_num(rows.number("preorders")), rows.number("closed") == 1
    for place in np.flatnonzero((rows.days <= last) & ((preorders > 0) | is_closed)).tolist():
        day, key = int(rows.days[place]), future.keys[rows.series[place]]
        sales = sales_on(day)
        sold = sales.number("sold")[np.isin(sales.series, series.matching(key))].sum()
        meant = next((each for each in mistakable_for(day) if each in planned), None)
        is_slip = sold > 0 if is_closed[place] else sold < preorders[place]
        if is_slip or (not is_closed[place] and (meant is not None or rows.days.max() <= last)):
            what = "a closure" if is_closed[place] else f"a pre-order of {preorders[place]:g}"
            hint = "" if meant is None else f" Did you mean {date_of(meant)}?"
            words = f"has {what} on {date_of(day)}, which is past and sold {sold:g}.{hint}"
            faults.append((int(rows.numbers["row"][place]), f"{words} Correct the date, or remove the row."))
    return faults


def for_each_series(future: Future, series: Series) -> Rows:
    """A row for each day and series that the future speaks of. Where rows overlap, the narrower one counts.

    Pre-orders add up. A key without an empty label may name a new series, and sets the number `named` to 1.
    """
    series.numbers([key for key in future.keys if all(key)])
    members = [series.matching(key) for key in future.keys]
    widths = np.array([key.count("") for key in future.keys])
    rows = future.rows.take(np.argsort(-widths[future.rows.series], kind="stable"))
    rows.numbers["named"] = (widths[rows.series] == 0).astype(float)
    chosen = [members[place] for place in rows.series.tolist()]
    counts = np.array(list(map(len, chosen)))
    vague = rows.numbers["row"][(rows.number("preorders") > 0) & (counts > 1)]
    remedy = f"Give its {listing(series.by)}."
    refuse_faults(future, [(int(row), f"has a pre-order that fits several series. {remedy}") for row in vague])
    rows = rows.take(np.repeat(np.arange(len(chosen)), counts))._replace(series=np.concatenate(chosen))
    _, first, places = np.unique(rows.days * len(series) + rows.series, return_index=True, return_inverse=True)
    joined = rows.take(first)
    for part, target in zip(rows[2:], joined[2:], strict=True):
        for name, values in part.items():
            is_given = ~np.isnan(values)
            target[name][places[is_given]] = values[is_given]
    if "preorders" in rows.numbers:
        joined.numbers["preorders"] = np.bincount(places, np.nan_to_num(rows.numbers["preorders"])).astype(float)
    lost = rows.numbers["row"][(rows.number("preorders") > 0) & (joined.number("closed")[places] == 1)]
    words = "has a pre-order for a day that is marked closed. Move it, or give the row a no under 'closed'."
    refuse_faults(future, [(int(row), words) for row in lost])
    return joined
