"""The layout and drawing of a slide: title, maps, color bar and legend. Lengths are in points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from snaketd.chart import compute_ticks
from snaketd.formatting import format_compact, sanitize_text
from snaketd.rendering.figures import colors
from snaketd.rendering.figures.colors import (
    MUTED_FOREGROUND,
    WHITE,
    ColorScale,
    apply_unicode_minus,
)
from snaketd.rendering.figures.fonts import get_font, replace_missing_glyphs, warn_missing_glyphs
from snaketd.rendering.figures.painter import (
    SQUARE,
    AxesPainter,
    create_full_figure_axes,
    measure_text,
)
from snaketd.rendering.figures.slide import MapData, Slide
from snaketd.rendering.figures.text import get_drawn_text
from snaketd.rendering.figures.world_plotter import LegendEntry, get_plotter

SLIDE_WIDTH, SLIDE_HEIGHT, MIN_SLIDE_WIDTH = 1280, 720, 760  # a slide shrinks to its content
POINTS_PER_INCH = 96
MARGIN, GAP, MAX_POINTS_PER_UNIT = 24, 26, 150
TITLE_FONT_SIZE, CAPTION_FONT_SIZE, HEADING_FONT_SIZE, LEGEND_FONT_SIZE = 32, 21, 22, 18
LINE_HEIGHT = 1.55  # as a multiple of the font size
SWATCH_WIDTH = 1.4  # a legend swatch and the space after it, as a multiple of the font size
COLORBAR_AREA_WIDTH, COLORBAR_WIDTH, MIN_COLORBAR_HEIGHT, MAX_COLORBAR_HEIGHT = 112, 20, 130, 420
MAX_MAPS_AT_SLIDE_HEIGHT = 4  # more maps make the slide taller


class MapGrid(NamedTuple):
    """The rows, columns and scale of a slide's maps. Instances compare by scale first."""

    points_per_unit: float
    column_count: int
    row_count: int


