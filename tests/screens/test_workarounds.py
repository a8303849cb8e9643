"""Tests that each known Textual bug occurs in unmodified Textual, but not with its workaround."""

import ast
import inspect
import os
import pkgutil
import sys
import time
from importlib import import_module

import pytest
from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

import snaketd.screens
from snaketd.screens.terminal import workarounds
from snaketd.screens.terminal.workarounds import PatchedScreen, PatchedWidget, normalize_keypad_key
from tests.terminal.pseudo_terminal import TIMEOUT_SECONDS, PseudoTerminal


class WidthRecorder(Widget):
    """A widget that records its width at the last resize event."""

    resized_width = None

    def on_resize(self):
        self.resized_width = self.size.width


@pytest.mark.parametrize(("screen_class", "expected_width"), [(Screen, 80), (PatchedScreen, 7)])
async def test_early_size_query_loses_resize_event_only_on_unpatched_screen(
    screen_class, expected_width
):
    async with App().run_test() as pilot:
        await pilot.app.push_screen(screen := screen_class())
        await screen.mount(recorder := WidthRecorder())
        await pilot.pause(0.05)
        recorder.styles.width = 7
        recorder._check_refresh()
        screen._compositor._full_map_invalidated = True  # as after repainting a hidden widget
        assert recorder.size.width == 7
        await pilot.pause(0.05)
        assert recorder.resized_width == expected_width


class PatchedStatic(Static, PatchedWidget):
    """A `Static` with the workarounds of `PatchedWidget`."""

    pass


@pytest.mark.parametrize(("label_class", "expected_height"), [(Static, 2), (PatchedStatic, 3)])
async def test_layout_between_updates_leaves_stale_height_only_in_unpatched_widget(
    label_class, expected_height
):
    async with App().run_test() as pilot:
        await pilot.app.mount(label := label_class("1"))
        await pilot.pause(0.05)
        label.update("1\n2")
        pilot.app.screen._clear_arrangement_cache()  # as when a sibling has changed too
        pilot.app.screen._refresh_layout()
        label.update("1\n2\n3")
        await pilot.pause(0.05)
        assert label.size.height == expected_height


async def click_removed_widget(screen_class):
    async with App().run_test() as pilot:
        await pilot.app.push_screen(screen := screen_class())
        await screen.mount(label := Static("removed"))
        await pilot.pause(0.05)
        with pilot.app.batch_update():  # no layout runs between the removal and the click
            await label.remove()
            screen._forward_event(events.MouseDown(None, 0, 0, 0, 0, 1, False, False, False))
        return pilot.app.is_running


async def test_click_on_removed_widget_crashes_only_unpatched_screen():
    with pytest.raises(AttributeError, match="region"):
        await click_removed_widget(Screen)
    assert await click_removed_widget(PatchedScreen)


# The key codes of the kitty keyboard protocol, from 57409; 57414 is Enter.
@pytest.mark.parametrize(
    ("code", "character"), [*enumerate("./*-+", 57409), *enumerate("=,", 57415)]
)
def test_keypad_operator_equals_main_key_only_when_normalized(code, character):
    (expected,) = XTermParser().feed(character)
    for sequence in (f"\x1b[{code}u", f"\x1b[{code};129;{ord(character)}u"):  # with Num Lock
        (event,) = XTermParser().feed(sequence)
        assert event.key != expected.key
        normalized = normalize_keypad_key(event)
        assert (normalized.key, normalized.character) == (expected.key, character)


def test_invalid_input_byte_crashes_unpatched_app():
    """Byte 0xE9 must crash a bare app. tests/terminal/test_pty.py tests the workaround."""
    with PseudoTerminal(
        [sys.executable, "-c", "from textual.app import App; App().run()"]
    ) as terminal:
        # The app enables bracketed paste when it starts to read input.
        terminal.wait_until(lambda: b"\x1b[?2004h" in terminal.received_bytes)
        os.write(terminal.master, b"\xe9x")
        deadline = time.monotonic() + TIMEOUT_SECONDS  # `wait_until` would fail on the traceback
        while time.monotonic() < deadline and b"UnicodeDecodeError" not in terminal.received_bytes:
            terminal.read_output()
        assert b"UnicodeDecodeError" in terminal.received_bytes


def test_only_workarounds_module_uses_private_textual_names():
    private_uses = []
    for module_info in pkgutil.walk_packages(snaketd.screens.__path__, "snaketd.screens."):
        if (module := import_module(module_info.name)) is workarounds:
            continue
        for node in ast.walk(ast.parse(inspect.getsource(module))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("textual._"):
                private_uses.append(node.module)
            elif isinstance(node, ast.ClassDef) and node.name in vars(module):
                bases = vars(module)[node.name].__mro__
                private_uses += get_private_names(node) & get_textual_names(bases)
    assert private_uses == []


def get_private_names(class_node):
    nodes = list(ast.walk(class_node))
    names = {getattr(node, "attr", None) or getattr(node, "name", None) or "" for node in nodes}
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


def get_textual_names(bases):
    """Return the names that the Textual classes in `bases` define, or use in their constructors."""
    textual_bases = [base for base in bases if base.__module__.startswith("textual.")]
    names = {name for base in textual_bases for name in vars(base)}
    constructors = [base.__init__ for base in textual_bases if inspect.isfunction(base.__init__)]
    return names | {name for function in constructors for name in function.__code__.co_names}
