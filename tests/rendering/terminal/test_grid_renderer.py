"""Tests of rendering and editing grids with exits, custom tiles and scheduled changes."""

import numpy as np
import pytest

from snaketd import load_world
from snaketd.rendering.terminal.base_layer import draw_base_layer
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.edit_tools import create_edit_tools
from snaketd.rendering.terminal.overlays import ColorScale, draw_policy, draw_values
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.worlds.world_file import create_world
from tests.helpers import find_action_for_key


def create_grid_with_all_features():
    tiles = {"A": {"to": [1, 1], "reward": 7}, "M": {"reward": -5}}
    changes = [{"step": 5, "map": "S A M 10\nS _ H -1"}]
    keys = {"map": "S A M 10\nS _ _ -1", "gamma": 0.5, "tiles": tiles, "changes": changes}
    return create_world(keys)


def render_all_layers(world, width, height, display):
    values, q = np.zeros(world.n_states), np.where(world.action_mask, 0.0, -np.inf)
    for draw_fn in (
        draw_base_layer,
        lambda world_map: draw_policy(world_map, world.action_mask),
        lambda world_map: draw_values(
            world_map, values, world.decision_state_mask, ColorScale(values)
        ),
        lambda world_map: draw_values(
            world_map, values, world.decision_state_mask, ColorScale(values), q
        ),
    ):
        canvas = Canvas(width, height, display)
        draw_fn(WorldMap(canvas, world))
        yield canvas.to_plain_text()


@pytest.mark.parametrize("size", [(32, 4), (48, 12), (64, 20)])
def test_every_layer_shows_cell_markers(size):
    for text in render_all_layers(create_grid_with_all_features(), *size, DisplayOptions()):
        assert all(marker in text for marker in ("+10", "-1", "A", "A'", "M", "◆")), text
        assert "inf" not in text and "∞" not in text


def test_ascii_mode_outputs_only_ascii_at_any_size():
    display = DisplayOptions(has_color=False, is_ascii=True)
    for width in range(0, 70, 7):
        for height in (0, 1, 2, 5, 9):
            texts = render_all_layers(create_grid_with_all_features(), width, height, display)
            assert all(text.isascii() for text in texts)


def test_exit_action_binds_all_arrows_and_is_absent_on_floor():
    renderer = get_renderer(load_world("four-by-three"))
    keys = "up", "right", "down", "left", "h"
    assert {find_action_for_key(renderer, 3, key) for key in keys} == {4}
    assert [choice.action for choice in renderer.get_action_choices(2)] == [0, 1, 2, 3]


def test_editing_preserves_scheduled_map_change():
    world = load_world("maze-blocking")
    edit_tools = create_edit_tools(world)
    world = edit_tools.apply_tool("hole", edit_tools.apply_tool("wall", world, 0), 27)
    world = edit_tools.apply_tool_form("exit", world, 35, {"reward": "-2"})
    options = {field.name: field.text for field in edit_tools.get_option_fields(world)}
    world = edit_tools.apply_options(world, options | {"rows": "7", "bump_reward": "-3"})
    later_spec = world.get_phase_at_step(1000).spec
    assert [world.spec.cells[state] for state in (0, 27, 35)] == ["#", "H", "-2"]
    assert [later_spec.cells[state] for state in (0, 27, 35)] == ["#", ".", "-2"]
    assert (later_spec.shape, later_spec.bump_reward) == ((7, 9), -3)


def test_new_tile_gets_unused_letter_and_equal_tile_reuses_letter():
    world = create_world({"map": "S....G"})
    edit_tools = create_edit_tools(world)
    for state, reward in ((1, "-5"), (2, "-3"), (3, "-5")):
        world = edit_tools.apply_tool_form(
            "tile", world, state, {"reward": reward, "ends": "no", "letter": ""}
        )
    assert edit_tools.apply_tool("add_start", world, 4).spec.map.to_text() == "SABASG\n"
    assert world.to_dict()["tiles"] == {"A": {"reward": -5}, "B": {"reward": -3}}
