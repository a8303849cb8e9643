"""Tests that fog of war shows everything discovered and nothing else."""

import random

import pytest

from snaketd import load_world
from snaketd.games.game import Game, get_available_actions
from snaketd.games.label_shuffle import LabelShuffle
from snaketd.games.observations import ObservationHistory
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.fog_of_war import create_fog
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.worlds.world_file import create_world

DISPLAY_VARIANTS = [
    DisplayOptions(),
    DisplayOptions(has_color=False),
    DisplayOptions(is_ascii=True),
]


def create_game_fog(game):
    history = ObservationHistory(game.world, LabelShuffle(game.world, None), is_names_only=False)
    history.record_visit(game.start_state)
    for move in game.moves:
        history.record_move(move)
    return create_fog(
        game.world, game.moves, {*history.visit_counts, *history.cells, *history.jumps}
    )


def create_fog_after_actions(world, *action_names):
    game = Game(world)
    for action_name in action_names:
        game.play_action(world.parse_action(action_name))
    return create_game_fog(game)


def render_fog(fog, size=(52, 22), display=DISPLAY_VARIANTS[0]):
    canvas = Canvas(*size, display)
    fog.draw(WorldMap(canvas, fog.revealed_world))
    return canvas.chars, canvas.foregrounds, canvas.backgrounds


def test_grid_fog_reveals_entered_cells_and_hit_walls():
    world = create_world({"map": ["#.H#", "S.#G", "#C.."]})
    fog = create_fog_after_actions(world, "right", "right", "down", "left")
    assert fog.revealed_world.spec.map.to_text().split() == ["....", "S.#.", ".C.."]
    assert fog.revealed_states == {4, 5, 6, 9}


def test_grid_fog_reveals_jump_only_after_traversal():
    world = create_world({"map": ["SA.G"], "tiles": {"A": {"to": [0, 2], "reward": 5}}})
    assert create_fog_after_actions(world, "right").revealed_world.spec.jumps == {}
    assert create_fog_after_actions(world, "right", "up").revealed_world.spec.jumps == {1: 2}


def test_grid_fog_reveals_wind_only_in_departed_columns():
    world = create_world({"map": ["...G", "S..."], "wind": [0, 1, 1, 0]})
    fog = create_fog_after_actions(world, "right", "right")
    assert fog.revealed_world.spec.wind == (0, 1, 0, 0)


def test_board_fog_reveals_only_traversed_jumps():
    jump_keys = {"ladders": [[2, 9], [4, 12]], "snakes": [[9, 2], [10, 3]]}
    fog = create_fog_after_actions(
        create_world({"kind": "board", "squares": 20, "dice": [1], **jump_keys}), "d1", "d1"
    )
    assert fog.revealed_world.spec.jumps == {2: 9, 10: 3}


@pytest.mark.parametrize("display", DISPLAY_VARIANTS)
@pytest.mark.parametrize("size", [(52, 22), (120, 46)])
def test_unrevealed_cells_do_not_affect_rendering(display, size):
    grids = [
        {"map": [".#...", "S.#.G", "....."]},
        {"map": ["H#CA.", "S.#HH", "GC#.."], "goal_reward": 7}
        | {"tiles": {"A": {"to": [2, 4]}}, "wind": [0, 0, 0, 2, 1]},
    ]
    first_fog, second_fog = (
        create_fog_after_actions(create_world(keys), "right", "right", "up") for keys in grids
    )
    assert render_fog(first_fog, size, display) == render_fog(second_fog, size, display)

    board = {"kind": "board", "squares": 30, "dice": [1]}
    jump_keys = [{"ladders": [[3, 17]]}, {"ladders": [[3, 17], [5, 25]], "snakes": [[20, 4]]}]
    first_fog, second_fog = (
        create_fog_after_actions(create_world(board | keys), "d1", "d1", "d1") for keys in jump_keys
    )
    assert render_fog(first_fog, size, display) == render_fog(second_fog, size, display)
    earlier_fog = create_fog_after_actions(first_fog.world, "d1")
    assert render_fog(first_fog, size, display) != render_fog(earlier_fog, size, display)


@pytest.mark.parametrize(
    "name", ["snake", "classic", "cliff-slippery", "lake", "windy", "gridworld", "four-by-three"]
)
def test_every_move_exists_in_revealed_world(name):
    world, rng = load_world(name), random.Random(1)
    game = Game(world, 3)
    while not game.is_finished and len(game.moves) < 25:
        move = game.play_action(rng.choice(get_available_actions(world, game.state)))
        fog = create_game_fog(game)
        assert fog.find_revealed_move(move).next_state == move.next_state
    render_fog(fog)


def test_create_fog_returns_none_for_unsupported_world():
    assert create_fog(load_world("blackjack"), [], []) is None
