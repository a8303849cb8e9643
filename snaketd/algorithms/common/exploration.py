"""Action selection: greedy, ε-greedy and Boltzmann."""

import math

from snaketd.algorithms.common.agent import (
    EXPLORATION_INDEX,
    Agent,
    get_available_actions,
    sample_uniform_action,
)
from snaketd.algorithms.common.jit import assume_nonnegative, compute_threshold_mask, jitable
from snaketd.algorithms.common.rng import draw_random_bits, to_bounded_int, to_unit_float
from snaketd.array_types import FloatArray


@jitable
def select_action(agent: Agent, state: int) -> int:
    """Sample an action from the behavior policy, which is ε-greedy or Boltzmann."""
    exploration_bits, action_bits = draw_random_bits(agent.rng)
    if agent.flags.uses_boltzmann:
        threshold = to_unit_float(action_bits) * compute_boltzmann_weights(agent, state)
        return sample_weighted_action(agent, state, threshold)
    should_explore = to_unit_float(exploration_bits) < agent.schedule_values[EXPLORATION_INDEX]
    if agent.flags.is_interleaved:
        return look_up_epsilon_greedy_action(agent, state, should_explore, action_bits)
    if should_explore:
        return sample_uniform_action(agent, state, action_bits)
    return select_greedy_action(agent, agent.q, state, action_bits)


@jitable
def select_greedy_action(agent: Agent, table: FloatArray, row: int, random_bits: int) -> int:
    """Return an action with the largest value. `random_bits` break ties uniformly."""
    max_value, actions = get_row_max(agent, table, row), get_available_actions(agent, row)
    tie_count = count_at_least(agent, table, row, max_value)
    if tie_count == 1:  # the usual case, which does not depend on random_bits
        for action in actions[:-1]:
            if table[row, action] >= max_value:
                return action
        return actions[-1]
    tie_index, seen_tie_count, index = to_bounded_int(random_bits, tie_count), 0, 0
    for action in actions[:-1]:
        seen_tie_count += table[row, action] >= max_value
        index += seen_tie_count <= tie_index
    return actions[index]


@jitable
def get_row_max(agent: Agent, table: FloatArray, row: int) -> float:
    """Return the maximum of `table[row]` over the actions available in state `row`."""
    actions = get_available_actions(agent, row)
    max_value: float = table[row, actions[0]]
    for action in actions:
        value = table[row, action]
        max_value = value if value > max_value else max_value
    return max_value


@jitable
def count_at_least(agent: Agent, table: FloatArray, row: int, threshold: float) -> int:
    """Count the available actions whose entry in `table[row]` is at least `threshold`."""
    count = 0
    for action in get_available_actions(agent, row):
        count += table[row, action] >= threshold
    return count


@jitable
def is_greedy(agent: Agent, state: int, action: int) -> bool:
    return bool(agent.q[state, action] >= get_row_max(agent, agent.q, state))


@jitable
def get_greedy_probability(agent: Agent, state: int, action: int) -> float:
    """Return π(a|s) for the greedy policy, which is uniform over tied best actions."""
    max_value = get_row_max(agent, agent.q, state)
    tie_count = count_at_least(agent, agent.q, state, max_value)
    return 1 / tie_count if agent.q[state, action] >= max_value else 0.0


@jitable
def compute_boltzmann_weights(agent: Agent, state: int) -> float:
    """Fill `agent.action_weights` with exp((Q - max Q) / T), and return their sum."""
    max_value, weight_sum = get_row_max(agent, agent.q, state), 0.0
    inverse_temperature = 1 / agent.schedule_values[EXPLORATION_INDEX]
    for action in get_available_actions(agent, state):
        logit = (agent.q[state, action] - max_value) * inverse_temperature
        agent.action_weights[action] = weight = math.exp(logit) if logit < 0 else 1.0
        weight_sum += weight
    return weight_sum


@jitable
def sample_weighted_action(agent: Agent, state: int, threshold: float) -> int:
    """Return the first action at which the cumulative `action_weights` exceed `threshold`."""
    actions, index = get_available_actions(agent, state), 0
    for action in actions[:-1]:
        threshold -= agent.action_weights[action]
        index += threshold >= 0
    return actions[index]


@jitable
def look_up_epsilon_greedy_action(
    agent: Agent, state: int, should_explore: bool, random_bits: int
) -> int:
    """Return the ε-greedy action of `select_action` by table lookup, which has no branch."""
    max_value, action_count = get_row_max(agent, agent.q, state), agent.flags.unrolled_action_count
    greedy_mask = assume_nonnegative(
        compute_threshold_mask(agent.q, state, action_count, max_value)
    )
    table = agent.available_actions.epsilon_greedy_table
    slot = assume_nonnegative(to_bounded_int(random_bits, table.shape[2]))
    return int(table[assume_nonnegative(should_explore), greedy_mask, slot])


@jitable
def get_behavior_probability(agent: Agent, state: int, action: int) -> float:
    """Return b(a|s), the probability that `select_action` returns `action`."""
    if agent.flags.uses_boltzmann:
        weight_sum = compute_boltzmann_weights(agent, state)
        return float(agent.action_weights[action] / weight_sum)
    epsilon: float = agent.schedule_values[EXPLORATION_INDEX]
    exploration_probability = epsilon / len(get_available_actions(agent, state))
    return exploration_probability + (1 - epsilon) * get_greedy_probability(agent, state, action)


@jitable
def compute_expected_q(agent: Agent, state: int) -> float:
    """Return Σ π(a|s) Q(s,a), where π is the behavior policy."""
    value_sum = 0.0
    if agent.flags.uses_boltzmann:
        weight_sum = compute_boltzmann_weights(agent, state)
        for action in get_available_actions(agent, state):
            value_sum += agent.action_weights[action] * agent.q[state, action]
        return value_sum / weight_sum
    for action in get_available_actions(agent, state):
        value_sum += agent.q[state, action]
    epsilon: float = agent.schedule_values[EXPLORATION_INDEX]
    mean_value = value_sum / len(get_available_actions(agent, state))
    return epsilon * mean_value + (1 - epsilon) * get_row_max(agent, agent.q, state)
