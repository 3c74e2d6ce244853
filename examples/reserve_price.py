"""A second-price auction's reserve. Bids below it stay hidden, so a reserve reveals every higher one."""

import numpy as np

import sidebandit as sb

OPTIMUM = 50  # for values that are uniform on [0, 100]

auction = sb.scenarios.Reserve(range(0, 101, 25))
history = np.sort(np.random.default_rng(0).uniform(0, 100, (5000, 2)))[:, ::-1]

results = sb.replay(history, auction, ["ids", "thompson"], runs=20)
print(results.to_frame("means"), results, sep="\n")

learner = sb.Learner(auction, horizon=len(history))
for bids in history:
    reserve = learner.ask()
    learner.tell(reserve, [bid if bid >= reserve else -np.inf for bid in bids])
print("The best reserve is", learner.best)
