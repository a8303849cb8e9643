"""The default plotter, which can draw any world."""

import math
from functools import cached_property
from typing import ClassVar

import numpy as np
from matplotlib.colors import to_rgba_array
from rich.cells import cell_len

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.rendering.figures import colors
from snaketd.rendering.figures.colors import (
    FOREGROUND,
    MUTED_FOREGROUND,
    SUBOPTIMAL,
    WHITE,
    ColorScale,
)
from snaketd.rendering.figures.painter import (
    MAX_VECTOR_SHAPE_COUNT,
    MIN_FONT_POINTS,
    SQUARE,
    AxesPainter,
    measure_text,
)
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import LegendEntry, Marker, WorldPlotter
from snaketd.rendering.terminal.tile_renderer import TileRenderer
from snaketd.rendering.terminal.world_renderer import WorldRenderer
from snaketd.rendering.terminal.worlds.default_renderer import DefaultRenderer
from snaketd.rendering.terminal.worlds.transition_table import find_terminal_states

MAX_NAMED_TIE_COUNT, MIN_DOT_CELL_POINTS = 3, 8
SMALL_CELL_POINTS = 14  # cells up to this size are drawn without gaps
NAME_FONT_SIZE, VALUE_FONT_SIZE, ACTION_FONT_SIZE = 0.21, 0.3, 0.21
# Where cells are too small for text, actions are colored dots (after Okabe and Ito's palette).
ACTION_COLORS = ("#000000", "#d55e00", "#ffffff", "#cc79a7", "#e69f00", "#0072b2", "#009e73")


