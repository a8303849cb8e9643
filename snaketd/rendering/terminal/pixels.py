"""Bitmaps drawn with quadrant block characters, at 2x2 pixels per cell.

A pixel is about twice as tall as it is wide.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from snaketd.array_types import FloatArray, IntArray
from snaketd.rendering.terminal.canvas import Canvas

TRANSPARENT = -1  # a pixel that shows the canvas's background
# Indexed by a bit mask of foreground corners: 1 and 2 are the top pair, 4 and 8 the bottom pair.
QUADRANT_CHARS = " ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█"
CORNER_BITS = np.array([1, 2, 4, 8])


class QuadrantBlock(NamedTuple):
    """One character cell of a rasterized bitmap."""

    x: int
    y: int
    char: str
    foreground: int
    background: int  # may be TRANSPARENT


class PixelBuffer:
    """A bitmap of color indices, `colors[y, x]`. `width` and `height` are in characters."""

    def __init__(self, width: int, height: int) -> None:
        self.colors: IntArray = np.full((2 * height, 2 * width), TRANSPARENT)

    def set_pixels(self, xs: FloatArray, ys: FloatArray, color: int | IntArray) -> None:
        """Set the pixels that contain the given points, ignoring points outside the buffer."""
        columns, rows = np.floor(xs).astype(int), np.floor(ys).astype(int)
        height, width = self.colors.shape
        inside_mask = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        point_colors = np.broadcast_to(color, xs.shape)
        self.colors[rows[inside_mask], columns[inside_mask]] = point_colors[inside_mask]

    def blit_sprite(
        self, x: int, y: int, sprite: Sequence[str], color_by_letter: Mapping[str, int]
    ) -> None:
        """Copy `sprite`, which has one letter per pixel, to pixel (`x`, `y`).

        Letters that are not in `color_by_letter` are transparent.
        """
        letters = np.array([list(row) for row in sprite])
        for letter, color in color_by_letter.items():
            ys, xs = np.nonzero(letters == letter)
            self.set_pixels((xs + x).astype(float), (ys + y).astype(float), color)

    def to_blocks(self, is_single_color: bool = False) -> list[QuadrantBlock]:
        """Return a block for each character cell that has at least one opaque pixel.

        A block has at most two colors, so a third or fourth color is replaced by the most common
        one. With `is_single_color`, or if the cell has a transparent pixel, all opaque pixels get
        the most common color and the background is transparent.
        """
        height, width = (size // 2 for size in self.colors.shape)
        cell_pixels = (
            self.colors.reshape(height, 2, width, 2).swapaxes(1, 2).reshape(height, width, 4)
        )
        ys, xs = np.nonzero((cell_pixels != TRANSPARENT).any(axis=2))
        corners = cell_pixels[ys, xs]
        opaque_mask = corners != TRANSPARENT
        # Ties are broken by color index, so that adjacent cells choose the same foreground.
        counts = (corners[:, :, None] == corners[:, None, :]).sum(axis=2)
        ranks = np.where(opaque_mask, counts * 1024 + corners, 0)
        block_indices = np.arange(len(corners))
        foregrounds = corners[block_indices, ranks.argmax(axis=1)]
        other_ranks = np.where(corners == foregrounds[:, None], 0, ranks)
        has_two_colors = opaque_mask.all(axis=1) & other_ranks.any(axis=1) & (not is_single_color)
        backgrounds = np.where(
            has_two_colors, corners[block_indices, other_ranks.argmax(axis=1)], TRANSPARENT
        )
        corner_masks = (opaque_mask & (corners != backgrounds[:, None])) @ CORNER_BITS
        chars = [QUADRANT_CHARS[corner_mask] for corner_mask in corner_masks.tolist()]
        columns = xs.tolist(), ys.tolist(), chars, foregrounds.tolist(), backgrounds.tolist()
        return list(map(QuadrantBlock, *columns, strict=True))

    def draw(self, canvas: Canvas, x: int = 0, y: int = 0) -> None:
        """Draw the bitmap in the blank cells of `canvas`, at column `x` and row `y`."""
        is_single_color = canvas.display.is_light_theme or not canvas.display.has_color
        draw_blocks(canvas, self.to_blocks(is_single_color), x, y)


def draw_blocks(canvas: Canvas, blocks: list[QuadrantBlock], x: int = 0, y: int = 0) -> None:
    """Draw `blocks` in the blank cells of `canvas`. Text drawn later overwrites the blocks."""
    for dx, dy, char, foreground, background in blocks:
        column, row = x + dx, y + dy
        if 0 <= column < canvas.width and 0 <= row < canvas.height:
            chars, foregrounds, backgrounds = canvas.get_row(canvas.top + row)
            column += canvas.left
            if chars[column] == " ":
                chars[column], foregrounds[column] = canvas.apply_ascii_fallback(char), foreground
                if background != TRANSPARENT:
                    backgrounds[column] = background
