"""Rendering of grid worlds: floor, walls, cliffs, holes, wind and exits."""

from collections.abc import Sequence
from functools import cached_property

from snaketd.array_types import FloatArray
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.layers import PolicyLayer, ValueLayer
from snaketd.rendering.terminal.layout import CellLayout
from snaketd.rendering.terminal.palette import ACCENT, BOLD, ERROR, MUTED, PURPLE, WHITE
from snaketd.rendering.terminal.tile_renderer import TileLayout, TileRenderer
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import PlayKeyLabels, Point
from snaketd.rendering.terminal.worlds import (
    grid_effects,
    grid_markers,
    grid_q_wedges,
    grid_terrain,
)
from snaketd.rendering.terminal.worlds.game_pieces import draw_pawn
from snaketd.rendering.terminal.worlds.grid_edit_tools import GridEditTools
from snaketd.rendering.terminal.worlds.grid_effects import ROUTE_ARROWS
from snaketd.rendering.terminal.worlds.grid_q_wedges import ARROWS
from snaketd.rendering.terminal.worlds.grid_terrain import TerrainTile
from snaketd.worlds.grid import EXIT_ACTION, GridSpec
from snaketd.worlds.grid_map import CLIFF, FLOOR, GOAL, HOLE, START, WALL
from snaketd.worlds.spec import WorldTransition

VI_KEYS = {"up": "k", "right": "l", "down": "j", "left": "h"}
MAX_CELL_WIDTH = 26


