"""The plotter of the gambler's problem, after Sutton and Barto's Figure 4.3."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snaketd.array_types import FloatArray
from snaketd.chart import compute_ticks
from snaketd.formatting import format_compact
from snaketd.rendering.figures import colors
from snaketd.rendering.figures.colors import (
    FAINT_FOREGROUND,
    FOREGROUND,
    MUTED_FOREGROUND,
    SUBOPTIMAL,
    WHITE,
    ColorScale,
    apply_unicode_minus,
)
from snaketd.rendering.figures.painter import CIRCLE, AxesPainter
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import LegendEntry, Marker, WorldPlotter
from snaketd.rendering.terminal.worlds.gambler_renderer import GamblerRenderer
from snaketd.worlds.gambler import GamblerSpec

PLOT_WIDTH, PLOT_HEIGHT = 10.4, 3.3
LEFT_MARGIN, TITLE_HEIGHT, BOTTOM_MARGIN = 1.0, 0.75, 1.1
FONT_SIZE = 0.36
BLUE = "#0072b2"


class PlotArea(NamedTuple):
    """One chart's area: x is the capital from 0 to `goal`, and y runs from `low` to `high`."""

    top: float
    goal: int
    low: float
    high: float

    def to_points(self, capital: ArrayLike, value: ArrayLike) -> FloatArray:
        """Convert chart coordinates to (x, y) in map units, clipping `value` to the y range."""
        fraction = (np.clip(value, self.low, self.high) - self.low) / (self.high - self.low)
        x = LEFT_MARGIN + PLOT_WIDTH * np.divide(capital, self.goal)
        y = self.top + PLOT_HEIGHT * (1 - fraction)
        return np.stack(np.broadcast_arrays(x, y), axis=-1)

    def draw(self, painter: AxesPainter, title: str, has_integer_ticks: bool) -> None:
        """Draw the title, the labeled horizontal grid lines and the two axes."""
        painter.draw_text((LEFT_MARGIN, self.top - 0.36), title, FONT_SIZE, align="left", bold=True)
        max_tick_count = min(6, int(self.high) + 1) if has_integer_ticks else 6
        for tick in compute_ticks(self.low, self.high, max_tick_count):
            grid_line = self.to_points([0, self.goal], tick)
            painter.draw_lines([grid_line], colors.ALTERNATE_FLOOR, 0.025)
            position, label = grid_line[0] - (0.15, 0), apply_unicode_minus(format_compact(tick))
            painter.draw_text(
                position, label, FONT_SIZE, MUTED_FOREGROUND, max_width=0.85, align="right"
            )
        axis_line = self.to_points([0, 0, self.goal], [self.high, self.low, self.low])
        painter.draw_lines([axis_line], FAINT_FOREGROUND, 0.03)


class GamblerPlotter(WorldPlotter):
    """A plotter of two charts: value by capital, above stake by capital.

    A map with neither values nor a policy has one chart, of the allowed stakes.
    """

    renderer_class = GamblerRenderer
    spec: GamblerSpec
    uses_color_scale = False

    @property
    def size(self) -> tuple[float, float]:
        chart_count = 1 if self.is_world_only else 2
        height = (TITLE_HEIGHT + PLOT_HEIGHT) * chart_count + BOTTOM_MARGIN
        return LEFT_MARGIN + PLOT_WIDTH + 0.5, height

    @property
    def _stake_area(self) -> PlotArea:
        top = self.size[1] - BOTTOM_MARGIN - PLOT_HEIGHT
        return PlotArea(top, self.spec.goal, 0, self.spec.goal // 2)

    def get_state_markers(self, state: int) -> list[Marker]:
        x, y = self._stake_area.to_points(state, 0)
        return [Marker(x, y, 0.2, colors.AGENT)]

    def draw(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        goal, stake_area = self.spec.goal, self._stake_area
        if map_data.values is not None:
            plot_area = PlotArea(
                TITLE_HEIGHT, goal, min(0, color_scale.low), max(1, color_scale.high)
            )
            plot_area.draw(painter, "Value", has_integer_ticks=False)
            visited_states = np.flatnonzero(
                self.world.decision_state_mask & ~np.isnan(map_data.values)
            )
            points = plot_area.to_points(visited_states, map_data.values[visited_states])
            painter.draw_lines([points] if len(visited_states) else [], BLUE, 0.06)
            painter.draw_shapes(CIRCLE * 0.08, points if len(visited_states) <= 40 else [], BLUE)
        if map_data.policy_mask is None:
            stake_area.draw(painter, "Stakes allowed", has_integer_ticks=True)
            allowed_region = stake_area.to_points([0, goal / 2, goal], [0, goal / 2, 0])
            painter.draw_polygons([allowed_region], colors.ALTERNATE_FLOOR, FAINT_FOREGROUND, 0.03)
        else:
            stake_area.draw(painter, "Stake", has_integer_ticks=True)
            self._draw_stakes(painter, map_data)
        for capital in sorted({round(goal * quarter / 4) for quarter in range(5)}):
            tick_position = stake_area.to_points(capital, 0) + np.array([0, 0.42])
            painter.draw_text(tick_position, str(capital), FONT_SIZE, MUTED_FOREGROUND)
        label_position = LEFT_MARGIN + PLOT_WIDTH / 2, self.size[1] - 0.22
        painter.draw_text(label_position, "Capital", FONT_SIZE, MUTED_FOREGROUND)

    def _draw_stakes(self, painter: AxesPainter, map_data: MapData) -> None:
        """Draw the smallest policy stake of each capital as a step line, and ties as dots.

        A stake of 0 ties with the optimum but never terminates, so it is shown only where it is the
        policy's only stake.
        """
        policy_mask, plot_area = map_data.available_policy_mask.copy(), self._stake_area
        policy_mask[:, 0] &= ~policy_mask[:, 1:].any(axis=1)
        capitals = np.flatnonzero(policy_mask.any(axis=1))
        min_stakes = policy_mask[capitals].argmax(axis=1)
        radius = min(0.09, max(0.025, 0.5 * PLOT_WIDTH / self.spec.goal))
        policy_mask[capitals, min_stakes] = False
        painter.draw_shapes(CIRCLE[::4] * radius, plot_area.to_points(*policy_mask.nonzero()), BLUE)
        step_points = plot_area.to_points(
            np.ravel(capitals[:, None] + (-0.5, 0.5)), min_stakes.repeat(2)
        )
        painter.draw_lines([step_points] if len(step_points) else [], FOREGROUND, 0.035)
        is_suboptimal = map_data.suboptimal_mask[capitals, min_stakes]
        suboptimal_points = plot_area.to_points(capitals, min_stakes)[is_suboptimal]
        painter.draw_shapes(CIRCLE * radius * 1.3, suboptimal_points, WHITE, SUBOPTIMAL, 0.03)

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        coin_entry = LegendEntry(f"heads {100 * self.spec.heads_probability:.3g}%")
        if self.is_world_only:
            return [coin_entry]
        return [
            coin_entry,
            LegendEntry("smallest stake chosen", FOREGROUND),
            LegendEntry("stakes tied with it", BLUE),
        ]