class SlideLayout:
    """The geometry and color scale of one slide, or of all the frames of a GIF.

    All frames must have the same number of maps.
    """

    def __init__(self, *slides: Slide) -> None:
        self.slide = last_slide = slides[-1]
        all_maps = list(dict.fromkeys(map_data for slide in slides for map_data in slide.maps))
        self.color_scale = ColorScale(all_maps)
        plotters = [
            get_plotter(map_data.world, map_data.is_world_only) for map_data in last_slide.maps
        ]

        # The space around the maps.
        has_values = any(map_data.values is not None for map_data in all_maps)
        has_colorbar = has_values and plotters[0].uses_color_scale
        has_headings = any(map_data.title for map_data in all_maps)
        self._colorbar_area_width = COLORBAR_AREA_WIDTH if has_colorbar else 0
        self._heading_height = LINE_HEIGHT * HEADING_FONT_SIZE if has_headings else 0
        title_height = LINE_HEIGHT * TITLE_FONT_SIZE if last_slide.title else 0
        caption_height = LINE_HEIGHT * CAPTION_FONT_SIZE if last_slide.caption else 0
        self._caption_top = MARGIN / 2 + title_height
        self._body_top = self._caption_top + caption_height + MARGIN / 2

        # The grid that gives the maps the largest scale.
        self._map_size = np.max([plotter.size for plotter in plotters], axis=0)
        map_count = len(plotters)
        self._grid = max(
            self._compute_grid(column_count, map_count) for column_count in range(1, map_count + 1)
        )
        points_per_unit, column_count, row_count = self._grid
        map_spacing = GAP, GAP / 2 + self._heading_height
        self._map_stride = self._map_size * points_per_unit + map_spacing
        self._grid_size = self._map_stride * (column_count, row_count) - (GAP, GAP / 2)
        self._body_height = max(self._grid_size[1], MIN_COLORBAR_HEIGHT if has_colorbar else 0)

        # The slide's width, then the legend wrapped to that width, then the slide's height.
        content_width = self._grid_size[0] + self._colorbar_area_width
        min_width = MIN_SLIDE_WIDTH if last_slide.title else 0
        self.width = float(max(content_width + 2 * MARGIN, min_width))
        self._body_left = (self.width - content_width) / 2
        entries = dict.fromkeys(
            entry for plotter in plotters for entry in plotter.get_legend_entries(points_per_unit)
        )
        self._legend_rows = self._wrap_legend([*entries, *_get_common_legend_entries(all_maps)])
        legend_height = LINE_HEIGHT * LEGEND_FONT_SIZE * len(self._legend_rows)
        self.height = float(self._body_top + self._body_height + legend_height + MARGIN)

    def _compute_grid(self, column_count: int, map_count: int) -> MapGrid:
        """Return the grid of `column_count` columns, at the largest scale that fits the slide."""
        row_count = math.ceil(map_count / column_count)
        width = SLIDE_WIDTH - 2 * MARGIN - self._colorbar_area_width
        height = (
            SLIDE_HEIGHT * max(1, map_count / MAX_MAPS_AT_SLIDE_HEIGHT)
            - self._body_top
            - 2 * MARGIN
        )
        map_width = (width + GAP) / column_count - GAP
        map_height = (height + GAP / 2) / row_count - GAP / 2 - self._heading_height
        points_per_unit = min(MAX_POINTS_PER_UNIT, *((map_width, map_height) / self._map_size))
        return MapGrid(points_per_unit, column_count, row_count)

    def _wrap_legend(self, entries: Sequence[LegendEntry]) -> list[list[LegendEntry]]:
        """Split `entries` into rows that fit the slide's width."""
        rows: list[list[LegendEntry]] = []
        for entry in entries:
            if not rows or _measure_legend_width(*rows[-1], entry) > self.width - MARGIN:
                rows.append([])
            rows[-1].append(entry)
        return rows

    def create_axes(self, dpi: float = POINTS_PER_INCH) -> Axes:
        """Return an Axes that fills a new figure of the slide's size, not managed by pyplot."""
        size_inches = self.width / POINTS_PER_INCH, self.height / POINTS_PER_INCH
        return create_full_figure_axes(size_inches, dpi)

    def draw(self, axes: Axes) -> None:
        """Draw the last slide on `axes`, and set the data coordinates of `axes` to points."""
        axes.set(xlim=(0, self.width), ylim=(self.height, 0), aspect="equal")
        axes.set_axis_off()
        painter = AxesPainter(axes)
        # An opaque background keeps the text legible under a dark theme.
        painter.draw_rectangle(0, 0, self.width, self.height, WHITE)
        max_width = self.width - 2 * MARGIN
        position = self.width / 2, (MARGIN + LINE_HEIGHT * TITLE_FONT_SIZE) / 2
        painter.draw_text(
            position, self.slide.title, TITLE_FONT_SIZE, max_width=max_width, bold=True
        )
        position = self.width / 2, self._caption_top + LINE_HEIGHT * CAPTION_FONT_SIZE / 2
        painter.draw_text(
            position, self.slide.caption, CAPTION_FONT_SIZE, MUTED_FOREGROUND, max_width=max_width
        )
        for index, map_data in enumerate(self.slide.maps):
            self.draw_map(painter, index, map_data)
        if self._colorbar_area_width:
            self._draw_colorbar(painter)
        self._draw_legend(painter)

    def draw_map(self, painter: AxesPainter, index: int, map_data: MapData) -> None:
        """Draw `map_data` and its heading in grid cell `index`, covering any earlier map."""
        row, column = divmod(index, self._grid.column_count)
        top = self._body_top + (self._body_height - self._grid_size[1]) / 2
        x, y = (self._body_left, top) + self._map_stride * (column, row)
        width, height = self._map_stride
        painter.draw_rectangle(x - GAP / 2, y - GAP / 4, width, height, WHITE)
        title_position = x + (width - GAP) / 2, y + self._heading_height * 0.42
        painter.draw_text(
            title_position, map_data.title, HEADING_FONT_SIZE, max_width=width - GAP / 2
        )
        map_origin = x, y + self._heading_height
        map_painter = painter.with_transform(map_origin, self._grid.points_per_unit)
        plotter = get_plotter(map_data.world, map_data.is_world_only)
        plotter.draw(map_painter, map_data, self.color_scale)

    def _draw_colorbar(self, painter: AxesPainter) -> None:
        colormap = colors.VALUE_COLORMAP
        height = min(MAX_COLORBAR_HEIGHT, self._body_height - 56)
        left = self._body_left + self._grid_size[0] + GAP
        right = left + COLORBAR_WIDTH
        bottom = self._body_top + (self._body_height + height) / 2 + 14
        band_centers = [
            (left + COLORBAR_WIDTH / 2, bottom - height * (index + 0.5) / len(colormap))
            for index in range(len(colormap))
        ]
        band_shape = SQUARE * (COLORBAR_WIDTH, height / len(colormap))
        painter.draw_shapes(band_shape, band_centers, colormap, colormap, 0.6)
        _draw_legend_text(painter, (left, bottom - height - 24), "value")
        max_width = COLORBAR_AREA_WIDTH - GAP - COLORBAR_WIDTH
        for tick, text in self._compute_colorbar_labels(height).items():
            y = bottom - height * float(self.color_scale.normalize_values(np.array(tick)))
            painter.draw_lines([[(right, y), (right + 4, y)]], MUTED_FOREGROUND, 1.2)
            _draw_legend_text(painter, (right + 8, y), apply_unicode_minus(text), max_width)

    def _compute_colorbar_labels(self, height: float) -> dict[float, str]:
        """Return the labels of a color bar `height` points tall, by tick value.

        An end of the scale that clips some values has a label that starts with ≤ or ≥.
        """
        scale = self.color_scale
        ticks = compute_ticks(scale.low, scale.high, int(height / 55) + 2)
        labels = {tick: format_compact(tick) for tick in ticks}
        min_distance = (scale.high - scale.low) * 1.2 * LEGEND_FONT_SIZE / height
        for bound, sign, is_clipped in (
            (scale.low, "≤", scale.is_low_clipped),
            (scale.high, "≥", scale.is_high_clipped),
        ):
            if is_clipped:
                labels = {tick: labels[tick] for tick in labels if abs(tick - bound) > min_distance}
                labels[bound] = sign + scale.format_value(bound)
        return labels

    def _draw_legend(self, painter: AxesPainter) -> None:
        top = self._body_top + self._body_height + MARGIN / 2
        swatch = SQUARE * LEGEND_FONT_SIZE
        for row, entries in enumerate(self._legend_rows):
            x = max(MARGIN, (self.width - _measure_legend_width(*entries) + GAP) / 2)
            y = top + LINE_HEIGHT * LEGEND_FONT_SIZE * (row + 0.5)
            for entry in entries:
                text_x = x
                if entry.fill_color:
                    center = x + LEGEND_FONT_SIZE / 2, y
                    painter.draw_shapes(swatch, center, entry.fill_color, entry.edge_color, 2)
                    text_x += SWATCH_WIDTH * LEGEND_FONT_SIZE
                _draw_legend_text(painter, (text_x, y), entry.label, self.width - x - MARGIN)
                x += _measure_legend_width(entry)


