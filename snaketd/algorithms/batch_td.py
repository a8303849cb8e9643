"""Batch TD(0) (section 6.3): all episodes so far, presented repeatedly until convergence.

The limit is the certainty-equivalence estimate: the exact values of the Markov chain that the
episodes showed. The update function therefore only counts transitions, and the values are solved
when they are read. The policy is fixed, so acting never needs them.
"""

import math
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, Transition
from snaketd.algorithms.common.episode_buffer import EpisodeBuffer, append_transition
from snaketd.algorithms.common.jit import jitable, python_only
from snaketd.algorithms.common.memory import (
    MemoryContext,
    create_count_array,
    create_index_array,
    is_in_range,
    saved_as,
)
from snaketd.algorithms.common.method import Algorithm, DisplayLabels
from snaketd.algorithms.common.update_log import (
    SAMPLED_TERM,
    TDError,
    log_reward,
    log_term,
    log_terminal,
    log_value_update,
)
from snaketd.algorithms.common.updates import count_visit
from snaketd.array_types import FloatArray, IntArray
from snaketd.solvers.linear_solver import solve_chain
from snaketd.worlds.graph import find_ancestors


@saved_as("steps", "rewards", "next_state", "times")
class TransitionCounts(NamedTuple):
    """Counts over all finished episodes, by state."""

    step_counts: IntArray
    reward_sums: FloatArray
    next_state: IntArray  # [state, slot]
    outcome_counts: IntArray  # [state, slot]; steps that ended an episode are in no slot


@saved_as("episode", "tally", "initial")
class BatchTDMemory(NamedTuple):
    """The current episode, and the counts of the finished ones."""

    episode: EpisodeBuffer
    transition_counts: TransitionCounts
    initial_value: float

    @property
    def length(self) -> IntArray:
        return self.episode.length

    @staticmethod
    def create(context: MemoryContext) -> BatchTDMemory:
        world, state_count = context.world, context.state_count
        slot_count = min(
            state_count, world.table.probability[0].size * (1 + len(world.scheduled_changes))
        )
        transition_counts = TransitionCounts(
            create_count_array(state_count),
            np.zeros(state_count),
            create_index_array(state_count, slot_count),
            create_count_array(state_count, slot_count),
        )
        return BatchTDMemory(
            EpisodeBuffer.create(context), transition_counts, context.settings.initial or 0.0
        )

    def is_valid(self, context: MemoryContext) -> bool:
        transition_counts = self.transition_counts
        return (
            self.episode.is_valid(context)
            and is_in_range(transition_counts.next_state, context.state_count)
            and is_in_range(transition_counts.outcome_counts)
            and is_in_range(
                transition_counts.step_counts - transition_counts.outcome_counts.sum(axis=1)
            )
        )

    def reset_episode(self) -> None:
        self.episode.reset_episode()


@jitable
def update_batch_td(agent: Agent, memory: BatchTDMemory, transition: Transition) -> None:
    """Store `transition`. When the episode ends, count its rewards and transitions."""
    episode, counts = memory.episode, memory.transition_counts
    episode_length = append_transition(episode, transition)
    if episode_length == 0:
        return
    old_values = solve_values_if_logging(agent, memory)
    for t in range(episode_length):
        state = episode.state[t]
        count_visit(agent, state, 0)
        counts.step_counts[state] += 1
        counts.reward_sums[state] += episode.reward[t]
        if t > 0:
            count_transition(counts, episode.state[t - 1], state)
    if not transition.terminated:
        count_transition(counts, transition.state, transition.next_state)
    log_solution(agent, memory, old_values)


@jitable
def count_transition(counts: TransitionCounts, state: int, next_state: int) -> None:
    """Count a transition in the slot of `next_state`, or else in the least used slot of `state`.

    The least used slot is empty, unless the world has been edited.
    """
    outcome_counts, slot = counts.outcome_counts, 0
    for candidate in range(outcome_counts.shape[1]):
        count = outcome_counts[state, candidate]
        if counts.next_state[state, candidate] == next_state or count == 0:
            slot = candidate
            break
        slot = candidate if count < outcome_counts[state, slot] else slot
    counts.next_state[state, slot] = next_state
    outcome_counts[state, slot] += 1


