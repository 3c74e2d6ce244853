"""What is known of the days to come: features, prices, closures and pre-orders."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.messages import Message
from sidebandit.planning.options import PlanOptions
from sidebandit.planning.sheets.amounts import encode_features, read_amounts
from sidebandit.planning.sheets.rows import NO_ROWS, Rows
from sidebandit.planning.sheets.series import Series, nearest_label, shop_column
from sidebandit.planning.sheets.terms import has_deliveries, read_terms
from sidebandit.planning.sheets.typos import mistakable_for
from sidebandit.planning.state import PlannerState, Setup
from sidebandit.tables import titles
from sidebandit.tables.dates import date_of, day_numbers
from sidebandit.tables.guessing import date_columns, guess_date
from sidebandit.tables.labels import Key, combinations, joint_codes, plain_label, ranks
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Source, Table
from sidebandit.tables.titles import Keywords

Fault = tuple[int, str]  # a row's number, and what is wrong with it
_MOST_FAULTS = 5
_ADDED_UP = {"preorders": "a pre-order", "delivered": "a delivery"}
_ARRIVAL = Keywords(r"deliver|arriv|\b(due|eta|expected)\b|liefer|livraison")
_PLACING = Keywords(r"\b(order|ordered|placed)\b|bestell|commande")
_NEAR = 14  # days from the last sales; a date with its day and month swapped lies further off
_END_OF_PERIOD = Keywords(r"\b(to|until|end|bis|ende)\b")
_EFFECTS = {
    "closed": Keywords(r"^(is )?(closed|closure|shut|geschlossen|ruhetag|fermée?|fermeture|cerrado|chiuso|gesloten)$"),
    "open": Keywords(r"^(is )?(open|geöffnet|offen|ouverte?|abierto|aperto|geopend)$"),
    "preorders": Keywords(r"^(pre ?order(s|ed)?|vorbestell\w*|précommandes?|encargos?|prenotazioni)$"),
}


class Future(NamedTuple):
    path: str
    rows: Rows  # in the table's order; `series` holds each row's place among the keys, and the number `row` its number
    keys: list[Key]  # an empty label stands for any
    notes: list[str]


def read_future(source: Source, options: PlanOptions, constants: set[str], state: PlannerState) -> Future:
    """Only the dates are needed. `constants` are the shops or products that all the sales have."""
    setup = state.setup
    series = setup.series
    columns = [*setup.ordering.columns.values(), *setup.terms.columns.values()]
    known = [*series.by, *options.features, *columns, *_EFFECTS]
    table = _headed_by_any(source, ["date", *known], replace(options.dialect, sheet=None, delimiter=None))
    if table.has("level") and table.has("on_shelf"):
        raise table.error(
            "It looks like an order sheet. To say what is on order, keep only the date, the names and 'level', and "
            "retitle that 'delivered'."
        )
    on_order = _on_order(table, options, known)
    if not any(map(table.sample, range(len(table.header)))):
        return Future(str(table.path), NO_ROWS._replace(numbers=dict.fromkeys(on_order, np.zeros(0))), [], [])
    columns += on_order.values()
    known += on_order.values() or (["delivered"] if has_deliveries(options) else [])
    if on_order:
        _date_by_arrival(table)
    date, unused = _loaded(table, [*known, *options.ignore])
    table.fill_down(date)
    unused = [name for name in table.include(unused) if not table.is_empty(name).all()]
    by = _columns_of_series(table, series, unused)
    effects = _effects(table)
    unused = [name for name in unused if name not in by and name not in effects.values()]
    _refuse_misnamed(table, unused, [name for name in known if not table.has(name) and name not in effects], constants)
    features = [name for name in options.features if table.has(name)]
    used = table.include([*filter(None, by), *effects.values(), *features, *filter(table.has, columns)])
    for name in used:
        table.refuse(table.is_empty(date) & ~table.is_empty(name), date, ". Give the row its date.")
    table.skip(table.is_empty(date), f"no value for {date}")
    if set(used) <= set(by):
        _refuse_without_effect(table, unused, has_deliveries(options))
    if unused:
        table.notes.append(f"These columns are not used: {listing(unused)}.")
    if on_order and not table.dialect.date_order:
        settle_date_order(table, date, state.last_day)
    return _future(table, date, by, options, setup, on_order, state.period)


def read_asked(source: Source, options: PlanOptions, setup: Setup, period: int) -> Future:
    """Rows that are asked for must each name their series. Other columns are the user's own."""
    series = setup.series
    table = Table(source, series.by, options.dialect)
    date, _ = _loaded(table, series.by)
    for name in [date, *series.by]:
        table.refuse(table.is_empty(name), name, ". Each row to plan needs its date and its series.")
    return _future(
        table,
        date,
        list(series.by),
        options,
        setup,
        _on_order(table, options, [*series.by, *options.features]),
        period,
    )


