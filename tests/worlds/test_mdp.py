"""Tests of world files with named states, and of the hints for invalid TOML."""

import contextlib
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snaketd import InputError, load_world, solve
from snaketd.worlds.world_file import create_world, to_toml

ROBOT_TOML = """kind = "mdp"
gamma = 0.9
start = "high"
[states.high]
search = [{ p = 0.8, to = "high", reward = 5 }, { p = "1/5", to = "low", reward = 5 }]
wait = { to = "high", reward = 1 }
[states.low]
recharge = { to = "high" }
quit = { to = "off" }
[states.off]
[layout]
high = [0, 0]
"""


def load_world_text(text):
    Path("w.toml").write_text(text, encoding="utf-8")
    return load_world("w.toml")


def capture_load_error(text):
    with pytest.raises(InputError) as exc_info:
        load_world_text(text)
    return str(exc_info.value)


def test_states_and_actions_are_indexed_in_file_order():
    world = load_world_text(ROBOT_TOML)
    assert world.state_names == ("high", "low", "off")
    assert world.action_names == ("search", "wait", "recharge", "quit")
    assert world.action_mask[:2].tolist() == [
        [True, True, False, False],
        [False, False, True, True],
    ]
    assert [world.parse_state(text) for text in ("low", " LOW", "1")] == [1, 1, 1]
    high_value = 5 / (1 - 0.9 * 0.8 - 0.9 * 0.2 * 0.9)
    assert solve(world).values[:2] == pytest.approx([high_value, 0.9 * high_value])
    assert load_world_text(to_toml(world)).spec == world.spec


@pytest.mark.parametrize(
    ("start", "expected"),
    [("", [0.5, 0.5, 0]), ('start = { high = "1/4", low = 0.75 }', [0.25, 0.75, 0])],
)
def test_start_accepts_default_and_distribution(start, expected):
    world = load_world_text(ROBOT_TOML.replace('start = "high"', start))
    assert world.start_probability.tolist() == expected


ROUNDED_THIRDS_TOML = "[" + '{ p = 0.33, to = "low" },' * 3 + "]"


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "message"),
    [
        (
            '{ to = "off" }',
            ROUNDED_THIRDS_TOML,
            "state 'low', action 'quit': the probabilities sum to 0.99, not 1",
        ),
        ('{ to = "off" }', ROUNDED_THIRDS_TOML, '"1/3"'),
        ('"off" }', '"of" }', "state 'low', action 'quit': unknown state 'of'; did you mean 'off'"),
        ('start = "high"', 'start = "off"', "start: state 'off' has no actions"),
        ("reward = 1", "rewrd = 1", "action 'wait': unknown key 'rewrd'; did you mean 'reward'"),
        ("high = [0, 0]", "high = [0, 0]\nlow = [0, 0]", "'high' is at [0, 0] already"),
        ('"1/5"', '"1/0"', "action 'search': p must be a number"),
        ("states.off", 'states."\\u001b"', "printable"),
        ('"1/5"', "1/5", 'line 5: a fraction goes in quotes: p = "1/5"'),
        ('"off" }', "off }", 'write to = "off"'),
        ('{ to = "off" }', '{"to": "off"}', 'write quit = { to = "off" }'),
        ('{ to = "off" }', '[(1, "off", 0, True)]', "an outcome is written { p = 0.5"),
        ('"off" }', '"off", ends = True }', "write ends = true"),
        ("states.off", "states.flat battery", 'write [states."flat battery"]'),
        ("quit =", "退出 =", 'in quotes: "退出" ='),
        ("quit =", "recharge =", "line 9: this name is given twice"),
    ],
)
def test_invalid_mdp_error_names_location_and_fix(valid_text, invalid_text, message):
    assert message in capture_load_error(ROBOT_TOML.replace(valid_text, invalid_text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ladders = {3: 22, 5: 8}", "write ladders = [[3, 22], [5, 8]]"),
        ("snakes = {\n  27: 1,\n  21: 9,\n}", "write snakes = [[27, 1], [21, 9]]"),
        ("ladders = {3 = 22}", "write ladders = [[3, 22]]"),
        ("ladders = [(3, 22), (5, 8)]", "write ladders = [[3, 22], [5, 8]]"),
        ("dice = (3, 6)", "write dice = [3, 6]"),
        ('desc=["SF", "HG"]', 'map = ["SF", "HG"]'),
        ('desc=["SF", "HG"], is_slippery=True', 'map = ["SF", "HG"]'),
        ('map = "SG"\nis_slippery=True', 'slip = "2/3"'),
        ('map = "SG"\nis_slippery = false', "slip = 0"),
        ('map = "SG"\nslip = 2/3', 'slip = "2/3"'),
        ("gamma = .9", "write gamma = 0.9"),
        ('env = gym.make("FrozenLake-v1")', "gym:FrozenLake-v1,is_slippery=False"),
    ],
)
def test_python_syntax_error_suggests_toml_equivalent(text, message):
    assert message in capture_load_error(text)


def test_continuing_world_requires_gamma_below_one(cli):
    continuing_toml = ROBOT_TOML.replace('quit = { to = "off" }', "")
    message = capture_load_error(continuing_toml.replace("gamma = 0.9", ""))
    assert "no path leads from 'high' to 'off'" in message and "lower gamma" in message
    assert load_world_text(continuing_toml).is_continuing
    for command_line in ("solve w.toml", "train w.toml", "compare w.toml --method sarsa"):
        assert "lower gamma" in cli.run_error(f"{command_line} --gamma 1")


def test_too_many_distinct_action_names_are_rejected():
    states = {f"s{index}": {f"go{index}": {"to": "s0"}} for index in range(2000)}
    with pytest.raises(InputError, match=r"2,000 actions .* share their actions' names"):
        create_world({"gamma": 0.9, "states": states})


FUZZ_TOKENS = [*'[]{}(),=:"/.-#\n', "", "True", "low", "p", "1e999", "1/3", "高", "\\", "[[", "'''"]


@settings(max_examples=400)
@given(
    st.integers(0, len(ROBOT_TOML)),
    st.integers(0, 8),
    st.lists(st.sampled_from(FUZZ_TOKENS), max_size=3),
)
def test_fuzzed_text_loads_or_raises_input_error(offset, deleted_count, inserted_tokens):
    with contextlib.suppress(InputError):
        world = load_world_text(
            ROBOT_TOML[:offset] + "".join(inserted_tokens) + ROBOT_TOML[offset + deleted_count :]
        )
        assert create_world(tomllib.loads(to_toml(world))).fingerprint == world.fingerprint


KEY_STRATEGY = st.sampled_from(["a", "b", "to", "p", "reward", "ends"])
FUZZ_VALUE_STRATEGY = st.recursive(
    st.sampled_from(["a", "b", "1/2", 0, 1, 0.5, -1, True, np.nan]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEY_STRATEGY, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(st.sampled_from(["start", "layout", "actions", "states", "go"]), FUZZ_VALUE_STRATEGY)
def test_fuzzed_config_loads_or_raises_input_error(key, fuzz_value):
    states = {"a": {"stop": {"to": "b"}, "go": fuzz_value if key == "go" else {"to": "a"}}, "b": {}}
    with contextlib.suppress(InputError):
        world = create_world({"states": states} | ({} if key == "go" else {key: fuzz_value}))
        assert np.allclose(world.table.probability.sum(axis=2), world.action_mask)
