"""Tests of exact evaluation, the optimal solver and the planners against known values."""

import math

import numpy as np
import pytest

import snaketd
from snaketd import load_world, solve
from snaketd.algorithms.common.method import PLANNER
from snaketd.algorithms.registry import get_method_names
from snaketd.solvers.dynamic_programming import GeneralizedPolicyIteration
from snaketd.solvers.on_policy_fixed_point import (
    compute_boltzmann_fixed_point,
    compute_epsilon_greedy_fixed_point,
)
from snaketd.solvers.policies import (
    create_boltzmann_policy,
    create_deterministic_policy,
    create_epsilon_greedy_policy,
    create_uniform_policy,
)
from snaketd.solvers.policy_evaluation import MarkovChain, compute_start_value, evaluate_policy
from snaketd.training.inspection.policy_path import find_policy_path
from snaketd.worlds.world_file import create_world
from tests.helpers import create_grid_world, create_random_world

OPTIMAL_VALUE_CASES = [
    ("snake", None, "86.318225"),
    ("snake", 0.8, "6.328204"),
    ("snake-empty", None, "70.523810"),
    ("classic", None, "-39.225122"),
    ("cliff", None, "-13.000000"),
    ("cliff", 0.9, "-7.4581"),
    ("cliff-slippery", None, "-64.7092"),
    ("windy", None, "-15.000000"),
    ("maze", None, f"{0.95**13:.12f}"),
    ("lake", None, "0.542026"),
    ("lake8", None, "0.414640"),
    ("lake", 1, f"{14 / 17:.9f}"),
    ("lake8", 1, "1.000000"),
]


def format_to_same_decimals(value, template):
    """Format `value` with as many decimal places as the number `template` has."""
    return f"{value:.{len(template.partition('.')[2])}f}"


def create_constant_policy(world, action):
    return create_deterministic_policy(world, np.full(world.n_states, action))


def compute_policy_value(world, policy, gamma=1):
    return compute_start_value(world, evaluate_policy(world, policy, gamma))


@pytest.mark.parametrize(("name", "gamma", "expected"), OPTIMAL_VALUE_CASES)
def test_optimal_value_and_policy_match_reference(name, gamma, expected):
    world, solution = load_world(name), solve(name, gamma)
    assert format_to_same_decimals(solution.start_value, expected) == expected
    policy = create_deterministic_policy(world, solution.policy)
    policy_value = compute_policy_value(world, policy, gamma or world.gamma)
    assert format_to_same_decimals(policy_value, expected) == expected


@pytest.mark.parametrize(
    "planner", [name for name in get_method_names(PLANNER) if "iteration" in name]
)
@pytest.mark.parametrize(("name", "gamma", "expected"), OPTIMAL_VALUE_CASES)
def test_planners_converge_to_optimum_despite_ties(planner, name, gamma, expected):
    assert (
        format_to_same_decimals(snaketd.train(name, planner, gamma=gamma).greedy_value, expected)
        == expected
    )


@pytest.mark.parametrize(
    ("name", "action", "expected"),
    [
        ("snake", 0, "75.955375"),
        ("snake", 1, "79.210871"),
        ("snake", None, "77.788145"),
        ("snake-empty", 0, "49.666667"),
        ("snake-empty", 1, "67.952381"),
    ],
)
def test_fixed_policy_values_match_reference(name, action, expected):
    world = load_world(name)
    policy = (
        create_uniform_policy(world) if action is None else create_constant_policy(world, action)
    )
    assert format_to_same_decimals(compute_policy_value(world, policy), expected) == expected


def test_snake_policy_selects_small_die_on_expected_squares():
    square_ranges = [
        (11, 12),
        (19, 21),
        (34, 36),
        (38, 40),
        (44, 47),
        (62, 62),
        (68, 70),
        (78, 78),
        (83, 84),
        (97, 99),
    ]
    assert np.flatnonzero(solve("snake").policy == 0).tolist() == [
        square for low, high in square_ranges for square in range(low, high + 1)
    ]


def test_classic_value_with_overshoot_win_matches_reference():
    world = create_world({**load_world("classic").to_dict(), "overshoot": "win"})
    assert f"{solve(world).start_value:.6f}" == "-35.834938"


def test_random_walk_values_are_linear():
    for name, expected in (("walk5", np.arange(1, 6) / 6), ("walk19", np.arange(-9, 10) / 10)):
        world = load_world(name)
        values = evaluate_policy(world, create_uniform_policy(world), 1)
        assert values[1:-1] == pytest.approx(expected)


