"""Double Q-learning (section 6.7)."""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION, Agent, Transition
from snaketd.algorithms.common.exploration import select_greedy_action
from snaketd.algorithms.common.jit import get_table, jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.method import (
    OPTIMAL_VALUES,
    Algorithm,
    MethodDefaults,
    create_control_method,
)
from snaketd.algorithms.common.rng import draw_random_bits, to_bounded_int
from snaketd.algorithms.common.update_log import (
    OTHER_TABLE_TERM,
    UPDATED_TABLE,
    log_scalar,
    log_td_error,
    log_value_update,
)
from snaketd.algorithms.common.updates import count_visit, get_step_size
from snaketd.algorithms.config.defaults import DefaultsContext, get_sarsa_defaults
from snaketd.algorithms.config.options import Options
from snaketd.array_types import FloatArray, IntArray


@jitable
def update_double_q(agent: Agent, tables: DoubleQTables, transition: Transition) -> None:
    """Apply Q1(s,a) += α [r + γ Q2(s', argmax Q1) - Q1(s,a)] (Sutton and Barto, section 6.7).

    A coin flip decides which table is Q1. The agent acts on `agent.q`, the mean of the two.
    """
    state, action, reward, next_state, _, terminated, _ = transition
    table_bits, tie_break_bits = draw_random_bits(agent.rng)
    updated_table = to_bounded_int(table_bits, 2)
    other_table = 1 - updated_table
    count_visit(agent, state, action)
    tables.visit_counts[updated_table, state, action] += 1
    alpha = get_step_size(agent, tables.visit_counts[updated_table, state, action])
    old_value = tables.q[updated_table, state, action]

    greedy_action, next_value = NO_ACTION, 0.0
    if not terminated:
        q1 = get_table(tables.q, updated_table)
        greedy_action = select_greedy_action(agent, q1, next_state, tie_break_bits)
        next_value = tables.q[other_table, next_state, greedy_action]
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    tables.q[updated_table, state, action] = new_value = old_value + alpha * td_error
    agent.q[state, action] = (new_value + tables.q[other_table, state, action]) / 2

    backup = Transition(state, action, reward, next_state, greedy_action, terminated, False)
    log_scalar(agent, UPDATED_TABLE, updated_table)
    log_td_error(agent, backup, OTHER_TABLE_TERM, next_value, td_target, old_value)
    log_value_update(agent, state, action, old_value, td_error, alpha, 1.0, new_value)


@saved_as("q", "visits")
class DoubleQTables(NamedTuple):
    """The two Q-tables, each with its own visit counts."""

    q: FloatArray  # [table, state, action]
    visit_counts: IntArray

    @staticmethod
    def create(context: MemoryContext) -> DoubleQTables:
        table = context.create_table(context.settings.initial or 0.0)
        return DoubleQTables(np.array([table, table]), create_count_array(2, *context.table_shape))

    def is_valid(self, context: MemoryContext) -> bool:
        return is_in_range(self.visit_counts)

    def reset_episode(self) -> None:
        """Do nothing: the tables hold no per-episode state."""


def get_double_q_defaults(context: DefaultsContext) -> Options:
    """Return SARSA's step size, since the other table's value is also a sample, and a fixed ε."""
    return {
        **get_sarsa_defaults(context),
        "epsilon": 0.1 if context.statistics.has_hazards else 0.3,
    }


DOUBLE_Q = Algorithm(update_double_q, DoubleQTables)
DEFAULTS = MethodDefaults(get_double_q_defaults, million_steps=25)
METHODS = (create_control_method("double-q", "Double Q", DOUBLE_Q, OPTIMAL_VALUES, DEFAULTS),)
