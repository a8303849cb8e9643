"""Training of many runs in one call, in sequence or interleaved.

Each step of a run depends on the previous one. Interleaving the steps of up to `SLOT_COUNT` runs,
each of which occupies a slot, lets the processor overlap them. Both orders use the same
`take_step`, so a run's results are identical either way.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION, Agent
from snaketd.algorithms.common.jit import Fixed, assume_nonnegative, get_run_handle, jitable
from snaketd.algorithms.common.method import RefreshFn
from snaketd.array_types import IntArray
from snaketd.training.loop import (
    AgentFunctions,
    begin_segment,
    can_take_step,
    end_segment,
    record_step_statistics,
    run_training_loop,
    sample_action,
    sample_outcome,
    take_step,
)
from snaketd.training.state import RunState, StopCondition, Task


class RunHandle(NamedTuple):
    """One run's state, with an `Agent` for sequential and another for interleaved training.

    The two agents share their arrays, and differ only in `flags.is_interleaved`.
    """

    sequential_agent: Agent
    interleaved_agent: Agent
    run: RunState

    @staticmethod
    def from_agent(agent: Agent, run: RunState) -> RunHandle:
        return RunHandle(
            agent, agent._replace(flags=agent.flags._replace(is_interleaved=True)), run
        )


class Batch(NamedTuple):
    """A set of runs to train, with their shared task.

    Run `i` has the address `base_address + i * stride`. In compiled code that is the memory address
    of its Q-table; in the interpreter it is `i`.
    """

    is_interleaved: Annotated[bool, Fixed.VALUE]
    slots: Annotated[IntArray, Fixed.COLUMN_COUNT]  # scratch space for run_interleaved
    task: Task
    base_address: int
    stride: int
    run_count: int
    handles: Any  # the first argument of get_run_handle


SLOT_COUNT = 8
# The columns of Batch.slots. A segment is consecutive steps of one episode; see training.loop.
RUN_ADDRESS, SEGMENT_END, SEGMENT_START, REMAINING_STEPS, PENDING_OUTCOME = SLOT_COLUMNS = range(5)


def create_slots() -> IntArray:
    return np.zeros((SLOT_COUNT, len(SLOT_COLUMNS)), dtype=np.int64)


@jitable
def train_batch(
    functions: AgentFunctions,
    batch: Batch,
    first_run_index: int,
    step_budget: int,
    stop_condition: StopCondition,
) -> tuple[int, bool]:
    """Train the runs from `first_run_index` on, for at most `step_budget` steps in total.

    Return the index of the run to resume from (`batch.run_count` if all have met `stop_condition`),
    and whether that run stopped at the task's pause condition.
    """
    if batch.is_interleaved and batch.run_count - first_run_index > 1:
        step_budget = run_interleaved(
            functions, batch, first_run_index, step_budget, stop_condition
        )
    for run_index in range(first_run_index, batch.run_count):
        handle = get_run_handle(batch.handles, get_run_address(batch, run_index))
        agent, run, counters = handle.sequential_agent, handle.run, handle.run.progress.counters
        initial_step_count = counters.step_count
        budget_condition = StopCondition(
            stop_condition.episode_limit,
            min(initial_step_count + step_budget, stop_condition.step_limit),
        )
        is_paused = run_training_loop(functions, batch.task, agent, run, budget_condition)
        step_budget -= counters.step_count - initial_step_count
        refresh_q_table(functions.refresh, agent, run)
        if is_paused or (
            counters.episode_count < stop_condition.episode_limit
            and counters.step_count < stop_condition.step_limit
        ):
            return run_index, is_paused
    return batch.run_count, False


@jitable
def get_run_address(batch: Batch, run_index: int) -> int:
    return batch.base_address + run_index * batch.stride


@jitable
def run_interleaved(
    functions: AgentFunctions,
    batch: Batch,
    first_run_index: int,
    step_budget: int,
    stop_condition: StopCondition,
) -> int:
    """Step up to `SLOT_COUNT` runs at a time in round-robin order. Return the unused budget.

    `step_budget` is divided equally among the slots. When a slot's run cannot continue, the next
    run takes its place, until the slot's budget or the runs are exhausted.
    """
    slots, active_count, next_run_index = batch.slots, 0, first_run_index
    slot_budget = step_budget // min(SLOT_COUNT, batch.run_count - first_run_index)
    while active_count < SLOT_COUNT and next_run_index < batch.run_count:
        slots[active_count, RUN_ADDRESS] = get_run_address(batch, next_run_index)
        slots[active_count, REMAINING_STEPS] = slot_budget
        next_run_index += 1
        if try_begin_segment(batch, active_count, stop_condition):
            active_count, step_budget = active_count + 1, step_budget - slot_budget

    while active_count > 0:
        # All runs act before any updates: two short dependency chains overlap better than one.
        for slot in range(active_count):
            begin_slot_step(functions, batch, assume_nonnegative(slot))
        slot = -1
        while slot + 1 < active_count:
            slot = assume_nonnegative(slot + 1)
            if finish_slot_step(functions, batch, slot):
                continue
            while not try_begin_segment(batch, slot, stop_condition):
                if next_run_index == batch.run_count or slots[slot, REMAINING_STEPS] == 0:
                    # Close the slot, by moving the last active slot into it.
                    active_count -= 1
                    step_budget += slots[slot, REMAINING_STEPS]
                    for column in range(slots.shape[1]):
                        slots[slot, column] = slots[active_count, column]
                    slot -= 1
                    break
                slots[slot, RUN_ADDRESS] = get_run_address(batch, next_run_index)
                next_run_index += 1
    return step_budget


@jitable
def begin_slot_step(functions: AgentFunctions, batch: Batch, slot: int) -> None:
    """Select the next action of the run in `slot` if needed, and sample and store its outcome."""
    handle = get_run_handle(batch.handles, batch.slots[slot, RUN_ADDRESS])
    agent, memory = handle.interleaved_agent, handle.run.memory
    counters = handle.run.progress.counters
    state, action = assume_nonnegative(counters.state), counters.action
    if action == NO_ACTION:
        counters.action = action = sample_action(functions, batch.task, agent, memory, state)
    batch.slots[slot, PENDING_OUTCOME] = sample_outcome(batch.task, agent, state, action)


@jitable
def finish_slot_step(functions: AgentFunctions, batch: Batch, slot: int) -> bool:
    """Update the agent with the step that `begin_slot_step` sampled, and record the step.

    Return False if that ended the segment: the consecutive steps planned for the current episode.
    """
    task, slots = batch.task, batch.slots
    handle = get_run_handle(batch.handles, slots[slot, RUN_ADDRESS])
    outcome = assume_nonnegative(slots[slot, PENDING_OUTCOME])
    agent, run, counters = handle.interleaved_agent, handle.run, handle.run.progress.counters
    memory, state, action = run.memory, counters.state, assume_nonnegative(counters.action)
    episode_step = counters.episode_step + 1
    transition = take_step(functions, task, agent, memory, state, action, episode_step, outcome)
    run.progress.episode_return[0] += record_step_statistics(
        task, agent, run, transition, episode_step
    )
    counters.state, counters.action = transition.next_state, transition.next_action
    counters.episode_step = episode_step
    if not transition.terminated and episode_step != slots[slot, SEGMENT_END]:
        return True
    segment_length = episode_step - slots[slot, SEGMENT_START]
    end_segment(task, agent, run, segment_length, transition.terminated)
    slots[slot, REMAINING_STEPS] -= segment_length
    return False


@jitable
def try_begin_segment(batch: Batch, slot: int, stop_condition: StopCondition) -> bool:
    """Plan the next consecutive steps of the run in `slot`, starting an episode if needed.

    Return False if the slot's step budget is used up or the run cannot take a step.
    """
    slots, slot = batch.slots, assume_nonnegative(slot)
    handle = get_run_handle(batch.handles, slots[slot, RUN_ADDRESS])
    slot_budget = slots[slot, REMAINING_STEPS]
    agent, run, counters = handle.interleaved_agent, handle.run, handle.run.progress.counters
    if slot_budget == 0 or not can_take_step(batch.task, agent, run, stop_condition):
        return False
    step_limit = min(slot_budget, stop_condition.step_limit - counters.step_count)
    slots[slot, SEGMENT_START] = counters.episode_step
    slots[slot, SEGMENT_END] = begin_segment(batch.task, agent, run, step_limit)
    return True


@jitable
def refresh_q_table(refresh_fn: RefreshFn, agent: Agent, run: RunState) -> None:
    """Recompute every row of `agent.q` from the weights, if it uses function approximation."""
    if agent.flags.is_approximate:
        for row in range(agent.q.shape[0]):
            refresh_fn(agent, run.memory, row)
