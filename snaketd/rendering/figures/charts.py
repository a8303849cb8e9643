"""Experiment charts, drawn with matplotlib."""

import math
import textwrap
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from snaketd.chart import Chart
from snaketd.experiments.report import Report
from snaketd.formatting import sanitize_text
from snaketd.rendering.figures.fonts import get_font

FIGURE_WIDTH_INCHES, GRID_WIDTH_INCHES = 8, 40 / 3  # for one chart, and for several
ASPECT_RATIO = 16 / 9
MAX_TITLE_LINE_LENGTH = 60  # characters in a line of a panel's title


def create_chart_figure(reports: Sequence[Report]) -> Figure:
    """Return a 16:9 figure of all charts in `reports`, as lettered panels if there are several."""
    charts = [(report, chart) for report in reports for chart in report.charts]
    width = FIGURE_WIDTH_INCHES if len(charts) == 1 else GRID_WIDTH_INCHES
    figure = Figure(figsize=(width, width / ASPECT_RATIO), layout="constrained")
    if len(charts) == 1:
        draw_chart(figure.add_subplot(), charts[0][1], reports[0].title)
        return figure
    if len(reports) == 1:
        _set_literal_text(figure.suptitle(reports[0].title, fontsize="x-large"))
    for index, (report, chart) in enumerate(charts):
        is_first_of_report = len(reports) > 1 and chart is report.charts[0]
        title = f"({ascii_lowercase[index]}) {report.title if is_first_of_report else chart.title}"
        axes = figure.add_subplot(math.ceil(len(charts) / 2), 2, index + 1)
        draw_chart(axes, chart, title)
        axes.title.set_text(textwrap.fill(axes.title.get_text(), MAX_TITLE_LINE_LENGTH))
    return figure


def draw_chart(axes: Axes, chart: Chart, title: str = "") -> None:
    """Draw the series, reference lines, labels and legend of `chart` on `axes`."""
    legend_handles: list[Any] = []
    legend_labels = [series.label for series in chart.series]
    for series in chart.series:
        if chart.chart_type == "histograms":
            width = series.x[1] - series.x[0] if len(series.x) > 1 else 1
            legend_handles.append(axes.bar(series.x, series.y, width, alpha=0.45))
            continue
        (line,) = axes.plot(series.x, series.y, marker="o" * (len(series.x) < 20) or None)
        line.set_label(sanitize_text(series.label))
        legend_handles.append(line)
        if series.band_half_width is not None:
            low, high = series.y - series.band_half_width, series.y + series.band_half_width
            axes.fill_between(series.x, low, high, color=line.get_color(), alpha=0.2)
    if any(series.diverged_x for series in chart.series):
        legend_handles.append(_draw_divergence_markers(axes, chart, legend_handles))
        legend_labels.append("diverged")
    draw_reference_line = axes.axhline if chart.chart_type == "lines" else axes.axvline
    for name, value in chart.reference_lines.items():
        if math.isfinite(value):
            legend_handles.append(
                draw_reference_line(value, color="gray", linestyle="--", label=name)
            )
            legend_labels.append(name)
    if chart.chart_type == "lines":
        axes.set_ylim(*chart.compute_y_bounds())
    if chart.x_tick_labels:
        axes.set_xticks(range(len(chart.x_tick_labels)), chart.x_tick_labels)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label or chart.title, title=title)
    # Explicit labels, because an automatic legend omits those that start with an underscore.
    legend = axes.legend(legend_handles, legend_labels)
    legend.set_visible(any(legend_labels))
    tick_labels = axes.get_xticklabels() if chart.x_tick_labels else []
    for text in (axes.title, axes.xaxis.label, axes.yaxis.label, *legend.texts, *tick_labels):
        _set_literal_text(text)


def _draw_divergence_markers(axes: Axes, chart: Chart, lines: Sequence[Line2D]) -> Line2D:
    """Draw a triangle at the top edge for each diverged point. Return the legend's handle."""
    pairs = [pair for pair in zip(chart.series, lines, strict=True) if pair[0].diverged_x]
    for row, (series, line) in enumerate(pairs):
        heights = [0.97 - 0.035 * row] * len(series.diverged_x)
        transform = axes.get_xaxis_transform()
        axes.plot(series.diverged_x, heights, "^", color=line.get_color(), transform=transform)
    return Line2D([], [], color="gray", marker="^", linestyle="")


def _set_literal_text(text: Text) -> None:
    """Sanitize `text`, disable math parsing of "$", and select fonts that have its glyphs."""
    sanitized_text = sanitize_text(text.get_text())
    text.set(
        text=sanitized_text, parse_math=False, fontfamily=get_font(sanitized_text).get_family()
    )
