"""Actor-critic with eligibility traces (section 13.6)."""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, Transition, get_available_actions
from snaketd.algorithms.common.eligibility_traces import (
    EligibilityTraces,
    apply_td_error,
    decay_traces,
    get_trace_decay,
    increment_trace,
)
from snaketd.algorithms.common.exploration import compute_boltzmann_weights
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import MemoryContext, create_count_array, saved_as
from snaketd.algorithms.common.method import (
    POLICY_VALUES,
    Algorithm,
    MethodDefaults,
    create_control_method,
)
from snaketd.algorithms.common.update_log import (
    ACTOR_UPDATE,
    SAMPLED_TERM,
    log_scalar,
    log_td_error,
    log_value_update,
)
from snaketd.algorithms.common.updates import count_visit
from snaketd.algorithms.config.defaults import DefaultsContext, create_decay, round_significant
from snaketd.algorithms.config.options import Option, Options, create_float_parser
from snaketd.array_types import FloatArray, IntArray


@jitable
def update_actor_critic(agent: Agent, memory: ActorCriticMemory, transition: Transition) -> None:
    """Apply V += α δ z and h += α' δ z', with δ = r + γ V(s') - V(s) (Sutton and Barto, 13.6).

    The actor's preferences h are `agent.q`, and its trace z' accumulates ∇log π. Each action is
    thereby credited with Σ (γλ)^k δ over the following steps, which is the generalized advantage
    estimate (Schulman and others, 2016).
    """
    state, action, reward, next_state, _, terminated, _ = transition
    count_visit(agent, state, action)
    memory.visit_counts[state, 0] += 1
    old_value = memory.values[state, 0]

    next_value = 0.0 if terminated else memory.values[next_state, 0]
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    log_td_error(agent, transition, SAMPLED_TERM, next_value, td_target, old_value)

    increment_trace(memory.traces, state, 0, 1.0, False)
    apply_td_error(agent, memory.traces, memory.values, memory.visit_counts, td_error)  # V += α δ z
    decay_traces(memory.traces, get_trace_decay(agent, transition))

    update_actor(agent, memory, state, action, td_error)
    decay_traces(memory.actor_traces, get_trace_decay(agent, transition))


@jitable
def update_actor(
    agent: Agent, memory: ActorCriticMemory, state: int, selected_action: int, td_error: float
) -> None:
    """Apply z' += ∇log π(a|s), then h += α' δ z'."""
    traces, alpha = memory.actor_traces, memory.actor_alpha
    weight_sum = compute_boltzmann_weights(agent, state)
    for action in get_available_actions(agent, state):
        probability = agent.action_weights[action] / weight_sum
        log_policy_gradient = (action == selected_action) - probability
        increment_trace(traces, state, action, log_policy_gradient, False)

    log_scalar(agent, ACTOR_UPDATE, 1.0)
    for index in range(traces.active_count[0]):
        row, column = traces.active_rows[index], traces.active_columns[index]
        old_value, trace = agent.q[row, column], traces.eligibility[row, column]
        agent.q[row, column] = new_value = old_value + alpha * td_error * trace
        log_value_update(agent, row, column, old_value, td_error, alpha, trace, new_value)


@saved_as("values", "visits", "traces", "actor_traces", "actor_alpha")
class ActorCriticMemory(NamedTuple):
    """The critic's state values, and the eligibility traces of critic and actor."""

    values: FloatArray  # [state, 1]
    visit_counts: IntArray
    traces: EligibilityTraces
    actor_traces: EligibilityTraces
    actor_alpha: float

    @staticmethod
    def create(context: MemoryContext) -> ActorCriticMemory:
        state_count, settings = context.state_count, context.settings
        return ActorCriticMemory(
            values=np.full((state_count, 1), settings.initial),
            visit_counts=create_count_array(state_count, 1),
            traces=EligibilityTraces.allocate(state_count, 1),
            actor_traces=EligibilityTraces.create(context),
            actor_alpha=settings.get_value("actor-alpha"),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        return self.traces.is_valid(context) and self.actor_traces.is_valid(context)

    def reset_episode(self) -> None:
        self.traces.reset_episode()
        self.actor_traces.reset_episode()


def get_state_values(memory: ActorCriticMemory) -> FloatArray:
    return memory.values


def get_actor_critic_defaults(context: DefaultsContext) -> Options:
    return {"alpha": create_decay(0.1, 0.01, context.step_budget / 3), "lambda": 0}


ACTOR_ALPHA = Option(
    "actor-alpha",
    "step size of the actor",
    create_float_parser(0, 1e30),
    "actor α",
    default=lambda statistics: round_significant(0.01 / statistics.reward_scale),
    is_adjustable=True,
)
METHODS = (
    create_control_method(
        "actor-critic",
        "Actor-critic",
        Algorithm(update_actor_critic, ActorCriticMemory, critic_values_fn=get_state_values),
        POLICY_VALUES,
        MethodDefaults(get_actor_critic_defaults, million_steps=10),
        options=(ACTOR_ALPHA, "lambda"),
    ),
)
