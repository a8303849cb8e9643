"""Tests of board rendering: squares, jumps, tokens, dice and Q-value bands."""

from dataclasses import replace

import numpy as np
import pytest

from snaketd import load_world
from snaketd.rendering.terminal.base_layer import (
    draw_base_layer,
    draw_token,
    highlight_landing_cells,
)
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.dice import draw_die
from snaketd.rendering.terminal.overlays import ColorScale, draw_policy, draw_values
from snaketd.rendering.terminal.palette import SEQUENTIAL_COLORMAP
from snaketd.rendering.terminal.pixels import QUADRANT_CHARS
from snaketd.rendering.terminal.victory_animation import draw_victory_animation
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.worlds.board_snakes_and_ladders import (
    DIMMED_JUMP_COLOR,
    LADDER_COLORS,
)
from snaketd.worlds.world_file import create_world

DISPLAY_VARIANTS = [
    DisplayOptions(),
    DisplayOptions(has_color=False),
    DisplayOptions(is_ascii=True),
    DisplayOptions(is_light_theme=True),
    DisplayOptions(background_color_count=16),
]
SMALL_SIZE, LARGE_SIZE = (50, 20), (120, 46)


def render_play_map(world, state, size=SMALL_SIZE, display=DISPLAY_VARIANTS[0]):
    world_map = WorldMap(Canvas(*size, display), world, state)
    world_map.has_action_panel = True
    draw_base_layer(world_map)
    return world_map


def get_cell_rows(cell):
    rows = cell.chars[cell.top : cell.top + cell.height]
    return ["".join(row[cell.left : cell.left + cell.width]) for row in rows]


def get_block_foregrounds(canvas):
    cells = zip(np.ravel(canvas.chars), np.ravel(canvas.foregrounds), strict=True)
    return {foreground for char, foreground in cells if char in QUADRANT_CHARS[1:]}


@pytest.mark.parametrize("display", DISPLAY_VARIANTS)
@pytest.mark.parametrize("size", [(40, 20), SMALL_SIZE, (90, 33), LARGE_SIZE])
def test_snakes_and_ladders_never_cover_square_numbers(size, display):
    for name in ("snake", "classic", "snake:7"):
        world_map = render_play_map(load_world(name), 45, size, display)
        highlight_landing_cells(world_map, 45, 0)
        assert all(
            get_cell_rows(cell)[0].startswith(str(state)) for state, cell in world_map.iter_cells()
        )
        assert world_map.canvas.to_plain_text().isascii() or not display.is_ascii


def test_small_board_highlights_only_reachable_ladders():
    world = create_world({"kind": "board", "ladders": [[30, 75]]})
    assert get_block_foregrounds(render_play_map(world, 23).canvas) == {DIMMED_JUMP_COLOR}
    reachable_canvas = render_play_map(world, 24).canvas  # a 6 lands on the ladder
    assert get_block_foregrounds(reachable_canvas) - {LADDER_COLORS.stripe} == {LADDER_COLORS.main}
    large_canvas = render_play_map(world, 23, LARGE_SIZE).canvas
    assert LADDER_COLORS.main in get_block_foregrounds(large_canvas)


@pytest.mark.parametrize(("ladders", "expected_eye_count"), [([], 0), ([[15, 75]], 2)])
def test_snake_has_head_at_each_entry_square(ladders, expected_eye_count):
    world = create_world({"kind": "board", "snakes": [[75, 15]], "ladders": ladders})
    world_map = render_play_map(world, 74)
    eye_counts = ["".join(get_cell_rows(world_map.get_cell(end))).count("•") for end in (75, 15)]
    assert eye_counts == [2, expected_eye_count]


def test_interpolate_slide_connects_jump_source_and_target():
    world = load_world("classic")
    world_map = render_play_map(world, 1, LARGE_SIZE)
    for source, target in world.spec.jumps.items():
        move = world.get_transitions(source - 1, 0)[0]
        endpoints = [
            world_map.renderer.interpolate_slide(world_map, move, progress) for progress in (0, 1)
        ]
        assert np.allclose(
            endpoints, [world_map.get_cell_center(source), world_map.get_cell_center(target)]
        )


