"""The arrays in which a player keeps all that it has learnt, by the names that they have when stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sidebandit.estimation.view import View
from sidebandit.learning.player import Player

Arrays = dict[str, Any]


def view_arrays(view: View) -> Arrays:
    evidence = view.evidence
    return {
        **_named("view", view),
        **_named("evidence", evidence),
        "spread.scatter": evidence.learnt.sum_of_squares,
        "spread.spans": evidence.learnt.spans,
        "spread.extent": evidence.learnt.extent,
        "pairs.counts": evidence.pairs.counts,
        "pairs.means": evidence.pairs.means,
        "pairs.scatter": evidence.pairs.sum_of_squares,
    }


def policy_arrays(player: Player) -> Arrays:
    """What is nested more deeply in a state is scratch space, and is not kept."""
    return _named("block", player.block) | _named("policy", player.state)


def carry_over(old: View, new: View) -> None:
    """Copy independent evidence into the view of a feedback with one more action."""
    size, evidence = len(old.available), new.evidence
    for name in ("estimates", "errors", "counts", "latest"):
        getattr(evidence, name)[:size] = getattr(old.evidence, name)
    evidence.unread[0] = old.evidence.unread[0] + 1
    if len(evidence.learnt.sum_of_squares):
        evidence.noise[:size], evidence.learnt.sum_of_squares[:size] = (
            old.evidence.noise,
            old.evidence.learnt.sum_of_squares,
        )
        evidence.learnt.extent[:], evidence.learnt.spans[:] = old.evidence.learnt.extent, old.evidence.learnt.spans[0]
    else:
        # Counts are in units of an action's least noisy reading, and the new action may give a better one.
        noisy = np.flatnonzero(old.links.noise > 0)
        evidence.counts[noisy] *= (new.links.noise[noisy] / old.links.noise[noisy]) ** 2


def _named(prefix: str, record: Any) -> Arrays:
    members = record if isinstance(record, Mapping) else record._asdict() if hasattr(record, "_asdict") else {}
    return {f"{prefix}.{name}": value for name, value in members.items() if isinstance(value, np.ndarray)}
