"""The built-in environments by name, and which of them go together."""

from collections.abc import Sequence
from typing import Any

from sidebandit.environments.delays import Delays
from sidebandit.environments.graphs import GraphSequence, LossyEdges, RandomGraphs
from sidebandit.environments.means import ContextualMeans, JumpingMeans, WanderingMeans
from sidebandit.environments.payoffs import Bernoulli, FreshProblem, PayoffSequence, Revenue, TrueNoise
from sidebandit.environments.world import FIRST_MEANS, Modifier
from sidebandit.errors import InputError, shown

BUILT_IN: dict[str, type[Modifier]] = {
    "bernoulli": Bernoulli,
    "revenue": Revenue,
    "true-noise": TrueNoise,
    "lossy-edges": LossyEdges,
    "delays": Delays,
    "random-graphs": RandomGraphs,
    "graph-sequence": GraphSequence,
    "payoff-sequence": PayoffSequence,
    "fresh-problem": FreshProblem,
    "jumping-means": JumpingMeans,
    "wandering-means": WanderingMeans,
    "contextual-means": ContextualMeans,
}
Environments = Modifier | Sequence[Modifier] | None
Modifiers = tuple[Modifier, ...]


def combined(environment: Environments) -> Modifiers:
    """A user's environments, checked. The one that gives the first means comes first, since others build on those."""
    if environment is None:
        return ()
    given: Sequence[Any] = environment if isinstance(environment, list | tuple) else [environment]
    set_by: dict[str, str] = {}
    for each in given:
        if isinstance(each, type):
            raise InputError(f"{shown(each)} is no environment. Write {each.__name__}().")
        if not isinstance(each, Modifier):
            raise InputError(
                f"{shown(each)} is no environment. Give one of sidebandit.environments, such as Bernoulli(), or "
                "subclass its Environment."
            )
        for aspect in each.sets:
            if aspect in set_by:
                raise InputError(f"{set_by[aspect]} and {type(each).__name__} both set the {aspect}. Keep one.")
            set_by[aspect] = type(each).__name__
    return tuple(sorted(given, key=lambda each: FIRST_MEANS not in each.sets))
