"""Statistics of a world, from which default hyperparameters are derived."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snaketd.solvers.termination import find_zero_reward_loop_pairs, get_valid_pairs
from snaketd.worlds.graph import compute_distances
from snaketd.worlds.world import World

MIN_DEPTH = 10
DISCOUNT_HORIZON_MULTIPLE = 10  # after this many times 1/(1-γ) steps, the discount is below 0.005%


class WorldStatistics(NamedTuple):
    """The size, depth and reward scale of a world, estimated without solving it."""

    state_count: int  # of non-terminal states
    pair_count: int  # of state-action pairs
    is_continuing: bool
    depth: int  # steps from the start to the farthest state; if continuing, at least 1/(1-γ)
    random_episode_length: float  # under a random policy; if continuing, until γ^t is negligible
    effective_horizon: float  # random_episode_length, but at most 1/(1-γ)
    max_return: float  # an approximate upper bound
    reward_scale: float  # the approximate cost of one suboptimal action
    return_scale: float  # the largest terminal reward, or ten times the largest other reward
    mean_step_cost: float  # over non-terminal outcomes; 0 if their mean reward is positive
    has_hazards: bool  # the terminal rewards, or the other rewards, are not all equal
    has_zero_reward_loop: bool  # a policy can loop at no cost, and some return is positive
    has_noop_action: bool  # the world is stochastic, and each state has an action with no effect
    is_nonstationary: bool  # the world changes during training


@lru_cache(maxsize=8)
def compute_world_statistics(world: World, gamma: float) -> WorldStatistics:
    pair_mask, table = get_valid_pairs(world), world.table
    sources, targets = world.find_edges(pair_mask)
    start_distances = compute_distances(world.start_probability > 0, sources, targets)
    depth = max(MIN_DEPTH, int(start_distances.max()) + 1)

    can_terminate = np.asarray((pair_mask & (world.termination_probability > 0)).any(axis=1))
    terminal_distance = max(1, compute_distances(can_terminate, targets, sources).max() + 1)
    exit_count = max(1.0, world.termination_probability[pair_mask].sum())
    episode_length = float(pair_mask.sum() * terminal_distance / exit_count)
    if world.is_continuing and gamma < 1:
        depth = max(depth, round(1 / (1 - gamma)))
        episode_length = float(DISCOUNT_HORIZON_MULTIPLE * depth)
    horizon = min(episode_length, 1 / (1 - gamma)) if gamma < 1 else episode_length

    terminal_rewards = table.reward[world.possible_outcome_mask & table.terminated]
    step_rewards = table.reward[world.possible_outcome_mask & ~table.terminated]
    max_step_reward = float(step_rewards.max()) if len(step_rewards) else 0.0
    max_step_total = max(0.0, max_step_reward) * (horizon if gamma < 1 else depth)
    max_return = float(terminal_rewards.max(initial=0)) + max_step_total
    reward_range = float(np.ptp([0, *world.distinct_rewards]))
    return_scale = float(np.abs(np.append(terminal_rewards, 10 * step_rewards)).max(initial=0))
    has_positive_episode = max_return > 0 and not world.is_continuing

    return WorldStatistics(
        state_count=int(world.decision_state_mask.sum()),
        pair_count=int(pair_mask.sum()),
        is_continuing=world.is_continuing,
        depth=depth,
        random_episode_length=episode_length,
        effective_horizon=float(horizon),
        max_return=max_return,
        reward_scale=-max_step_reward if max_step_reward < 0 else reward_range / 20 or 1.0,
        return_scale=return_scale or 1.0,
        mean_step_cost=max(0.0, -float(step_rewards.sum())) / max(1, len(step_rewards)),
        has_hazards=len(np.unique(terminal_rewards)) > 1 or len(np.unique(step_rewards)) > 1,
        has_zero_reward_loop=has_positive_episode
        and bool(find_zero_reward_loop_pairs(world).any()),
        has_noop_action=_has_noop_action(world),
        is_nonstationary=bool(world.scheduled_changes),
    )


def _has_noop_action(world: World) -> bool:
    table = world.table
    is_self_loop = table.next_state == np.arange(world.n_states)[:, None, None]
    is_noop_outcome = (is_self_loop & ~table.terminated & (table.reward == 0)) | (
        table.probability == 0
    )
    state_has_noop = (is_noop_outcome.all(axis=2) & world.action_mask).any(axis=1)
    is_stochastic = (world.possible_outcome_mask.sum(axis=2) > 1).any()
    return bool(is_stochastic and state_has_noop[world.decision_state_mask].all())
