"""A model of the world that is learned by counting outcomes, for planning methods."""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION, Agent, Transition, get_action_count
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    create_index_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.rng import to_bounded_int
from snaketd.array_types import BoolArray, FloatArray, IntArray


@saved_as("reward", "next_state", "terminated")
class OutcomeBuffer(NamedTuple):
    """The reward, next state and terminal flag of stored transitions."""

    reward: FloatArray
    next_state: IntArray
    terminated: BoolArray

    @staticmethod
    def allocate(capacity: int) -> OutcomeBuffer:
        return OutcomeBuffer(
            np.zeros(capacity), create_index_array(capacity), np.zeros(capacity, dtype=bool)
        )


@jitable
def store_outcome(outcomes: OutcomeBuffer, index: int, transition: Transition) -> None:
    outcomes.reward[index], outcomes.next_state[index] = transition.reward, transition.next_state
    outcomes.terminated[index] = transition.terminated


@jitable
def load_transition(outcomes: OutcomeBuffer, index: int, state: int, action: int) -> Transition:
    """Return the transition from (`state`, `action`) to the outcome stored at `index`."""
    reward, next_state = outcomes.reward[index], outcomes.next_state[index]
    return Transition(
        state, action, reward, next_state, NO_ACTION, outcomes.terminated[index], False
    )


@saved_as("known", "state", "action", "slots", "times", "totals", "results")
class SampleModel(NamedTuple):
    """The observed outcomes of each state-action pair, with their counts.

    Each pair owns `slots_per_pair` consecutive slots of `outcomes`, one per distinct outcome.
    """

    pair_count: IntArray  # the pairs tried so far, which are listed in `state` and `action`
    state: IntArray
    action: IntArray
    slots_per_pair: IntArray
    outcome_counts: IntArray  # [slot]
    sample_counts: IntArray  # [state, action]
    outcomes: OutcomeBuffer

    @staticmethod
    def create(context: MemoryContext) -> SampleModel:
        pair_count = context.state_count * context.column_count
        slots_per_pair = context.world.max_outcome_count
        return SampleModel(
            pair_count=create_count_array(1),
            state=create_index_array(pair_count),
            action=create_index_array(pair_count),
            slots_per_pair=create_count_array(1) + slots_per_pair,
            outcome_counts=create_count_array(pair_count * slots_per_pair),
            sample_counts=create_count_array(*context.table_shape),
            outcomes=OutcomeBuffer.allocate(pair_count * slots_per_pair),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        pair_count = int(self.pair_count[0])
        outcome_counts = self.outcome_counts.reshape(*context.table_shape, -1)
        return (
            int(self.slots_per_pair[0]) == outcome_counts.shape[2]
            and is_in_range(outcome_counts, 2**31)
            and np.array_equal(outcome_counts.sum(axis=2), self.sample_counts)
            and pair_count == int(np.count_nonzero(self.sample_counts))
            and context.are_pairs_in_range(self.state, self.action)
            and is_in_range(self.outcomes.next_state, context.state_count)
            and bool(self.sample_counts[self.state[:pair_count], self.action[:pair_count]].all())
        )

    def reset_episode(self) -> None:
        """Do nothing: the model holds no per-episode state."""


@jitable
def sample_outcome_slot(
    agent: Agent, model: SampleModel, state: int, action: int, random_bits: int
) -> int:
    """Sample one of the pair's outcomes in proportion to its count, and return its slot.

    The book's model keeps only the last outcome, which is wrong in a stochastic world.
    """
    slot = get_first_slot(agent, model, state, action)
    sample_index = to_bounded_int(random_bits, model.sample_counts[state, action])
    while sample_index >= model.outcome_counts[slot]:
        sample_index -= model.outcome_counts[slot]
        slot += 1
    return slot


@jitable
def get_first_slot(agent: Agent, model: SampleModel, state: int, action: int) -> int:
    return int((state * get_action_count(agent) + action) * model.slots_per_pair[0])


@jitable
def update_model(agent: Agent, model: SampleModel, transition: Transition) -> None:
    """Count the outcome of `transition`."""
    count_outcome(model, find_outcome_slot(agent, model, transition), transition)


@jitable
def find_outcome_slot(agent: Agent, model: SampleModel, transition: Transition) -> int:
    """Return the slot that holds the outcome of `transition`, or else the pair's least used slot.

    The least used slot is empty, unless the world has been edited.
    """
    outcomes, counts = model.outcomes, model.outcome_counts
    slot = first_slot = get_first_slot(agent, model, transition.state, transition.action)
    for candidate in range(first_slot, first_slot + model.slots_per_pair[0]):
        is_same_outcome = (
            outcomes.next_state[candidate] == transition.next_state
            and outcomes.reward[candidate] == transition.reward
        )
        if is_same_outcome and outcomes.terminated[candidate] == transition.terminated:
            slot = candidate
            break
        slot = candidate if counts[candidate] < counts[slot] else slot
    return slot


@jitable
def count_outcome(model: SampleModel, slot: int, transition: Transition) -> None:
    """Store and count the outcome of `transition` in `slot`."""
    state, action = transition.state, transition.action
    if model.sample_counts[state, action] == 0:
        model.state[model.pair_count[0]], model.action[model.pair_count[0]] = state, action
        model.pair_count[0] += 1
    store_outcome(model.outcomes, slot, transition)
    model.outcome_counts[slot] += 1
    model.sample_counts[state, action] += 1
