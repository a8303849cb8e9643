"""Sampling tables for the training loop: a world's transitions, and ε-greedy actions."""

import math
from functools import cache, lru_cache
from typing import Annotated, NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Agent, AvailableActions
from snaketd.algorithms.common.jit import Fixed, assume_nonnegative, jitable, select_branchless
from snaketd.algorithms.common.rng import draw_random_bits, to_bounded_int
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.worlds.world import World

MAX_INTERLEAVED_ACTION_COUNT = 6  # the ε-greedy table grows exponentially with the action count


class AliasTable(NamedTuple):
    """Discrete distributions for Walker's alias method, with their rows concatenated.

    To sample a row, select a column uniformly, then accept that column or take its alias.
    """

    width: int
    acceptance_threshold: IntArray  # a probability, in units of 2⁻³²
    alias: IntArray
    is_uniform: Annotated[bool, Fixed.VALUE]  # every column is always accepted


class Dynamics(NamedTuple):
    """A world's outcome table, flattened over (state, action, outcome)."""

    outcomes: AliasTable
    next_state: IntArray
    reward: FloatArray
    terminated: BoolArray
    available_actions: Annotated[AvailableActions, Fixed.NEVER]


@jitable
def sample_index(agent: Agent, table: AliasTable, row: int) -> int:
    """Sample from distribution `row` of `table`, and return `row * table.width + column`."""
    column_bits, acceptance_bits = draw_random_bits(agent.rng)
    index = assume_nonnegative(row * table.width + to_bounded_int(column_bits, table.width))
    if table.is_uniform:
        return index
    return select_branchless(
        acceptance_bits < table.acceptance_threshold[index],
        index,
        assume_nonnegative(table.alias[index]),
    )


def build_alias_table(probabilities: FloatArray) -> AliasTable:
    """Build an alias table for sampling from each row of `probabilities` in constant time."""
    row_count, width = probabilities.shape
    # A world has few distinct rows, so each is computed once.
    row_bytes = np.ascontiguousarray(probabilities).view(f"V{8 * width}").ravel()
    _, unique_rows, inverse_indices = np.unique(row_bytes, return_index=True, return_inverse=True)
    acceptance, alias = zip(
        *(_build_alias_row(probabilities[row].tolist()) for row in unique_rows), strict=True
    )
    flat_alias = np.array(alias)[inverse_indices] + width * np.arange(row_count)[:, None]
    thresholds = np.ceil(np.array(acceptance) * 2.0**32).astype(np.int64)
    is_uniform = bool((thresholds[probabilities[unique_rows].any(axis=1)] >= 2**32).all())
    return AliasTable(
        width, thresholds[inverse_indices].ravel(), flat_alias.ravel().astype(np.uint32), is_uniform
    )


def _build_alias_row(probabilities: list[float]) -> tuple[list[float], list[int]]:
    """Return the acceptance probability and the alias of each column."""
    total = sum(probabilities) or 1.0
    acceptance = [probability * len(probabilities) / total for probability in probabilities]
    alias = [acceptance.index(max(acceptance))] * len(acceptance)
    underfull_columns = [column for column, mass in enumerate(acceptance) if mass < 1]
    overfull_columns = [column for column, mass in enumerate(acceptance) if mass >= 1]
    while underfull_columns and overfull_columns:
        column = underfull_columns.pop()
        alias[column] = alias_column = overfull_columns[-1]
        acceptance[alias_column] -= 1 - acceptance[column]
        if acceptance[alias_column] < 1:
            underfull_columns.append(overfull_columns.pop())
    return acceptance, alias


@lru_cache(maxsize=4)
def get_dynamics(world: World) -> Dynamics:
    table = world.table
    return Dynamics(
        build_alias_table(table.probability.reshape(-1, table.probability.shape[2])),
        table.next_state.ravel().astype(np.uint32),
        table.reward.ravel().astype(float),
        table.terminated.ravel().copy(),
        _build_available_actions(world.action_mask),
    )


def _build_available_actions(action_mask: BoolArray) -> AvailableActions:
    action_count, flat_actions = action_mask.shape[1], np.nonzero(action_mask)[1].astype(np.int64)
    offsets = np.insert(np.cumsum(action_mask.sum(axis=1), dtype=np.int64), 0, 0)
    by_state = [tuple(range(action_count))] * len(action_mask)
    for state in np.flatnonzero(~action_mask.all(axis=1)).tolist():
        by_state[state] = tuple(flat_actions[offsets[state] : offsets[state + 1]].tolist())
    epsilon_greedy_table = build_epsilon_greedy_table(
        action_count if action_count <= MAX_INTERLEAVED_ACTION_COUNT else 1
    )
    return AvailableActions(action_count, by_state, flat_actions, offsets, epsilon_greedy_table)


@cache
def build_epsilon_greedy_table(action_count: int) -> IntArray:
    """Return a lookup table of ε-greedy actions, for selection without branches.

    Its indices are whether the step explores, the bit mask of the greedy actions, and a uniform
    random integer. The last axis's length is divisible by every possible number of ties, so ties
    are broken uniformly.
    """
    index_count, all_actions = math.lcm(*range(1, action_count + 1)), list(range(action_count))
    action_sets = [
        [action for action in all_actions if mask >> action & 1]
        for mask in range(1 << action_count)
    ]
    action_sets[0] = all_actions[-1:]  # no action is greedy if the values are NaN
    greedy_table = [
        [
            action_set[random_index * len(action_set) // index_count]
            for random_index in range(index_count)
        ]
        for action_set in action_sets
    ]
    return np.array([greedy_table, greedy_table[-1:] * len(action_sets)], dtype=np.uint8)
