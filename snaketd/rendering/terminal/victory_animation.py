"""The fireworks and banner shown when a player reaches the goal."""

import math

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import ACCENT, BACKGROUND, BOLD
from snaketd.rendering.terminal.pixels import PixelBuffer
from snaketd.rendering.terminal.world_map import WorldMap

FRAME_COUNT = 12  # few frames, drawn only near the goal, so that a slow connection keeps up
SPARK_COUNT, BURST_COUNT = 12, 3
SPARK_COLORS = (220, 212, 81, 231, 203, 120)
BANNER_SPRITE = (
    "#..#..##..#...#.####.#",
    "#..#.#..#.##.##.#....#",
    "####.#..#.#.#.#.###..#",
    "#..#.#..#.#...#.#.....",
    "#..#..##..#...#.####.#",
)


def draw_victory_animation(world_map: WorldMap, state: int, progress: float) -> None:
    """Draw the banner, and fireworks near `state`, at `progress` (0 to 1) of the animation."""
    canvas = world_map.canvas
    frame_index, burst_frame_count = int(progress * FRAME_COUNT), FRAME_COUNT // 2
    x, y = world_map.get_cell_center(state)
    max_radius, direction_x = 1.8 * max(5, world_map.cell_width), 1 if x < canvas.width else -1
    for burst_index in range(BURST_COUNT):
        if 0 <= (age := frame_index - burst_index * burst_frame_count // 2) < burst_frame_count:
            center = (
                x / 2 + direction_x * max_radius * (0.3 + 0.8 * burst_index),
                y / 4 + max_radius / 6 * (burst_index % 2),
            )
            _draw_firework(canvas, center, max_radius, (age + 1) / burst_frame_count, burst_index)
    _draw_banner(canvas)


def _draw_firework(
    canvas: Canvas, center: tuple[float, float], max_radius: float, age: float, burst_index: int
) -> None:
    """Draw two rings of sparks that expand and fall as `age` goes from 0 to 1."""
    glyph = "★" if age < 0.7 else "•"
    for spark_index in range(SPARK_COUNT):
        angle = math.tau * (spark_index + burst_index / 2) / SPARK_COUNT
        for ring_index, radius in enumerate((max_radius * age, 0.55 * max_radius * age)):
            x, y = center[0] + radius * math.cos(angle), center[1] + radius * math.sin(angle) / 2
            foreground = SPARK_COLORS[(2 * burst_index + ring_index) % len(SPARK_COLORS)]
            canvas.draw_text(round(x), round(y + age**2), glyph, foreground | BOLD)


def _draw_banner(canvas: Canvas) -> None:
    """Draw "HOME!" in the center, in block letters if the display allows."""
    scale = 2 if canvas.width >= 80 and canvas.height >= 30 else 1
    is_text_only = canvas.display.is_ascii or canvas.width < 30 or canvas.height < 12
    width, height = (
        (17, 3) if is_text_only else (len(BANNER_SPRITE[0]) * scale + 6, 5 if scale == 1 else 7)
    )
    banner_area = canvas.get_region(
        (canvas.width - width) // 2, (canvas.height - height) // 2, width, height
    )
    banner_area.fill(BACKGROUND, " ")
    if is_text_only:
        banner_area.draw_text_centered(1, "★ H O M E ! ★", ACCENT | BOLD)
        return
    pixels = PixelBuffer(width, height)
    scaled_sprite = [
        "".join(2 * scale * pixel for pixel in row) for row in BANNER_SPRITE for _ in range(scale)
    ]
    pixels.blit_sprite(6, height - len(scaled_sprite) // 2, scaled_sprite, {"#": ACCENT})
    pixels.draw(banner_area)
