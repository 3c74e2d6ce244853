"""A bid in a first-price auction. The loser learns the winning bid, so a bid reveals every higher one."""

import numpy as np

import sidebandit as sb

OPTIMUM = 50  # against a rival whose bid is uniform on [0, 100]

auction = sb.scenarios.Bid(range(10, 100, 20), value=100)
rivals = np.random.default_rng(0).uniform(0, 100, 5000)

results = sb.replay(rivals, auction, ["ids", "thompson"], runs=20)
print(results.to_frame("means"), results, sep="\n")

learner = sb.Learner(auction, horizon=len(rivals))
for rival in rivals:
    bid = learner.ask()
    learner.tell(bid, -np.inf if bid > rival else rival)  # a winner learns only that the rival was lower
print("The best bid is", learner.best)
