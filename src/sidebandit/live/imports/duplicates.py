"""Which imported rows are the same rounds as told decisions. Of such a pair, only the decision's answer counts."""

import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from sidebandit.errors import InputError, listing
from sidebandit.live.days import shifted
from sidebandit.live.imports.matching import overlap
from sidebandit.live.imports.rows import DecisionDays, Row, dated
from sidebandit.messages import Message

_MOST_GROUPS = 1_000  # on a day with more rows, they are single rounds, whatever tells them apart


class Duplicates:
    """Pairs rows with the decisions of their days: first by equal outcomes, and then where no other could be meant.

    Args:
        history: Every imported row of the decisions' days.
        told: The answered decisions to find rows for.
        taken: By a row's event, the decision that has it already.
    """

    def __init__(self, history: list[Row], told: list[Row], taken: Mapping[int, int]) -> None:
        self.decisions = dict(taken)  # by a row's event
        self.differing: list[int] = []  # the rows whose decision was told with another outcome
        self._ambiguous: list[tuple[DecisionDays, list[Row]]] = []
        rows = sorted(dated(history), key=lambda row: row.event)
        self._whole_days = whole_days(rows)
        self._by_day: dict[str | None, list[Row]] = defaultdict(list)
        self._by_outcome: dict[Hashable, list[int]] = defaultdict(list)
        wanted = {day for row in told if row.asked for day in searched_days(row.asked)}
        for row in rows:
            if row.day in wanted:
                self._by_day[row.day].append(row)
                self._by_outcome[row.day, _outcome_of(row)].append(row.event)
        # In the order of their last days, so that taking the earliest row leaves the most for the others.
        decisions = sorted(((row.asked, row) for row in told if row.asked), key=lambda pair: pair[0].days[-1])
        self._decisions_by_days = Counter(asked.days for asked, _ in decisions)
        for is_stated in (True, False):
            kind = [(asked, row) for asked, row in decisions if asked.is_stated == is_stated]
            for asked in [asked for asked, row in kind if not self._pair_by_outcome(asked, row)]:
                self._pair_by_day(asked)

    def refuse_ambiguous(self) -> None:
        for asked, rows in self._ambiguous:
            raise InputError(
                Message(
                    "Decision {decision} may be the same round as the imported row of {days}, though its outcome "
                    "differs. Give the decision its `date`, such as {day}, so that the day counts once.",
                    decision=asked.decision,
                    days=listing(dict.fromkeys(row.day for row in rows), 5),
                    day=rows[-1].day,
                )
            )

    def _pair_by_outcome(self, asked: DecisionDays, told: Row) -> bool:
        outcome = _outcome_of(told)
        for day in searched_days(asked):
            if day in asked.days:
                after = self._imported_after(asked, day)
            elif day in self._whole_days:
                after = told.event
            else:
                continue
            events = self._by_outcome.get((day, outcome), [])
            start = bisect(events, after)
            while start < len(events):
                event = events.pop(start)
                if event not in self.decisions:
                    self.decisions[event] = asked.decision
                    return True
        return False

    def _pair_by_day(self, asked: DecisionDays) -> None:
        # Among several decisions a day, none is the day. And another outcome points to a day that the table lacks.
        if not asked.is_stated and (self._decisions_by_days[asked.days] > 1 or asked.days[-1] not in self._whole_days):
            return
        rows = [
            row
            for day in asked.days
            if day in self._whole_days
            for row in self._by_day[day]
            if row.event not in self.decisions and row.event > self._imported_after(asked, day)
            if len(self._by_day[day]) == 1 or _key_names_group(asked.key, row.group)
        ]
        events = {row.event for row in rows}
        is_unclear = asked.is_stated and len(rows) < len(asked.days)  # as for the key 01/02/2024
        if len(events) == 1 and not is_unclear:
            self.decisions[rows[0].event] = asked.decision
            self.differing.append(rows[0].event)
        elif rows:
            self._ambiguous.append((asked, rows))

    def _imported_after(self, asked: DecisionDays, day: str) -> int:
        """A round that was imported before the ask is another, unless it is the very day that was told."""
        return 0 if day in self._whole_days and (asked.is_stated or len(asked.days) == 1) else asked.event


def by_order(history: list[Row], told: list[Row], earlier: Mapping[int, int]) -> dict[int, int]:
    """Duplicates in tables without dates, whose last rows may repeat the first of these decisions."""
    decisions = [row.asked.decision for row in told if row.asked]
    outcomes = dict(zip(decisions, map(_outcome_of, told), strict=True))
    sheets: dict[str, list[Row]] = defaultdict(list)
    for row in history:
        if row.sheet:
            sheets[row.sheet].append(row)
    duplicates: dict[int, int] = {}
    for rows in sheets.values() if told else ():
        # A correction on either side leaves a pair as it was.
        values = [outcomes.get(earlier.get(row.event, 0)) or _outcome_of(row) for row in rows]
        count = overlap(values, [outcomes[decision] for decision in decisions])
        duplicates.update(zip((row.event for row in rows[len(rows) - count :]), decisions, strict=False))
        decisions = decisions[count:]
    return duplicates


def searched_days(asked: DecisionDays) -> tuple[str, ...]:
    """One without a date may have been entered the next morning, or by a clock in another zone."""
    days = asked.days
    return days if asked.is_stated else (shifted(days[0], -1), *days, shifted(days[-1], 1))


def whole_days(rows: list[Row]) -> set[str]:
    """The days on which each of these dated rows stands for the whole day, in its group."""
    groups: dict[str, list[str | None]] = defaultdict(list)
    for row in rows:
        groups[row.day or ""].append(row.group)
    return {day for day, each in groups.items() if len(set(each)) == len(each) <= _MOST_GROUPS}


def _outcome_of(row: Row) -> Hashable:
    """A sheet may lack the level, and a sell-out may be told as the whole stock sold."""
    if "outcome" not in row.answer:
        return row.content
    outcome = row.answer["outcome"]
    return Row({"outcome": row.answer["played"] if outcome == math.inf else outcome}).content


def _key_names_group(key: str, group: str | None) -> bool:
    parts = group.split(" / ") if group else []
    return bool(parts) and all(re.search(rf"(?<![\w/.-]){re.escape(part)}(?!\w)", key.casefold()) for part in parts)
