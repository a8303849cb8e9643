"""Tests that saving an edited world keeps its file's comments."""

import tomllib

import pytest

from snaketd.files import read_asset
from snaketd.worlds.file_update import update_world_file
from snaketd.worlds.world_file import apply_overrides, create_world, to_toml
from tests.helpers import create_random_world

BOARD_TOML = """\
# For week 3.
name = "small # board"
squares = 20  # keep it small
ladders = [
    [2, 9],  # the short one
    [3, 15],  # the long one
]
"""


def load_world_text(text):
    return create_world(tomllib.loads(text))


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_edit_changes_only_its_keys(line_ending):
    text = BOARD_TOML.replace("\n", line_ending)
    world = apply_overrides(load_world_text(text), {"squares": 30})
    assert update_world_file(text, world) == text.replace("20", "30")


def test_removed_ladder_keeps_its_comment():
    world = apply_overrides(load_world_text(BOARD_TOML), {"ladders": [[3, 15], [4, 8]]})
    updated_text = update_world_file(BOARD_TOML, world)
    assert load_world_text(updated_text).to_dict() == world.to_dict()
    assert "[3, 15],  # the long one" in updated_text and updated_text.count("# the short one") == 1


@pytest.mark.parametrize("seed", range(40))
def test_update_world_file_round_trips_random_worlds(seed):
    names = "cliff", "maze-blocking", "four-by-three", "gridworld", "classic", "lake", "corners"
    template = (
        read_asset(f"worlds/{names[seed % 7]}.toml")
        if seed < 21
        else to_toml(create_random_world(-seed))
    )
    world = create_random_world(seed)
    updated_text = update_world_file(f"# first\n{template}# last\n", world)
    assert load_world_text(updated_text).to_dict() == world.to_dict()
    assert updated_text.count("# first") == updated_text.count("# last") == 1
