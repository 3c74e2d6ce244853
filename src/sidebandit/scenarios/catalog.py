"""The built-in scenarios by name, and their stored form."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

from sidebandit.errors import InputError, one_of
from sidebandit.messages import Message, joined, mention
from sidebandit.scenarios.auctions import Bid, Reserve
from sidebandit.scenarios.built_in import BuiltIn
from sidebandit.scenarios.cap import Cap
from sidebandit.scenarios.description import Parameter
from sidebandit.scenarios.scenario import Scenario, with_levels
from sidebandit.scenarios.stock import Stock

BUILT_IN: dict[str, type[BuiltIn]] = {scenario.kind: scenario for scenario in (Stock, Cap, Bid, Reserve)}
DEFAULT = Stock.kind


def built_in(name: str, levels: Iterable[Any] | None, parameters: Mapping[str, Any]) -> BuiltIn:
    cls = BUILT_IN[one_of(name, "scenario", list(BUILT_IN))]
    known = {parameter.name for parameter in cls.parameters}
    for key in parameters:
        if key not in known:
            raise InputError(mention(key) + f" has no use with the {name} scenario. Leave it out.")
    _check_required(cls, parameters)
    return cls(levels, **parameters)


def _check_required(cls: type[BuiltIn], given: Mapping[str, Any]) -> None:
    replaced = {name for each in cls.parameters if each.name in given for name in each.replaces}
    missing = [each for each in cls.parameters if each.is_required and each.name not in {*given, *replaced}]
    if not missing:
        return
    names = joined((mention(each.name) for each in missing), " and ")
    examples = " and ".join(f"{each.example:g}" for each in missing)
    others = [Message(" Or give {name} instead.", name=mention(each.name)) for each in cls.parameters if each.replaces]
    raise InputError(joined([f"The {cls.kind} scenario needs ", names, f", such as {examples}.", *others], ""))


def parameter_help() -> dict[str, str]:
    """For a front that offers all scenarios at once: what each parameter means, in each that has it."""
    meanings: dict[str, list[str]] = {}
    for name, cls in BUILT_IN.items():
        for parameter in cls.parameters:
            meanings.setdefault(parameter.name, []).append(f"For {name}: {parameter.help}")
    return {name: " ".join(texts) for name, texts in meanings.items()}


def is_built_in(scenario: Scenario) -> TypeGuard[BuiltIn]:
    """A user's subclass of one is not, since it holds code."""
    return type(scenario) in BUILT_IN.values()


def parameters_of(scenario: BuiltIn) -> dict[Parameter, float]:
    """Those that have a value."""
    values = {parameter: getattr(scenario, parameter.name) for parameter in scenario.parameters}
    return {parameter: value for parameter, value in values.items() if value is not None}


def scenario_document(scenario: Scenario) -> dict[str, Any]:
    """All that is stored of a scenario besides its levels. Code never is."""
    if not is_built_in(scenario):
        return {"kind": None, "reveals": scenario.reveals}
    return {"kind": scenario.kind, "parameters": {each.name: value for each, value in parameters_of(scenario).items()}}


def from_scenario_document(stored: Mapping[str, Any], levels: Iterable[Any], own: Scenario | None) -> Scenario:
    """`own` is the user's scenario, which must be given again if it was not a built-in one."""
    if stored["kind"]:
        if own is not None:
            raise InputError("It does not use a scenario of your own. Leave out scenario.")
        return built_in(stored["kind"], levels, stored["parameters"])
    if not isinstance(own, Scenario) or own.reveals != stored["reveals"]:
        raise InputError("It uses a scenario of your own. Pass the same one again, as scenario=... in Python.")
    return with_levels(own, levels)


def share_that_fits(scenario: Scenario) -> Scenario:
    """With the same levels, one whose mean is the share of rounds that are not cut off."""
    levels: Any = scenario.levels
    return Cap(levels, price=1, cost=0)
