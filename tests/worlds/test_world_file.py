"""Tests of reading, validating and writing world files."""

import contextlib
import tomllib
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snaketd import load_world, solve
from snaketd.errors import InputError
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from snaketd.worlds.world_file import create_world, to_toml
from tests.helpers import create_grid_world

VALID_TOML = 'kind = "grid"\nmap = """\n....\nSCCG\n"""\n'


def load_world_content(content):
    Path("w.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_world("w.toml")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VALID_TOML,
        VALID_TOML.replace("\n", "\r\n"),
        VALID_TOML.replace("\n.", "\n    .").replace("\nS", "\n\tS"),
        VALID_TOML.replace("\n", "  \n\n"),
        VALID_TOML.replace("....", ". . . .").replace("SCCG", "S C C G"),
        VALID_TOML.replace("SCCG", "sccg").replace("grid", "Grid").replace("....", "fF.f"),
        VALID_TOML.replace("SCCG", "ＳＣＣＧ") + 'name = "悬崖"\n',
    ],
)
def test_load_world_accepts_formatting_variations(text):
    world = load_world_content(text)
    assert world.spec.map.to_text() == "....\nSCCG\n"
    assert solve(world).start_value == -5


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('kind = "board"\nsqaures = 9', "unknown key 'sqaures'; did you mean 'squares'"),
        ("ladders = [[3, 9]]\nsnakes = [[3, 2]]", "two jumps from square 3"),
        ("ladders = [[3, 101]]", r"\[3, 101\] goes off the board"),
        ("snakes = [[3, 9]]", r"\[3, 9\] goes the wrong way"),
        ("dice = [1]\nsnakes = [[5, 2]]", "no reachable terminal state"),
        ("step_reward = nan", "step_reward must be a finite number"),
        ("goal_reward = inf", "goal_reward must be a finite number"),
        ("gamma = 1.5", "gamma must be from 0 to 1"),
        ('map = "..G"', "no start.*row 1, column 1"),
        ('map = "S#G"', "start at row 1, column 1 to the G at row 1, column 3"),
        ('map = "S..\\n.G"', "row 2, column 3: ragged"),
        ('map = "S.\\nXG"', "row 2, column 1: unknown letter 'X'"),
        ('map = "S.G"\nwind = [1]', "wind has 1 numbers, but the map has 3"),
        ("kind = ", "not valid TOML"),
        ("", "no keys"),
        (VALID_TOML.encode("utf-16"), "not UTF-8"),
    ],
)
def test_invalid_file_error_names_cause(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_world_content(text)


def test_solve_rejects_unbounded_value_only_at_gamma_one():
    world = create_grid_world("S.G", step_reward=1, gamma=0.5)
    assert solve(world).start_value == pytest.approx(2)
    with pytest.raises(InputError, match="unbounded"):
        solve(world, gamma=1)


@pytest.mark.parametrize(
    "config",
    [{"squares": 10**9}, {"squares": 40_000, "dice": [100] * 9}, {"map": "S" + "." * 50_000 + "G"}],
)
def test_oversized_world_is_rejected_before_allocation(config):
    tracemalloc.start()
    with pytest.raises(InputError, match="limit"):
        create_world(config)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1_000_000


@pytest.mark.parametrize("name", [*BUILTIN_WORLD_NAMES, "snake:3"])
def test_builtin_world_round_trips_through_toml(name):
    world = load_world(name)
    assert load_world_content(to_toml(world)).to_dict() == world.to_dict()


@given(st.text(min_size=1, max_size=30).filter(str.strip))
def test_world_name_round_trips_through_toml(name):
    assert tomllib.loads(to_toml(create_grid_world("SG", name=name)))["name"] == name.strip()


SCALAR_STRATEGY = st.one_of(
    st.integers(-3, 40),
    st.floats(),
    st.booleans(),
    st.sampled_from(["stay", "UP", "grid", "table", ""]),
)
VALUE_STRATEGY = st.one_of(
    SCALAR_STRATEGY,
    st.text("SG.#CH\n x", max_size=14),
    st.lists(st.one_of(SCALAR_STRATEGY, st.lists(SCALAR_STRATEGY, max_size=3)), max_size=4),
)


@settings(max_examples=500)
@given(st.sampled_from(["snake", "lake", "windy"]), st.data())
def test_fuzzed_config_loads_or_raises_input_error(name, data):
    config = load_world(name).to_dict()
    config |= data.draw(
        st.dictionaries(st.sampled_from(sorted(config)), VALUE_STRATEGY, min_size=1, max_size=2)
    )
    with contextlib.suppress(InputError):
        world = create_world(config)
        assert len(solve(world).values) == world.n_states


@given(st.integers(0, 300), st.integers(0, 5), st.binary(max_size=4))
def test_fuzzed_bytes_load_or_raise_input_error(offset, deleted_count, inserted_bytes):
    content = to_toml(load_world("lake")).encode()
    with contextlib.suppress(InputError):
        world = load_world_content(
            content[:offset] + inserted_bytes + content[offset + deleted_count :]
        )
        assert world.decision_state_mask.any()
