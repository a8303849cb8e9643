"""Tests of the solvers on random MDPs, against exhaustive search and linear programming."""

import itertools
import os
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

import snaketd
from snaketd.errors import InputError
from snaketd.solvers.on_policy_fixed_point import (
    compute_boltzmann_fixed_point,
    compute_epsilon_greedy_fixed_point,
)
from snaketd.solvers.optimal import compute_random_policy_value, create_verified_solution
from snaketd.solvers.policies import create_uniform_policy
from snaketd.solvers.policy_evaluation import evaluate_within_time_limit
from snaketd.worlds.world_file import create_world

PLANNERS = ("policy-iteration", "value-iteration", "generalized-policy-iteration")
SEED_COUNT = int(os.environ.get("TABLE_SEEDS", 150))
REWARD_SETS = [
    (0, 0, 0, 1),
    (0, 0, -1, 1),
    (0, -1, -3),
    (0, 0, 0.1, -0.3, 0.7),
    (0, 0, 1e-6, -1e-6, 1e6, -1e6, -1),
]
# In tenths, which floats cannot represent exactly.
PROBABILITY_SPLITS = [(10,), (10,), (5, 5), (4, 6), (1, 2, 7), (3, 3, 4)]


def create_table_world(outcomes, gamma, start):
    actions = [str(action) for action in range(len(outcomes[0]))]
    return create_world(
        {"kind": "table", "actions": actions, "start": start, "outcomes": outcomes, "gamma": gamma}
    )


