"""From what a user says happened to the answer that an experiment takes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sidebandit.errors import InputError, refuse_unused
from sidebandit.learning.status import Decision
from sidebandit.live.days import checked_date
from sidebandit.live.experiment import Experiment, definition_of, played_in, together
from sidebandit.scenarios import Scenario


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
        return sum(
            map(bool, [self.outcome is not None, self.cut_off, self.won, self.lost, self.readings, self.nothing])
        )

    def check(self) -> None:
        ways = self.answers + self.expire + self.withdraw
        if ways > 1 or not (ways or self.date is not None):
            raise InputError(
                "Give one of --sold, --outcome, --cut-off, --won, --lost, --reading, --nothing, --expire "
                "and --withdraw."
            )
        if self.sigma and not self.readings:
            raise InputError("--sigma is the noise of a --reading. Give one, or leave it out.")
        if self.second is not None and self.outcome is None and not self.won:
            raise InputError("--second goes with the highest bid, as --outcome, or with --won.")

    def answer(self, scenario: Scenario | None) -> Any:
        kind = getattr(scenario, "kind", None)
        if self.second is not None and kind != "reserve":
            raise InputError("--second is for the reserve scenario. Leave it out.")
        if self.won or self.lost:
            if kind not in ("bid", "reserve"):
                raise InputError("--won and --lost are for the bid and reserve scenarios. Give --outcome or --reading.")
            # A bid wins when the rival's price is low; a lot sells when the highest bid is high.
            outcome = math.inf if self.won == (kind == "reserve") else -math.inf
        elif self.cut_off:
            outcome = -math.inf if scenario and scenario.reveals == "higher" else math.inf
        elif self.outcome is None:
            return _by_action(self.readings, "--reading")
        else:
            outcome = self.outcome
        return outcome if self.second is None else (outcome, self.second)

    def noise(self) -> float | dict[str, float] | None:
        if len(self.sigma) == 1:
            with suppress(ValueError):
                return float(self.sigma[0])
        return _by_action(self.sigma, "--sigma") or None

    def in_words(self) -> str:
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
        return f"recorded {told}" if self.second is None else f"recorded {told}, second bid {self.second:.12g}"


def tell_decision(
    experiment: Experiment, decision: int | None, happened: Happened, played: str | None, correct: bool
) -> tuple[Decision, object]:
    """The decision, and what is now on record as played."""
    if not happened.answers:
        refuse_unused("no answer", played=played)
        with together(experiment):
            done = _without_answer(experiment, decision, happened)
        return done, done.action
    answer = happened.answer(definition_of(experiment).scenario)
    done = experiment.tell(decision, answer, played=played, correct=correct, sigma=happened.noise(), date=happened.date)
    level = played_in(experiment, done.id)
    if level == done.action:
        return done, done.action
    return done, repr(level).removesuffix(".0") if isinstance(level, float) else level


def _without_answer(experiment: Experiment, decision: int | None, happened: Happened) -> Decision:
    if happened.withdraw:
        if decision is None:
            raise InputError("Say whose answer to withdraw, with --id.")
        done = experiment.withdraw(decision)
    elif happened.expire:
        expired = experiment.expire(decision)
        if not expired:
            raise InputError(
                f"Decision {decision} is not pending, so it cannot expire. To change its answer, use --correct or "
                "--withdraw."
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
            raise InputError(f"{option} {text}: write the action and a number, such as north=0.7.") from None
    if len(readings) < len(texts):
        raise InputError(f"{option} names an action twice. Give each once.")
    return readings
