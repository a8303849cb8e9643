"""Solvers for large Markov chains: sparse LU where the factors stay sparse, else BiCGSTAB.

Corridors, grids and hubs factorize cheaply. Random edges make the factors dense, but they also
propagate a reward in few steps, so iteration converges quickly.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import breadth_first_order, reverse_cuthill_mckee
from scipy.sparse.linalg import spilu, splu

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.solvers.gth_elimination import solve_gth

MAX_LU_COST_PER_STATE = 3e4  # multiplications per state; a 100x100 grid stays below it
HUB_DEGREE_FACTOR = 3  # times the median degree; for example, a start state that cliffs lead to
# With fewer states, or a larger fraction of nonzero entries, dense elimination is faster.
MIN_SPARSE_STATE_COUNT = 200
MAX_SPARSE_DENSITY = 0.08
MAX_REFINEMENT_COUNT = 30
MAX_BICGSTAB_ITERATION_COUNT = 150
TARGET_RELATIVE_RESIDUAL = 1e-9  # a BiCGSTAB run stops at this fraction of its initial residual
MAX_RELATIVE_RESIDUAL = 1e-3  # a BiCGSTAB run that ends above this fraction has failed

Preconditioner = Callable[[FloatArray], FloatArray]  # a cheap approximate solver


def solve_sparse(
    edge_sources: IntArray,
    edge_targets: IntArray,
    probabilities: FloatArray,
    right_hand_sides: FloatArray,
) -> FloatArray:
    """Solve (I - P) x = b for each column b of `right_hand_sides`, given the edges of P."""
    state_count = len(right_hand_sides)
    transition_matrix = csr_array(
        (probabilities, (edge_sources, edge_targets)), shape=(state_count, state_count)
    )
    matrix = eye_array(state_count, format="csr") - transition_matrix
    if _estimate_lu_cost(transition_matrix) > MAX_LU_COST_PER_STATE * state_count:
        solution = _solve_iteratively(matrix, right_hand_sides, lambda residual: residual)
        if solution is None:  # long corridors slow convergence, which incomplete LU corrects
            with suppress(
                RuntimeError
            ):  # incomplete factors can be singular when full ones are not
                incomplete_factors = spilu(
                    matrix.tocsc(), drop_tol=0.03, fill_factor=4, diag_pivot_thresh=0
                )
                solution = _solve_iteratively(matrix, right_hand_sides, incomplete_factors.solve)
        if solution is not None:
            return solution
    # The diagonal dominates, so pivoting on it is stable, and keeps the factors sparse.
    factors = splu(matrix.tocsc(), diag_pivot_thresh=0, relax=1, panel_size=2)
    return np.asarray(factors.solve(right_hand_sides), float)


def solve_gth_sparse(
    edge_sources: IntArray,
    edge_targets: IntArray,
    probabilities: FloatArray,
    exit_probabilities: FloatArray,
    rewards: FloatArray,
) -> FloatArray:
    """Solve v = r + P v by sparse Grassmann-Taksar-Heyman elimination, as `solve_gth` does.

    The arguments are those of `solve_chain`. Each round eliminates a set of states with no edges
    between them, until the remaining system is small or dense.
    """
    state_count, rng = len(rewards), np.random.default_rng(0)
    transition_matrix = csr_array(
        (probabilities, (edge_sources, edge_targets)), shape=(state_count, state_count)
    )
    augmented_columns, rounds = np.column_stack([exit_probabilities, rewards]), []
    while (
        (state_count := len(augmented_columns)) > MIN_SPARSE_STATE_COUNT
        and transition_matrix.nnz < MAX_SPARSE_DENSITY * state_count * state_count
    ):
        elimination_mask = _select_independent_states(transition_matrix, rng.random(state_count))
        outgoing_block = transition_matrix[elimination_mask][:, ~elimination_mask]
        remaining_rows = transition_matrix[~elimination_mask]
        outflow = augmented_columns[elimination_mask, 0] + outgoing_block.sum(axis=1)
        outgoing_block.data /= np.repeat(outflow, np.diff(outgoing_block.indptr))
        normalized_columns = augmented_columns[elimination_mask] / outflow[:, None]
        incoming_block = remaining_rows[:, elimination_mask]
        transition_matrix = remaining_rows[:, ~elimination_mask] + incoming_block @ outgoing_block
        augmented_columns = (
            augmented_columns[~elimination_mask] + incoming_block @ normalized_columns
        )
        rounds.append((elimination_mask, outgoing_block, normalized_columns[:, 1:]))
    values = solve_gth(
        transition_matrix.toarray(), augmented_columns[:, 0], augmented_columns[:, 1:]
    )
    for elimination_mask, outgoing_block, eliminated_rewards in reversed(rounds):
        remaining_values, values = values, np.empty((len(elimination_mask), rewards.shape[1]))
        values[~elimination_mask] = remaining_values
        values[elimination_mask] = eliminated_rewards + outgoing_block @ remaining_values
    return values


def _select_independent_states(transition_matrix: csr_array, tie_breakers: FloatArray) -> BoolArray:
    """Return the mask of the states whose elimination adds less fill-in than any neighbor's."""
    out_degrees, edge_targets = np.diff(transition_matrix.indptr), transition_matrix.indices
    edge_sources = np.repeat(np.arange(len(tie_breakers)), out_degrees)
    fill_costs = out_degrees * np.bincount(edge_targets, minlength=len(tie_breakers)) + tie_breakers
    selected_mask = np.ones(len(tie_breakers), dtype=bool)
    is_source_costlier = fill_costs[edge_sources] > fill_costs[edge_targets]
    costlier_endpoints = np.where(is_source_costlier, edge_sources, edge_targets)
    selected_mask[costlier_endpoints[edge_sources != edge_targets]] = False
    return selected_mask


