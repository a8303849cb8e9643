"""Tests of Watch's introduction for first-time users."""

from pathlib import Path

import pytest

from snaketd.screens.watch.introduction import record_first_visit
from snaketd.training.inspection.explanation import format_rewards
from tests.screens.driver import create_watch_factory, run_app


async def test_only_first_visit_is_slow_and_shows_introduction(first_time_user):
    async with run_app() as driver:
        await driver.press("w", "space")
        assert "1/s" in driver.text
        assert "start at 100, an optimistic value" in driver.normalized_text
        await driver.press("enter", "enter")
        assert "α 10/n shrinks" in driver.normalized_text
        assert "1, 10/11, 10/12" in driver.normalized_text
        await driver.press("enter", "enter")
        assert "hide or show" not in driver.text
    async with run_app() as driver:
        await driver.press("w", "space")
        assert "10/s" in driver.text and "hide or show" not in driver.text
        await driver.press("i")
        assert "start at 100" in driver.normalized_text


async def test_explicit_speed_overrides_first_visit_default(first_time_user):
    initial_screen = create_watch_factory("walk5", "td0", speed=3)
    async with run_app(initial_screen=initial_screen) as driver:
        assert "3/s" in driver.text and "a value V for each state" in driver.normalized_text


def test_visit_counts_as_first_when_it_cannot_be_saved():
    Path("data").write_text("a file in place of the data directory")
    assert record_first_visit("watch") and record_first_visit("watch")


@pytest.mark.parametrize("pause_keys", [["space"], []])
async def test_world_edit_preserves_pause_state(pause_keys):
    async with run_app("cliff") as driver:
        await driver.press("w", *pause_keys, "x", "up", "right", "w", "t")
        assert driver.app.session.is_running == (not pause_keys)


async def test_monte_carlo_update_shows_rewards():
    initial_screen = create_watch_factory("snake", "mc")
    async with run_app(initial_screen=initial_screen) as driver:
        await driver.train_to_step(0)
        await driver.press("n")
        step_count = driver.app.session.snapshots[0].episode_step_count
        assert f"Rewards: {step_count - 1} × -1, 100" in driver.text
        await driver.press("7")
        assert f"{step_count - 1} rewards" in driver.text and "… 3 more" not in driver.text


def test_rewards_are_run_length_encoded_or_counted():
    assert format_rewards([-1, -1, -100, -1]) == "Rewards: 2 × -1, -100, -1"
    assert format_rewards([-1, -1, -100] * 4) == "Rewards, in all: 8 × -1, 4 × -100"
    assert format_rewards(list(range(9))) == "Rewards, in all: 0, 1, 2, 3, 4, 5 and 3 others"
