"""Tests that read bands and markers back from the canvas and compare them with the data."""

import numpy as np
import pytest

from snaketd.chart import Chart, Series
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.charts import draw_chart
from snaketd.rendering.terminal.palette import BAND_COLORS, SERIES_COLORS, SERIES_MARKERS

X_VALUES = np.arange(200.0)
BRAILLE_ROW_MASKS = (0x09, 0x12, 0x24, 0xC0)  # the bits of each row of dots, top first


def create_constant_series(level, half_width):
    return Series("", X_VALUES, np.full(200, float(level)), np.full(200, float(half_width)))


def render_chart(*series, row_count=10, **options):
    """Render a chart with `row_count` plot rows between the legend row and the axis row."""
    canvas = Canvas(80, row_count + 2, DisplayOptions())
    draw_chart(canvas, Chart("", "", list(series), **{"y_range": (0, 100)} | options))
    return canvas


def find_cells_by_color(canvas, foreground):
    positions = ((x, y) for y in range(canvas.height) for x in range(canvas.width))
    return {
        (x, y): canvas.chars[y][x] for x, y in positions if canvas.foregrounds[y][x] == foreground
    }


def test_confidence_band_covers_exactly_its_interval():
    rng = np.random.default_rng(0)
    for _ in range(60):
        row_count, level = int(rng.integers(4, 30)), rng.uniform(35, 65)
        half_width, dot_height = 30 * rng.random() ** 2, 100 / (4 * row_count - 1)
        canvas = render_chart(create_constant_series(level, half_width), row_count=row_count)
        values = [
            100 - dot_height * (4 * (y - 1) + row)
            for (_, y), char in find_cells_by_color(canvas, BAND_COLORS[0]).items()
            for row, bits in enumerate(BRAILLE_ROW_MASKS)
            if ord(char) & bits
        ]
        assert all(abs(value - level) <= half_width for value in values)
        assert len({background for row in canvas.backgrounds for background in row}) == 1
        if half_width > 5 * dot_height:  # the band extends beyond the row of the line
            assert min(values) < level - half_width + dot_height
            assert max(values) > level + half_width - dot_height


@pytest.mark.parametrize("half_widths", [(40, 25, 15), (15, 25, 40), (30, 30, 30)])
def test_confidence_band_hides_no_line_or_other_band(half_widths):
    canvas = render_chart(*(create_constant_series(50, half_width) for half_width in half_widths))
    canvas_without_bands = render_chart(*(create_constant_series(50, 0) for _ in half_widths))
    for index in range(3):
        assert len({x for x, _ in find_cells_by_color(canvas, BAND_COLORS[index])}) >= 20
        expected_cells = find_cells_by_color(canvas_without_bands, SERIES_COLORS[index])
        assert find_cells_by_color(canvas, SERIES_COLORS[index]) == expected_cells


def find_marker_columns(series):
    """Return the columns in which the markers of `series` are drawn.

    The chart gets a second series, because a chart with one line has no markers.
    """
    canvas = render_chart(series, create_constant_series(80, 0))
    cells = find_cells_by_color(canvas, SERIES_COLORS[0])
    return sorted(x for (x, _), char in cells.items() if char == SERIES_MARKERS[0])


def test_markers_are_evenly_spaced_if_dense_on_points_if_sparse_and_omitted_if_single():
    assert np.diff(find_marker_columns(create_constant_series(20, 0))).tolist() == [12] * 5
    three_point_series = Series("", np.array([0.0, 100, 199]), np.array([10.0, 30, 20]))
    assert find_marker_columns(three_point_series) == [4, 42, 79]
    mostly_clipped_series = Series("", X_VALUES, np.where(X_VALUES < 25, 20.0, -500))
    assert find_marker_columns(mostly_clipped_series) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("small_value", [0, 5e-324, 1e-300, 1e-99, 1])
def test_extreme_values_do_not_overflow(small_value):
    for repeat_count in 1, 200:
        y = np.repeat([0, small_value, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan], repeat_count)
        series = Series("", np.arange(len(y), dtype=float), y, abs(y))
        canvas = render_chart(series, series, y_range=None, reference_lines={"far": 1e308})
        assert find_cells_by_color(canvas, SERIES_COLORS[0])


def test_cursor_position_uses_log_axis():
    line = Series("", np.array([1.0, 10_000]), np.array([0.0, 0]))
    canvas = render_chart(line, is_log_x=True, cursor_x=100, cursor_label="map changed")
    legend, top_row = canvas.to_plain_text().splitlines()[:2]
    # 100 is halfway from 1 to 10,000 on a log axis, which spans columns 4 to 79.
    assert legend == "┊ map changed" and top_row.index("┊") == 42
