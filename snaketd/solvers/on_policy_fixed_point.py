"""The values to which on-policy control converges under constant exploration.

At such a fixed point, Q is the action-value function of the exploring policy derived from Q.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import (
    compute_expected_q,
    create_boltzmann_policy,
    create_epsilon_greedy_policy,
    find_greedy_actions,
)
from snaketd.solvers.policy_evaluation import (
    MarkovChain,
    compute_action_values,
    compute_start_value,
)
from snaketd.worlds.world import World

MAX_ITERATION_COUNT = 200
CONVERGENCE_TOLERANCE = 1e-9  # relative to each value's magnitude
STATES_PER_SWEEP = 400  # a linear solve costs about n_states / STATES_PER_SWEEP sweeps


class FixedPoint(NamedTuple):
    """The action values and start value at a fixed point, or at the last iteration."""

    q: FloatArray
    start_value: float
    has_converged: bool


def compute_epsilon_greedy_fixed_point(world: World, gamma: float, epsilon: float) -> FixedPoint:
    """Return the values of the best ε-greedy policy, to which SARSA with constant ε converges."""
    if epsilon < 1e-12:
        optimum = solve_optimal(world, gamma)
        return FixedPoint(
            np.where(world.action_mask, optimum.q, -np.inf), optimum.start_value, True
        )

    def create_policy(q: FloatArray) -> FloatArray:
        return create_epsilon_greedy_policy(
            find_greedy_actions(q, world.action_mask), epsilon, world.action_mask
        )

    return _iterate_to_fixed_point(world, gamma, create_policy, 1.0, MAX_ITERATION_COUNT)


def compute_boltzmann_fixed_point(world: World, gamma: float, temperature: float) -> FixedPoint:
    """Return the values of a policy that is the softmax of its own action values.

    Unlike ε-greedy, the iteration may have several fixed points or oscillate around one. A step
    size below 1 damps the oscillation.
    """

    def create_policy(q: FloatArray) -> FloatArray:
        return create_boltzmann_policy(q, temperature, world.action_mask)

    # This limits an oscillation to a few seconds.
    max_iteration_count = min(MAX_ITERATION_COUNT, 200_000 // world.n_states)
    return _iterate_to_fixed_point(world, gamma, create_policy, 0.7, max_iteration_count)


def _iterate_to_fixed_point(
    world: World,
    gamma: float,
    create_policy: Callable[[FloatArray], FloatArray],
    step_size: float,
    max_iteration_count: int,
) -> FixedPoint:
    """Run policy iteration from the optimal Q, and return the last policy's values.

    `create_policy` is the improvement step, which maps Q to an exploring policy. Each iteration is
    a linear solve, followed in a large world by some cheap sweeps, and moves the policy a fraction
    `step_size` of the way to the improved one.
    """
    policy = create_policy(np.nan_to_num(solve_optimal(world, gamma).q, neginf=-np.inf))
    for _ in range(max_iteration_count):
        values, magnitudes = MarkovChain(world, policy).compute_values_and_magnitudes(gamma)
        q = lookahead_q = compute_action_values(world, values, gamma)
        finite_mask = world.decision_state_mask & np.isfinite(values)
        improved_values = compute_expected_q(create_policy(q), q)
        residuals = np.abs(improved_values[finite_mask] - values[finite_mask])
        has_converged = bool((residuals <= CONVERGENCE_TOLERANCE * magnitudes[finite_mask]).all())
        if has_converged:
            break
        for _ in range(world.n_states // STATES_PER_SWEEP):
            lookahead_values = compute_expected_q(create_policy(lookahead_q), lookahead_q)
            lookahead_q = compute_action_values(world, lookahead_values, gamma)
        policy += step_size * (create_policy(lookahead_q) - policy)
    return FixedPoint(q, compute_start_value(world, values), has_converged)
