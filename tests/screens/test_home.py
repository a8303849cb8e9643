"""Tests of the Home screen's menu."""

import pytest

from snaketd.course.lessons.catalog import load_builtin_lessons
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.home.menu_items import MENU_ITEMS
from tests.screens.driver import TERMINAL_SIZES, run_app


@pytest.mark.parametrize("size", TERMINAL_SIZES)
async def test_menu_items_are_visible_and_described_when_selected(size):
    async with run_app(size=size) as driver:
        assert all(
            f" {menu_item.shortcut_key} {menu_item.name} " in driver.text
            for menu_item in MENU_ITEMS
        )
        await driver.wait_until_idle()
        for menu_item in MENU_ITEMS:
            description = (
                load_builtin_lessons()[0].title[:20]
                if menu_item.name == "Learn"
                else menu_item.description
            )
            assert f"{menu_item.name} {description}" in driver.normalized_text
            assert size == TERMINAL_SIZES[0] or menu_item.detail in driver.normalized_text
            await driver.press("down")
        await driver.press("enter")  # the selection has wrapped around to the first item
        assert driver.screen.NAME == "Lesson"


async def test_click_opens_secondary_menu_item():
    async with run_app("cliff") as driver:
        y, row = next((y, row) for y, row in enumerate(driver.text.splitlines()) if "e Edit" in row)
        await driver.pilot.click(offset=(row.index("Edit"), y))
        await driver.wait_until_idle()
        assert driver.screen.NAME == "Edit"


async def test_unfinished_game_is_last_menu_item():
    async with run_app() as driver:
        await driver.press("p")
        await driver.press("1", "escape")
        await driver.wait_until_idle()
        assert "g Continue snake after 1 move" in driver.text
        await driver.press("up", "enter")
        assert len(driver.screen.game.moves) == 1


async def test_textual_widgets_use_only_linux_console_colors():
    async with run_app(display=DisplayOptions(background_color_count=8)) as driver:
        for key in "down", "o", "escape", "?", "escape", "h":
            await driver.press(key)
            for text, style, _ in (
                segment for strip in driver.render_strips() for segment in strip
            ):
                assert style.bgcolor.number < 8
                assert not text.strip() or style.bgcolor.number != style.color.number < 16