class CellPlotter(WorldPlotter):
    """A plotter that draws one cell for each state, with its name, value and policy actions.

    `draw` paints four layers, which subclasses override: `draw_cells`, `draw_base_layer`,
    `draw_values` and `draw_policy`.
    """

    renderer_class: ClassVar[type] = WorldRenderer

    # Geometry.

    @cached_property
    def cell_width(self) -> float:
        """The width of a cell in map units, chosen to fit most names. A cell's height is 1."""
        if self.world.n_states > 400:
            return 1
        names = (*self.world.state_names, *self.world.action_names)
        return min(2.6, max(1.2, 0.13 * max(map(cell_len, names)) + 0.2))

    @cached_property
    def centers(self) -> FloatArray:
        """The (x, y) center of each state's cell.

        The layout is the terminal renderer's, or a grid if that renderer is a scrolling list.
        """
        renderer, state_count = self.renderer, self.world.n_states
        if isinstance(renderer, TileRenderer) and type(renderer) is not DefaultRenderer:
            positions = [renderer.get_position(state) for state in range(state_count)]
            rows, columns = np.array(positions).T
        else:
            aspect_ratio = 1.5 if state_count <= 400 else 1
            column_count = math.ceil(math.sqrt(aspect_ratio * state_count / self.cell_width))
            if state_count <= 6:
                column_count = state_count
            rows, columns = np.divmod(np.arange(state_count), column_count)
        return np.column_stack([(columns + 0.5) * self.cell_width, rows + 0.5])

    @property
    def size(self) -> tuple[float, float]:
        right, bottom = self.centers[self.visible_mask].max(axis=0)
        return right + self.cell_width / 2, bottom + 0.5

    @cached_property
    def visible_mask(self) -> BoolArray:
        """A mask of the states that are drawn."""
        return np.ones(self.world.n_states, dtype=bool)

    @cached_property
    def cell_polygon(self) -> FloatArray:
        """The vertices of a cell centered on the origin."""
        return np.asarray(SQUARE * (self.cell_width, 1))

    @cached_property
    def terminal_states(self) -> list[int]:
        return sorted(find_terminal_states(self.world))

    @cached_property
    def start_states(self) -> IntArray:
        """The start states to outline; empty if episodes start in too many states to mark."""
        start_states = np.flatnonzero(self.world.start_probability)
        has_few_starts = (
            len(start_states) == 1 or len(start_states) <= self.world.decision_state_mask.sum() / 4
        )
        return start_states if has_few_starts else start_states[:0]

    def get_state_markers(self, state: int) -> list[Marker]:
        x, y = self.centers[state]
        return [Marker(x, y, max(0.27, max(self.size) / 90), colors.AGENT)]

    # Drawing.

    def is_text_legible(self, points_per_unit: float) -> bool:
        """Return whether a cell's text is legible at the scale `points_per_unit`."""
        return points_per_unit * NAME_FONT_SIZE >= MIN_FONT_POINTS

    def draw(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        self.draw_cells(painter, map_data, color_scale)
        self.draw_base_layer(painter)
        if map_data.values is not None:
            self.draw_values(painter, map_data, color_scale)
        if map_data.policy_mask is not None and self.world.n_actions > 1:
            self.draw_policy(painter, map_data)

    @cached_property
    def base_colors(self) -> FloatArray:
        """The RGBA color of each cell when it shows no value."""
        base_colors = to_rgba_array([colors.FLOOR]).repeat(self.world.n_states, axis=0)
        base_colors[self.terminal_states] = to_rgba_array(colors.GOAL)
        return np.asarray(base_colors)

    def get_fill_colors(self, map_data: MapData, color_scale: ColorScale) -> FloatArray:
        """Return each cell's RGBA color: its value's color, or else its base color."""
        if map_data.values is None:
            return self.base_colors
        return np.where(
            self.world.decision_state_mask[:, None],
            color_scale.get_colors(map_data.values),
            self.base_colors,
        )

    def draw_cells(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        """Fill the visible cells, as a single image if they are many, small and on a unit grid."""
        fill_colors = self.get_fill_colors(map_data, color_scale)[self.visible_mask]
        centers = self.centers[self.visible_mask]
        corners = centers - 0.5
        if painter.points_per_unit > SMALL_CELL_POINTS:
            painter.draw_shapes(self.cell_polygon, centers, fill_colors, WHITE, 0.03)
        elif len(fill_colors) > MAX_VECTOR_SHAPE_COUNT and not (corners % 1).any():
            painter.draw_cell_image(corners.astype(int), fill_colors)
        else:  # an edge in each cell's own color hides the seams
            line_width = 0.5 / painter.points_per_unit
            painter.draw_shapes(self.cell_polygon, centers, fill_colors, fill_colors, line_width)

    def draw_base_layer(self, painter: AxesPainter) -> None:
        """Draw what depends only on the world: by default, start outlines and state names."""
        self.draw_start_outlines(painter)
        if not self.is_text_legible(painter.points_per_unit):
            return
        for state in np.flatnonzero(self.visible_mask):
            has_value_label = not self.is_world_only and self.world.decision_state_mask[state]
            position = self.centers[state] - (0, 0.31 * has_value_label)
            font_size = NAME_FONT_SIZE if has_value_label else 0.26
            name = self.world.state_names[state]
            painter.draw_text(position, name, font_size, max_width=self.cell_width - 0.14)

    def draw_start_outlines(self, painter: AxesPainter) -> None:
        line_width = max(0.05, 2 / painter.points_per_unit)
        outline, centers = self.cell_polygon - SQUARE * 0.07, self.centers[self.start_states]
        painter.draw_shapes(outline, centers, "none", FOREGROUND, line_width)

    def draw_values(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        """Draw the values as numbers, if they would be legible."""
        if self.is_text_legible(painter.points_per_unit):
            self.draw_value_labels(
                painter, map_data, color_scale, VALUE_FONT_SIZE, 0.86 * self.cell_width
            )

    def draw_value_labels(
        self,
        painter: AxesPainter,
        map_data: MapData,
        color_scale: ColorScale,
        font_size: float,
        max_width: float,
        y_offset: float = 0,
    ) -> None:
        """Draw the value of each visited decision state as text, `y_offset` below its center.

        `font_size` is reduced until the labels of the color scale's two bounds fit in `max_width`.
        """
        assert map_data.values is not None
        bound_labels = map(color_scale.format_value, (color_scale.low, color_scale.high))
        font_size = min(font_size, max_width / max(map(measure_text, bound_labels)))
        state_mask = self.world.decision_state_mask & self.visible_mask & ~np.isnan(map_data.values)
        for state in np.flatnonzero(state_mask):
            label = color_scale.format_value(map_data.values[state])
            painter.draw_text(
                self.centers[state] + (0, y_offset), label, font_size, max_width=max_width
            )

    def draw_policy(self, painter: AxesPainter, map_data: MapData) -> None:
        """Draw the policy's actions as text or, in small cells, as colored dots."""
        if self.is_text_legible(painter.points_per_unit):
            self.draw_action_labels(
                painter, map_data, ACTION_FONT_SIZE, (0, 0.31), self.cell_width - 0.14
            )
        else:
            self.draw_action_dots(painter, map_data)

    def draw_action_dots(self, painter: AxesPainter, map_data: MapData) -> None:
        """Draw a dot in the color of each state's first policy action, if dots are legible."""
        if self.get_dot_legend_entries(painter.points_per_unit):
            state_mask = map_data.available_policy_mask.any(axis=1) & self.visible_mask
            actions = map_data.available_policy_mask[state_mask].argmax(axis=1)
            fill_colors = to_rgba_array(ACTION_COLORS)[actions]
            painter.draw_shapes(SQUARE * 0.36, self.centers[state_mask], fill_colors)

    def get_dot_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        """Return a legend entry for each action's dot color, or [] if dots cannot be drawn.

        Dots need a map with values or a policy, large enough cells, and a color for every action.
        """
        if (
            self.is_world_only
            or points_per_unit < MIN_DOT_CELL_POINTS
            or self.world.n_actions > len(ACTION_COLORS)
        ):
            return []
        action_colors = zip(self.world.action_names, ACTION_COLORS, strict=False)
        return [LegendEntry(name, color, MUTED_FOREGROUND) for name, color in action_colors]

    def draw_action_labels(
        self,
        painter: AxesPainter,
        map_data: MapData,
        font_size: float,
        offset: tuple[float, float],
        max_width: float,
    ) -> None:
        """Draw each state's policy actions as text, with "!" after suboptimal ones.

        A label is bold if it is suboptimal or lacks the map's most common action.
        """
        policy_mask = map_data.available_policy_mask
        state_mask = policy_mask.any(axis=1) & self.visible_mask
        most_common_action = policy_mask.sum(axis=0).argmax()
        highlight_centers = self.centers[state_mask & map_data.suboptimal_mask.any(axis=1)] + offset
        painter.draw_shapes(SQUARE * (max_width, 1.25 * font_size), highlight_centers, WHITE)
        for state in np.flatnonzero(state_mask):
            text = self.format_actions(np.flatnonzero(policy_mask[state]).tolist())
            color, is_bold = FOREGROUND, not policy_mask[state, most_common_action]
            if map_data.suboptimal_mask[state].any():
                text, color, is_bold = f"{text}!", SUBOPTIMAL, True
            position = self.centers[state] + offset
            painter.draw_text(position, text, font_size, color, max_width=max_width, bold=is_bold)

    def format_actions(self, actions: list[int]) -> str:
        """Return the label for one state's tied `actions`."""
        if len(actions) > MAX_NAMED_TIE_COUNT:
            return f"{len(actions)} tied"
        return " = ".join(self.world.action_names[action] for action in actions)

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        entries = [LegendEntry("start", WHITE, FOREGROUND)] * bool(len(self.start_states))
        entries += [LegendEntry("terminal state", colors.GOAL)] * bool(self.terminal_states)
        if self.is_text_legible(points_per_unit):
            return entries
        return [
            *entries,
            *self.get_dot_legend_entries(points_per_unit),
            LegendEntry(f"{self.world.n_states:,} states, a cell each"),
        ]
