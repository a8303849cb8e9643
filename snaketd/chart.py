"""Chart data and axis calculations, shared by the terminal and matplotlib renderers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from snaketd.array_types import FloatArray

# To avoid overflow, axis limits ignore larger values and treat those below the reciprocal as 0.
MAX_MAGNITUDE = 1e100


@dataclass(frozen=True, eq=False)
class Series:
    """One labeled line, set of points or histogram in a chart."""

    label: str
    x: FloatArray
    y: FloatArray
    band_half_width: FloatArray | None = None  # of the confidence band around `y`
    style: Literal["line", "dots"] = "line"
    color_index: int | None = None  # palette index; defaults to the series' index in the chart
    diverged_x: Sequence[float] = ()  # x values at which `y` is NaN because training diverged


@dataclass(frozen=True, eq=False)
class Chart:
    """A line chart or a set of histograms, independent of how it is rendered."""

    title: str
    x_label: str
    series: list[Series]
    chart_type: Literal["lines", "histograms"] = "lines"
    reference_lines: dict[str, float] = field(default_factory=dict)  # exact values by label
    y_range: tuple[float, float] | None = None
    x_tick_labels: list[str] | None = None  # category labels for x = 0, 1, 2, ...
    # Whether the first 10% of each series may leave the y range, to keep the remainder readable.
    clips_warmup: bool = False
    is_log_x: bool = False
    cursor_x: float | None = None
    cursor_label: str = ""
    y_label: str = ""  # for matplotlib figures whose `title` does not name the quantity

    def compute_y_bounds(self) -> tuple[float, float]:
        """Return the (low, high) limits of the y axis.

        They are `y_range` if set, or else the padded range of the series and the reference lines.
        """
        if self.y_range:
            return self.y_range
        values = [np.array(list(self.reference_lines.values()), dtype=float)]
        line_series = [series for series in self.series if series.style == "line"] or self.series
        for series in line_series:
            values.append(series.y[len(series.y) // 10 :] if self.clips_warmup else series.y)
        finite_values = _concatenate_finite(values)
        if not len(finite_values):
            return 0.0, 1.0
        low, high = float(finite_values.min()), float(finite_values.max())
        if self.clips_warmup:
            all_values = _concatenate_finite([finite_values, *(series.y for series in self.series)])
            max_extension = (high - low) * 0.6
            low = max(float(all_values.min()), low - max_extension)
            high = min(float(all_values.max()), high + max_extension)
        margin = (high - low) * 0.03 if high - low > 1e-9 * abs(high) else abs(high) * 0.05 or 1.0
        return low - margin if not 0 <= low < margin else 0.0, high + margin


def _concatenate_finite(arrays: list[FloatArray]) -> FloatArray:
    """Concatenate `arrays`, dropping NaN and absolute values of `MAX_MAGNITUDE` or more.

    Absolute values below 1 / `MAX_MAGNITUDE` become 0.
    """
    values = np.concatenate(arrays)
    return np.where(np.abs(values) < 1 / MAX_MAGNITUDE, 0.0, values)[np.abs(values) < MAX_MAGNITUDE]


def compute_ticks(low: float, high: float, max_count: int) -> list[float]:
    """Return at most `max_count` axis ticks at round values from `low` to `high`.

    Return `[low]` if the range is empty or no tick fits.
    """
    if not high > low or max_count < 1:
        return [low]
    unit = 10.0 ** math.floor(math.log10((high - low) / max_count))
    for step in (unit, 2 * unit, 5 * unit, 10 * unit, 20 * unit):
        first_index, last_index = math.ceil(low / step), math.floor(high / step)
        if last_index - first_index < max_count:
            break
    return [index * step for index in range(first_index, last_index + 1)] or [low]


def compute_moving_average(values: FloatArray, weight: float) -> FloatArray:
    """Return the exponential moving average in which the newest value has `weight`.

    The first 1 / `weight` entries are sample means, which avoids a bias toward 0.
    """
    averages, average = [], 0.0
    for sample_count, value in enumerate(values.tolist(), 1):
        average += max(weight, 1 / sample_count) * (value - average)
        averages.append(average)
    return np.array(averages)
