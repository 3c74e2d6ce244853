"""What is true: the means behind the feedback."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import LARGEST, InputError, number, shown
from sidebandit.model.actions import MOST_ACTIONS
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import Feedback

Bounds = tuple[float, float]


class Problem:
    """What is true: the means θ behind a feedback. Higher means are better.

    Args:
        means: One per action, in the feedback's order; or None if only the feedback is known.
        feedback: Who sees whom. With `means`, its noise levels must be numbers, not "learn". Any that were
            left out are 1.
        bounds: The (low, high) range in which any mean is known to lie. The finite-time bounds and some policies
            need it.

    Attributes:
        means: A read-only array, or None.
        feedback: As given.
        bounds: Two floats, or None.

    >>> Problem([1.0, 0.75], Feedback.bandit(2), bounds=(0, 1)).gaps.tolist()
    [0.0, 0.25]
    """

    def __init__(self, means: ArrayLike | None, feedback: Feedback, bounds: Bounds | None = None) -> None:
        self.feedback = as_feedback(feedback)
        self.bounds = as_bounds(bounds)
        self.means = None if means is None else self._checked(as_floats(means, "means", MOST_ACTIONS))

    @property
    def gaps(self) -> Floats:
        """d_j: how far each mean lies below the best."""
        means = known_means(self)
        return np.asarray(means.max() - means)

    def __repr__(self) -> str:
        return f"<Problem: {len(self.feedback):,} actions, bounds {self.bounds}>"

    def _checked(self, means: Floats) -> Floats:
        actions = known_noise(self.feedback).actions
        if means.shape != (len(actions),):
            raise InputError(
                f"means has shape {means.shape}, but sigma has {len(actions)} actions. Give one mean per action."
            )
        low, high = self.bounds or (-LARGEST, LARGEST)
        outside = ~((means >= low) & (means <= high))
        if outside.any():
            j = outside.argmax()
            mean = number(float(means[j]), f"The mean of action {actions[j]!r}")
            raise InputError(
                f"The mean of action {actions[j]!r} is {mean:g}, outside the bounds ({low:g}, {high:g}). "
                "Correct the mean or widen the bounds."
            )
        means.flags.writeable = False
        return means


def as_feedback(feedback: object) -> Feedback:
    if isinstance(feedback, Feedback):
        return feedback
    remedy = "Pass problem.feedback." if isinstance(feedback, Problem) else "Build one with Feedback(sigma)."
    raise InputError(f"Expected a Feedback, not {type(feedback).__name__}. {remedy}")


def as_bounds(bounds: Any) -> Bounds | None:
    if bounds is None:
        return None
    try:
        low, high = [] if isinstance(bounds, str | bytes) or len(bounds) != 2 else [bounds[0], bounds[1]]
    except (TypeError, ValueError, LookupError, OverflowError):
        raise InputError(f"bounds is {shown(bounds)}. Give two numbers: (low, high).") from None
    low = number(low, "The low bound")
    high = number(high, "The high bound")
    if low >= high:
        raise InputError(f"bounds is ({low:g}, {high:g}). Give (low, high) with low below high.")
    return low, high


def known_means(problem: Problem) -> Floats:
    if not isinstance(problem, Problem):
        raise InputError(f"Expected a Problem, not {type(problem).__name__}. Use Problem(means, feedback).")
    if problem.means is None:
        raise InputError("The problem has no means, and this needs them. Add `means`, one per action.")
    return problem.means


def known_noise(feedback: Feedback) -> Feedback:
    if feedback.learns_noise:
        raise InputError(
            'Bounds and simulations need the true noise levels, not "learn". Give them as numbers; '
            'simulate(..., sigma="learn") hides them from the policies.'
        )
    return feedback


def known_bounds(problem: Problem, what: str) -> Bounds:
    known_noise(problem.feedback)
    if problem.bounds is None:
        raise missing_bounds(what)
    return problem.bounds


def missing_bounds(what: str) -> InputError:
    return InputError(
        f"{what} needs bounds: the range in which any mean is known to lie. "
        "Give bounds=(low, high), or add `bounds` to the problem file."
    )
