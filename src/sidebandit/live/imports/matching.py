"""Which rows of a sheet an experiment has already, and what had to be assumed to say so."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable

from sidebandit.errors import InputError, listing
from sidebandit.live.imports.rows import Row, datings
from sidebandit.live.imports.runs import find_runs
from sidebandit.words import counted

_IF_WRONG = "If that is wrong, undo the import"


class Matching:
    """`earlier` gives, by a row's place in the sheet, the round that it repeats or corrects. The others are new."""

    def __init__(self, rows: list[Row], logged: list[Row]) -> None:
        self.earlier: dict[int, Row] = {}
        self.notes: list[str] = []
        self._rows, self._taken = rows, set[int]()
        self._is_export = any(row.origin for row in rows)
        history = [row for row in logged if row.decision is None]
        if self._is_export:
            self._pair(logged, lambda row: row.origin)
        self._check_written([row for row in logged if row.date])
        self._by_date([row for row in history if row.date] + self._dated_now([row for row in history if row.written]))
        self._by_decision([row for row in logged if row.decision is not None])
        self._by_order(history)

    def _check_written(self, dated: list[Row]) -> None:
        """A date's order must be named only where it decides which rounds are known."""
        days = {row.day for row in dated}
        for rows in datings([row for row in self._rows if row.written]) if days and not self._is_export else []:
            if clash := next((row for row in rows if row.day in days), None):
                raise InputError(
                    f"The date {clash.written!r} may be {clash.day}, which the experiment has already. "
                    "Name the order with --date-order, so that each day counts once."
                )

    def _dated_now(self, written: list[Row]) -> list[Row]:
        """Rounds whose dates were unclear, in the order under which this sheet has the most of them."""
        if not written or not any(row.date for row in self._rows):
            return written
        places = {(row.date, row.group) for row in self._rows}
        contents = {(row.date, row.group, row.content) for row in self._rows}

        def found(rows: list[Row]) -> tuple[int, int]:
            same = sum((row.date, row.group, row.content) in contents for row in rows)
            return same, sum((row.date, row.group) in places for row in rows)

        best = max(datings(written), key=found, default=written)
        if shared := [row for row in best if (row.date, row.group) in places]:
            self.notes.append(f"Took the earlier date {shared[0].written!r} for {shared[0].day}. {_IF_WRONG}.")
        return best

    def _by_date(self, dated: list[Row]) -> None:
        self._pair(dated, lambda row: row.when and (row.when, row.group, row.content))
        changed = self._pair(dated, lambda row: row.when and (row.when, row.group))
        if self._is_export:
            return
        sizes: Counter[Hashable] = Counter((row.when, row.group) for row in self._rows if row.when)
        if any(sizes[row.when, row.group] > 1 for row in changed):
            self.notes.append(
                "Rows that share a date were taken for that date's earlier rounds, corrected. "
                "If they are further rounds, undo the import, and give each row its time of day, or use --by."
            )
        if left := [row for row in self._free(dated) if (row.when, row.group) in sizes]:
            self.notes.append(f"Kept {counted(len(left), 'earlier round')} that this table lacks, on {_days(left)}.")

        forms, days = {_form(row) for row in self._rows if row.date}, {row.day for row in self._rows}
        others = [row for row in dated if _form(row) not in forms and row.day in days]
        if self._free(others):
            same = self._pair(others, lambda row: row.day and (row.day, row.content))
            self.notes.append(
                f"Rounds of {_days(others)} were imported with another --by, or differ in having a time of day. "
                f"Of those {len(others):,}, {len(same):,} had the values of a row here, and count once. "
                "If others are here too, they now count twice: undo the import, and import it as before."
            )

    def _by_decision(self, decisions: list[Row]) -> None:
        """A decision's day is the date in its key, or else the day on which it was asked for."""
        told = self._free(row for row in decisions if row.answer)
        if self._is_export:
            told = [row for row in told if row.date]
        if same := self._pair(told, lambda row: row.day and (row.day, _shown(row))):
            self.notes.append(
                f"Left out {counted(len(same), 'row')} with the day and the outcome of a decision that was told: "
                f"{_decisions(same)}."
            )
        days: Counter[str | None] = Counter(row.day for row in self._rows if row.day)
        if differing := self._pair([row for row in told if row.date and days[row.day] == 1], lambda row: row.day):
            self.notes.append(
                f"Left out {counted(len(differing), 'row')} whose day was told with another outcome: decision "
                f"{_decisions(differing)}. If the table is right, use tell --correct."
            )
        if self._is_export:
            return
        if doubtful := [row for row in self._free(decisions) if row.day in days]:
            self.notes.append(
                f"The table has rows for the day of decision {_decisions(doubtful)}. If they are the same rounds, "
                "they count twice once told: expire a pending decision, or undo the import and leave the rows out."
            )
        unplaced = [row for row in self._free(told) if row.day not in days and not (row.date and days)]
        if unplaced and len(self.earlier) < len(self._rows):
            self.notes.append(
                f"No row could be tied by its date to {counted(len(unplaced), 'decision')} told earlier. "
                "If the table holds those rounds too, they now count twice: undo the import, and leave them out."
            )

    def _by_order(self, history: list[Row]) -> None:
        has_dates = any(row.when for row in self._rows)
        runs: dict[str | None, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in self._free(history):
            if row.sheet or (row.when and not has_dates):
                runs[row.group][row.sheet].append(row)
        places: dict[str | None, list[int]] = defaultdict(list)
        for place, row in enumerate(self._rows):
            if not self._is_export or row.sheet or row.when:
                for group in {None, row.group}:
                    places[group].append(place)
        before = len(self.earlier)
        for group in sorted(runs, key=bool):
            free = [place for place in places[group] if place not in self.earlier]
            for index, row in find_runs([self._rows[place] for place in free], list(runs[group].values())).items():
                self._take(free[index], row)

        if found := len(self.earlier) - before:
            self.notes.append(
                f"{'Earlier rows have' if has_dates else 'The table has'} no dates, so {counted(found, 'row')} "
                f"here, by their values and order, were taken for those imported before. {_IF_WRONG}, if it added "
                "any, and import both tables with dates."
            )
        if len(self.earlier) == len(self._rows) or self._is_export:
            return
        if left := [row for row in self._free(history) if not (row.when and has_dates)]:
            self.notes.append(
                f"Without dates, {counted(len(left), 'earlier round')} could not be found in this table, so its rows "
                f"were taken for further rounds. {_IF_WRONG}: they now count twice."
            )
        elif not has_dates and not found:
            self.notes.append(
                "The table has no dates, so its rows are known by their order. Add later rows at its end, or dates."
            )

    def _pair(self, candidates: list[Row], key: Callable[[Row], Hashable]) -> list[Row]:
        """Pair off, in order, rows and candidates with the same key, unless it is None. Returns those candidates."""
        waiting: dict[Hashable, deque[Row]] = defaultdict(deque)
        for row in self._free(candidates):
            if (value := key(row)) is not None:
                waiting[value].append(row)
        paired = []
        for place, row in enumerate(self._rows if waiting else []):
            if place not in self.earlier and (queue := waiting.get(key(row))):
                paired.append(queue.popleft())
                self._take(place, paired[-1])
        return paired

    def _take(self, place: int, row: Row) -> None:
        self.earlier[place] = row
        self._taken.add(row.event)

    def _free(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if row.event not in self._taken]


def _form(row: Row) -> tuple[int, bool]:
    """How many columns make its group, and whether it has a time of day."""
    return len(row.group.split(" / ")) if row.group else 0, row.date != row.day


def _shown(row: Row) -> Hashable:
    """A sheet may lack the level, and a sell-out may be told as the whole stock sold."""
    if "outcome" not in row.answer:
        return row.content
    outcome = row.answer["outcome"]
    return Row({"outcome": row.answer["played"] if outcome == math.inf else outcome}).content


def _days(rows: list[Row]) -> str:
    return listing(dict.fromkeys(row.day or row.written for row in rows), 5)


def _decisions(rows: list[Row]) -> str:
    return listing((f"{row.decision} ({row.day})" for row in rows), 5)
