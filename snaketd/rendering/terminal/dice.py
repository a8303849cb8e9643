"""Drawing of a die, flat or tilted, scaled to its canvas."""

import math

import numpy as np

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import BOLD, REVERSE, TEXT, WHITE
from snaketd.rendering.terminal.pixels import TRANSPARENT, PixelBuffer

FLAT_OUTLINE = ("╭───────╮", *["│       │"] * 3, "╰───────╯")
TILTED_OUTLINE = ("   / \\   ", " /     \\ ", "<       >", " \\     / ", "   \\ /   ")
# Row-major indices of the pips in a 3x3 grid.
PIPS_BY_FACE = {
    1: (4,),
    2: (2, 6),
    3: (2, 4, 6),
    4: (0, 2, 6, 8),
    5: (0, 2, 4, 6, 8),
    6: (0, 2, 3, 5, 6, 8),
}
TILT_RADIANS = math.pi / 4  # rotation between consecutive animation frames


def draw_die(canvas: Canvas, face: int | None, remaining_rotations: int = 0) -> None:
    """Draw a die that shows `face`, as a number if `face` is above 6.

    The die is tilted when `remaining_rotations` is odd, and before the first roll (`face=None`).
    """
    is_large, is_ascii = canvas.height > len(FLAT_OUTLINE), canvas.display.is_ascii
    angle, foreground = TILT_RADIANS * (remaining_rotations % 2 or face is None), WHITE | BOLD
    pips = [(pip % 3 - 1, pip // 3 - 1) for pip in PIPS_BY_FACE.get(face or 5, ())]
    if is_ascii:
        outline = TILTED_OUTLINE if angle else FLAT_OUTLINE
        for y, row in enumerate(outline, (canvas.height - len(outline)) // 2):
            canvas.draw_text_centered(y, row, TEXT)
    else:
        color = TEXT if remaining_rotations else WHITE
        _rasterize_die(canvas, angle, color, pips if is_large else []).draw(canvas)
        foreground = color | REVERSE | BOLD
    if not pips:
        canvas.draw_text(
            (canvas.width - len(str(face))) // 2, canvas.height // 2, str(face), foreground
        )
    for dx, dy in pips if is_ascii or not is_large else ():
        x, y = (dx - dy, round((dx + dy) / 2)) if angle else (2 * dx, dy)
        canvas.draw_text(canvas.width // 2 + x, canvas.height // 2 + y, "●", foreground)


def _rasterize_die(
    canvas: Canvas, angle: float, color: int, pips: list[tuple[int, int]]
) -> PixelBuffer:
    """Return a bitmap of a die in `color`, rotated by `angle` radians and sized to fit `canvas`.

    `pips` holds the (x, y) offsets of the pips from the center, each -1, 0 or 1. Pips are
    transparent.
    """
    pixels, half_size = PixelBuffer(canvas.width, canvas.height), (canvas.width - 0.5) / 2
    half_size = min(half_size, canvas.height - 1) * (0.84 if angle else 1)
    dy, dx = np.indices(pixels.colors.shape) + 0.5
    dx, dy = (dx - canvas.width) / 2 / half_size, (dy - canvas.height) / half_size
    x = dx * math.cos(angle) + dy * math.sin(angle)
    y = dy * math.cos(angle) - dx * math.sin(angle)
    pixels.colors[x**8 + y**8 <= 1] = color
    for pip_x, pip_y in pips:
        pixels.colors[np.hypot(x - 0.57 * pip_x, y - 0.57 * pip_y) <= 0.2] = TRANSPARENT
    return pixels
