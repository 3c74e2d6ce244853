"""Scenarios, feedback and policies from the names that a user gives."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sidebandit.errors import InputError, one_of, refuse_unused, shown
from sidebandit.model.actions import Name
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.policies import Policy
from sidebandit.policies.catalog import built_in
from sidebandit.scenarios import Bid, Cap, Reserve, Scenario, Stock
from sidebandit.workflows.levels import parse_levels

SCENARIOS = ("stock", "cap", "bid", "reserve")
_LONGEST_POLICY = 300  # characters; TOML's parser is slow on long dotted keys, and recurses on brackets


class ScenarioChoice(NamedTuple):
    """A scenario as a user describes it. What was not given is None."""

    scenario: str | None = None
    levels: str | None = None
    price: float | None = None
    cost: float | None = None
    salvage: float | None = None
    value: float | None = None
    cut_off: float | None = None

    def build(self) -> Scenario:
        """Without levels, if none were given: `with_levels_for` takes them from a history."""
        kind = one_of("stock" if self.scenario is None else self.scenario, "scenario", SCENARIOS)
        levels, where = None if self.levels is None else parse_levels(self.levels), f"the {kind} scenario"
        if kind != "stock":
            refuse_unused(where, salvage=self.salvage)
        if kind != "bid":
            refuse_unused(where, value=self.value)
        if kind != "cap":
            refuse_unused(where, cut_off=self.cut_off)
        elif self.cut_off is not None:
            if not 0 < self.cut_off < 1:
                raise InputError(f"--cut-off is {self.cut_off:g}. Give a share between 0 and 1, such as 0.05 for 5%.")
            return Cap(levels, self.price, self.cost, cut_off=self.cut_off)
        if kind in ("bid", "reserve"):
            refuse_unused(where, price=self.price, cost=self.cost)
            if kind == "bid" and self.value is None:
                raise InputError("The bid scenario needs --value: what winning is worth, such as 100.")
            return Bid(levels, self.value) if kind == "bid" else Reserve(levels)
        if self.price is None or self.cost is None:
            target = " Or give a target as --cut-off, such as 0.01." if kind == "cap" else ""
            raise InputError(f"The {kind} scenario needs --price and --cost, such as 1 and 0.4.{target}")
        if kind == "cap":
            return Cap(levels, self.price, self.cost)
        return Stock(levels, self.price, self.cost, self.salvage or 0.0)


def build_feedback(shape: str, actions: Sequence[Name]) -> Feedback:
    """One of the named shapes, with noise to be learnt."""
    if len(actions) == 1 and re.search("[,;]", str(actions[0])):
        raise InputError(f"There is just one action, {shown(actions[0])}. Give each action as a name of its own.")
    if shape in ("lower", "higher"):
        return Feedback.one_sided(actions, "learn", shape)
    return Feedback.full(actions, "learn") if shape == "full" else Feedback.bandit(actions, "learn")


def is_shape(text: str) -> bool:
    return text in ("full", "bandit", "lower", "higher") and not Path(text).is_file()


def parse_policies(texts: list[str]) -> dict[str, Policy]:
    """Each of `name` or `name:key=value,key=value`, labelled by its text."""
    policies = {}
    for text in texts:
        if len(text) > _LONGEST_POLICY:
            raise InputError(
                f"--policy {shown(text)} is over {_LONGEST_POLICY} characters. Give a name and parameters."
            )
        name, _, settings = text.partition(":")
        try:
            parameters = tomllib.loads(settings.replace(",", "\n"))
        except ValueError:
            raise InputError(f"--policy {text}: write the parameters like {name}:key=0.5,other=true.") from None
        policies[text] = built_in(name, parameters)
    return policies


def usual_policies(feedback: Feedback) -> list[str]:
    """The default, its best-known rival, and that rival without side observations where it can do without."""
    matrix = matrix_of(feedback)
    sees_itself = (matrix.played == matrix.seen).sum() == len(feedback)
    return ["ids", "thompson", "blind-thompson"] if sees_itself else ["ids", "thompson"]
