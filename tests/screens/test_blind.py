"""Tests of the Blind screen, on which the user races an agent in a world whose map is hidden."""

import pytest

from snaketd.errors import InputError
from snaketd.games.race import Race
from snaketd.games.race_config import RaceConfig
from snaketd.games.race_file import load_race, load_saved_races
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.blind.blind_screen import BlindScreen
from snaketd.screens.blind.race_form import parse_share_code
from snaketd.worlds.world_file import create_world
from tests.screens.driver import run_app

CORRIDOR = {"map": ["S.G", "#H."], "goal_reward": 10, "hole_reward": -20}
BOARD = {"kind": "board", "squares": 30, "dice": [1, 2], "ladders": [[3, 17]]}
ROOMS = {"a": {"on": {"to": "b", "reward": 1}, "off": {"to": "c"}}, "end": {}}
ROOMS["b"] = {"on": {"to": "a"}, "off": {"to": "end"}}

# Pairs of worlds that differ only in states that the listed keys never reach.
INDISTINGUISHABLE_WORLDS = {
    "grid": (
        {"map": [".#...", "S.#.G", "....."]},
        {"map": ["H#.AG", "S.#HH", "C...."], "goal_reward": 0.125, "hole_reward": -7}
        | {"tiles": {"A": {"to": [2, 4]}}, "wind": [0, 0, 0, 0, 1], "description": "Go north."},
        ["right", "right", "up", "left", "left"],
    ),
    "board": (
        BOARD,
        BOARD | {"ladders": [[3, 17], [19, 29]], "snakes": [[17, 3], [20, 2]], "goal_reward": 0.5},
        ["1", "1", "1"],
    ),
    "graph": (
        {"kind": "mdp", "start": "a", "states": ROOMS | {"c": {"on": {"to": "end"}}}},
        {
            "kind": "mdp",
            "start": "a",
            "states": ROOMS | {"c": {"off": {"to": "b", "reward": -0.25}}},
        },
        ["1", "1", "1"],
    ),
}


@pytest.fixture(autouse=True)
def limit_benchmark_episodes(monkeypatch):
    monkeypatch.setattr("snaketd.games.race_benchmark.MAX_EPISODES_PER_RUN", 3)


def run_race_app(world, episode_count=2, level="fog", **app_options):
    world = create_world(world, "secret") if isinstance(world, dict) else world
    config = RaceConfig.create(world, 1, episode_count, level=level)
    return run_app(initial_screen=lambda: BlindScreen(Race(config)), **app_options)


async def capture_screenshots(world, keys, **app_options):
    """Return a race's screenshots: at the start, and after `keys`, ?, escape and ctrl+p."""
    async with run_race_app(world, **app_options) as driver:
        screenshots = [driver.screenshot]
        for key in [*keys, "?", "escape", "ctrl+p"]:
            await driver.press(key)
            screenshots.append(driver.screenshot)
        return screenshots


@pytest.mark.parametrize(
    ("world_type", "app_options"),
    [
        ("grid", {}),
        ("board", {}),
        ("board", {"display": DisplayOptions(has_color=False, is_ascii=True)}),
        ("graph", {}),
    ],
)
async def test_unvisited_states_do_not_affect_screen(world_type, app_options):
    first_world, second_world, keys = INDISTINGUISHABLE_WORLDS[world_type]
    screenshots = await capture_screenshots(first_world, keys, **app_options)
    assert screenshots == await capture_screenshots(second_world, keys, **app_options)
    assert len(set(screenshots)) > len(keys)


async def test_names_level_hides_map_shape():
    """With one action, a horizontal corridor must look the same as a vertical one."""
    horizontal_world = {"map": ["S....G"], "actions": ["right"]}
    vertical_world = {"map": list("S....G"), "actions": ["down"]}
    screenshots = await capture_screenshots(horizontal_world, "11", level="names")
    assert screenshots == await capture_screenshots(vertical_world, "11", level="names")


@pytest.mark.parametrize(
    ("world", "level", "keys"),
    [
        ("grid:small:1", "fog", ["x", "space", "up", "left"]),
        ("board:small:1", "fog", ["x", "space", "2"]),
        ("grid:small:1", "names", "12341322"),
    ],
    ids=["grid", "board", "names"],
)
async def test_blind_screen_matches_snapshot(world, level, keys, assert_screenshot):
    async with run_race_app(world, 3, level) as driver:
        await driver.press(*keys)
        assert_screenshot(driver, "racing")


