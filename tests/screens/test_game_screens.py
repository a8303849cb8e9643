"""Tests of the Play, Duel, Teach, Review, Your policy and History screens."""

import os
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import snaketd
from snaketd.games.game import Game
from snaketd.games.game_file import generate_game_path, load_saved_games, save_game
from snaketd.games.opponents import create_optimal_opponent
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.duel.duel_screen import prompt_for_duel
from snaketd.screens.history import table_rows
from snaketd.screens.play import base_play_screen
from snaketd.screens.widgets import move_animation
from tests.screens.driver import TERMINAL_SIZES, run_app

OPENING_KEYS = {"snake": ["1", "2", "2"], "cliff": ["up", "right", "down"]}
CLIFF_EDGE_KEYS = ["up", *["right"] * 11, "down"]


async def play_optimally(driver):
    policy = snaketd.solve(driver.screen.world).policy
    while not driver.screen.game.is_finished:
        await driver.press(str(policy[driver.screen.game.state] + 1))


async def test_full_board_game_is_scored_and_saved():
    async with run_app(animated=True) as driver:
        await driver.press("p")
        await play_optimally(driver)
        await driver.press("x")  # any key skips the animation
        (entry,), _ = load_saved_games()
        assert entry.game.is_finished and entry.game.score == 101 - len(entry.game.moves)
        assert "86.32" in driver.text and "You played perfectly" in driver.text


async def test_win_animation_ends_on_key_or_timeout(monkeypatch, tmp_path):
    fake_time = [0.0]
    for module in base_play_screen, move_animation:
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: fake_time[0]))
    (path := tmp_path / "near.toml").write_text('kind="board"\nstart=99\novershoot="win"')
    async with run_app(str(path), animated=True, display=DisplayOptions(is_ascii=True)) as driver:
        await driver.press("p")
        for seconds, keys in (0, ["x"]), (base_play_screen.VICTORY_ANIMATION_SECONDS, []):
            await driver.press("1")
            fake_time[0] += driver.screen.move_animations[0].duration_seconds + 0.1
            driver.screen.request_redraw()
            await driver.wait_until_idle()
            assert "H O M E" in driver.text and "Your score" in driver.text
            fake_time[0] += seconds
            driver.screen.request_redraw()
            await driver.press(*keys)
            assert "H O M E" not in driver.text and "Your score" in driver.text
            await driver.press("n")


async def test_cliff_game_supports_hjkl_hint_and_undo():
    async with run_app("cliff") as driver:
        await driver.press("p", "l", "u", "i", "k", *"l" * 11, "j")
        assert "13 moves  Score -13" in driver.text and "with hints and undo" in driver.text


async def test_optimal_play_draws_match_against_optimal_opponent():
    async with run_app() as driver:
        await driver.press("d", "right", "right", "down", "down", "right", "enter")
        for game_index in range(3):
            assert f"Game {game_index + 1} of 3" in driver.text
            await play_optimally(driver)
            assert "You tied with BOT" in driver.text
            await driver.press("n" if game_index < 2 else "x")
        assert "Match drawn 0-0, 3 draws" in driver.text


async def test_duel_trains_opponent_on_demand():
    async with run_app("cliff") as driver:
        await driver.press("d", "right", "enter")
        # A duel ignores the keys for undo, hint and change of world.
        await driver.press("up", "u", "i", "w", *CLIFF_EDGE_KEYS[1:])
        assert driver.screen.duel.opponent.name.startswith("SARSA")
        assert "on play alone" in driver.text


async def test_unfinished_duel_resumes_from_home():
    async with run_app() as driver:
        await driver.press("d", "left", "enter")
        await driver.press("2", "1")
        previous_text = driver.text
    async with run_app(seed=99) as driver:
        assert "snake after 2 moves" in driver.text
        await driver.press("g")
        assert driver.screen.NAME == "Duel"
        assert previous_text.splitlines()[0] == driver.text.splitlines()[0]
        await play_optimally(driver)
    assert [entry.game.is_finished for entry in load_saved_games()[0]] == [True]


