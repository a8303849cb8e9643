"""Tests that no essential text is hidden, truncated or run together at 80x24."""

import numpy as np
import pytest

from snaketd.games.duel import Duel
from snaketd.games.game import Game, Opponent
from snaketd.games.game_file import generate_game_path, save_game
from snaketd.games.opponents import train_novice_opponent
from snaketd.games.regret import analyze_game
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.overlays import ColorScale, draw_values
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.duel.messages import format_duel_outcome
from snaketd.screens.play.coach_messages import format_game_introduction, format_game_result
from snaketd.screens.play.move_messages import format_move_path
from snaketd.screens.teach.teach_screen import TeachScreen
from snaketd.training.configuration import create_settings
from snaketd.training.trainer import Trainer
from snaketd.worlds.catalog import load_world
from tests.screens.driver import run_app


def test_move_description_includes_jump():
    world = load_world("snake")
    assert format_move_path(world, world.get_transition(7, 1, 5)) == "7 → 13↑89"
    assert format_move_path(world, world.get_transition(7, 1, 0)) == "7 → 8"


def test_two_way_snake_has_one_color_distinct_from_ladder():
    world = load_world("snake")
    up_color, down_color, ladder_color = (
        get_renderer(world).get_move_color(world.get_transition(state, 0, 0))
        for state in (21, 83, 12)
    )
    assert up_color == down_color != ladder_color


@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_off_board_token_leaves_first_square_legible(offset):
    canvas = Canvas(50, 20, DisplayOptions())
    world_map = WorldMap(canvas, load_world("classic"), 0)
    draw_base_layer(world_map)
    draw_token(world_map, world_map.get_cell_center(0), "YOU", 220, offset)
    top, bottom = canvas.to_plain_text().splitlines()[-2:]
    assert top.startswith("1 ") and "Y" in top[:5] and bottom.startswith("↑38")


@pytest.mark.parametrize(
    ("size", "value", "expected"),
    [((80, 13), 1, ["10"] * 10), ((80, 13), -0.62, ["-6"] * 10), ((80, 25), -0.62, ["-.620"] * 10)],
)
def test_blackjack_values_are_correct_and_separated(size, value, expected):
    world, canvas = load_world("blackjack"), Canvas(*size, DisplayOptions())
    values = np.full(world.n_states, value)
    scale = ColorScale(np.array([-1.0, 1.0]))
    draw_values(WorldMap(canvas, world), values, world.decision_state_mask, scale)
    assert canvas.to_plain_text().splitlines()[2].split()[:11] == ["21", *expected]


def test_grid_description_is_shown_before_first_move():
    world = load_world("lake")
    assert format_game_introduction(Game(world, 1))[0][0][0] == world.description


def test_bust_gets_no_star_and_duel_shows_opponent_outcome():
    world = load_world("blackjack")
    game = Game(world, 1, opponent=Opponent("Always hits", [0] * world.n_states))
    while not game.is_finished:
        game.play_action(0)
    assert format_game_result(game, analyze_game(game))[0][0][0].startswith("You draw")
    assert format_duel_outcome(Duel(game))[3][0][0].endswith("→ bust")


def test_step_into_wall_is_labeled_stay():
    world = load_world("cliff")
    choices = get_renderer(world).get_action_choices(world.start_state)
    outcomes = [choice.outcome_spans[0][0] for choice in choices]
    assert outcomes == ["(2,0)", "the cliff", "stay", "stay"]


def test_novice_opponent_trains_without_compiling(monkeypatch):
    monkeypatch.setattr(Trainer, "compile", lambda *_, **__: pytest.fail("compiled"))
    world = load_world("snake")
    opponent = train_novice_opponent(world, create_settings(world, "sarsa", {}), 1)
    assert opponent.name.startswith("Novice SARSA")


async def test_teach_tiles_show_every_blackjack_sum():
    async with run_app() as driver:
        await driver.app.push_screen(TeachScreen(Game(load_world("blackjack"), 1)))
        await driver.press("p")
        assert driver.text.count("21 ···") == driver.text.count("12 ···") == 8
        assert driver.text.count("ace A23456789T") == 4


async def test_history_shows_selected_description_in_full():
    opponent = Opponent("Novice Prioritized sweeping, 10 episodes", None)
    game = Game(load_world("snake"), 1, opponent=opponent)
    game.play_action(0)
    save_game(generate_game_path(), game)
    async with run_app() as driver:
        await driver.press("h")
        assert f"unfinished, v {opponent.name}" in driver.text
