"""Tests of the glossary dialog."""

import pytest

from snaketd.course.glossary import load_glossary
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.glossary.glossary_dialog import GlossaryDialog, format_definition
from snaketd.screens.widgets.text_views import to_content
from tests.screens.driver import run_app


async def test_glossary_from_help_lists_current_screen_terms():
    async with run_app() as driver:
        await driver.press("?")
        assert "g Glossary" in driver.text.splitlines()[-1]
        await driver.press("g")
        groups = {
            heading: [entry.term for entry in entries]
            for heading, entries in driver.screen._initial_groups.items()
        }
        assert "Duel" in groups["On this screen"] and "estimate" in groups["In its help"]
        assert sum(map(len, groups.values())) == len(load_glossary())
        await driver.press("pagedown", "pageup", "pageup")
        assert "On this screen" in driver.text and "Nothing matches" not in driver.text
        await driver.press(*"折扣")
        assert "How much a reward counts" in driver.normalized_text
        await driver.press(*"[/]q?", "down", "pagedown", "enter")
        assert "Nothing matches" in driver.text
        await driver.press("ctrl+u")
        assert "On this screen" in driver.text
        await driver.press("escape")
        assert "Help: Home" in driver.text


async def test_palette_opens_glossary_and_ascii_mode_omits_chinese():
    async with run_app(display=DisplayOptions(is_ascii=True)) as driver:
        await driver.press("ctrl+p", *"glossary")
        await driver.pilot.pause(0.3)
        await driver.press("enter")
        assert isinstance(driver.screen, GlossaryDialog)
        await driver.press(*"gamma")
        assert "How much a reward counts" in driver.normalized_text and "折" not in driver.text


@pytest.mark.parametrize("display", [DisplayOptions(), DisplayOptions(is_ascii=True)])
async def test_every_definition_fits_80x24(display):
    async with run_app(display=display) as driver:
        await driver.press("?", "g")
        width, height = driver.screen.query_one("#definition").size
        for entry in load_glossary():
            lines = [
                to_content(spans, display)
                for spans in format_definition(entry, not display.is_ascii)
            ]
            assert sum(line.get_height({}, width) for line in lines) <= height, entry.term
            assert not display.is_ascii or all(line.plain.isascii() for line in lines), entry.term
