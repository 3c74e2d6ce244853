"""What other rules would have earned, in plain words, as a table and as a JSON document."""

from dataclasses import asdict
from typing import Any

from sidebandit.errors import InputError
from sidebandit.evaluation.evaluate import Evaluation
from sidebandit.report.account import Account, Section, TextTable
from sidebandit.words import counted, rounded

_ASSUMPTIONS = (
    "A rule was not fitted to this log's payoffs, and playing it would not have changed later rounds. Each interval "
    "holds for one look at one rule: the best of many looks better than it is."
)


def evaluation_account(found: dict[str, Evaluation | InputError], name: str, minimize: bool) -> Account:
    """`found` has each rule's evaluation, or the reason why it has none."""
    judged = {label: each for label, each in found.items() if isinstance(each, Evaluation)}
    sign = -1 if minimize else 1
    best = max(judged, key=lambda label: sign * judged[label].value)
    answer = _verdict(judged[best], best, minimize)
    if len(found) > 1:
        answer.insert(0, f"Of the {counted(len(judged), 'rule')} that the log can judge, {best} looks best.")
    answer += [f"{label}: " + str(each) for label, each in found.items() if isinstance(each, InputError)]
    shared = [note for note in judged[best].notes if all(note in each.notes for each in judged.values())]
    answer += shared + [f"{label}: " + note for label in judged for note in judged[label].notes if note not in shared]
    sections = [Section("The rules", table=_table(judged))] if len(judged) > 1 else []
    document = {"name": name, "minimize": minimize, "rules": [_entry(label, each) for label, each in found.items()]}
    sections.append(Section("What this assumes", [_ASSUMPTIONS]))
    return Account(f"Other rules for {name}", answer, sections, (), document)


def _verdict(found: Evaluation, label: str, minimize: bool) -> list[str]:
    verb = "cost" if minimize else "earned"
    first = (
        f"The rule ({label}) would have {verb} {rounded(found.value, 4)} a round: with {100 * found.confidence:g}% "
        f"confidence, {_span(found.low, found.high)}. For it, the log's {counted(found.rounds, 'round')} are worth "
        f"{found.effective_rounds:,.0f}."
    )
    if found.logged is None or found.difference is None:
        return [first]
    _, low, high = found.difference
    own = f"The experiment itself {verb} {rounded(found.logged, 4)}."
    if low <= 0 <= high:
        return [first, f"{own} The log does not settle which is better: the rule differs by {_span(low, high)}."]
    side = "better" if (low > 0) != minimize else "worse"
    (least, most) = sorted([abs(low), abs(high)])
    return [first, f"{own} The rule is {side}, by {_span(least, most)} a round."]


def _table(judged: dict[str, Evaluation]) -> TextTable:
    rows = [
        [
            label,
            rounded(each.value, 4),
            _span(each.low, each.high),
            _span(*each.difference[1:]) if each.difference else "",
            f"{each.effective_rounds:,.0f}",
        ]
        for label, each in judged.items()
    ]
    return TextTable(["Rule", "Mean", "Interval", "Less the experiment's", "Effective rounds"], rows)


def _span(low: float, high: float) -> str:
    """With enough digits to tell the ends apart."""
    digits = next((each for each in range(4, 12) if rounded(low, each - 1) != rounded(high, each - 1)), 4)
    return f"{rounded(low, digits)} to {rounded(high, digits)}"


def _entry(label: str, found: Evaluation | InputError) -> dict[str, Any]:
    if isinstance(found, InputError):
        return {"rule": label, "refused": str(found)}
    return {"rule": label} | asdict(found) | {"difference": found.difference and found.difference._asdict()}
