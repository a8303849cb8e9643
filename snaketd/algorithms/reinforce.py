"""REINFORCE (section 13.3), and REINFORCE with a baseline (section 13.4)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.actor_critic import ACTOR_ALPHA
from snaketd.algorithms.common.agent import Agent, Transition, get_available_actions
from snaketd.algorithms.common.episode_buffer import (
    EpisodeBuffer,
    append_transition,
    compute_returns,
)
from snaketd.algorithms.common.exploration import compute_boltzmann_weights
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.method import (
    POLICY_VALUES,
    Algorithm,
    DisplayLabels,
    MethodDefaults,
    Variant,
    create_control_method,
)
from snaketd.algorithms.common.update_log import (
    ACTOR_UPDATE,
    log_error,
    log_scalar,
    log_value_update,
)
from snaketd.algorithms.common.updates import count_visit, get_step_size
from snaketd.algorithms.config.defaults import DefaultsContext, round_significant
from snaketd.algorithms.config.options import OFF, ON, Options, create_boolean_option
from snaketd.algorithms.monte_carlo import RETURN_FORMULA
from snaketd.array_types import FloatArray, IntArray


@jitable
def update_reinforce(agent: Agent, memory: ReinforceMemory, transition: Transition) -> None:
    """Apply h += α' [G - V(s)] ∇log π when the episode ends (Sutton and Barto, section 13.4).

    The preferences h are `agent.q`. Without a baseline the update is h += α' G ∇log π (13.3).
    """
    episode = memory.episode
    episode_length = append_transition(episode, transition)
    if episode_length == 0:
        return
    compute_returns(agent, episode, episode_length)
    for t in range(episode_length):
        state, action = episode.state[t], episode.action[t]
        advantage = update_baseline(agent, memory, state, action, episode.target[t])
        if memory.uses_baseline:
            episode.target[t] = advantage

    log_scalar(agent, ACTOR_UPDATE, 1.0)
    for t in range(episode_length):
        state, action = episode.state[t], episode.action[t]
        apply_policy_gradient(agent, state, action, episode.target[t], memory.actor_alpha)


@jitable
def update_baseline(
    agent: Agent, memory: ReinforceMemory, state: int, action: int, discounted_return: float
) -> float:
    """Apply V(s) += α [G - V(s)], and return the error G - V(s)."""
    memory.visit_counts[state] += 1
    alpha = get_step_size(agent, memory.visit_counts[state])
    old_value: float = memory.values[state, 0]

    error = discounted_return - old_value
    memory.values[state, 0] = new_value = old_value + alpha * error

    log_error(agent, state, action, discounted_return, old_value)
    log_value_update(agent, state, 0, old_value, error, alpha, 1.0, new_value)
    return error


@jitable
def apply_policy_gradient(
    agent: Agent, state: int, selected_action: int, advantage: float, alpha: float
) -> None:
    """Apply h(s,·) += α × advantage × ∇log π(a|s), for the softmax policy π."""
    count_visit(agent, state, selected_action)
    weight_sum = compute_boltzmann_weights(agent, state)
    for action in get_available_actions(agent, state):
        probability = agent.action_weights[action] / weight_sum
        gradient = (action == selected_action) - probability
        old_value = agent.q[state, action]
        agent.q[state, action] = new_value = old_value + alpha * advantage * gradient
        log_value_update(agent, state, action, old_value, advantage, alpha, gradient, new_value)


@saved_as("episode", "values", "visits", "subtracted", "actor_alpha")
class ReinforceMemory(NamedTuple):
    """The current episode, and the baseline V(s)."""

    episode: EpisodeBuffer
    values: FloatArray  # [state, 1]
    visit_counts: IntArray
    uses_baseline: bool  # if False, the values are learned only for display
    actor_alpha: float

    @property
    def length(self) -> IntArray:
        return self.episode.length

    @staticmethod
    def create(context: MemoryContext) -> ReinforceMemory:
        settings = context.settings
        return ReinforceMemory(
            episode=EpisodeBuffer.create(context),
            values=np.full((context.state_count, 1), settings.initial),
            visit_counts=create_count_array(context.state_count),
            uses_baseline=settings.get_value("baseline") == ON,
            actor_alpha=settings.get_value("actor-alpha"),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        return self.episode.is_valid(context) and is_in_range(self.visit_counts)

    def reset_episode(self) -> None:
        self.episode.reset_episode()


def get_baseline_values(memory: ReinforceMemory) -> FloatArray:
    return memory.values


def get_reinforce_defaults(context: DefaultsContext) -> Options:
    """Return an actor step size that is inversely proportional to the size of the first returns.

    Where steps have a cost, those returns are sums over the long episodes of a random policy.
    """
    statistics = context.statistics
    random_policy_cost = statistics.mean_step_cost * statistics.effective_horizon / 2
    actor_alpha = round_significant(0.01 / max(statistics.return_scale, random_policy_cost))
    return {"alpha": 0.01, "initial": 0, "actor-alpha": actor_alpha}


BASELINE = create_boolean_option("baseline", "subtract a learnt V(s) from each return")._replace(
    default=ON
)
REINFORCE_WITH_BASELINE = Algorithm(
    update_reinforce,
    ReinforceMemory,
    stores_episode=True,
    critic_values_fn=get_baseline_values,
    labels=DisplayLabels(target_formula=RETURN_FORMULA),
)
REINFORCE_WITHOUT_BASELINE = replace(
    REINFORCE_WITH_BASELINE,
    labels=DisplayLabels(target_formula=RETURN_FORMULA, advantage_symbol="G"),
)
METHODS = (
    create_control_method(
        "reinforce",
        "REINFORCE",
        REINFORCE_WITH_BASELINE,
        POLICY_VALUES,
        MethodDefaults(get_reinforce_defaults, million_steps=12),
        options=(ACTOR_ALPHA, BASELINE),
        variants=(Variant("baseline", OFF, REINFORCE_WITHOUT_BASELINE),),
    ),
)