async def test_play_continues_when_saving_fails():
    Path("data").write_text("a file in place of the data directory")
    async with run_app("cliff") as driver:
        await driver.press("p", "up")
        assert "unsaved" in driver.text
        await driver.press(*CLIFF_EDGE_KEYS[1:])
        assert "Score -13" in driver.text


@pytest.fixture
def stub_trained_agent(monkeypatch):
    """Replace the Review screen's trained agent with the optimal policy.

    This avoids compiling, and makes the snapshots independent of the training defaults.
    """

    def create_opponent(world):
        return create_optimal_opponent(world)._replace(name="An agent, 9 episodes")

    monkeypatch.setattr(
        "snaketd.screens.review.learned_policy._train_default_policy", create_opponent
    )


async def click_text(driver, text):
    y, row = next((y, row) for y, row in enumerate(driver.text.splitlines()) if text in row)
    await driver.pilot.click(offset=(row.index(text), y))
    await driver.wait_until_idle()


def save_unfinished_games(game_count):
    """Save `game_count` one-move games on the cliff. The newest has seed 0, the next seed 1."""
    cliff = snaketd.load_world("cliff")
    for seed in range(game_count):
        game, path = Game(cliff, seed), generate_game_path()
        game.play_action(0)
        save_game(path, game)
        os.utime(path, (time.time() - 60 * seed,) * 2)


async def test_roll_result_is_hidden_until_key_skips_animation(monkeypatch):
    monkeypatch.setattr("snaketd.screens.widgets.move_animation.ROLL_SECONDS", 1000)
    async with run_app(animated=True) as driver:
        await driver.press("p", "2")
        assert "0 moves" in driver.text and "rolled" not in driver.text
        await driver.press("x")
        assert "1 move " in driver.text and "d6 rolled" in driver.text


async def test_action_is_selected_by_arrow_keys_or_click():
    async with run_app() as driver:
        await driver.press("p", "down", "space")
        await click_text(driver, "1 d3")
        assert [move.action for move in driver.screen.game.moves] == [1, 0]
        await driver.press("?")
        assert "Roll the selected die" in driver.text


async def test_watch_key_opens_watch_only_after_game_ends():
    async with run_app("cliff") as driver:
        await driver.press("p", "a", *CLIFF_EDGE_KEYS)
        assert driver.screen.NAME == "Play"
        await driver.press("a")
        assert driver.screen.NAME == "Watch" and len(driver.app.screen_stack) == 2


async def test_duel_form_validates_and_new_opponent_replaces_duel():
    initial_screen = partial(
        prompt_for_duel, None, snaketd.load_world("cliff"), default_opponent="random"
    )
    async with run_app(initial_screen=initial_screen) as driver:
        await driver.press("up")
        await driver.submit_text("x")
        assert driver.screen.NAME == "Form" and "seed must" in driver.text
        await driver.submit_text("4")
        await driver.press("up", "o", "escape")
        assert "seed 4" in driver.text and "1 move " in driver.text
        await driver.press("o", "left", "left", "enter")
        assert "BOT: The optimum" in driver.text and len(driver.app.screen_stack) == 2


async def test_teach_agents_learn_from_saved_games():
    async with run_app("cliff") as driver:
        await driver.press("t", "s")
        assert "no finished games" in driver.text
        await driver.press(*CLIFF_EDGE_KEYS, "s")
        assert "your 1 game" in driver.text
        await driver.press("p")
        assert "Q-learning -13.00" in driver.text


async def test_review_navigates_by_keys_and_clicks(stub_trained_agent):
    async with run_app("cliff") as driver:
        await driver.press("p", "left", "right", *CLIFF_EDGE_KEYS, "r")
        for keys, move_number in [
            ("w", 2),
            ("w", 1),
            (["end"], 15),
            (["home", "left"], 1),
            ("ll", 3),
        ]:
            await driver.press(*keys)
            assert f"Move {move_number} of 15" in driver.text
        await click_text(driver, "100.00")  # the regret of stepping off the cliff
        assert "Move 2 of 15" in driver.text and "right cost 100.00" in driver.text


