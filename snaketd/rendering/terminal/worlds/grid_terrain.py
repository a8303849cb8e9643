"""Graphics for grid cells: ice, holes, cliffs, walls, wind and the goal.

Each tile is rendered once per size and display options, and then copied.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.palette import ACCENT, BOLD, DIM, MUTED, WHITE
from snaketd.rendering.terminal.pixels import PixelBuffer
from snaketd.worlds.grid import GridSpec
from snaketd.worlds.grid_map import HOLE

ICE_COLORS, WIND_BACKGROUNDS = (67, 68), (17, 18)  # checkerboard color pairs
FROST_COLOR, WATER_COLOR = 153, 17
WALL_COLOR, WALL_JOINT_COLOR = 240, 235
LEDGE_COLOR, ROCK_COLOR, DEEP_ROCK_COLOR, CLIFF_BOTTOM_COLOR = 137, 94, 52, 232
# The light theme leaves only bright backgrounds unchanged, so its tiles use only bright colors.
LIGHT_ICE_COLORS, LIGHT_WATER_COLOR, LIGHT_CLIFF_COLORS = (153, 189), 25, (180, 137, 94, 53)
ANSI16_ICE_COLORS = (73, 250)  # cyan and silver in 16 colors
WIND_ARROW_COLOR, STREAK_COLOR = 159, 74
VARIANT_COUNT = 3  # per terrain type, so that adjacent tiles do not look identical
ICE_SLIP_THRESHOLD = 0.5
# The depth of the rock in each column, as a fraction of the layer's height.
CLIFF_DEPTH_PROFILE = (0.8, 0.4, 0.1, 0.5, 0.2, 0.6, 1.0, 0.55, 0.1, 0.3, 0.9, 0.4, 0.5)
# Largest first.
TROPHY_SPRITES = (
    ("▗▄██████▄▖", "▐ ██████ ▌", " ▀▜████▛▀ ", "   ▝██▘   ", "  ▗▟██▙▖  "),
    ("▛▜████▛▜", "▝▀████▀▘", "  ▗██▖  "),
    ("▜██▛", "▗▟▙▖"),
)
ASCII_TROPHY_SPRITES = ((" .----. ", "(|    |)", "  \\__/  ", "  _||_  "), ("\\__/", "_)(_"))


class TerrainTile(NamedTuple):
    """The graphic of one grid cell: a drawing function and its parameters, used as a cache key."""

    draw_fn: Callable[[Canvas, TerrainTile], None]
    background: int = palette.BACKGROUND
    variant: int = 0
    wind: int = 0

    def draw(self, cell: Canvas) -> None:
        tile_canvas = _render_tile(self, cell.width, cell.height, cell.display)
        columns = slice(cell.left, cell.left + cell.width)
        for y in range(cell.height):
            chars, foregrounds, backgrounds = cell.get_row(cell.top + y)
            chars[columns], foregrounds[columns], backgrounds[columns] = tile_canvas.get_row(y)


@lru_cache(maxsize=512)
def _render_tile(tile: TerrainTile, width: int, height: int, display: DisplayOptions) -> Canvas:
    cell = Canvas(width, height, display)
    cell.fill(tile.background)
    tile.draw_fn(cell, tile)
    return cell


def is_icy(grid: GridSpec) -> bool:
    """Return whether to draw the floor of `grid` as ice.

    This holds if its slip probability is at least `ICE_SLIP_THRESHOLD`, or is positive and the grid
    has a hole.
    """
    return grid.slip >= ICE_SLIP_THRESHOLD or (grid.slip > 0 and HOLE in grid.cells)


def get_ice_backgrounds(display: DisplayOptions) -> tuple[int, int]:
    if display.is_ansi16:
        return ANSI16_ICE_COLORS
    return LIGHT_ICE_COLORS if display.is_light_theme else ICE_COLORS


def _supports_block_graphics(cell: Canvas) -> bool:
    return cell.display.has_color and not cell.display.is_ascii


def _get_frost_color(cell: Canvas) -> int:
    return 195 if cell.display.is_light_theme else FROST_COLOR


def draw_floor(cell: Canvas, tile: TerrainTile) -> None:
    if tile.wind:
        _draw_wind(cell, tile)
    elif not cell.display.has_color:
        cell.draw_text_centered(cell.height // 2, "·", DIM)


def draw_ice(cell: Canvas, tile: TerrainTile) -> None:
    """Draw an ice cell: a floor cell with diagonal strokes that suggest reflections.

    `tile.variant` 0 puts the strokes at the top left and 1 at the bottom right, clear of a player's
    token. Variant 2 and small cells have none.
    """
    highlight_glyph = "/" if cell.display.is_ascii else "╱"
    if cell.height > 1 and cell.width >= (4 if cell.display.has_color else 8):
        foreground = _get_frost_color(cell) if cell.display.has_color else DIM
        inset = cell.width // 8
        if tile.variant == 0:
            cell.draw_text(inset, 0, highlight_glyph * (1 + cell.width // 6), foreground)
        elif tile.variant == 1:
            text = highlight_glyph * (1 + cell.width // 10)
            cell.draw_text(cell.width - 2 - inset, cell.height - 1, text, foreground)
    draw_floor(cell, tile)


def _draw_wind(cell: Canvas, tile: TerrainTile) -> None:
    """Draw streaks, and arrows that show the wind's direction and strength."""
    strength, center_y = abs(tile.wind), cell.height // 2
    arrow = "↑" if tile.wind > 0 else "↓"
    for y in range(cell.height):
        for x in range((2 * y + tile.variant) % 3, cell.width, 6 if strength == 1 else 3):
            cell.draw_glyph(x, y, "┊" if cell.height > 1 and y != center_y else " ", STREAK_COLOR)
    cell.draw_text_centered(
        center_y, arrow * strength if strength < 3 else f"{arrow}{strength}", WIND_ARROW_COLOR
    )


