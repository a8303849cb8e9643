"""Tests of the worlds as Gymnasium environments, and of Gymnasium's environments as worlds."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import snaketd
import snaketd.gym
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from snaketd.worlds.grid import GridSpec


# check_env samples an action in one state and takes it in another, where it may be unavailable.
@pytest.mark.parametrize(
    "name", [n for n in BUILTIN_WORLD_NAMES if not snaketd.load_world(n).has_unavailable_actions]
)
def test_builtin_worlds_pass_check_env(name):
    env = gymnasium.make(f"snaketd/{name}-v0")
    check_env(env.unwrapped, skip_render_check=True)
    assert snaketd.load_world(name).start_probability[env.reset(seed=1)[0]] > 0


@pytest.mark.parametrize(
    ("name", "env_id"),
    [
        ("cliff", "CliffWalking-v1"),
        ("cliff-slippery", "CliffWalkingSlippery-v1"),
        ("lake", "FrozenLake-v1"),
        ("lake8", "FrozenLake8x8-v1"),
    ],
)
def test_builtin_tables_match_gymnasium(name, env_id):
    world, gym_table = snaketd.load_world(name), gymnasium.make(env_id).unwrapped.P
    for state in np.flatnonzero(world.decision_state_mask).tolist():
        for action in range(4):
            probability_differences = Counter()
            for probability, next_state, reward, terminated in gym_table[state][action]:
                probability_differences[int(next_state), reward, bool(terminated)] += probability
            for transition in world.get_transitions(state, action):
                result = transition.next_state, transition.reward, transition.terminated
                probability = world.table.probability[state, action, transition.outcome_index]
                probability_differences[result] -= probability
            assert max(map(abs, probability_differences.values())) < 1e-12
    assert isinstance(snaketd.load_world(f"gym:{env_id}").spec, GridSpec)


def test_taxi_start_value_averages_over_start_states():
    env = gymnasium.make("Taxi-v4").unwrapped
    values = [0.0] * 500

    def compute_q(outcomes):
        return sum(
            p * (r + (not terminated) * values[next_state])
            for p, next_state, r, terminated in outcomes
        )

    for _ in range(40):
        values = [max(map(compute_q, env.P[state].values())) for state in range(500)]
    expected = env.initial_state_distrib @ values
    assert snaketd.solve("gym:Taxi-v4").start_value == pytest.approx(expected)
    result = snaketd.train("gym:Taxi-v4", "q-learning", 50_000)
    assert result.greedy_value == pytest.approx(expected)


def test_env_without_transition_table_is_rejected(cli):
    assert "no transition table" in cli.run_error("solve gym:CartPole-v1")
    assert "cannot make" in cli.run_error("solve gym:Nothing-v0")


@pytest.mark.parametrize(
    ("env_id", "time_limit", "finite_horizon_value", "infinite_horizon_value"),
    [("FrozenLake-v1", 100, 0.744190, 0.823529), ("FrozenLake8x8-v1", 200, 0.913220, 1)],
)
def test_env_time_limit_is_preserved(
    cli, env_id, time_limit, finite_horizon_value, infinite_horizon_value
):
    solution = cli.run_json(f"solve gym:{env_id}")
    assert solution["start_value"] == pytest.approx(infinite_horizon_value, abs=5e-7)
    within_limit = solution["within_limit"]
    assert within_limit["optimal_value"] == pytest.approx(finite_horizon_value, abs=5e-7)
    env, win_count = gymnasium.make(env_id), 0
    for seed in range(300):
        (state, _), is_done = env.reset(seed=seed), False
        while not is_done:
            state, reward, terminated, truncated, _ = env.step(solution["policy"][state])
            is_done, win_count = terminated or truncated, win_count + reward
    # The tolerance is three standard errors of a Bernoulli mean, at its largest variance.
    assert win_count / 300 == pytest.approx(within_limit["policy_value"], abs=3 * 0.5 / 300**0.5)
    train_output = cli.run_json(f"train gym:{env_id} --episodes 5 --save run.npz")
    assert train_output["settings"]["max-steps"] == str(time_limit)
    resume_output = cli.run_json("train --resume run.npz --episodes 1")
    assert resume_output["within_limit"]["steps"] == time_limit


def test_env_with_step_inconsistent_with_table_is_rejected(cli):
    gymnasium.register(
        "Fickle-v0", "gymnasium.envs.toy_text.taxi:TaxiEnv", kwargs={"fickle_passenger": True}
    )
    assert "step disagrees with its table" in cli.run_error("solve gym:Fickle-v0")


@pytest.mark.parametrize(
    "name", [n for n in BUILTIN_WORLD_NAMES if snaketd.load_world(n).has_unavailable_actions]
)
def test_action_space_samples_only_available_actions(name):
    env, action_mask = gymnasium.make(f"snaketd/{name}-v0"), snaketd.load_world(name).action_mask
    env.action_space.seed(0)
    for seed in range(20):
        (state, _), terminated = env.reset(seed=seed), False
        while not terminated:
            action = env.action_space.sample()
            assert action_mask[state, action]
            state, _, terminated, _, _ = env.step(action)
