"""The geometry, colors and rasterization of a board's snakes and ladders (its jumps).

Coordinates and lengths are in column widths. A row is 2 units tall, so a pixel is 0.5 wide and 1
tall. Rasterized images are cached by size and by the set of highlighted jumps.
"""

import math
from bisect import bisect_left
from collections.abc import Set
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.palette import BLACK, BOLD, DIM, LADDER, REVERSE, TEXT, WHITE
from snaketd.rendering.terminal.pixels import TRANSPARENT, PixelBuffer, QuadrantBlock, draw_blocks
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import Point
from snaketd.worlds.board import BoardSpec

MAX_VISIBLE_JUMP_COUNT = 30  # more jumps in one view would be unreadable
LARGE_CELL_SIZE = 8, 3  # columns and rows; at this size or above, all jumps can be highlighted
TONGUE_COLOR, DIMMED_JUMP_COLOR = 197, 239
# "#" is skin, "o" is the white of an eye and "*" is a pupil. Each eye fills one character.
LARGE_SNAKE_HEAD_SPRITE = (
    "............",
    "..########..",
    "##oo####oo##",
    "##o*####o*##",
    ".##########.",
    "...######...",
)
SMALL_SNAKE_HEAD_SPRITE = ("......", "......", ".#####", "######", "..###.")


class JumpColors(NamedTuple):
    """The color scheme of one snake or ladder."""

    main: int
    stripe: int  # a snake's stripes or a ladder's rungs
    shadow: int  # the background of text that overlaps a snake


LADDER_COLORS = JumpColors(LADDER, 137, 58)
# Several schemes, so that crossing snakes can be distinguished.
SNAKE_COLOR_SCHEMES = (
    JumpColors(77, 34, 22),
    JumpColors(203, 160, 52),
    JumpColors(135, 92, 54),
    JumpColors(43, 30, 23),
    JumpColors(212, 168, 53),
    JumpColors(69, 26, 18),
    JumpColors(208, 166, 52),
)
SNAKE_SHADOW_COLORS = {
    foreground: scheme.shadow
    for scheme in SNAKE_COLOR_SCHEMES
    for foreground in (scheme.main, scheme.stripe)
}