def test_cliff_epsilon_greedy_values_match_reference():
    cliff = load_world("cliff")
    epsilon_greedy_policy = create_epsilon_greedy_policy(
        solve(cliff).best | ~cliff.decision_state_mask[:, None], 0.1
    )
    assert f"{compute_policy_value(cliff, epsilon_greedy_policy):.3f}" == "-50.800"
    fixed_point = compute_epsilon_greedy_fixed_point(cliff, 1, 0.1)
    assert f"{fixed_point.start_value:.3f}" == "-20.708"
    assert 18 in find_policy_path(cliff, fixed_point.q.argmax(axis=1)).states  # the middle row


def test_boltzmann_fixed_point_is_self_consistent():
    world = load_world("snake")
    fixed_point = compute_boltzmann_fixed_point(world, 1, 1.0)
    policy = create_boltzmann_policy(fixed_point.q, 1.0)
    assert fixed_point.has_converged
    assert (policy * fixed_point.q).sum(axis=1)[1] == pytest.approx(
        compute_policy_value(world, policy)
    )


def test_negative_loop_is_detected_with_value_minus_infinity():
    cliff = load_world("cliff")
    chain = MarkovChain(cliff, create_constant_policy(cliff, 0))
    assert compute_start_value(cliff, chain.compute_values(1)) == -math.inf
    assert chain.compute_finish_probability() == 0
    assert compute_start_value(cliff, chain.compute_values(0.9)) == pytest.approx(-10)
    assert find_policy_path(cliff, np.zeros(48, dtype=int)) == ([36, 24, 12, 0], [0])


def test_zero_reward_loop_has_value_zero():
    lake = load_world("lake8")
    # At γ = 1, taking the first of each state's tied actions never reaches the goal.
    policy = create_deterministic_policy(lake, solve(lake, 1).best.argmax(axis=1))
    assert compute_policy_value(lake, policy) == 0


def test_zero_reward_loop_is_preferred_to_negative_terminal_reward():
    assert solve(create_grid_world("S.G", step_reward=0, goal_reward=-5)).start_value == 0


@pytest.mark.parametrize("seed", range(40))
def test_solve_matches_reference_value_iteration(seed):
    world = create_random_world(seed)
    table, values = world.table, np.zeros(world.n_states)
    for _ in range(20_000):
        targets = table.reward + world.gamma * ~table.terminated * values[table.next_state]
        previous_values, values = values, (table.probability * targets).sum(axis=2).max(axis=1)
        if np.array_equal(previous_values, values):
            break
    converged_mask = world.decision_state_mask & (abs(values - previous_values) < 1e-10)
    actual = solve(world).values
    assert actual[converged_mask] == pytest.approx(values[converged_mask], abs=1e-6)
    divergent_mask = world.decision_state_mask & ~converged_mask
    assert (actual[divergent_mask] <= values[divergent_mask]).all()


def test_solve_finds_shortest_path_in_ten_thousand_state_grid():
    world = create_grid_world("/".join(["S" + "." * 99, *["." * 100] * 98, "." * 99 + "G"]))
    assert solve(world).start_value == pytest.approx(-198)


@pytest.mark.parametrize("seed", range(60))
def test_policy_iteration_from_uniform_policy_matches_solve(seed):
    world = create_random_world(seed)
    actual = snaketd.train(world, "policy-iteration").values
    assert actual == pytest.approx(solve(world).values, nan_ok=True)


def test_boltzmann_policy_divides_by_temperature():
    assert create_boltzmann_policy(np.log([[1.0, 3.0]]), 0.5)[0] == pytest.approx([0.1, 0.9])


def test_improper_policy_has_finish_probability_below_one():
    outcomes = [[[[0.25, 0, 1, True], [0.75, 1, 0, False]]], [[[1, 1, 0, False]]]]
    world = create_world(
        {"kind": "table", "actions": ["go"], "start": [1, 0], "outcomes": outcomes}
    )
    assert MarkovChain(world, create_uniform_policy(world)).compute_finish_probability() == 0.25


def test_evaluate_policy_is_accurate_for_rare_termination():
    outcomes = [[[[1e-12, 0, -1, True], [1 - 1e-12, 1, -1, False]]], [[[1, 0, -1, False]]]]
    world = create_world(
        {"kind": "table", "actions": ["go"], "start": [1, 0], "outcomes": outcomes}
    )
    values = evaluate_policy(world, create_uniform_policy(world), 1)
    assert values[0] == pytest.approx(1 - 2e12, rel=1e-9)


def test_generalized_policy_iteration_improves_every_third_sweep():
    planner, improvement_flags = GeneralizedPolicyIteration(snaketd.load_world("lake"), 0.9, 3), []
    for _ in range(7):
        planner.run_sweep()
        improvement_flags.append(planner.is_improvement_step)
    assert improvement_flags == [True, False, False, True, False, False, True]
