"""Tests of the editing tools and option forms for grids and boards."""

import numpy as np
import pytest

from snaketd import load_world
from snaketd.errors import InputError
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.edit_tools import create_edit_tools
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from snaketd.worlds.world_file import create_world


def apply_option_changes(world, **changes):
    edit_tools = create_edit_tools(world)
    return edit_tools.apply_options(
        world, {field.name: field.text for field in edit_tools.get_option_fields(world)} | changes
    )


def test_grid_tools_paint_cells_change_wind_and_resize():
    world = create_world({"map": "S.G"})
    edit_tools = create_edit_tools(world)
    assert edit_tools.apply_tool("start", world, 1).spec.map.to_text() == ".SG\n"
    assert edit_tools.apply_tool("less_wind", world, 2).spec.wind == (0, 0, -1)
    assert apply_option_changes(world, rows="2", columns="4").spec.map.to_text() == "S.G.\n....\n"
    with pytest.raises(InputError, match="is the only start cell"):
        edit_tools.apply_tool("wall", world, 0)


def test_board_tools_add_move_and_remove_jump():
    world = load_world("snake-empty")
    edit_tools = create_edit_tools(world)
    for first_square, second_square, expected_jumps in (
        (2, 22, {2: 22}),
        (22, 39, {2: 39}),
        (2, 50, {50: 39}),
    ):
        assert edit_tools.apply_tool("jump", world, first_square) is None
        world = edit_tools.apply_tool("jump", world, second_square)
        assert world.spec.jumps == expected_jumps and not edit_tools.cancel_pending_edit()
    assert world.spec.snakes == ((50, 39),)
    assert edit_tools.apply_tool("remove", world, 50).spec.jumps == {}


def test_rejected_jump_remains_pending():
    world = load_world("classic")
    edit_tools = create_edit_tools(world)
    edit_tools.apply_tool("jump", world, 4)
    with pytest.raises(InputError, match="last square"):
        edit_tools.apply_tool("jump", world, 100)
    assert "starts" in edit_tools.format_instructions(world, 100)[0][0][0]
    assert edit_tools.cancel_pending_edit()


def test_editor_draws_grid_policy_as_arrows_and_labels_only_uncommon_dice():
    def render_editor_map(world, policy):
        canvas = Canvas(60, 20, DisplayOptions())
        create_edit_tools(world).draw(WorldMap(canvas, world), np.array(policy))
        return canvas.to_plain_text()

    assert render_editor_map(create_world({"map": "S.G"}), [1, 1, -1]).count("▸") == 2
    board_text = render_editor_map(create_world({"squares": 6}), [-1, 1, 1, 1, 0, 1, -1])
    assert (board_text.count("d3"), board_text.count("d6")) == (1, 0)


@pytest.mark.parametrize(
    "name",
    [name for name in BUILTIN_WORLD_NAMES if get_renderer(load_world(name)).create_edit_tools()],
)
def test_unchanged_options_preserve_fingerprint(name):
    assert apply_option_changes(load_world(name)).fingerprint == load_world(name).fingerprint


def test_options_accept_brackets_and_unicode_minus_and_reject_non_numbers():
    board = apply_option_changes(load_world("snake"), dice="[2, 4] 8", step_reward="−2").spec
    assert (board.dice, board.step_reward) == ((2, 4, 8), -2)
    with pytest.raises(InputError, match="gamma must be a number"):
        apply_option_changes(load_world("snake"), gamma="high")


def test_create_edit_tools_rejects_table_world():
    keys = {"kind": "table", "actions": ["a"], "start": [1], "outcomes": [[[[1, 0, 0, True]]]]}
    with pytest.raises(InputError, match="no editing tools"):
        create_edit_tools(create_world(keys))