def draw_wall(cell: Canvas, tile: TerrainTile) -> None:
    if not _supports_block_graphics(cell):
        cell.fill(tile.background, "▓", MUTED)
        return
    for y in range(cell.height):
        shift = 2 * ((y + tile.variant * cell.height) % 2)
        cell.draw_text(-shift, y, "┬─┴─" * (cell.width // 4 + 2), WALL_JOINT_COLOR)


def draw_cliff(cell: Canvas, tile: TerrainTile) -> None:
    """Draw a cliff cell as a ledge above two jagged, increasingly dark rock layers.

    Each row uses only two colors, so adjacent cliff cells share one escape sequence. One-row cells
    and ASCII or colorless displays get text characters instead.
    """
    profile_offset = tile.variant * cell.width
    depths = [
        CLIFF_DEPTH_PROFILE[(profile_offset + x) % len(CLIFF_DEPTH_PROFILE)]
        for x in range(cell.width)
    ]
    if not _supports_block_graphics(cell) or cell.height == 1:
        _draw_text_cliff(cell, depths)
        return
    ledge_color, rock_color, deep_rock_color, bottom_color = (
        LIGHT_CLIFF_COLORS
        if cell.display.is_light_theme
        else (LEDGE_COLOR, ROCK_COLOR, DEEP_ROCK_COLOR, CLIFF_BOTTOM_COLOR)
    )
    upper_layer_height = (cell.height - 1) // 2
    cell.draw_text(
        0, 0, "▀" * cell.width, ledge_color, rock_color if upper_layer_height else deep_rock_color
    )
    _draw_rock_layer(
        cell.get_region(0, 1, None, upper_layer_height), depths, rock_color, deep_rock_color
    )
    _draw_rock_layer(
        cell.get_region(0, 1 + upper_layer_height), depths[::-1], deep_rock_color, bottom_color
    )


def _draw_rock_layer(layer: Canvas, depths: list[float], foreground: int, background: int) -> None:
    for y in range(layer.height):
        half_row_counts = (round(2 * (depth * layer.height - y)) for depth in depths)
        text = "".join(" ▀█"[min(max(half_row_count, 0), 2)] for half_row_count in half_row_counts)
        layer.draw_text(0, y, text, foreground, background)


def _draw_text_cliff(cell: Canvas, depths: list[float]) -> None:
    cell.fill(DEEP_ROCK_COLOR)
    top_glyph, middle_glyph, tip_glyph = "V|'" if cell.display.is_ascii else "▼▒░"
    for x, depth in enumerate(depths):
        length = max(1, round((1 + depth) / 2 * cell.height))
        for y in range(length):
            glyph = top_glyph if y == 0 else tip_glyph if y == length - 1 else middle_glyph
            cell.draw_text(x, y, glyph, LEDGE_COLOR)


def draw_cliff_bottom(cell: Canvas, tile: TerrainTile) -> None:
    """Draw a cliff cell that lies directly below another cliff cell."""
    if _supports_block_graphics(cell):
        background = LIGHT_CLIFF_COLORS[-1] if cell.display.is_light_theme else CLIFF_BOTTOM_COLOR
        cell.fill(background, "░", DEEP_ROCK_COLOR)
    else:
        cell.fill(DEEP_ROCK_COLOR, "░", LEDGE_COLOR)


def draw_hole(cell: Canvas, tile: TerrainTile) -> None:
    """Draw a hole as a pool of dark water, with a jagged rim if `cell` is over 4 rows tall.

    Draws a text outline instead in small cells, on ASCII or colorless displays, and where the water
    could be mistaken for a heat map color.
    """
    is_in_ice, has_rim = tile.background in get_ice_backgrounds(cell.display), cell.height > 4
    is_distinguishable = is_in_ice or (has_rim and not cell.display.is_light_theme)
    is_large_enough = cell.height >= 2 and cell.width >= 4
    if not (is_large_enough and is_distinguishable and _supports_block_graphics(cell)):
        _draw_text_hole(cell)
        return
    pixels = PixelBuffer(cell.width, cell.height)
    dy = ((np.arange(2 * cell.height) + 0.5) / cell.height - 1)[:, None]
    dx = (np.arange(2 * cell.width) + 0.5) / cell.width - 1
    edge_noise = 0.05 * np.sin(7 * np.arctan2(dy, dx) + 2 * tile.variant) * has_rim
    radii = np.hypot(dx, dy) + edge_noise
    water_color = LIGHT_WATER_COLOR if cell.display.is_light_theme else WATER_COLOR
    if is_in_ice:
        pixels.colors[:] = tile.background
    if has_rim:
        pixels.colors[radii < 0.95] = _get_frost_color(cell) if is_in_ice else ICE_COLORS[0]
    pixels.colors[radii < (0.74 if has_rim else 0.88)] = water_color
    pixels.draw(cell)
    for x, y, char, foreground, _ in pixels.to_blocks():
        if char == "█":  # as a background, the water remains visible behind a token
            cell.draw_text(x, y, " ", background=foreground)
    cell.draw_text_centered(
        cell.height // 2, "~" * (2 + cell.width // 10), STREAK_COLOR, water_color
    )


def _draw_text_hole(cell: Canvas) -> None:
    cell.fill(CLIFF_BOTTOM_COLOR)
    inner_width = max(1, cell.width - 3 - 2 * (cell.width // 8))
    top_corners, bottom_corners = ("/\\", "\\/") if cell.display.is_ascii else ("╭╮", "╰╯")
    if cell.height == 1:
        rows = [("()", "~")]
    elif cell.height == 2:
        rows = [(top_corners, "─"), (bottom_corners, "~")]
    else:
        rows = [(top_corners, "─"), ("()", "~"), (bottom_corners, "─")]
    for y, (end_chars, fill_char) in enumerate(rows, (cell.height - len(rows)) // 2):
        text = end_chars[0] + fill_char * inner_width + end_chars[1]
        cell.draw_text((cell.width - len(text)) // 2, y, text, palette.BLUE | BOLD)


def draw_goal(cell: Canvas, tile: TerrainTile) -> None:
    """Draw the label "GOAL" ("G" in a narrow cell) below the largest trophy or star that fits."""
    sprites = ASCII_TROPHY_SPRITES if cell.display.is_ascii else TROPHY_SPRITES
    fitting_sprites = (
        sprite for sprite in sprites if len(sprite) < cell.height and len(sprite[0]) <= cell.width
    )
    sprite = next(fitting_sprites, ("★",) * (cell.height > 1))
    top = (cell.height - len(sprite)) // 2
    for y, line in enumerate(sprite, top):
        cell.draw_text_centered(y, line, ACCENT)
    cell.draw_text_centered(top + len(sprite), "GOAL" if cell.width >= 4 else "G", WHITE | BOLD)