def _headed_by_any(source: Source, names: list[str], dialect: Dialect) -> Table:
    """Most cells of a future are empty, so its header is told by a title and not by its width."""
    for name in names:
        with suppress(InputError):
            return Table(source, [name], dialect)
    return Table(source, [], dialect)


def _loaded(table: Table, known: list[str]) -> tuple[str, list[str]]:
    """The column of dates, and the titles that are not among the known ones."""
    if table.dialect.date_column and not table.has(table.dialect.date_column):
        table.dialect = replace(table.dialect, date_column=None)
    dated = date_columns(table)
    if not dated:
        raise table.error("No column of dates was found. Title one 'date'.")
    present = [name for name in known if table.has(name)]
    table.read([], [*dated, *present], names_in=[name for name in present if titles.names_a_series(name)])
    if len(dated) > 1 and _END_OF_PERIOD.among(dated):
        raise table.error(f"{listing(dated)} look like a period. Give a row for each of its days.")
    taken = set(map(folded, [*dated, *known]))
    return guess_date(table, dated), [name for name in table.header if name and folded(name) not in taken]


def _on_order(table: Table, options: PlanOptions, taken: list[str]) -> dict[str, str]:
    """Under its role, the title of the column of what is on order, if there is one and it matters."""
    if options.delivered and table.has(options.delivered):
        return {"delivered": options.delivered}
    others = set(map(folded, [*taken, *options.ignore, *table.date_titles()]))
    fitting = [name for name in titles.ON_ORDER.among(table.header) if folded(name) not in others]
    if not fitting or not has_deliveries(options):
        return {}
    if len(fitting) > 1:
        raise table.error(
            f"Several columns may hold what is on order: {listing(fitting)}. Keep one, titled 'delivered'."
        )
    return {"delivered": fitting[0]}


def _date_by_arrival(table: Table) -> None:
    """A list of orders may also say when each was placed, or only that."""
    dated = table.date_titles()
    others = [name for name in dated if not _PLACING.fits(name) or _ARRIVAL.fits(name)]
    if dated and not others:
        raise table.error(f"{dated[0]!r} reads like the day of ordering. Give the day of arrival, titled 'date'.")
    arrivals = _ARRIVAL.among(others) or others
    if len(dated) > 1 and len(arrivals) == 1:
        table.dialect = replace(table.dialect, date_column=arrivals[0])


def settle_date_order(table: Table, date: str, last: int) -> None:
    """A few open orders seldom show whether the day or the month comes first, but they lie near the last sales."""
    given = table.dialect
    with suppress(InputError):
        table.times(date)
        return
    fitting = []
    for order in ("dmy", "mdy"):
        table.dialect = replace(given, date_order=order)
        with suppress(InputError):
            if (np.abs(day_numbers(table.times(date)) - last) <= _NEAR).all():
                fitting.append(table.dialect)
    table.dialect = fitting[0] if len(fitting) == 1 else given


def _effects(table: Table) -> dict[str, str]:
    """By role, the title of each column of closures, openings and pre-orders."""
    return {role: name for role, kind in _EFFECTS.items() for name in kind.among(table.header)[:1]}


