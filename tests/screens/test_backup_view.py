"""Tests of a planner's Bellman backup in the Watch screen's Update panel."""

import snaketd
from snaketd.experiments.experiment import MethodConfig
from snaketd.screens.watch import WatchScreen
from tests.screens.driver import run_app


async def open_update_panel_after_sweeps(driver, world, method, sweep_count):
    await driver.app.push_screen(
        WatchScreen.from_method_configs(snaketd.load_world(world), [MethodConfig.from_text(method)])
    )
    await driver.train_to_step(sweep_count)
    await driver.press("7")


async def test_expected_backup_at_cursor_matches_figure_4_1():
    async with run_app() as driver:
        await open_update_panel_after_sweeps(driver, "corners", "policy-evaluation", 2)
        assert "at (0,1)" in driver.normalized_text
        assert "= -1.750 was -1.000" in driver.normalized_text
        assert "left terminal 1 -1 0.000 -1.000 -1.000 0.25" in driver.normalized_text
        await driver.press("right")
        assert "at (0,2)" in driver.normalized_text
        assert "= -2.000 was -1.000" in driver.normalized_text


async def test_long_backup_opens_at_max_row_and_scrolls():
    async with run_app() as driver:
        await open_update_panel_after_sweeps(driver, "gambler", "value-iteration", 1)
        assert "max(0.4000, 0.0000" in driver.normalized_text
        assert "0.4000 max" in driver.normalized_text
        await driver.press(*["pageup"] * 9)
        assert "Rows 1-13 of 101" in driver.normalized_text
        assert "0.4000 max" not in driver.normalized_text
