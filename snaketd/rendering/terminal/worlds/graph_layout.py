"""Assignment of a state graph's nodes to grid positions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

Position = tuple[int, int]  # row, column


def arrange_nodes(
    state_count: int, edges: Iterable[tuple[int, int]], start_state: int, column_count: int
) -> list[Position]:
    """Return a (row, column) for each state, keeping connected states close together.

    A local search swaps nodes while that reduces the sum of squared edge lengths, with a small bias
    that puts `start_state` at the top left. A graph with more than three connected pairs per state
    is left in row-major order.
    """
    row_count = math.ceil(state_count / column_count)
    row_major_positions = [divmod(index, column_count) for index in range(row_count * column_count)]
    serpentine_positions = [
        (row, column_count - 1 - column if row % 2 else column)
        for row, column in row_major_positions
    ]
    pairs = {(min(pair), max(pair)) for pair in edges if pair[0] != pair[1]}

    def compute_cost(positions: list[Position]) -> float:
        squared_lengths = (math.dist(positions[i], positions[j]) ** 2 for i, j in pairs)
        return round(sum(squared_lengths) + 0.3 * sum(positions[start_state]), 6)

    def optimize_by_swaps(positions: list[Position]) -> list[Position]:
        best_cost, previous_cost = compute_cost(positions), math.inf
        while best_cost < previous_cost:
            previous_cost = best_cost
            for i, j in combinations(range(len(positions)), 2):
                swapped_positions = positions.copy()
                swapped_positions[i], swapped_positions[j] = positions[j], positions[i]
                if (swapped_cost := compute_cost(swapped_positions)) < best_cost:
                    positions, best_cost = swapped_positions, swapped_cost
        return positions

    # No order helps in a dense graph, and states are easiest to find in the file's order.
    if state_count > 3 and len(pairs) > 3 * state_count:
        return compact_positions(row_major_positions[:state_count])
    candidates = optimize_by_swaps(row_major_positions), optimize_by_swaps(serpentine_positions)
    return compact_positions(min(candidates, key=compute_cost)[:state_count])


def compact_positions(positions: Sequence[Position]) -> list[Position]:
    """Return `positions` renumbered to remove empty rows and columns."""
    row_indices, column_indices = (
        {coordinate: index for index, coordinate in enumerate(sorted(set(axis)))}
        for axis in zip(*positions, strict=True)
    )
    return [(row_indices[row], column_indices[column]) for row, column in positions]


def complete_layout(layout: Mapping[int, Position], state_count: int) -> list[Position]:
    """Return a (row, column) for every state, given the positions of some in `layout`.

    Empty rows and columns of `layout` are removed, and the remaining states fill new rows below.
    """
    position_by_state = dict(zip(layout, compact_positions(list(layout.values())), strict=True))
    row_count, layout_column_count = compute_grid_shape(list(position_by_state.values()))
    column_count = max(layout_column_count, math.isqrt(state_count))
    missing_states = [state for state in range(state_count) if state not in layout]
    for index, state in enumerate(missing_states):
        position_by_state[state] = row_count + index // column_count, index % column_count
    return [position_by_state[state] for state in range(state_count)]


def compute_grid_shape(positions: Sequence[Position]) -> tuple[int, int]:
    rows, columns = zip(*positions, strict=True)
    return max(rows) + 1, max(columns) + 1


def find_nearest_in_direction(positions: Sequence[Position], state: int, dy: int, dx: int) -> int:
    """Return the nearest state in direction (`dy`, `dx`), or `state` if there is none.

    Sideways distance counts double, which favors states straight ahead.
    """
    row, column = positions[state]
    candidates = []
    for other_state, (other_row, other_column) in enumerate(positions):
        forward_distance = (other_row - row) * dy + (other_column - column) * dx
        sideways_distance = abs((other_row - row) * dx + (other_column - column) * dy)
        if forward_distance > 0:
            candidates.append((forward_distance + 2 * sideways_distance, other_state))
    return min(candidates)[1] if candidates else state
