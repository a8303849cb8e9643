"""Tests of importing worlds from arrays, tables and Gymnasium environments."""

import contextlib
import json
import tomllib
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import snaketd.gym
from snaketd import InputError, from_arrays, from_table, load_world, make_env, solve
from snaketd.worlds.world_file import create_world, to_toml

# pymdptoolbox's forest example, whose actions are wait and cut.
WAIT_TRANSITIONS = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]]
FOREST_TRANSITIONS = np.array([WAIT_TRANSITIONS, [[1, 0, 0]] * 3])
FOREST_REWARDS = np.array([[0, 0], [0, 1], [4, 2]])
FOREST_TRANSITION_REWARDS = np.repeat(FOREST_REWARDS.T[:, :, None], 3, axis=2)


def to_sparse_matrices(matrices):
    return [sparse.csr_matrix(matrix) for matrix in matrices]


@pytest.mark.parametrize(
    ("probabilities", "rewards"),
    [
        (FOREST_TRANSITIONS, FOREST_REWARDS),
        (FOREST_TRANSITIONS.tolist(), FOREST_REWARDS.tolist()),
        (tuple(FOREST_TRANSITIONS), FOREST_TRANSITION_REWARDS),
        (FOREST_TRANSITIONS.astype(np.float32), FOREST_REWARDS.astype(np.float32)),
        (to_sparse_matrices(FOREST_TRANSITIONS), sparse.csr_matrix(FOREST_REWARDS)),
        (
            np.array(to_sparse_matrices(FOREST_TRANSITIONS), dtype=object),
            to_sparse_matrices(FOREST_TRANSITION_REWARDS),
        ),
        (FOREST_TRANSITIONS, np.array([0, 0, 4])),
    ],
)
def test_from_arrays_solves_forest_in_every_input_format(probabilities, rewards):
    values = solve(from_arrays(probabilities, rewards, 0.9)).values
    assert values == pytest.approx([26.244, 29.484, 33.484])


@pytest.mark.parametrize(
    ("probabilities", "rewards", "gamma", "message"),
    [
        (
            FOREST_TRANSITIONS,
            FOREST_REWARDS.T,
            0.9,
            r"R must have the shape \(3, 2\).* not \(2, 3\)",
        ),
        (FOREST_TRANSITIONS.transpose(1, 0, 2), FOREST_REWARDS, 0.9, "for each action, square"),
        (
            FOREST_TRANSITIONS * 0.9,
            FOREST_REWARDS,
            0.9,
            "state '0', action '0': the probabilities sum to 0.9,",
        ),
        (FOREST_TRANSITIONS, FOREST_REWARDS, 1, "lower gamma"),
        (None, FOREST_REWARDS, 0.9, "P must be"),
        (FOREST_TRANSITIONS, None, 0.9, "R must be"),
    ],
)
def test_from_arrays_rejects_invalid_input(probabilities, rewards, gamma, message):
    with pytest.raises(InputError, match=message):
        from_arrays(probabilities, rewards, gamma)


def test_zero_reward_absorbing_state_is_terminal():
    assert solve(from_arrays([[[0.5, 0.5], [0, 1]]], [-1, 0], 1)).start_value == pytest.approx(-2)


def test_from_table_solves_frozen_lake_table():
    table = gymnasium.make("FrozenLake-v1").unwrapped.P
    assert solve(from_table(table, start=0)).start_value == pytest.approx(0.823529, abs=5e-7)


def test_from_table_preserves_indices_with_unavailable_actions():
    table = {1: {0: [(1, 0, 3, False)]}, 0: {1: [(Fraction(1), None, np.int64(2), np.True_)]}}
    world = from_table(table, start=[0, 1])
    assert (world.state_names, world.action_names) == (("0", "1", "None"), ("0", "1"))
    assert solve(world).start_value == 5
    assert create_world(world.to_dict()).action_names == ("0", "1")


