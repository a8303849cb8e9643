"""The environments and agents of `make_env`, `make_agent` and `snaketd.gym`."""

import math
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import snaketd
import snaketd.gym
from snaketd import InputError
from snaketd.spaces import FallbackDiscrete
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES

NON_FINITE_VALUES = [math.nan, math.inf, np.float32("-inf")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", BUILTIN_WORLD_NAMES)
def test_builtin_worlds_pass_gymnasium_env_checker(name):
    check_env(gymnasium.make(f"snaketd/{name}-v0", render_mode="ansi").unwrapped)


def run_value_iteration(table, action_count, gamma, uses_terminal_flags):
    """Run value iteration as courses write it, over every action index in every state."""
    values, max_change = [0.0] * len(table), 1
    while max_change > 1e-11:
        max_change = 0
        for state, row in table.items():
            best_value = max(
                sum(
                    probability
                    * (
                        reward
                        + gamma * values[next_state] * (not (is_terminal and uses_terminal_flags))
                    )
                    for probability, next_state, reward, is_terminal in row[action]
                )
                for action in range(action_count)
            )
            values[state], max_change = best_value, max(max_change, abs(best_value - values[state]))
    return np.array(values)


@pytest.mark.parametrize("name", BUILTIN_WORLD_NAMES)
def test_env_transition_table_matches_world(name):
    env, world = snaketd.make_env(name), snaketd.load_world(name)
    exact_solution = snaketd.solve(world, 0.6)
    reachable_mask = world.decision_state_mask | world.terminal
    outcomes = [
        outcome
        for row in env.P.values()
        for action_outcomes in row.values()
        for outcome in action_outcomes
    ]
    assert {tuple(map(type, outcome)) for outcome in outcomes} == {(float, int, float, bool)}
    for terminal_state in np.flatnonzero(world.terminal).tolist():
        assert env.P[terminal_state] == {
            action: [(1, terminal_state, 0, True)] for action in range(world.n_actions)
        }
    ends_in_decision_state = name in ("blackjack", "four-by-three")  # as Gymnasium's Taxi does
    values = run_value_iteration(env.P, env.action_space.n, 0.6, ends_in_decision_state)
    assert values[reachable_mask] == pytest.approx(exact_solution.values[reachable_mask], abs=1e-9)
    round_trip_solution = snaketd.solve(snaketd.from_table(env.P, 0.6, env.initial_state_distrib))
    np.testing.assert_allclose(
        round_trip_solution.q[reachable_mask], exact_solution.q[reachable_mask], atol=1e-9
    )


def test_transition_table_and_render_follow_map_change():
    env = snaketd.gym.GymEnv("maze-blocking", "ansi")
    initial_table, _, initial_render = env.P, env.reset(), env.render()
    for _ in range(env.world.scheduled_changes[0][0]):
        env.step(env.world.parse_action("down"))
    assert initial_table != env.P and env.render() != initial_render


def test_load_world_recovers_world_from_env():
    cliff = snaketd.load_world("cliff")
    for env in snaketd.make_env(cliff), gymnasium.make("snaketd/cliff-v0"):
        assert snaketd.load_world(env).spec == cliff.spec


def test_ansi_render_shows_agent_position():
    env = gymnasium.make("snaketd/cliff-v0", render_mode="ansi")
    env.reset(seed=1)
    initial_lines = env.render().splitlines()
    env.step(0)
    agent_rows = [
        ["@" in line for line in lines].index(True)
        for lines in (initial_lines, env.render().splitlines())
    ]
    assert agent_rows[1] < agent_rows[0]
    with pytest.raises(InputError, match="render_mode"):
        snaketd.gym.GymEnv("cliff", render_mode="film")


def test_make_env_has_spaces_and_accepts_numpy_seeds():
    def sample_next_states(seed):
        env = snaketd.make_env("gambler", seed=seed)
        assert (env.observation_space.n, env.action_space.n) == (env.n_states, env.n_actions)
        states = []
        for _ in range(30):
            env.reset(seed=seed)
            states.append(env.step(env.action_space.sample())[0])
        env.close()
        return states

    assert sample_next_states(np.uint8(3)) == sample_next_states(3) != sample_next_states(4)


def test_action_space_samples_only_available_actions():
    for env in snaketd.make_env("max-bias"), gymnasium.make("snaketd/max-bias-v0"):
        env.action_space.seed(np.int64(0))
        for _ in range(20):
            env.reset()
            info = env.step(0)[-1]
            assert info["action_mask"][env.action_space.sample()]


def test_rgb_array_render_shows_agent_position():
    env = gymnasium.make("snaketd/cliff-v0", render_mode="rgb_array")
    env.reset()
    initial_image, _, next_image = env.render(), env.step(0), env.render()
    assert initial_image.dtype == np.uint8 and initial_image.shape[2] == 3
    assert initial_image.shape == next_image.shape
    assert 0 < (initial_image != next_image).mean() < 0.1


def test_fallback_discrete_space_samples_match_gymnasium():
    mask = np.array([0, 1, 0, 1, 1], np.int8)
    actual, expected = (
        [space.sample(sample_mask) for sample_mask in [None, mask] * 20]
        for space in (FallbackDiscrete(5, 7), gymnasium.spaces.Discrete(5, seed=7))
    )
    assert actual == expected


def test_spaces_work_without_gymnasium():
    code = "import sys, snaketd; sys.modules['gymnasium'] = None; "
    code += "space = snaketd.make_env('cliff').action_space; print(space, space.sample() in space)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Discrete(4) True\n"


@pytest.mark.parametrize("method", ["sarsa", "mc"])
def test_rejected_update_leaves_agent_unchanged(method):
    agent = snaketd.make_agent("cliff", method)
    initial_rows = agent.trainer.packed_runs.copy()
    invalid_transitions = [(36, 0, reward, 24, False) for reward in [*NON_FINITE_VALUES, None, "1"]]
    invalid_transitions += [
        ((36, {}), 0, -1, 24, False),
        (36, None, -1, 24, False),
        (36, 0, -1, math.nan, False),
    ]
    for transition in invalid_transitions:
        with pytest.raises(InputError, match="must be"):
            agent.update(*transition)
    assert np.array_equal(agent.trainer.packed_runs, initial_rows)


@pytest.mark.parametrize("reward", NON_FINITE_VALUES)
def test_world_constructors_reject_non_finite_reward(reward):
    with pytest.raises(InputError, match="reward must be a finite"):
        snaketd.from_table([[[(1, 0, reward, True)]]])
    for rewards in [reward], [[reward]], [[[reward]]]:
        with pytest.raises(InputError, match="reward must be a finite"):
            snaketd.from_arrays([[[1]]], rewards, 0.5)
    invalid_table_env = gymnasium.make("FrozenLake-v1")
    invalid_table_env.unwrapped.P[0][0] = [(1.0, 0, reward, False)]
    invalid_step_env = gymnasium.wrappers.TransformReward(
        gymnasium.make("FrozenLake-v1"), lambda _: reward
    )
    for env in invalid_table_env, invalid_step_env:
        with pytest.raises(InputError, match=r"nan|inf"):
            snaketd.load_world(env)
