"""Step sizes and maxima, shared by the update functions."""

import math

from snaketd.algorithms.common.agent import STEP_SIZE_INDEX, Agent, get_available_actions
from snaketd.algorithms.common.exploration import get_row_max
from snaketd.algorithms.common.jit import jitable


@jitable
def count_visit(agent: Agent, state: int, action: int) -> int:
    """Increment the visit count N(s,a), and return it."""
    agent.visit_counts[state, action] += 1
    visit_count: int = agent.visit_counts[state, action]
    return visit_count


@jitable
def get_step_size(agent: Agent, visit_count: int) -> float:
    """Return the current α, or K / (N + K - 1) for the schedule K/n.

    With K = 1 the estimate is the sample average of its targets.
    """
    if agent.flags.uses_visit_step_size:
        offset = agent.hyperparameters.visit_offset
        return offset / (visit_count - 1 + offset)
    return float(agent.schedule_values[STEP_SIZE_INDEX])


@jitable
def get_max_q(agent: Agent, state: int) -> float:
    """Return max Q(s,·) over the actions available in `state`."""
    if agent.flags.uses_demonstrations:
        return _get_max_demonstrated_q(agent, state)
    return get_row_max(agent, agent.q, state)


@jitable
def _get_max_demonstrated_q(agent: Agent, state: int) -> float:
    """Return max Q(s,·) over the visited actions, or over all actions if none was visited.

    An action that the demonstrator never took keeps its initial value, which must not be the max.
    """
    max_value = -math.inf
    for action in get_available_actions(agent, state):
        if agent.visit_counts[state, action] > 0 and agent.q[state, action] > max_value:
            max_value = agent.q[state, action]
    return max_value if max_value > -math.inf else get_row_max(agent, agent.q, state)
