"""Eligibility traces (chapter 12), through which one TD error updates many table entries."""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.exploration import is_greedy
from snaketd.algorithms.common.jit import assume_nonnegative, jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    create_index_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.update_log import TRACES_CUT, log_scalar, log_value_update
from snaketd.algorithms.common.updates import get_step_size
from snaketd.array_types import BoolArray, FloatArray, IntArray

MIN_TRACE = 1e-9  # a smaller trace is set to 0


@saved_as("level", "listed", "live", "row", "column")
class EligibilityTraces(NamedTuple):
    """The trace z of each table entry.

    The nonzero entries are also listed, so the cost of a step does not grow with the table.
    """

    eligibility: FloatArray
    is_active: BoolArray
    active_count: IntArray  # entries of active_rows and active_columns in use
    active_rows: IntArray
    active_columns: IntArray

    @staticmethod
    def create(context: MemoryContext) -> EligibilityTraces:
        return EligibilityTraces.allocate(*context.table_shape)

    @staticmethod
    def allocate(row_count: int, column_count: int) -> EligibilityTraces:
        eligibility, size = np.zeros((row_count, column_count)), row_count * column_count
        return EligibilityTraces(
            eligibility,
            eligibility.astype(bool),
            create_count_array(1),
            create_index_array(size),
            create_index_array(size),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        row_count, column_count = self.eligibility.shape
        count = int(self.active_count[0])
        listed_indices = self.active_rows[:count] * column_count + self.active_columns[:count]
        return (
            is_in_range(self.active_rows, row_count)
            and is_in_range(self.active_columns, column_count)
            and count == np.count_nonzero(self.is_active)
            and set(np.flatnonzero(self.is_active)) == set(listed_indices)
        )

    def reset_episode(self) -> None:
        for array in self:
            array[...] = 0


@jitable
def increment_trace(
    traces: EligibilityTraces, row: int, column: int, amount: float, is_replacing: bool
) -> None:
    """Apply z[row, column] += amount, or z[row, column] = amount for replacing traces."""
    if not traces.is_active[row, column]:
        traces.is_active[row, column] = True
        index = assume_nonnegative(traces.active_count[0])
        traces.active_rows[index], traces.active_columns[index] = row, column
        traces.active_count[0] = index + 1
    old_trace = traces.eligibility[row, column]
    traces.eligibility[row, column] = amount if is_replacing else old_trace + amount


@jitable
def apply_td_error(
    agent: Agent,
    traces: EligibilityTraces,
    table: FloatArray,
    visit_counts: IntArray,
    td_error: float,
) -> None:
    """Apply table += α δ z."""
    for index in range(traces.active_count[0]):
        row, column = traces.active_rows[index], traces.active_columns[index]
        old_value, trace = table[row, column], traces.eligibility[row, column]
        alpha = get_step_size(agent, visit_counts[row, column])
        table[row, column] = new_value = old_value + alpha * td_error * trace
        log_value_update(agent, row, column, old_value, td_error, alpha, trace, new_value)


@jitable
def decay_traces(traces: EligibilityTraces, trace_decay: float) -> None:
    """Apply z *= trace_decay, and drop the traces that fall below MIN_TRACE."""
    active_count = 0
    for index in range(traces.active_count[0]):
        row, column = traces.active_rows[index], traces.active_columns[index]
        eligibility = traces.eligibility[row, column] * trace_decay
        if abs(eligibility) > MIN_TRACE:
            traces.eligibility[row, column] = eligibility
            traces.active_rows[active_count], traces.active_columns[active_count] = row, column
            active_count += 1
        else:
            traces.eligibility[row, column], traces.is_active[row, column] = 0.0, False
    traces.active_count[0] = active_count


@jitable
def get_trace_decay(agent: Agent, transition: Transition) -> float:
    """Return γλ, or 0 at the end of an episode, so that no trace carries into the next one."""
    if transition.terminated or transition.truncated:
        return 0.0
    return agent.hyperparameters.gamma * agent.hyperparameters.lambda_


@jitable
def get_watkins_trace_decay(agent: Agent, transition: Transition) -> float:
    """Return γλ, or 0 if the next action is exploratory and so leaves the greedy policy."""
    next_state, next_action = transition.next_state, transition.next_action
    if not transition.terminated and not is_greedy(agent, next_state, next_action):
        log_scalar(agent, TRACES_CUT, 1.0)
        return 0.0
    return get_trace_decay(agent, transition)
