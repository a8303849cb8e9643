"""Dyna-Q and Dyna-Q+ (chapter 8): Q-learning that also plans with a learned model."""

import math
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION, Agent, Transition, sample_uniform_action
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
from snaketd.algorithms.common.sample_model import (
    SampleModel,
    load_transition,
    sample_outcome_slot,
    update_model,
)
from snaketd.algorithms.common.update_log import STEPS_SINCE_VISIT, log_scalar
from snaketd.algorithms.config.defaults import get_planning_defaults, round_significant
from snaketd.algorithms.config.options import Option, create_float_parser
from snaketd.algorithms.config.world_statistics import WorldStatistics
from snaketd.algorithms.experience_replay import replay_transition
from snaketd.algorithms.td import update_q_learning
from snaketd.array_types import BoolArray, IntArray


@jitable
def update_dyna_q(agent: Agent, model: SampleModel, transition: Transition) -> None:
    """Apply Q-learning to `transition`, then to n simulated ones (Sutton and Barto, section 8.2).

    The book samples a state, then an action, and repeats the pair's last outcome. This samples a
    pair, then an outcome by its observed frequency, so that it is also right in a stochastic world.
    """
    update_q_learning(agent, None, transition)
    update_model(agent, model, transition)
    for _ in range(agent.hyperparameters.n):
        pair_bits, outcome_bits = draw_random_bits(agent.rng)
        pair_index = to_bounded_int(pair_bits, model.pair_count[0])
        state, action = model.state[pair_index], model.action[pair_index]
        slot = sample_outcome_slot(agent, model, state, action, outcome_bits)
        replay_transition(agent, load_transition(model.outcomes, slot, state, action))


@jitable
def update_dyna_q_plus(agent: Agent, memory: DynaQPlusMemory, transition: Transition) -> None:
    """Apply Dyna-Q, planning with the reward r + κ√τ (Sutton and Barto, section 8.3).

    τ is the number of real steps since the pair was last tried.
    """
    update_q_learning(agent, None, transition)
    update_model(agent, memory.model, transition)
    record_visit(memory, transition.state, transition.action)
    for _ in range(agent.hyperparameters.n):
        state_bits, action_bits = draw_random_bits(agent.rng)
        state = memory.visited_states[to_bounded_int(state_bits, memory.visited_state_count[0])]
        action = sample_uniform_action(agent, state, action_bits)
        replay_transition(agent, simulate_with_bonus(agent, memory, state, action))


@jitable
def simulate_with_bonus(
    agent: Agent, memory: DynaQPlusMemory, state: int, action: int
) -> Transition:
    """Sample a transition from the model, and add κ√τ to its reward.

    An untried action is modeled as returning to `state` with reward 0.
    """
    model = memory.model
    reward, next_state, terminated = 0.0, state, False
    if model.sample_counts[state, action] > 0:
        slot = sample_outcome_slot(agent, model, state, action, draw_random_bits(agent.rng)[0])
        reward, next_state = model.outcomes.reward[slot], model.outcomes.next_state[slot]
        terminated = model.outcomes.terminated[slot]
    steps_since_visit = memory.time_step[0] - memory.last_visit_step[state, action]
    reward += memory.kappa * math.sqrt(steps_since_visit)
    log_scalar(agent, STEPS_SINCE_VISIT, steps_since_visit)
    return Transition(state, action, reward, next_state, NO_ACTION, terminated, False)


@jitable
def record_visit(memory: DynaQPlusMemory, state: int, action: int) -> None:
    memory.time_step[0] += 1
    memory.last_visit_step[state, action] = memory.time_step[0]
    if not memory.is_visited[state]:
        memory.is_visited[state] = True
        memory.visited_states[memory.visited_state_count[0]] = state
        memory.visited_state_count[0] += 1


@saved_as("model", "now", "last_tried", "is_visited", "visited", "states", "kappa")
class DynaQPlusMemory(NamedTuple):
    """The model, and the time at which each state-action pair was last tried."""

    model: SampleModel
    time_step: IntArray  # real steps so far
    last_visit_step: IntArray  # [state, action]; 0 if never
    is_visited: BoolArray
    visited_state_count: IntArray  # entries of visited_states in use
    visited_states: IntArray
    kappa: float

    @staticmethod
    def create(context: MemoryContext) -> DynaQPlusMemory:
        return DynaQPlusMemory(
            model=SampleModel.create(context),
            time_step=create_count_array(1),
            last_visit_step=create_count_array(*context.table_shape),
            is_visited=np.zeros(context.state_count, dtype=bool),
            visited_state_count=create_count_array(1),
            visited_states=create_index_array(context.state_count),
            kappa=context.settings.get_value("kappa"),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        return (
            self.model.is_valid(context)
            and is_in_range(self.time_step)
            and is_in_range(self.last_visit_step, int(self.time_step[0]) + 1)
            and int(self.visited_state_count[0]) == int(np.count_nonzero(self.is_visited))
            and is_in_range(self.visited_states, context.state_count)
        )

    def reset_episode(self) -> None:
        """Do nothing: the model holds no per-episode state."""


def get_default_kappa(statistics: WorldStatistics) -> float:
    """Return a tiny κ unless the world changes, since the bonus biases Q away from q*."""
    return round_significant(
        statistics.reward_scale * (0.002 if statistics.is_nonstationary else 1e-7)
    )


KAPPA = Option(
    "kappa",
    "planning adds kappa times the root of the steps since an action was tried",
    create_float_parser(0, 1e18),
    "κ",
    default=get_default_kappa,
    is_adjustable=True,
)
LABELS = DisplayLabels(extra_updates_template="Then {updates} from the model.")
METHODS = (
    create_control_method(
        "dyna-q",
        "Dyna-Q",
        Algorithm(update_dyna_q, SampleModel, labels=LABELS),
        OPTIMAL_VALUES,
        MethodDefaults(get_planning_defaults, million_steps=7),
        options=("n",),
    ),
    create_control_method(
        "dyna-q-plus",
        "Dyna-Q+",
        Algorithm(update_dyna_q_plus, DynaQPlusMemory, labels=LABELS),
        OPTIMAL_VALUES,
        MethodDefaults(get_planning_defaults, million_steps=5),
        options=("n", KAPPA),
    ),
)