def test_two_tokens_on_one_square_are_both_visible():
    world_map = render_play_map(load_world("snake"), 8, LARGE_SIZE)
    draw_token(world_map, world_map.get_cell_center(8), "BOT", 81, -1)
    draw_token(world_map, world_map.get_cell_center(8), "YOU", 220, 1)
    assert any("BOT" in row and "YOU" in row for row in get_cell_rows(world_map.get_cell(8)))


def test_tall_board_stretches_to_canvas_height():
    world_map = render_play_map(load_world("snake"), 1, LARGE_SIZE)
    assert sum(world_map.get_cell(square).height for square in range(5, 100, 10)) == 46


@pytest.mark.parametrize("size", [SMALL_SIZE, LARGE_SIZE])
def test_each_die_q_value_has_separate_background(size):
    world, q = load_world("snake"), np.tile([10.0, 20.0], (101, 1))
    world_map = WorldMap(Canvas(*size, DisplayOptions()), world)
    draw_values(world_map, q.max(axis=1), world.decision_state_mask, ColorScale(q), q)
    cell = world_map.get_cell(3)
    backgrounds = np.array(cell.backgrounds)[cell.top :, cell.left : cell.left + cell.width]
    assert backgrounds[0, 0] == SEQUENTIAL_COLORMAP[0]
    assert backgrounds[-1, -1] == SEQUENTIAL_COLORMAP[-1]
    tokens = " ".join(get_cell_rows(cell)).split()
    assert tokens == (
        ["3", "▸", "20.0"] if size == SMALL_SIZE else ["3", "d3", "10.00", "d6", "20.00"]
    )


def test_policy_layer_draws_dimmed_jumps_only_if_board_has_jumps():
    world = load_world("snake")
    empty_board = replace(world, spec=replace(world.spec, ladders=(), snakes=()))
    for board, expected_foregrounds in (world, {DIMMED_JUMP_COLOR}), (empty_board, set()):
        canvas = Canvas(*SMALL_SIZE, DisplayOptions())
        draw_policy(WorldMap(canvas, board), board.action_mask)
        assert get_block_foregrounds(canvas) == expected_foregrounds


@pytest.mark.parametrize("display", DISPLAY_VARIANTS[:3])
def test_draw_die_shows_face_when_flat_or_tilted(display):
    for face, remaining_rotations in np.ndindex(7, 2):
        draw_die(canvas := Canvas(9, 5, display), face or 20, remaining_rotations)
        text = canvas.to_plain_text()
        assert text.count(display.apply_ascii_fallback("●")) == face
        assert ("20" in text) == (face == 0)  # a face above 6 is a number, without pips


def test_random_board_stays_within_canvas_at_any_size():
    rng = np.random.default_rng(13)
    for _ in range(60):
        square_count = int(rng.choice([7, 30, 100, 400]))
        pairs = rng.permutation(np.arange(2, square_count))[:4].reshape(2, 2)
        pairs = np.sort(pairs).tolist()
        snakes = [pairs[0][::-1], pairs[1][::-1]]
        keys = {"squares": square_count, "ladders": pairs[:1], "snakes": snakes, "overshoot": "win"}
        world, state = create_world({"kind": "board", **keys}), int(rng.integers(square_count + 1))
        width, height = rng.integers((130, 50)).tolist()
        canvas = Canvas(
            width + 2, height + 2, DISPLAY_VARIANTS[rng.integers(len(DISPLAY_VARIANTS))]
        )
        world_map = WorldMap(canvas.get_region(1, 1, width, height), world, state)
        q = rng.random((square_count + 1, 2))
        draw_base_layer(world_map)
        draw_token(
            world_map, world_map.get_cell_center(state), "YOU", 220, int(rng.integers(-1, 2))
        )
        draw_victory_animation(world_map, square_count, rng.random())
        draw_values(world_map, q.max(axis=1), world.decision_state_mask, ColorScale(q), q)
        chars = np.array(canvas.chars)
        assert {*chars[[0, -1]].ravel(), *chars[:, [0, -1]].ravel()} == {" "}