def find_reachable_sparse(
    start_mask: BoolArray, edge_sources: IntArray, edge_targets: IntArray
) -> BoolArray:
    """Return the mask of the nodes reachable from `start_mask`, those nodes included.

    scipy's breadth-first search starts from one node, so a root with an edge to each start node is
    added.
    """
    root, start_nodes = len(start_mask), np.flatnonzero(start_mask)
    edges = (
        np.append(edge_sources, np.full(len(start_nodes), root)),
        np.append(edge_targets, start_nodes),
    )
    graph = csr_array((np.ones(len(edges[0])), edges), shape=(root + 1, root + 1))
    reachable_mask = np.zeros(root + 1, dtype=bool)
    reachable_mask[breadth_first_order(graph, root, return_predecessors=False)] = True
    return reachable_mask[:root]


def _estimate_lu_cost(transition_matrix: csr_array) -> float:
    """Estimate the multiplications of an LU factorization.

    After reverse Cuthill-McKee ordering, fill-in stays within the matrix's band. Hubs are counted
    separately, since eliminating them last adds little fill-in.
    """
    identity = eye_array(transition_matrix.shape[0], format="csr")
    adjacency = (transition_matrix + transition_matrix.T + identity).tocsr()
    degrees = np.diff(adjacency.indptr)
    non_hub_states = np.flatnonzero(degrees <= HUB_DEGREE_FACTOR * np.median(degrees))
    hub_count = transition_matrix.shape[0] - len(non_hub_states)
    adjacency = adjacency[non_hub_states][:, non_hub_states]
    position = np.argsort(reverse_cuthill_mckee(adjacency, symmetric_mode=True))
    bandwidths = position - np.minimum.reduceat(position[adjacency.indices], adjacency.indptr[:-1])
    return float(np.square(bandwidths, dtype=float).sum() + hub_count**3 / 3)


def _solve_iteratively(
    matrix: csr_array, right_hand_sides: FloatArray, preconditioner: Preconditioner
) -> FloatArray | None:
    """Solve `matrix @ x = b` by BiCGSTAB for each column b of `right_hand_sides`.

    Return None if any column does not converge.
    """
    solutions: list[FloatArray] = []
    for column in right_hand_sides.T:
        # If no reward is positive, the magnitudes are the negated values.
        if solutions and np.array_equal(column, -right_hand_sides[:, 0]):
            solutions.append(0.0 - solutions[0])
            continue
        with np.errstate(all="ignore"):  # a breakdown gives NaN, which fails the check
            values = _run_iterative_refinement(matrix, np.ascontiguousarray(column), preconditioner)
        if values is None:
            return None
        solutions.append(values)
    return np.column_stack(solutions)


def _run_iterative_refinement(
    matrix: csr_array, right_hand_side: FloatArray, preconditioner: Preconditioner
) -> FloatArray | None:
    """Solve `matrix @ x = right_hand_side` by repeated BiCGSTAB runs on the residual.

    Return x once each equation holds up to the rounding of its terms, which is the accuracy of LU
    factorization, or None on failure. The tolerance is per equation, so small values keep their
    precision beside large ones.
    """
    abs_matrix = abs(matrix)
    relative_tolerance = 2 * np.finfo(float).eps * np.sqrt(np.diff(matrix.indptr) + 1)
    values = np.zeros(len(right_hand_side))
    for _ in range(MAX_REFINEMENT_COUNT):
        residual = right_hand_side - matrix @ values
        tolerance = (
            relative_tolerance * (np.abs(right_hand_side) + abs_matrix @ np.abs(values))
            + np.finfo(float).tiny
        )
        if (np.abs(residual) <= tolerance).all():
            return values
        residual[np.abs(residual) <= tolerance / 2] = 0  # rounding noise would dominate the rest
        scale = np.abs(residual).max()
        correction = _run_bicgstab(matrix, residual / scale, preconditioner)
        if correction is None:
            return None
        values += scale * correction
    return None


def _run_bicgstab(
    matrix: csr_array, residual: FloatArray, preconditioner: Preconditioner
) -> FloatArray | None:
    """Solve `matrix @ x = residual` by van der Vorst's BiCGSTAB. Return None on failure.

    `residual` must have a maximum norm of 1. scipy's version uses the right-hand side as its shadow
    residual, and so breaks down when few states have a reward.
    """
    shadow_residual = np.random.default_rng(0).random(len(residual))
    values, direction, rho = np.zeros(len(residual)), residual, shadow_residual @ residual
    for _ in range(MAX_BICGSTAB_ITERATION_COUNT):
        step = preconditioner(direction)
        step_product = matrix @ step
        alpha = rho / (shadow_residual @ step_product)
        values += alpha * step
        residual = residual - alpha * step_product
        if not np.abs(residual).max() > TARGET_RELATIVE_RESIDUAL:
            break
        stabilizer_step = preconditioner(residual)
        stabilizer_product = matrix @ stabilizer_step
        omega = (stabilizer_product @ residual) / (stabilizer_product @ stabilizer_product)
        values += omega * stabilizer_step
        residual = residual - omega * stabilizer_product
        if not np.abs(residual).max() > TARGET_RELATIVE_RESIDUAL:
            break
        rho, previous_rho = shadow_residual @ residual, rho
        direction = residual + (rho / previous_rho) * (alpha / omega) * (
            direction - omega * step_product
        )
    return values if np.abs(residual).max() <= MAX_RELATIVE_RESIDUAL else None
