"""Anyone's log: a table with a row for each decision, which gives its action, reward, propensity and context."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing
from sidebandit.estimation.context.features import as_features
from sidebandit.evaluation.forecasts import DesignMatrix
from sidebandit.live.events import feature_value
from sidebandit.live.export import Spellings
from sidebandit.live.imports.decisions import read_actions, read_propensities, read_rewards
from sidebandit.messages import Message, by_front, mention
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, Integers
from sidebandit.tables import titles
from sidebandit.tables.features import read_feature
from sidebandit.tables.guessing import guess_role
from sidebandit.tables.labels import plain_label
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Source, Table
from sidebandit.words import counted

ROUNDING = 0.02  # the share by which propensities may be off before they count as wrong
_TOO_UNLIKELY = 1e-4
_STAKES = 0.5 ** np.arange(1, 12)
_PLAYED = mention("played")  # outside Python, `action` is the rule that always plays one
_ACTION = by_front(mention("action"), command=_PLAYED, api=_PLAYED, page=_PLAYED)


class LogColumns(NamedTuple):
    """Titles in a table of decisions. One of the first three that is None is guessed."""

    action: str | None = None
    reward: str | None = None
    propensity: str | None = None
    features: Sequence[str] = ()


class TableLog:
    """Of each round it knows the chance of the action played, and of no other. `actions` default to those played."""

    waiting = 0
    has_array_contexts = False

    def __init__(self, source: Source, columns: LogColumns, dialect: Dialect, actions: Sequence[Name] | None) -> None:
        self._source = source
        self.table = table = Table(source, [*filter(None, columns[:3]), *columns.features], dialect)
        action, reward, propensity = _titles(table, columns)
        results = [folded(each) for each in (action, reward, propensity)]
        if len({*results, *map(folded, columns.features)}) < 3 + len(columns.features):
            raise table.error(
                f"A column is named twice among {listing([action, reward, propensity, *columns.features])}. The "
                "action, the reward, the propensity and each feature need a column of their own."
            )
        others = [title for title in table.header if title and table.header.count(title) == 1]
        self.features = tuple(columns.features or [title for title in others if folded(title) not in results])
        # An unnamed column may have been filled in after the decision, and would then bias the forecast.
        self._predictors = as_features(list(columns.features))
        self._values: dict[str, list[Any]] = {}
        table.read([], [action, reward, propensity, *columns.features], names_in=[action, propensity])
        table.refuse(table.is_empty(action), action, ". Give the action that was played in each row.")
        self.names = Actions(_played(table, action) if actions is None else actions)
        self.spellings = Spellings(self.names.names, "The rule", has_exact_names=True)
        self.asked = read_actions(table, action, self.names.names)
        self.propensities = read_propensities(table, propensity)
        self.rewards = read_rewards(table, reward)
        self.ids = np.arange(1, len(self.asked) + 1)
        self.notes = [*table.notes, *_alike(self.names.names)]
        self._propensity = propensity
        self._check_rewards(reward)
        self._check_frequencies()

    def place(self, index: int) -> str:
        return f"row {self.table.rows[index]}"

    def propensity_at(self, index: int) -> str:
        """The cell in words."""
        return self.table.place(index, self._propensity)

    def values(self, name: str) -> list[Any]:
        """A column of the context, with None for a missing value. A DataFrame's cells stay as they are."""
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def texts(self, name: str) -> list[str]:
        """A column of the rule's actions, which may be the log's own."""
        self._include(name)
        return self.table.texts(name)

    def numbers(self, names: Sequence[str]) -> Floats:
        for name in names:
            self._include(name)
        return self.table.numbers(names, may_be_blank=True)

    @cached_property
    def order(self) -> Integers:
        """The rounds, shuffled. A table may be sorted by action or reward, which would bias forecasts made in order."""
        canonical = np.lexsort([self.rewards, self.propensities])
        return np.asarray(np.random.default_rng(0).permutation(canonical))

    @cached_property
    def design(self) -> DesignMatrix:
        """With its rows in the shuffled `order`."""
        if self._predictors is None:
            return DesignMatrix([{}] * len(self.ids))
        columns = {name: list(map(_predictor, self.values(name))) for name in self._predictors.names}
        rows = self.order.tolist()
        return DesignMatrix([{name: column[row] for name, column in columns.items()} for row in rows])

    def _read(self, name: str) -> list[Any]:
        source = self._source
        if isinstance(source, pd.DataFrame) and list(source.columns).count(name) == 1:
            cells = source[name].iloc[self.table.rows - 1]
            return list(cells.astype(object).where(cells.notna(), None))
        self._include(name)
        return read_feature(self.table, name, may_mix=True).values(feature_value)

    def _include(self, name: str) -> None:
        if not self.table.include([name]):
            raise self.table.error(
                f"The column {name!r} is absent or unreadable. Choose from: {listing(self.features)}."
            )

    def _check_rewards(self, title: str) -> None:
        known = self.rewards[~np.isnan(self.rewards)]
        if not len(known):
            raise self.table.error(f"The column {title!r} is empty. " + Message("Name the rewards with `reward`."))
        if np.ptp(known) == 0:
            remedy = "Give a longer log, with every decision, whatever came of it."
            if len(known) < len(self.rewards):
                remedy = "If an empty cell means that nothing was earned, write 0 there."
            raise self.table.error(
                f"The log cannot tell: every reward is {known[0]:g}, so nothing shows how they can differ. {remedy}"
            )

    def _check_frequencies(self) -> None:
        """For each action, 1 / propensity where it was played and 0 elsewhere has a mean of at most 1.

        So has the mean over the actions, which shows sooner if all propensities are too small.
        """
        weights = 1 / self.propensities
        played = len(np.unique(self.asked))
        by_action = excess_of(weights, self.asked)
        if by_action.max() > np.log(played) or excess_of(weights / played).max() > 0:
            raise self._too_frequent(int(by_action.argmax()))

    def _too_frequent(self, action: int) -> InputError:
        rows = np.flatnonzero(self.asked == action)
        typical = rows[np.argsort(self.propensities[rows], kind="stable")[len(rows) // 2]]
        return self.table.error(
            f"{self.propensity_at(typical)}, but {self.names.names[action]!r} was played in {len(rows):,} of "
            f"{counted(len(self.asked), 'row')}, which is too often for its propensities. Give the probability with "
            "which each row's own action was chosen, unrounded, and leave out no row by its action or reward."
        )


def excess_of(weights: Floats, groups: Integers | None = None) -> Floats:
    """For each group, the log evidence that its weights, with 0 in other rows, have a mean above 1. Over 0 is proof.

    If the mean is at most 1 whatever came before, a fortune that is staked on the weights reaches 1 / α with a chance
    of at most α, by Markov's inequality.
    """
    groups = np.zeros(len(weights), np.int64) if groups is None else groups
    others = len(weights) - np.bincount(groups)
    gains = weights / (1 + ROUNDING) - 1
    fortunes = [np.bincount(groups, np.log1p(stake * gains)) + others * np.log1p(-stake) for stake in _STAKES]
    return np.asarray(np.max(fortunes, axis=0) - np.log(len(_STAKES) / _TOO_UNLIKELY))


def _predictor(value: Any) -> Any:
    return value if value is None or isinstance(value, float | int) else plain_label(str(value))


def _alike(names: Sequence[Name]) -> list[str]:
    """A note on actions that may be one, spelt in two ways."""
    counts = Counter(plain_label(str(name)) for name in names)
    alike = [repr(name) for name in names if counts[plain_label(str(name))] > 1]
    return (
        [f"These count as different actions: {listing(alike, 6)}. If they are not, spell them alike."] if alike else []
    )


def _titles(table: Table, columns: LogColumns) -> list[str]:
    roles = [
        (columns.action, titles.ACTION, "action", _ACTION),
        (columns.reward, titles.REWARD, "reward", mention("reward")),
        (columns.propensity, titles.PROPENSITY, "propensity", mention("propensity")),
    ]
    taken = [*filter(None, columns[:3]), *columns.features]
    return [given or guess_role(table, keywords, taken, role, field) for given, keywords, role, field in roles]


def _played(table: Table, title: str) -> list[Name]:
    """The different actions, sorted; as numbers if all are."""
    texts = table.distinct(title)
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}|-?(0|[1-9]\d{0,8})\.\d{1,15}", text) for text in texts):
        return sorted({float(text) if "." in text else int(text) for text in texts})
    return sorted(texts)
