"""The account of a replay in order: whether features or drift would have paid."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sidebandit.errors import listing
from sidebandit.report.account import Account, Section, TextTable
from sidebandit.report.in_environment import options_document
from sidebandit.report.results import document
from sidebandit.simulation.agent import LearnerOptions
from sidebandit.simulation.replay import PayoffGain, gain, variants
from sidebandit.simulation.results import Results, reference_of
from sidebandit.words import counted, rounded

_EARNED = "What each would have earned"
_ASSUMPTIONS = [
    "Each learner went through the rounds in their order, from scratch, and saw only what its own plays reveal.",
    "The outcomes would have been the same under other plays.",
]
_WORDS = ("a gain", "a loss", "unclear")
_KNOWN_BEFORE = "Each feature was known before its round's decision. One that was not makes the gain a false one."


def account_in_order(results: Results, title: str, noun: str, policies: list[str], options: LearnerOptions) -> Account:
    kind = _kind(results)
    payoffs = results.mean_payoffs
    best = rounded(_best_mean(results), 4)
    answer = [_verdict(results, label, options) for label in policies]
    answer.append(f"The best fixed {noun} in hindsight, {results.best}, has a mean {kind} of {best}.")
    rows = [
        [label, rounded(payoffs[label], 4), rounded(each.regret_mean), rounded(each.regret_se, 2)]
        for label, each in results.items()
    ]
    rows.append([f"always {results.best}", best, "0", ""])
    text = (
        f"Over {counted(results.rounds[-1], 'round')}, and {counted(len(results[policies[0]].regret), 'run')} of each. "
        f"Regret is against the best fixed {noun} in hindsight, so less than 0 is better than any fixed one."
    )
    table = TextTable(["Learner", f"Mean {kind}", "Regret", "Its error over runs"], rows)
    found = _document(results, policies, options) | options_document(options)
    sections = [Section(_EARNED, [text], table)]
    shares = reference_of(results).cut_off
    if shares:
        caps = np.array(results.actions, float) / results.rounds[-1]
        rows = [
            [label, rounded(each.plays.mean(axis=0) @ caps), f"{shares[label]:.2%}"] for label, each in results.items()
        ]
        sections.append(Section("The caps", table=TextTable(["Learner", "Mean cap", "Jobs cut off"], rows)))
    return Account(title, answer, sections, _assumptions(options), found)


def account_by_group(
    groups: Mapping[str, Results], by: list[str], title: str, policies: list[str], options: LearnerOptions
) -> Account:
    plain = list(variants(options))[-1]
    rows = []
    answer = []
    for policy in policies:
        gains = {label: gain(each, policy, policy + plain) for label, each in groups.items()}
        for label, each in groups.items():
            figures = each.mean_payoffs[policy], each.mean_payoffs[policy + plain], _best_mean(each)
            cells = [label, policy, f"{each.rounds[-1]:,}", *(rounded(figure, 4) for figure in figures)]
            rows.append([*cells, str(each.best), _word(gains[label])])
        by_word = {word: [label for label in gains if _word(gains[label]) == word] for word in _WORDS}
        parts = [f"{word} for {listing(labels, 6)}" for word, labels in by_word.items() if labels]
        answer.append(f"For {policy}, the effect of {_named(options)} is {'; '.join(parts)}.")
    name = " and ".join(by)
    kind = _kind(next(iter(groups.values())))
    header = [name, "Policy", "Rounds", f"Mean {kind}", "Without", "Best fixed", "Which", "Effect"]
    found = {"groups": {label: _document(each, policies, options) for label, each in groups.items()}}
    section = Section(f"By {name}", table=TextTable(header, rows))
    return Account(title, answer, [section], _assumptions(options), found | options_document(options))


def _word(found: PayoffGain) -> str:
    return _WORDS[0 if found.low > 0 else 1 if found.high < 0 else 2]


def _verdict(results: Results, label: str, options: LearnerOptions) -> str:
    payoffs = results.mean_payoffs
    kind = _kind(results)
    sentences = [f"With {_named(options)}, {label} has a mean {kind} of {rounded(payoffs[label], 4)} a round."]
    for suffix in list(variants(options))[1:]:
        found = gain(results, label, label + suffix)
        other = rounded(payoffs[label + suffix], 4)
        if np.isinf(found.low):
            judged = "the history is too short to tell"
        else:
            size = "a clear gain" if found.low > 0 else "a clear loss" if found.high < 0 else "no clear difference"
            judged = f"that is {size}"
            judged += f" (95% interval for the gain: {rounded(found.low, 2)} to {rounded(found.high, 2)})"
        sentences.append(f"Against {other}{suffix}, {judged}.")
    return " ".join(sentences)


def _document(results: Results, policies: list[str], options: LearnerOptions) -> dict[str, Any]:
    found: dict[str, Any] = document(results) | {"best_mean": _best_mean(results)}
    for label, payoff in results.mean_payoffs.items():
        found["policies"][label]["mean_payoff"] = payoff
    for label, share in (reference_of(results).cut_off or {}).items():
        found["policies"][label]["cut_off"] = share
    for label in policies:
        for suffix in list(variants(options))[1:]:
            found["policies"][label + suffix]["gain_over_it"] = gain(results, label, label + suffix)._asdict()
    return found


def _assumptions(options: LearnerOptions) -> list[str]:
    return [*_ASSUMPTIONS, _KNOWN_BEFORE] if options.features else list(_ASSUMPTIONS)


def _named(options: LearnerOptions) -> str:
    return " and ".join(name for name in ("features", "drift") if getattr(options, name))


def _best_mean(results: Results) -> float:
    return float(results.means[reference_of(results).best])


def _kind(results: Results) -> str:
    return "cost" if reference_of(results).sense.minimize else "payoff"
