"""Text sized in an Axes' data units, so that it fits its cell at any figure size."""

from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, IdentityTransform

from snaketd.rendering.figures.fonts import get_font, replace_missing_glyphs, suppress_font_warnings

Align = Literal["left", "center", "right"]
ANCHOR_FRACTIONS = {"left": 0.0, "center": 0.5, "right": 1.0}  # of a label's width, left of x
DIGIT_HALF_HEIGHT = 0.36  # at font size 1
NUMERIC_CHARACTERS = frozenset("0123456789.−+e")


class TextLabel(NamedTuple):
    """One line of text. Its position and font size are in data units."""

    x: float
    y: float
    text: str
    font_size: float
    color: str
    align: Align
    bold: bool


class TextOutline(NamedTuple):
    """The glyph outlines and the width of a text, at font size 1."""

    path: Path
    width: float


@lru_cache(maxsize=4096)
def get_text_outline(text: str, bold: bool) -> TextOutline:
    """Return the cached glyph outlines and width of `text`, at font size 1.

    A number is assembled from cached single glyphs, because a GIF has thousands of numbers.
    """
    if not NUMERIC_CHARACTERS.issuperset(text):
        return _build_text_outline(replace_missing_glyphs(text), bold)
    glyphs = [_get_glyph_outline(char, bold) for char in text]
    x_offsets = np.cumsum([0, *(glyph.width for glyph in glyphs)])
    vertices = [
        glyph.path.vertices + np.array([x_offsets[index], 0]) for index, glyph in enumerate(glyphs)
    ]
    codes = [np.asarray(glyph.path.codes) for glyph in glyphs]
    return TextOutline(Path(np.concatenate(vertices), np.concatenate(codes)), float(x_offsets[-1]))


@cache
def _get_glyph_outline(char: str, bold: bool) -> TextOutline:
    """Return the outline of `char`. Its width is the advance of `char` between two digits."""
    advance = _build_text_outline(f"0{char}0", bold).width - _build_text_outline("00", bold).width
    return TextOutline(_build_text_outline(char, bold).path, advance)


def _build_text_outline(text: str, bold: bool) -> TextOutline:
    font = get_font(text, bold)
    font.set_size(1)
    with suppress_font_warnings():
        vertices, codes = text_to_path.get_text_path(font, text)
        width, _, _ = text_to_path.get_text_width_height_descent(text, font, False)
    scaled_vertices = np.reshape(vertices, (-1, 2)) / text_to_path.FONT_SCALE
    return TextOutline(Path(scaled_vertices, codes if len(codes) else None), width)


class TextCollection(Artist):
    """An artist that draws many labels: as outlines in a bitmap, and as text in SVG or PDF."""

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[TextLabel] = []
        self.set(zorder=1, in_layout=False)

    def draw(self, renderer: Any) -> None:
        transform = self.get_transform()
        positions = transform.transform([(label.x, label.y) for label in self.labels])
        pixels_per_unit = get_pixels_per_unit(self)
        draw_labels = (
            self._draw_as_paths if isinstance(renderer, RendererAgg) else self._draw_as_text
        )
        draw_labels(renderer, positions, pixels_per_unit)

    def _draw_as_paths(self, renderer: Any, positions: Any, pixels_per_unit: float) -> None:
        context = renderer.new_gc()
        context.set_linewidth(0)
        context.set_snap(False)
        for (x, y), label in zip(positions, self.labels, strict=True):
            outline = get_text_outline(label.text, label.bold)
            font_size = label.font_size * pixels_per_unit
            left = x - font_size * outline.width * ANCHOR_FRACTIONS[label.align]
            transform = Affine2D.from_values(
                font_size, 0, 0, font_size, left, y - font_size * DIGIT_HALF_HEIGHT
            )
            renderer.draw_path(context, outline.path, transform, to_rgba(label.color))
        context.restore()

    def _draw_as_text(self, renderer: Any, positions: Any, pixels_per_unit: float) -> None:
        text_artist = Text(parse_math=False, usetex=False, transform=IdentityTransform())
        text_artist.set(figure=self.figure)
        with suppress_font_warnings():
            for (x, y), label in zip(positions, self.labels, strict=True):
                font_size = label.font_size * pixels_per_unit
                text_artist.set_fontproperties(get_font(label.text, label.bold))
                text_artist.set_fontsize(font_size / renderer.points_to_pixels(1))
                text_artist.set_position((x, y - font_size * DIGIT_HALF_HEIGHT))
                text_artist.set_text(label.text)
                text_artist.set_color(label.color)
                text_artist.set_horizontalalignment(label.align)
                text_artist.draw(renderer)


def get_pixels_per_unit(artist: Artist) -> float:
    """Return the length in pixels of one data unit along the x axis of `artist`."""
    (left, _), (right, _) = artist.get_transform().transform([(0, 0), (1, 0)])
    return float(abs(right - left))


def get_drawn_text(axes: Axes) -> str:
    """Return the concatenated text of every `TextCollection` on `axes`."""
    collections = (artist for artist in axes.artists if isinstance(artist, TextCollection))
    return "".join(label.text for collection in collections for label in collection.labels)
