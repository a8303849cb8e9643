"""The plotter of snakes-and-ladders boards."""

import math
from functools import cached_property

import numpy as np
from matplotlib.colors import to_rgba

from snaketd.array_types import BoolArray, FloatArray
from snaketd.rendering.figures import colors
from snaketd.rendering.figures.colors import FOREGROUND, MUTED_FOREGROUND, WHITE, ColorScale
from snaketd.rendering.figures.painter import CIRCLE, MIN_FONT_POINTS, AxesPainter, rotate_shape
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import LegendEntry
from snaketd.rendering.figures.worlds.cells import CellPlotter
from snaketd.rendering.terminal.worlds.board_renderer import BoardRenderer
from snaketd.worlds.board import BoardSpec

LADDER_COLOR, SNAKE_COLOR, SNAKE_SPOT_COLOR = "#a8651c", "#9c2f7f", "#f0c4e4"
TRANSLUCENT_ALPHA_HEX = "77"  # the opacity of snakes and ladders when text is drawn over them
MAX_NARROW_SQUARE_COUNT = 150  # a larger board gets more than the terminal's ten columns
MAX_JUMP_COUNT = 120  # more would hide the board
NUMBER_FONT_SIZE, DIE_FONT_SIZE, VALUE_FONT_SIZE = 0.2, 0.25, 0.3


