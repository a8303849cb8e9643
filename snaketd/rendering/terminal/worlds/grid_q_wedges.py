"""Drawing of a grid cell's Q-values as four wedges, one on the side of each action."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from snaketd.formatting import format_to_width
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.layers import ColorScale
from snaketd.rendering.terminal.palette import (
    BACKGROUND,
    BLACK,
    BOLD,
    DIM,
    TEXT,
    UNDERLINE,
    get_contrast_color,
)
from snaketd.rendering.terminal.pixels import TRANSPARENT, PixelBuffer, QuadrantBlock
from snaketd.worlds.grid import EXIT_ACTION

ARROWS = {"up": "▴", "right": "▸", "down": "▾", "left": "◂"}
SIDES = ("up", "down", "left", "right")  # the later side wins a character that is split evenly
UNAVAILABLE_ACTION_COLOR = 238
MIN_NUMBER_WIDTH = 3


def can_fit_wedges(width: int, height: int, has_color: bool) -> bool:
    """Return whether a cell of `width` by `height` can show one Q-value wedge per direction.

    Without color, each wedge is a shade character, which needs a third row.
    """
    return width >= 4 and height >= (2 if has_color else 3)


def can_fit_max_q(width: int) -> bool:
    return width >= MIN_NUMBER_WIDTH + 3


def can_fit_all_q_values(width: int, height: int) -> bool:
    return width >= 2 * MIN_NUMBER_WIDTH + 2 and height >= 3


def draw_q_wedges(cell: Canvas, q: Mapping[str, float], scale: ColorScale) -> None:
    """Divide `cell` into four triangles, one per direction, each colored by its Q-value.

    `q` maps each available direction to its Q-value. Depending on its size, `cell` also shows every
    value, the maximum or only the greedy arrows. Its last column is a separator.
    """
    cell.fill(BACKGROUND)
    inner_area = cell.get_region(0, 0, cell.width - 1)
    backgrounds = {
        side: scale.get_color(q[side]) if side in q else UNAVAILABLE_ACTION_COLOR for side in SIDES
    }
    max_q = max(q.values())
    best_sides = [side for side, value in q.items() if value == max_q]
    _fill_wedges(inner_area, [backgrounds[side] for side in SIDES])
    if can_fit_all_q_values(cell.width, cell.height):
        _draw_all_q_values(inner_area, q, best_sides, backgrounds)
        return
    for side, value in q.items():
        if side in best_sides:
            _draw_wedge_text(inner_area, side, ARROWS[side], BOLD, backgrounds[side])
        elif not cell.display.has_color:
            _draw_wedge_text(
                inner_area, side, scale.get_glyph(value, cell.display), 0, backgrounds[side]
            )
    if can_fit_max_q(cell.width):
        _draw_max_q(inner_area, max_q, best_sides, backgrounds)


def draw_exit_q_value(cell: Canvas, value: float, scale: ColorScale) -> None:
    """Fill `cell` with the Q-value of an exit, which is the only action there."""
    inner_area, background = cell.get_region(0, 0, cell.width - 1), scale.get_color(value)
    _fill_wedges(inner_area, [background] * len(SIDES))
    center_y = max(1, (inner_area.height - 1) // 2)
    text = format_q_value(value, min(5, inner_area.width))
    inner_area.draw_text_centered(center_y, text, get_contrast_color(background) | BOLD)
    if inner_area.width >= len(EXIT_ACTION):
        inner_area.draw_text_centered(center_y + 1, EXIT_ACTION, get_contrast_color(background))


@lru_cache(maxsize=16)
def _rasterize_wedges(width: int, height: int) -> list[QuadrantBlock]:
    """Return the wedges as blocks whose colors are indices into `SIDES`."""
    pixels = PixelBuffer(width, height)
    dy = ((np.arange(2 * height) + 0.5) / height - 1)[:, None]
    dx = (np.arange(2 * width) + 0.5) / width - 1
    pixels.colors[:] = np.where(abs(dx) > abs(dy) + 1e-9, 2 + (dx > 0), dy > 0)
    if height == 2:  # too short for diagonals, so the left and right wedges are rectangles
        side_width = 2 * (1 + width // 9)
        pixels.colors[:] = dy > 0
        pixels.colors[:, :side_width], pixels.colors[:, -side_width:] = 2, 3
    return pixels.to_blocks()


def _fill_wedges(inner_area: Canvas, colors: list[int]) -> None:
    """Fill the wedges with `colors`, in the order of `SIDES`. Without color, draw a border."""
    if not inner_area.display.has_color:
        _draw_cell_border(inner_area)
        return
    rows = [inner_area.get_row(inner_area.top + y) for y in range(inner_area.height)]
    is_ascii, last_y = inner_area.display.is_ascii, inner_area.height - 1
    separator = inner_area.apply_ascii_fallback("▁")
    blocks = _rasterize_wedges(inner_area.width, inner_area.height)
    for x, y, char, main_side_index, other_side_index in blocks:
        (chars, foregrounds, backgrounds), column = rows[y], inner_area.left + x
        main_color = colors[main_side_index]
        if y == last_y:  # a line separates this cell from the one below
            chars[column], foregrounds[column], backgrounds[column] = separator, BLACK, main_color
        elif other_side_index == TRANSPARENT or is_ascii or main_color == colors[other_side_index]:
            backgrounds[column] = main_color
        else:
            chars[column], foregrounds[column] = char, main_color
            backgrounds[column] = colors[other_side_index]


def _draw_cell_border(inner_area: Canvas) -> None:
    """Draw a line along the bottom of `inner_area` and in the column to its right."""
    column = inner_area.left + inner_area.width
    for y in range(inner_area.height):
        chars, foregrounds, _ = inner_area.get_row(inner_area.top + y)
        chars[column], foregrounds[column] = inner_area.apply_ascii_fallback("│"), DIM
    inner_area.draw_text(0, inner_area.height - 1, "_" * inner_area.width, DIM)


def _draw_wedge_text(
    inner_area: Canvas, side: str, text: str, emphasis: int, background: int
) -> None:
    """Draw `text` at the wide end of the wedge on `side`. `emphasis` holds style flags."""
    if side in ("up", "down"):
        top, bottom = int(inner_area.height >= 7), inner_area.height - 1 - (inner_area.height >= 6)
        x, y = (inner_area.width - len(text) + 1) // 2, top if side == "up" else bottom
    else:
        inset = int(inner_area.width >= 15)
        x = inset if side == "left" else inner_area.width - inset - len(text)
        y = (inner_area.height - 1) // 2
    foreground = get_contrast_color(background) if inner_area.display.has_color else TEXT
    inner_area.draw_text(x, y, text, foreground | emphasis, background)


def _draw_all_q_values(
    inner_area: Canvas,
    q: Mapping[str, float],
    best_sides: list[str],
    backgrounds: Mapping[str, int],
) -> None:
    """Draw each Q-value in its wedge, and the greedy arrow (or "=" for a tie) in the center."""
    available_width = 5 if inner_area.width >= 15 else min(4, (inner_area.width - 1) // 2)
    best_emphasis = (
        BOLD if inner_area.display.has_color and len(best_sides) == 1 else BOLD | UNDERLINE
    )
    for side, value in q.items():
        text = format_q_value(value, available_width)
        emphasis = best_emphasis if side in best_sides else 0
        _draw_wedge_text(inner_area, side, text, emphasis, backgrounds[side])
    background = backgrounds[best_sides[0]]
    arrow = ARROWS[best_sides[0]] if len(best_sides) == 1 else "="
    x, y = inner_area.width // 2, inner_area.height // 2
    inner_area.draw_text(x, y, arrow, get_contrast_color(background) | BOLD, background)


def _draw_max_q(
    inner_area: Canvas, value: float, best_sides: list[str], backgrounds: Mapping[str, int]
) -> None:
    """Draw the maximum Q-value, `value`, in the center, on the greedy wedge's color.

    A two-row cell has no center row, so the value goes in the up or down wedge. It is omitted if it
    is too wide, or if greedy arrows occupy both of those wedges.
    """
    text, side = format_q_value(value, min(4, inner_area.width - 2)), best_sides[0]
    if "#" in text:
        return
    if inner_area.height > 2:
        center_y, foreground = (inner_area.height - 1) // 2, get_contrast_color(backgrounds[side])
        inner_area.draw_text_centered(center_y, text, foreground | BOLD, backgrounds[side])
    elif best_sides in (["up"], ["down"]):
        _draw_wedge_text(inner_area, side, ARROWS[side] + text, BOLD, backgrounds[side])
    elif free_sides := [row for row in ("up", "down") if row not in best_sides]:
        _draw_wedge_text(inner_area, free_sides[0], text, BOLD, backgrounds[free_sides[0]])


def format_q_value(value: float, available_width: int) -> str:
    text = format_to_width(value, available_width)
    return text if text.strip("-.0") else "0"
