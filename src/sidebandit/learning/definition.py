"""What a learner was created with, and its form in a file or a database."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sidebandit.errors import InputError, between, flag, whole
from sidebandit.estimation.context.features import Features, as_features
from sidebandit.estimation.setting import Setting
from sidebandit.messages import Message, mention
from sidebandit.model.actions import Actions, Name, check_text
from sidebandit.model.arrays import from_text, to_text
from sidebandit.model.feedback import Feedback, feedback_of, for_real_data, matrix_of, with_noise
from sidebandit.model.matrix import Neighbours, NoiseMatrix
from sidebandit.model.problem import Bounds, as_bounds, as_feedback
from sidebandit.model.sense import Sense, as_sense
from sidebandit.model.window import WindowLength
from sidebandit.policies.catalog import BUILT_IN, as_policy, built_in
from sidebandit.policies.contract import Policy, Prepared, prepare
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.catalog import from_scenario_document, is_built_in, scenario_document
from sidebandit.scenarios.censoring import Censoring, censorings_of
from sidebandit.scenarios.problem import payoff_range
from sidebandit.scenarios.scenario import check_sense, feedback_in, typical_payoffs, with_levels


@dataclass(frozen=True)
class Definition:
    source: Feedback | Scenario
    policy: Policy
    horizon: int | None
    bounds: Bounds | None
    seed: int
    sense: Sense
    features: Features | None = None
    drift: bool = False
    explore: float = 0.0  # the share of decisions that are left to chance
    window: WindowLength | None = None

    @cached_property
    def feedback(self) -> Feedback:
        return feedback_in(self.source) if isinstance(self.source, Scenario) else self.source

    @property
    def scenario(self) -> Scenario | None:
        return self.source if isinstance(self.source, Scenario) else None

    @property
    def is_tracked(self) -> bool:
        """Whether the means may differ from round to round."""
        return self.features is not None or self.drift

    @cached_property
    def censorings(self) -> list[Censoring]:
        """One for each number in the outcome, where its distribution is learnt."""
        parts = censorings_of(self.scenario, self.sense) if self.scenario else []
        return parts if all(part.is_cut_off for part in parts) else []

    @cached_property
    def prepared(self) -> Prepared:
        return prepare(self.policy, self.setting, is_live=True)

    @cached_property
    def setting(self) -> Setting:
        bounds = self.bounds and self.sense.convert_range(*self.bounds)
        typical = None
        if self.scenario:
            check_sense(self.scenario, self.sense)
            typical = self.sense.convert(typical_payoffs(self.scenario))
            bounds = bounds or payoff_range(typical)
        return Setting(
            self.feedback,
            bounds,
            self.scenario,
            typical,
            is_paired=self.scenario is not None and len(self.censorings) != 1,  # a life table holds one number
            censorings=self.censorings,
            features=self.features,
            drift=self.drift,
            window=self.window,
            sense=self.sense,
        )

    def with_action(self, name: Name, sees: Neighbours, seen_by: Neighbours, decisions: int) -> "Definition":
        """With an action that is added after so many decisions."""
        check_text(name)
        if not isinstance(self.source, Scenario):
            source = feedback_of(matrix_of(self.source).with_action(name, sees, seen_by))
            window = self.window and self.window._replace(added_after=(*self.window.added_after, decisions))
            return _checked_for_window(replace(self, source=source, window=window))
        if sees is not None or seen_by is not None:
            raise InputError("In a scenario, the levels decide who sees whom. Leave out sees and seen_by.")
        return replace(self, source=with_levels(self.source, [*self.source.levels, name]))

    def own_code(self) -> tuple[Policy | None, Scenario | None]:
        """The policy and the scenario, each if it is the user's own and so cannot be stored."""
        is_stored = self.scenario is not None and is_built_in(self.scenario)
        return None if _is_built_in(self.policy) else self.policy, None if is_stored else self.scenario

    def document(self) -> dict[str, Any]:
        source = self.source
        document: dict[str, Any] = {
            "policy": policy_document(self.policy),
            "actions": self.feedback.actions,
            "horizon": self.horizon,
            "bounds": self.bounds,
            "seed": self.seed,
            "minimize": self.sense.minimize,
        }
        options = {"features": self.features and self.features.given, "drift": self.drift, "explore": self.explore}
        document |= {name: value for name, value in options.items() if value}
        if self.window:
            document["window"] = {
                "length": self.window.length,
                "unit": "seconds" if self.window.is_timed else "decisions",
                "added_after": list(self.window.added_after),
            }
        if isinstance(source, Scenario):
            return document | {"scenario": scenario_document(source)}
        sigma = "learn" if source.learns_noise else to_text(matrix_of(source).sigma)
        return document | {
            "feedback": {
                "played": to_text(matrix_of(source).played),
                "seen": to_text(matrix_of(source).seen),
                "sigma": sigma,
            }
        }


