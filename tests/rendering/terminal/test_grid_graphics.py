"""Tests of grid graphics: Q-value wedges, terrain and move effects."""

from itertools import product

import numpy as np
import pytest

from snaketd import load_world
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.layers import OUTLIER_COLOR, ActionValueColorScale
from snaketd.rendering.terminal.overlays import draw_values
from snaketd.rendering.terminal.palette import SEQUENTIAL_COLORMAP
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.rendering.terminal.worlds.grid_q_wedges import UNAVAILABLE_ACTION_COLOR, draw_q_wedges
from snaketd.rendering.terminal.worlds.grid_terrain import is_icy
from snaketd.worlds.world_file import create_world

Q_VALUES = {"up": -10.0, "right": -4.0, "down": -100.0, "left": -7.0}
COLOR_SCALE = ActionValueColorScale(np.array([-100, -10, -10, -9, -8, -7, -6, -4.0]))
DISPLAY_VARIANTS = (
    DisplayOptions(),
    DisplayOptions(is_light_theme=True),
    DisplayOptions(has_color=False),
    DisplayOptions(is_ascii=True),
    DisplayOptions(background_color_count=16),
)


def render_wedges(width, height, display=DISPLAY_VARIANTS[0], q=Q_VALUES):
    cell = Canvas(width, height, display)
    draw_q_wedges(cell, q, COLOR_SCALE)
    return cell


def test_color_scale_excludes_low_outlier_from_range():
    assert (COLOR_SCALE.low, COLOR_SCALE.high) == (-10, -4)
    assert [COLOR_SCALE.get_color(value) for value in (-100, -10, -4)] == [
        OUTLIER_COLOR,
        SEQUENTIAL_COLORMAP[0],
        SEQUENTIAL_COLORMAP[-1],
    ]


@pytest.mark.parametrize("values", [[], [0] * 9 + [1], [0] * 9 + [-1], [1, 2, 3, 4]])
def test_color_scale_finds_no_outliers_in_typical_values(values):
    assert not ActionValueColorScale(np.array(values, dtype=float)).has_outliers


@pytest.mark.parametrize("size", [(4, 2), (6, 2), (6, 3), (10, 4), (13, 5), (26, 11)])
def test_each_wedge_has_color_of_its_q_value(size):
    (width, height), cell = size, render_wedges(*size)
    center_x, center_y = (width - 1) // 2, (height - 1) // 2
    positions = (0, center_x), (center_y, width - 2), (height - 1, center_x), (center_y, 0)
    assert [cell.backgrounds[y][x] for y, x in positions] == [
        SEQUENTIAL_COLORMAP[0],
        SEQUENTIAL_COLORMAP[-1],
        OUTLIER_COLOR,
        SEQUENTIAL_COLORMAP[5],
    ]
    assert "▸" in cell.to_plain_text()


def test_unavailable_action_wedge_shows_no_value():
    cell = render_wedges(13, 5, q={"left": -7.0, "right": -4.0})
    assert cell.backgrounds[0][6] == cell.backgrounds[4][6] == UNAVAILABLE_ACTION_COLOR
    assert not any(char.isdigit() for char in cell.chars[0] + cell.chars[4])


def test_monochrome_wedges_show_glyphs_or_numbers():
    monochrome_display = DisplayOptions(has_color=False, is_ascii=True)
    assert render_wedges(6, 3, monochrome_display).to_plain_text() == "  :  |\n* -4>|\n__x__|"
    assert all(
        text in render_wedges(13, 5, monochrome_display).to_plain_text()
        for text in ("-10", "-4", "-100", "-7")
    )


def test_is_icy_is_true_for_high_slip_or_any_slip_with_holes():
    cases = ("SHG", 0.1), ("S.G", 0.6), ("SHG", 0), ("S.G", 0.2)
    icy_flags = [
        is_icy(create_world({"map": map_text, "slip": slip}).spec) for map_text, slip in cases
    ]
    assert icy_flags == [True, True, False, False]


def render_after_move(world, move, display=DISPLAY_VARIANTS[0]):
    world_map = WorldMap(Canvas(72, 12, display), world)
    draw_base_layer(world_map, [move])
    return world_map


def test_last_move_draws_fall_collision_and_slip_effects():
    cliff, lake = load_world("cliff"), load_world("lake")
    step_canvas, fall_canvas, collision_canvas = (
        render_after_move(cliff, cliff.get_transition(36, action, 0)).canvas for action in (0, 1, 3)
    )
    assert "-100" in fall_canvas.to_plain_text() and "★" in collision_canvas.to_plain_text()
    assert "-100" not in step_canvas.to_plain_text() and "★" not in step_canvas.to_plain_text()
    slip = lake.get_transition(1, 1, 0)  # a slip to the right leaves horizontal skid marks
    assert "═" in render_after_move(lake, slip).canvas.to_plain_text()
    assert "═" not in render_after_move(lake, lake.get_transition(1, 2, 1)).canvas.to_plain_text()


def test_falling_token_moves_down_and_shrinks():
    cliff = load_world("cliff")
    fall, rows = cliff.get_transition(36, 1, 0), []
    for progress in (0, 1):
        world_map = WorldMap(Canvas(72, 12, DisplayOptions()), cliff)
        draw_token(
            world_map, get_renderer(cliff).interpolate_slide(world_map, fall, progress), "YOU", 220
        )
        rows.append([line.strip() for line in world_map.canvas.to_plain_text().split("\n")[9:]])
    assert rows == [["\\o/", "", ""], ["", "", "·"]]


@pytest.mark.parametrize("display", DISPLAY_VARIANTS)
def test_terrain_preserves_row_width_and_ascii_mode_at_any_canvas_size(display):
    world = create_world({"map": "S H C 1\n# . C G", "slip": 0.5, "wind": [0, 1, 0, -3]})
    q = np.random.default_rng(0).normal(size=world.action_mask.shape) * 300
    for width, height in product((0, 3, 13, 17, 25, 33, 61, 130), (0, 1, 2, 4, 6, 9, 24)):
        canvas = Canvas(width, height, display)
        draw_base_layer(WorldMap(canvas, world), [world.get_transition(0, 0, 0)])
        scale = ActionValueColorScale(q)
        draw_values(WorldMap(canvas, world), q.max(axis=1), world.decision_state_mask, scale, q)
        assert all(
            len(row) == width for row in canvas.chars + canvas.foregrounds + canvas.backgrounds
        )
        assert canvas.to_plain_text().isascii() or not display.is_ascii


def test_is_victory_only_for_goal_or_positive_exit():
    world = create_world({"map": "H S G\n-1 . 1"})
    terminal_pairs = (1, 1), (5, 4), (1, 3), (3, 4)
    victory_flags = [
        get_renderer(world).is_victory(world.get_transition(*state_action, 0))
        for state_action in terminal_pairs
    ]
    assert victory_flags == [True, True, False, False]
