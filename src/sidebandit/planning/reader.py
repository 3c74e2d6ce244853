"""From the options and a business's tables to checked sales."""

from sidebandit.errors import InputError, listing
from sidebandit.messages import Message
from sidebandit.planning import supply
from sidebandit.planning.options import PlanOptions
from sidebandit.planning.ordering import Ordering
from sidebandit.planning.orders import COLUMNS, SHELF_COLUMNS
from sidebandit.planning.public_holidays import Holidays
from sidebandit.planning.sheets.business_days import check_clock_options, parse_day
from sidebandit.planning.sheets.layout import SalesTable, constant_names, lay_out
from sidebandit.planning.sheets.sales import Sales, read_sales
from sidebandit.planning.sheets.series import Series
from sidebandit.planning.sheets.terms import given_terms
from sidebandit.planning.state import Setup
from sidebandit.scenarios import Stock
from sidebandit.tables.table import Source


class SalesReader:
    """Reads the tables of one business. The first settles which columns name its series."""

    def __init__(self, stock: Stock, options: PlanOptions) -> None:
        check_clock_options(options)
        holidays = None if options.holidays is None else Holidays(options.holidays)
        terms = given_terms(options)
        ordering = Ordering(stock, has_holding=terms.numbers["holding"] > 0 or "holding" in terms.columns)
        self.setup = Setup(_series(options), ordering, holidays, options.lines, terms)
        self.options = options
        self.period: int | None = None  # the days that a row stands for, once a table has shown it
        self.constants: set[str] = set()  # see `constant_names`
        self.shows_sell_outs = False

    def read(self, source: Source, last_day: object = None) -> Sales:
        last = None if last_day is None else parse_day(last_day, "last_day", self.options.date_order)
        sheet = lay_out(source, self.options, self.setup.ordering.columns)
        if len(self.setup.series):
            self._refuse_other_series(sheet)
            sales = read_sales(sheet, self.setup.ordering, self.setup.series, last, self.period)
        else:
            series = _series(sheet.options)
            sales = read_sales(sheet, self.setup.ordering, series, last)
            if not len(sales.rows.days):
                raise sheet.table.error("No row has any sales. Check the column and the sheet.")
            terms = given_terms(self.options, sales.period, sheet.terms)
            supply.check_terms(terms, self.setup.ordering)
            self.setup = self.setup._replace(series=series, fills_zeros=sheet.options.lines, terms=terms)
            self.options = self.options._replace(by=sheet.by_in_sheet, lines=sheet.options.lines)
            self.constants = constant_names(sheet)
        if len(sales.rows.day_starts()) > 1:
            self.period = sales.period
        self.shows_sell_outs |= bool(sheet.options.stock_columns)
        return sales

    def _refuse_other_series(self, sheet: SalesTable) -> None:
        by = list(sheet.options.by)
        earlier = self.setup.series.by
        if by != earlier:
            raise sheet.table.error(
                f"Its series are named by {listing(by) or 'nothing'}, and those of the earlier sales by "
                f"{listing(earlier) or 'nothing'}. " + Message("Name the columns with `by`, from the first table on.")
            )


def _series(options: PlanOptions) -> Series:
    of_shelf = () if given_terms(options).is_usual else (*SHELF_COLUMNS, "arriving", "stock", "stock_low", "stock_high")
    for name in options.by:
        if name in ("date", *COLUMNS, *of_shelf):
            raise InputError(Message("An order sheet has its own column {name!r}. Rename the one in `by`.", name=name))
    return Series(options.by)