def _draw_legend_text(
    painter: AxesPainter, position: tuple[float, float], text: str, max_width: float = math.inf
) -> None:
    painter.draw_text(
        position, text, LEGEND_FONT_SIZE, MUTED_FOREGROUND, max_width=max_width, align="left"
    )


def _measure_legend_width(*entries: LegendEntry) -> float:
    """Return the total width of `entries`, including the gap after each."""
    return sum(
        LEGEND_FONT_SIZE * (measure_text(entry.label) + SWATCH_WIDTH * bool(entry.fill_color)) + GAP
        for entry in entries
    )


def _get_common_legend_entries(maps: Sequence[MapData]) -> list[LegendEntry]:
    """Return legend entries for any suboptimal actions, unvisited states and -∞ in `maps`."""
    value_arrays = [
        map_data.values[map_data.world.decision_state_mask]
        for map_data in maps
        if map_data.values is not None
    ]
    entries = []
    if any(map_data.suboptimal_mask.any() for map_data in maps):
        entries.append(LegendEntry("hollow or !: suboptimal", WHITE, colors.SUBOPTIMAL))
    if any(np.isnan(values).any() for values in value_arrays):
        entries.append(LegendEntry("never visited", colors.UNVISITED))
    if any(-np.inf in values for values in value_arrays):
        entries.append(LegendEntry("−∞: may never terminate", colors.NON_TERMINATING))
    return entries


def draw_slide(ax: Axes | None, slide: Slide) -> Axes:
    """Draw `slide` on `ax`, or on a new figure that pyplot does not manage. Return the Axes.

    On a given `ax`, the caption is omitted and the title becomes the Axes' title, so that
    `set_title` replaces it.
    """
    if ax is None:
        layout = SlideLayout(slide)
        ax = layout.create_axes()
    else:
        layout = SlideLayout(slide._replace(title="", caption=""))
        family = get_font(slide.title).get_family()
        ax.set_title(replace_missing_glyphs(slide.title), parse_math=False, fontfamily=family)
    layout.draw(ax)
    warn_missing_glyphs(get_drawn_text(ax) + sanitize_text(slide.title))
    return ax