def solve_certainty_equivalence(
    counts: TransitionCounts, initial_value: float, gamma: float
) -> FloatArray:
    """Solve V(s) = mean r + γ Σ p(s'|s) V(s'), where p is the observed frequency."""
    step_counts, reward_sums, next_state, outcome_counts = map(np.asarray, counts)
    sources, slots = np.nonzero(outcome_counts)
    targets = next_state[sources, slots].astype(np.int64)
    edge_counts = outcome_counts[sources, slots]
    termination_counts = step_counts - outcome_counts.sum(axis=1)
    is_solvable = step_counts > 0
    if gamma == 1:  # truncated episodes may show a loop with no exit, whose value is undefined
        is_solvable &= find_ancestors((termination_counts > 0) | ~is_solvable, sources, targets)

    # The other states keep their initial value, so a transition to one of them exits the chain.
    is_internal = is_solvable[sources] & is_solvable[targets]
    exit_counts = np.bincount(sources, edge_counts * ~is_internal, len(step_counts))
    totals = step_counts[is_solvable]
    rewards = np.asarray((reward_sums + gamma * initial_value * exit_counts)[is_solvable] / totals)
    exit_probabilities = (
        1 - gamma + gamma * (termination_counts + exit_counts)[is_solvable] / totals
    )
    sources, targets = sources[is_internal], targets[is_internal]
    probabilities = np.asarray(gamma * edge_counts[is_internal] / step_counts[sources])

    chain_index = np.cumsum(is_solvable) - 1
    values = np.full((len(step_counts), 1), initial_value)
    values[is_solvable] = solve_chain(
        chain_index[sources],
        chain_index[targets],
        probabilities,
        exit_probabilities,
        rewards[:, None],
    )
    return values


def solve_run_values(memory: BatchTDMemory, gamma: float) -> FloatArray:
    """Return the values of many runs, from a `memory` whose arrays have a leading run axis."""
    runs = map(TransitionCounts._make, zip(*memory.transition_counts, strict=True))
    return np.array(
        [solve_certainty_equivalence(counts, memory.initial_value, gamma) for counts in runs]
    )


@python_only
def solve_values_if_logging(agent: Agent, memory: BatchTDMemory) -> list[float]:
    if agent.update_log is None:
        return []
    counts, gamma = memory.transition_counts, agent.hyperparameters.gamma
    return list(solve_certainty_equivalence(counts, memory.initial_value, gamma)[:, 0].tolist())


@python_only
def log_solution(agent: Agent, memory: BatchTDMemory, old_values: list[float]) -> None:
    """Log the equation of the episode's first state, and every value that changed."""
    if agent.update_log is None:
        return
    counts, first_state = memory.transition_counts, memory.episode.state[0]
    new_values, step_count = solve_values_if_logging(agent, memory), counts.step_counts[first_state]
    next_value = 0.0
    log_terminal(agent)
    for slot in np.flatnonzero(np.asarray(counts.outcome_counts)[first_state]).tolist():
        state = counts.next_state[first_state, slot]
        probability = counts.outcome_counts[first_state, slot] / step_count
        next_value += probability * new_values[state]
        log_term(agent, SAMPLED_TERM, state, 0, new_values[state], probability, 1.0)
    mean_reward = counts.reward_sums[first_state] / step_count
    log_reward(agent, mean_reward)
    target = mean_reward + agent.hyperparameters.gamma * next_value
    agent.update_log.append(TDError(first_state, 0, old_values[first_state], target))
    for state, (old_value, new_value) in enumerate(zip(old_values, new_values, strict=True)):
        if state == first_state or not math.isclose(old_value, new_value, rel_tol=1e-12):
            log_value_update(agent, state, 0, old_value, new_value - old_value, 1.0, 1.0, new_value)


BATCH_TD = Algorithm(
    update_batch_td,
    BatchTDMemory,
    stores_episode=True,
    solve_values_fn=solve_run_values,
    labels=DisplayLabels(
        target_formula="mean r + γ Σ p(s') V(s')",
        replaces_value=True,
        extra_changes_template="Solved from all episodes so far, with {changes}.",
    ),
)
METHODS = ()  # BATCH_TD is a variant of td0, in td.py