class JumpShape(NamedTuple):
    """The geometry of a snake or ladder, whose `start` is the snake's head or the ladder's foot."""

    start: Point
    end: Point
    head_count: int  # 0 for a ladder, 1 for a snake, 2 for a two-way snake
    colors: JumpColors
    scale: float  # 1 in a cell of 10 columns by 4 rows
    is_highlighted: bool = True

    @property
    def is_ladder(self) -> bool:
        return not self.head_count

    @property
    def length(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def direction(self) -> Point:
        (x, y), (end_x, end_y) = self.start, self.end
        return (end_x - x) / self.length, (end_y - y) / self.length

    def compute_wave_offset(self, distances: FloatArray) -> FloatArray:
        """Return the sideways offset from a straight line, at `distances` from `start`."""
        wave_count = max(1, round(self.length / (22 * self.scale)))
        amplitude = 0 if self.is_ladder else min(2.4 * self.scale, self.length / 9)
        return amplitude * np.sin(2 * np.pi * wave_count * distances / self.length)

    def get_point_at(self, fraction: float) -> Point:
        """Return the point on the centerline at `fraction` of the way from `start` to `end`."""
        (x, y), (dx, dy), distance = self.start, self.direction, fraction * self.length
        wave_offset = float(self.compute_wave_offset(np.array(distance)))
        return x + dx * distance - dy * wave_offset, y + dy * distance + dx * wave_offset


def count_snake_heads(board: BoardSpec, square: int) -> int:
    """Return how many snake heads the jump from `square` has: 0 for a ladder, 1 for a snake.

    Two squares that jump to each other are drawn as one snake with 2 heads.
    """
    target = board.jumps[square]
    return 2 if board.jumps.get(target) == square else int(target < square)


def _get_jump_colors(board: BoardSpec, square: int) -> JumpColors:
    if not count_snake_heads(board, square):
        return LADDER_COLORS
    endpoints = square, board.jumps[square]
    snake_index = bisect_left(board.snakes, (max(endpoints), min(endpoints)))
    return SNAKE_COLOR_SCHEMES[snake_index % len(SNAKE_COLOR_SCHEMES)]


def format_jump_label(board: BoardSpec, square: int) -> tuple[str, int]:
    """Return the label (such as "↑14") and the color of the snake or ladder from `square`."""
    target = board.jumps[square]
    return f"{'↑' if target > square else '↓'}{target}", _get_jump_colors(board, square).main


def has_large_cells(world_map: WorldMap) -> bool:
    min_width, min_height = LARGE_CELL_SIZE
    return world_map.cell_width >= min_width and world_map.cell_height >= min_height


def create_jump_shape(world_map: WorldMap, board: BoardSpec, square: int) -> JumpShape:
    """Return the geometry, on `world_map`, of the snake or ladder that starts on `square`."""
    scale = min(world_map.cell_width / 10, min(world_map.cell_height, 4) / 4)
    start = _get_anchor_point(world_map, square)
    end = _get_anchor_point(world_map, board.jumps[square])
    return JumpShape(
        start, end, count_snake_heads(board, square), _get_jump_colors(board, square), scale
    )


def _get_anchor_point(world_map: WorldMap, square: int) -> Point:
    """Return where jumps attach to `square`: right of center, clear of the number."""
    x, y, width, height = world_map.layout.get_box(square)
    return x + min(width - 1.5, (width + 2) / 2), 2 * y + height


def find_visible_jumps(
    world_map: WorldMap, board: BoardSpec, highlighted_squares: Set[int]
) -> list[JumpShape]:
    """Return the snakes and ladders that start in `highlighted_squares` or have a visible end.

    The result has at most `MAX_VISIBLE_JUMP_COUNT` shapes, with priority for highlighted ones.
    """
    jumps = board.jumps
    visible_squares = {square for square, _ in world_map.layout.iter_visible_boxes()}
    candidate_squares = [
        square
        for square in jumps
        if square in highlighted_squares or {square, jumps[square]} & visible_squares
    ]
    candidate_squares.sort(key=lambda square: square not in highlighted_squares)
    shape_by_start: dict[int, JumpShape] = {}
    for square in candidate_squares[:MAX_VISIBLE_JUMP_COUNT]:
        start = max(square, jumps[square]) if count_snake_heads(board, square) else square
        shape = create_jump_shape(world_map, board, start)
        is_highlighted = square in highlighted_squares
        shape_by_start.setdefault(start, shape._replace(is_highlighted=is_highlighted))
    return [shape_by_start[start] for start in sorted(shape_by_start)]


def select_non_overlapping_jumps(world_map: WorldMap, board: BoardSpec) -> set[int]:
    """Return the start squares of visible snakes and ladders whose bounding boxes are disjoint.

    The selection is greedy, starting with the box whose height most exceeds its width.
    """
    bounding_boxes = {}
    for square, _ in world_map.layout.iter_visible_boxes():
        if square in board.jumps:
            anchors = [_get_anchor_point(world_map, end) for end in (square, board.jumps[square])]
            bounding_boxes[square] = np.sort(anchors, axis=0)

    def compute_width_minus_height(square: int) -> float:
        return float(np.ptp(bounding_boxes[square], axis=0) @ (1, -1))

    def has_overlap(square: int, other_square: int) -> bool:
        low, high = bounding_boxes[square]
        other_low, other_high = bounding_boxes[other_square]
        return bool(((low < other_high) & (other_low < high)).all())

    selected_squares: set[int] = set()
    for square in sorted(bounding_boxes, key=compute_width_minus_height):
        if not any(has_overlap(square, other_square) for other_square in selected_squares):
            selected_squares.add(square)
    return selected_squares


def _has_256_colors(display: DisplayOptions) -> bool:
    return display.has_color and not display.is_ansi16


def draw_snakes_and_ladders(
    world_map: WorldMap, board: BoardSpec, highlighted_squares: Set[int]
) -> None:
    """Draw the snakes and ladders without covering text.

    Those that do not start in `highlighted_squares` are dimmed, or omitted if the display cannot
    dim them. With large cells on a non-ASCII color display, all are highlighted.
    """
    canvas, display = world_map.canvas, world_map.canvas.display
    is_large = has_large_cells(world_map)
    visible_jumps = find_visible_jumps(world_map, board, highlighted_squares)
    if display.is_ascii:
        for jump in visible_jumps:
            if jump.is_highlighted:
                _draw_ascii_snake_or_ladder(canvas, jump, is_large)
        return
    if display.has_color and is_large:
        visible_jumps = [jump._replace(is_highlighted=True) for jump in visible_jumps]
    elif not (_has_256_colors(display) or is_large):  # no color is dim enough
        visible_jumps = [jump for jump in visible_jumps if jump.is_highlighted]
    blocks = _rasterize_snakes_and_ladders(
        tuple(visible_jumps), canvas.width, canvas.height, display, is_large
    )
    if _has_256_colors(display) and not display.is_light_theme:
        _shade_text_over_snakes(canvas, blocks)
    draw_blocks(canvas, blocks)


def _shade_text_over_snakes(canvas: Canvas, blocks: list[QuadrantBlock]) -> None:
    """Set the background of text that overlaps a snake to a dark shade of the snake's color.

    Text that is not bold also gets the default text color, so that it stays legible.
    """
    for x, y, char, foreground, background in blocks:
        if foreground in SNAKE_SHADOW_COLORS and (char in "█▛▜▙▟" or background != TRANSPARENT):
            chars, foregrounds, backgrounds = canvas.get_row(canvas.top + y)
            if chars[column := canvas.left + x] != " ":
                foregrounds[column] = foregrounds[column] if foregrounds[column] & BOLD else TEXT
                backgrounds[column] = SNAKE_SHADOW_COLORS[foreground]


def draw_dimmed_snakes_and_ladders(world_map: WorldMap, board: BoardSpec) -> None:
    """Draw the snakes and ladders dimmed, in the blank parts of a value or policy map.

    Nothing is drawn in ASCII, without 256 colors or in one-row cells; the labels' arrows suffice.
    """
    display = world_map.canvas.display
    if _has_256_colors(display) and not display.is_ascii and world_map.cell_height > 1:
        visible_jumps, canvas = tuple(find_visible_jumps(world_map, board, set())), world_map.canvas
        blocks = _rasterize_snakes_and_ladders(
            visible_jumps, canvas.width, canvas.height, display, is_large=False
        )
        draw_blocks(canvas, [block for block in blocks if not _is_between_text(canvas, block)])


def _is_between_text(canvas: Canvas, block: QuadrantBlock) -> bool:
    chars, x = canvas.chars[canvas.top + block.y], canvas.left + block.x
    return " " not in chars[max(0, x - 1) : x + 2 : 2]


@lru_cache(maxsize=64)
def _rasterize_snakes_and_ladders(
    jumps: tuple[JumpShape, ...], width: int, height: int, display: DisplayOptions, is_large: bool
) -> list[QuadrantBlock]:
    """Return the cached block characters that depict `jumps` on a `width` by `height` canvas.

    The snakes' eyes and tongues come first, because `draw_blocks` keeps the first block at each
    position.
    """
    pixels, face_blocks = PixelBuffer(width, height), []
    for jump in sorted(
        jumps, key=lambda jump: (jump.is_highlighted, not jump.is_ladder, -jump.length)
    ):
        dimmed_color = DIMMED_JUMP_COLOR if _has_256_colors(display) else DIM
        main_color, stripe_color = (
            jump.colors[:2] if jump.is_highlighted else (dimmed_color, dimmed_color)
        )
        stripe_color = stripe_color if _has_256_colors(display) else main_color
        draw_fn = _draw_ladder if jump.is_ladder else _draw_snake_body
        draw_fn(pixels, jump, main_color, stripe_color)
    has_two_colors = _has_256_colors(display) and not display.is_light_theme
    for jump in jumps:
        if jump.is_highlighted or is_large:
            reversed_jump = jump._replace(start=jump.end, end=jump.start)
            for directed_jump in (jump, reversed_jump)[: jump.head_count]:
                face_blocks += _draw_snake_head(pixels, directed_jump, is_large, has_two_colors)
    return face_blocks + pixels.to_blocks(is_single_color=not has_two_colors)


def _draw_ladder(pixels: PixelBuffer, jump: JumpShape, rail_color: int, rung_color: int) -> None:
    """Draw a ladder with horizontal or vertical rungs; slanted ones would alias badly."""
    (x, y), (end_x, end_y) = jump.start, jump.end
    is_steep = abs(end_y - y) >= 0.55 * abs(end_x - x)
    if is_steep:
        grid, endpoints = pixels.colors, ((y, 2 * x), (end_y, 2 * end_x))
        half_width = max(2, round(3.4 * jump.scale / abs(jump.direction[1])))
        rung_spacing = 3 if jump.scale > 0.7 else 2
    else:
        grid, endpoints = pixels.colors.T, ((2 * x, y), (2 * end_x, end_y))
        half_width, rung_spacing = max(1, round(1.8 * jump.scale)), 6 if jump.scale > 0.7 else 4
    (first_line, start_center), (last_line, end_center) = sorted(endpoints)
    slope = (end_center - start_center) / (last_line - first_line)
    rail_width = max(2 if is_steep and jump.scale > 0.7 else 1, round(abs(slope) + 0.3))
    for line in range(max(0, int(first_line)), min(len(grid), int(last_line) + 1)):
        left = round(start_center + slope * (line - first_line) - half_width - rail_width / 2)
        right = left + 2 * half_width
        if (line - int(first_line)) % rung_spacing == rung_spacing // 2:
            grid[line, max(0, left) : max(0, right)] = rung_color
        for rail_start in left, right:
            grid[line, max(0, rail_start) : max(0, rail_start + rail_width)] = rail_color


def _draw_snake_body(
    pixels: PixelBuffer, jump: JumpShape, main_color: int, stripe_color: int
) -> None:
    """Draw a striped, sinusoidal body that tapers toward the tail unless it is two-way."""
    (x, y), (dx, dy), length = jump.start, jump.direction, jump.length
    top, bottom = (max(0, int(end)) for end in (min(y, jump.end[1]) - 5, max(y, jump.end[1]) + 6))
    area = pixels.colors[top:bottom]
    x_offsets = (np.arange(area.shape[1]) + 0.5) / 2 - x
    y_offsets = np.arange(area.shape[0])[:, None] + top + 0.5 - y
    axial_distances = x_offsets * dx + y_offsets * dy
    centerline_offsets = jump.compute_wave_offset(axial_distances)
    slope_factors = np.hypot(1, jump.compute_wave_offset(axial_distances + 1) - centerline_offsets)
    centerline_distances = (
        np.abs(y_offsets * dx - x_offsets * dy - centerline_offsets) / slope_factors
    )
    taper = np.clip((length - axial_distances) / min(0.6 * length, 22 * jump.scale), 0, 1)
    if jump.head_count == 2:
        taper[:] = 0.65
    radii = 0.42 + (1.25 * jump.scale - 0.3) * taper * (1 if jump.is_highlighted else 0.4)
    body_mask = (
        (axial_distances >= 0) & (axial_distances <= length) & (centerline_distances <= radii)
    )
    main_color_mask = axial_distances % (6 * jump.scale) < 4 * jump.scale
    area[body_mask] = np.where(main_color_mask, main_color, stripe_color)[body_mask]


def _draw_snake_head(
    pixels: PixelBuffer, jump: JumpShape, is_large: bool, has_two_colors: bool
) -> list[QuadrantBlock]:
    """Draw a snake's head in `pixels`, and return its eyes and tongue as text characters.

    A small head has no tongue. A large head with `has_two_colors` has its eyes in `pixels` instead.
    """
    sprite = LARGE_SNAKE_HEAD_SPRITE if is_large else SMALL_SNAKE_HEAD_SPRITE
    skin_color = jump.colors.main if jump.is_highlighted else DIM
    width, (x, y) = len(sprite[0]) // 2, jump.start
    left, row = round(x - width / 2), int(y - 0.5) // 2
    color_by_letter = {
        "#": skin_color,
        "o": WHITE if has_two_colors else skin_color,
        "*": BLACK if has_two_colors else skin_color,
    }
    pixels.blit_sprite(2 * left, 2 * (row - 1), sprite, color_by_letter)
    if not is_large:
        return [
            QuadrantBlock(left + offset, row, "•", skin_color | REVERSE | BOLD, TRANSPARENT)
            for offset in (1, 2)
        ]
    eye_blocks = [
        QuadrantBlock(left + offset, row, "●", skin_color | REVERSE, TRANSPARENT)
        for offset in (1, 4)
        if not has_two_colors
    ]
    faces_left = jump.direction[0] > 0
    tongue, tongue_x = (">─", left - 2) if faces_left else ("─<", left + width)
    return eye_blocks + [
        QuadrantBlock(tongue_x + offset, row, tongue[offset], TONGUE_COLOR | BOLD, TRANSPARENT)
        for offset in (0, 1)
    ]


def _draw_ascii_snake_or_ladder(canvas: Canvas, jump: JumpShape, is_large: bool) -> None:
    """Draw `jump` as ASCII segments, one per row or per three columns, in the blank cells.

    The segments use characters that cannot be mistaken for the squares' digits.
    """
    (x, y), (end_x, end_y) = jump.start, jump.end
    step_count = max(1, round(max(abs(end_y - y) / 2, abs(end_x - x) / 3)))
    rail = "|" if abs(end_x - x) < abs(end_y - y) / 3 else "/" if end_x > x else "\\"
    rung = "|==" if abs(end_x - x) > 2 * abs(end_y - y) else f"{rail}={rail}"
    ladder, body, head = (rung, "(((", '(")') if is_large else ("#", ":", ":")
    curve = jump if is_large else jump._replace(head_count=0)
    for step in range(step_count + 1):
        point_x, point_y = curve.get_point_at(step / step_count)
        is_head = step in (0, step_count)[: jump.head_count]
        segment_text = ladder if jump.is_ladder else head if is_head else body
        for column, char in enumerate(segment_text, int(point_x) - len(segment_text) // 2):
            canvas.draw_glyph(column, int(point_y // 2), char, jump.colors.main | BOLD)
