"""Tests that every screen shows the same text in a pseudo-terminal as it does headless."""

import contextlib
import re
import sys

import pytest

from snaketd.cli.commands.app import create_app
from snaketd.cli.parser import parse_arguments
from snaketd.screens.app import SnakeApp
from snaketd.screens.home.menu_items import MENU_ITEMS
from tests.screens.driver import run_headless
from tests.terminal.pseudo_terminal import SNAKETD_EXECUTABLE, PseudoTerminal

# Home takes no --seed, and the drills and races depend on the seed.
LAUNCH_HOME_SOURCE = "from snaketd.screens.app import SnakeApp; SnakeApp(seed=1).run()"
KEY_SEQUENCES = {"escape": "\x1b[27u", "enter": "\r", "space": " ", "up": "\x1b[A"}
# Durations, dates and the number of steps before a pause differ from run to run.
VARIABLE_TEXT_PATTERN = re.compile(r" *[\d.]+ m?s\b|\d\d \w{3} \d\d:\d\d")
RESET_KEYS = "space r"  # pause Watch at step 0

# The keys that open each screen from Home, and text that it must show.
HOME_CASES = {
    "open_next_lesson": ("n", "Show me"),
    "open_lessons": ("s", "snaketd  Lessons"),
    "open_drills": ("a", "target ="),
    "open_play": ("p", "as you can"),
    "open_blind_race": ("b up 1 enter", "snaketd  Blind"),
    "open_duel": ("d enter", "snaketd  Duel"),
    "open_teach": ("t", "snaketd  Teach"),
    "open_watch": (f"w {RESET_KEYS}", "Greedy"),
    "open_comparison": (f"v {RESET_KEYS}", "Q-learning"),
    "open_lab": ("l", "Done"),
    "open_history": ("h", "No games yet"),
    "open_saved_run": ("r", "Saved runs"),
    "open_editor": ("e", "Optimal value"),
    "review_game": ("p 2 escape h r", "Move 1 of 1"),
    "show_empirical_policy": ("p 2 escape h p", "Your policy"),
}
COMMAND_CASES = {
    "play snake": ("", "as you can"),
    "play cliff": ("", "0 moves"),
    "play --blind": ("", "snaketd  Blind"),
    "watch snake": (RESET_KEYS, "read on"),
    "watch cliff": (RESET_KEYS, "read on"),
    "watch cliff --method sarsa --method q-learning": (RESET_KEYS, "Q-learning"),
    "duel snake": ("", "snaketd  Home"),  # behind the form
    "duel cliff": ("enter", "snaketd  Duel"),
    "lab cliff --runs 20": ("", "Done"),
    "edit cliff": ("", "Optimal value"),
    "learn": ("", "Show me"),
    "learn drills": ("", "target ="),
}


def normalize_text(text):
    return [" ".join(VARIABLE_TEXT_PATTERN.sub("", line).split()) for line in text.split("\n")]


async def record_headless(app, steps):
    """Run `app` headless through `steps` of (keys, expected text), returning to Home between steps.

    Returns, for each step, the keys that were pressed and the screen's text after them.
    """
    frames = []
    async with run_headless(app) as driver:
        for keys, expected_text in steps:
            pressed_keys = ["escape"] * (len(app.screen_stack) - 1) * bool(frames) + keys.split()
            for key in pressed_keys:
                await driver.press(key)
            await driver.wait_for_text(expected_text)
            frames.append((pressed_keys, driver.text))
    return frames


def assert_terminal_matches(command, frames, data_directory):
    """Run `command` in a pseudo-terminal, and assert that it reproduces the recorded `frames`.

    Each frame is a pair of the keys to send and the screen text expected after them.
    """
    with PseudoTerminal(command, XDG_DATA_HOME=str(data_directory)) as terminal:
        terminal.wait_until(" Help")
        for keys, text in frames:
            terminal.send_text("".join(KEY_SEQUENCES.get(key, key) for key in keys))
            terminal.read_for_duration(0.2)  # the previous frame may have the same text
            expected = normalize_text(text)
            with contextlib.suppress(AssertionError):  # the next line shows the difference
                terminal.wait_until(
                    lambda expected=expected: normalize_text(terminal.text) == expected
                )
            assert normalize_text(terminal.text) == expected


def test_every_home_entry_has_a_case():
    assert {entry.action for entry in MENU_ITEMS} <= set(HOME_CASES)


@pytest.mark.parametrize("name", HOME_CASES)
async def test_screen_opened_twice_from_home_matches_headless_text(name, tmp_path):
    steps = [("", "Return and discount"), HOME_CASES[name], HOME_CASES[name]]
    frames = await record_headless(SnakeApp(seed=1), steps)
    assert_terminal_matches(
        [sys.executable, "-c", LAUNCH_HOME_SOURCE], frames, tmp_path / "terminal"
    )


@pytest.mark.parametrize("command_line", COMMAND_CASES)
async def test_screen_opened_by_command_matches_headless_text(command_line, tmp_path):
    arguments = command_line.split() + ["--seed", "1"] * (not command_line.startswith("edit"))
    frames = await record_headless(
        create_app(parse_arguments(arguments)), [COMMAND_CASES[command_line]]
    )
    assert_terminal_matches([SNAKETD_EXECUTABLE, *arguments], frames, tmp_path / "terminal")
