"""The exact moments of n-step targets and λ-returns."""

import numpy as np
import pytest

import snaketd
from snaketd.course.facts.target_moments import compute_lambda_moments, compute_n_step_moments
from snaketd.solvers.policies import create_deterministic_policy, create_uniform_policy


def test_target_stds_match_reference_on_square_50():
    world = snaketd.load_world("snake")
    solution = snaketd.solve(world)
    policy = create_deterministic_policy(world, solution.policy)
    values = np.nan_to_num(solution.values)
    monte_carlo = compute_lambda_moments(world, 1, policy, values, lambda_=1)
    one_step = compute_n_step_moments(world, 1, policy, values, n=1)
    assert (monte_carlo.mean[50, 1], one_step.mean[50, 1]) == pytest.approx(
        (83.7211, 83.7211), abs=5e-5
    )
    assert (monte_carlo.std[50, 1], one_step.std[50, 1]) == pytest.approx((8.374, 0.478), abs=5e-4)
    assert monte_carlo.std[1, solution.policy[1]] == pytest.approx(8.09, abs=5e-3)


def test_two_step_moments_match_hand_calculation():
    # From cell 4, right twice has reward 1. The other three paths bootstrap from the estimate 0.5.
    world = snaketd.load_world("walk5")
    policy = create_uniform_policy(world)
    action_moments = compute_n_step_moments(world, 1, policy, np.full(7, 0.5), n=2)
    moments = action_moments.average_over_policy(policy)
    assert (moments.mean[4], moments.mean_square[4]) == pytest.approx((0.625, 0.4375))


@pytest.mark.parametrize("lambda_", [0, 0.6, 1])
def test_lambda_moments_match_episode_enumeration(lambda_):
    loop_probability, gamma, estimate = 0.4, 0.9, 3.0
    table = {
        "A": {"go": [(loop_probability, "A", 2, False), (1 - loop_probability, "A", -1, True)]}
    }
    world, target, mean, mean_square = snaketd.from_table(table), -1.0, 0, 0
    for loop_count in range(60):
        probability = loop_probability**loop_count * (1 - loop_probability)
        mean, mean_square = mean + probability * target, mean_square + probability * target**2
        target = 2 + gamma * ((1 - lambda_) * estimate + lambda_ * target)
    moments = compute_lambda_moments(
        world, gamma, create_uniform_policy(world), np.full(world.n_states, estimate), lambda_
    )
    assert (moments.mean[0, 0], moments.mean_square[0, 0]) == pytest.approx((mean, mean_square))
