"""The solution of v = r + P v for a Markov chain in which every state is transient."""

import numpy as np

from snaketd.array_types import FloatArray, IntArray
from snaketd.solvers.gth_elimination import MIN_EXIT_PROBABILITY, solve_gth
lazy from snaketd.solvers.sparse_solver import solve_gth_sparse, solve_sparse

MAX_DENSE_STATE_COUNT = 250  # up to this size, a dense solve is faster than importing scipy
# An LU solve loses about log10(expected episode length) digits.
MAX_WELL_CONDITIONED_STEPS = 1e7


def solve_chain(
    edge_sources: IntArray,
    edge_targets: IntArray,
    probabilities: FloatArray,
    exit_probabilities: FloatArray,
    rewards: FloatArray,
) -> FloatArray:
    """Solve v = r + P v for each column r of `rewards`.

    Edge i adds `probabilities[i]` to P[edge_sources[i], edge_targets[i]], and `exit_probabilities`
    is 1 minus each row sum of P. An ill-conditioned system falls back to GTH elimination.
    """
    state_count = len(rewards)
    if state_count == 0:
        return rewards
    # Discounting usually ensures this, since every exit probability is then at least 1 - γ.
    is_well_conditioned = exit_probabilities.min() * MAX_WELL_CONDITIONED_STEPS > 1
    if state_count > MAX_DENSE_STATE_COUNT and is_well_conditioned:
        solution = _solve_without_gth(edge_sources, edge_targets, probabilities, rewards)
        if np.isfinite(solution).all():
            return solution
    else:
        # A column of ones solves for the expected step counts, which measure the conditioning.
        right_hand_sides = np.column_stack([rewards, np.ones(state_count)])
        solution = _solve_without_gth(edge_sources, edge_targets, probabilities, right_hand_sides)
        if solution[:, -1].min() > 0.5 and solution[:, -1].max() < MAX_WELL_CONDITIONED_STEPS:
            return solution[:, :-1]
    exit_probabilities = np.maximum(exit_probabilities, MIN_EXIT_PROBABILITY)
    if state_count <= MAX_DENSE_STATE_COUNT:
        matrix = _build_dense_matrix(edge_sources, edge_targets, probabilities, state_count)
        return solve_gth(matrix, exit_probabilities, rewards)
    return solve_gth_sparse(edge_sources, edge_targets, probabilities, exit_probabilities, rewards)


def _build_dense_matrix(
    edge_sources: IntArray, edge_targets: IntArray, probabilities: FloatArray, state_count: int
) -> FloatArray:
    """Return the transition matrix, summing the probabilities of parallel edges."""
    flat_indices = edge_sources * state_count + edge_targets
    entries = np.bincount(flat_indices, probabilities, state_count * state_count)
    return entries.astype(float, copy=False).reshape(state_count, state_count)


def _solve_without_gth(
    edge_sources: IntArray,
    edge_targets: IntArray,
    probabilities: FloatArray,
    right_hand_sides: FloatArray,
) -> FloatArray:
    """Solve (I - P) x = b with a dense or sparse solver. Return NaNs if I - P is singular."""
    state_count = len(right_hand_sides)
    try:
        if state_count <= MAX_DENSE_STATE_COUNT:
            # The transpose is diagonally dominant by columns, so pivoting swaps no rows, and no
            # value picks up the rounding error of far larger values that it does not depend on.
            transposed_matrix = np.eye(state_count) - _build_dense_matrix(
                edge_targets, edge_sources, probabilities, state_count
            )
            return np.asarray(np.linalg.inv(transposed_matrix).T @ right_hand_sides, float)
        return solve_sparse(edge_sources, edge_targets, probabilities, right_hand_sides)
    except np.linalg.LinAlgError, RuntimeError:
        return np.full(right_hand_sides.shape, np.nan)
