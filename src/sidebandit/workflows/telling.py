"""From what a user says happened to the answer that an experiment takes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sidebandit.errors import InputError, refuse_unused
from sidebandit.learning.status import Decision
from sidebandit.live.days import checked_date
from sidebandit.live.experiment import Experiment, definition_of, played_in, together
from sidebandit.messages import Message, mention
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.description import AnswerForm


class Happened(NamedTuple):
    """The options of `experiment tell`."""

    outcome: float | None
    cut_off: bool
    won: bool
    lost: bool
    second: float | None
    readings: Sequence[str] = ()
    nothing: bool = False
    expire: bool = False
    sigma: Sequence[str] = ()
    withdraw: bool = False
    date: str | None = None

    @property
    def answers(self) -> int:
        """How many of the ways to answer were given."""
        ways = [self.outcome is not None, self.cut_off, self.won, self.lost, bool(self.readings), self.nothing]
        return sum(ways)

    def check(self) -> None:
        ways = self.answers + self.expire + self.withdraw
        if ways > 1 or not (ways or self.date is not None):
            raise InputError(
                Message(
                    "Give one of `sold`, `outcome`, `cut_off`, `won`, `lost`, `reading`, `nothing`, `expire` "
                    "and `withdraw`."
                )
            )
        if self.sigma and not self.readings:
            raise InputError(Message("`sigma` is the noise of a `reading`. Give one, or leave it out."))
        if self.second is not None and self.outcome is None and not self.won:
            raise InputError(Message("`second` goes with an `outcome`, or with `won`."))

    def answer(self, scenario: Scenario | None) -> Any:
        answers = scenario.answers if scenario else AnswerForm()
        if self.second is not None and not answers.second:
            raise InputError(Message("`second` is for an outcome of two numbers, as for a reserve. Leave it out."))
        if self.won or self.lost:
            if not answers.is_won_or_lost:
                raise InputError(
                    Message("`won` and `lost` are for a scenario such as a bid or a reserve. Give what was seen.")
                )
            outcome = answers.outcomes["won" if self.won else "lost"]
        elif self.cut_off:
            outcome = -math.inf if scenario and scenario.reveals == "higher" else math.inf
        elif self.outcome is None:
            return _by_action(self.readings, "reading")
        else:
            outcome = self.outcome
        return outcome if self.second is None else (outcome, self.second)

    def noise(self) -> float | dict[str, float] | None:
        if len(self.sigma) == 1:
            with suppress(ValueError):
                return float(self.sigma[0])
        return _by_action(self.sigma, "sigma") or None

    def in_words(self, scenario: Scenario | None) -> str:
        if self.expire:
            return "expired"
        if self.withdraw:
            return "its answer is withdrawn"
        if not self.answers:
            return f"it is for {checked_date(self.date)}"
        if self.outcome is not None:
            told = f"{self.outcome:.12g}"
        elif self.won or self.lost:
            told = "won" if self.won else "lost"
        else:
            told = "cut off" if self.cut_off else ", ".join(self.readings or ["nothing"])
        if scenario and scenario.answers.second and self.second is not None:
            told += f", {scenario.answers.second.lower()} {self.second:.12g}"
        return f"recorded {told}"


def tell_decision(
    experiment: Experiment, decision: int | None, happened: Happened, played: str | None, correct: bool
) -> tuple[Decision, str]:
    """The decision, and a sentence on what is now on record."""
    scenario = definition_of(experiment).scenario
    if happened.answers:
        answer = happened.answer(scenario)
        sigma = happened.noise()
        done = experiment.tell(decision, answer, played=played, correct=correct, sigma=sigma, date=happened.date)
        level = played_in(experiment, done.id)
    else:
        refuse_unused("no answer", played=played)
        with together(experiment):
            done = _without_answer(experiment, decision, happened)
        level = done.action
    action = done.action
    if level != action:
        action = repr(level).removesuffix(".0") if isinstance(level, float) else level
    return done, f"Decision {done.id} ({action}): {happened.in_words(scenario)}."


def _without_answer(experiment: Experiment, decision: int | None, happened: Happened) -> Decision:
    if happened.withdraw:
        if decision is None:
            raise InputError(Message("Say whose answer to withdraw, with `id`."))
        done = experiment.withdraw(decision)
    elif happened.expire:
        expired = experiment.expire(decision)
        if not expired:
            raise InputError(
                Message(
                    "Decision {id} is not pending, so it cannot expire. To change its answer, use `correct` or "
                    "`withdraw`.",
                    id=decision,
                )
            )
        done = expired[0]
    else:
        return experiment.set_date(decision, happened.date)
    return done if happened.date is None else experiment.set_date(done.id, happened.date)


def _by_action(texts: Sequence[str], option: str) -> dict[str, float]:
    readings = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        try:
            readings[name] = float(value)
        except ValueError:
            raise InputError(mention(option) + f" {text}: write the action and a number, such as north=0.7.") from None
    if len(readings) < len(texts):
        raise InputError(mention(option) + " names an action twice. Give each once.")
    return readings