async def test_race_starts_from_home_and_leads_to_next_race():
    async with run_app() as driver:
        await driver.press("b", "down", "down", "down", "1", "enter")
        first_config = driver.screen.race.config
        assert (first_config.world_family, first_config.episode_count) == ("grid:small", 1)
        await driver.press("x")
        assert "space lifts the fog" in driver.normalized_text
        await driver.press("space")
        assert "Share it: snaketd play" in driver.normalized_text
        assert driver.screen.race.config == first_config
        await driver.press("n")
        next_race = driver.screen.race
        assert (next_race.config.world_family, next_race.has_started) == ("grid:small", False)


async def test_results_screen_shows_scores_and_personal_best(assert_screenshot):
    async with run_race_app(CORRIDOR) as driver:
        await driver.press("down")
        assert "Reward -1 Bump." in driver.normalized_text
        assert "down -1 → stay" in driver.normalized_text
        await driver.press("right", "down", "right")  # the episode ends before the last key
        assert "Into a hole! 3 moves." in driver.normalized_text
        assert "Score -22" in driver.normalized_text
        await driver.press("space", "right", "right", "space")
        assert driver.screen.race.player.scores == [-22, 9]
        await driver.press("2")
        assert "Episodes to match you" in driver.normalized_text
        assert "best play 9" in driver.normalized_text
        results = driver.screen.benchmark_results
        assert results and all(result.is_done for result in results)
        await driver.press("3")
        assert_screenshot(driver, "visited-states")
        assert "You visited 4 of 4 states" in driver.normalized_text
        await driver.press("r", "enter")
        assert driver.screen.NAME == "Review" and "Move 1 of 2" in driver.normalized_text
        await driver.press("escape", "s", "right", "right", "space", "right", "right", "space")
        assert "A personal best!" in driver.normalized_text and driver.screen.best_score == -13


async def test_race_is_saved_after_every_move_and_resumes():
    async with run_race_app(CORRIDOR) as driver:
        await driver.press("down", "right")
        expected_screenshot = driver.screenshot
    ((path, _),), _ = load_saved_races()
    async with run_app(initial_screen=lambda: BlindScreen(load_race(path), path)) as driver:
        assert driver.screenshot == expected_screenshot


async def test_transition_table_records_outcome_of_each_key():
    async with run_race_app(
        {"map": ["S..G"], "actions": ["left", "right"]}, level="names"
    ) as driver:
        race = driver.screen.race
        right_index = race.config.label_shuffle.key_actions.index(1)
        left_key, right_key = str(2 - right_index), str(1 + right_index)
        await driver.press(left_key, right_key, left_key)
        first_name, second_name = race.get_state_name(0), race.get_state_name(1)
        assert f"You are in {first_name} visit 3" in driver.normalized_text
        assert f"{left_key} -1 → stay" in driver.normalized_text
        assert f"{right_key} -1 → {second_name}" in driver.normalized_text
        assert "right" not in driver.normalized_text and "(0," not in driver.normalized_text


@pytest.mark.parametrize(
    ("world", "level"),
    [("blackjack", "fog"), ("gambler", "names"), ("four-by-three", "names"), ("gridworld", "fog")],
)
async def test_race_completes_on_every_world_type(world, level):
    async with run_race_app(world, 1, level) as driver:
        await driver.press("up", "1", "enter", "x", "space", "2", "3", "4")
        assert (
            "Q-learning visited" in driver.normalized_text and "Sorry" not in driver.normalized_text
        )


@pytest.mark.parametrize(
    "config",
    [
        RaceConfig.create("board:small:7"),
        RaceConfig.create("grid:large:7", 3, 2, "sarsa", "names"),
        RaceConfig.create("cliff", 5),
    ],
    ids=lambda config: config.world_family,
)
def test_share_code_round_trips_config(config):
    parsed_config = parse_share_code(config.command)
    assert parsed_config.leaderboard_key == config.leaderboard_key
    assert parsed_config.method_name == config.method_name


@pytest.mark.parametrize("code", ["'", "--blind", "cliff --seed", "cliff --colour red", "grid:x:1"])
def test_invalid_share_code_is_rejected(code):
    with pytest.raises(InputError):
        parse_share_code(code)
