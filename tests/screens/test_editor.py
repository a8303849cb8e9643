"""Tests of the world editor."""

from pathlib import Path

import pytest

import snaketd
from tests.screens.driver import run_app


async def test_edit_updates_optimal_value_and_saves():
    async with run_app("cliff") as driver:
        await driver.press("e", "up", "right", "w")
        assert "-15.00" in driver.text
        await driver.press("left", "w")
        assert "no reachable terminal" in driver.text
    async with run_app("cliff") as driver:  # the last playable edit was autosaved
        await driver.press("o")
        await driver.submit_text("edited")
        await driver.press("e", "ctrl+s")
        await driver.submit_text("mine")
    assert snaketd.solve("mine.toml").start_value == -15


async def test_ladder_can_be_added_moved_and_removed():
    async with run_app("snake-empty") as driver:
        await driver.press("e", "right", "enter", "up", "up", "enter")
        assert driver.screen.world.spec.ladders == ((2, 22),)
        await driver.press("enter", "up", "enter")
        assert driver.screen.world.spec.ladders == ((2, 39),)
        await driver.press("down", "down", "down", "x")
        assert "70.52" in driver.text and not driver.screen.world.spec.ladders


async def test_exit_and_jump_tiles_can_be_added():
    async with run_app("cliff") as driver:
        await driver.press("e", "up", "x", *"50", "enter")
        assert "49.00" in driver.text
        await driver.press("u", "j", "down", *["right"] * 11, "j", "3", "enter")
        assert driver.screen.world.to_dict()["tiles"] == {"A": {"to": [3, 11], "reward": 3}}
        assert "2.00" in driver.text


async def test_undo_reverts_option_change_before_training():
    async with run_app("cliff") as driver:
        await driver.press("e", "o", "down", *"0.9", "enter")
        assert "-7.46" in driver.text
        await driver.press("u", "t")
        assert driver.screen.NAME == "Watch" and driver.app.session.world.gamma == 1


async def test_agent_continues_training_in_edited_world():
    async with run_app("cliff") as driver:
        await driver.press("w")
        await driver.train_to_step(2000)
        await driver.press("x", "up", "right", "w", "t")
        (snapshot,) = driver.app.session.snapshots
        assert snapshot.step_count >= 2000 and snapshot.optimal_solution.start_value == -15


async def test_draft_save_failure_is_reported_once():
    Path("data").write_text("a file in place of the data directory")
    async with run_app("cliff") as driver:
        await driver.press("e", "up", "right", "w")
        assert "Sorry" in driver.text
        await driver.press("f")
        assert "Sorry" not in driver.text and "Not saved" in driver.text


@pytest.mark.parametrize("world", ["snake", "cliff"])
async def test_editor_matches_snapshot(world, assert_screenshot):
    async with run_app(world) as driver:
        await driver.press("e", "up")
        assert_screenshot(driver, "editor")
        await driver.press("o")
        assert_screenshot(driver, "options")


async def test_saving_keeps_comments_of_edited_file():
    path = Path("mine.toml")
    path.write_text('# For week 3.\nname = "mine"\nmap = """\n...\nS.G\n"""  # one wall\n')
    async with run_app("mine.toml") as driver:
        await driver.press("e", "up", "w", "ctrl+s", "enter", "enter")
    assert (
        path.read_text() == '# For week 3.\nname = "mine"\nmap = """\n#..\nS.G\n"""  # one wall\n'
    )