async def test_history_analyzes_only_visible_games(monkeypatch):
    save_unfinished_games(700)
    analyzed_seeds, analyze_game = set(), table_rows.analyze_game

    def record_analysis(game):
        analyzed_seeds.add(game.seed)
        return analyze_game(game)

    monkeypatch.setattr(table_rows, "analyze_game", record_analysis)
    async with run_app() as driver:
        await driver.press("h")
        await driver.press("end", "up")
        assert (
            "700 games" in driver.text and {0, 699} <= analyzed_seeds and len(analyzed_seeds) < 70
        )
        await driver.press("enter")
        assert driver.screen.NAME == "Play" and driver.screen.game.seed == 698


async def test_history_reports_corrupt_files_and_opens_clicked_game():
    async with run_app() as driver:
        await driver.press("h", "enter", "down", "end", "p")
        assert "No games yet" in driver.text
        save_unfinished_games(1)
        generate_game_path().write_text("[b]")
        await driver.press("escape", "h")
        header, row = [
            line for line in driver.text.splitlines() if line[15:20] in ("world", "cliff")
        ]
        assert "Skipped" in driver.text and header.index("kes") == row.index(".00")
        await click_text(driver, "unfinished")
        assert driver.screen.NAME == "Play"


@pytest.mark.parametrize(
    "world, size, snapshot_names",
    [
        ("snake", TERMINAL_SIZES[0], None),
        ("cliff", TERMINAL_SIZES[0], None),
        ("snake", TERMINAL_SIZES[1], "hint review"),
    ],
    ids=["board", "grid", "large"],
)
async def test_game_screens_match_snapshots(
    world, size, snapshot_names, assert_screenshot, monkeypatch, stub_trained_agent
):
    monkeypatch.setattr(table_rows, "format_modified_time", lambda path: "01 Jan 12:00")
    final_keys = {"snake": ["2"] * 40, "cliff": CLIFF_EDGE_KEYS}[world]
    steps = {
        "coach": ["p", "c", *OPENING_KEYS[world]],
        "hint": ["i"],
        "result": final_keys,
        "review": ["r", "w"],
        "duel-setup": ["escape", "escape", "d", "right", "right"],
        "duel-start": ["enter"],
        "duel": OPENING_KEYS[world],
        "duel-result": final_keys,
        "teach": ["escape", "t", *OPENING_KEYS[world]],
        "taught": final_keys,
        "agent-policies": ["p"],
        "history": ["escape", "h"],
        "your-policy": ["p"],
        "regret-by-state": ["2"],
        "over-time": ["3"],
    }
    async with run_app(world, size=size) as driver:
        for name, keys in steps.items():
            await driver.press(*keys)
            if name in snapshot_names.split() if snapshot_names else name != "duel-start":
                assert_screenshot(driver, name)
            if snapshot_names and snapshot_names.endswith(name):
                break


async def test_game_screens_render_in_ascii_without_color(stub_trained_agent):
    async with run_app(display=DisplayOptions(has_color=False, is_ascii=True)) as driver:
        for keys in ["pc12i", ["escape", "t", "1", "2"], ["escape", "h"], "r"]:
            await driver.press(*keys)
            styles = [
                segment.style
                for strip in driver.render_strips()
                for segment in strip
                if segment.style
            ]
            assert driver.text.isascii() and any(style.reverse for style in styles)


async def test_new_game_shows_seed_that_reproduces_moves():
    games = []
    async with run_app() as driver:
        for _ in range(2):
            await driver.press("p", *"222222")
            games.append(driver.screen.game)
            assert f"seed {games[-1].seed}" in driver.text
            await driver.press("escape")
    assert games[0].seed != games[1].seed and games[0].moves != games[1].moves
    async with run_app(seed=games[1].seed) as driver:
        await driver.press("p", *"222222")
        assert driver.screen.game.moves == games[1].moves
