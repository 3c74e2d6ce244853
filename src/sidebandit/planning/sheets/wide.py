"""Wide sheets, with a column for each date or each product, turned into a row for each."""

import re
from collections.abc import Sequence

from sidebandit.errors import InputError
from sidebandit.planning.sheets import titles
from sidebandit.planning.sheets.columns import Columns
from sidebandit.tables import cells
from sidebandit.tables.guessing import names_an_amount
from sidebandit.tables.table import Table

_FEWEST_DATES = 2


def title_the_corner(table: Table) -> None:
    """A wide sheet's first column often has no title."""
    sample = table.sample(0)
    if table.header[0] or not sample:
        return
    if all(map(cells.is_date, sample)) and not table.date_titles():
        table.retitle(0, free_title(table, "date", "day"))
    elif dates_in_header(table) and not any(map(cells.is_number, sample)):
        table.retitle(0, free_title(table, "product", "series"))


def dates_in_header(table: Table) -> list[str]:
    """The titles that are dates, if the sheet has a column for each."""
    dated = [title for title in table.header if title and cells.is_date(title)]
    return dated if len(dated) >= _FEWEST_DATES and not table.date_titles() else []


def stack_dates(table: Table, dated: Sequence[str], columns: Columns) -> tuple[str, Columns]:
    """Returns the title of the dates, and the columns with that of the sales."""
    if columns.column or columns.stock:
        raise InputError(
            f"{table.path}: The sheet has a column for each date, so all its cells are sales. "
            "Leave out --column, --stocked, --left-over and --sold-out; or give it a row for each day."
        )
    date, sold = free_title(table, "date", "day"), free_title(table, "sold", "units")
    table.stack({sold: dated}, date, dated)
    return date, columns._replace(column=[sold])


def stack_products(table: Table, columns: Columns, unused: Sequence[str]) -> Columns:
    """The products' titles become a last column of `by`. "Rye baked" among the `unused` goes with "Rye sold"."""
    if columns.stock:
        raise InputError(
            f"{table.path}: The sheet has a column for each product, so one column cannot hold the stock of all. "
            "Leave out --stocked, --left-over and --sold-out, and title the columns like 'Rye sold' and 'Rye baked'."
        )
    labels = [product_in(title) for title in columns.column]
    if not all(map(names_an_amount, columns.column)) or len(set(labels) - {""}) < len(labels):
        labels = list(columns.column)
    sold, product = free_title(table, "sold", "units"), free_title(table, "product", "series")
    groups, stock = {sold: columns.column}, {}
    for role in ("sold_out", "stocked", "left_over"):
        found = {product_in(title): title for title in unused if titles.stock_role(title) == role}
        if found.keys() & set(labels) and not (role == "left_over" and "stocked" in stock):
            stock[role] = free_title(table, role, f"{role} of each")
            groups[stock[role]] = [found.get(label, "") for label in labels]
    table.stack(groups, product, labels)
    return columns._replace(column=[sold], by=[*columns.by, product], **stock)  # type: ignore[arg-type]


def product_in(title: str) -> str:
    """A title without the words for its role.

    >>> [product_in(title) for title in ("Rye sold", "left over: Rye", "sold")]
    ['Rye', 'Rye', '']
    """
    words = re.split(r"[\s_:()]+|\s-\s", re.sub(r"(?i)sold[ _-]out|left[ _-]overs?", "left", title))
    return " ".join(word for word in words if word and not (names_an_amount(word) or titles.stock_role(word)))


def free_title(table: Table, *wishes: str) -> str:
    return next((title for title in wishes if not table.has(title)), f"{wishes[0]} (2)")
