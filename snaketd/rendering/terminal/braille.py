"""Bitmaps drawn with braille characters, at 2x4 dots per cell."""

from snaketd.rendering.terminal.canvas import Canvas

BRAILLE_DOT_BITS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))  # [x][y] within a cell


class BrailleBitmap:
    """A sparse bitmap with coordinates in dots and one color per character cell.

    With `is_blending`, dots of different colors can share a cell. Otherwise a new color erases the
    cell's earlier dots.
    """

    def __init__(self, is_blending: bool = False) -> None:

        self._is_blending = is_blending
        self.cells: dict[tuple[int, int], tuple[int, int]] = {}  # (x, y) -> (bits, foreground)

    def set_dot(self, x: float, y: float, foreground: int) -> None:
        dot_x, dot_y = round(x), round(y)
        cell = dot_x >> 1, dot_y >> 2
        bits, previous_foreground = self.cells.get(cell, (0, foreground))
        # Overlapping lines alternate colors by column, so that neither hides the other.
        keeps_foreground = previous_foreground != foreground and cell[0] % 2 and self._is_blending
        self.cells[cell] = (
            (bits if previous_foreground == foreground or self._is_blending else 0)
            | BRAILLE_DOT_BITS[dot_x & 1][dot_y & 3],
            previous_foreground if keeps_foreground else foreground,
        )

    def draw_line(self, x0: float, y0: float, x1: float, y1: float, foreground: int) -> None:
        step_count = max(1, int(max(abs(x1 - x0), abs(y1 - y0)) + 0.999))
        for step in range(step_count + 1):
            self.set_dot(
                x0 + (x1 - x0) * step / step_count, y0 + (y1 - y0) * step / step_count, foreground
            )

    def draw(self, canvas: Canvas) -> None:
        """Draw the bitmap in the blank cells of `canvas`."""
        for (x, y), (bits, foreground) in self.cells.items():
            canvas.draw_glyph(x, y, chr(0x2800 + bits), foreground)
