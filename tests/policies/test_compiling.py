"""Each distinct rule here costs seconds to compile, so one rule uses every feature."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from support import SMALL, play

import sidebandit as sb
from sidebandit.jit.foreign import fingerprint
from sidebandit.policies import compiled

NOTEBOOK = """
def rate(t):
    return t ** -POWER

@dataclass(frozen=True)
class Typed(sb.Policy):
    first: int = 0

    def start(self, view):
        return {"plans": np.zeros(1, int), "longest": 3}

    @compiled
    def plan(self, view, state, block, rng):
        state["plans"] += 1
        if view.round() == 1:
            block.add(self.first)
        elif rng.random() < rate(view.round()):
            block.add(view.order[state["plans"][0] % 3])
        else:
            block.add(view.leader(), state["longest"])
"""


@pytest.fixture(scope="module")
def notebook():
    """Names whose source is in no file."""
    exec(
        NOTEBOOK,
        names := {"POWER": 0.5, "sb": sb, "np": np, "compiled": compiled, "dataclass": dataclass, "__name__": __name__},
    )
    return names


def plays(policy, **options):
    return sb.simulate(SMALL["bandit"], {"": policy}, 300, runs=6, **options)[""].plays.tolist()


def test_a_compiled_plan_plays_as_in_python_without_running_python(notebook):
    class InPython(notebook["Typed"]):
        def plan(self, *arguments):
            super().plan(*arguments)

    assert plays(notebook["Typed"](2), jobs=2) == plays(InPython(2))
    notebook["POWER"] = 0.1
    assert plays(notebook["Typed"](2)) == plays(InPython(2))

    class Unusable:
        def add(self, *arguments):
            raise AssertionError("plan ran as Python")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sb.policies.Block, "add", Unusable.add)
        plays(notebook["Typed"](1))


@pytest.mark.parametrize(("first", "error"), [(3, IndexError), (-1, sb.InputError)])
def test_a_play_out_of_range_is_refused(notebook, first, error):
    with pytest.raises(error, match="position"):
        plays(notebook["Typed"](first))


def test_every_edit_that_compiled_code_would_miss_changes_the_fingerprint():
    names = {"math": math, "TABLE": np.zeros(2), "LIMITS": (1, 2), "settings": type(math)("settings")}
    exec(
        "def helper(x=1): return TABLE[x] + helper(0)\ndef rule(): return helper() + LIMITS[0] + settings.inner.rate",
        names,
    )
    names["settings"].inner = type(math)("inner")
    found = [fingerprint(names["rule"])]
    assert fingerprint(names["rule"]) == found[0]
    for edit in (
        "TABLE[1] = 1",
        "LIMITS = (1.0, 2)",
        "settings.inner.rate = 3",
        "def helper(x=1): return x",
        "def helper(x=2): return x",
    ):
        exec(edit, names)
        found.append(fingerprint(names["rule"]))
    assert len(set(found)) == len(found)


def test_what_cannot_compile_is_named_with_its_line():
    class Chatty(sb.Policy):
        @compiled
        def plan(self, view, state, block, rng):
            self.report()

    with pytest.raises(
        sb.InputError, match=r"(?s)'Chatty' cannot be compiled.*'report'.*test_compiling.py.*self.report"
    ):
        plays(Chatty())
    with pytest.raises(sb.InputError, match="on the method plan"):
        compiled(Chatty)


class Witness(sb.Policy):
    """Plays 0, 1, 1, and then writes down all that the guide lists of the view."""

    needs_last_round = True

    def __init__(self):
        self.seen = np.zeros(40)

    def start(self, view):
        return {"seen": self.seen}

    @compiled
    def plan(self, view, state, block, rng):
        block.add(min(1, view.round() - 1))
        if view.round() != 4:
            return
        seen, evidence, links = state["seen"], view.evidence, view.links
        for j in range(3):
            seen[j], seen[3 + j], seen[6 + j] = evidence.plays[j], evidence.estimates[j], evidence.errors[j]
            seen[9 + j], seen[12 + j], seen[15 + j] = evidence.precision[j], view.pending[j], view.available[j]
            seen[18 + j], seen[21 + j], seen[24 + j] = view.observer(j), view.last_reading(j), links.noise[j]
        seen[27], seen[28], seen[29], seen[30] = view.low, view.high, view.horizon, view.rounds_left()
        seen[31], seen[32], seen[33] = view.leader(), view.first_look(), view.last_action()
        for link in range(links.starts[1], links.starts[2]):
            seen[34 + links.seen[link]] = links.weights[link]


@pytest.mark.parametrize("is_compiled", [True, False])
def test_the_view_holds_what_the_guide_says(is_compiled):
    small, nan, inf = 1e-9, math.nan, math.inf
    feedback = sb.Feedback([[small, None, None], [2 * small, 0, None], [None, None, 3]], exact=True)
    problem, witness = sb.Problem([0.25, 0.75, 0.5], feedback, (0, 1)), Witness()
    if is_compiled:
        sb.simulate(problem, {"": witness}, 4, runs=1)
    else:
        play(sb.Learner(feedback, witness, 4, (0, 1)), problem, 4)
    expected = [1, 2, 0, 0.25, 0.75, nan, small / math.sqrt(1.5), 0, inf]
    expected += [1.5 / small**2, inf, 0, 0, 0, 0, 1, 1, 1]
    expected += [0, 1, 2, 0.25, 0.75, nan, small, 0, 3]
    expected += [0, 1, 4, 1, 1, 2, 1, 0.25, inf, 0]
    np.testing.assert_allclose(witness.seen[:37], expected, rtol=1e-6)
