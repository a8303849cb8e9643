"""Q-learning with experience replay (Lin, 1992)."""

from typing import NamedTuple

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    create_index_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.method import (
    OPTIMAL_VALUES,
    Algorithm,
    DisplayLabels,
    MethodDefaults,
    create_control_method,
)
from snaketd.algorithms.common.rng import draw_random_bits, to_bounded_int
from snaketd.algorithms.common.sample_model import OutcomeBuffer, load_transition, store_outcome
from snaketd.algorithms.common.update_log import MAX_TERM, log_td_update
from snaketd.algorithms.common.updates import get_max_q, get_step_size
from snaketd.algorithms.config.defaults import get_planning_defaults
from snaketd.algorithms.config.options import Option, create_int_parser
from snaketd.algorithms.td import update_q_learning
from snaketd.array_types import IntArray


@jitable
def update_q_replay(agent: Agent, buffer: ReplayBuffer, transition: Transition) -> None:
    """Apply Q-learning to `transition`, then to n transitions sampled from the replay buffer."""
    update_q_learning(agent, None, transition)

    index = buffer.insert_count[0] % len(buffer.state)
    buffer.state[index], buffer.action[index] = transition.state, transition.action
    store_outcome(buffer.outcomes, index, transition)
    buffer.insert_count[0] += 1

    for _ in range(agent.hyperparameters.n):
        stored_count = min(buffer.insert_count[0], len(buffer.state))
        index = to_bounded_int(draw_random_bits(agent.rng)[0], stored_count)
        state, action = buffer.state[index], buffer.action[index]
        replay_transition(agent, load_transition(buffer.outcomes, index, state, action))


@jitable
def replay_transition(agent: Agent, transition: Transition) -> None:
    """Apply Q(s,a) += α [r + γ max Q(s',·) - Q(s,a)] to a stored or simulated transition.

    Unlike `update_q_learning` this counts no visit, so a K/n step size does not shrink.
    """
    state, action, reward, next_state, _, terminated, _ = transition
    alpha = get_step_size(agent, max(1, agent.visit_counts[state, action]))
    old_value = agent.q[state, action]

    next_value = 0.0 if terminated else get_max_q(agent, next_state)
    td_target = reward + agent.hyperparameters.gamma * next_value
    td_error = td_target - old_value
    agent.q[state, action] = old_value + alpha * td_error

    log_td_update(agent, transition, MAX_TERM, next_value, td_target, old_value, alpha)


@saved_as("stored", "state", "action", "results")
class ReplayBuffer(NamedTuple):
    """A ring buffer of the latest transitions."""

    insert_count: IntArray
    state: IntArray
    action: IntArray
    outcomes: OutcomeBuffer

    @staticmethod
    def create(context: MemoryContext) -> ReplayBuffer:
        capacity = context.settings.get_value("memory")
        return ReplayBuffer(
            create_count_array(1),
            create_index_array(capacity),
            create_index_array(capacity),
            OutcomeBuffer.allocate(capacity),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        return (
            is_in_range(self.insert_count)
            and context.are_pairs_in_range(self.state, self.action)
            and is_in_range(self.outcomes.next_state, context.state_count)
        )

    def reset_episode(self) -> None:
        """Do nothing: the buffer holds no per-episode state."""


MEMORY = Option(
    "memory",
    "capacity of the replay buffer, in transitions",
    create_int_parser(1, 1_000_000),
    "memory",
    10_000,
    is_hidden_in_summary=True,
)
Q_REPLAY = Algorithm(
    update_q_replay,
    ReplayBuffer,
    labels=DisplayLabels(extra_updates_template="Then {updates} from the replay buffer."),
)
DEFAULTS = MethodDefaults(get_planning_defaults, million_steps=10)
METHODS = (
    create_control_method(
        "q-replay", "Q with replay", Q_REPLAY, OPTIMAL_VALUES, DEFAULTS, options=("n", MEMORY)
    ),
)
