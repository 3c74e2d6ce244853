"""Which imported rows are the same rounds as told decisions. Of such a pair, only the decision's answer counts."""

import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from sidebandit.errors import InputError, listing
from sidebandit.live.days import shifted
from sidebandit.live.imports.rows import Asking, Row, dated
from sidebandit.live.imports.runs import overlap

_MOST_GROUPS = 1_000  # on a day with more rows, they are single rounds, whatever tells them apart


class Ties:
    """Pairs rows with the decisions of their days: first by equal outcomes, and then where no other could be meant.

    Args:
        history: Every imported row of the decisions' days.
        told: The answered decisions to find rows for.
        taken: By a row's event, the decision that has it already.
    """

    def __init__(self, history: list[Row], told: list[Row], taken: Mapping[int, int]) -> None:
        self.decisions = dict(taken)  # by a row's event
        self.differing: list[int] = []  # the rows whose decision was told with another outcome
        self._doubts: list[tuple[Asking, list[Row]]] = []
        rows = sorted(dated(history), key=lambda row: row.event)
        self._whole_days = whole_days(rows)
        self._by_day: dict[str | None, list[Row]] = defaultdict(list)
        self._by_outcome: dict[Hashable, list[int]] = defaultdict(list)
        wanted = {day for row in told if row.asking for day in searched_days(row.asking)}
        for row in rows:
            if row.day in wanted:
                self._by_day[row.day].append(row)
                self._by_outcome[row.day, shown(row)].append(row.event)
        # In the order of their last days, so that taking the earliest row leaves the most for the others.
        decisions = sorted(((row.asking, row) for row in told if row.asking), key=lambda pair: pair[0].days[-1])
        self._asked = Counter(asking.days for asking, _ in decisions)
        for is_stated in (True, False):
            kind = [(asking, row) for asking, row in decisions if asking.is_stated == is_stated]
            for asking in [asking for asking, row in kind if not self._tie_by_outcome(asking, row)]:
                self._tie_by_day(asking)

    def refuse_doubts(self) -> None:
        for asking, rows in self._doubts:
            days = listing(dict.fromkeys(row.day for row in rows), 5)
            raise InputError(
                f"Decision {asking.decision} may be the same round as the imported row of {days}, though its outcome "
                f"differs. Give the decision its --date, such as {rows[-1].day}, so that the day counts once."
            )

    def _tie_by_outcome(self, asking: Asking, told: Row) -> bool:
        outcome = shown(told)
        for day in searched_days(asking):
            if day in asking.days:
                after = self._imported_after(asking, day)
            elif day in self._whole_days:
                after = told.event
            else:
                continue
            events = self._by_outcome.get((day, outcome), [])
            start = bisect(events, after)
            while start < len(events):
                event = events.pop(start)
                if event not in self.decisions:
                    self.decisions[event] = asking.decision
                    return True
        return False

    def _tie_by_day(self, asking: Asking) -> None:
        # Among several decisions a day, none is the day. And another outcome points to a day that the table lacks.
        if not asking.is_stated and (self._asked[asking.days] > 1 or asking.days[-1] not in self._whole_days):
            return
        rows = [
            row
            for day in asking.days
            if day in self._whole_days
            for row in self._by_day[day]
            if row.event not in self.decisions and row.event > self._imported_after(asking, day)
            if len(self._by_day[day]) == 1 or _names(asking.key, row.group)
        ]
        events = {row.event for row in rows}
        is_unclear = asking.is_stated and len(rows) < len(asking.days)  # as for the key 01/02/2024
        if len(events) == 1 and not is_unclear:
            self.decisions[rows[0].event] = asking.decision
            self.differing.append(rows[0].event)
        elif rows:
            self._doubts.append((asking, rows))

    def _imported_after(self, asking: Asking, day: str) -> int:
        """A round that was imported before the asking is another, unless it is the very day that was told."""
        return 0 if day in self._whole_days and (asking.is_stated or len(asking.days) == 1) else asking.event


def by_order(history: list[Row], told: list[Row], earlier: Mapping[int, int]) -> dict[int, int]:
    """Ties for tables without dates, whose last rows may repeat the first of these decisions."""
    decisions = [row.asking.decision for row in told if row.asking]
    outcomes = dict(zip(decisions, map(shown, told), strict=True))
    sheets: dict[str, list[Row]] = defaultdict(list)
    for row in history:
        if row.sheet:
            sheets[row.sheet].append(row)
    ties: dict[int, int] = {}
    for rows in sheets.values() if told else ():
        # A correction on either side leaves a pair as it was.
        values = [outcomes.get(earlier.get(row.event, 0)) or shown(row) for row in rows]
        count = overlap(values, [outcomes[decision] for decision in decisions])
        ties.update(zip((row.event for row in rows[len(rows) - count :]), decisions, strict=False))
        decisions = decisions[count:]
    return ties


def searched_days(asking: Asking) -> tuple[str, ...]:
    """One without a date may have been entered the next morning, or by a clock in another zone."""
    days = asking.days
    return days if asking.is_stated else (shifted(days[0], -1), *days, shifted(days[-1], 1))


def whole_days(rows: list[Row]) -> set[str]:
    """The days on which each of these dated rows stands for the whole day, in its group."""
    groups: dict[str, list[str | None]] = defaultdict(list)
    for row in rows:
        groups[row.day or ""].append(row.group)
    return {day for day, each in groups.items() if len(set(each)) == len(each) <= _MOST_GROUPS}


def shown(row: Row) -> Hashable:
    """A sheet may lack the level, and a sell-out may be told as the whole stock sold."""
    if "outcome" not in row.answer:
        return row.content
    outcome = row.answer["outcome"]
    return Row({"outcome": row.answer["played"] if outcome == math.inf else outcome}).content


def _names(key: str, group: str | None) -> bool:
    parts = group.split(" / ") if group else []
    return bool(parts) and all(re.search(rf"(?<![\w/.-]){re.escape(part)}(?!\w)", key.casefold()) for part in parts)
