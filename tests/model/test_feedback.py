import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import sidebandit as sb
from sidebandit import Feedback
from sidebandit.model.feedback import matrix_of

X = np.inf


@pytest.mark.parametrize(
    ("feedback", "sigma"),
    [
        (Feedback([[1, None], [2, 3]]), [[1, X], [2, 3]]),
        (Feedback(np.array([[1, None], [2, 3]])), [[1, X], [2, 3]]),
        (Feedback([[0, X], [2, 3]], exact=True), [[0, X], [2, 3]]),
        (Feedback.bandit(2, [1, 2]), [[1, X], [X, 2]]),
        (Feedback.full(["a", "b"], 2), [[2, 2], [2, 2]]),
        (Feedback.one_sided([4, 8], [1, 2]), [[1, X], [1, 2]]),
        (Feedback.one_sided([8, 4]), [[1, 1], [X, 1]]),
        (Feedback.one_sided(["small", "large"], reveals="higher"), [[1, 1], [X, 1]]),
        (Feedback.from_adjacency([[0, 1], [0, 0]], 2), [[2, 2], [X, 2]]),
        (Feedback.from_adjacency(sparse.csr_array([[1, 1], [0, 0]]), self_loops=False), [[1, 1], [X, X]]),
        (Feedback.from_graph(nx.path_graph(2), self_loops=False), [[X, 1], [1, X]]),
        (Feedback.from_graph(nx.DiGraph([(0, 1, {"sigma": 3}), (1, 1, {"sigma": 5})]), 2), [[2, 3], [X, 5]]),
        (Feedback.from_edges([("b", "a", 2), ("a", "b", 3)]), [[X, 2], [3, X]]),
        (Feedback.from_edges([(24, "24", 2)]), [[2]]),
    ],
)
def test_constructors_give_the_matrix(feedback, sigma):
    np.testing.assert_array_equal(feedback.sigma, sigma)


def test_a_name_is_never_a_position():
    feedback = Feedback.one_sided(np.array([1, 0]))
    assert feedback.sees(0) == feedback.sees("0") == {0: 1.0}
    assert Feedback.from_graph(nx.grid_2d_graph(1, 2)).actions == ("(0, 0)", "(0, 1)")


def test_storage_follows_the_finite_entries():
    links = matrix_of(Feedback.from_graph(nx.cycle_graph(20_000))).links
    assert sum(array.nbytes for array in links) < 100 * 3 * 20_000


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Feedback([[1, 1]]), "not square"),
        (lambda: Feedback([[1, 1], [1]]), "row 1 has 1 entries"),
        (lambda: Feedback([1, 2]), "square matrix"),
        (lambda: Feedback([]), "at least one row"),
        (lambda: Feedback([["a"]]), "numbers only"),
        (lambda: Feedback([[1, -1], [1, 1]]), "played 0, seen 1 is -1"),
        (lambda: Feedback([[1, -X], [1, 1]]), "is -inf"),
        (lambda: Feedback([[1, 1], [np.nan, 1]], "ab"), "single string"),
        (lambda: Feedback([[1, 1], [np.nan, 1]], ["a", "b"]), "played 'b', seen 'a' is nan"),
        (lambda: Feedback(np.eye(2)), "exact=True"),
        (lambda: Feedback([[1e-200]]), "Use a unit"),
        (lambda: Feedback([[1, None], [1, None]]), "Nothing sees action 1"),
        (lambda: Feedback.bandit([24, "24"]), "repeated"),
        (lambda: Feedback.bandit([None]), "cannot name"),
        (lambda: Feedback.bandit(0), "whole number"),
        (lambda: Feedback.bandit(10**9), "100,000"),
        (lambda: Feedback.full(90_000), "the limit"),
        (lambda: Feedback.bandit(3, [1, 2]), "one for each of 3"),
        (lambda: Feedback([[1]], ["a", "b"]), "one name per row"),
        (lambda: Feedback.one_sided(3, reveals="lowr"), "Did you mean 'lower'"),
        (lambda: Feedback.from_adjacency([[0.5]]), "holds 0 and 1"),
        (lambda: Feedback.from_graph([[1]]), "NetworkX"),
        (lambda: Feedback.from_edges([(0, 0, 1), (0, 0, 2)]), "given twice"),
        (lambda: Feedback.from_edges([(0, 0)]), r"edges\[0\]"),
        (lambda: Feedback.from_edges([("a", "b", 1)], ["a"]), "Unknown action 'b'"),
        (lambda: sb.Problem([1, 2, 3], Feedback.bandit(2)), "one mean per action"),
        (lambda: sb.Problem([0.5, 2], Feedback.bandit(2), (0, 1)), "action 1 is 2, outside"),
        (lambda: sb.Problem([0.5, np.nan], Feedback.bandit(2)), "action 1 is nan"),
        (lambda: sb.Problem([0.5], Feedback.bandit(1), (1, 0)), "low below high"),
        (lambda: sb.Problem([0.5], [[1.0]]), "Expected a Feedback"),
    ],
)
def test_bad_input_names_the_place_and_the_remedy(build, message):
    with pytest.raises(sb.InputError, match=message):
        build()
