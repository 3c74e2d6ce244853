"""A state in a container. The estimator names its own arrays; the policy's and the generator are added here.

Stored names never follow a rename in the code.
"""

import json
from collections.abc import Mapping

import numpy as np

from sidebandit.learning.container import Arrays, Container
from sidebandit.learning.state import State
from sidebandit.policies.contract import CompiledPolicy

MODEL = "model."  # begins the names of the estimator's model, which may take megabytes


def take(state: State, *, with_model: bool = True) -> Container:
    """Its arrays are the state's own, not copies."""
    policy = state.definition.policy
    # The generator is text, since its 128-bit integers would not survive every JSON tool.
    values = {"policy": [policy.name, policy.version], "rng": json.dumps(state.rng.bit_generator.state)}
    arrays = _seam(state).arrays() | _policy_arrays(state)
    if with_model:
        arrays |= {MODEL + name: array for name, array in _seam(state).estimator.model_arrays().items()}
    return Container(values, arrays)


def restore(state: State, container: Container) -> bool:
    """Go on from what `take` gave, but for the model. True if the policy goes on too.

    Another policy, or another version of it, starts afresh from the evidence. Arrays that do not fit raise KeyError or
    ValueError, and the state is then of no use.
    """
    _seam(state).restore(container.arrays)
    state.rng.bit_generator.state = json.loads(container.values["rng"])
    policy = state.definition.policy
    if container.values["policy"] != [policy.name, policy.version]:
        state.restart(state.rng)
        return False
    for name, array in _policy_arrays(state).items():
        stored = container.arrays[name]
        if stored.shape != array.shape or (stored.dtype != array.dtype and stored.dtype.str != array.dtype.str):
            raise ValueError(name)
        array[...] = stored.view(array.dtype)  # the fields of a structured type are not stored
    state.offers_all = False
    return True


def restore_model(state: State, container: Container) -> None:
    model = {name.removeprefix(MODEL): array for name, array in container.arrays.items() if name.startswith(MODEL)}
    _seam(state).estimator.restore_model(model)


def _policy_arrays(state: State) -> Arrays:
    """What is nested more deeply in a policy's state is scratch space, and is not kept."""
    block = state.block
    own = state.policy_state
    members = own if isinstance(own, Mapping) else own._asdict() if hasattr(own, "_asdict") else {}
    kept = {name: value for name, value in members.items() if isinstance(value, np.ndarray)}
    if isinstance(state.policy, CompiledPolicy) and type(own).__module__.startswith("sidebandit."):
        kept = dict(zip(state.policy.stored_names, kept.values(), strict=True))
    return {
        "block.actions": block.actions,
        "block.counts": block.counts,
        "block.done": block.done,
        "block.slots": block.slots,
        "block.size": block.size,
    } | {f"policy.{name}": array for name, array in kept.items()}


# TEMPORARY, until State has these methods itself: then delete from here on, and write `state` for `_seam(state)`.
class _seam:
    def __init__(self, state):
        self.state = state
        self.estimator = self
        self.model_arrays = state.model.arrays
        self.restore_model = state.model.restore
        self.is_stationary = not state.tracker

    is_model_due = property(lambda s: s.state.has_ended_block, lambda s, v: setattr(s.state, "has_ended_block", v))

    def catch_up(self, answers, rounds):
        for _ in range(answers if self.state.watch else 0):
            self.state.watch.tick()
        for round_ in rounds if self.state.tracker else ():
            self.state.track(round_)

    def arrays(self):
        state = self.state
        view = state.view
        evidence = view.evidence
        arrays = {"retired": state.retired}
        for prefix, record, names in (
            ("view", view, "pending looks available clock last_played"),
            ("evidence", evidence, "plays estimates errors counts noise unread latest"),
            ("spread", evidence.learnt, "spans extent"),
            ("pairs", evidence.pairs, "counts means"),
            ("audit", evidence.audit, "squares freedom" + " missed misses" * int(evidence.audit.misses.any())),
            ("backlog", state.backlog, "answers floors extent"),
            (
                "life",
                evidence.life,
                "in_use is_ahead at_risk events sums tried passed hidden" * bool(state.distribution),
            ),
        ):
            arrays |= {f"{prefix}.{name}": getattr(record, name) for name in names.split()}
        arrays |= {"spread.scatter": evidence.learnt.sum_of_squares, "pairs.scatter": evidence.pairs.sum_of_squares}
        arrays = {name: array for name, array in arrays.items() if array.size}
        for part, tally in enumerate(state.distribution.tallies() if state.distribution else ()):
            arrays |= {f"tally{part}.exact": tally.exact, f"tally{part}.limits": tally.limits}
        return arrays

    def restore(self, arrays):
        audit = self.state.view.evidence.audit
        audit.missed[:] = 0
        audit.misses[:] = arrays.get("audit.misses", 0)
        for name, array in self.arrays().items():
            if not name.startswith("tally"):
                array[...] = arrays[name]
        if self.state.distribution:
            tallies = self.state.distribution.tallies()
            for part, tally in enumerate(tallies):
                tally.exact, tally.limits = arrays[f"tally{part}.exact"], arrays[f"tally{part}.limits"]
            self.state.distribution.restore(tallies)
