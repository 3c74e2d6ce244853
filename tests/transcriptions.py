"""The paper's two boxes, line by line, in plain NumPy. They share only the LP solver with the library.

Each is a generator: it yields an action and is sent the row of readings, with NaN for unseen.
"""

import math

import numpy as np

from sidebandit.model.feedback import matrix_of
from sidebandit.solvers.covering import cover, cover_with_free_action


class Averages:
    def __init__(self, sigma):
        self.precision = 1 / sigma**2
        self.s = sigma.min(axis=0)
        self.N, self.w, self.sums = np.zeros((3, len(sigma)))

    def add(self, action, readings):
        self.N[action] += 1
        self.w += self.precision[action]
        self.sums += self.precision[action] * np.nan_to_num(readings)

    @property
    def theta(self):
        return np.divide(self.sums, self.w, out=np.full(len(self.w), -np.inf), where=self.w > 0)

    @property
    def n(self):
        return self.w * self.s**2


def algorithm_1(feedback, alpha=2.01, a=0.5, b=0.5):
    sigma, K = feedback.sigma, len(feedback)
    seen = Averages(sigma)

    def one_that_sees(j):
        return min(range(K), key=lambda i: (sigma[i, j], -seen.theta[i]))

    for t in range(K):
        action = one_that_sees(t)
        seen.add(action, (yield action))
    n_e, t = 0, K
    while True:
        t += 1
        theta = seen.theta
        best = int(theta.argmax())
        d = np.maximum(theta[best] - theta, 1e-4 * seen.s.max())
        g = d.copy()
        g[best] = np.delete(d, best).min()
        if (seen.N / (4 * alpha * math.log(t)) @ seen.precision >= 2 / g**2).all():
            action = best
        else:
            if seen.n.min() < a * n_e**b / K:
                action = one_that_sees(int(np.round(seen.n, 9).argmin()))
            else:
                c = cover_with_free_action(
                    matrix_of(feedback).links, d, 2 * seen.s**2 / g**2, np.ones(K, bool), best
                ).plays
                progress = np.divide(seen.N, c, out=np.full(K, np.inf), where=c > 0)
                action = int(np.argmax(progress <= progress.min() * (1 + 1e-9)))
                assert seen.N[action] < c[action] * 4 * alpha * math.log(t)
            n_e += 1
        seen.add(action, (yield action))


def algorithm_2(feedback, D, delta):
    sigma, K = feedback.sigma, len(feedback)
    seen, everything = Averages(sigma), np.ones(K, bool)

    def c_and_m(A, targets):
        plays = cover(matrix_of(feedback).links, np.ones(K), targets.astype(float), A).plays
        c = plays / plays.sum()
        return c, (c @ seen.precision * seen.s**2)[targets].min()

    t, A, alpha, r = 0, everything.copy(), 1.0, 0
    while A.sum() > 1:
        r += 1
        strong = A & np.isfinite(sigma[A]).any(axis=0)
        weak = A & ~strong
        if weak.any():
            alpha = min(alpha, c_and_m(everything, weak)[1])
        gamma = (seen.s.max() * alpha * t / D) ** (2 / 3)
        if weak.any() and seen.n[weak].min() < min(gamma, seen.n[strong].min(initial=np.inf)):
            c = c_and_m(everything, weak)[0]
        elif strong.any():
            c = c_and_m(A, strong)[0]
        else:
            c = np.eye(K)[np.where(A, seen.theta, -np.inf).argmax()]
        plays = np.ceil(np.round(c * np.count_nonzero(c), 8)).astype(int)
        for _, action in sorted(((k + 0.5) / plays[i], i) for i in range(K) for k in range(plays[i])):
            seen.add(action, (yield action))
        t += plays.sum()
        radius = np.sqrt(2 * math.log(8 * K**2 * (r + 1) ** 3 / delta) / seen.w)
        A &= seen.theta + radius >= (seen.theta - radius)[A].max()
    while True:
        yield int(A.argmax())
