"""A shop's settings, products and days, from options that were typed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from sidebandit.errors import InputError, one_of
from sidebandit.files.numbers import parse_number
from sidebandit.messages import Message, mention
from sidebandit.planning.options import OPTIONS, PlanOptions, Scope
from sidebandit.planning.sheets.series import shop_column
from sidebandit.shops.settings import stock_as_data
from sidebandit.shops.shop import Shop
from sidebandit.tables.labels import plain_label
from sidebandit.workflows.planning.options import stock_of
from sidebandit.workflows.shop import given, has_prices

_OF_STOCK = [name for name, option in OPTIONS.items() if option.scope is Scope.STOCK]


def create_shop(database: str, name: str, options: PlanOptions, key: str | None) -> Shop:
    others = {title: value for title, value in given(options).items() if title not in _OF_STOCK}
    return Shop.create(database, name, stock_of(options), key=key, **others)


def settings_of(shop: Shop) -> PlanOptions:
    """Its options, with those of its stock among them."""
    prices = stock_as_data(shop.stock)
    if not has_prices(shop.stock):
        prices |= {"price": None, "cost": None}
    levels = prices["levels"] and ",".join(f"{level:.12g}" for level in prices["levels"])
    prices.update(levels=levels, salvage=prices["salvage"] or None)
    return shop.options._replace(**prices)


def configure_shop(shop: Shop, changes: Mapping[str, Any], seen: int | None, key: str | None) -> int:
    """None clears an option."""
    of_stock = {name: value for name, value in changes.items() if name in _OF_STOCK}
    stock = stock_of(settings_of(shop)._replace(**of_stock)) if of_stock else None
    others = {name: value for name, value in changes.items() if name not in _OF_STOCK}
    return shop.configure(stock, seen=seen, key=key, **others)


def with_cleared(values: Mapping[str, Any], cleared: Sequence[str] | None, known: Iterable[str]) -> dict[str, Any]:
    """The values that are given, and None for each name to clear, which may be written like its flag."""
    found = {name: value for name, value in values.items() if value is not None}
    names = {name.replace("_", "-"): name for name in known}
    for text in cleared or ():
        name = names[one_of(text.lstrip("-").replace("_", "-"), "field", list(names))]
        if found.get(name) is not None:
            raise InputError(mention(name) + " is both set and cleared. Choose one.")
        found[name] = None
    return found


def pairs_in(texts: Sequence[str] | None, field: str, example: str) -> dict[str, str]:
    """From texts like `name=value`."""
    found = {}
    for text in texts or ():
        name, sign, value = (part.strip() for part in text.partition("="))
        if not sign or name in found:
            raise InputError(mention(field) + f" is {text!r:.60}. Give each column once, with its value: {example}.")
        found[name] = value
    return found


def labels_of(shop: Shop, product: str | None, where: Sequence[str] | None) -> dict[str, str]:
    """By column. A product's name alone stands for it in every branch."""
    labels = pairs_in(where, "where", "store=North")
    for title in labels:
        one_of(title, "column", shop.by)
    if product is not None:
        others = [title for place, title in enumerate(shop.by) if place != shop_column(shop.by) and title not in labels]
        if len(others) != 1:
            raise InputError(Message("No single column names this shop's products. Give each label with `where`."))
        labels[others[0]] = product
    return labels


def named_labels(shop: Shop, product: str | None, where: Sequence[str] | None) -> dict[str, str]:
    """For a change that would be a surprise if it applied to all."""
    labels = labels_of(shop, product, where)
    if shop.by and not labels:
        raise InputError(Message("Name the `product`, or a branch with `where`."))
    return labels


def with_name(labels: Mapping[str, str], name: str) -> dict[str, str]:
    """With the last label replaced, which is the product's if one was named."""
    return {**labels, **dict.fromkeys(list(labels)[-1:], name)}


def chosen_rows(frame: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """A row's empty label stands for all."""
    for title, label in labels.items():
        frame = frame[frame[title].astype(str).map(plain_label).isin(["", plain_label(label)])]
    return frame


def numbers_in(**texts: str | None) -> dict[str, float]:
    """Of those that are given."""
    return {name: parse_number(text, mention(name)) for name, text in texts.items() if text is not None}