NAME_STRATEGY = st.one_of(
    st.text(max_size=4),
    st.integers(0, 3),
    st.tuples(st.integers(0, 1), st.text(max_size=2)),
    st.sampled_from(["1", 'a "b".c', "高", "x" * 200, "x" * 201, None, 0.5]),
)


@settings(max_examples=60)
@given(*[st.lists(NAME_STRATEGY, min_size=1, max_size=4, unique=True)] * 2)
def test_arbitrary_names_round_trip_through_toml_and_json(states, actions):
    table = {
        state: {action: [(0.5, states[0], 1, False), (0.5, state, 2, True)] for action in actions}
        for state in states
    }
    world = from_table(table)
    assert (world.n_states, world.n_actions) == (len(states), len(actions))
    for config in (tomllib.loads(to_toml(world)), json.loads(json.dumps(world.to_dict()))):
        assert create_world(config).spec == world.spec
    assert [world.parse_state(name) for name in world.state_names] == list(range(len(states)))


FUZZ_VALUE_STRATEGY = st.recursive(
    st.sampled_from([0, 1, 0.5, "a", None, True, np.nan, np.array(1), np.ones(2), (1, 0, 0, True)]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.integers(0, 1), inner),
    max_leaves=8,
)


@settings(max_examples=200)
@given(FUZZ_VALUE_STRATEGY, st.integers(0, 6))
def test_fuzzed_table_loads_or_raises_input_error(fuzz_value, factory_index):
    factory = [
        lambda: from_table(fuzz_value, 0.9),
        lambda: from_table([[fuzz_value]], 0.9),
        lambda: from_table([[[(fuzz_value, fuzz_value, fuzz_value, True)]]], 0.9),
        lambda: from_table([[[(1, fuzz_value, 1, fuzz_value)]]], 0.9),
        lambda: from_arrays(fuzz_value, FOREST_REWARDS, 0.9),
        lambda: from_arrays(FOREST_TRANSITIONS, fuzz_value, 0.9),
        lambda: from_arrays(FOREST_TRANSITIONS, FOREST_REWARDS, 0.9, fuzz_value),
    ][factory_index]
    with contextlib.suppress(InputError):
        assert factory().start_probability.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("keywords", "n_states", "expected_value"),
    [
        ("is_slippery=False,map_name=8x8", 64, 0.9**13),
        (" is_slippery = false , desc=['SFF', 'HHG']", 6, 0.9**2),
        ("is_slippery=0,desc=[SF,HG],reward_schedule=(5,0,0)", 4, 4.5),
    ],
)
def test_gym_keywords_are_passed_to_make(keywords, n_states, expected_value):
    world = load_world(f"gym:FrozenLake-v1,{keywords}")
    assert world.n_states == n_states
    assert solve(world, 0.9).start_value == pytest.approx(expected_value)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ("is_slippery=no", "must be True or False"),
        ("slippery=False", "unexpected keyword argument 'slippery'"),
        ("map_name=9x9", "unknown value '9x9'"),
        ("8x8", "written like is_slippery=False"),
        ("desc=[SF,HG", "brackets"),
    ],
)
def test_invalid_gym_keywords_are_rejected(keywords, message):
    with pytest.raises(InputError, match=message):
        load_world(f"gym:FrozenLake-v1,{keywords}")


def test_env_loads_as_world_without_being_mutated():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False, max_episode_steps=7)
    env.reset(seed=0)
    env.step(2)
    assert solve(env, 0.9).start_value == pytest.approx(0.9**5)
    assert make_env(env).max_steps == 7
    assert env.step(2)[0] == 2
    snaketd_env = gymnasium.make("snaketd/cliff-v0")
    assert load_world(snaketd_env).fingerprint == snaketd.load_world("cliff").fingerprint


def test_reward_wrapper_inconsistent_with_table_is_rejected():
    wrapped_env = gymnasium.wrappers.TransformReward(
        gymnasium.make("CliffWalking-v1"), lambda r: 2 * r
    )
    with pytest.raises(InputError, match="step disagrees"):
        load_world(wrapped_env)
    with pytest.raises(InputError, match="from_table"):
        load_world(wrapped_env.unwrapped.P)
