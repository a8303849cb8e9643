"""Drawing of shapes and text on a matplotlib Axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike, NDArray

from snaketd.array_types import FloatArray, IntArray
from snaketd.formatting import sanitize_text
from snaketd.rendering.figures.colors import FOREGROUND, WHITE
from snaketd.rendering.figures.text import (
    Align,
    TextCollection,
    TextLabel,
    get_pixels_per_unit,
    get_text_outline,
)

MIN_FONT_POINTS = 9.0  # smaller text is not legible on a slide
MIN_TEXT_SCALE = 0.55  # text that must shrink further to fit is truncated instead
MAX_VECTOR_SHAPE_COUNT = 2000  # more shapes than this go into an SVG or PDF as one bitmap
MAX_TEXT_LENGTH = 200
SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
CIRCLE = np.column_stack([np.cos(_CIRCLE_ANGLES), np.sin(_CIRCLE_ANGLES)])
ColorSpec = str | Sequence[str] | FloatArray  # one color, or one for each shape
RgbImage = NDArray[np.uint8]  # [row, column, channel]


class ScaledPolyCollection(PolyCollection):
    """Polygons whose line width is in data units, so that it scales with the figure."""

    data_line_width = 0.0

    @allow_rasterization  # type: ignore[untyped-decorator]
    def draw(self, renderer: Any) -> None:
        line_width_pixels = self.data_line_width * get_pixels_per_unit(self)
        self.set_linewidth(line_width_pixels / renderer.points_to_pixels(1))
        super().draw(renderer)


class AxesPainter:
    """A drawing context on an Axes, with its own origin and unit of length.

    Positions, line widths and font sizes are all in that unit, and y increases downward. `origin`
    and `points_per_unit` are in the Axes' data coordinates, which are points on a slide.
    """

    def __init__(self, axes: Axes, origin: ArrayLike = (0, 0), points_per_unit: float = 1) -> None:
        self.axes = axes
        self.origin = np.asarray(origin, float)
        self.points_per_unit = points_per_unit
        self.artists: list[Artist] = []  # in drawing order

    def with_transform(self, origin: ArrayLike, scale: float) -> AxesPainter:
        """Return a painter that shares `artists`, moved to `origin` and scaled by `scale`."""
        painter = AxesPainter(
            self.axes, self._transform_points(origin), self.points_per_unit * scale
        )
        painter.artists = self.artists
        return painter

    def _transform_points(self, points: ArrayLike) -> FloatArray:
        return np.asarray(self.origin + self.points_per_unit * np.asarray(points, float))

    def is_legible(self, font_size: float) -> bool:
        return bool(font_size * self.points_per_unit >= MIN_FONT_POINTS)

    def _add_shapes(
        self,
        outlines: Any,
        fill_color: ColorSpec,
        edge_color: ColorSpec,
        line_width: float,
        closed: bool,
    ) -> None:
        if len(outlines):
            shapes = ScaledPolyCollection(
                outlines, closed=closed, facecolors=fill_color, edgecolors=edge_color, zorder=1
            )
            shapes.set_joinstyle("round")
            shapes.set_capstyle("round")
            shapes.set_snap(False)
            shapes.set_rasterized(len(outlines) > MAX_VECTOR_SHAPE_COUNT)
            shapes.data_line_width = line_width * self.points_per_unit
            self.artists.append(self.axes.add_collection(shapes, autolim=False))

    def draw_polygons(
        self,
        vertices: ArrayLike,
        fill_color: ColorSpec,
        edge_color: ColorSpec = "none",
        line_width: float = 0,
    ) -> None:
        """Draw polygons from `vertices`, which has shape [polygon, vertex, 2]."""
        if np.size(vertices):
            self._add_shapes(
                self._transform_points(vertices), fill_color, edge_color, line_width, closed=True
            )

    def draw_shapes(
        self,
        shape: FloatArray,
        positions: ArrayLike,
        fill_color: ColorSpec,
        edge_color: ColorSpec = "none",
        line_width: float = 0,
    ) -> None:
        """Draw a copy of the polygon `shape` at each of `positions`."""
        self.draw_polygons(
            np.reshape(positions, (-1, 1, 2)) + shape, fill_color, edge_color, line_width
        )

    def draw_cell_image(self, cells: IntArray, fill_colors: FloatArray) -> None:
        """Draw unit squares at the (column, row) pairs in `cells`, as a single image.

        This is much faster than thousands of polygons.
        """
        column_count, row_count = size = cells.max(axis=0) + 1
        pixels = np.zeros((row_count, column_count, 4), dtype=np.uint8)
        pixels[cells[:, 1], cells[:, 0]] = np.rint(255 * fill_colors)
        (left, top), (right, bottom) = self._transform_points(np.array([(0, 0), size])).tolist()
        extent = left, right, bottom, top
        image = AxesImage(self.axes, interpolation="none", origin="upper", extent=extent, zorder=1)
        image.set_data(pixels)
        self.artists.append(self.axes.add_image(image))

    def draw_rectangle(
        self, x: float, y: float, width: float, height: float, fill_color: str
    ) -> None:
        self.draw_shapes((SQUARE + 0.5) * (width, height), (x, y), fill_color)

    def draw_lines(
        self, lines: Sequence[ArrayLike] | FloatArray, color: ColorSpec, line_width: float
    ) -> None:
        """Draw each of `lines`, a sequence of (x, y) points, as a polyline."""
        outlines = [self._transform_points(line) for line in lines]
        self._add_shapes(outlines, "none", color, line_width, closed=False)

    def draw_text(
        self,
        position: ArrayLike,
        text: str,
        font_size: float,
        color: str = FOREGROUND,
        *,
        max_width: float = np.inf,
        align: Align = "center",
        bold: bool = False,
    ) -> None:
        """Draw one line of `text`, centered vertically on `position`.

        Text wider than `max_width` shrinks to as little as `MIN_TEXT_SCALE` times `font_size`. If
        it is still too wide, it is truncated with "…".
        """
        if not (text := sanitize_text(text[:MAX_TEXT_LENGTH]).strip()):
            return
        width = measure_text(text, bold)
        while width * font_size * MIN_TEXT_SCALE > max_width and len(text) > 2:
            fitting_length = int(len(text) * max_width / (width * font_size * MIN_TEXT_SCALE)) - 1
            text = text[: max(1, min(fitting_length, len(text) - 2))] + "…"
            width = measure_text(text, bold)
        font_size = min(font_size, max_width / max(width, 1e-9))
        if not (self.artists and isinstance(collection := self.artists[-1], TextCollection)):
            collection = TextCollection()
            self.artists.append(self.axes.add_artist(collection))
        x, y = self._transform_points(position).tolist()
        collection.labels.append(
            TextLabel(x, y, text, font_size * self.points_per_unit, color, align, bold)
        )


def measure_text(text: str, bold: bool = False) -> float:
    """Return the width of `text` at font size 1."""
    return get_text_outline(sanitize_text(text[:MAX_TEXT_LENGTH]), bold).width if text else 0.0


def rotate_shape(shape: FloatArray, direction: ArrayLike) -> FloatArray:
    """Return `shape` rotated about the origin, so that its x axis points along `direction`."""
    x, y = np.asarray(direction) / np.hypot(*np.asarray(direction))
    return np.asarray(shape @ np.array([(x, y), (-y, x)]))


def create_arrowhead(line: FloatArray, length: float) -> FloatArray:
    """Return the vertices of an arrowhead at the end of `line`, along its last segment."""
    head = length * np.array([(0.15, 0), (-0.9, 0.45), (-0.9, -0.45)])
    return np.asarray(line[-1] + rotate_shape(head, line[-1] - line[-2]))


def create_arc(start: FloatArray, end: FloatArray, arc_height: float) -> FloatArray:
    """Return points on a parabola from `start` to `end` that bends `arc_height` to the left."""
    fractions = np.linspace(0, 1, 80)[:, None]
    normal_offset = rotate_shape(np.array([0.0, -arc_height]), end - start)
    return np.asarray(
        start + fractions * (end - start) + 4 * fractions * (1 - fractions) * normal_offset
    )


def create_full_figure_axes(size_inches: tuple[float, float], dpi: float) -> Axes:
    """Return an Axes that fills a new figure, ignoring any layout engine in matplotlibrc."""
    figure = Figure(size_inches, dpi, facecolor=WHITE)
    figure.set_layout_engine("none")
    FigureCanvasAgg(figure)
    return figure.add_axes((0, 0, 1, 1))


def get_pixels(axes: Axes) -> RgbImage:
    """Return a copy of the RGB pixels last drawn on the canvas of `axes`.

    `axes` must come from `create_full_figure_axes`.
    """
    canvas: Any = axes.figure.canvas
    return np.ascontiguousarray(np.asarray(canvas.buffer_rgba())[:, :, :3])
