"""Without dates, earlier rows can only be found again by their values and their order."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from sidebandit.live.imports.rows import Row

_LEAST_SURPRISE = 3  # rows that would differ between unrelated sheets, below which a likeness may be chance


def find_runs(rows: list[Row], runs: list[list[Row]]) -> dict[int, Row]:
    """By place in `rows`, the earlier row that it repeats or corrects. Each run came from one file.

    Runs are sought one after another from the top, and then from the bottom, for a sheet with the newest first.
    """
    values, unused = [row.content for row in rows], [(run, [row.content for row in run]) for run in runs]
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
        best, most = None, 0
        for index, (run, contents) in enumerate(runs):
            here = values[start : start + len(run)]
            is_whole = len(here) == len(run) or (grew_here and run[len(here) - 1].ends_import)
            is_repeated = (
                (grew_here or start > 0) and is_whole and _is_undated_file(run) and here == contents[: len(here)]
            )
            if len(here) > most and (is_repeated or _is_alike(here, contents[: len(here)])):
                best, most = index, len(here)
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
    return by_chance >= _LEAST_SURPRISE and 3 * differing <= by_chance
