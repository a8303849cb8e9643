"""Tests of the removal of redundant ANSI style codes from a frame."""

import random

import pyte
import pytest

from snaketd.screens.terminal.ansi_minifier import minify_ansi

ATTRIBUTE_CODES = ["", "", "1", "1;4", "7", "1;7", "3"]
FOREGROUND_CODES = ["", "38;5;220", "38;5;4", "38;2;1;4;7", "31", "97", "39"]
BACKGROUND_CODES = ["", "48;5;233", "48;5;1", "48;2;0;0;1", "44", "104", "49"]


def emulate_terminal(frame):
    screen = pyte.Screen(200, 2)
    pyte.Stream(screen).feed(frame)
    return screen.buffer


@pytest.mark.parametrize("seed", range(20))
def test_minified_frame_renders_identically(seed):
    rng, frame = random.Random(seed), ""
    for _ in range(150):
        style = ";".join(
            filter(None, map(rng.choice, (ATTRIBUTE_CODES, FOREGROUND_CODES, BACKGROUND_CODES)))
        )
        frame += f"\x1b[{style}mx\x1b[0m" if style else rng.choice(["y", "\x1b[2;1H"])
    assert emulate_terminal(minify_ansi(frame)) == emulate_terminal(frame)


def test_minified_frame_emits_only_changed_attributes():
    frame = "\x1b[1;38;5;1;48;5;2ma\x1b[0m\x1b[38;5;1;48;5;3mb\x1b[0m"
    assert minify_ansi(frame) == "\x1b[1;38;5;1;48;5;2ma\x1b[22;48;5;3mb\x1b[0m"
