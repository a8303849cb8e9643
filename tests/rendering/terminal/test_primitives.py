"""Tests of the canvas, number formatting, chart calculations and map scrolling."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from snaketd import load_world
from snaketd.chart import Chart, Series, compute_moving_average, compute_ticks
from snaketd.formatting import format_to_width
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.charts import draw_chart
from snaketd.rendering.terminal.overlays import draw_policy
from snaketd.rendering.terminal.palette import REVERSE
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.worlds.world_file import create_world


@given(
    st.lists(
        st.tuples(
            st.integers(-3, 12),
            st.text("ab 悬崖\u0301\x1b\n", max_size=8),
            st.sampled_from([1, 2, 3 | REVERSE]),
            st.integers(0, 1),
        ),
        max_size=5,
    )
)
def test_style_runs_preserve_row_width_and_colors(writes):
    canvas = Canvas(10, 1, DisplayOptions())
    for x, text, foreground, background in writes:
        canvas.draw_text(x, 0, text, foreground, background)
    run_styles = [
        (foreground, background)
        for text, foreground, background in canvas.iter_style_runs(0)
        for _ in range(cell_len(text))
    ]
    assert len(run_styles) == 10 and canvas.to_plain_text().isprintable()
    for (foreground, background), char, expected_foreground, expected_background in zip(
        run_styles, *canvas.get_row(0), strict=True
    ):
        assert background == expected_background
        assert foreground & REVERSE == expected_foreground & REVERSE
        assert foreground == expected_foreground or char == " "


@given(st.floats(), st.integers(3, 7))
def test_formatted_number_never_exceeds_width(value, width):
    assert len(format_to_width(value, width)) <= width


def test_ticks_are_round_numbers_and_moving_average_is_exponential():
    assert compute_ticks(-103, -12, 5) == [-100, -80, -60, -40, -20]
    assert compute_moving_average(np.array([4.0, 0, 10]), 0.5).tolist() == [4, 2, 6]


@given(st.lists(st.floats(), max_size=6), st.integers(0, 60), st.integers(0, 12), st.booleans())
def test_draw_chart_accepts_any_floats_at_any_size(values, width, height, is_log_x):
    canvas, y = Canvas(width, height, DisplayOptions()), np.array(values)
    series = Series("s", np.arange(len(y), dtype=float), y, abs(y))
    draw_chart(canvas, Chart("t", "x", [series], is_log_x=is_log_x))
    assert all(len(row) == width for row in canvas.chars)


def test_policy_map_shows_all_tied_actions():
    canvas, chosen_mask = Canvas(72, 4, DisplayOptions()), np.zeros((48, 4), dtype=bool)
    chosen_mask[0], chosen_mask[1, 1] = True, True
    draw_policy(WorldMap(canvas, load_world("cliff")), chosen_mask)
    assert canvas.to_plain_text().split()[:3] == ["▴▸▾◂", "▸", "·"]


def test_large_world_scrolls_to_focus_state():
    world = create_world({"kind": "board", "squares": 10_000})
    assert all(
        WorldMap(Canvas(50, 20, DisplayOptions()), world, state).is_visible(state)
        for state in range(1, 10_001, 37)
    )
