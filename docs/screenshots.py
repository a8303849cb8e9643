"""Generates the images in docs/images by running the app headless: `make screenshots`."""

import asyncio
import os
import tempfile
import time
import unicodedata
from itertools import pairwise
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.style import Style

from snaketd.rendering.terminal.braille import BRAILLE_DOT_BITS
from tests.screens.driver import run_app

IMAGE_DIRECTORY = Path(__file__).with_name("images")
CELL_WIDTH, CELL_HEIGHT = 11, 22  # pixels
FONT_DIRECTORY = Path(matplotlib.get_data_path(), "fonts/ttf")
FONTS = {
    bold: ImageFont.truetype(FONT_DIRECTORY / f"DejaVuSansMono{'-Bold' * bold}.ttf", 18)
    for bold in (False, True)
}
QUADRANT_OFFSETS = {
    "UPPER LEFT": (0, 0),
    "UPPER RIGHT": (1, 0),
    "LOWER LEFT": (0, 1),
    "LOWER RIGHT": (1, 1),
}
HALF_BLOCK_SIDES = {"▀": "UPPER", "▌": "LEFT", "▐": "RIGHT"}
# (image name, world, steps). A string is a key to press; an integer trains Watch to that step.
SCREENSHOT_SCRIPTS = [
    ("play", "snake", ["p", "2", "2", "i"]),
    ("watch", "cliff", ["w", "i", 200_000, "2", "up", "right"]),
    ("update", "cliff", ["w", 1009, "1"]),
    ("versus", "cliff", ["v", 60_000]),
    ("duel", "snake", ["d", "right", "right", "enter", *"2" * 60]),
    ("blackjack", "blackjack", ["w", 2_000_000, "4"]),
    ("lab", "cliff", ["l", "a"]),
    ("spread", "snake", ["l", "3"]),
]
# (key to press, seconds to record after it)
ANIMATION_SCRIPT = [
    ("p", 0.8),
    *[("2", 2.0)] * 4,
    ("escape", 0),
    ("right", 0.5),
    ("w", 1.5),
    ("i", 0),
    ("2", 1),
    ("f", 2.5),
]
FRAME_SECONDS = 0.08


def draw_cell(image_draw, x, y, char, style):
    """Draw `char` at pixel (x, y). Blocks and Braille are shapes, so that they tile exactly."""
    foreground, name = style.color.get_truecolor(), unicodedata.name(char, "")
    if name.startswith("BRAILLE"):
        for dx, column in enumerate(BRAILLE_DOT_BITS):
            for dy, bit in enumerate(column):
                if (ord(char) - 0x2800) & bit:
                    center = x + (dx + 0.5) * CELL_WIDTH / 2, y + (dy + 0.5) * CELL_HEIGHT / 4
                    image_draw.circle(center, 1.7, foreground)
    elif "▁" <= char <= "█":
        top = y + CELL_HEIGHT * (ord("█") - ord(char)) // 8
        image_draw.rectangle((x, top, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), foreground)
    elif name.startswith("QUADRANT") or char in HALF_BLOCK_SIDES:
        side = HALF_BLOCK_SIDES.get(char)
        for quadrant_name, (dx, dy) in QUADRANT_OFFSETS.items():
            if (side in quadrant_name) if side else (quadrant_name in name):
                left, top = x + dx * (CELL_WIDTH // 2), y + dy * CELL_HEIGHT // 2
                image_draw.rectangle(
                    (left, top, left + CELL_WIDTH // 2, top + CELL_HEIGHT // 2 - 1), foreground
                )
    else:
        image_draw.text((x, y), char, foreground, FONTS[bool(style.bold)])


def render_screenshot(strips):
    """Return a palette image of the screen rows in `strips`."""
    image = Image.new("RGB", (CELL_WIDTH * strips[0].cell_length, CELL_HEIGHT * len(strips)))
    image_draw = ImageDraw.Draw(image)
    for row, strip in enumerate(strips):
        cells = ((char, style) for text, style, _ in strip for char in text)
        for column, (char, style) in enumerate(cells):
            x, y = column * CELL_WIDTH, row * CELL_HEIGHT
            if style.reverse:
                style += Style(color=style.bgcolor, bgcolor=style.color)
            image_draw.rectangle(
                (x, y, x + CELL_WIDTH, y + CELL_HEIGHT), style.bgcolor.get_truecolor()
            )
            if char != " ":
                draw_cell(image_draw, x, y, char, style)
    return image.quantize(dither=Image.Dither.NONE, method=Image.Quantize.FASTOCTREE)


async def capture_screenshots():
    """Save a PNG for each of `SCREENSHOT_SCRIPTS`."""
    for name, world, steps in SCREENSHOT_SCRIPTS:
        async with run_app(world) as app:
            for step in steps:
                await (app.train_to_step(step) if isinstance(step, int) else app.press(step))
            render_screenshot(app.render_strips()).save(
                IMAGE_DIRECTORY / f"{name}.png", optimize=True
            )


async def record_animation():
    """Play `ANIMATION_SCRIPT` in real time, and save it as play.gif."""
    frames = []
    async with run_app("snake", animated=True) as app:
        for key, seconds in ANIMATION_SCRIPT:
            app.send_keys(key)
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                await asyncio.sleep(FRAME_SECONDS)
                if strips := app.render_strips():  # empty until a new screen is laid out
                    frames.append((time.monotonic(), strips))
    timestamps = [timestamp for timestamp, _ in frames]
    images = [render_screenshot(strips) for _, strips in frames]
    durations_ms = [1000 * (end - start) for start, end in pairwise(timestamps)]
    images[0].save(
        IMAGE_DIRECTORY / "play.gif",
        save_all=True,
        append_images=images[1:],
        duration=[*durations_ms, 2000],
        loop=0,
    )


if __name__ == "__main__":
    for job in (capture_screenshots, record_animation):
        with tempfile.TemporaryDirectory() as directory:
            os.environ["XDG_DATA_HOME"] = directory
            asyncio.run(job())
