"""n-step bootstrapping (chapter 7)."""

from ctypes import Structure, c_int64
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_index_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.method import (
    ON_POLICY_VALUES,
    Algorithm,
    Backup,
    DisplayLabels,
    MethodDefaults,
    create_control_method,
    create_prediction_method,
)
from snaketd.algorithms.common.update_log import (
    SAMPLED_TERM,
    log_next_value,
    log_q_update,
    log_reward,
)
from snaketd.algorithms.common.updates import count_visit, get_step_size
from snaketd.algorithms.config.defaults import (
    DefaultsContext,
    create_visit_schedule,
    get_prediction_step_limit,
    get_sarsa_defaults,
)
from snaketd.algorithms.config.options import Options
from snaketd.array_types import FloatArray, IntArray


@jitable
def update_n_step_sarsa(agent: Agent, buffer: NStepBuffer, transition: Transition) -> None:
    """Apply Q(s,a) += α [G - Q(s,a)] to the pair of n steps ago (Sutton and Barto, section 7.2).

    G = r + γr' + … + γ^n Q(s_n,a_n). When the episode ends, every pending pair is updated with the
    rewards that it has. On state values this is n-step TD (section 7.1).
    """
    index_mask = len(buffer.state) - 1
    oldest_step, newest_step = buffer.bounds.oldest_step, buffer.bounds.next_step
    index = newest_step & index_mask
    buffer.state[index], buffer.action[index] = transition.state, transition.action
    buffer.reward[index] = transition.reward

    _, _, _, next_state, next_action, terminated, truncated = transition
    max_pending_count = 0 if terminated or truncated else agent.hyperparameters.n - 1
    while newest_step - oldest_step >= max_pending_count:
        n_step_return = 0.0 if terminated else agent.q[next_state, next_action]
        log_next_value(agent, transition, SAMPLED_TERM, n_step_return)
        for t in range(newest_step, oldest_step - 1, -1):
            reward = buffer.reward[t & index_mask]
            n_step_return = reward + agent.hyperparameters.gamma * n_step_return
            log_reward(agent, reward)

        index = oldest_step & index_mask
        state, action = buffer.state[index], buffer.action[index]
        visit_count = count_visit(agent, state, action)
        alpha = get_step_size(agent, visit_count)
        old_value = agent.q[state, action]
        error = n_step_return - old_value
        agent.q[state, action] = old_value + alpha * error

        log_q_update(agent, state, action, n_step_return, old_value, alpha)
        oldest_step += 1
    buffer.bounds.oldest_step, buffer.bounds.next_step = oldest_step, newest_step + 1


class BufferBounds(Structure):
    """The step numbers of the oldest pending step and of the next step."""

    _fields_ = [("oldest_step", c_int64), ("next_step", c_int64)]


@saved_as("span", "state", "action", "reward")
class NStepBuffer(NamedTuple):
    """The steps whose update is pending, in a ring buffer whose size is a power of two."""

    bounds: BufferBounds
    state: IntArray
    action: IntArray
    reward: FloatArray

    @staticmethod
    def create(context: MemoryContext) -> NStepBuffer:
        capacity = 1 << (context.settings.n or 1).bit_length()
        return NStepBuffer(
            BufferBounds(),
            create_index_array(capacity),
            create_index_array(capacity),
            np.zeros(capacity),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        return (
            is_in_range([self.bounds.oldest_step, self.bounds.next_step])
            and is_in_range(
                self.bounds.next_step - self.bounds.oldest_step, context.settings.n or 1
            )
            and context.are_pairs_in_range(self.state, self.action)
        )

    def reset_episode(self) -> None:
        self.bounds.oldest_step = self.bounds.next_step = 0


def get_control_defaults(context: DefaultsContext) -> Options:
    return get_sarsa_defaults(context, hazard_alphas=(0.03, 0.002))


def get_prediction_defaults(context: DefaultsContext) -> Options:
    alpha = create_visit_schedule(context.averaging_horizon)
    return {**get_prediction_step_limit(context), "alpha": alpha}


N_STEP = Algorithm(
    update_n_step_sarsa,
    NStepBuffer,
    needs_next_action=True,
    backup=Backup("n steps", SAMPLED_TERM),
    labels=DisplayLabels(pending_text="until {n} rewards are known"),
)
METHODS = (
    create_control_method(
        "n-step-sarsa",
        "n-step SARSA",
        N_STEP,
        ON_POLICY_VALUES,
        MethodDefaults(get_control_defaults, million_steps=25),
        options=("n",),
        option_minimums={"n": 1},
    ),
    create_prediction_method(
        "n-step-td",
        "n-step TD",
        N_STEP,
        MethodDefaults(get_prediction_defaults, million_steps=75),
        options=("n",),
        option_minimums={"n": 1},
    ),
)