class GridRenderer(TileRenderer):
    """The renderer for a grid world, which is played with the arrow keys."""

    spec_types = GridSpec
    spec: GridSpec
    key_labels = PlayKeyLabels(shortcut_label="arrows", shortcut_help="Walk; h j k l do too")
    has_action_selection = False
    has_trail = True
    has_cell_labels = False
    event_colors = {
        "fall": ERROR,
        "hole": ERROR,
        "goal": ACCENT | BOLD,
        "exit": ACCENT,
        "jump": PURPLE,
    }
    tie_legend = "▴▸ tied"

    @property
    def shape(self) -> tuple[int, int]:
        return self.spec.shape

    @cached_property
    def markers(self) -> dict[int, grid_markers.CellMarker]:
        return grid_markers.build_markers(self.spec)

    @cached_property
    def is_icy(self) -> bool:
        return grid_terrain.is_icy(self.spec)

    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> CellLayout:
        """Return a layout of roughly square cells if they can be at least 4 rows tall.

        Otherwise return the layout of `TileRenderer`.
        """
        row_count, column_count = self.shape
        cell_width = min(width // column_count, MAX_CELL_WIDTH)
        cell_height = min(height // row_count, (cell_width + 1) // 2)
        if cell_height < 4:
            return super().create_layout(width, height, focus_state, is_compact)
        return TileLayout(
            self, (min(cell_width, 2 * cell_height + 4), cell_height), (width, height), focus_state
        )

    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        """Return the canvas size for printing the whole grid, or None if it is too large.

        A grid with markers, such as exit rewards, gets wide cells with a second row for them.
        """
        size = super().compute_print_size(width, shows_values or bool(self.markers))
        return (size[0], 2 * size[1]) if size and self.markers else size

    def format_action_legend(self, is_compact: bool = False) -> str:
        return "" if is_compact else "   ".join(grid_markers.format_marker_legend(self.spec))

    def format_q_wedge_legend(self, world_map: WorldMap) -> str:
        size = world_map.cell_width, world_map.cell_height
        if not grid_q_wedges.can_fit_wedges(*size, world_map.canvas.display.has_color):
            return ""
        if grid_q_wedges.can_fit_all_q_values(*size):
            return "▸ best  = tied"
        return "▸ best, with its Q" if grid_q_wedges.can_fit_max_q(size[0]) else "▸ best"

    def create_edit_tools(self) -> GridEditTools:
        return GridEditTools()

    def get_keys_and_label(self, action: int, choice_index: int) -> tuple[tuple[str, ...], str]:
        name = self.world.action_names[action]
        if name == EXIT_ACTION:
            return (*VI_KEYS, *VI_KEYS.values()), "exit (any arrow)"
        return (name, VI_KEYS[name]), f"{ARROWS[name]} {name:5}"

    def draw_base_layer(self, world_map: WorldMap) -> None:
        grid_markers.draw_jump_lines(world_map, self.spec)  # first, so that text covers the lines
        super().draw_base_layer(world_map)

    def draw_game_state(self, world_map: WorldMap, moves: Sequence[WorldTransition]) -> None:
        if moves:
            grid_effects.draw_move_effects(world_map, self.spec, moves[-1])

    def interpolate_slide(
        self, world_map: WorldMap, move: WorldTransition, progress: float
    ) -> Point:
        """Return the token's position at `progress` (0 to 1) of its fall down a cliff cell.

        On a grid, a cliff fall is the only move whose next state is not the cell that it enters.
        """
        return grid_effects.interpolate_fall(
            world_map, self.world.get_landing_state(move), progress
        )

    def draw_token(
        self, world_map: WorldMap, point: Point, name: str, color: int, token_offset: int
    ) -> None:
        """Draw a player's token at `point`, as sinking in a hole or falling on a cliff cell.

        Elsewhere it is a pawn or, in small or special cells, a label with `name`.
        """
        canvas, x, y = world_map.canvas, int(point[0] - 1) // 2, point[1] / 4
        state = world_map.find_state_at(canvas.left + x, canvas.top + int(y))
        letter = None if state is None else self.spec.cells[state]
        if state is not None and letter == HOLE:
            grid_effects.draw_token_in_hole(world_map.get_cell(state), color)
        elif state is not None and letter == CLIFF:
            box = world_map.layout.get_box(state)
            grid_effects.draw_falling_token(
                world_map.get_cell(state), (y - box.y) / box.height, color
            )
        elif state is not None and letter in (FLOOR, START) and world_map.cell_height >= 4:
            if letter == START:  # erase "start", which is wider than the pawn
                world_map.get_cell(state).draw_text_centered(
                    world_map.cell_height // 2, " " * len("start")
                )
            # Cancel the shift by which `draw_pawn` keeps a single pawn off a square's number.
            draw_pawn(
                world_map, (point[0] - 2 * (not token_offset), point[1]), name, color, token_offset
            )
        else:
            super().draw_token(world_map, point, name, color, token_offset)

    def format_outcomes(self, state: int, action: int) -> list[Span]:
        current_label, spans = self.spec.format_state(state), super().format_outcomes(state, action)
        return [
            ("stay" if text == current_label else text, foreground) for text, foreground in spans
        ]

    def is_victory(self, move: WorldTransition) -> bool:
        is_good_exit = move.state in self.spec.exit_rewards and move.reward > 0
        return is_good_exit or self.spec.cells[move.next_state] == GOAL

    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        if layer.q is None or not self.format_q_wedge_legend(world_map):
            super().draw_values(world_map, layer)
        else:
            self._draw_q_wedges(world_map, layer, layer.q)
        self._draw_corner_markers(world_map)

    def _draw_q_wedges(self, world_map: WorldMap, layer: ValueLayer, q: FloatArray) -> None:
        for state, cell in self._iter_decision_cells(world_map):
            if layer.has_value[state] and state not in self.spec.exit_rewards:
                values = dict(zip(self.spec.actions, q[state].tolist(), strict=False))
                grid_q_wedges.draw_q_wedges(cell, values, layer.scale)
            elif layer.has_value[state]:
                grid_q_wedges.draw_exit_q_value(cell, q[state, -1], layer.scale)
            else:
                inner_area = cell.get_region(0, 0, cell.width - 1)
                inner_area.fill(super().get_cell_background(state))
                inner_area.draw_text_centered((cell.height - 1) // 2, "·", MUTED)

    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        super().draw_policy(world_map, layer)
        for state, cell in world_map.iter_cells() if world_map.cell_height == 1 else ():
            if state in self.spec.exit_rewards:  # show its reward instead of its only action
                cell.draw_text(0, 0, " " * cell.width)
                self.draw_non_decision_cell(state, cell)
        self._draw_corner_markers(world_map)

    def _draw_corner_markers(self, world_map: WorldMap) -> None:
        """Draw the markers over a value or policy layer, and wind arrows in multi-row cells."""
        if not self.markers and not any(self.spec.wind):
            return
        for state, cell in world_map.iter_cells():
            if not self.world.decision_state_mask[state]:
                continue
            if (wind := self._get_wind(state)) and cell.height > 1:
                arrow = "⇡" if wind > 0 else "⇣"
                cell.draw_text(cell.width - 1, 0, arrow, grid_terrain.WIND_ARROW_COLOR)
            is_single_row_exit = state in self.spec.exit_rewards and cell.height == 1
            if state in self.markers and not is_single_row_exit:
                grid_markers.draw_corner_marker(self.markers[state], cell)

    def draw_base_cell(self, state: int, cell: Canvas) -> None:
        letter, marker = self.spec.cells[state], self.markers.get(state)
        is_start = letter == START and not self.spec.has_uniform_start
        background = self.get_cell_background(state)
        if self.is_icy:
            ice_backgrounds = grid_terrain.get_ice_backgrounds(cell.display)
            background = ice_backgrounds[sum(self.get_position(state)) % 2]
        if letter in (FLOOR, START) and not is_start and not (marker and marker.background):
            draw_fn = grid_terrain.draw_ice if self.is_icy else grid_terrain.draw_floor
            variant = self._get_tile_variant(state)
            TerrainTile(draw_fn, background, variant, self._get_wind(state)).draw(cell)
            if marker:
                grid_markers.draw_marker(marker, cell)
        else:
            self._draw_special_cell(
                state, cell, background if letter == HOLE else self.get_cell_background(state)
            )
        if is_start:
            cell.draw_text_centered(
                cell.height // 2, "start" if cell.width >= 6 else "S", palette.SUCCESS | BOLD
            )

    def draw_non_decision_cell(self, state: int, cell: Canvas) -> None:
        self._draw_special_cell(state, cell, self.get_cell_background(state))

    def get_cell_background(self, state: int) -> int:
        if self._get_wind(state):
            return grid_terrain.WIND_BACKGROUNDS[sum(self.get_position(state)) % 2]
        return super().get_cell_background(state)

    def _get_wind(self, state: int) -> int:
        return self.spec.wind[state % self.shape[1]]

    def _get_tile_variant(self, state: int) -> int:
        row, column = self.get_position(state)
        return (column + row * row) % grid_terrain.VARIANT_COUNT

    def _draw_special_cell(self, state: int, cell: Canvas, background: int) -> None:
        """Draw the wall, cliff, hole or goal at `state`, or else fill `cell` with one color.

        Any marker other than a start marker is drawn on top.
        """
        letter, marker = self.spec.cells[state], self.markers.get(state)
        row, _ = self.get_position(state)
        variant = self._get_tile_variant(state)
        if letter == WALL:
            TerrainTile(grid_terrain.draw_wall, grid_terrain.WALL_COLOR, row % 2).draw(cell)
        elif letter == CLIFF:
            is_below_cliff = row > 0 and self.spec.cells[state - self.shape[1]] == CLIFF
            draw_fn = grid_terrain.draw_cliff_bottom if is_below_cliff else grid_terrain.draw_cliff
            TerrainTile(draw_fn, grid_terrain.CLIFF_BOTTOM_COLOR, variant).draw(cell)
        elif letter == HOLE:
            TerrainTile(grid_terrain.draw_hole, background, variant).draw(cell)
        elif letter == GOAL:
            TerrainTile(grid_terrain.draw_goal, palette.GOAL).draw(cell)
        else:
            cell.fill(marker.background if marker and marker.background else background)
        if marker and marker.name != START:
            if letter in (GOAL, HOLE) and cell.height < 2:  # the center is occupied
                grid_markers.draw_corner_marker(marker, cell)
            else:
                grid_markers.draw_marker(marker, cell)

    def draw_cell_label(self, state: int, cell: Canvas, foreground: int) -> None:
        """Draw nothing, because a cell's position identifies its state."""

    def format_actions(self, actions: list[int], cell: Canvas, is_on_route: bool) -> str:
        if actions == [len(self.spec.actions)]:
            return EXIT_ACTION if cell.width >= len(EXIT_ACTION) else "x"
        use_route_arrows = is_on_route and len(actions) == 1 and not cell.display.is_ascii
        arrows = ROUTE_ARROWS if use_route_arrows else ARROWS
        return "".join(arrows[self.spec.actions[action]] for action in actions)

    def get_action_color(self, action: int) -> int:
        return WHITE

    def draw_action_values(self, cell: Canvas, q: FloatArray, foreground: int) -> bool:
        """Draw nothing and return False. `draw_values` shows a grid's Q-values as wedges."""
        return False

    def draw_greedy_action(self, cell: Canvas, q: FloatArray, foreground: int) -> None:
        """Draw the greedy arrows above the value or, in a one-row cell, to its left."""
        greedy_mask = q == q.max()
        if greedy_mask[len(self.spec.actions) :].any():  # an exit
            return
        if cell.height > 1:
            arrows = self.format_chosen_actions(greedy_mask, cell, cell.width)
            cell.draw_text_centered(cell.height // 2 - 1, arrows, foreground)
        else:
            cell.draw_glyph(0, 0, self.format_chosen_actions(greedy_mask, cell, 1), foreground)