def _future(
    table: Table,
    date: str,
    by: list[str | None],
    options: PlanOptions,
    setup: Setup,
    on_order: dict[str, str],
    period: int,
) -> Future:
    effects = _effects(table)
    amounts = {role: name for role, name in setup.ordering.columns.items() if table.has(name)} | on_order
    terms = {role: name for role, name in setup.terms.columns.items() if table.has(name)}
    if "preorders" in effects:
        amounts["preorders"] = effects.pop("preorders")
    features = list(filter(table.has, options.features))
    table.include([*amounts.values(), *terms.values(), *effects.values(), *features])
    numbers = read_amounts(table, amounts) | read_terms(table, terms, period) | {"row": table.rows.astype(float)}
    for role, name in effects.items():
        is_word = table.where(name, _EFFECTS[role].fits)  # as in "closed" under Closed
        is_yes = is_word if (is_word | table.is_empty(name)).all() else table.flags(name)
        numbers[role] = np.where(table.is_empty(name), np.nan, is_yes)
    if "open" in numbers:
        numbers["closed"] = np.fmax(numbers.get("closed", np.nan), 1 - numbers["open"])
    any_label = [""], np.zeros(len(table.rows), np.int64)
    keys, codes = combinations([table.labels(name) if name else any_label for name in by], len(table.rows))
    rows = Rows(day_numbers(table.times(date)), codes, numbers, encode_features(table, features))
    return Future(str(table.path), rows, keys, table.notes)


def _columns_of_series(table: Table, series: Series, unused: list[str]) -> list[str | None]:
    """For each column of `by`: that of its title; or else the one with its labels, or with a title of its kind."""
    found: list[str | None] = []
    for place, name in enumerate(series.by):
        free = [each for each in unused if each not in found]
        labels = set(map(plain_label, series.labels(place)))
        fitting = [
            each
            for each in free
            if (titles.names_a_series(each) or each not in table.number_titles())
            and labels & set(map(plain_label, table.distinct(each)))
        ]
        if place == shop_column(series.by):
            fitting += titles.SHOP.among(free)
        elif len(series.by) - (shop_column(series.by) is not None) == 1:
            fitting += titles.PRODUCT_NAMES[0].among(free)
        found.append(name if table.has(name) else next(iter(fitting), None))
    return found


def _refuse_misnamed(table: Table, unused: list[str], missing: list[str], constants: set[str]) -> None:
    """Columns that would narrow a row to one shop or product, or that nearly have the title of one that counts."""
    for name in unused:
        labels = set(map(plain_label, table.distinct(name))) - {""}
        if (titles.SHOP.fits(name) or titles.PRODUCT_NAMES[0].fits(name)) and not labels <= constants:
            remedy = Message("Add that column of the sales to `by`, or set `ignore={name}`.", name=name)
            raise table.error(
                f"Its column {name!r} names shops or products that the sales are not split by, so each row would "
                "count for all. " + remedy
            )
        begin_alike = (each for each in missing if len(name) > 3 and folded(name)[:5] == folded(each)[:5])
        meant = nearest_label(name, missing) or next(begin_alike, None)
        if meant:
            raise table.error(f"Its column {name!r} is not known. Did you mean {meant!r}? Retitle it.")
        if any(_EFFECTS["closed"].fits(label) for label in labels) and "closed" in missing:
            raise table.error(f"Its column {name!r} speaks of closures. Mark them in one titled 'closed'.")


def _refuse_without_effect(table: Table, unused: list[str], takes_orders: bool) -> None:
    """For a table in which no column has an effect, although one seems meant to."""
    effects = "'delivered', " * takes_orders + "'closed', 'open' or 'preorders'"
    for name in unused:
        if name in table.number_titles() or table.holds_flags(name):
            raise table.error(
                f"Its column {name!r} would have no effect. Title it {effects}, "
                + Message("or like a column of `features` or a price; or set `ignore={name}`.", name=name)
            )


def refuse_faults(future: Future, faults: list[Fault]) -> None:
    if faults:
        more = f" {len(faults) - _MOST_FAULTS:,} more rows are like these." if len(faults) > _MOST_FAULTS else ""
        listed = " ".join(f"Row {row} {words}" for row, words in sorted(faults)[:_MOST_FAULTS])
        raise InputError(f"{future.path}: {listed}{more}")


