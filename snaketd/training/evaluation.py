"""Comparison of an agent's estimates with the exact values."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.method import ON_POLICY_VALUES, OPTIMAL_VALUES, PLANNER
from snaketd.algorithms.config.fixed_policy import get_policy_probabilities
from snaketd.algorithms.config.settings import Settings, get_schedules
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.concurrency import synchronized_lru_cache
from snaketd.solvers.on_policy_fixed_point import (
    compute_boltzmann_fixed_point,
    compute_epsilon_greedy_fixed_point,
)
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_boltzmann_policy, create_deterministic_policy
from snaketd.solvers.policy_evaluation import MarkovChain, compute_start_value, evaluate_policy
from snaketd.training.initialization import get_fixed_policy
from snaketd.worlds.world import World


class TrueValues(NamedTuple):
    """The exact values that a method's estimates should converge to."""

    name: str  # a description for users
    table: FloatArray  # shaped like the estimates
    start_value: float
    has_converged: bool = True  # False if the fixed-point solver gave only an approximation


class PolicyValue(NamedTuple):
    """A policy's expected return from the start, and its probability of terminating."""

    value: float
    finish_probability: float


def compute_true_values(
    world: World, settings: Settings, exploration_rate: float, q: FloatArray
) -> TrueValues:
    """Return the values that the method in `settings` should converge to.

    `exploration_rate` is the current ε or temperature. `q` is the current table, which is read
    only for a policy-gradient method, whose action preferences define the policy to evaluate.
    """
    if settings.method.is_actor:
        policy = create_boltzmann_policy(np.nan_to_num(q), 1.0, world.action_mask)
        values = evaluate_policy(world, policy, settings.effective_gamma)
        return TrueValues(
            "V of the actor's own policy", values[:, None], compute_start_value(world, values)
        )
    if settings.method.convergence_target == OPTIMAL_VALUES:
        solution = solve_optimal(world, settings.effective_gamma)
        name = "q*, the optimal values"
        if settings.effective_gamma < settings.gamma:
            name += f" at γ {settings.effective_gamma:g}"
        return TrueValues(name, solution.q, solution.start_value)
    if settings.method.convergence_target == ON_POLICY_VALUES:
        if not get_schedules(settings)[0].is_constant:
            # Round a decaying value, so that the fixed point is not solved again at every step.
            exploration_rate = float(f"{exploration_rate:.{2 if world.is_small else 1}g}")
        return _compute_on_policy_values(
            world, settings.effective_gamma, exploration_rate, settings.epsilon is None
        )
    return _compute_fixed_policy_values(world, settings)


@synchronized_lru_cache(32)
def _compute_on_policy_values(
    world: World, gamma: float, exploration_rate: float, uses_boltzmann: bool
) -> TrueValues:
    symbol = "T" if uses_boltzmann else "ε"
    solve_fixed_point = (
        compute_boltzmann_fixed_point if uses_boltzmann else compute_epsilon_greedy_fixed_point
    )
    name = f"the values while exploring at {symbol}={exploration_rate:g}"
    return TrueValues(name, *solve_fixed_point(world, gamma, exploration_rate))


@synchronized_lru_cache(4)
def _compute_fixed_policy_values(world: World, settings: Settings) -> TrueValues:
    policy = get_fixed_policy(world, settings)
    assert policy is not None
    values = evaluate_policy(world, policy, settings.gamma)
    return TrueValues(
        f"V of the {settings.policy} policy", values[:, None], compute_start_value(world, values)
    )


def get_error_mask(world: World, settings: Settings, true_values: TrueValues) -> BoolArray:
    """Return a mask of the table entries that count in the RMS error.

    They have a finite true value and belong to a decision state. For an agent that follows a fixed
    policy other than "random", that policy must also reach the state.
    """
    reachable_mask = world.decision_state_mask
    if settings.policy not in (None, "random") and settings.method.category != PLANNER:
        reachable_mask = _get_reachable_mask(world, settings)
    return np.isfinite(true_values.table) & reachable_mask[:, None]


@lru_cache(maxsize=4)
def _get_reachable_mask(world: World, settings: Settings) -> BoolArray:
    return MarkovChain(
        world, get_policy_probabilities(world, settings.gamma, settings.get_value("policy"))
    ).find_reachable_states()


def compute_rms_error(
    world: World, settings: Settings, estimates: FloatArray, true_values: TrueValues
) -> FloatArray:
    """Return the RMS error of each [state, action] table in `estimates` against `true_values`.

    Only the entries in `get_error_mask` count.
    """
    error_mask = get_error_mask(world, settings, true_values)
    with np.errstate(over="ignore", invalid="ignore"):
        errors = estimates[..., error_mask] - true_values.table[error_mask]
        return np.asarray(np.sqrt((errors * errors).sum(axis=-1) / np.float64(error_mask.sum())))


def get_greedy_actions(world: World, q: FloatArray) -> IntArray:
    """Return each state's greedy action, the lowest among ties, or -1 for a non-decision state."""
    return np.where(world.decision_state_mask, q.argmax(axis=-1), -1)


def evaluate_deterministic_policy(world: World, actions: IntArray, gamma: float) -> PolicyValue:
    """Return the exact value of the policy that takes `actions[state]` in each state."""
    chain = MarkovChain(world, create_deterministic_policy(world, actions))
    return PolicyValue(
        compute_start_value(world, chain.compute_values(gamma)), chain.compute_finish_probability()
    )


def has_diverged(
    world: World, settings: Settings, estimates: FloatArray, step_count: int
) -> BoolArray:
    """Return, for each table in `estimates`, whether a value is NaN or far beyond any return."""
    horizon = 1000 + (step_count if settings.gamma == 1 else 1 / (1 - settings.gamma))
    max_reward_magnitude = max(-world.distinct_rewards[0], world.distinct_rewards[-1])
    limit = 1000 * (abs(settings.initial or 0) + max_reward_magnitude * horizon)
    algorithm = settings.method.algorithm and settings.algorithm
    if settings.method.user_agent or (algorithm and algorithm.has_unbounded_variance):
        limit = 1e150  # initial values or variance can be arbitrarily large
    if world.has_unavailable_actions and estimates.shape[-1] > 1:
        estimates = np.where(world.action_mask, estimates, 0.0)
    return np.asarray(~(np.abs(estimates).max(axis=(-2, -1)) <= limit))


def compute_divergence_threshold(world: World, settings: Settings, step_count: int) -> float:
    """Return the RMS error above which a prediction run is reported as diverged.

    The limit is ten times the sum of the initial value's magnitude and a bound on any return within
    `step_count` steps. It is infinite for a control method or a user's agent.
    """
    if settings.method.user_agent or not settings.method.is_prediction:
        return np.inf
    reward_magnitudes = np.where(world.possible_outcome_mask, np.abs(world.table.reward), 0.0)
    horizon = max(step_count, 1000) if settings.gamma == 1 else 1 / (1 - settings.gamma)
    max_return = (
        reward_magnitudes.max()
        + reward_magnitudes[~world.table.terminated].max(initial=0) * horizon
    )
    return float(10 * (abs(settings.initial or 0) + max_return))


def format_divergence_message(settings: Settings) -> str:
    """Return a message that suggests the changes to `settings` that may prevent divergence."""
    suggestions = [
        f"use {option.stable_choice} {option.name}"
        for option, value in settings.get_active_options()
        if option.stable_choice not in ("", value)
    ]
    suggestions += ["lower alpha", "lower lambda"] if settings.lambda_ else ["lower alpha"]
    return f"the values are diverging; {', or '.join(suggestions)}"