class BoardPlotter(CellPlotter):
    """A plotter of a board's squares, in rows of alternating direction from the bottom up.

    Snakes and ladders are drawn over the squares.
    """

    renderer_class = BoardRenderer
    renderer: BoardRenderer
    spec: BoardSpec

    @cached_property
    def cell_width(self) -> float:
        return 1 if self.is_world_only or self.spec.squares > MAX_NARROW_SQUARE_COUNT else 1.2

    @cached_property
    def centers(self) -> FloatArray:
        square_count, (row_count, column_count) = self.spec.squares, self.renderer.shape
        if square_count > MAX_NARROW_SQUARE_COUNT:
            column_count = 10 * math.ceil(math.sqrt(square_count) / 10)
            row_count = math.ceil(square_count / column_count)
        row_from_bottom, row_offset = np.divmod(np.arange(square_count + 1) - 1, column_count)
        column = np.where(row_from_bottom % 2, column_count - 1 - row_offset, row_offset)
        column[0] = 0  # off the board, below square 1
        return np.column_stack(
            [(column + 0.5) * self.cell_width, row_count - row_from_bottom - 0.5]
        )

    @cached_property
    def visible_mask(self) -> BoolArray:
        return np.asarray(np.arange(self.world.n_states) >= min(1, self.spec.start))

    @cached_property
    def base_colors(self) -> FloatArray:
        base_colors = np.tile(to_rgba(colors.FLOOR), (self.world.n_states, 1))
        if self.is_world_only:
            base_colors[::2] = to_rgba(colors.ALTERNATE_FLOOR)
        base_colors[-1] = to_rgba(colors.GOAL)
        return base_colors

    def draw_base_layer(self, painter: AxesPainter) -> None:
        if len(self.spec.jumps) <= MAX_JUMP_COUNT:
            self._draw_jumps(painter)
        self.draw_start_outlines(painter)
        if painter.is_legible(NUMBER_FONT_SIZE):
            font_size = 0.25 if self.is_world_only else NUMBER_FONT_SIZE
            for square in np.flatnonzero(self.visible_mask):
                position = self.centers[square] - (self.cell_width / 2 - 0.08, 0.3)
                painter.draw_text(position, str(square), font_size, max_width=0.5, align="left")
        if painter.is_legible(VALUE_FONT_SIZE):
            painter.draw_text(self.centers[-1] + (0, 0.1), "goal", VALUE_FONT_SIZE, bold=True)

    def _draw_jumps(self, painter: AxesPainter) -> None:
        """Draw the ladders and snakes: thicker on a large board, and translucent under text."""
        has_labels = not self.is_world_only and painter.is_legible(DIE_FONT_SIZE)
        alpha_hex = TRANSLUCENT_ALPHA_HEX if has_labels else ""
        scale = max(1, 22 / painter.points_per_unit)
        painter, centers = painter.with_transform((0, 0), scale), self.centers / scale
        _draw_ladders(painter, [centers[list(jump)] for jump in self.spec.ladders], alpha_hex)
        _draw_snakes(painter, [centers[list(jump)] for jump in self.spec.snakes], alpha_hex)

    def draw_values(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        if painter.is_legible(DIE_FONT_SIZE):
            self.draw_value_labels(
                painter, map_data, color_scale, VALUE_FONT_SIZE, 0.8 * self.cell_width, 0.2
            )

    def draw_policy(self, painter: AxesPainter, map_data: MapData) -> None:
        if painter.is_legible(DIE_FONT_SIZE):
            self.draw_action_labels(
                painter, map_data, DIE_FONT_SIZE, (0.22, -0.24), self.cell_width / 2
            )
        else:
            self.draw_action_dots(painter, map_data)

    def format_actions(self, actions: list[int]) -> str:
        side_counts = [str(self.spec.dice[action]) for action in actions]
        return "any" if len(actions) == self.world.n_actions > 2 else "d" + "=".join(side_counts)

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        entries = [LegendEntry("start", WHITE, FOREGROUND)]
        if len(self.spec.jumps) > MAX_JUMP_COUNT:
            entries.append(LegendEntry(f"{len(self.spec.jumps):,} jumps are not drawn"))
        else:
            entries += [LegendEntry("ladder", LADDER_COLOR)] * bool(self.spec.ladders)
            entries += [LegendEntry("snake", SNAKE_COLOR)] * bool(self.spec.snakes)
        if self.is_world_only or self.world.n_actions == 1:
            return entries
        if points_per_unit * DIE_FONT_SIZE < MIN_FONT_POINTS:
            return [
                *entries,
                LegendEntry("goal", colors.GOAL),
                *self.get_dot_legend_entries(points_per_unit),
            ]
        return [
            *entries,
            LegendEntry(f"{self.format_actions([0])}: roll the die with that many sides"),
        ]


def _draw_ladders(painter: AxesPainter, ladders: list[FloatArray], alpha_hex: str) -> None:
    """Draw a ladder for each (bottom, top) pair of points."""
    rails, rungs = [], []
    for bottom, top in ladders:
        length = math.dist(bottom, top)
        rail_offset = rotate_shape(np.array([0, 0.11]), top - bottom)
        rails += [
            [bottom + rail_offset, top + rail_offset],
            [bottom - rail_offset, top - rail_offset],
        ]
        rung_centers = np.linspace(bottom, top, 2 * round(length / 0.27) + 1)[1::2]
        rungs += [
            [center + 0.6 * rail_offset, center - 0.6 * rail_offset] for center in rung_centers
        ]
    painter.draw_lines(rails + rungs, LADDER_COLOR + alpha_hex, 0.045)


def _draw_snakes(painter: AxesPainter, snakes: list[FloatArray], alpha_hex: str) -> None:
    """Draw a sinusoidal snake for each (head, tail) pair of points."""
    bodies, spots, eyes = [], [], []
    for head, tail in snakes:
        length = math.dist(head, tail)
        distances = np.linspace(0, length, min(600, int(40 * length) + 20))
        fractions, wave_count = distances / length, max(1, round(length / 1.7))
        lateral_offsets = (
            0.17 * np.sin(2 * np.pi * wave_count * fractions) * np.minimum(1, distances / 0.6)
        )
        head_radii = 0.14 * np.sqrt(np.clip(1 - ((distances - 0.17) / 0.17) ** 2, 0, 1))
        body_radii = np.maximum(head_radii, 0.08 * (1 - fractions**3) * (distances > 0.17))
        sides = [
            np.column_stack([distances, lateral_offsets + sign * body_radii]) for sign in (1, -1)
        ]
        outline = np.concatenate([sides[0], sides[1][::-1]])
        bodies.append(head + rotate_shape(outline, tail - head))
        center_line = np.column_stack([distances, lateral_offsets])
        spot_centers = center_line[(distances > 0.45) & (fractions < 0.85)][::9]
        spots += list(head + rotate_shape(spot_centers, tail - head))
        eyes += list(head + rotate_shape(np.array([(0.14, 0.08), (0.14, -0.05)]), tail - head))
    for body in bodies:
        painter.draw_polygons([body], SNAKE_COLOR + alpha_hex)
    painter.draw_shapes(CIRCLE * 0.028, spots, SNAKE_SPOT_COLOR + alpha_hex)
    painter.draw_shapes(CIRCLE * 0.035, eyes, MUTED_FOREGROUND, WHITE, 0.025)
