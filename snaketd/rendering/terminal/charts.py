"""Terminal rendering of line charts, confidence bands and histograms.

Line charts use braille dots as coordinates: 2 per column and 4 per row, from the top left.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snaketd.array_types import BoolArray, FloatArray
from snaketd.chart import MAX_MAGNITUDE, Chart, Series, compute_ticks
from snaketd.formatting import format_compact
from snaketd.rendering.terminal.braille import BRAILLE_DOT_BITS, BrailleBitmap
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BAND_COLORS,
    BOLD,
    DIM,
    MUTED,
    PURPLE,
    SERIES_COLORS,
    SERIES_MARKERS,
    TEXT,
)

FULL_COLUMN_BITS = sum(BRAILLE_DOT_BITS[0])
BAR_GLYPHS = " ▁▂▃▄▅▆▇█"
REFERENCE_LINE_GLYPHS = "╌·-"
MARKER_SPACING = 12  # columns between the markers on a curve
MIN_POINT_SPACING = 5  # columns per data point, for every point to get a marker


class ConfidenceBand(NamedTuple):
    """The edges of one series' confidence band, in dot coordinates."""

    xs: FloatArray
    upper_ys: FloatArray
    lower_ys: FloatArray
    color_index: int


def draw_confidence_bands(area: Canvas, bands: Sequence[ConfidenceBand]) -> None:
    """Draw `bands` as faint hatching in the blank cells, setting only dots inside an interval.

    Nothing is drawn without color, because the hatching would look like data lines.
    """
    if not area.display.has_color:
        return
    candidates_by_cell: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for band in bands:
        foreground = (
            DIM if area.display.is_ansi16 else BAND_COLORS[band.color_index % len(BAND_COLORS)]
        )
        for cell, bits in _compute_hatch_bits(area, band).items():
            candidates_by_cell[cell].append((bits, foreground))
    for (x, y), candidates in candidates_by_cell.items():
        # A cell has one foreground, so overlapping bands alternate by column.
        bits, foreground = candidates[x % len(candidates)]
        if not area.display.is_ascii:
            area.draw_glyph(x, y, chr(0x2800 + bits), foreground)
        elif bits == FULL_COLUMN_BITS:
            area.draw_glyph(x, y, "|", foreground)


def _compute_hatch_bits(area: Canvas, band: ConfidenceBand) -> dict[tuple[int, int], int]:
    """Return, by cell, the braille bits of the left-column dots that lie inside `band`."""
    columns, rows = 2 * np.arange(area.width), np.arange(4 * area.height)[:, None]
    top, bottom = (
        np.interp(columns, band.xs, edge, np.nan, np.nan) for edge in (band.upper_ys, band.lower_ys)
    )
    inside_mask = ((top <= rows) & (rows <= bottom)).reshape(area.height, 4, area.width)
    bits = (inside_mask * np.array(BRAILLE_DOT_BITS[0])[:, None]).sum(axis=1)
    return {(x, y): int(bits[y, x]) for y, x in np.argwhere(bits).tolist()}


def get_series_marker(index: int) -> Span:
    """Return the marker character and color for series number `index`. Both repeat cyclically."""
    return SERIES_MARKERS[index % len(SERIES_MARKERS)], SERIES_COLORS[index % len(SERIES_COLORS)]


def draw_chart(canvas: Canvas, chart: Chart, show_legend: bool = True) -> None:
    """Draw the title and legend of `chart`, and the plot below them if there is enough space.

    `show_legend=False` omits only the series' entries, not those of reference lines or the cursor.
    """
    heading: list[Span] = [(chart.title, TEXT | BOLD)] if chart.title else []
    is_line_chart = chart.chart_type == "lines"
    entries = _build_legend_entries(chart, include_series=show_legend and is_line_chart)
    area = _draw_legend(canvas, heading + entries)
    if area.height >= 3 and area.width >= 16:
        (_draw_line_chart if is_line_chart else _draw_histograms)(area, chart)


def _draw_legend(canvas: Canvas, entries: list[Span]) -> Canvas:
    """Draw `entries`, wrapping between them, and return the region below."""
    x = y = 0
    for text, foreground in entries:
        if x and x + canvas.measure_text(text) > canvas.width:
            x, y = 0, y + 1
        x = canvas.draw_text(x, y, canvas.truncate_text(text, canvas.width), foreground) + 2
    return canvas.get_region(0, y + 1)


