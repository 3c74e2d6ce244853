"""How the truth in a simulation departs from the paper's model. Give one, or a list of them, as `environment`."""

from sidebandit.environments.contract import Environment
from sidebandit.environments.delays import Delays
from sidebandit.environments.graphs import GraphSequence, LossyEdges, RandomGraphs
from sidebandit.environments.means import ContextualMeans, JumpingMeans, WanderingMeans
from sidebandit.environments.payoffs import Bernoulli, FreshProblem, PayoffSequence, Revenue, TrueNoise

__all__ = [
    "Bernoulli",
    "ContextualMeans",
    "Delays",
    "Environment",
    "FreshProblem",
    "GraphSequence",
    "JumpingMeans",
    "LossyEdges",
    "PayoffSequence",
    "RandomGraphs",
    "Revenue",
    "TrueNoise",
    "WanderingMeans",
]
