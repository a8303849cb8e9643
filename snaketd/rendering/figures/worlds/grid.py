"""The plotter of grid worlds."""

import math
from functools import cached_property

import numpy as np
from matplotlib.colors import to_rgba

from snaketd.array_types import BoolArray, FloatArray
from snaketd.rendering.figures import colors
from snaketd.rendering.figures.colors import (
    FOREGROUND,
    JUMP,
    MUTED_FOREGROUND,
    SUBOPTIMAL,
    WHITE,
    ColorScale,
    apply_unicode_minus,
)
from snaketd.rendering.figures.painter import (
    CIRCLE,
    MIN_FONT_POINTS,
    AxesPainter,
    create_arc,
    create_arrowhead,
    rotate_shape,
)
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import LegendEntry
from snaketd.rendering.figures.worlds.cells import CellPlotter
from snaketd.rendering.terminal.worlds.grid_markers import (
    MAX_JUMP_LINE_COUNT,
    SCHEDULED_CHANGE_GLYPH,
    format_marker_legend,
)
from snaketd.rendering.terminal.worlds.grid_renderer import GridRenderer
from snaketd.training.inspection.policy_path import find_policy_path
from snaketd.worlds.grid import DIRECTION_OFFSETS, EXIT_ACTION, GridSpec
from snaketd.worlds.grid_map import CLIFF, FLOOR, GOAL, HOLE, START, WALL

# Arrows that point right. Tied arrows start at the cell's center; a single arrow is centered on it.
_HALF_ARROW = [(0, 0.04), (0.2, 0.04), (0.2, 0.15)]
ARROW = np.array([*_HALF_ARROW, (0.45, 0), *((x, -y) for x, y in reversed(_HALF_ARROW))])
SINGLE_ARROW = ARROW * (1.5, 1.3) - (0.33, 0)
CLIFF_EDGE_SHAPE = np.column_stack(
    [
        (-0.5, 0.5, 0.5, 0.33, 0.17, 0, -0.17, -0.33, -0.5),  # x
        (-0.5, -0.5, -0.3, -0.05, -0.28, 0.1, -0.25, -0.1, -0.3),  # y
    ]
)
SYMBOL_FONT_SIZE, NUMBER_FONT_SIZE, LABEL_FONT_SIZE = 0.5, 0.29, 0.21
MIN_ARROW_POINTS = 15  # in cells under 2/3 of this size, only some get an arrow
WIND_ROW_HEIGHT, MAX_ROW_LENGTH, WRAP_GAP = 0.6, 30, 0.4
TERRAIN = {
    WALL: ("wall", colors.WALL),
    CLIFF: ("cliff", colors.CLIFF),
    HOLE: ("hole", colors.HOLE),
    GOAL: ("goal", colors.GOAL),
}


def draw_arrows(
    painter: AxesPainter,
    centers: FloatArray,
    policy_mask: BoolArray,
    suboptimal_mask: BoolArray,
    directions: list[str],
    scale: float = 1,
) -> None:
    """Draw an arrow for each action in `policy_mask`, hollow if it is in `suboptimal_mask`.

    Both masks have shape [cell, action], and `directions` gives the direction of each action.
    """
    painter, centers = painter.with_transform((0, 0), scale), centers / scale
    has_single_action = policy_mask.sum(axis=1) == 1
    shapes = [(SINGLE_ARROW, has_single_action), (ARROW, ~has_single_action)]
    for action_mask, fill_color, edge_color in (
        (policy_mask & ~suboptimal_mask, FOREGROUND, "none"),
        (policy_mask & suboptimal_mask, WHITE, SUBOPTIMAL),
    ):
        arrows = [
            centers[action_mask[:, action] & cell_mask, None]
            + rotate_shape(shape, DIRECTION_OFFSETS[direction][::-1])
            for action, direction in enumerate(directions)
            for shape, cell_mask in shapes
        ]
        painter.draw_polygons(np.concatenate(arrows), fill_color, edge_color, 0.05)


