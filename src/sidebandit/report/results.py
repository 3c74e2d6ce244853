"""Results in plain words, as tables and as a JSON document."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sidebandit.errors import listing
from sidebandit.report.account import MEANS, MOST_ROWS, REGRET, Account, Section, Table
from sidebandit.simulation.results import Results, basis_of
from sidebandit.words import counted, rounded

_GAUSSIAN = "Readings are independent and Gaussian, with the problem's noise levels, and the means do not change."
_REPLAYED = (
    "The future resembles the history, and its rounds are independent: a replay draws them at random, so it knows "
    "nothing of trends or seasons."
)
_CUT_OFF = "Where outcomes were cut off, the level in force was chosen without foresight of that round's outcome."


def account(results: Results, title: str, noun: str = "action") -> Account:
    answer = [*verdict(results, noun), *_savings(results)]
    sections = [_means_section(results, noun), regret_section(results)]
    assumptions = [_REPLAYED, _CUT_OFF] if basis_of(results).estimates else [_GAUSSIAN]
    return Account(title, answer, sections, assumptions, document(results))


def with_groups(
    whole: Account, results: Results, by: str, groups: Mapping[str, Results | None], rows: Mapping[str, int]
) -> Account:
    """Add an answer per group. A group whose history can judge nothing has None."""
    table = []
    unjudged = {"actions": results.actions, "means": np.full(len(results.actions), np.nan), "best": None}
    for label, each in groups.items():
        cells = (
            [
                str(each.best),
                rounded(each.means[basis_of(each).best], 4),
                _briefly(_contenders(each), each),
                _briefly(_unjudged(each), each),
            ]
            if each
            else ["?", "?", "", "all"]
        )
        table.append([label, f"{rows[label]:,}", *cells])
    header = [by, "Rows", "Best", "Mean", "Not ruled out", "Cannot be judged"]
    width = len(header) if any(row[-1] for row in table) else len(header) - 1
    section = Section(f"By {by}", table=Table(header[:width], [row[:width] for row in table]))
    sentence = f"By {by}, the best are: " + listing(f"{row[0]} {row[2]}" for row in table) + "."
    documents = {
        label: (document(each) if each else unjudged) | {"rows": rows[label]} for label, each in groups.items()
    }
    return whole._replace(
        answer=[*whole.answer[:-1], sentence, whole.answer[-1]],
        sections=[section, *whole.sections],
        document=whole.document | {"groups": documents},
    )


def document(results: Results) -> dict[str, Any]:
    found = basis_of(results).estimates
    return {
        "actions": results.actions,
        "means": results.means,
        **({"se": found.errors, "low": found.low, "high": found.high} if found else {}),
        "best": results.best,
        "horizon": results.rounds[-1],
        "runs": _runs(results),
        "seed": results.seed,
        "policies": {
            label: {"regret_mean": each.regret_mean, "regret_se": each.regret_se, "plays_mean": each.plays.mean(axis=0)}
            for label, each in results.items()
        },
    }


def verdict(results: Results, noun: str) -> list[str]:
    """What to choose, and how sure that is."""
    best, found = basis_of(results).best, basis_of(results).estimates
    tied = [results.actions[j] for j in np.flatnonzero(results.means == results.means[best])]
    first = f"The best {noun} is {tied[0]}" if len(tied) == 1 else f"These tie for best: {listing(tied)}"
    kind = "cost" if basis_of(results).sense.minimize else "payoff"
    first += f", with a mean {kind} of {rounded(results.means[best], 4)} a round"
    if found is None:
        return [first + "."]
    low, high = found.low[best], found.high[best]
    sentences = [f"{first} (95% interval: {rounded(low, 3)} to {rounded(high, 3)})."]
    if contenders := _contenders(results):
        sentences.append(f"The history is too short to rule out {_briefly(contenders, results)}.")
    elif np.count_nonzero(~np.isnan(results.means)) > 1:
        sentences.append("It beats every other that the history can judge, with 95% confidence.")
    if unjudged := _unjudged(results):
        sentences.append(
            f"The history cannot judge {_briefly(unjudged, results)}: it was cut off before them. To find out, try "
            f"{unjudged[0]} for a while. The replay leaves them out."
        )
    return sentences


def _briefly(names: list[object], results: Results) -> str:
    """A run of levels as its two ends."""
    others = [name for name in results.actions if name != results.best]
    first = others.index(names[0]) if names else 0  # type: ignore[arg-type]
    is_run = len(names) > 3 and others[first : first + len(names)] == names and not isinstance(names[0], str)
    return f"{names[0]} to {names[-1]}" if is_run else listing(names, 6)


def _contenders(results: Results) -> list[object]:
    found = basis_of(results).estimates
    gap_low = found.gap_low if found else np.zeros(0)
    return [results.actions[j] for j in np.flatnonzero(gap_low <= 0) if j != basis_of(results).best]


def _unjudged(results: Results) -> list[object]:
    return [results.actions[j] for j in np.flatnonzero(np.isnan(results.means))]


def _means_section(results: Results, noun: str) -> Section:
    title, found, means = MEANS, basis_of(results).estimates, results.means
    if found is None:
        return Section(title)
    rows = [
        [str(results.actions[j]), "cannot be judged", ""]
        if math.isnan(means[j])
        else [
            str(results.actions[j]),
            rounded(means[j], 4),
            f"{rounded(found.low[j])} to {rounded(found.high[j])}",
        ]
        for j in np.sort(np.argsort(found.gaps, kind="stable")[:MOST_ROWS])
    ]
    text = [f"The {MOST_ROWS} best; --json lists all."] if len(means) > MOST_ROWS else []
    return Section(title, text, Table([noun.capitalize(), "Mean", "95% interval"], rows))


def regret_section(results: Results) -> Section:
    is_best = results.means == results.means[basis_of(results).best]
    rows = [
        [
            label,
            rounded(result.regret_mean),
            rounded(result.regret_se, 2),
            rounded(result.regret.max()),
            f"{result.plays[:, is_best].sum() / result.plays.sum():.0%}",
        ]
        for label, result in sorted(results.items(), key=lambda item: item[1].regret_mean)
    ]
    text = (
        f"Regret is what a policy lost while learning from scratch, over {counted(results.rounds[-1], 'round')}, "
        f"against playing the best from the start. Each policy had {counted(_runs(results), 'run')}."
    )
    header = ["Policy", "Mean regret", "Standard error", "Worst run", "Plays of the best"]
    return Section(REGRET, [text], Table(header, rows))


def _savings(results: Results) -> list[str]:
    """Who lost least, and what the side observations saved each policy that also ran blind."""
    ranked = sorted(results, key=lambda label: results[label].regret_mean)
    lost = f"{rounded(results[ranked[0]].regret_mean)} in {counted(results.rounds[-1], 'round')}"
    sentences = [f"Learning from scratch, {ranked[0]} lost {'least: ' if len(ranked) > 1 else ''}{lost}."]
    for label, seeing in results.items():
        if (blind := results.get(f"blind-{label}")) is None:
            continue
        saved, error = blind.regret_mean - seeing.regret_mean, math.hypot(blind.regret_se, seeing.regret_se)
        both = f"{label} lost {rounded(seeing.regret_mean)} with side observations"
        both += f" and {rounded(blind.regret_mean)} without"
        if not abs(saved) > 2 * error:
            sentences.append(f"{both}: no clear difference.")
        elif saved > 0:
            sentences.append(f"{both}: they saved {rounded(saved)}, or {saved / blind.regret_mean:.0%}.")
        else:
            sentences.append(f"{both}: it did better without them.")
    return [" ".join(sentences)]


def _runs(results: Results) -> int:
    return len(next(iter(results.values())).regret)
