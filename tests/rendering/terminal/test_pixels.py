"""Tests of the conversion from pixels to quadrant blocks."""

import numpy as np

from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.palette import BACKGROUND
from snaketd.rendering.terminal.pixels import (
    QUADRANT_CHARS,
    TRANSPARENT,
    PixelBuffer,
    QuadrantBlock,
)


def test_two_color_block_reproduces_pixels_exactly():
    pixels = PixelBuffer(30, 20)
    pixels.colors[:] = np.random.default_rng(1).choice([40, 200], pixels.colors.shape)
    for x, y, char, foreground, background in pixels.to_blocks():
        decoded_colors = [
            foreground if QUADRANT_CHARS.index(char) >> corner & 1 else background
            for corner in range(4)
        ]
        cell_pixels = pixels.colors[2 * y : 2 * y + 2, 2 * x : 2 * x + 2]
        assert decoded_colors == cell_pixels.ravel().tolist()


def test_partly_transparent_block_keeps_shape_and_majority_color():
    pixels = PixelBuffer(2, 1)
    pixels.colors[:, :2] = [[40, 40], [200, TRANSPARENT]]
    assert pixels.to_blocks() == [QuadrantBlock(0, 0, "▛", 40, TRANSPARENT)]


def test_pixels_never_overwrite_text_and_are_clipped_to_canvas():
    canvas, pixels = Canvas(5, 1, DisplayOptions()), PixelBuffer(9, 3)
    pixels.set_pixels(np.arange(-4.0, 40), np.zeros(44), 40)
    canvas.draw_text(1, 0, "a")
    pixels.draw(canvas.get_region(1, 0, 3))
    canvas.draw_text(3, 0, "b")
    assert canvas.to_plain_text() == " a▀b"
    assert canvas.backgrounds == [[BACKGROUND] * 5]
