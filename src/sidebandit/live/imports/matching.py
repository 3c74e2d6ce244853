"""Which rows of a sheet were imported before, and what had to be assumed to say so."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from sidebandit.errors import InputError, listing
from sidebandit.live.days import shifted
from sidebandit.live.imports.rows import Row, in_each_date_order
from sidebandit.messages import Message
from sidebandit.words import counted

Key = Callable[[Row], Hashable]  # None for a row that has none
_IF_WRONG = "If that is wrong, undo the import"
_FEWEST_TO_JUDGE = 4  # rounds whose values, by differing, show that they are other rounds
_LEAST_DIFFERENCES = 3  # rows that would differ between unrelated sheets, below which a likeness may be chance


class Matching:
    """`earlier` gives, by a row's place in the sheet, the round that it repeats or corrects. The others are new."""

    def __init__(self, rows: list[Row], logged: list[Row]) -> None:
        self.earlier: dict[int, Row] = {}
        self.notes: list[str] = []
        self._rows = rows
        self._taken: set[int] = set()
        self._is_export = any(row.origin for row in rows)
        history = self._regrouped([row for row in logged if not row.asked])
        if self._is_export:
            self._pair(logged, lambda row: row.origin)
        self._check_written([row for row in logged if row.date])
        dated = [row for row in history if row.date] + self._dated_now([row for row in history if row.written])
        self._by_date(dated)
        if not self._is_export:
            self._by_day(dated)
        self._by_order(history)

    def _regrouped(self, history: list[Row]) -> list[Row]:
        """Releases before schema 3 spelt a group otherwise, such as ß as ss."""
        groups = {row.group for row in self._rows if row.group}
        if not groups:
            return history
        from sidebandit.tables.labels import plain_label  # only now, so that opening an experiment needs no pandas

        spellings = {group.casefold(): group for group in sorted(groups)}
        earlier = {row.group for row in history if row.group and not row.instant} - groups
        now = {group: spellings.get(plain_label(group).casefold(), group) for group in earlier}
        return [row._replace(group=now[row.group]) if row.group in now and not row.instant else row for row in history]

    def _check_written(self, dated: list[Row]) -> None:
        """A date's order must be named only where it decides which rounds are known."""
        days = {row.day for row in dated}
        for rows in (
            in_each_date_order([row for row in self._rows if row.written]) if days and not self._is_export else []
        ):
            clash = next((row for row in rows if row.day in days), None)
            if clash:
                raise InputError(
                    f"The date {clash.written!r} may be {clash.day}, which the experiment has already. "
                    + Message("Name the order with `date_order`, so that each day counts once.")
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

        best = max(in_each_date_order(written), key=found, default=written)
        shared = [row for row in best if (row.date, row.group) in places]
        if shared:
            self.notes.append(f"Took the earlier date {shared[0].written!r} for {shared[0].day}. {_IF_WRONG}.")
        return best

    def _by_date(self, dated: list[Row]) -> None:
        same = self._by_time(dated, lambda row: (row.group, row.content))
        self._without_fractions(dated)
        changed = self._by_time(dated, lambda row: row.group)
        if self._is_export:
            return
        if not any(self.earlier[place].instant is None for place in same):
            self._check_seconds(changed)
        found = {_time(self.earlier[place]) for place in same + changed}
        left = [row for row in self._free(dated) if _time(row) in found]
        self._check_shared(same, changed, left)
        if left:
            self.notes.append(f"Kept {counted(len(left), 'earlier round')} that this table lacks, on {_days(left)}.")

    def _by_time(self, dated: list[Row], rest: Key) -> list[int]:
        """By the instant; by the clock where one side names no zone; by the second where one side has no more."""

        def and_rest(time: Key) -> Key:
            return lambda row: time(row) and (time(row), rest(row))

        zoned = [row for row in dated if _is_zoned(row)]
        return [
            *self._pair(dated, and_rest(lambda row: row.moment)),
            *self._pair([row for row in dated if not _is_zoned(row)], and_rest(_clock), _is_zoned),
            *self._pair(zoned, and_rest(_clock), lambda row: not _is_zoned(row)),
            *self._pair([row for row in dated if not row.instant], and_rest(lambda row: row.when)),
            *self._pair(dated, and_rest(lambda row: row.when), lambda row: not row.instant),
        ]

    def _without_fractions(self, dated: list[Row]) -> None:
        """A spreadsheet may have cut the times to seconds. One such row alone may be chance."""
        precise = [row for row in self._free(dated) if _has_fraction(row)]
        if precise and not any(map(_has_fraction, self._rows)):
            here = set(map(_second_and_content, self._rows))
            if sum(_second_and_content(row) in here for row in precise) > 1:
                self._pair(precise, _second_and_content)

    def _check_seconds(self, changed: list[int]) -> None:
        for place in changed:
            if _has_fraction(self._rows[place]) and not self.earlier[place].instant:
                raise InputError(
                    f"The row of {self._rows[place].instant} may correct the round that was imported for that second, "
                    "or be another. Import a table that also has the earlier rows, or undo their import first."
                )

    def _check_shared(self, same: list[int], changed: list[int], left: list[Row]) -> None:
        """Where a date has several rows, a few may be corrected. More are as likely to be further rounds."""
        kept = Counter(_time(self.earlier[place]) for place in same)
        lacking = set(map(_time, left))
        sizes = Counter((row.when, row.group) for row in self._rows)
        for time, count in Counter(_time(self.earlier[place]) for place in changed).items():
            if time in lacking or (sizes[time[1:]] > 1 and count > kept[time] and len(changed) > len(same)):
                raise InputError(
                    f"The rows of {' '.join(filter(None, time[1:]))} differ from those imported for that date, so they "
                    "may be corrections or further rounds. Put all of the date's rounds in one table, or give each "
                    "its time of day. To replace the earlier ones, undo their import first."
                )

    def _by_day(self, dated: list[Row]) -> None:
        """Rounds that were imported with other groups, or that differ from these in having a time of day."""
        forms = {_form(row) for row in self._rows if row.date}
        here = [row for _, row in self._unpaired() if row.date]
        days = {row.day for row in here}
        others = [row for row in self._free(dated) if _form(row) not in forms and row.day in days]
        timed = {row.day or "" for row in dated if row.date != row.day}
        timed |= {shifted(day, 1) for day in timed}  # among times of day, midnight is one too
        others = [row for row in others if row.date != row.day or row.day not in timed]
        alike = Counter((row.day, row.content) for row in others) & Counter((row.day, row.content) for row in here)
        compared = (Counter(row.day for row in others) & Counter(row.day for row in here)).total()
        if 2 * alike.total() < compared and compared >= _FEWEST_TO_JUDGE:
            self.notes.append(f"The rounds imported for {_days(others)} have other values, and count beside these.")
            return
        self._pair(others, lambda row: row.day and (row.day, row.content))
        free = Counter(row.day for _, row in self._unpaired() if row.date)
        differing = [row for row in self._free(others) if free[row.day]]
        if alike.total() > len(differing):
            self._pair([row for row in differing if free[row.day] == 1], lambda row: row.day)
            differing = [row for row in self._free(differing) if free[row.day] > 1]
        if differing:
            raise InputError(
                Message(
                    "Rounds of {days} were imported with another `by`, or differ in having a time of day, and have "
                    "other values than the rows here. Import both tables in the same form, so that each counts once.",
                    days=_days(differing),
                )
            )

    def _by_order(self, history: list[Row]) -> None:
        has_dates = any(row.when for row in self._rows)
        runs: dict[str | None, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in self._free(history):
            if not (row.when and has_dates):
                runs[row.group][row.sheet or ("" if row.when else None)].append(row)
        places: dict[str | None, list[int]] = defaultdict(list)
        for place, row in enumerate(self._rows):
            if not self._is_export or row.sheet or row.when:
                for group in {None, row.group}:
                    places[group].append(place)
        before = len(self.earlier)
        for group in sorted(runs, key=bool):
            free = [place for place in places[group] if place not in self.earlier]
            for index, row in _find_runs([self._rows[place] for place in free], list(runs[group].values())).items():
                self._take(free[index], row)

        found = len(self.earlier) - before
        if found:
            self.notes.append(
                f"{'Earlier rows have' if has_dates else 'The table has'} no dates, so {counted(found, 'row')} "
                f"here, by their values and order, were taken for those imported before. {_IF_WRONG}, if it added "
                "any, and import both tables with dates."
            )
        if len(self.earlier) == len(self._rows) or self._is_export:
            return
        left = [row for row in self._free(history) if not (row.when and has_dates)]
        if left:
            self.notes.append(
                f"Without dates, {counted(len(left), 'earlier round')} could not be found in this table, so its rows "
                f"were taken for further rounds. {_IF_WRONG}: they now count twice."
            )
        elif not has_dates and not found:
            self.notes.append(
                "The table has no dates, so its rows are known by their order. Add later rows at its end, or dates."
            )

    def _pair(self, candidates: list[Row], key: Key, is_sought: Callable[[Row], bool] = bool) -> list[int]:
        """Pair off, in order, rows and candidates with the same key, unless it is None. Returns those rows' places."""
        sought = [(place, row) for place, row in self._unpaired() if is_sought(row)] if candidates else []
        waiting: dict[Hashable, deque[Row]] = defaultdict(deque)
        for row in self._free(candidates) if sought else ():
            value = key(row)
            if value is not None:
                waiting[value].append(row)
        paired = []
        for place, row in sought if waiting else ():
            queue = waiting.get(key(row))
            if queue:
                self._take(place, queue.popleft())
                paired.append(place)
        return paired

    def _take(self, place: int, row: Row) -> None:
        self.earlier[place] = row
        self._taken.add(row.event)

    def _free(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if row.event not in self._taken]

    def _unpaired(self) -> list[tuple[int, Row]]:
        return [(place, row) for place, row in enumerate(self._rows) if place not in self.earlier]


def relabelled(earlier: Row, row: Row) -> Row:
    """An earlier round with this row's answer, and with the labels of whichever is more precise."""
    if not row.when:
        return earlier._replace(answer=row.answer)
    is_more_precise = _has_fraction(row) > _has_fraction(earlier) or _is_zoned(row) > _is_zoned(earlier)
    is_same_time = row.date == earlier.date or (row.moment and row.moment == earlier.moment)
    if is_same_time and not is_more_precise and not earlier.written:
        row = row._replace(date=earlier.date, instant=earlier.instant)
    return row._replace(origin=earlier.origin, event=earlier.event, place=earlier.place)


def _time(row: Row) -> tuple[str | None, str | None, str | None]:
    return row.instant, row.when, row.group


def _clock(row: Row) -> Hashable:
    moment = row.moment
    return moment and moment.replace(tzinfo=None)


def _is_zoned(row: Row) -> bool:
    moment = row.moment
    return bool(moment and moment.tzinfo)


def _has_fraction(row: Row) -> bool:
    return "." in (row.instant or "")


def _second_and_content(row: Row) -> Hashable:
    return row.when, row.group, row.content


def _form(row: Row) -> tuple[int, bool]:
    """How many columns make its group, and whether it has a time of day."""
    return len(row.group.split(" / ")) if row.group else 0, row.date != row.day


def _days(rows: list[Row]) -> str:
    return listing(dict.fromkeys(row.day or row.written for row in rows), 5)


def _find_runs(rows: list[Row], runs: list[list[Row]]) -> dict[int, Row]:
    """By place in `rows`, the earlier row that it repeats or corrects, where only values and order can tell.

    Each run came from one file. Runs are sought one after another from the top, and then from the bottom, for a sheet
    with the newest first.
    """
    values = [row.content for row in rows]
    unused = [(run, [row.content for row in run]) for run in runs]
    top = list(_leading(values, unused, grew_here=True))
    reversed_runs = [(run[::-1], contents[::-1]) for run, contents in unused]
    bottom = _leading(values[len(top) :][::-1], reversed_runs, grew_here=False)
    found = dict(enumerate(top)) | {len(rows) - 1 - place: row for place, row in enumerate(bottom)}
    return found or _rolled(values, unused)


def overlap(earlier: Sequence[Hashable], later: Sequence[Hashable]) -> int:
    """How many values both end `earlier` and begin `later`; 0 if so few may be chance. By Knuth, Morris and Pratt."""
    size = min(len(earlier), len(later))
    joined = [*later[:size], object(), *earlier[len(earlier) - size :]]
    borders = [0] * len(joined)
    for place in range(1, len(joined)):
        length = borders[place - 1]
        while length and joined[place] != joined[length]:
            length = borders[length - 1]
        borders[place] = length + (joined[place] == joined[length])
    shared = later[: borders[-1]]
    return len(shared) if shared and _is_alike(shared, shared) else 0


def _rolled(values: list[Hashable], runs: list[tuple[list[Row], list[Hashable]]]) -> dict[int, Row]:
    """For a sheet of the latest so many rounds, which begins where an earlier one ends."""
    for run, contents in runs:
        count = overlap(contents, values)
        if count:
            return dict(enumerate(run[-count:]))
    return {}


def _leading(values: list[Hashable], runs: list[tuple[list[Row], list[Hashable]]], grew_here: bool) -> Iterator[Row]:
    """The earlier rows with which these values begin. Their runs are taken out of `runs`."""
    start = 0
    while start < len(values):
        best = None
        most = 0
        for index, (run, contents) in enumerate(runs):
            here = values[start : start + len(run)]
            is_whole = len(here) == len(run) or (grew_here and run[len(here) - 1].ends_import)
            is_repeated = (
                (grew_here or start > 0) and is_whole and _is_undated_file(run) and here == contents[: len(here)]
            )
            if len(here) > most and (is_repeated or _is_alike(here, contents[: len(here)])):
                best = index
                most = len(here)
        if best is None:
            return
        yield from runs.pop(best)[0][:most]
        start += most


def _is_undated_file(run: list[Row]) -> bool:
    """Only such a run is taken to have grown, however short it is."""
    return bool(run[0].sheet or run[0].written)


def _is_alike(these: Sequence[Hashable], those: Sequence[Hashable]) -> bool:
    """Whether they differ in at most a third as many places as they would if shuffled (Cohen's kappa of 2/3)."""
    counts = Counter(those)
    by_chance = len(these) - sum(counts[value] for value in these) / len(these)
    differing = sum(this != that for this, that in zip(these, those, strict=True))
    return by_chance >= _LEAST_DIFFERENCES and 3 * differing <= by_chance
