"""Grassmann-Taksar-Heyman (GTH) elimination, which solves v = r + P v without subtraction.

This form of Gaussian elimination has no cancellation, so small exit probabilities keep their
precision. The diagonal of P is never read: a self-loop only delays the other transitions.
"""

import numpy as np

from snaketd.array_types import FloatArray

MIN_EXIT_PROBABILITY = 1e-250  # episodes much longer than 1 / this would overflow a float
MAX_UNBLOCKED_STATE_COUNT = 64  # larger systems are halved recursively, using matrix products


def solve_gth(
    transition_matrix: FloatArray, exit_probabilities: FloatArray, rewards: FloatArray
) -> FloatArray:
    """Solve v = r + P v for each column r of `rewards`, where P is `transition_matrix`.

    `exit_probabilities` is 1 minus each row sum of P, computed by the caller without subtraction.
    """
    if len(rewards) <= MAX_UNBLOCKED_STATE_COUNT:
        return _solve_gth_unblocked(transition_matrix, exit_probabilities, rewards)
    split_index = len(rewards) // 2
    remaining_count = len(rewards) - split_index
    first, second = slice(split_index), slice(split_index, None)
    cross_block = transition_matrix[first, second]
    # For each state of the first half: the probability of leaving that half for each state of the
    # second half or by an exit, and the reward accumulated until then.
    first_solution = solve_gth(
        transition_matrix[first, first],
        exit_probabilities[first] + cross_block.sum(axis=1),
        np.column_stack([cross_block, exit_probabilities[first], rewards[first]]),
    )
    reduced_system = transition_matrix[second, first] @ first_solution
    reduced_system += np.column_stack(
        [transition_matrix[second, second], exit_probabilities[second], rewards[second]]
    )
    second_values = solve_gth(
        reduced_system[:, :remaining_count],
        reduced_system[:, remaining_count],
        reduced_system[:, remaining_count + 1 :],
    )
    first_rewards = first_solution[:, remaining_count + 1 :]
    first_values = first_rewards + first_solution[:, :remaining_count] @ second_values
    return np.vstack([first_values, second_values])


def _solve_gth_unblocked(
    transition_matrix: FloatArray, exit_probabilities: FloatArray, rewards: FloatArray
) -> FloatArray:
    """Solve the system of `solve_gth` by eliminating one state at a time and back-substituting."""
    state_count = len(rewards)
    rows = np.column_stack([transition_matrix, exit_probabilities, rewards])
    for state in range(state_count):
        pivot_row = rows[state, state + 1 :]
        pivot_row /= pivot_row[: state_count - state].sum()
        rows[state + 1 :, state + 1 :] += rows[state + 1 :, state, None] * pivot_row
    values = rows[:, state_count + 1 :]
    for state in reversed(range(state_count)):
        values[state] += rows[state, state + 1 : state_count] @ values[state + 1 :]
    return values
