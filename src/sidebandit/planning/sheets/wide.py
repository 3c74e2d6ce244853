"""Wide sheets, with a column for each date or each product, turned into a row for each."""

from collections.abc import Sequence

from sidebandit.messages import Message, mention
from sidebandit.planning.options import PlanOptions
from sidebandit.planning.sheets.terms import may_keep
from sidebandit.tables import cells, titles
from sidebandit.tables.table import Table

_FEWEST_DATES = 2


def title_the_corner(table: Table) -> None:
    """A wide sheet's first column often has no title."""
    sample = table.sample(0)
    if table.header[0] or not sample:
        return
    if all(map(cells.is_date, sample)) and not table.date_titles():
        table.retitle(0, _free_title(table, "date", "day"))
    elif dates_in_header(table) and not any(map(cells.is_number, sample)):
        table.retitle(0, _free_title(table, "product", "series"))


def dates_in_header(table: Table) -> list[str]:
    """The titles that are dates, if the sheet has a column for each."""
    dated = [title for title in table.header if title and cells.is_date(title)]
    return dated if len(dated) >= _FEWEST_DATES and not table.date_titles() else []


def stack_dates(table: Table, dated: Sequence[str], options: PlanOptions) -> tuple[str, PlanOptions]:
    """Returns the title of the dates, and the options with that of the sales."""
    others = options.stock_columns.keys() - ({"left_over"} if may_keep(options) else set())
    if others and may_keep(options):
        raise table.error(
            "The sheet has a column for each date, so beside the sales it can hold only the last evening's count. "
            + Message("Name that with `left_over`, and leave out ")
            + mention(min(others))
            + "; or give it a row for each day."
        )
    if options.column or others:
        raise table.error(
            "The sheet has a column for each date, so all its cells are sales. "
            + Message(
                "Leave out `column`, `stocked`, `left_over`, `sold_out` and `delivered`; or give it a row for each day."
            )
        )
    date = _free_title(table, "date", "day")
    sold = _free_title(table, "sold", "units")
    table.stack({sold: dated}, date, dated)
    return date, options._replace(column=[sold])


def stack_products(table: Table, options: PlanOptions, unused: Sequence[str]) -> PlanOptions:
    """The products' titles become a last column of `by`. "Rye baked" among the `unused` goes with "Rye sold"."""
    if options.stock_columns:
        raise table.error(
            "The sheet has a column for each product, so one column cannot hold the stock of all. "
            + Message("Leave out `stocked`, `left_over`, `sold_out` and `delivered`, ")
            + "and title the columns like 'Rye sold' and 'Rye baked', or 'Rye delivered' and 'Rye left'."
        )
    labels = [titles.product_in(title) for title in options.column]
    if not all(map(titles.AMOUNT.fits, options.column)) or len(set(labels) - {""}) < len(labels):
        labels = list(options.column)
    sold = _free_title(table, "sold", "units")
    product = _free_title(table, "product", "series")
    groups = {sold: options.column}
    stock = {}
    roles = {title: _role(title, may_keep(options)) for title in unused}
    for role in ("sold_out", "stocked", "left_over", "delivered"):
        found = {_product_in(title): title for title in unused if roles[title] == role}
        if found.keys() & set(labels) and not (role == "left_over" and "stocked" in stock):
            stock[role] = _free_title(table, role, f"{role} of each")
            groups[stock[role]] = [found.get(label, "") for label in labels]
    table.stack(groups, product, labels)
    return options._replace(column=[sold], by=[*options.by, product], **stock)  # type: ignore[arg-type]


def _role(title: str, keeps: bool) -> str | None:
    """Of goods that keep, neither a delivery nor the waste is a count, and "stock" may be of any time of day."""
    role = titles.stock_role(title)
    if not keeps or role == "sold_out" or titles.LEFT_OVER.fits(title):
        return role
    return "delivered" if titles.ARRIVED.fits(title) else None


def _product_in(title: str) -> str:
    return " ".join(word for word in titles.product_in(title).split() if not titles.ARRIVED.fits(word))


def _free_title(table: Table, *wishes: str) -> str:
    return next((title for title in wishes if not table.has(title)), f"{wishes[0]} (2)")