def _build_legend_entries(chart: Chart, include_series: bool) -> list[Span]:
    """Return the legend entries for the series, the reference lines and the cursor."""
    entries: list[Span] = []
    for index, series in enumerate(chart.series if include_series else []):
        if series.label:
            marker, foreground = (
                ("·", DIM)
                if series.style == "dots"
                else get_series_marker(_get_color_index(series, index))
            )
            entries.append((f"{marker} {series.label}", MUTED if foreground == DIM else foreground))
    for index, (name, level) in enumerate(chart.reference_lines.items()):
        line_sample = (
            REFERENCE_LINE_GLYPHS[index % len(REFERENCE_LINE_GLYPHS)] * 2
            if chart.chart_type == "lines"
            else "┊"
        )
        entries.append((f"{line_sample} {name} {format_compact(float(f'{level:.4g}'))}", MUTED))
    if chart.cursor_x is not None and chart.cursor_label:
        entries.append((f"┊ {chart.cursor_label}", PURPLE))
    return entries


def _get_color_index(series: Series, index: int) -> int:
    return index if series.color_index is None else series.color_index


def _format_tick(value: float) -> str:
    for magnitude, suffix in ((1e12, ""), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= magnitude:
            return f"{value / magnitude:.5g}{suffix}" if suffix else f"{value:.2g}"
    return f"{value:z.5g}"


class _Axis:
    """A linear map from values to positions between 0 and `size` - 1."""

    def __init__(self, low: float, high: float, size: int) -> None:
        self.low, self.high, self.size = low, high if high > low else low + 1, size

    def to_position[Value: (float, FloatArray)](self, value: Value) -> Value:
        return (value - self.low) / (self.high - self.low) * (self.size - 1)


def _compute_x_range(chart: Chart) -> tuple[float, float]:
    endpoints = [
        float(endpoint)
        for series in chart.series
        if len(series.x)
        for endpoint in (series.x.min(), series.x.max())
    ]
    return (min(endpoints), max(endpoints)) if endpoints else (0.0, 1.0)


def _draw_x_axis(
    canvas: Canvas, chart: Chart, x_axis: _Axis, left: int, dots_per_cell: int
) -> None:
    """Draw the axis label in the last row, and the tick labels that fit beside it."""
    y, next_free_x = canvas.height - 1, 0
    max_x = canvas.draw_text_right(y, chart.x_label, DIM) - 1
    if chart.x_tick_labels:
        tick_labels = [(float(index), name) for index, name in enumerate(chart.x_tick_labels)]
    elif chart.is_log_x:
        tick_labels = [
            (power, _format_tick(10**power)) for power in range(math.floor(x_axis.high) + 1)
        ]
    else:
        values = compute_ticks(x_axis.low, x_axis.high, max(2, canvas.width // 10))
        is_integer_axis = all(not (series.x % 1).any() for series in chart.series)
        tick_labels = [
            (value, _format_tick(value)) for value in values if not (is_integer_axis and value % 1)
        ]
    for value, text in tick_labels:
        center_x = left + round(x_axis.to_position(value)) // dots_per_cell
        x = max(0, center_x - canvas.measure_text(text) // 2)
        if x >= next_free_x and x + canvas.measure_text(text) <= max_x:
            next_free_x = canvas.draw_text(x, y, text, MUTED) + 1


def _draw_line_chart(canvas: Canvas, chart: Chart) -> None:
    """Draw the axes, series, cursor, reference lines and confidence bands of `chart`.

    Where these overlap, the one listed earlier is visible.
    """
    if chart.is_log_x:
        chart = replace(
            chart,
            series=[
                replace(series, x=np.log10(np.maximum(series.x, 1))) for series in chart.series
            ],
            cursor_x=None if chart.cursor_x is None else math.log10(max(chart.cursor_x, 1)),
        )
    low, high = chart.compute_y_bounds()
    row_count = canvas.height - 1
    labels = {
        value: _format_tick(value)
        for value in compute_ticks(low, high, max(2, (row_count + 1) // 2))
    }
    # A reference line's label is drawn last, so it replaces a tick in the same row.
    labels |= {
        level: _format_tick(float(f"{level:.4g}"))
        for level in chart.reference_lines.values()
        if low <= level <= high
    }
    left = max(map(len, labels.values())) + 1
    area = canvas.get_region(left, 0, canvas.width - left, row_count)
    x_axis = _Axis(*_compute_x_range(chart), 2 * area.width)
    y_axis = _Axis(low, high, 4 * row_count)

    def get_row_index(value: float) -> int:
        return round(y_axis.size - 1 - y_axis.to_position(value)) // 4

    for y in range(row_count):
        canvas.draw_text(left - 1, y, "│", DIM)
    for value, text in labels.items():
        canvas.draw_spans(0, get_row_index(value), [(text.rjust(left - 1), MUTED), ("┤", DIM)])
    _draw_x_axis(canvas, chart, x_axis, left, dots_per_cell=2)

    bands = _draw_series(area, chart, x_axis, y_axis)
    if chart.cursor_x is not None:
        foreground = PURPLE if chart.cursor_label else ACCENT
        for y in range(row_count):
            area.draw_glyph(round(x_axis.to_position(chart.cursor_x)) // 2, y, "┊", foreground)
    for index, level in enumerate(chart.reference_lines.values()):
        if abs(level) < MAX_MAGNITUDE:
            glyph = REFERENCE_LINE_GLYPHS[index % len(REFERENCE_LINE_GLYPHS)]
            for column in range(area.width):
                area.draw_glyph(column, get_row_index(level), glyph, MUTED)
    draw_confidence_bands(area, bands)


def _draw_series(area: Canvas, chart: Chart, x_axis: _Axis, y_axis: _Axis) -> list[ConfidenceBand]:
    """Draw every series, and return the confidence bands for the caller to draw last."""
    scatter_bitmap, line_bitmap, bands = BrailleBitmap(), BrailleBitmap(is_blending=True), []
    line_series = [series for series in chart.series if series.style == "line"]
    for index, series in enumerate(chart.series):
        x_values, y_values, half_widths = _downsample_series(_clip_series(series), x_axis)
        xs, ys = x_axis.to_position(x_values), y_axis.size - 1 - y_axis.to_position(y_values)
        if series.style == "dots":
            for point in zip(xs.tolist(), ys.tolist(), strict=True):
                if 0 <= point[1] < y_axis.size:
                    scatter_bitmap.set_dot(*point, DIM)
        elif len(xs):
            color_index = _get_color_index(series, index)
            marker, foreground = get_series_marker(color_index)
            _draw_polyline(line_bitmap, xs.tolist(), ys.tolist(), y_axis.size, foreground)
            if half_widths is not None:
                half_heights = half_widths / (y_axis.high - y_axis.low) * (y_axis.size - 1)
                bands.append(ConfidenceBand(xs, ys - half_heights, ys + half_heights, color_index))
            if len(line_series) > 1:
                phase = (line_series.index(series) + 0.5) / len(line_series)
                for x, y in _compute_marker_cells(area, xs, ys, phase):
                    area.draw_glyph(x, y, marker, foreground)
    line_bitmap.draw(area)
    scatter_bitmap.draw(area)
    return bands


def _compute_marker_cells(
    area: Canvas, xs: FloatArray, ys: FloatArray, phase: float
) -> list[tuple[int, int]]:
    """Return the cells for one line's markers, which identify the line without color.

    A sparse series gets a marker on every point. A dense series gets evenly spaced markers, offset
    by `phase` times the spacing, where the curve is visible on both sides. A single such marker is
    omitted, because it would look like a data point.
    """

    def is_in_view(heights: FloatArray) -> BoolArray:
        return (heights >= 0) & (heights <= 4 * area.height - 1)

    if len(xs) * MIN_POINT_SPACING <= area.width:
        visible_mask = is_in_view(ys)
    else:
        spacing = 2 * min(MARKER_SPACING, area.width / 3)
        marker_xs = np.arange(phase * spacing, 2 * area.width, spacing)
        left_ys, marker_ys, right_ys = (
            np.interp(marker_xs + offset, xs, ys, np.nan, np.nan) for offset in (-2, 0, 2)
        )
        xs, ys = marker_xs, marker_ys
        visible_mask = is_in_view(left_ys) & is_in_view(marker_ys) & is_in_view(right_ys)
        visible_mask &= visible_mask.sum() > 1
    return [
        (round(x) // 2, round(y) // 4)
        for x, y in zip(xs[visible_mask], ys[visible_mask], strict=True)
    ]


def _clip_series(series: Series) -> Series:
    """Return a copy of `series` with y and band half-widths clipped to ±`MAX_MAGNITUDE`.

    Infinite values become NaN, which is drawn as a gap.
    """

    def clip_values(values: FloatArray) -> FloatArray:
        return np.where(np.isfinite(values), np.clip(values, -MAX_MAGNITUDE, MAX_MAGNITUDE), np.nan)

    band = None if series.band_half_width is None else clip_values(series.band_half_width)
    return replace(series, y=clip_values(series.y), band_half_width=band)


def _downsample_series(
    series: Series, x_axis: _Axis
) -> tuple[FloatArray, FloatArray, FloatArray | None]:
    """Return the x, y and band half-widths of `series`, reduced to at most `x_axis.size` points.

    Consecutive points are grouped into bins. A line uses the mean of each bin, and a scatter plot
    uses its first point.
    """
    if len(series.x) <= x_axis.size:
        return series.x, series.y, series.band_half_width
    bin_starts = np.linspace(0, len(series.x), x_axis.size, endpoint=False).astype(int)
    if series.style == "dots":
        return series.x[bin_starts], series.y[bin_starts], None
    bin_sizes = np.diff(bin_starts, append=len(series.x))
    x, y = (np.add.reduceat(values, bin_starts) / bin_sizes for values in (series.x, series.y))
    if series.band_half_width is None:
        return x, y, None
    return x, y, np.add.reduceat(series.band_half_width, bin_starts) / bin_sizes


def _draw_polyline(
    bitmap: BrailleBitmap, xs: list[float], ys: list[float], height: int, foreground: int
) -> None:
    """Connect consecutive points, leaving a gap at each non-finite y."""
    previous_point = None
    for x, y in zip(xs, ys, strict=True):
        if not math.isfinite(y):
            previous_point = None
            continue
        point = x, min(max(y, -2.0), height + 1.0)
        bitmap.draw_line(*(previous_point or point), *point, foreground)
        previous_point = point


def _draw_histograms(canvas: Canvas, chart: Chart) -> None:
    """Draw one histogram per series, one above another, each scaled to its tallest bar.

    The histograms share an x axis. Each series' `x` holds its bin centers.
    """
    bin_widths = [float(np.diff(series.x).min()) for series in chart.series if len(series.x) > 1]
    bin_width, (low, high) = min(bin_widths, default=1.0), _compute_x_range(chart)
    bar_count = round((high - low) / bin_width) + 1
    bar_width = max(1, canvas.width // bar_count)
    width = min(canvas.width, bar_count * bar_width)
    x_axis = _Axis(low - bin_width / 2, high + bin_width / 2, width + 1)
    histogram_height = max(1, (canvas.height - 1) // max(1, len(chart.series)))
    for index, series in enumerate(chart.series):
        area = canvas.get_region(0, index * histogram_height, None, histogram_height)
        _, foreground = get_series_marker(_get_color_index(series, index))
        heights = np.zeros(width)
        bar_starts = (np.round((series.x - low) / bin_width) * width / bar_count).astype(int)
        for offset in range(max(1, bar_width - (bar_width > 2))):
            np.add.at(heights, np.minimum(bar_starts + offset, width - 1), series.y)
        heights_in_eighths = np.ceil(
            heights / (heights.max() or 1) * (8 * histogram_height - 2) - 0.02
        ).astype(int)
        for y in range(histogram_height):
            text = "".join(BAR_GLYPHS[level] for level in np.clip(heights_in_eighths - 8 * y, 0, 8))
            area.draw_text(0, histogram_height - 1 - y, text, foreground)
        area.draw_text(0, 0, series.label, foreground | BOLD)
    for level in chart.reference_lines.values():
        if math.isfinite(level):
            for y in range(histogram_height * len(chart.series)):
                canvas.draw_glyph(int(x_axis.to_position(level)), y, "┊", TEXT)
    plot_area = canvas.get_region(0, 0, None, histogram_height * len(chart.series) + 1)
    _draw_x_axis(plot_area, chart, x_axis, left=0, dots_per_cell=1)
