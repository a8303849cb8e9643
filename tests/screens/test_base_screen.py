"""Tests of what all screens share: dialogs, buffered keys, notifications, themes and resizing."""

import pytest
from textual import events
from textual.widgets import Input

from snaketd.errors import InputError
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS
from snaketd.screens.dialogs.form import FormField, open_form
from snaketd.screens.widgets.numeric_table import NumericTable
from snaketd.screens.widgets.text_views import TextView, format_key_values
from tests.screens.driver import TERMINAL_SIZES, run_app


class MinimalScreen(BaseScreen):
    """A screen with an input, a text view and a table."""

    NAME = "Home"
    BINDINGS = [*COMMON_BINDINGS]

    def compose_body(self):
        self.text_view, self.table = TextView(), NumericTable()
        yield from (Input(), self.text_view, self.table, TextView(["the end"]))

    def on_mount(self):
        self.set_focus(self.query_one(Input))


async def test_focused_input_receives_every_character():
    async with run_app(initial_screen=MinimalScreen) as driver:
        await driver.press(*"q?[/]学")
        assert driver.screen.query_one(Input).value == "q?[/]学"


async def test_buffered_keys_keep_order_across_dialogs():
    async with run_app() as driver:
        await driver.press(
            "o", *"oth", "enter", *"snakx:7", *["left"] * 2, "backspace", "e", "enter"
        )
        assert driver.app.world.name == "snake:7"
        await driver.press("o", *"cliff", "enter", "right", "o", "escape", "left")
        assert driver.app.world.name == "cliff"


async def test_invalid_form_keeps_input():
    def parse_fields(field_values):
        if field_values["size"] != "3":
            raise InputError("size [b]must be 3")
        return field_values

    submissions = []
    fields = [
        FormField("名字", "old"),
        FormField("kind", "a", choices="abc"),
        FormField("size", "1"),
    ]
    async with run_app() as driver:
        open_form(driver.screen, "[/]", fields, parse_fields, submissions.append)
        await driver.press("right", "?", "down", "left", "down", "7", "enter")
        assert "size [b]must be 3" in driver.text and "[/]" in driver.text
        await driver.press("up", "space", "up", "enter", "down")
        driver.app.post_message(events.Paste("3"))
        await driver.press("enter")
    assert submissions == [{"名字": "old?", "kind": "b", "size": "3"}]


async def test_pasted_escape_sequence_is_sanitized():
    async with run_app() as driver:
        await driver.press("o")
        driver.app.post_message(events.Paste("a\x1b[31mb"))
        await driver.press("enter", "pagedown")
        assert "a?[31mb" in driver.text and "Nothing matches" in driver.text


async def test_text_and_tables_use_cell_widths_and_resize():
    async with run_app(initial_screen=MinimalScreen) as driver:
        driver.screen.text_view.set_lines(
            ["V[s] run[/]", *format_key_values(("学习率步长", "1"), ("🐍", "22"))]
        )
        driver.screen.table.set_rows([["name", "x"], ["学习率步长" * 9, "0.5"]])
        await driver.wait_until_idle()
        assert f"V[s] run[/]\n学习率步长  1\n🐍{' ' * 9}22\nname" in driver.text
        assert "… 0.5\nthe end" in driver.text
        driver.screen.text_view.set_lines(["long " * 30])
        driver.screen.table.set_rows([["name", "x"], ["a", "7"]])
        await driver.wait_until_idle()
        assert driver.text.count("long") == 30 and "name  x\na     7\nthe end" in driver.text


async def test_notification_is_sanitized_and_cleared_by_next_key():
    async with run_app() as driver:
        driver.app.show_notification(InputError("run[/] \x1b[2J"))
        await driver.wait_until_idle()
        assert "Sorry: run[/] ?[2J" in driver.text
        await driver.press("down")
        assert "Sorry" not in driver.text


async def test_command_palette_runs_commands():
    async with run_app() as driver:
        await driver.press("ctrl+p", *"xyz", "pagedown", "enter", "ctrl+u")
        await driver.submit_text("theme")
        assert driver.app.display_options.is_light_theme
        await driver.press("h", "ctrl+p", *"go to edit", "enter")
        assert driver.screen.NAME == "Edit"


async def test_dragging_over_text_copies_it():
    async with run_app(initial_screen=MinimalScreen) as driver:
        driver.screen.text_view.set_lines(["select me"])
        await driver.wait_until_idle()
        await driver.pilot.mouse_down(driver.screen.text_view, (0, 0))
        await driver.pilot.hover(driver.screen.text_view, (5, 0))
        await driver.pilot.mouse_up(driver.screen.text_view, (5, 0))
        await driver.wait_until_idle()
        assert driver.app.clipboard == "select"


@pytest.mark.parametrize("size", [(79, 24), (80, 23), (20, 5)])
async def test_small_terminal_shows_warning_until_resized(size):
    async with run_app(size=size) as driver:
        assert "80x24" in driver.text
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_until_idle()
        assert "Play" in driver.text


async def test_ascii_monochrome_mode_emits_no_color_or_unicode():
    async with run_app(display=DisplayOptions(has_color=False, is_ascii=True)) as driver:
        for keys in (["?"], ["escape", "o"], [*"other", "enter"], ["escape", "ctrl+p"]):
            await driver.press(*keys)
            styles = [
                item.style for strip in driver.render_strips() for item in strip if item.style
            ]
            colors = [color for item in styles for color in (item.color, item.bgcolor) if color]
            assert driver.text.isascii() and all(color.is_default for color in colors)


@pytest.mark.parametrize("size", TERMINAL_SIZES, ids=["small", "large"])
async def test_home_matches_snapshot(size, assert_screenshot):
    steps = {"home": [], "worlds": ["o"], "help": ["escape", "?"], "light": ["escape", "ctrl+t"]}
    async with run_app(size=size) as driver:
        for name, keys in steps.items():
            await driver.press(*keys)
            assert_screenshot(driver, name)


async def test_footer_click_triggers_only_clicked_binding():
    async with run_app() as driver:
        footer = driver.text.splitlines()[-1]
        for x in (0, footer.index("? Help") - 1, 79):
            await driver.pilot.click(offset=(x, 23))
            await driver.wait_until_idle()
            assert len(driver.app.screen_stack) == 1
        await driver.pilot.click(offset=(footer.index("Help") + 3, 23))
        await driver.wait_until_idle()
        assert "Help: Home" in driver.text
