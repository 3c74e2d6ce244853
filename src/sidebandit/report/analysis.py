"""The analysis of a problem, in plain words first and numbers second."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from sidebandit.errors import listing
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats
from sidebandit.report.account import FEEDBACK, LISTS_ALL, MEANS, MOST_ROWS, PLAYS_NEEDED, Account, Section, TextTable
from sidebandit.simulation.identify import expected_plays
from sidebandit.theory.analysis import Analysis
from sidebandit.theory.conditions import extremes_refused
from sidebandit.words import counted, rounded

_ONLY_MOST_PLAYED = f"The {MOST_ROWS} most played actions" + LISTS_ALL + "."
_GUARANTEES = {
    "lp_tracking_guarantee": "lp-tracking, on average (Theorem 6)",
    "lp_tracking_limit": "lp-tracking, per log T in the limit (Corollary 7)",
    "elimination_worst_case": "elimination, on any means (Theorem 8)",
    "elimination_guarantee": "elimination, on these means (Theorem 9)",
}


def hardness_account(analysis: Analysis, title: str) -> Account:
    identification = _identification(analysis)
    answer = [*_best(analysis), _difficulty(analysis), *_exploration(analysis), *identification.answer, *analysis.notes]
    possible = [
        _structure(analysis),
        _lower_bounds(analysis),
        _plays(analysis),
        *identification.sections,
        _guarantees(analysis),
    ]
    sections = [section for section in possible if section]
    assumptions = ["Readings are independent and Gaussian, with the given noise levels, and the means do not change."]
    return Account(title, answer, sections, assumptions, _document(analysis) | identification.document)


def illustrated(account: Account, analysis: Analysis) -> Account:
    from sidebandit.report import charts  # Matplotlib is slow to load

    problem = analysis.problem
    actions = analysis.problem.feedback.actions
    if problem.means is not None:
        best = actions[int(np.argmax(problem.means))]
        account = account.adding(MEANS, charts.means_chart(actions, problem.means, None, None, best), first=True)
    required = charts.required_plays(analysis)
    if required:
        account = account.adding(PLAYS_NEEDED, charts.plays_chart(actions, {}, required))
    return account.adding(FEEDBACK, charts.feedback_chart(problem.feedback))


def _best(analysis: Analysis) -> list[str]:
    if analysis.problem.means is None:
        return []
    best = [analysis.problem.feedback.actions[j] for j in np.flatnonzero(analysis.problem.gaps == 0)]
    return [f"The best action is {best[0]}." if len(best) == 1 else f"Actions {listing(best)} tie for best."]


def _difficulty(analysis: Analysis) -> str:
    if len(analysis.problem.feedback) == 1:
        return "With one action there is nothing to learn."
    weak = analysis.structure.weak_actions
    if weak:
        text = (
            f"The feedback is weak: to learn about {listing(weak, 6)}, a learner may have to play actions that it "
            "knows to be poor, so regret can grow like T^⅔."
        )
    else:
        text = "The feedback is strong: regret need grow no faster than √T, whatever the means."
    if analysis.minimax and analysis.minimax.value > 0:
        text += (
            f" Over {counted(analysis.horizon, 'round')}, every algorithm loses at least "
            f"{rounded(analysis.minimax.value)} on some means within the bounds."
        )
    return text


def _exploration(analysis: Analysis) -> list[str]:
    if not analysis.asymptotic or not analysis.bandit or len(analysis.problem.feedback) == 1:
        return []
    ours = analysis.asymptotic.value
    plain = analysis.bandit.value
    cost = f"In the long run, learning these means costs {rounded(ours)} × log T."
    if ours == 0:
        cost = "In the long run, learning these means costs nothing more: regret can stay bounded."
    cost += f" A plain bandit, in which each action sees only itself, would pay {rounded(plain)} × log T"
    if math.isclose(ours, plain, rel_tol=1e-6):
        cost += ": side observations save nothing here."
    elif ours < plain:
        cost += f": side observations save {1 - ours / plain:.0%}."
    else:
        cost += ": here, actions that cannot see themselves make learning dearer."
    scouts = "No action is worth playing only for what it shows of others."
    if analysis.scouts:
        scouts = f"Worth playing only for what they show of others: {listing(analysis.scouts)}."
    return [cost, scouts]


def _structure(analysis: Analysis) -> Section:
    structure = analysis.structure
    low, high = structure.independence_range
    name = " That is the independence number." if low == high else ""
    text = [
        f"{low:,} of the {len(analysis.problem.feedback):,} actions can be picked so that none sees another: "
        f"{listing(structure.independent_set)}.{name}"
    ]
    if structure.weak_actions:
        low, high = structure.weak_domination_range
        name = " That is the weak domination number." if low == high else ""
        text.append(
            f"It takes {counted(high, 'action')} to see all {len(structure.weak_actions):,} weakly observable ones: "
            f"{listing(structure.dominating_set)}.{name}"
        )
    return Section(FEEDBACK, [*text, *structure.notes])


def _lower_bounds(analysis: Analysis) -> Section | None:
    text = []
    rows = []
    if analysis.relaxed and analysis.budget:
        text.append(
            "An algorithm that always played this problem's best action would lose nothing here and much elsewhere. "
            f"So the bounds on these means hold for algorithms with a worst case of at most "
            f"{rounded(analysis.budget)}, the budget."
        )
        if analysis.budget_factor == math.inf:
            text[0] += Message(" It was set to allow one worst play of each action; `budget` sets another.")
        elif analysis.budget_factor:
            text[0] += Message(
                " It was set to {factor:.3g} times the least possible worst case that could be certified, which "
                "leaves room for a good algorithm; `budget` sets another.",
                factor=analysis.budget_factor,
            )
    for label, bound in (
        ("On these means, within the budget (Theorem 1)", analysis.general),
        ("The same, relaxed (Corollary 3)", analysis.relaxed),
        ("Per log T, in the limit only (equation 1)", analysis.asymptotic),
        ("On the worst means (certified by Theorem 1)", analysis.minimax),
    ):
        if bound:
            rows.append([label, rounded(bound.value, 4)])
            text += bound.notes
    if analysis.minimax and analysis.minimax.paper:
        rows.append(["The same, as in the paper (Remark 5)", rounded(analysis.minimax.paper, 4)])
    table = TextTable(["Lower bound", "Regret"], rows)
    return Section("What no algorithm avoids", list(dict.fromkeys(text)), table) if rows else None


def _plays(analysis: Analysis) -> Section | None:
    means = analysis.problem.means
    finite = analysis.finite_time
    columns = {
        f"Plays in {analysis.horizon:,} rounds": finite.allocation if finite else None,
        "Plays per log T": analysis.asymptotic.allocation if analysis.asymptotic else None,
    }
    shown = {title: plays for title, plays in columns.items() if plays is not None}
    if means is None or not shown:
        return None
    order = np.sort(np.argsort(-next(iter(shown.values())), kind="stable")[:MOST_ROWS])
    actions = analysis.problem.feedback.actions
    rows = [[str(actions[j]), rounded(means[j], 4), *(rounded(plays[j]) for plays in shown.values())] for j in order]
    text = [_ONLY_MOST_PLAYED] if len(means) > MOST_ROWS else []
    return Section(PLAYS_NEEDED, text, TextTable(["Action", "Mean", *shown], rows))


def _guarantees(analysis: Analysis) -> Section | None:
    rows = [
        [_GUARANTEES[key], rounded(each.value)] for key, each in analysis.guarantees.items() if each.value is not None
    ]
    text = list(dict.fromkeys(note for each in analysis.guarantees.values() for note in each.notes))
    table = TextTable(["Upper bound", "Regret"], rows) if rows else None
    return Section("What the paper's algorithms are proved to lose at most", text, table) if text or rows else None


def _identification(analysis: Analysis) -> Account:
    """How long it takes to name the best action, for one who wants an answer and not low regret."""
    bound = analysis.identification
    document: dict[str, Any] = {"identification_bound": bound and asdict(bound), "identification": None}
    if not analysis.separation or len(analysis.problem.feedback) == 1:
        return Account("", [], [], [], document)
    with extremes_refused(analysis.problem, tolerance=analysis.tolerance):
        plays = expected_plays(analysis.problem, analysis.separation, analysis.confidence)
    rounds = round(plays.sum())
    fewest = _fewest_rounds(analysis)
    document["identification"] = {
        "confidence": analysis.confidence,
        "tolerance": analysis.tolerance,
        "rounds": rounds,
        "plays": plays,
        "fewest_rounds": fewest,
    }
    goal = f"an action within {analysis.tolerance:g} of the best" if analysis.tolerance else "the best action"
    about = counted(int(float(f"{rounds:.2g}")), "round")
    text = f"Naming {goal} with {100 * analysis.confidence:.10g}% confidence takes track-and-stop about {about}."
    if fewest and fewest >= 2:
        text += f" No method can average fewer than {rounded(fewest)}."
    return Account("", [text], [_plays_to_identify(analysis, plays)], [], document)


def _fewest_rounds(analysis: Analysis) -> float | None:
    """T* kl(δ, 1 − δ). A tolerance admits several answers, which the bound does not cover."""
    risk = 1 - analysis.confidence
    if analysis.tolerance or not analysis.identification or risk >= 0.5:
        return None
    return analysis.identification.value * (1 - 2 * risk) * math.log(analysis.confidence / risk)


def _plays_to_identify(analysis: Analysis, plays: Floats) -> Section:
    text = [
        "This is a forecast for plays that disregard regret, with the noise known. sidebandit.identify measures it."
    ]
    if analysis.identification:
        value = rounded(analysis.identification.value, 4)
        text.append(f"As the risk δ of an error goes to 0, naming the best action takes {value} × log(1/δ) rounds.")
        text += analysis.identification.notes
    most_played = np.argsort(-plays, kind="stable")[: np.count_nonzero(plays >= 0.5)]
    if len(most_played) > MOST_ROWS:
        text.append(_ONLY_MOST_PLAYED)
    rows = [
        [str(analysis.problem.feedback.actions[j]), f"{plays[j]:,.0f}", f"{plays[j] / plays.sum():.1%}"]
        for j in np.sort(most_played[:MOST_ROWS])
    ]
    return Section("How long an answer takes", text, TextTable(["Action", "Plays", "Share"], rows))


def _document(analysis: Analysis) -> dict[str, Any]:
    minimax = analysis.minimax
    general = analysis.general
    return {
        "actions": analysis.problem.feedback.actions,
        "means": analysis.problem.means,
        "horizon": analysis.horizon,
        "budget": analysis.budget,
        "structure": asdict(analysis.structure),
        "asymptotic_bound": analysis.asymptotic and asdict(analysis.asymptotic),
        "bandit_asymptotic_bound": analysis.bandit and asdict(analysis.bandit),
        "played_only_to_see": analysis.scouts,
        "relaxed_bound": analysis.relaxed and asdict(analysis.relaxed),
        "general_bound": general and asdict(general) | {"cuts": [cut._asdict() for cut in general.cuts]},
        "minimax_bound": minimax
        and {
            "value": minimax.value,
            "means": minimax.problem and minimax.problem.means,
            "paper": minimax.paper,
            "paper_means": minimax.paper_problem and minimax.paper_problem.means,
            "notes": minimax.notes,
        },
        "guarantees": {key: asdict(each) for key, each in analysis.guarantees.items()},
        "notes": analysis.notes,
    }
