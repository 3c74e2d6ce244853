"""The policies' constants, on generated problems of seed 1: python benchmarks/tuning.py [--rivals]

For `ids` it is a coordinate search: halve and double each constant, and move if that gains over 3%.
"""

import sys

import numpy as np
from common import geometric_mean, row
from generated import generated, regret, runs_for_ids, thompsons_regret

from sidebandit.policies import IDS, UCBLP, Exp3G
from sidebandit.policies.ids import IDSConstants

SEED, WORTH_MOVING = 1, 0.97
RIVALS = {
    **{f"ucb-lp, exploration {value}": UCBLP(value) for value in (0.06, 0.12, 0.25, 0.5, 1)},
    **{f"exp3g, rate {value}": Exp3G(value) for value in (1, 4, 8, 16, 32)},
}


def score(constants, anytime, cases, bases) -> float:
    policy = type("Tuned", (IDS,), {"_constants": constants})(anytime)
    ratios = np.array([regret(case, policy, runs_for_ids(case, 400)) for case in cases]) / bases
    row(*constants, anytime, geometric_mean(ratios), (ratios > 1.25).sum())
    return geometric_mean(ratios)


def search(cases, bases, anytime, names) -> IDSConstants:
    best = IDSConstants()
    least = score(best, anytime, cases, bases)
    while True:
        near = [best._replace(**{name: getattr(best, name) * factor}) for name in names for factor in (0.5, 2.0)]
        scores = [score(each, anytime, cases, bases) for each in near]
        if min(scores) > WORTH_MOVING * least:
            return best
        best, least = near[np.argmin(scores)], min(scores)


if __name__ == "__main__":
    cases = list(generated(200, SEED, most_work=1e7))
    if "--rivals" in sys.argv:
        cases = [case for case in cases if case.environment is None and 3_000 <= case.horizon <= 30_000]
    bases = np.array([thompsons_regret(case) for case in cases])
    if "--rivals" in sys.argv:
        for label, policy in RIVALS.items():
            row(label, geometric_mean(np.array([regret(case, policy, 10) for case in cases]) / bases))
    else:
        row(*IDSConstants._fields, "Anytime", "Regret over Thompson's", "Problems over 1.25")
        print(search(cases, bases, False, ["per_round_left", "haste", "convinced", "looks"]))
        print(search(cases, bases, True, ["per_round_played"]))
