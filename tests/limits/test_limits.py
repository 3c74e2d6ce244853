import math
import subprocess
import sys

import pytest

import sidebandit as sb
from sidebandit.files.documents import write_atomically
from sidebandit.theory.analysis import analyze

F = sb.Feedback
CAPPED = """
import itertools, pathlib, resource, sidebandit as sb
F, load = sb.Feedback, sb.load_problem
def toml(text):
    pathlib.Path("p.toml").write_text(text)
    load("p.toml")
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for call in [
    lambda: F.bandit(100_000).sigma,
    lambda: sb.Problem(range(10**9), F.bandit(2)),
    lambda: F.bandit(2, range(10**9)),
    lambda: F([[1.0] * 10**5] * 10**5),
    lambda: F([itertools.count()]),
    lambda: F.from_edges((i, i, 1) for i in itertools.count()),
    lambda: toml("a." * 20_000 + "a=1"),
    lambda: toml("[" + "'a' . " * 200_000 + "a]"),
    lambda: toml("x = {" + '"#".' * 200_000 + "a=1}"),
    lambda: toml("version = 0x" + "f" * 10**7),
]:
    try:
        call()
    except sb.InputError:
        print("refused")
"""
OWN_HIGHS = """
import highspy, sidebandit as sb
def theirs(threads):
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", threads)
    solver.addVar(0, 1)
    return solver.run().name
def ours():
    return sb.asymptotic_bound(sb.Problem([1, 0.5], sb.Feedback.bandit(2))).value
print(ours(), theirs(5), ours(), theirs(5))
"""


def output_of(script, folder):
    return subprocess.run([sys.executable, "-c", script], cwd=folder, stdout=subprocess.PIPE, text=True).stdout.split()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_huge_input_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    assert output_of(CAPPED, tmp_path) == ["refused"] * CAPPED.count("lambda")


def test_a_program_may_run_highs_with_its_own_threads_before_and_after_us(tmp_path):
    assert output_of(OWN_HIGHS, tmp_path) == ["4.0", "kOk", "4.0", "kOk"]


def test_dots_in_strings_and_comments_are_no_keys(tmp_path):
    (tmp_path / "p.toml").write_text('description = """a.b.c.d\n"e".f.g.h"""  # a.b.c.d\nsigma = [[1.5]]')
    assert sb.load_problem(tmp_path / "p.toml").feedback.sees(0) == {0: 1.5}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: F.bandit(2, exact="no"), "exact is 'no'"),
        (lambda: F.from_adjacency([[1]], self_loops="no"), "self_loops is 'no'"),
        (lambda: F.bandit(["\ud800"]), "not valid Unicode"),
        (lambda: sb.load_problem(None), "not a path"),
        (lambda: write_atomically("a\0", b""), "no file's name"),
        (lambda: write_atomically("x" * 300, b""), "Check the path"),
        (lambda: sb.simulate(sb.Problem([1], F.bandit(1)), seed=math.inf), "seed is inf"),
        (lambda: sb.asymptotic_bound(sb.Problem([1e-200, 0], F.bandit(2))), "means 1e-200 and 0"),
        (lambda: analyze(sb.Problem(None, F.bandit(2), (0, 1e-300)), 1000, None, 1), r"bounds \(0.0, 1e-300\)"),
    ],
)
def test_a_refusal_names_what_was_given(call, message):
    with pytest.raises(sb.InputError, match=message):
        call()


def test_the_largest_means_keep_the_closed_form():
    assert sb.asymptotic_bound(sb.Problem([1e100, -1e100], F.bandit(2))).value * 1e100 == pytest.approx(1)
