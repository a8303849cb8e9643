"""Tests that batch evaluation agrees with evaluating each policy alone."""

import numpy as np
import pytest

import snaketd
from snaketd.solvers import batch_evaluation
from snaketd.solvers.batch_evaluation import evaluate_policies
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import MarkovChain, compute_start_value
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from tests.helpers import create_grid_world, create_random_world, create_robot_world


def generate_random_policies(world, seed, policy_count=12):
    """Return actions by [policy, state], ranging from wholly random to optimal."""
    rng, optimal_actions = np.random.default_rng(seed), snaketd.solve(world).policy
    action_scores = rng.random((policy_count, *world.action_mask.shape)) * world.action_mask
    random_actions = action_scores.argmax(axis=2)
    optimal_mask = rng.random(random_actions.shape) < np.linspace(0, 1, policy_count)[:, None]
    actions = np.where(optimal_mask, optimal_actions, random_actions)
    return np.where(world.decision_state_mask, actions, -1)


def assert_batch_matches_single_evaluation(world, policies):
    values, is_improper = evaluate_policies(world, policies, world.gamma)
    chains = [MarkovChain(world, create_deterministic_policy(world, policy)) for policy in policies]
    expected_values = [
        compute_start_value(world, chain.compute_values(world.gamma)) for chain in chains
    ]
    assert values == pytest.approx(expected_values, rel=1e-8, abs=1e-12)
    assert is_improper.tolist() == [
        not chain.can_terminate[chain.find_reachable_states()].all() for chain in chains
    ]


@pytest.mark.parametrize("seed", range(60))
def test_batch_evaluation_is_exact_on_random_worlds(seed):
    world = create_random_world(seed)
    assert_batch_matches_single_evaluation(world, generate_random_policies(world, seed))


@pytest.mark.parametrize("name", BUILTIN_WORLD_NAMES)
def test_batch_evaluation_is_exact_on_builtin_worlds(name):
    world = snaketd.load_world(name)
    assert_batch_matches_single_evaluation(world, generate_random_policies(world, 1))


def test_batch_evaluation_is_exact_on_continuing_and_mixed_loop_worlds():
    mixed_loop_world = create_grid_world(
        "S.C./..../.C.G", step_reward=0, goal_reward=1, slip=0.1, wind=[0, 0, 0, 2]
    )
    for world in (create_robot_world(), mixed_loop_world):
        assert_batch_matches_single_evaluation(world, generate_random_policies(world, 2, 60))


def test_batch_evaluation_is_exact_in_chunks_and_above_cost_limit(monkeypatch):
    world = create_grid_world("S.../.H../...G", slip=0.2)
    monkeypatch.setattr(batch_evaluation, "MAX_CHUNK_ENTRY_COUNT", 700)
    monkeypatch.setattr(batch_evaluation, "MIN_CHUNK_POLICY_COUNT", 5)
    assert_batch_matches_single_evaluation(world, generate_random_policies(world, 3))
    monkeypatch.setattr(batch_evaluation, "MAX_ELIMINATION_COST", 9)
    world = create_grid_world("S.../.H../...G", slip=0.3)
    assert batch_evaluation.build_elimination_plan(world) is None
    assert_batch_matches_single_evaluation(world, generate_random_policies(world, 3))


def test_batch_evaluation_is_accurate_for_rare_termination():
    # Termination needs 8 consecutive successes of probability 0.001, or Σ 1000^k expected steps.
    table = {
        state: {"try": [(0.001, state + 1, -1, state == 7), (0.999, 0, -1, False)]}
        for state in range(8)
    }
    world = snaketd.from_table(table | {8: {}}, start=0)
    values, is_improper = evaluate_policies(world, np.zeros((4, 9), dtype=int), 1.0)
    assert values == pytest.approx(-sum(1000**power for power in range(1, 9)), rel=1e-12)
    assert not is_improper.any()


def test_discounted_loop_matches_geometric_series():
    table = {0: {"go": [(1, 1, 5, False)]}, 1: {"go": [(1, 2, 1, False)]}}
    world = snaketd.from_table(table | {2: {"go": [(1, 1, 2, False)]}}, gamma=0.5, start=0)
    (value,), (is_improper,) = evaluate_policies(world, np.zeros((1, 3), dtype=int), 0.5)
    assert value == pytest.approx(5 + (0.5 * 1 + 0.25 * 2) / (1 - 0.25)) and is_improper
