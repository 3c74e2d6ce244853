"""An answer per group of a history."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import listing
from sidebandit.estimation.intervals import Estimates
from sidebandit.model.actions import Name
from sidebandit.report.account import MEANS, Account, Section, TextTable
from sidebandit.report.results import document, not_judged, not_ruled_out
from sidebandit.simulation.results import Results
from sidebandit.words import rounded


class Group(NamedTuple):
    key: Mapping[str, str]  # its value in each column that it was grouped by
    rows: int
    actions: Sequence[Name]
    found: Estimates | None  # None if its history can judge nothing
    results: Results | None  # if the policies were run on it


def with_groups(whole: Account, groups: Mapping[str, Group], is_sure: bool, are_apart: bool) -> Account:
    """If the groups `are_apart`, such as products, the verdict on all rows together means nothing and is left out."""
    by = " and ".join(next(iter(groups.values())).key)
    cells = [_cells(group, is_sure) for group in groups.values()]
    titles = [title for title in cells[0] if any(each[title] for each in cells)]
    rows = [[label, *(each[title] for title in titles)] for label, each in zip(groups, cells, strict=True)]
    table = Section(f"By {by}", table=TextTable([by, *titles], rows))
    named = (f"{label}{':' if label[-1:].isdigit() else ''} {_best(each)}" for label, each in groups.items())
    sentence = f"By {by}, the best are: {listing(named)}."
    *verdict, savings = whole.answer
    if are_apart:
        answer = [sentence]
        sections = [
            each._replace(text=["This pools all groups.", *each.text]) for each in whole.sections if each.title != MEANS
        ]
    else:
        answer = [*verdict, sentence, savings]
        sections = list(whole.sections)
    documents = {label: _document(group, whole.document) for label, group in groups.items()}
    return whole._replace(answer=answer, sections=[table, *sections], document=whole.document | {"groups": documents})


def _best(group: Group) -> str:
    return str(group.actions[group.found.best]) if group.found else "?"


def _cells(group: Group, is_sure: bool) -> dict[str, str]:
    found = group.found
    return {
        "Rows": f"{group.rows:,}",
        "Best": _best(group),
        "Mean": rounded(found.means[found.best], 4) if found else "?",
        "Not ruled out": not_ruled_out(group.actions, found) if found and is_sure else "",
        "Cannot be judged": not_judged(group.actions, found) if found else "all",
    }


def _document(group: Group, whole: Mapping[str, Any]) -> dict[str, Any]:
    """Every group has the same keys; what was not found, or not run, is null."""
    own = {"rows": group.rows, "by": dict(group.key)}
    if group.results:
        return document(group.results) | own
    found = group.found
    unknown = np.full(len(group.actions), np.nan)
    arrays = (found.means, found.errors, found.low, found.high) if found else [unknown] * 4
    return {
        "actions": group.actions,
        **dict(zip(("means", "se", "low", "high"), arrays, strict=True)),
        "best": group.actions[found.best] if found else None,
        "horizon": 0,
        "runs": 0,
        "seed": whole["seed"],
        "policies": {label: dict.fromkeys(figures) for label, figures in whole["policies"].items()},
        **own,
    }