def policy_document(policy: Policy) -> dict[str, Any]:
    parameters = asdict(policy) if _is_built_in(policy) else None  # type: ignore[call-overload]
    return {
        "name": policy.name,
        "version": policy.version,
        "parameters": json.loads(json.dumps(parameters, default=float)),
    }


def define(
    source: Any,
    policy: Any,
    horizon: Any,
    bounds: Any,
    seed: Any,
    minimize: Any,
    features: Any = None,
    drift: Any = False,
    explore: Any = 0.0,
    window: WindowLength | None = None,
) -> Definition:
    """A definition from users' arguments."""
    definition = Definition(
        source if isinstance(source, Scenario) else for_real_data(as_feedback(source)),
        as_policy(policy),
        None if horizon is None else whole(horizon, mention("horizon")),
        as_bounds(bounds),
        whole(seed, mention("seed"), 0, np.inf),
        as_sense(minimize),
        as_features(features),
        flag(drift, mention("drift")),
        between(explore, mention("explore"), high=1) if explore else 0.0,
        window,
    )
    _checked_for_window(definition)
    _ = definition.prepared  # refuses a policy that cannot run here, before anything is stored
    return definition


def from_document(document: dict[str, Any], policy: str | Policy | None, scenario: Scenario | None) -> Definition:
    """Code is never stored, so a policy or a scenario of one's own must be given again."""
    stored = document["policy"]
    if policy is None and stored["parameters"] is None:
        raise InputError(f"It uses a policy of your own, {stored['name']!r}. Pass it again, as policy=... in Python.")
    policy = built_in(stored["name"], stored["parameters"]) if policy is None else policy
    rest = (document[key] for key in ("horizon", "bounds", "seed", "minimize"))
    options: dict[str, Any] = {name: document[name] for name in ("features", "drift", "explore") if name in document}
    if "window" in document:
        window = document["window"]
        options["window"] = WindowLength(window["length"], window["unit"] == "seconds", tuple(window["added_after"]))
    return define(_source(document, scenario), policy, *rest, **options)


def _checked_for_window(definition: Definition) -> Definition:
    if definition.window and definition.scenario:
        raise InputError(
            Message(
                "In a scenario every round has an outcome to tell, so silence cannot count as 0. Leave out `window`; "
                "outcomes may come late without it."
            )
        )
    if definition.window and matrix_of(definition.feedback).links.exact.any():
        raise InputError(
            Message(
                "The feedback has exact readings, so one silence would make a mean 0 for good. Leave out `window`, or "
                "let the noise be learnt."
            )
        )
    return definition


def _is_built_in(policy: Policy) -> bool:
    return BUILT_IN.get(policy.name) is type(policy)


def _source(document: dict[str, Any], scenario: Scenario | None) -> Feedback | Scenario:
    actions = document["actions"]
    stored = document.get("scenario")
    if stored:
        return from_scenario_document(stored, actions, scenario)
    if scenario is not None:
        raise InputError(Message("It does not use a scenario of your own. Leave out `scenario`."))
    links = document["feedback"]
    played = from_text(links["played"], np.int64)
    seen = from_text(links["seen"], np.int64)
    levels = np.ones(len(seen)) if links["sigma"] == "learn" else from_text(links["sigma"], np.float64)
    feedback = feedback_of(NoiseMatrix(Actions(actions), played, seen, levels, exact=True))
    return with_noise(feedback, "learn") if links["sigma"] == "learn" else feedback