def unknown_names(future: Future, series: Series) -> list[Fault]:
    """A row may launch a product. It may not close one, nor nearly name a known one without saying `open`.

    Nor may it have a delivery without saying so, since a supplier may have its own name for a known product.
    """
    rows = future.rows
    faults = []
    is_opened = rows.number("open") == 1
    is_closed = rows.number("closed") == 1
    is_delivered = ~np.isnan(rows.number("delivered"))
    is_launched = set(rows.series[~is_closed].tolist())
    for code, key in enumerate(future.keys):
        if len(series.matching(key)):
            continue
        own = rows.series == code
        nearest = _nearest_known(key, series)
        hint = f" Did you mean {nearest!r}?" if nearest else ""
        is_new = all(key) and code in is_launched
        if not is_new or ((hint or is_delivered[own].any()) and not is_opened[own].any()):
            remedy = "If it is new, say yes in a column 'open'." if is_new else "Correct it, or remove the row."
            name = " / ".join(filter(None, key))
            faults.append((int(rows.numbers["row"][own][0]), f"names {name}, which the sales do not.{hint} {remedy}"))
    return faults


def _nearest_known(key: Key, series: Series) -> str | None:
    """The label that was perhaps meant by one that no series has."""
    for place, label in enumerate(key):
        known = series.labels(place)
        if label and plain_label(label) not in map(plain_label, known):
            nearest = nearest_label(label, known)
            if nearest:
                return nearest
    return None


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


def past_rows(future: Future, series: Series, history: Mapping[int, Rows], planned: range) -> list[Fault]:
    """A calendar may keep its old rows. Those that the sales contradict, or that nearly fit the plan, are typos."""
    rows = future.rows
    faults = []
    last = max(history)
    preorders = np.nan_to_num(rows.number("preorders"))
    is_closed = rows.number("closed") == 1
    for place in np.flatnonzero((rows.days <= last) & ((preorders > 0) | is_closed)).tolist():
        day = int(rows.days[place])
        key = future.keys[rows.series[place]]
        sales = history.get(day, NO_ROWS)
        sold = sales.number("sold")[np.isin(sales.series, series.matching(key))].sum()
        meant = next((each for each in mistakable_for(day) if each in planned), None)
        if is_closed[place]:
            is_typo = sold > 0
        else:
            is_typo = sold < preorders[place] or meant is not None or rows.days.max() <= last
        if is_typo:
            what = "a closure" if is_closed[place] else f"a pre-order of {preorders[place]:g}"
            hint = "" if meant is None else f" Did you mean {date_of(meant)}?"
            words = f"has {what} on {date_of(day)}, which is past and sold {sold:g}.{hint}"
            faults.append((int(rows.numbers["row"][place]), f"{words} Correct the date, or remove the row."))
    return faults


def for_each_series(future: Future, series: Series) -> Rows:
    """From rows that may each speak of many series, to one for each day and series.

    Where rows overlap, the narrower one counts, but orders add up. A key without an empty label may name a new
    series, and sets the number `named` to 1.
    """
    series.numbers([key for key in future.keys if all(key)])
    members = [series.matching(key) for key in future.keys]
    widths = np.array([key.count("") for key in future.keys])
    rows = future.rows.take(np.argsort(-widths[future.rows.series], kind="stable"))
    rows.numbers["named"] = (widths[rows.series] == 0).astype(float)
    chosen = [members[place] for place in rows.series.tolist()]
    counts = np.array(list(map(len, chosen)))
    remedy = f"Give its {listing(series.by)}."
    for role, what in _ADDED_UP.items():
        vague = rows.numbers["row"][(rows.number(role) > 0) & (counts > 1)]
        refuse_faults(future, [(int(row), f"has {what} that fits several series. {remedy}") for row in vague])
    rows = rows.take(np.repeat(np.arange(len(chosen)), counts))._replace(series=np.concatenate(chosen))
    merged = rows.merged()
    places = ranks(joint_codes(rows.days, rows.series))
    for role in _ADDED_UP.keys() & rows.numbers.keys():
        total = np.bincount(places, np.nan_to_num(rows.numbers[role]))
        merged.numbers[role] = np.where(np.isnan(merged.numbers[role]), np.nan, total)
    lost = rows.numbers["row"][(rows.number("preorders") > 0) & (merged.number("closed")[places] == 1)]
    words = "has a pre-order for a day that is marked closed. Move it, or give the row a no under 'closed'."
    refuse_faults(future, [(int(row), words) for row in lost])
    return merged