def generate_random_table(seed, state_count, action_count, reward_sets=REWARD_SETS):
    """Return a random outcome table and its gamma.

    The table may have zero-reward loops, duplicate or unavailable actions, duplicate outcomes, and
    no termination.
    """
    rng = random.Random(seed)
    reward_set = rng.choice(reward_sets)

    def generate_outcomes(state):
        if rng.random() < 0.3:
            return [
                [tenths / 10, rng.choice([state, state, (state + 1) % state_count]), 0, False]
                for tenths in rng.choice(PROBABILITY_SPLITS)
            ]
        terminated_flags = [rng.random() < 0.25 for _ in range(3)]
        split, outcomes = rng.choice(PROBABILITY_SPLITS), []
        for tenths, terminated in zip(split, terminated_flags, strict=False):
            next_state = rng.randrange(state_count)
            rewards = reward_set if terminated or rng.random() < 0.3 else [0, min(reward_set)]
            outcomes.append([tenths / 10, next_state, rng.choice(rewards), terminated])
        return outcomes

    table = [
        [generate_outcomes(state) for _ in range(action_count)] for state in range(state_count)
    ]
    for row in rng.sample(table, state_count // 3):
        row[-1] = row[0]
    table[0][0][0][3] = True
    gamma = rng.choice([1, 1, 1, 0.9])
    if seed % 2:
        for row in table[1:]:
            for unavailable_action in rng.sample(range(action_count), rng.randrange(action_count)):
                row[unavailable_action] = []
    if gamma < 1 and seed % 3 == 0:
        table = [
            [[[*outcome[:3], False] for outcome in action_outcomes] for action_outcomes in row]
            for row in table
        ]
    return table, gamma


def get_available_actions(row):
    return [action for action, outcomes in enumerate(row) if outcomes]


def compute_rational_policy_values(table, gamma, policy):
    """Return the values of `policy` by exact rational arithmetic.

    γ = 1 is replaced by 1 - 10^-60, so a loop with nonzero reward has a huge but finite value.
    """
    state_count, discount = len(table), Fraction(str(gamma)) - Fraction(gamma == 1, 10**60)
    rows = [
        [Fraction(row == column) for column in range(state_count + 1)] for row in range(state_count)
    ]
    for state, action in enumerate(policy):
        for probability, next_state, reward, terminated in table[state][action]:
            rows[state][state_count] += Fraction(str(probability)) * Fraction(str(reward))
            rows[state][next_state] -= Fraction(str(probability)) * discount * (not terminated)
    for pivot in range(state_count):
        rows[pivot] = [entry / rows[pivot][pivot] for entry in rows[pivot]]
        for row_index in set(range(state_count)) - {pivot}:
            rows[row_index] = [
                a - rows[row_index][pivot] * b
                for a, b in zip(rows[row_index], rows[pivot], strict=True)
            ]
    return np.array([float(row[state_count]) for row in rows])


def find_divergent_states(table, policy):
    """Return the mask of the states from which `policy` may collect nonzero rewards forever."""

    def to_abs_rewards(outcomes):
        return [[p, next_state, abs(r), terminated] for p, next_state, r, terminated in outcomes]

    abs_reward_table = [[to_abs_rewards(outcomes) for outcomes in row] for row in table]
    return compute_rational_policy_values(abs_reward_table, 1, policy) > 1e30


@pytest.mark.parametrize("seeds", np.array_split(range(SEED_COUNT), 3), ids="abc")
def test_solvers_match_exhaustive_rational_search(seeds):
    solved_count = 0
    for seed in seeds.tolist():
        table, gamma = generate_random_table(seed, 4, 2)
        world = create_table_world(table, gamma, [0.25] * 4)
        policies = list(itertools.product(*map(get_available_actions, table)))
        values = np.array(
            [compute_rational_policy_values(table, gamma, policy) for policy in policies]
        )
        if values.max() > 1e30:
            with pytest.raises(InputError, match="unbounded"):
                snaketd.solve(world)
            continue
        if gamma == 1:
            divergent_mask = np.array([find_divergent_states(table, policy) for policy in policies])
            values[divergent_mask] = -np.inf
        try:
            solution = snaketd.solve(world)
        except InputError:
            # A positive loop that can be reached only at the risk of entering a negative one.
            assert (values == -np.inf).any(), seed
            continue
        solved_count += 1
        # The docs promise 12 digits of the sum of absolute rewards, which has about 10 terms here.
        expected = pytest.approx(
            values.max(axis=0), rel=1e-9, abs=1e-11 * abs(world.distinct_rewards).max()
        )
        assert solution.values == expected, seed
        assert np.isnan(solution.q).tolist() == [
            [not action_outcomes for action_outcomes in row] for row in table
        ]
        assert values[policies.index(tuple(solution.policy))] == expected, seed
        for planner in PLANNERS:
            assert snaketd.train(world, planner).values == expected, (seed, planner)
    assert solved_count > len(seeds) / 2


def solve_linear_program(table, gamma):
    """Return the optimal values by linear programming, or None if they are unbounded.

    The lower bound of 0 corresponds to a zero-reward loop in every state.
    """
    rows, upper_bounds = [], []
    for state, actions in enumerate(table):
        for outcomes in filter(None, actions):
            row = -np.eye(len(table))[state]
            for probability, next_state, _, terminated in outcomes:
                row[next_state] += gamma * probability * (not terminated)
            rows.append(row)
            upper_bounds.append(
                -sum(probability * reward for probability, _, reward, _ in outcomes)
            )
    return linprog(np.ones(len(table)), rows, upper_bounds, bounds=(0, None)).x


@pytest.mark.parametrize("seeds", np.array_split(range(SEED_COUNT // 2), 2), ids="ab")
def test_solvers_match_linear_program(seeds):
    solved_count = 0
    for seed in seeds.tolist():
        table, gamma = generate_random_table(seed, 25, 3, REWARD_SETS[:4])
        for state, actions in enumerate(table):
            actions.append([[0.4, state, 0, False], [0.6, state, 0, False]])
        world = create_table_world(table, gamma, [0.04] * 25)
        expected = solve_linear_program(table, gamma)
        if expected is None:
            with pytest.raises(InputError, match="unbounded"):
                snaketd.solve(world)
            continue
        solved_count += 1
        assert snaketd.solve(world).values == pytest.approx(expected, abs=1e-7), seed
        for planner in PLANNERS:
            actual = snaketd.train(world, planner).values
            assert actual == pytest.approx(expected, abs=1e-7), (seed, planner)
    assert solved_count > len(seeds) / 3


def compute_reference_approx(table, gamma, reduce_actions, sweep_count):
    """Return a `pytest.approx` of the mean state value after `sweep_count` sweeps from 0.

    `reduce_actions` maps the values of a state's available actions to the state's value.
    """
    values = [0] * len(table)

    def compute_q(outcomes):
        return sum(
            p * (r + gamma * values[next_state] * (not terminated))
            for p, next_state, r, terminated in outcomes
        )

    for _ in range(sweep_count):
        values = [
            reduce_actions(np.array([compute_q(outcomes) for outcomes in row if outcomes]))
            for row in table
        ]
    return pytest.approx(np.mean(values), abs=1e-7)


@pytest.mark.parametrize("seed", range(1, 20, 2))
def test_stochastic_policies_use_only_available_actions(seed):
    table, _ = generate_random_table(seed, 5, 3, REWARD_SETS[:4])
    world = replace(create_table_world(table, 0.5, [0.2] * 5), time_limit=3)
    expected = compute_reference_approx(table, 0.5, np.mean, 40)
    assert compute_random_policy_value(world, 0.5) == expected
    expected = compute_reference_approx(table, 0.5, lambda q: 0.7 * q.max() + 0.3 * q.mean(), 40)
    assert compute_epsilon_greedy_fixed_point(world, 0.5, 0.3).start_value == expected
    expected = compute_reference_approx(
        table, 0.5, lambda q: np.average(q, weights=np.exp(q / 2)), 40
    )
    assert compute_boltzmann_fixed_point(world, 0.5, 2).start_value == expected
    finite_horizon_values = evaluate_within_time_limit(world, 0.5, create_uniform_policy(world))
    assert finite_horizon_values.optimal_value == compute_reference_approx(table, 0.5, np.max, 3)
    assert finite_horizon_values.policy_value == compute_reference_approx(table, 0.5, np.mean, 3)


def test_state_with_value_minus_infinity_selects_available_action():
    table = [[[[1, 0, 2, True]], [[1, 1, 0, False]]], [[], [[1, 1, -1, False]]]]
    world = create_table_world(table, 1, [1, 0])
    solution = snaketd.solve(world)
    assert solution.values.tolist() == [2, -np.inf]
    assert solution.best.tolist() == [[True, False], [False, True]]
    assert solution.policy.tolist() == [0, 1]
    assert compute_epsilon_greedy_fixed_point(world, 1, 0.1).start_value == -np.inf


def test_gambler_table_policy_avoids_zero_stake():
    def create_outcomes(capital, stake):
        if stake > min(capital, 100 - capital):
            return []
        win_capital, loss_capital = capital + stake, capital - stake
        return [
            [0.4, win_capital, int(win_capital == 100 > capital), win_capital in (0, 100)],
            [1 - 0.4, loss_capital, 0, loss_capital in (0, 100)],
        ]

    table = [[create_outcomes(capital, stake) for stake in range(51)] for capital in range(101)]
    solution = snaketd.solve(
        create_table_world(table, 1, [int(capital == 50) for capital in range(101)])
    )
    assert solution.values[[25, 50, 75, 99]] == pytest.approx([0.16, 0.4, 0.64, 0.964333], abs=5e-7)
    assert 0 not in solution.policy


@pytest.mark.parametrize("planner", PLANNERS)
def test_zero_reward_loop_does_not_retain_overestimate(planner):
    loop_outcomes = [[1, 0, 0, False]]
    reward_outcomes = [[1, 1, 1, False]]
    penalty_outcomes = [[1, 1, -2, True]]
    table = [[loop_outcomes, reward_outcomes], [penalty_outcomes, penalty_outcomes]]
    assert snaketd.train(create_table_world(table, 1, [1, 0]), planner).values.tolist() == [0, -2]


@pytest.mark.parametrize(
    "values", [[0.0], [1 - 1e-7], [2.0]], ids=["too low", "slightly too low", "too high"]
)
def test_verification_rejects_suboptimal_values(values):
    world = create_table_world([[[[1, 0, 0, False]], [[1, 0, 1, True]]]], 1, [1])
    with pytest.raises(InputError, match="optimal action"):
        create_verified_solution(world, 1, np.array(values), np.array(values))
