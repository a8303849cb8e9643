"""RGB frames of a world and the agent's state, for Gymnasium's `rgb_array` render mode."""

from functools import lru_cache

import numpy as np
from matplotlib.colors import to_rgb

from snaketd.rendering.figures.colors import WHITE, ColorScale
from snaketd.rendering.figures.painter import (
    AxesPainter,
    RgbImage,
    create_full_figure_axes,
    get_pixels,
)
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import get_plotter
from snaketd.worlds.world import World

MAX_SIDE_PIXELS, MAX_CELL_PIXELS, BORDER_PIXELS = 640, 96, 8
MACROBLOCK_PIXELS = 16  # video encoders need sides that are multiples of this


def render_rgb_frame(world: World, state: int | None = None) -> RgbImage:
    """Return a new RGB image of `world`, with `state` marked unless it is None.

    The image's shape depends only on `world`.
    """
    background, pixels_per_unit, (left, top) = _render_background(world)
    frame = background.copy()
    if state is None:
        return frame
    for marker in get_plotter(world, is_world_only=True).get_state_markers(state):
        x, y = left + marker.x * pixels_per_unit, top + marker.y * pixels_per_unit
        radius = marker.radius * pixels_per_unit
        _draw_disc(frame, x, y, radius + 2, WHITE)
        _draw_disc(frame, x, y, radius, marker.color)
    return frame


@lru_cache(maxsize=8)
def _render_background(world: World) -> tuple[RgbImage, float, list[float]]:
    """Return an image of `world` with no agent, its pixels per map unit, and its map's origin.

    The origin is (x, y) in pixels. The result is cached, so copy the image before drawing on it.
    """
    plotter = get_plotter(world, is_world_only=True)
    pixels_per_unit = min(
        MAX_CELL_PIXELS, (MAX_SIDE_PIXELS - 2 * BORDER_PIXELS) / max(plotter.size)
    )
    map_size = pixels_per_unit * np.array(plotter.size)
    width, height = size = MACROBLOCK_PIXELS * np.ceil(
        (map_size + 2 * BORDER_PIXELS - 1e-6) / MACROBLOCK_PIXELS
    )
    axes = create_full_figure_axes((width / 64, height / 64), 64)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    origin = (size - map_size) / 2
    plotter.draw(AxesPainter(axes, origin, pixels_per_unit), MapData(world), ColorScale([]))
    axes.figure.canvas.draw()
    return get_pixels(axes), pixels_per_unit, origin.tolist()


def _draw_disc(frame: RgbImage, x: float, y: float, radius: float, color: str) -> None:
    """Draw an antialiased disc into `frame`. Lengths are in pixels."""
    top, left = max(0, int(y - radius - 1)), max(0, int(x - radius - 1))
    patch = frame[top : int(y + radius + 2), left : int(x + radius + 2)]
    rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
    distance = np.hypot(rows + top + 0.5 - y, columns + left + 0.5 - x)
    coverage = np.clip(radius + 0.5 - distance, 0, 1)[:, :, None]
    patch[:] = np.rint(patch * (1 - coverage) + 255 * np.array(to_rgb(color)) * coverage)
