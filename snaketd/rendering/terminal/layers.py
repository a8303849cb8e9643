"""The data of the value and policy layers, and the color scales for values."""

from collections.abc import Set
from typing import NamedTuple

import numpy as np

from snaketd.array_types import BoolArray, FloatArray
from snaketd.formatting import format_to_width
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.palette import MUTED, TEXT, sample_colormap

OUTLIER_COLOR = 160  # for values below the range of an `ActionValueColorScale`
SHADE_GLYPHS, ASCII_SHADE_GLYPHS, OUTLIER_GLYPH = "░▒▓█", ":+*#", "x"


class ColorScale:
    """A map from the range of `values` to colors, centered on 0 if `is_signed`."""

    def __init__(self, values: FloatArray, is_signed: bool = False) -> None:
        finite_values = values[np.abs(values) < 1e300]
        self.colormap = palette.DIVERGING_COLORMAP if is_signed else palette.SEQUENTIAL_COLORMAP
        self.low = float(finite_values.min()) if len(finite_values) else 0.0
        self.high = float(finite_values.max()) if len(finite_values) else 0.0
        if is_signed:
            self.high = max(-self.low, self.high)
            self.low = -self.high

    def _normalize_value(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5

    def get_color(self, value: float) -> int:
        return sample_colormap(self.colormap, self._normalize_value(value))

    def get_glyph(self, value: float, display: DisplayOptions) -> str:
        """Return the shade character that represents `value` on a display without color."""
        shade_glyphs = ASCII_SHADE_GLYPHS if display.is_ascii else SHADE_GLYPHS
        return shade_glyphs[
            sample_colormap(tuple(range(len(shade_glyphs))), self._normalize_value(value))
        ]

    def draw_legend(self, canvas: Canvas) -> None:
        """Draw the lowest and highest values in one row, separated by a color bar if possible."""
        x = canvas.draw_text(0, 0, format_to_width(self.low, 6) + " ", MUTED)
        for background in self.colormap if canvas.display.has_color else ():
            x = canvas.draw_text(x, 0, " ", TEXT, background)
        separator = (
            "" if canvas.display.has_color else self._format_monochrome_legend(canvas.display)
        )
        canvas.draw_text(x, 0, f"{separator} {format_to_width(self.high, 6)}", MUTED)

    def _format_monochrome_legend(self, display: DisplayOptions) -> str:
        return "to"


class ActionValueColorScale(ColorScale):
    """A color scale for Q-values that excludes low outliers from its range.

    The few values far below the others, such as a step off a cliff, share `OUTLIER_COLOR`, which
    leaves the whole colormap for the remaining values.
    """

    def __init__(self, values: FloatArray) -> None:
        finite_values = values[np.abs(values) < 1e300]
        low_quantile = float(np.quantile(finite_values, 0.2)) if len(finite_values) else 0.0
        value_range = finite_values.max(initial=low_quantile) - low_quantile
        has_outliers = value_range > 0 and finite_values.min() < low_quantile - 2 * value_range
        inliers = (
            finite_values[finite_values >= low_quantile - value_range / 2]
            if has_outliers
            else finite_values
        )
        super().__init__(inliers)
        self.has_outliers = len(inliers) < len(finite_values)

    def get_color(self, value: float) -> int:
        return OUTLIER_COLOR if value < self.low else super().get_color(value)

    def get_glyph(self, value: float, display: DisplayOptions) -> str:
        return OUTLIER_GLYPH if value < self.low else super().get_glyph(value, display)

    def draw_legend(self, canvas: Canvas) -> None:
        if self.has_outliers:
            canvas.draw_text(
                0, 0, " " if canvas.display.has_color else OUTLIER_GLYPH, TEXT, OUTLIER_COLOR
            )
            canvas = canvas.get_region(canvas.draw_text(1, 0, " < ", MUTED), 0)
        super().draw_legend(canvas)

    def _format_monochrome_legend(self, display: DisplayOptions) -> str:
        return ASCII_SHADE_GLYPHS if display.is_ascii else SHADE_GLYPHS


class ValueLayer(NamedTuple):
    """The values to draw over a world, indexed by state."""

    values: FloatArray
    has_value: BoolArray
    scale: ColorScale
    q: FloatArray | None  # [state, action], drawn in large cells; -inf for unavailable actions
    show_sign: bool  # whether positive values get a "+"


class PolicyLayer(NamedTuple):
    """The policy to draw over a world, with the states to highlight."""

    chosen_mask: BoolArray  # [state, action]; an all-False row is an unvisited state
    optimal_mask: BoolArray | None
    route_states: Set[int]  # on the policy's most probable route
    loop_states: Set[int]  # in a cycle that the policy does not leave

    def is_suboptimal(self, state: int) -> bool:
        """Return whether the lowest-index chosen action in `state` is not in `optimal_mask`.

        Returns False if `optimal_mask` is None or no action is chosen.
        """
        row = self.chosen_mask[state]
        return bool(
            self.optimal_mask is not None
            and row.any()
            and not self.optimal_mask[state, row.argmax()]
        )
