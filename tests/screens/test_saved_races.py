"""Tests of saved races on the Home and History screens."""

from snaketd.games.race import Race
from snaketd.games.race_config import RaceConfig
from snaketd.games.race_file import generate_race_path, load_saved_races, save_race
from tests.games.helpers import GOAL_ROUTE, LEFT, play_race
from tests.screens.driver import run_app


async def test_home_resumes_unfinished_race():
    race = Race(RaceConfig.create("grid:small:42"))
    race.press_key(LEFT)
    save_race(generate_race_path(), race)
    async with run_app() as driver:
        await driver.wait_until_idle()
        assert "grid:small, episode 1" in driver.text
        await driver.press("u", "down")
        (saved_race,), _ = load_saved_races()
        assert saved_race.race.player.scores == [5]


async def test_history_labels_best_race_and_opens_it():
    save_race(
        generate_race_path(),
        play_race(RaceConfig.create("grid:small:42", episode_count=1), GOAL_ROUTE),
    )
    async with run_app() as driver:
        await driver.press("h")
        # Personal bests come with the full list, which loads after the first frame.
        await driver.wait_until_idle()
        assert "best! blind, beat Q-l" in driver.text
        await driver.press("enter")
        assert driver.screen.race.player.total_score == 25
