"""The check, by sampling, that a Gymnasium environment's `step` agrees with its table `P`."""

import math
import random
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from snaketd.errors import InputError
from snaketd.worlds.graph import compute_distances
from snaketd.worlds.world import World

VALIDATION_STEP_COUNT = 3000
StepResult = tuple[int, float, bool]  # next state, reward, terminated


def compute_result_distribution(world: World, state: int, action: int) -> dict[StepResult, float]:
    """Return the probability of each (next state, reward, terminated) of `action` in `state`.

    Rewards are rounded to float32 and probabilities to 12 decimals, so that results can be
    compared.
    """
    probabilities: dict[StepResult, float] = defaultdict(float)
    for transition in world.get_transitions(state, action):
        result = transition.next_state, float(np.float32(transition.reward)), transition.terminated
        probabilities[result] += world.table.probability[state, action, transition.outcome_index]
    return {result: round(probability, 12) for result, probability in probabilities.items()}


def validate_env_dynamics(env: Any, world: World, env_actions: range) -> None:
    """Sample `env.step`, and raise InputError if its results are implausible under `world`.

    `env_actions` maps the world's action indices to the environment's action numbers.
    """
    for (state, action), result_counts in _sample_results(env, world, env_actions).items():
        probabilities = compute_result_distribution(world, state, action)
        sample_count = result_counts.total()
        for result, observed_count in result_counts.items():
            expected_count = sample_count * probabilities.get(result, 0)
            tolerance = 6 * math.sqrt(expected_count) + 6  # over six standard deviations
            if not expected_count or abs(observed_count - expected_count) > tolerance:
                _raise_dynamics_mismatch(
                    world,
                    f"action {env_actions[action]} in state {state} gave state {result[0]} "
                    f"and reward {result[1]:g} in {observed_count} of {sample_count} samples, "
                    f"and P gives that a probability of {expected_count / sample_count:.3g}",
                )


def _sample_results(
    env: Any, world: World, env_actions: range
) -> dict[tuple[int, int], Counter[StepResult]]:
    """Step `env`, and count the results of each (state, action) pair.

    Half of the actions are random and half head for termination, so that late states are sampled.
    """
    terminating_policy, rng = _compute_terminating_policy(world), random.Random(0)
    result_counts_by_pair: dict[tuple[int, int], Counter[StepResult]] = defaultdict(Counter)
    available_actions = [np.flatnonzero(row).tolist() for row in world.action_mask]

    def is_decision_state(state: Any) -> bool:
        return bool(0 <= state < world.n_states and world.decision_state_mask[state])

    state = env.reset(seed=0)[0]
    for _ in range(VALIDATION_STEP_COUNT):
        if not (isinstance(state, int | np.integer) and is_decision_state(state)):
            _raise_dynamics_mismatch(
                world, f"an episode is in state {state!r}, which P and its starts never reach"
            )
        if rng.random() < 0.5:
            action = terminating_policy[state]
        else:
            action = rng.choice(available_actions[state])
        next_state, reward, terminated, truncated, _ = env.step(env_actions[action])
        result = int(next_state), float(np.float32(reward)), bool(terminated)
        result_counts_by_pair[int(state), action][result] += 1
        if terminated or truncated:
            state = env.reset()[0]
        elif is_decision_state(next_state):
            state = next_state
        else:
            break  # the caller reports this result, which has probability 0
    return result_counts_by_pair


def _compute_terminating_policy(world: World) -> list[int]:
    """Return each state's action with the smallest expected distance to termination."""
    sources, targets = world.find_edges(np.ones_like(world.termination_probability, dtype=bool))
    terminating_mask = np.asarray(world.termination_probability.any(axis=1))
    distances = compute_distances(terminating_mask, targets, sources)
    next_distances = np.where(distances < 0, world.n_states, distances + 1)[world.table.next_state]
    expected_distances = np.where(
        world.action_mask, (world.continuation_probability * next_distances).sum(axis=2), np.inf
    )
    actions: list[int] = expected_distances.argmin(axis=1).tolist()
    return actions


def _raise_dynamics_mismatch(world: World, detail: str) -> None:
    raise InputError(
        f"{world.name}: its step disagrees with its table P, "
        f"so it cannot be solved exactly: {detail}"
    )
