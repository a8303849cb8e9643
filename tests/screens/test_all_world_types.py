"""Tests of the game and Watch screens on the less common worlds, such as blackjack and Taxi."""

from dataclasses import replace

import pytest

import snaketd
from snaketd.games.game_file import load_saved_games
from snaketd.games.opponents import create_optimal_opponent
from snaketd.screens.play.action_list import get_choice_numbers
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from tests.screens.driver import run_app

WORLDS = [
    *("gridworld", "corners", "four-by-three", "maze-blocking", "maze-shortcut"),
    *("gambler", "blackjack", "max-bias", "predictor", "gym:Taxi-v4"),
]


@pytest.fixture(autouse=True)
def stub_opponent_training(jit_disabled, monkeypatch):
    monkeypatch.setattr(
        "snaketd.screens.review.learned_policy._train_default_policy", create_optimal_opponent
    )


async def play_optimally(driver):
    """Simulate the seeded game under the optimal policy, then send all its keys at once."""
    renderer, game, keys = driver.screen.renderer, replace(driver.screen.game, moves=[]), []
    policy = snaketd.solve(game.world).policy
    while not game.is_finished:
        index = renderer.get_available_actions(game.state).index(policy[game.state])
        numbers = get_choice_numbers(renderer, game.state)
        choice = renderer.get_action_choices(game.state)[index]
        keys += [*numbers[index], "enter"] if numbers else choice.keys[:1]
        game.play_action(int(policy[game.state]))
    await driver.press(*keys)
    assert driver.screen.game.moves == game.moves


@pytest.mark.parametrize("world", WORLDS)
async def test_optimal_game_completes_on_each_screen_and_watch_shows_no_nan(world):
    async with run_app(world) as driver:
        await driver.press("p", "i")
        assert "Hint:" in driver.text and "∞" not in driver.text
        await play_optimally(driver)
        expected_text = (
            "There was nothing to choose" if world == "predictor" else "You played perfectly"
        )
        assert expected_text in driver.normalized_text
        await driver.press("r", "end")
        assert driver.screen.NAME == "Review" and "mistakes 0" in driver.text
        await driver.press("escape", "escape", "d", "right", "right", "enter")
        await play_optimally(driver)
        assert "You tied with BOT" in driver.normalized_text
        await driver.press("escape", "t")
        await play_optimally(driver)
        assert "1 game taught" in driver.normalized_text
        await driver.press("p", "escape", "h", "p")
        assert "3 games" in driver.text
        await driver.press("escape", "escape", "w")
        await driver.train_to_step(60)
        for method in ("", "value-iteration"):
            if method:
                await driver.press("m", *method[:7], "enter")
                await driver.train_to_step(2)
            for panel in "1234567":
                await driver.press(panel)
                assert driver.screen.NAME == "Watch" and "nan" not in driver.text
                if driver.screen.session.world.is_continuing:
                    assert "loop" not in driver.text and "truncated at" not in driver.text


async def test_gambler_stake_can_be_typed_selected_or_searched():
    async with run_app("gambler") as driver:
        await driver.press("p", *"60", "enter")
        assert "60 is not an available action" in driver.text and not driver.screen.game.moves
        await driver.press(*"13", "backspace", "2", "enter", "u", "down", "space")
        assert [move.action for move in driver.screen.game.moves] == [13]
        await driver.press("/", *"25", "enter")
        assert driver.screen.game.moves[-1].action == 25


async def test_second_blackjack_game_is_counted_and_saved():
    async with run_app("blackjack") as driver:
        await driver.press("p")
        await play_optimally(driver)
        await driver.press("space")
        await play_optimally(driver)
        assert "2 games:" in driver.normalized_text and len(load_saved_games()[0]) == 2


async def test_home_and_world_picker_reach_last_world():
    async with run_app() as driver:
        await driver.press("left")
        world_count = len(BUILTIN_WORLD_NAMES)
        assert f"{BUILTIN_WORLD_NAMES[-1]} ▸  {world_count}/{world_count}" in driver.text
        await driver.press("o", "down")
        assert "other…" in driver.text
