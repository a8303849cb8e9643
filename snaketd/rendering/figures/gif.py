"""Rendering of slides as an animated GIF. Each frame redraws only the maps that changed."""

import io
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from PIL import Image

from snaketd.rendering.figures import colors
from snaketd.rendering.figures.layout import SlideLayout
from snaketd.rendering.figures.painter import AxesPainter, get_pixels
from snaketd.rendering.figures.slide import Slide

FIRST_FRAME_MS, LAST_FRAME_MS = 800, 3000
TARGET_DURATION_MS, MIN_FRAME_MS, MAX_FRAME_MS = 8000, 200, 900  # for the frames in between
# Area fill colors, which the GIF palette has exactly. Its other entries are for antialiased edges.
EXACT_COLORS = (
    colors.WHITE,
    colors.FOREGROUND,
    colors.FLOOR,
    colors.UNVISITED,
    colors.WALL,
    colors.GOAL,
)
BLEND_COLOR_COUNT = 100


def render_gif(layout: SlideLayout, axes: Axes, slides: Sequence[Slide]) -> bytes:
    """Return the bytes of a GIF with one frame for each of `slides`, in order.

    `axes` must show the last slide. The earlier slides are drawn over it, from last to first, so
    its canvas ends up showing the first.
    """
    axes.figure.canvas.draw()
    frames = [get_pixels(axes)]
    for current_slide, slide in pairwise(reversed(slides)):
        painter = AxesPainter(axes)
        for index, map_data in enumerate(slide.maps):
            if map_data is not current_slide.maps[index]:
                layout.draw_map(painter, index, map_data)
        for artist in painter.artists:
            axes.draw_artist(artist)
            artist.remove()
        frames.append(get_pixels(axes))
    return _encode_gif(frames[::-1])


def _encode_gif(frames: Sequence[np.ndarray]) -> bytes:
    """Return RGB `frames` encoded as a looping GIF.

    All frames share one palette, so unchanged areas do not flicker and are stored only once.
    """
    samples = np.concatenate([frames[index] for index in (0, len(frames) // 3, -1)])
    quantized_samples = Image.fromarray(samples[::2, ::2]).quantize(
        BLEND_COLOR_COUNT, Image.Quantize.MAXCOVERAGE
    )
    exact_rgba = np.concatenate([to_rgba_array(EXACT_COLORS), colors.VALUE_COLORMAP])
    exact_colors = np.rint(255 * exact_rgba[:, :3]).astype(int)
    palette = Image.new("P", (1, 1))
    palette.putpalette([*exact_colors.ravel().tolist(), *(quantized_samples.getpalette() or [])])
    images = [
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    ]
    palette_colors = np.reshape(palette.getpalette() or [], (-1, 3))
    palette_colors[np.asarray(images[0])[0, 0]] = 255  # make the background pure white
    for image in images:
        image.putpalette(palette_colors.ravel().tolist())
    frame_ms = min(MAX_FRAME_MS, max(MIN_FRAME_MS, TARGET_DURATION_MS // len(frames)))
    durations = [frame_ms] * len(frames)
    durations[0], durations[-1] = max(FIRST_FRAME_MS, frame_ms), LAST_FRAME_MS
    buffer = io.BytesIO()
    timing = {"duration": durations, "loop": 0}
    images[0].save(buffer, "GIF", save_all=True, append_images=images[1:], **timing)
    return buffer.getvalue()
