"""Results in plain words, as tables and as a JSON document."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sidebandit.errors import listing
from sidebandit.estimation.intervals import Estimates
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Mask
from sidebandit.model.problem import Problem
from sidebandit.report.account import LISTS_ALL, MEANS, MOST_ROWS, REGRET, Account, Section, TextTable
from sidebandit.scenarios.problem import ScenarioProblem
from sidebandit.simulation.results import Results, reference_of
from sidebandit.words import counted, rounded

_GAUSSIAN = "Readings are independent and Gaussian, with the problem's noise levels, and the means do not change."
_SCENARIO = "Each round draws an outcome independently, and the policies see only what their level shows of it."
_REPLAYED = (
    "The future resembles the history, and its rounds are independent: a replay draws them at random, so it knows "
    "nothing of trends or seasons."
)
_CUT_OFF = "Where outcomes were cut off, the level in force was chosen without foresight of that round's outcome."


def account(results: Results, title: str, noun: str = "action", is_sure: bool = True) -> Account:
    """Unless `is_sure`, the words claim no interval and no confidence."""
    answer = [*verdict(results, noun, is_sure), *savings(results)]
    sections = [_means_section(results, noun, is_sure), regret_section(results)]
    reference = reference_of(results)
    assumptions = [_REPLAYED, _CUT_OFF] if reference.estimates else [model_of(reference.problem)]
    return Account(title, answer, sections, assumptions, document(results))


def model_of(problem: Problem) -> str:
    return _SCENARIO if isinstance(problem, ScenarioProblem) else _GAUSSIAN


def document(results: Results) -> dict[str, Any]:
    found = reference_of(results).estimates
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


def verdict(results: Results, noun: str, is_sure: bool = True) -> list[str]:
    """What to choose, and how sure that is."""
    best = reference_of(results).best
    found = reference_of(results).estimates
    actions = results.actions
    tied = [actions[j] for j in np.flatnonzero(results.means == results.means[best])]
    first = f"The best {noun} is {tied[0]}" if len(tied) == 1 else f"These tie for best: {listing(tied)}"
    kind = "cost" if reference_of(results).sense.minimize else "payoff"
    first += f", with a mean {kind} of {rounded(results.means[best], 4)} a round"
    if found is None:
        return [first + "."]
    if not is_sure:
        return [f"{first}, if the input is taken as it stands.", *_beyond(actions, found)]
    sentences = [f"{first} (95% interval: {rounded(found.low[best], 3)} to {rounded(found.high[best], 3)})."]
    rivals = not_ruled_out(actions, found)
    if rivals:
        sentences.append(f"The history is too short to rule out {rivals}.")
    elif np.count_nonzero(~np.isnan(results.means)) > 1:
        sentences.append("It beats every other that the history can judge, with 95% confidence.")
    return [*sentences, *_beyond(actions, found)]


def not_ruled_out(actions: Sequence[Name], found: Estimates) -> str:
    return _briefly(actions, found.gap_low <= 0, found.best)


def not_judged(actions: Sequence[Name], found: Estimates) -> str:
    return _briefly(actions, np.isnan(found.means), found.best)


def _beyond(actions: Sequence[Name], found: Estimates) -> list[str]:
    unjudged = np.flatnonzero(np.isnan(found.means))
    if not len(unjudged):
        return []
    nearest = actions[unjudged[np.abs(unjudged - found.best).argmin()]]
    return [
        f"The history cannot judge {not_judged(actions, found)}: it was cut off before them. To find out, try "
        f"{nearest} for a while. The replay leaves them out."
    ]


def _briefly(actions: Sequence[Name], is_named: Mask, best: int) -> str:
    """A run of levels as its two ends. The best is left out."""
    others = [*actions[:best], *actions[best + 1 :]]
    places = np.flatnonzero(np.delete(is_named, best))
    names = [others[place] for place in places]
    is_run = len(names) > 3 and places[-1] - places[0] == len(places) - 1 and not isinstance(names[0], str)
    return f"{names[0]} to {names[-1]}" if is_run else listing(names, 6)


def _means_section(results: Results, noun: str, is_sure: bool) -> Section:
    title = MEANS
    found = reference_of(results).estimates
    means = results.means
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
    text = [f"The {MOST_ROWS} best" + LISTS_ALL + "."] if len(means) > MOST_ROWS else []
    header = [noun.capitalize(), "Mean", "95% interval"] if is_sure else [noun.capitalize(), "Mean"]
    return Section(title, text, TextTable(header, [row[: len(header)] for row in rows]))


def regret_section(results: Results, against: str = "playing the best from the start") -> Section:
    reference = reference_of(results)
    is_best = np.zeros(len(results.actions), bool)
    if reference.are_means_moved:
        against = "playing each round's best action"
    elif results.best is not None:
        is_best = results.means == results.means[reference.best]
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
        f"against {against}. Each policy had {counted(_runs(results), 'run')}."
    )
    header = ["Policy", "Mean regret", "Standard error", "Worst run", "Plays of the best"]
    kept = len(header) if is_best.any() else len(header) - 1
    return Section(REGRET, [text], TextTable(header[:kept], [row[:kept] for row in rows]))


def savings(results: Results) -> list[str]:
    """Who lost least, and what the side observations saved each policy that also ran blind."""
    ranked = sorted(results, key=lambda label: results[label].regret_mean)
    lost = f"{rounded(results[ranked[0]].regret_mean)} in {counted(results.rounds[-1], 'round')}"
    sentences = [f"Learning from scratch, {ranked[0]} lost {'least: ' if len(ranked) > 1 else ''}{lost}."]
    for label, seeing in results.items():
        blind = results.get(f"blind-{label}")
        if blind is None:
            continue
        saved = blind.regret_mean - seeing.regret_mean
        error = math.hypot(blind.regret_se, seeing.regret_se)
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
