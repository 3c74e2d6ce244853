import numpy as np
import pytest

import sidebandit as sb
from sidebandit.learning.segments import MOST_VALUES, breakdown_of


def taught(contexts, payoff, noise=0.1):
    """A learner that has read x and y in each context. `payoff` is what y brings more than x."""
    rng = np.random.default_rng(0)
    learner = sb.Learner(sb.Feedback.full(["x", "y"], noise), "greedy", features=list(contexts[0]))
    for context in contexts:
        x, y = rng.normal([0, payoff(**context)], noise)
        learner.tell("x", {"x": x, "y": y}, context=context)
    return learner


def by_value(learner, feature=None):
    return {each.value: each for each in breakdown_of(learner._state, feature, 0.0, 0.95).segments}


def test_each_value_has_its_own_best_and_a_tie_or_a_rare_one_is_not_settled():
    leads = {"de": 1, "fr": -1, "it": 0, "lu": 1}
    countries = ["de", "fr", "it", "de"] * 30 + ["lu"]
    learner = taught([{"country": each} for each in countries], lambda country: leads[country])
    found = by_value(learner)
    assert {value: each.answers for value, each in found.items()} == {"de": 60, "fr": 30, "it": 30, "lu": 1}
    assert {value: each.status.best for value, each in found.items() if each.status.settled} == {"de": "y", "fr": "x"}
    assert found["de"].status.confidence == pytest.approx(1 - 0.05 / 4)


def test_a_value_whose_best_depends_on_another_feature_says_so():
    rng = np.random.default_rng(1)
    contexts = [{"hour": rng.uniform(0, 24), "country": ["de", "fr"][k % 2], "sale": k % 3 == 0} for k in range(300)]
    learner = taught(contexts, lambda hour, country, sale: 1 if country == "de" else (hour - 18) / 6)
    found = by_value(learner)
    assert {value: (each.status.best, each.elsewhere) for value, each in found.items()} == {
        "de": ("y", ()),
        "fr": ("x", ("y",)),
    }
    hours = sorted(each["hour"] for each in contexts if each["country"] == "fr")
    assert found["fr"].status.context == {"hour": hours[74], "country": "fr", "sale": 0}
    assert breakdown_of(learner._state, None, 0.0, 0.95).features == ["country", "sale"]
    assert list(by_value(learner, "sale")) == [0, 1]


def test_ids_long_texts_and_quantities():
    contexts = [{"user": f"u{k}", "note": "n" * 200, "size": float(k)} for k in range(40)]
    learner = taught(contexts, lambda **_: 1)
    found = breakdown_of(learner._state, "size", 0.0, 0.95)
    assert (found.features, len(found.segments), found.left_out) == (["user"], MOST_VALUES, 40 - MOST_VALUES)
    assert not any(each.status.settled for each in found.segments)
    assert breakdown_of(taught([{"size": 1.0}, {"size": 2.0}], lambda size: 1)._state, None, 0.0, 0.95) is None
