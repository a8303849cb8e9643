"""Prioritized sweeping (section 8.4): planning in order of the size of the error.

The updates are expected updates over all observed outcomes, so they also suit stochastic worlds.
"""

from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION, Agent, Transition, get_action_count
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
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
from snaketd.algorithms.common.priority_queue import PriorityQueue, pop_item, push_item
from snaketd.algorithms.common.sample_model import (
    SampleModel,
    count_outcome,
    find_outcome_slot,
    get_first_slot,
)
from snaketd.algorithms.common.update_log import (
    MAX_TERM,
    PRIORITY,
    log_q_update,
    log_reward,
    log_scalar,
    log_term,
    log_terminal,
)
from snaketd.algorithms.common.updates import count_visit, get_max_q, get_step_size
from snaketd.algorithms.config.defaults import (
    DefaultsContext,
    create_decay,
    get_planning_defaults,
    round_significant,
)
from snaketd.algorithms.config.options import Option, Options, create_float_parser
from snaketd.array_types import IntArray

NO_SLOT = -1


@jitable
def update_prioritized_sweeping(
    agent: Agent, memory: SweepingMemory, transition: Transition
) -> None:
    """Apply Q(s,a) += α [Σ p (r + γ max Q(s',·)) - Q(s,a)] (Sutton and Barto, section 8.4).

    Each real step updates the model, then the n pairs with the largest errors. If an update changes
    max Q(s,·), the predecessors of s are queued.
    """
    action_count = get_action_count(agent)
    count_visit(agent, transition.state, transition.action)
    update_model_and_predecessors(agent, memory, transition)
    enqueue_if_above_threshold(agent, memory, transition.state * action_count + transition.action)
    for _ in range(agent.hyperparameters.n):
        if memory.queue.size[0] == 0:
            break
        log_scalar(agent, PRIORITY, memory.queue.priority[1])
        state, action = divmod(pop_item(memory.queue), action_count)
        alpha = get_step_size(agent, agent.visit_counts[state, action])
        old_value, old_max_q = agent.q[state, action], get_max_q(agent, state)

        target = compute_expected_target(agent, memory.model, state, action)
        error = target - old_value
        agent.q[state, action] = old_value + alpha * error
        log_q_update(agent, state, action, target, old_value, alpha)

        slot = memory.first_predecessor[state] if get_max_q(agent, state) != old_max_q else NO_SLOT
        while slot != NO_SLOT:
            enqueue_if_above_threshold(agent, memory, slot // memory.model.slots_per_pair[0])
            slot = memory.next_predecessor[slot]


@jitable
def compute_expected_target(agent: Agent, model: SampleModel, state: int, action: int) -> float:
    """Return Σ p (r + γ max Q(s',·)), where p is each outcome's observed frequency."""
    outcomes, first_slot = model.outcomes, get_first_slot(agent, model, state, action)
    expected_reward, next_value = 0.0, 0.0
    log_terminal(agent)
    for slot in range(first_slot, first_slot + model.slots_per_pair[0]):
        if model.outcome_counts[slot] > 0:
            probability = model.outcome_counts[slot] / model.sample_counts[state, action]
            expected_reward += probability * outcomes.reward[slot]
            if not outcomes.terminated[slot]:
                next_state = outcomes.next_state[slot]
                max_q = get_max_q(agent, next_state)
                next_value += probability * max_q
                log_term(agent, MAX_TERM, next_state, NO_ACTION, max_q, probability, 1.0)
    log_reward(agent, expected_reward)
    return expected_reward + agent.hyperparameters.gamma * next_value


@jitable
def enqueue_if_above_threshold(agent: Agent, memory: SweepingMemory, pair_index: int) -> None:
    """Queue the pair with the priority |target - Q(s,a)|, if that exceeds θ."""
    state, action = divmod(pair_index, get_action_count(agent))
    target = compute_expected_target(agent, memory.model, state, action)
    priority = abs(target - agent.q[state, action])
    if priority > memory.threshold:
        push_item(memory.queue, pair_index, priority)


@jitable
def update_model_and_predecessors(
    agent: Agent, memory: SweepingMemory, transition: Transition
) -> None:
    """Add `transition` to the model, and to the predecessors of its next state."""
    model = memory.model
    slot = find_outcome_slot(agent, model, transition)
    old_next_state, is_new = model.outcomes.next_state[slot], model.outcome_counts[slot] == 0
    if is_new or old_next_state != transition.next_state:
        if not is_new:  # the world has changed
            remove_predecessor(memory, old_next_state, slot)
        memory.next_predecessor[slot] = memory.first_predecessor[transition.next_state]
        memory.first_predecessor[transition.next_state] = slot
    count_outcome(model, slot, transition)


@jitable
def remove_predecessor(memory: SweepingMemory, state: int, slot: int) -> None:
    """Unlink `slot` from the predecessor list of `state`."""
    current_slot = memory.first_predecessor[state]
    if current_slot == slot:
        memory.first_predecessor[state] = memory.next_predecessor[slot]
        return
    while memory.next_predecessor[current_slot] != slot:
        current_slot = memory.next_predecessor[current_slot]
    memory.next_predecessor[current_slot] = memory.next_predecessor[slot]


@saved_as("model", "queue", "first_way_in", "next_way_in", "threshold")
class SweepingMemory(NamedTuple):
    """The model, the priority queue, and the predecessors of each state."""

    model: SampleModel
    queue: PriorityQueue  # its items are state × action_count + action
    # For each state, a linked list of the model's slots that lead to it.
    first_predecessor: IntArray  # [state]
    next_predecessor: IntArray  # [slot]
    threshold: float

    @staticmethod
    def create(context: MemoryContext) -> SweepingMemory:
        model = SampleModel.create(context)
        return SweepingMemory(
            model=model,
            queue=PriorityQueue.allocate(model.sample_counts.size),
            first_predecessor=create_count_array(context.state_count) + NO_SLOT,
            next_predecessor=create_count_array(len(model.outcome_counts)) + NO_SLOT,
            threshold=context.settings.get_value("threshold"),
        )

    def is_valid(self, context: MemoryContext) -> bool:
        return (
            self.model.is_valid(context)
            and self.queue.is_valid()
            and bool(self.model.sample_counts.ravel()[self.queue.get_items()].all())
            and is_in_range(self.next_predecessor - NO_SLOT, len(self.next_predecessor) + 1)
            and self._has_valid_predecessor_lists()
        )

    def _has_valid_predecessor_lists(self) -> bool:
        """Return whether each used slot is in its next state's list exactly once."""
        used_slots = np.flatnonzero(self.model.outcome_counts)
        unlinked_entries = set(
            zip(
                used_slots.tolist(),
                self.model.outcomes.next_state[used_slots].tolist(),
                strict=True,
            )
        )
        for state, slot in enumerate(self.first_predecessor.tolist()):
            while slot != NO_SLOT:
                if (slot, state) not in unlinked_entries:
                    return False
                unlinked_entries.remove((slot, state))
                slot = int(self.next_predecessor[slot])
        return not unlinked_entries

    def reset_episode(self) -> None:
        """Do nothing: the model holds no per-episode state."""


def get_sweeping_defaults(context: DefaultsContext) -> Options:
    """Return α = 1, since expected updates have no sampling noise, and much early exploration."""
    epsilon = create_decay(1, 0.2, context.step_budget / 5)
    return {**get_planning_defaults(context), "alpha": 1, "epsilon": epsilon}


THRESHOLD = Option(
    "threshold",
    "the error above which a pair joins the queue",
    create_float_parser(0, 1e18),
    "θ",
    default=lambda statistics: round_significant(statistics.reward_scale * 1e-6),
    is_adjustable=True,
)
DISPLAY_LABELS = DisplayLabels(
    pending_text="in the model, and no error is above θ",
    target_formula="mean r + γ Σ p(s') max Q(s',·)",
    extra_updates_template="Then {updates} from the queue, largest error first.",
)
METHODS = (
    create_control_method(
        "prioritized-sweeping",
        "Prioritized sweeping",
        Algorithm(update_prioritized_sweeping, SweepingMemory, labels=DISPLAY_LABELS),
        OPTIMAL_VALUES,
        MethodDefaults(get_sweeping_defaults, million_steps=0.5),
        options=("n", THRESHOLD),
        option_minimums={"n": 1},
    ),
)
