"""Fuzz targets: problem and sweep files, the constructors, and the bounds."""

import json
import math
from fractions import Fraction

import networkx as nx
import numpy as np
from fuzzing import PLAIN, call_spoilt, damaged, spoilt

import sidebandit as sb
from sidebandit.files.sweeps import load_grid
from sidebandit.theory.analysis import analyze

SIGMA, EDGES = [[1, 2], [math.inf, 0.5]], [["a", "a", 1], ["a", "b", 2], ["b", "b", 0.5]]
PROBLEM = {"version": 1, "actions": ["a", "b"], "means": [1, 0.5], "bounds": [0, 2], "exact": False}
POLICIES = ["ucb", {"name": "ids", "anytime": [True, False]}, {"name": "lp-tracking", "alpha": [3, 4]}]
SWEEP = {"problems": ["good.json", "go*.json"], "policies": POLICIES, "horizons": [10, 1e3], "runs": 2, "seed": 1}


def problem_file(rng, folder):
    document = PROBLEM | rng.choice([{"sigma": SIGMA}, {"edges": EDGES}])
    problem = sb.load_problem(_written(rng, folder, document))
    str(problem.feedback.actions[0]).encode()


def sweep_file(rng, folder):
    (folder / "good.json").write_text('{"sigma": [[1]], "means": [0]}')
    load_grid(_written(rng, folder, SWEEP))


def path(rng, folder):
    name = spoilt(rng, None)
    (folder / "a").write_text('{"sigma": [[1]]}')
    rng.choice([sb.load_problem, load_grid])(f"{folder}/{name}" if isinstance(name, str) else name)


def constructor(rng, folder):
    names, noise = ["a", "b"], {"sigma": [1, 2], "exact": False}
    function, arguments = rng.choice(
        [
            (sb.Feedback, {"sigma": SIGMA, "actions": names, "exact": False}),
            (sb.Feedback.bandit, {"actions": names, **noise}),
            (sb.Feedback.full, {"actions": 2, **noise}),
            (sb.Feedback.one_sided, {"levels": [1, 2], "reveals": "lower", **noise}),
            (sb.Feedback.from_adjacency, {"matrix": [[0, 1], [1, 0]], "self_loops": True, "actions": names, **noise}),
            (sb.Feedback.from_graph, {"graph": nx.path_graph(2), "self_loops": True, **noise}),
            (sb.Feedback.from_edges, {"edges": EDGES, "actions": rng.choice([names, None]), "exact": False}),
            (sb.Feedback.bandit(names).sees, {"action": "a"}),
            (sb.Problem, {"means": [1, 0], "feedback": sb.Feedback(SIGMA), "bounds": [0, 1]}),
        ]
    )
    repr(call_spoilt(rng, function, **arguments))


def bound_arguments(rng, folder):
    function, arguments = rng.choice(_bounds(sb.Problem([0.7, 0.5, 0.2], _feedback(rng, [1.0] * 3), (0, 1)), 1000, 50))
    _check_numbers(call_spoilt(rng, function, **arguments))


def extreme_bounds(rng, folder):
    problem, horizon = _extreme_problem(rng), rng.choice([1, 2, 1000, 10**9, 10**15])
    budget = rng.choice([_size(rng), min(1e100, problem.gaps.max() * math.sqrt(horizon)) or 1])
    whole_analysis = analyze, {"problem": problem, "horizon": horizon, "budget": None, "time_limit": 0.03}
    function, arguments = rng.choice([*_bounds(problem, horizon, budget), whole_analysis])
    try:
        _check_numbers(function(**arguments))
    except sb.InputError as error:
        if not any(cause in str(error) for cause in ("orders of magnitude", "a tie")):
            raise AssertionError(f"A value that was allowed, or never given, is refused: {error}") from error
        raise


def extreme_bandit(rng, folder):
    """Against Lai and Robbins' closed form, in exact arithmetic."""
    means, sigma = [0.0, -_size(rng), -_size(rng)], [_size(rng, -100) for _ in range(3)]
    found = sb.asymptotic_bound(sb.Problem(means, sb.Feedback.bandit(3, sigma)))
    plays = [2 * (Fraction(sigma[j]) / Fraction(means[j])) ** 2 for j in (1, 2)]
    np.testing.assert_allclose(found.allocation[1:], [float(each) for each in plays], rtol=1e-5)
    assert math.isclose(found.value, -plays[0] * Fraction(means[1]) - plays[1] * Fraction(means[2]), rel_tol=1e-5)


def _bounds(problem, horizon, budget):
    on_means = {"problem": problem, "horizon": horizon}
    on_any = {"feedback": problem.feedback, "horizon": horizon, "bounds": list(problem.bounds)}
    alternatives = [problem.means[::-1].tolist()]
    return [
        (sb.structure, {"feedback": problem.feedback, "time_limit": 1}),
        (sb.asymptotic_bound, {"problem": problem}),
        (sb.relaxed_bound, {**on_means, "budget": budget}),
        (sb.general_bound, {**on_means, "budget": budget, "time_limit": 0.05}),
        (sb.general_bound, {**on_means, "budget": budget, "alternatives": alternatives}),
        (sb.minimax_bound, {**on_any, "time_limit": 0.02}),
        (sb.minimax_tradeoff, {**on_any, "alpha": None}),
        (sb.lp_tracking_guarantee, {**on_means, "alpha": 3, "beta_scale": 0.5, "beta_power": 0.5, "epsilon": None}),
        (sb.lp_tracking_limit, {"problem": problem, "alpha": 3}),
        (sb.elimination_guarantee, {**on_means, "delta": None}),
        (sb.elimination_worst_case, {**on_any, "delta": 0.1}),
    ]


def _check_numbers(result):
    value = getattr(result, "value", None)
    assert value is None or value >= 0, value
    assert value != math.inf or "No algorithm" in result.notes[0]


def _size(rng, least=-320):
    return 10.0 ** rng.choice([0, 0, rng.uniform(-3, 3), rng.uniform(-20, 20), rng.uniform(least, 100), 100])


def _feedback(rng, sigma):
    graphs = [np.eye(3), np.ones((3, 3)), np.tri(3), [[0, 0, 0], [0, 0, 0], [1, 1, 1]], np.roll(np.eye(3), 1, 0)]
    return sb.Feedback.from_adjacency(rng.choice(graphs), sigma, self_loops=False)


def _extreme_problem(rng):
    scale = _size(rng)
    means = [rng.choice([-1, 0, 0.5, 1]) * rng.choice([scale, scale, _size(rng)]) for _ in range(3)]
    low, high = min(*means, rng.choice([0, -scale])), max(*means, rng.choice([scale, _size(rng)]))
    sigma = rng.choice([_size(rng, -100), max(scale, 1e-100), [_size(rng, -100) for _ in range(3)]])
    return sb.Problem(means, _feedback(rng, sigma), (low, high))


def _written(rng, folder, document):
    for _ in range(rng.randrange(3)):
        document = spoilt(rng, document, PLAIN)
    if is_toml := isinstance(document, dict) and rng.random() < 0.5:
        text = "\n".join(f"{key} = {json.dumps(value, separators=(', ', ' = '))}" for key, value in document.items())
        text = text.replace("Infinity", "inf").replace("NaN", "nan")
    else:
        text = json.dumps(document)
    file = folder / ("input.toml" if is_toml else "input.json")
    file.write_bytes(damaged(rng, text.encode()) if rng.random() < 0.3 else text.encode())
    return file


TARGETS = [problem_file, sweep_file, path, constructor, bound_arguments, extreme_bounds, extreme_bandit]
