"""Storage of the current episode, for methods that learn when it ends."""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    create_index_array,
    saved_as,
)
from snaketd.algorithms.common.update_log import log_reward, log_terminal
from snaketd.array_types import BoolArray, FloatArray, IntArray


@saved_as(
    "length",
    "state",
    "action",
    "reward",
    "probability",
    "target",
    "first",
    "seen",
    "mean_ratio",
    "first_only",
    "weighted",
)
class EpisodeBuffer(NamedTuple):
    """The steps of the current episode. Arrays are indexed by step unless noted."""

    length: IntArray
    state: IntArray
    action: IntArray
    reward: FloatArray
    behavior_probability: FloatArray
    target: FloatArray
    is_first_visit: BoolArray  # to the step's state-action pair
    is_pair_visited: BoolArray  # [state, action]
    mean_ratio: FloatArray  # [state, action]: the book's C, divided by the number of returns
    first_visit_only: bool  # only a pair's first visit in an episode is updated
    uses_weighted_sampling: bool  # importance sampling is weighted, not ordinary

    @staticmethod
    def create(context: MemoryContext) -> EpisodeBuffer:
        capacity, settings = context.capacity, context.settings
        return EpisodeBuffer(
            length=create_count_array(1),
            state=create_index_array(capacity),
            action=create_index_array(capacity),
            reward=np.zeros(capacity),
            behavior_probability=np.zeros(capacity),
            target=np.zeros(capacity),
            is_first_visit=np.zeros(capacity, dtype=bool),
            is_pair_visited=np.zeros(context.table_shape, dtype=bool),
            mean_ratio=np.zeros(context.table_shape),
            first_visit_only=settings.get_value("visits") == "first",
            uses_weighted_sampling=settings.get_value("sampling") == "weighted",
        )

    def is_valid(self, context: MemoryContext) -> bool:
        is_length_valid = int(self.length[0]) == context.episode_step <= context.capacity
        return is_length_valid and context.are_pairs_in_range(self.state, self.action)

    def reset_episode(self) -> None:
        self.length[0], self.is_pair_visited[:] = 0, False


@jitable
def append_transition(episode: EpisodeBuffer, transition: Transition) -> int:
    """Store `transition`. Return the episode's length if it has ended, and otherwise 0."""
    t: int = episode.length[0]
    episode.state[t], episode.action[t] = transition.state, transition.action
    episode.reward[t] = transition.reward
    episode.is_first_visit[t] = not episode.is_pair_visited[transition.state, transition.action]
    episode.is_pair_visited[transition.state, transition.action] = True
    episode.length[0] = t + 1
    if not (transition.terminated or transition.truncated):
        return 0
    episode.length[0] = 0
    for step_index in range(t + 1):
        episode.is_pair_visited[episode.state[step_index], episode.action[step_index]] = False
    return t + 1


@jitable
def compute_returns(agent: Agent, episode: EpisodeBuffer, episode_length: int) -> None:
    """Fill `episode.target` backward with the return from each step: G = r + γ G'."""
    discounted_return = 0.0
    log_terminal(agent)
    for t in range(episode_length - 1, -1, -1):
        discounted_return = episode.reward[t] + agent.hyperparameters.gamma * discounted_return
        episode.target[t] = discounted_return
        log_reward(agent, episode.reward[t])
