"""Tests of the sparse solvers on chains of several topologies, against dense solvers."""

import subprocess
import sys

import numpy as np
import pytest

from snaketd.solvers import gth_elimination, linear_solver, sparse_solver
from snaketd.worlds.graph import find_reachable

STATE_COUNT = 400


def create_chain(topology, gamma):
    """Return the arguments of `solve_chain` for a chain with three edges per state."""
    rng = np.random.default_rng(3)
    edge_sources = np.repeat(np.arange(STATE_COUNT), 3)
    random_targets = rng.integers(STATE_COUNT, size=len(edge_sources))
    neighbor_targets = np.clip(edge_sources + np.tile([-1, 1, 1], STATE_COUNT), 0, STATE_COUNT - 1)
    edge_targets = {
        "random": random_targets,
        "corridor": neighbor_targets,
        "both": np.where(edge_sources < STATE_COUNT // 4, random_targets // 3, neighbor_targets),
        "hubs": np.where(np.arange(len(edge_sources)) % 3, random_targets % 2, random_targets),
    }[topology]
    continuation_probabilities = (
        np.where((edge_sources == STATE_COUNT - 1) | (edge_sources == 1), 0.5, 1) * gamma
    )
    rewards = np.column_stack([rng.random(STATE_COUNT), np.arange(STATE_COUNT) == STATE_COUNT - 1])
    return (
        edge_sources,
        edge_targets,
        continuation_probabilities / 3,
        1 - continuation_probabilities[::3],
        rewards,
    )


@pytest.mark.parametrize("gamma", [0.9, 0.999, 1])
@pytest.mark.parametrize("topology", ["random", "corridor", "both", "hubs"])
def test_iterative_solver_is_accurate_for_every_state(topology, gamma, monkeypatch):
    monkeypatch.setattr(sparse_solver, "MAX_LU_COST_PER_STATE", -1)
    monkeypatch.delattr(sparse_solver, "splu")
    edge_sources, edge_targets, probabilities, exit_probabilities, rewards = create_chain(
        topology, gamma
    )
    transition_matrix = linear_solver._build_dense_matrix(
        edge_sources, edge_targets, probabilities, STATE_COUNT
    )
    expected = gth_elimination.solve_gth(transition_matrix, exit_probabilities, rewards)
    actual = sparse_solver.solve_sparse(edge_sources, edge_targets, probabilities, rewards)
    np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=0)


def test_stalled_iteration_falls_back_to_lu(monkeypatch):
    monkeypatch.setattr(sparse_solver, "MAX_LU_COST_PER_STATE", -1)
    monkeypatch.setattr(sparse_solver, "MAX_BICGSTAB_ITERATION_COUNT", 1)
    edge_sources, edge_targets, probabilities, _, rewards = create_chain("random", 0.999)
    transition_matrix = linear_solver._build_dense_matrix(
        edge_sources, edge_targets, probabilities, STATE_COUNT
    )
    expected = np.linalg.solve(np.eye(STATE_COUNT) - transition_matrix, rewards)
    actual = sparse_solver.solve_sparse(edge_sources, edge_targets, probabilities, rewards)
    np.testing.assert_allclose(actual, expected, rtol=1e-10)


@pytest.mark.parametrize("topology", ["random", "corridor", "both", "hubs"])
def test_dense_and_sparse_gth_match_lapack(topology, monkeypatch):
    monkeypatch.setattr(sparse_solver, "MIN_SPARSE_STATE_COUNT", 20)
    edge_sources, edge_targets, probabilities, exit_probabilities, rewards = create_chain(
        topology, 0.99
    )
    transition_matrix = linear_solver._build_dense_matrix(
        edge_sources, edge_targets, probabilities, STATE_COUNT
    )
    expected = np.linalg.solve(np.eye(STATE_COUNT) - transition_matrix, rewards)
    sparse_solution = sparse_solver.solve_gth_sparse(
        edge_sources, edge_targets, probabilities, exit_probabilities, rewards
    )
    dense_solution = gth_elimination.solve_gth(transition_matrix, exit_probabilities, rewards)
    for actual in (sparse_solution, dense_solution):
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize("state_count", [40, 5000])
def test_solve_chain_is_accurate_for_very_long_episodes(state_count):
    # Each step advances with probability p, or else restarts. The expected episode length is that
    # of waiting for `state_count` consecutive successes.
    p, states = 1e-30 ** (1 / state_count), np.arange(state_count)
    edge_sources, edge_targets = np.append(states[:-1], states), np.append(states[1:], 0 * states)
    probabilities = np.append(np.full(state_count - 1, p), np.full(state_count, 1 - p))
    exit_probabilities = np.where(states == state_count - 1, p, 0.0)
    step_counts = linear_solver.solve_chain(
        edge_sources, edge_targets, probabilities, exit_probabilities, np.ones((state_count, 1))
    )
    assert step_counts[0, 0] == pytest.approx((p**-state_count - 1) / (1 - p), rel=1e-11)


@pytest.mark.parametrize("start_count", [0, 1, 9])
def test_sparse_reachability_matches_python_search(start_count):
    rng = np.random.default_rng(start_count)
    edge_sources, edge_targets = rng.integers(STATE_COUNT, size=(2, 2 * STATE_COUNT))
    start_mask = np.arange(STATE_COUNT) < start_count
    expected = find_reachable(start_mask, edge_sources, edge_targets)
    actual = sparse_solver.find_reachable_sparse(start_mask, edge_sources, edge_targets)
    assert actual.tolist() == expected.tolist()


def test_solving_small_world_does_not_import_scipy():
    code = "import snaketd, sys; snaketd.solve('cliff'); print(*sys.modules)"
    assert "scipy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_lu_cost_is_low_for_grid_and_high_for_random_graph():
    rng, states = np.random.default_rng(0), np.arange(10_000)
    edge_sources = np.repeat(states, 4)
    grid_targets = np.clip(edge_sources + np.tile([-100, -1, 1, 100], len(states)), 0, states[-1])
    grid_targets[rng.choice(len(grid_targets), 50)] = 0

    def estimate_cost(edge_targets):
        return sparse_solver._estimate_lu_cost(
            sparse_solver.csr_array((np.ones(len(edge_sources)), (edge_sources, edge_targets)))
        )

    max_cost = sparse_solver.MAX_LU_COST_PER_STATE * len(states)
    assert estimate_cost(grid_targets) < max_cost < estimate_cost(rng.permutation(edge_sources))
