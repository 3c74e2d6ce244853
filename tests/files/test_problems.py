import numpy as np
import pytest
from scipy import stats

import sidebandit as sb

JSON = '{"actions": ["é", 24], "means": [1, 0.5], "bounds": [0, 2], "sigma": [[1, null], [2, 0.5]]}'
TOML = 'version = 1\nactions = ["é", 24]\nmeans = [1, 0.5]\nbounds = [0, 2]\n'
BID = b'"scenario": {"name": "bid", "levels": [2, 6], "value": 10}'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", JSON.encode()),
        ("p.json", JSON.encode("utf-8-sig")),
        ("p.json", JSON.encode("utf-16")),
        ("p.json", JSON.encode("cp1252")),
        ("p.toml", (TOML + "sigma = [[1, inf], [2, 0.5]]").encode("utf-16")),
        ("p.json", JSON.replace("null", "Infinity").encode()),
        ("p.json", JSON.replace("null", '"inf"').encode()),
        ("p.toml", (TOML + "sigma = [[1, inf], [2, 0.5]]").encode()),
        ("P.TOML", (TOML + "sigma = [[1, inf], [2, 0.5]]").replace("\n", "\r\n").encode("utf-8-sig")),
        ("p.toml", (TOML + 'edges = [[24, 24, 0.5], ["24", "é", 2], ["é", "é", 1]]').encode()),
    ],
)
def test_every_form_gives_the_same_problem(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    problem = sb.load_problem(tmp_path / name)
    assert (problem.feedback.actions, problem.means.tolist(), problem.bounds) == (("é", 24), [1, 0.5], (0, 2))
    np.testing.assert_array_equal(problem.feedback.sigma, [[1, np.inf], [2, 0.5]])


@pytest.mark.parametrize(
    ("content", "means"),
    [
        ('scenario = {name = "bid", levels = [2, 6], value = 10}\noutcomes = [1, 4]\nchances = [1, 3]', [2, 4]),
        ('version = 2\nscenario = {name = "reserve", levels = "2:6:4"}\noutcomes = [[7, 4], [5, 0]]', [3, 3]),
        (
            'scenario = {name = "cap", levels = [2, 6], price = 1, cost = 0}\noutcomes = {name = "poisson", mu = 3}',
            stats.poisson(3).cdf([2, 6]),
        ),
    ],
)
def test_a_scenario_with_its_outcomes_is_a_problem(tmp_path, content, means):
    (tmp_path / "p.toml").write_text(content)
    problem = sb.load_problem(tmp_path / "p.toml")
    assert problem.scenario.levels == (2, 6)
    assert problem.means == pytest.approx(means, abs=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b'{"sigma": [[1]],}', "not valid JSON.*line 1"),
        (b"[[1]]", "must hold an object"),
        (b'{"sigma": [[1]], "mean": [1]}', "Did you mean 'means'"),
        (b'{"sigma": [[1]], "sigma": [[2]]}', "given twice"),
        (b'{"means": [1]}', "either `sigma`"),
        (b'{"sigma": [[1, "x"], [1, 1]]}', r"sigma\[0\]\[1\] is 'x'"),
        (b'{"sigma": [[true]]}', r"sigma\[0\]\[0\] is True"),
        (b'{"sigma": [[NaN]]}', "is nan"),
        (b'{"sigma": [[0]]}', "exact"),
        (b'{"edges": [[0, 0, 1]], "means": [1]}', "Add `actions`"),
        (b'{"version": 7, "novelty": 1}', "version 7; this release reads up to 2"),
        (b'{"outcomes": [1]}', "go together"),
        (b'{"version": 1, %s, "outcomes": [1]}' % BID, "version 1 has no scenarios"),
        (b'{%s, "outcomes": [1], "means": [1, 2]}' % BID, "`means` follows from"),
        (b'{%s, "outcomes": [1, "x"]}' % BID, "outcomes.* is 'x'"),
        (b'{%s, "outcomes": [1, [2, 3]]}' % BID, "An outcome"),
        (b'{%s, "outcomes": {"name": "poison", "mu": 3}}' % BID, "Did you mean 'poisson'"),
        (b'{%s, "outcomes": {"name": "poisson", "mean": 3}}' % BID, "It takes mu, and optionally loc"),
        (b'{%s, "outcomes": {"name": "poisson", "mu": -3}}' % BID, "nan"),
        (b'{%s, "outcomes": [1]}' % BID.replace(b"value", b"price"), "`price` has no use with the bid"),
        (b'{%s, "outcomes": [1]}' % BID.replace(b"10", b'"ten"'), "`value` is 'ten'"),
        (b'{%s, "outcomes": [1]}' % BID.replace(b"bid", b"bids"), "Did you mean 'bid'"),
        (b'{"scenario": {"name": "reserve"}, "outcomes": [1]}', "`levels` are None"),
        (b"%PDF-1.4", "is a PDF"),
        pytest.param(b"[" * 200_000, "too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "p.json").write_bytes(content)
    with pytest.raises(sb.InputError, match=rf"p\.json: .*{message}"):
        sb.load_problem(tmp_path / "p.json")
