"""Sprites for the players' pawns and for the trophy on a board's last square."""

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import ACCENT, BOLD, REVERSE
from snaketd.rendering.terminal.pixels import PixelBuffer
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import Point

# The rows above the base that shows the player's name, by the pawn's height in rows.
PAWN_SPRITES = {2: ("●",), 3: ("▟█▙", "▝█▘")}
ASCII_PAWN_SPRITES = {2: ("",), 3: ("(_)", "/ \\")}
TROPHY_SHADOW_COLOR = 178
# By minimum cell width and height, largest first.
TROPHY_SPRITES = {
    (9, 4): (
        "..##########++..",
        "#.##########++.+",
        ".###########+++.",
        "....######++....",
        ".......#+.......",
        "....######++....",
    ),
    (7, 3): ("#.######++.+", ".#######+++.", "....###+....", "...####++..."),
}


def draw_pawn(world_map: WorldMap, point: Point, name: str, color: int, token_offset: int) -> None:
    """Draw a pawn labeled `name`. The map's cells must be at least 2 rows tall."""
    canvas, row_count = world_map.canvas, min(3, world_map.cell_height)
    if token_offset and world_map.cell_width < 10:
        name = name[0]
    x = (
        int(point[0] - 1) // 2
        + token_offset * (len(name) + 3) // 2
        + (row_count > 2 and not token_offset)
    )
    x = max(len(name) // 2 + 1, x + (token_offset < 0 and len(name) == 1))
    base_y = int(point[1] + 0.5) // 4 + (row_count > 2)
    foreground, is_ascii = color | BOLD, canvas.display.is_ascii
    sprite = (ASCII_PAWN_SPRITES if is_ascii else PAWN_SPRITES)[row_count]
    for y, row in enumerate(sprite, base_y - row_count + 1):
        if row_count > 2 or not _is_digit_at(canvas, x, y):
            canvas.draw_text(x - len(row) // 2, y, row, foreground)
    left = x - len(name) // 2
    canvas.draw_text(left - 1, base_y, f"[{name}]" if is_ascii else f"▟{name}▙", foreground)
    canvas.draw_text(left, base_y, name, foreground | REVERSE)


def _is_digit_at(canvas: Canvas, x: int, y: int) -> bool:
    is_inside = 0 <= x < canvas.width and 0 <= y < canvas.height
    return is_inside and canvas.chars[canvas.top + y][canvas.left + x].isdigit()


def draw_trophy(cell: Canvas) -> None:
    """Draw the largest trophy that fits below the square's number.

    Draws stars instead if no trophy fits or the display is ASCII-only.
    """
    fitting_sprites = (
        sprite
        for (min_width, min_height), sprite in TROPHY_SPRITES.items()
        if cell.width >= min_width and cell.height >= min_height
    )
    if cell.display.is_ascii or not (sprite := next(fitting_sprites, None)):
        is_large = cell.height > 1 and cell.width > 4
        cell.draw_text_centered(cell.height // 2, "★ ★ ★" if is_large else "★", ACCENT | BOLD)
        return
    pixels = PixelBuffer(len(sprite[0]) // 2, len(sprite) // 2)
    pixels.blit_sprite(0, 0, sprite, {"#": ACCENT, "+": TROPHY_SHADOW_COLOR})
    pixels.draw(cell, (cell.width - len(sprite[0]) // 2 + 1) // 2, 1)


def erase_trophy(cell: Canvas) -> None:
    """Erase the trophy, against which a pawn of the same color would be invisible."""
    for y in range(cell.top, cell.top + cell.height):
        chars, foregrounds, backgrounds = cell.get_row(y)
        for x in range(cell.left, cell.left + cell.width):
            if foregrounds[x] in (ACCENT, TROPHY_SHADOW_COLOR) and not chars[x].isdigit():
                chars[x], backgrounds[x] = " ", backgrounds[cell.left]
