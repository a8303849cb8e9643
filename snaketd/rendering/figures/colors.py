"""The colors of slides. Values map from dark to light, so color-blind readers can rank them."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba

from snaketd.array_types import FloatArray
from snaketd.formatting import format_number
from snaketd.rendering.figures.slide import MapData

FOREGROUND = "#14181f"
MUTED_FOREGROUND, FAINT_FOREGROUND, WHITE = "#4b5563", "#b6bcc6", "#ffffff"
FLOOR, ALTERNATE_FLOOR, UNVISITED, NON_TERMINATING = "#eef1f5", "#dfe5ec", "#dcdcdc", "#b58fc9"
WALL, CLIFF, HOLE, GOAL, SUBOPTIMAL = "#434a54", "#8a3b12", "#12284c", "#f5b301", "#c42b00"
AGENT, JUMP, LOSS, CLIFF_EDGE = "#d55e00", "#7b2d8e", "#e9a48b", "#c08552"
# RGBA rows. The darkest part of the colormap is omitted, so that black text is always legible.
VALUE_COLORMAP = colormaps["YlGnBu_r"](np.linspace(0.35, 0.9, 64))
DIVERGENCE_THRESHOLD = 1e150  # larger estimates have diverged


class ColorScale:
    """The mapping of values to colors and labels, shared by all maps of a slide or GIF."""

    def __init__(self, maps: Sequence[MapData]) -> None:
        min_value, max_value = _get_value_range(maps)
        exact_min, exact_max = _get_value_range(
            [map_data for map_data in maps if map_data.is_exact]
        )
        # Clip outlying estimates, which would compress all the exact values into one color.
        exact_range = exact_max - exact_min or math.inf
        self.low = max(min_value, exact_min - exact_range)
        self.high = min(max_value, exact_max + exact_range)
        self.is_low_clipped, self.is_high_clipped = min_value < self.low, max_value > self.high
        values = _get_displayed_values(maps)
        self.is_integral = np.allclose(values, np.rint(values), rtol=1e-9, atol=0)
        if self.high - self.low <= 1e-9 * abs(self.high):
            margin = abs(self.high) / 10 or 1
            self.low, self.high = self.low - margin, self.high + margin

    def normalize_values(self, values: FloatArray) -> FloatArray:
        """Map `values` from [low, high] to [0, 1], with clipping."""
        clipped_values = np.clip(np.nan_to_num(values), self.low, self.high)
        return np.asarray((clipped_values - self.low) / (self.high - self.low))

    def get_colors(self, values: FloatArray) -> FloatArray:
        """Return an RGBA row for each value. NaN (unvisited) and -∞ have their own colors."""
        indices = np.rint(self.normalize_values(values) * (len(VALUE_COLORMAP) - 1)).astype(int)
        rgba: FloatArray = VALUE_COLORMAP[indices]
        rgba[np.isnan(values)] = to_rgba(UNVISITED)
        rgba[values == -np.inf] = to_rgba(NON_TERMINATING)
        return rgba

    def format_value(self, value: float) -> str:
        """Format `value` with the number of decimals that all values on this scale share.

        The largest magnitude gets about three significant digits, or no decimals if all values are
        integers. Scientific notation is used if `abs(value)` is at least 1e5, or if the whole scale
        is within ±1e-3.
        """
        max_magnitude = max(abs(self.low), abs(self.high))
        if math.isfinite(value) and value and not (max_magnitude > 1e-3 and abs(value) < 1e5):
            mantissa, exponent = f"{value:.1e}".split("e")
            return apply_unicode_minus(f"{mantissa}e{int(exponent)}")
        if self.is_integral:
            return apply_unicode_minus(format_number(value, 0))
        decimals = (
            2 - math.floor(math.log10(max(max_magnitude * 0.999, 1e-3))) - (max_magnitude <= 1)
        )
        is_narrow = (self.high - self.low) * 10**decimals < 20
        return apply_unicode_minus(format_number(value, min(4, max(0, decimals + is_narrow))))


def apply_unicode_minus(text: str) -> str:
    return text.replace("-", "−")


def _get_displayed_values(maps: Sequence[MapData]) -> FloatArray:
    """Return the decision states' values in `maps`, except NaN, infinite and diverged ones."""
    value_arrays = [
        map_data.values[map_data.world.decision_state_mask]
        for map_data in maps
        if map_data.values is not None
    ]
    values = np.concatenate([np.zeros(0), *value_arrays])
    return np.asarray(values[np.abs(values) < DIVERGENCE_THRESHOLD])


def _get_value_range(maps: Sequence[MapData]) -> tuple[float, float]:
    values = _get_displayed_values(maps)
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
