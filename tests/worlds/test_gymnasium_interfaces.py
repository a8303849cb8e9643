"""Tests of action spaces, wrappers, step limits and vector environments."""

import json

import gymnasium
import pytest

import snaketd
import snaketd.gym
from snaketd.cli.main import main
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES

TERMINAL_REWARDS = {0: 10.0, 4: 1.0}


def create_outcomes(next_state):
    return [
        (1.0, next_state, TERMINAL_REWARDS.get(next_state, 0.0), next_state in TERMINAL_REWARDS)
    ]


class CorridorEnv(gymnasium.Env):
    """Five cells with the start in the middle. The actions -1, 0 and 1 are displacements."""

    action_space = gymnasium.spaces.Discrete(3, start=-1)
    observation_space = gymnasium.spaces.Discrete(5)
    P = {
        state: {action: create_outcomes((state + action) % 5) for action in (-1, 0, 1)}
        for state in range(5)
    }

    def reset(self, *, seed=None, options=None):
        self.state = 2
        return self.state, {}

    def step(self, action):
        _, self.state, reward, terminated = self.P[self.state][action][0]
        return self.state, reward, terminated, False, {}


class DoubledRewardWrapper(gymnasium.RewardWrapper):
    """A wrapper that doubles the rewards, and has a table `P` that matches."""

    def __init__(self, env):
        super().__init__(env)
        self.P = {
            state: {
                action: [
                    (p, next_state, 2 * reward, terminated)
                    for p, next_state, reward, terminated in outcomes
                ]
                for action, outcomes in row.items()
            }
            for state, row in env.unwrapped.P.items()
        }

    def reward(self, reward):
        return 2 * reward


def test_solve_selects_action_with_negative_number():
    solution = snaketd.solve(CorridorEnv(), gamma=0.9)
    assert solution.start_value == pytest.approx(0.9 * 10)
    assert solution.world.action_names[solution.policy[2]] == "a-1"


def test_table_on_wrapper_replaces_inner_table():
    solution = snaketd.solve(DoubledRewardWrapper(CorridorEnv()), gamma=0.9)
    assert solution.start_value == pytest.approx(18)


def test_wrapped_builtin_world_keeps_its_gamma():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("snaketd/lake-v0"))
    assert snaketd.solve(env).start_value == pytest.approx(0.542026, abs=1e-6)


@pytest.mark.parametrize(
    "overrides",
    [
        {"reset": lambda self: 2},
        {"reset": lambda self, seed=None: 2},
        {"step": lambda self, action: (2, 0.0, False, {})},
    ],
)
def test_old_interface_raises_input_error(overrides):
    with pytest.raises(snaketd.InputError, match="from_table"):
        snaketd.solve(type("Old", (CorridorEnv,), overrides)())


def count_steps_until_truncated(env):
    env.reset(seed=0)
    return next(count for count in range(1, 2000) if env.step(0)[3])


def test_step_limit_defaults_to_world_limit(tmp_path):
    (tmp_path / "short.toml").write_text('map = "S.G"\ntime_limit = 7')
    for env_id, keywords, expected in [
        ("snaketd/World-v0", {"world": "short.toml"}, 7),
        ("snaketd/World-v0", {"world": "short.toml", "max_episode_steps": 20}, 20),
        ("snaketd/gridworld-v0", {}, 100),  # 10 / (1 - γ)
        ("snaketd/gridworld-v0", {"max_episode_steps": 500}, 500),
    ]:
        env = gymnasium.make(env_id, **keywords)
        assert count_steps_until_truncated(env) == expected
        assert count_steps_until_truncated(gymnasium.make(env.spec)) == expected


@pytest.mark.parametrize("name", BUILTIN_WORLD_NAMES)
def test_vector_rollout_with_random_actions_stays_in_space(name):
    envs = gymnasium.make_vec(f"snaketd/{name}-v0", 3, vectorization_mode="sync")
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(150):
        assert envs.step(envs.action_space.sample())[0] in envs.observation_space


class PrintingCorridorEnv(CorridorEnv):
    def reset(self, *, seed=None, options=None):
        print("reset")
        return super().reset(seed=seed, options=options)


@pytest.mark.parametrize("command", ["solve", "spread --state 2 --action 0 --samples 10"])
def test_environment_output_does_not_corrupt_json(command, capsys, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Printing-v0", PrintingCorridorEnv)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert main([*command.split(), "gym:Printing-v0", "--json"]) == 0
    output = capsys.readouterr()
    assert json.loads(output.out)["world"] == "gym:Printing-v0"
    assert "reset" in output.err
