"""Graph analysis of which actions can terminate an episode and which can loop forever.

The solvers need it at γ = 1. A "pair" is a state-action pair, and a set of pairs is a boolean mask
indexed by [state, action].
"""

from functools import lru_cache

import numpy as np

from snaketd.array_types import BoolArray, IntArray
from snaketd.solvers.policy_evaluation import compute_expected_next_values
from snaketd.worlds.graph import compute_distances
from snaketd.worlds.world import World

STOP_ACTION = -1  # a pseudo-action that ends the episode with reward 0


def get_valid_pairs(world: World) -> BoolArray:
    """Return the [state, action] mask of the available actions of reachable nonterminal states."""
    return world.decision_state_mask[:, None] & world.action_mask


def _find_closed_pairs(world: World, pair_mask: BoolArray) -> BoolArray:
    """Return the largest subset of the state-action pairs `pair_mask` that is closed.

    In a closed set, every nonterminal successor of a pair is a state that has a pair in the set.
    """
    pair_mask = pair_mask.copy()
    remaining_counts = pair_mask.sum(axis=1)
    state, action, outcome = np.nonzero(
        (world.continuation_probability > 0) & pair_mask[:, :, None]
    )
    next_states = world.table.next_state[state, action, outcome]
    queue = np.unique(next_states[remaining_counts[next_states] == 0]).tolist()
    order = np.argsort(next_states, kind="stable")
    edge_offsets = np.searchsorted(next_states[order], np.arange(world.n_states + 1)).tolist()
    for removed_state in queue:
        incoming_edges = order[edge_offsets[removed_state] : edge_offsets[removed_state + 1]]
        for pair in zip(
            state[incoming_edges].tolist(), action[incoming_edges].tolist(), strict=True
        ):
            if pair_mask[pair]:
                pair_mask[pair] = False
                remaining_counts[pair[0]] -= 1
                if not remaining_counts[pair[0]]:
                    queue.append(pair[0])
    return pair_mask


def find_nonterminating_pairs(world: World) -> BoolArray:
    """Return the [state, action] mask of the actions after which some policy never terminates."""
    return _find_closed_pairs(world, get_valid_pairs(world) & (world.termination_probability == 0))


@lru_cache(maxsize=2)
def find_zero_reward_loop_pairs(world: World) -> BoolArray:
    """Return the [state, action] mask of the actions that can loop forever with zero reward."""
    pair_mask = (world.expected_abs_reward == 0) & (world.termination_probability == 0)
    return _find_closed_pairs(world, get_valid_pairs(world) & pair_mask)


def find_stoppable_states(world: World, gamma: float) -> BoolArray:
    """Return the mask of the states from which some policy loops forever with zero reward.

    The solvers represent such a loop by `STOP_ACTION`. The mask is all False at γ < 1, where loops
    need no special handling.
    """
    if gamma < 1:
        return np.zeros_like(world.decision_state_mask)
    return np.asarray(find_zero_reward_loop_pairs(world).any(axis=1))


def find_finite_value_pairs(world: World, gamma: float) -> BoolArray:
    """Return the [state, action] mask of the available actions whose optimal Q is not -∞."""
    if gamma < 1:
        return get_valid_pairs(world)
    return find_proper_pairs(world, find_stoppable_states(world, gamma))


def find_proper_pairs(
    world: World, stoppable_mask: BoolArray | None = None, allowed_pairs: BoolArray | None = None
) -> BoolArray:
    """Return the [state, action] mask of the actions after which some policy surely terminates.

    Reaching a state of `stoppable_mask` counts as termination. The policy is restricted to
    `allowed_pairs`, if given.
    """
    pair_mask = get_valid_pairs(world)
    if allowed_pairs is not None:
        pair_mask &= allowed_pairs
    while True:
        distances = _compute_terminal_distances(world, pair_mask, stoppable_mask)
        closed_pairs = _find_closed_pairs(world, pair_mask & (distances >= 0)[:, None])
        if (closed_pairs == pair_mask).all():
            return pair_mask
        pair_mask = closed_pairs


def _compute_terminal_distances(
    world: World, pair_mask: BoolArray, stoppable_mask: BoolArray | None
) -> IntArray:
    """Return for each state the fewest steps to a state that can terminate, or -1 if none.

    Only the state-action pairs of `pair_mask` are used. The states of `stoppable_mask` count as
    able to terminate.
    """
    terminating_mask = np.asarray((pair_mask & (world.termination_probability > 0)).any(axis=1))
    if stoppable_mask is not None:
        terminating_mask |= stoppable_mask
    edge_sources, edge_targets = world.find_edges(pair_mask)
    return compute_distances(terminating_mask, edge_targets, edge_sources)


def compute_terminating_policy(
    world: World, pair_mask: BoolArray, stoppable_mask: BoolArray | None = None
) -> IntArray:
    """Return for each state an action of `pair_mask` that can move closer to termination.

    The action is `STOP_ACTION` if there is none, and in the states of `stoppable_mask`.
    """
    distance = _compute_terminal_distances(world, pair_mask, stoppable_mask)
    remaining_steps = np.where(distance < 0, world.n_states, distance + 1).astype(float)
    next_remaining_steps = np.where(
        world.table.terminated, 0.0, remaining_steps[world.table.next_state]
    )
    closer_mask = next_remaining_steps < remaining_steps[:, None, None]
    progress_mask = pair_mask & (closer_mask & (world.table.probability > 0)).any(axis=2)
    expected_steps = compute_expected_next_values(world, remaining_steps).round(9)
    fastest_actions = np.where(progress_mask, expected_steps, np.inf).argmin(axis=1)
    stop_action_mask = ~progress_mask.any(axis=1)
    if stoppable_mask is not None:
        stop_action_mask |= stoppable_mask
    return np.where(stop_action_mask, STOP_ACTION, fastest_actions)
