"""The conditions that the paper's theorems share. A condition on the problem that fails comes back in words."""

import numpy as np

from sidebandit.errors import InputError, between
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.problem import Problem


def uneven_noise(feedback: Feedback) -> list[str]:
    least, most = matrix_of(feedback).sigma.min(), matrix_of(feedback).sigma.max()
    if least < most * (1 - 1e-12):
        return [f"It needs uniform noise, and the noise levels range from {least:.4g} to {most:.4g}."]
    return ["It needs noise, and every reading is exact."] if most == 0 else []


def no_unique_best(problem: Problem) -> list[str]:
    if len(problem.feedback) == 1:
        return ["It needs two actions or more; with one there is no regret."]
    return ["It needs a unique best action, and there is a tie."] if np.count_nonzero(problem.gaps == 0) > 1 else []


def short_horizon(horizon: int, least: float) -> list[str]:
    return [f"It needs a horizon of at least {least:,.0f}, not {horizon:,}."] if horizon < least else []


def check_tracking_parameters(alpha: float, beta_scale: float, beta_power: float) -> None:
    """Refuse parameters of Algorithm 1 that Theorem 6 does not cover."""
    between(alpha, "alpha", low=2)
    between(beta_power, "beta_power", high=1)
    if between(beta_scale, "beta_scale") > 0.5:
        raise InputError(f"beta_scale is {beta_scale}. Give a number above 0 and at most 0.5.")
