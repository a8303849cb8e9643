"""The exact mean and standard deviation of n-step targets and λ-returns, without sampling."""

from typing import NamedTuple

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.solvers.linear_solver import solve_chain
from snaketd.solvers.policy_evaluation import MarkovChain
from snaketd.worlds.world import World


class TargetMoments(NamedTuple):
    """The first two moments of a target, indexed by [state] or by [state, action]."""

    mean: FloatArray
    mean_square: FloatArray

    @property
    def std(self) -> FloatArray:
        """The standard deviation."""
        return np.sqrt(np.maximum(self.mean_square - self.mean**2, 0.0))

    def average_over_policy(self, policy: FloatArray) -> TargetMoments:
        """Reduce [state, action] moments to [state], with the first action drawn from `policy`."""
        return TargetMoments(
            (policy * self.mean).sum(axis=1), (policy * self.mean_square).sum(axis=1)
        )


def _back_up_moments(world: World, gamma: float, next_moments: TargetMoments) -> TargetMoments:
    """Return the [state, action] moments of r + γ X(s'), given the [state] moments of X.

    X is 0 after a terminal transition.
    """
    table = world.table
    mean, mean_square = (
        np.where(table.terminated, 0.0, moment[table.next_state]) for moment in next_moments
    )
    squared_targets = table.reward**2 + 2 * gamma * table.reward * mean + gamma**2 * mean_square
    return TargetMoments(
        (table.probability * (table.reward + gamma * mean)).sum(axis=2),
        (table.probability * squared_targets).sum(axis=2),
    )


def compute_n_step_moments(
    world: World, gamma: float, policy: FloatArray, estimates: FloatArray, n: int
) -> TargetMoments:
    """Return the [state, action] moments of the n-step target that bootstraps from `estimates`."""
    moments = _back_up_moments(world, gamma, TargetMoments(estimates, estimates**2))
    for _ in range(n - 1):
        moments = _back_up_moments(world, gamma, moments.average_over_policy(policy))
    return moments


def compute_lambda_moments(
    world: World, gamma: float, policy: FloatArray, estimates: FloatArray, lambda_: float
) -> TargetMoments:
    """Return the [state, action] moments of the λ-return G = r + γ ((1 - λ) V(s') + λ G').

    V is `estimates`. At λ = 1, G is the Monte Carlo return. Unless γλ < 1, `policy` must terminate
    with probability 1.
    """
    chain = MarkovChain(world, policy)
    weighted_estimates = (1 - lambda_) * estimates
    zeros = np.zeros(len(estimates))

    def back_up_mixture(mean: FloatArray, mean_square: FloatArray) -> TargetMoments:
        mixture = TargetMoments(
            weighted_estimates + lambda_ * mean,
            weighted_estimates**2
            + 2 * lambda_ * weighted_estimates * mean
            + lambda_**2 * mean_square,
        )
        return _back_up_moments(world, gamma, mixture)

    def solve_discounted_sum(rewards: FloatArray, decay: float) -> FloatArray:
        exit_probabilities = 1 - decay + decay * chain.termination_probability
        probabilities = decay * chain.edge_probabilities
        return solve_chain(
            chain.edge_sources,
            chain.edge_targets,
            probabilities,
            exit_probabilities,
            rewards[:, None],
        )[:, 0]

    # Each moment m satisfies m(s) = b(s) + decay × E[m(s')], where b is the backup with m = 0.
    mean = solve_discounted_sum(
        back_up_mixture(zeros, zeros).average_over_policy(chain.policy).mean, gamma * lambda_
    )
    mean_square = solve_discounted_sum(
        back_up_mixture(mean, zeros).average_over_policy(chain.policy).mean_square,
        (gamma * lambda_) ** 2,
    )
    return back_up_mixture(mean, mean_square)