class GridPlotter(CellPlotter):
    """A plotter of values and policy arrows on a grid's terrain, wind, exits and jumps."""

    renderer_class = GridRenderer
    renderer: GridRenderer
    spec: GridSpec
    cell_width = 1

    @cached_property
    def centers(self) -> FloatArray:
        """The (x, y) center of each cell. A long, narrow grid wraps into horizontal bands."""
        height, width = self.spec.shape
        rows, columns = np.divmod(np.arange(self.world.n_states), width)
        if width > max(MAX_ROW_LENGTH, 10 * height) and not any(self.spec.wind):
            band_width = max(20, 10 * math.ceil(math.sqrt(2 * width * (height + WRAP_GAP)) / 10))
            bands, columns = np.divmod(columns, band_width)
            rows = rows + bands * (height + WRAP_GAP)
        return np.column_stack([columns + 0.5, rows + 0.5 + self._chart_height])

    @cached_property
    def _chart_height(self) -> float:
        """The height of the value chart above a single-row grid (a random walk), or else 0."""
        height, width = self.spec.shape
        is_walk = height == 1 and 5 <= width <= MAX_ROW_LENGTH and not self.is_world_only
        return 0.16 * width * is_walk

    def _draw_value_chart(
        self, painter: AxesPainter, values: FloatArray, color_scale: ColorScale
    ) -> None:
        state_mask = self.world.decision_state_mask & np.isfinite(values)
        radius, chart_height = self._chart_height / 32, self._chart_height
        heights = chart_height * (0.85 - 0.78 * color_scale.normalize_values(values[state_mask]))
        points = np.column_stack([self.centers[state_mask, 0], heights])
        painter.draw_rectangle(0, 0, self.size[0], 0.94 * chart_height, colors.FLOOR)
        painter.draw_lines([points] if state_mask.any() else [], FOREGROUND, radius / 2)
        fill_colors = color_scale.get_colors(values[state_mask])
        painter.draw_shapes(CIRCLE * radius, points, fill_colors, FOREGROUND, radius / 3)

    @property
    def size(self) -> tuple[float, float]:
        width, height = super().size
        return width, height + WIND_ROW_HEIGHT * any(self.spec.wind)

    @cached_property
    def cell_symbols(self) -> np.ndarray:
        """The map symbol of each state."""
        return np.array(self.spec.cells)

    @cached_property
    def base_colors(self) -> FloatArray:
        base_colors = np.tile(to_rgba(colors.FLOOR), (self.world.n_states, 1))
        is_windy = np.tile(self.spec.wind, self.spec.shape[0]) != 0
        base_colors[is_windy & self.is_world_only] = to_rgba(colors.ALTERNATE_FLOOR)
        for symbol, tile in self.spec.tiles.items():
            if tile.ends:
                is_rewarding = tile.reward is None or tile.reward >= self.spec.step_reward
                base_colors[self.cell_symbols == symbol] = to_rgba(
                    colors.GOAL if is_rewarding else colors.LOSS
                )
        for state, reward in self.spec.exit_rewards.items():
            base_colors[state] = to_rgba(colors.GOAL if reward >= 0 else colors.LOSS)
        for symbol, (_, color) in TERRAIN.items():
            base_colors[self.cell_symbols == symbol] = to_rgba(color)
        return base_colors

    def draw(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        super().draw(painter, map_data, color_scale)
        if not painter.is_legible(SYMBOL_FONT_SIZE):
            self._draw_start_and_goal_markers(painter)

    def draw_base_layer(self, painter: AxesPainter) -> None:
        if not painter.is_legible(SYMBOL_FONT_SIZE):
            return
        self._draw_terrain(painter)
        self._draw_wind(painter)
        self._draw_jumps(painter)
        self.draw_start_outlines(painter)
        exits = self.centers[list(self.spec.exit_rewards)]
        painter.draw_shapes(self.cell_polygon * 0.88, exits, "none", MUTED_FOREGROUND, 0.015)
        self._draw_cell_labels(painter)

    def _draw_cell_labels(self, painter: AxesPainter) -> None:
        """Label the start cells and the renderer's marked cells, such as exits and jumps.

        A label goes in the cell's center if nothing else is drawn there, and otherwise in a corner.
        """
        labels = {
            state: label.get_title_candidates()[0] for state, label in self.renderer.markers.items()
        }
        for state, title in ({int(state): START for state in self.start_states} | labels).items():
            title, center = apply_unicode_minus(title), self.centers[state]
            if self.is_world_only or not self.world.decision_state_mask[state]:
                if self.cell_symbols[state] in TERRAIN or title == SCHEDULED_CHANGE_GLYPH:
                    color = colors.FAINT_FOREGROUND
                    painter.draw_text(center - 0.33, title, LABEL_FONT_SIZE, color, max_width=0.3)
                else:
                    painter.draw_text(center, title, 0.4, max_width=0.8, bold=True)
            elif painter.is_legible(LABEL_FONT_SIZE) and state not in self.spec.exit_rewards:
                name = self.renderer.markers[state].name if state in labels else START
                position = center - (0.4, 0.3)
                painter.draw_text(
                    position, name, LABEL_FONT_SIZE, max_width=0.3, align="left", bold=True
                )

    def _draw_terrain(self, painter: AxesPainter) -> None:
        holes, cliffs = (self.centers[self.cell_symbols == symbol] for symbol in (HOLE, CLIFF))
        painter.draw_shapes(self.cell_polygon, holes, colors.FLOOR, WHITE, 0.03)
        painter.draw_shapes(CIRCLE * 0.4, holes, colors.HOLE)
        painter.draw_shapes(CLIFF_EDGE_SHAPE * 0.97, cliffs, colors.CLIFF_EDGE)
        for center in self.centers[self.cell_symbols == GOAL]:
            painter.draw_text(center, GOAL, SYMBOL_FONT_SIZE, bold=True)

    def _draw_wind(self, painter: AxesPainter) -> None:
        """Draw the wind strength under each column, as in Sutton and Barto's Example 6.5."""
        if not any(self.spec.wind):
            return
        for column, strength in enumerate(self.spec.wind):
            text = f"{'↑' if strength > 0 else '↓'}{abs(strength)}" if strength else "0"
            position = column + 0.5, self.size[1] - WIND_ROW_HEIGHT / 2
            color = FOREGROUND if strength else MUTED_FOREGROUND
            painter.draw_text(position, text, 0.36, color, max_width=0.9, bold=strength != 0)

    def _draw_jumps(self, painter: AxesPainter) -> None:
        jumps = self.spec.jumps if len(self.spec.jumps) <= MAX_JUMP_LINE_COUNT else {}
        curves = [
            create_arc(self.centers[source] + 0.33, self.centers[target] + (0.33, -0.3), 0.17)
            for source, target in jumps.items()
            if source != target
        ]
        painter.draw_lines([curve[:-2] for curve in curves], JUMP, 0.035)
        painter.draw_polygons([create_arrowhead(curve, 0.18) for curve in curves], JUMP)

    def _draw_start_and_goal_markers(self, painter: AxesPainter) -> None:
        """Draw a disc of a fixed size in points on each start and goal, unless there are many.

        The discs stay visible when cells are too small for labels.
        """
        radius, goals = 11 / painter.points_per_unit, np.flatnonzero(self.cell_symbols == GOAL)
        for symbol, states, fill_color in (
            (START, self.start_states, WHITE),
            (GOAL, goals, colors.GOAL),
        ):
            for center in self.centers[states] if len(states) <= MAX_JUMP_LINE_COUNT else ():
                painter.draw_shapes(CIRCLE * radius, center, fill_color, FOREGROUND, radius / 8)
                painter.draw_text(center, symbol, 1.3 * radius, bold=True)

    def draw_values(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        if self._chart_height and map_data.values is not None:
            self._draw_value_chart(painter, map_data.values, color_scale)
        if painter.is_legible(NUMBER_FONT_SIZE):
            font_size, y_offset = (
                (0.34, 0) if map_data.policy_mask is None else (NUMBER_FONT_SIZE, 0.26)
            )
            self.draw_value_labels(painter, map_data, color_scale, font_size, 0.8, y_offset)

    def draw_policy(self, painter: AxesPainter, map_data: MapData) -> None:
        directions = list(self.spec.actions)
        arrow_stride = _get_arrow_stride(painter.points_per_unit)
        if arrow_stride > 1:
            self._draw_policy_path(painter, map_data)
            if self._is_maze:
                return
        cell_mask = (self.centers.astype(int) % arrow_stride == arrow_stride // 2).all(axis=1)
        policy_mask, suboptimal_mask = (
            mask[cell_mask, : len(directions)]
            for mask in (map_data.available_policy_mask, map_data.suboptimal_mask)
        )
        if map_data.values is not None and painter.is_legible(NUMBER_FONT_SIZE):
            draw_arrows(
                painter, self.centers - (0, 0.17), policy_mask, suboptimal_mask, directions, 0.6
            )
            for state in self.spec.exit_rewards:
                painter.draw_text(self.centers[state] - (0, 0.17), EXIT_ACTION, 0.26, bold=True)
        else:
            centers = self.centers[cell_mask]
            draw_arrows(painter, centers, policy_mask, suboptimal_mask, directions, arrow_stride)

    def _draw_policy_path(self, painter: AxesPainter, map_data: MapData) -> None:
        """Draw the policy's most likely path from the start, which sparse arrows cannot show."""
        if map_data.available_policy_mask[self.world.start_state].any():
            path = find_policy_path(self.world, map_data.available_policy_mask.argmax(axis=1))
            path_points = self.centers[path.states]
            jump_indices = np.flatnonzero(np.abs(np.diff(path_points, axis=0)).sum(axis=1) > 4) + 1
            segments = np.split(path_points, jump_indices)
            for color, width_points in (WHITE, 6), (JUMP, 3.5):
                painter.draw_lines(segments, color, width_points / painter.points_per_unit)

    @cached_property
    def _is_maze(self) -> bool:
        """Whether walls are so dense that one arrow for many cells would be misleading."""
        return bool((self.cell_symbols == WALL).mean() > 0.1)

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        entries = [LegendEntry("start", WHITE, FOREGROUND)] * bool(len(self.start_states))
        entries += [
            LegendEntry(*TERRAIN[symbol]) for symbol in TERRAIN if symbol in self.spec.cells
        ]
        if self.spec.exit_rewards and self.is_world_only:
            entries.append(LegendEntry("exit", WHITE, colors.FAINT_FOREGROUND))
        if any(self.spec.wind):
            is_drawn = points_per_unit * SYMBOL_FONT_SIZE >= MIN_FONT_POINTS
            entries.append(LegendEntry("↑ wind, in cells per step" if is_drawn else "wind blows"))
        if self.spec.slip:
            entries.append(LegendEntry(f"{self.spec.slip:.0%} of steps slip sideways"))
        entries += [
            LegendEntry(apply_unicode_minus(label)) for label in format_marker_legend(self.spec)
        ]
        if (arrow_stride := _get_arrow_stride(points_per_unit)) > 1 and not self.is_world_only:
            entries.append(LegendEntry("likeliest route", JUMP))
            entries += [LegendEntry(f"arrows every {arrow_stride} cells")] * (not self._is_maze)
        is_floor = self.cell_symbols == FLOOR
        if not self.is_world_only and (is_floor & ~self.world.decision_state_mask).any():
            entries.append(LegendEntry("unreachable", colors.FLOOR, colors.FAINT_FOREGROUND))
        return entries


def _get_arrow_stride(points_per_unit: float) -> int:
    """Return the distance, in cells along each axis, between the cells that get arrows."""
    if points_per_unit >= MIN_ARROW_POINTS / 1.5:
        return 1
    return math.ceil(1.4 * MIN_ARROW_POINTS / points_per_unit)
