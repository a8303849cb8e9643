"""Exact evaluation of any policy, improper ones included, over an infinite or finite horizon.

A policy is an array of action probabilities, indexed by [state, action].
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.solvers.linear_solver import MAX_DENSE_STATE_COUNT, solve_chain
from snaketd.solvers.policies import compute_expected_q
from snaketd.worlds.graph import find_reachable
from snaketd.worlds.world import World
lazy from snaketd.solvers.sparse_solver import find_reachable_sparse


class MarkovChain:
    """The Markov chain that a policy induces on a world, stored as a list of edges.

    A state whose policy row is all zeros terminates with reward 0.
    """

    def __init__(self, world: World, policy: FloatArray) -> None:
        self.world = world
        self.policy = policy * world.decision_state_mask[:, None]
        weights = self.policy[:, :, None] * world.continuation_probability
        edge_indices = np.flatnonzero(weights)
        self.edge_sources = edge_indices // weights[0].size
        self.edge_targets = world.table.next_state.ravel()[edge_indices]
        self.edge_probabilities = weights.ravel()[edge_indices]
        self.termination_probability = np.where(
            self.policy.any(axis=1), (self.policy * world.termination_probability).sum(axis=1), 1.0
        )

    @cached_property
    def can_terminate(self) -> BoolArray:
        """The mask of the states from which termination has a positive probability."""
        return self._find_ancestors(self.termination_probability > 0)

    def compute_values(self, gamma: float) -> FloatArray:
        """Return each state's expected return.

        At γ = 1 it is -∞ in the states that can enter an infinite loop with nonzero rewards.
        """
        return self.compute_values_and_magnitudes(gamma)[0]

    def compute_values_and_magnitudes(self, gamma: float) -> tuple[FloatArray, FloatArray]:
        """Return the state values, as in `compute_values`, and their magnitudes.

        A magnitude is the value with every reward taken as positive. Rounding errors scale with it.
        """
        rewards = np.stack([self.world.expected_reward, self.world.expected_abs_reward], axis=2)
        state_rewards = (self.policy[:, :, None] * rewards).sum(axis=1)
        if gamma < 1 or self.can_terminate.all():
            unknown_mask = self.world.decision_state_mask
            values, magnitudes = self._solve_values(unknown_mask, state_rewards, gamma).T
            return values, magnitudes
        zero_value_mask = ~self._find_ancestors(state_rewards[:, 1] > 0)
        negative_loop_mask = ~self._find_ancestors(zero_value_mask | self.can_terminate)
        divergent_mask = self._find_ancestors(negative_loop_mask)
        unknown_mask = ~divergent_mask & ~zero_value_mask
        values, magnitudes = self._solve_values(unknown_mask, state_rewards, gamma).T
        return np.where(divergent_mask, -np.inf, values), magnitudes

    def compute_finish_probability(self) -> float:
        """Return the probability that an episode terminates."""
        if self.can_terminate.all():
            return 1.0
        improper_mask = self._find_ancestors(~self.can_terminate)
        if not improper_mask[self.world.start_probability > 0].any():
            return 1.0
        rewards = self.termination_probability[:, None]
        finish_probabilities = self._solve_values(self.can_terminate, rewards, 1.0)[:, 0]
        return min(1.0, compute_start_value(self.world, finish_probabilities))

    def find_reachable_states(self) -> BoolArray:
        """Return the mask of the nonterminal states that the policy can reach from the start."""
        return _search_reachable(
            self.world.start_probability > 0, self.edge_sources, self.edge_targets
        )

    def _find_ancestors(self, target_mask: BoolArray) -> BoolArray:
        return _search_reachable(target_mask, self.edge_targets, self.edge_sources)

    def _solve_values(
        self, unknown_mask: BoolArray, rewards: FloatArray, gamma: float
    ) -> FloatArray:
        """Solve v = r + γ P v for each column r of `rewards`, with v = 0 outside `unknown_mask`."""
        index = np.cumsum(unknown_mask) - 1
        internal_edge_mask = unknown_mask[self.edge_sources] & unknown_mask[self.edge_targets]
        exit_probabilities = self.termination_probability + np.bincount(
            self.edge_sources[~internal_edge_mask],
            self.edge_probabilities[~internal_edge_mask],
            len(rewards),
        )
        values = np.zeros(rewards.shape)
        values[unknown_mask] = solve_chain(
            index[self.edge_sources[internal_edge_mask]],
            index[self.edge_targets[internal_edge_mask]],
            gamma * self.edge_probabilities[internal_edge_mask],
            (1 - gamma + gamma * exit_probabilities)[unknown_mask],
            rewards[unknown_mask],
        )
        return values + 0.0  # no negative zeros


def _search_reachable(
    start_mask: BoolArray, edge_sources: IntArray, edge_targets: IntArray
) -> BoolArray:
    """Return the mask of the nodes reachable from `start_mask`, using scipy for a large graph."""
    if len(start_mask) <= 2 * MAX_DENSE_STATE_COUNT:
        return find_reachable(start_mask, edge_sources, edge_targets)
    return find_reachable_sparse(start_mask, edge_sources, edge_targets)


def evaluate_policy(world: World, policy: FloatArray, gamma: float) -> FloatArray:
    """Return the exact state values of `policy`, given as probabilities by [state, action].

    At γ = 1, a state that can enter an infinite loop with nonzero rewards has the value -∞.
    """
    return MarkovChain(world, policy).compute_values(gamma)


def compute_expected_next_values(world: World, values: FloatArray) -> FloatArray:
    """Return E[V(s')] by [state, action], with V(s') = 0 after a terminating outcome."""
    neg_inf_mask = values == -np.inf
    finite_values = np.where(neg_inf_mask, 0.0, values)
    expected_values: FloatArray = np.einsum(
        "sao,sao->sa", world.continuation_probability, finite_values[world.table.next_state]
    )
    if neg_inf_mask.any():
        outcome_mask = (world.continuation_probability > 0) & neg_inf_mask[world.table.next_state]
        expected_values[outcome_mask.any(axis=2)] = -np.inf
    return expected_values


def compute_action_values(world: World, values: FloatArray, gamma: float) -> FloatArray:
    """Return Q(s,a) = E[r + γ V(s')], with -∞ for unavailable actions so that max skips them."""
    # γ = 0 is a special case because 0 × -∞ is NaN, and unreachable states may have value -∞.
    discounted_values = gamma * compute_expected_next_values(world, values) if gamma else 0.0
    q = world.expected_reward + discounted_values
    return np.where(world.action_mask, q, -np.inf) if world.has_unavailable_actions else q


def compute_start_value(world: World, values: FloatArray) -> float:
    """Return the expectation of `values` over the start distribution."""
    start_mask = world.start_probability > 0
    return float(world.start_probability[start_mask] @ values[start_mask])


class FiniteHorizonValues(NamedTuple):
    """Start values when episodes are truncated, as by Gymnasium's `TimeLimit`.

    Attributes:
        steps: The step limit.
        optimal_value: The best expected return, of a policy that may depend on the remaining steps.
        policy_value: The expected return of the evaluated policy.
    """

    steps: int
    optimal_value: float
    policy_value: float


def evaluate_within_time_limit(
    world: World, gamma: float, policy: FloatArray
) -> FiniteHorizonValues | None:
    """Return the optimal expected return and that of `policy` over `world.time_limit` steps.

    Return None if the world has no time limit.
    """
    if not world.time_limit:
        return None
    horizon = world.time_limit
    optimal_value = _run_backward_induction(world, gamma, horizon, lambda q: q.max(axis=1))
    return FiniteHorizonValues(
        horizon, optimal_value, evaluate_finite_horizon(world, gamma, policy, horizon)
    )


def evaluate_finite_horizon(world: World, gamma: float, policy: FloatArray, horizon: int) -> float:
    """Return the expected return of `policy` over the first `horizon` steps."""
    return _run_backward_induction(world, gamma, horizon, partial(compute_expected_q, policy))


def _run_backward_induction(
    world: World, gamma: float, horizon: int, reduce_actions: Callable[[FloatArray], FloatArray]
) -> float:
    """Return the start value over `horizon` steps, where `reduce_actions` maps Q to V."""
    values = np.zeros(world.n_states)
    for _ in range(horizon):
        previous_values = values
        values = reduce_actions(compute_action_values(world, values, gamma))
        if np.array_equal(previous_values, values):
            break
    return compute_start_value(world, values)
