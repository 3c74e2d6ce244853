"""Scenarios, feedback and policies from the names that a user gives."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sidebandit.errors import InputError, shown
from sidebandit.files.numbers import parse_levels
from sidebandit.messages import about, mention
from sidebandit.model.actions import Name
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.policies import Policy
from sidebandit.policies import catalog as policy_catalog
from sidebandit.scenarios import Scenario
from sidebandit.scenarios import catalog as scenario_catalog

_LONGEST_POLICY = 300  # characters; TOML's parser is slow on long dotted keys, and recurses on brackets


class ScenarioChoice(NamedTuple):
    """A scenario as a user describes it. What was not given is None."""

    scenario: str | None
    levels: str | None
    parameters: Mapping[str, float | None]

    @property
    def given(self) -> dict[str, Any]:
        return {"scenario": self.scenario, "levels": self.levels, **self.parameters}

    def build(self) -> Scenario:
        """Without levels, if none were given: `with_levels_for` takes them from a history."""
        name = scenario_catalog.DEFAULT if self.scenario is None else self.scenario
        levels = None if self.levels is None else parse_levels(self.levels)
        parameters = {key: value for key, value in self.parameters.items() if value is not None}
        return scenario_catalog.built_in(name, levels, parameters)


def build_feedback(shape: str, actions: Sequence[Name]) -> Feedback:
    """One of the named shapes, with noise to be learnt."""
    if len(actions) == 1 and re.search("[,;]", str(actions[0])):
        fault = f"There is just one action, {shown(actions[0])}. Give each action as a name of its own."
        raise InputError(about("actions", fault))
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
                mention("policy") + f" {shown(text)} is over {_LONGEST_POLICY} characters. Give a name and parameters."
            )
        name, _, settings = text.partition(":")
        try:
            parameters = tomllib.loads(settings.replace(",", "\n"))
        except ValueError:
            raise InputError(
                mention("policy") + f" {text}: write the parameters like {name}:key=0.5,other=true."
            ) from None
        policies[text] = policy_catalog.built_in(name, parameters)
    return policies


def usual_policies(feedback: Feedback) -> list[str]:
    """The default, its best-known rival, and that rival without side observations where it can do without."""
    matrix = matrix_of(feedback)
    sees_itself = (matrix.played == matrix.seen).sum() == len(feedback)
    return ["ids", "thompson", "blind-thompson"] if sees_itself else ["ids", "thompson"]
