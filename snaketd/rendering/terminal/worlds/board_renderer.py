"""Rendering of snakes-and-ladders boards, with a color band for each die's Q-value."""

import math
from collections.abc import Sequence
from functools import cached_property

from snaketd.array_types import FloatArray
from snaketd.formatting import format_to_width
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.cell_renderer import get_q_foregrounds
from snaketd.rendering.terminal.layers import ColorScale, PolicyLayer, ValueLayer
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BLACK,
    BOLD,
    DIM,
    MUTED,
    UNDERLINE,
    WHITE,
    get_contrast_color,
)
from snaketd.rendering.terminal.tile_renderer import TileRenderer
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import PlayKeyLabels, Point, get_token_foreground
from snaketd.rendering.terminal.worlds.board_edit_tools import BoardEditTools
from snaketd.rendering.terminal.worlds.board_snakes_and_ladders import (
    DIMMED_JUMP_COLOR,
    count_snake_heads,
    create_jump_shape,
    draw_dimmed_snakes_and_ladders,
    draw_snakes_and_ladders,
    format_jump_label,
    select_non_overlapping_jumps,
)
from snaketd.rendering.terminal.worlds.game_pieces import draw_pawn, draw_trophy, erase_trophy
from snaketd.worlds.board import BoardSpec
from snaketd.worlds.spec import WorldTransition

HOP_HEIGHT_DOTS = 4


def get_square_number_color(foreground: int) -> int:
    """Return a muted `foreground`, so that a square's number stands out less than its value."""
    return {WHITE: 250, BLACK: 238}.get(foreground, foreground)


def has_row_per_die(cell: Canvas, die_count: int) -> bool:
    """Return whether `cell` has a row for each die below the square's number."""
    return cell.height > die_count and cell.width >= 5


def draw_die_q_values(cell: Canvas, q: FloatArray, scale: ColorScale, names: Sequence[str]) -> None:
    """Draw each die's Q-value as a color band in one square.

    If `has_row_per_die`, each band is a row that shows its value. Otherwise the bands divide the
    top row, and are omitted in a one-row cell or one with fewer columns than dice. The caller draws
    the square's number first and, unless `has_row_per_die`, the maximum Q-value.
    """
    if has_row_per_die(cell, len(q)):
        _draw_q_rows(cell, q, scale, names)
    elif cell.width >= len(q) and cell.height > 1:
        _draw_q_columns(cell.get_region(0, 0, None, 1), q, scale)


def _draw_q_rows(cell: Canvas, q: FloatArray, scale: ColorScale, names: Sequence[str]) -> None:
    """Draw one horizontal band per die, with its Q-value and, if it fits, its name."""
    first_y, name_width = (cell.height - len(q) + 1) // 2, max(map(len, names)) + 1
    shows_names = cell.width >= name_width + 5
    for die_index, value in enumerate(q.tolist()):
        background, y = scale.get_color(value), first_y + die_index
        top = y if die_index else 0
        band_height = None if die_index == len(q) - 1 else y + 1 - top
        _recolor_band(cell.get_region(0, top, None, band_height), background)
        foreground = get_contrast_color(background)
        available_width = min(6, cell.width - 1 - shows_names * name_width)
        x = (cell.width - available_width - shows_names * name_width + 1) // 2
        if shows_names:
            x = cell.draw_text(x, y, names[die_index].ljust(name_width), foreground)
        value_foreground = get_q_foregrounds(q, foreground)[die_index]
        cell.draw_text(x, y, format_to_width(value, available_width), value_foreground)


def _draw_q_columns(cell: Canvas, q: FloatArray, scale: ColorScale) -> None:
    """Draw one color band per die, left to right.

    With exactly two dice, an arrow points to the band with the higher Q-value.
    """
    for die_index, value in enumerate(q.tolist()):
        left, right = (edge * cell.width // len(q) for edge in (die_index, die_index + 1))
        _recolor_band(cell.get_region(left, 0, right - left), scale.get_color(value))
    if len(q) == 2 and q[0] != q[1]:
        foreground = get_square_number_color(get_contrast_color(scale.get_color(q[1])))
        cell.draw_glyph(cell.width - 2, 0, "◂" if q[0] > q[1] else "▸", foreground)


def _recolor_band(band: Canvas, background: int) -> None:
    band.set_style(get_square_number_color(get_contrast_color(background)), background)


class BoardRenderer(TileRenderer):
    """The renderer for a board, whose numbered squares run upward in serpentine order."""

    spec_types = BoardSpec
    spec: BoardSpec
    key_labels = PlayKeyLabels(
        confirm_label="Roll",
        confirm_help="Roll the selected die",
        select_label="Die",
        select_help="Select another die, to see where it can land",
        shortcut_help="Roll the die with that number",
        choices_heading="Where each die can land",
    )
    has_die = has_hop_animation = can_stretch_rows = True
    event_colors = {"goal": ACCENT | BOLD}
    tie_legend = "3=6 tied"

    @cached_property
    def shape(self) -> tuple[int, int]:
        square_count = self.spec.squares
        column_count = 10 if square_count >= 50 else math.ceil(math.sqrt(square_count))
        return math.ceil(square_count / column_count), column_count

    def get_position(self, state: int) -> tuple[int, int]:
        """Return the row and column. Square 1 is bottom left; square 0 is below the board."""
        row_count, column_count = self.shape
        if state == 0:
            return row_count, 0
        row_from_bottom, index_in_row = divmod(state - 1, column_count)
        return (
            row_count - 1 - row_from_bottom,
            column_count - 1 - index_in_row if row_from_bottom % 2 else index_in_row,
        )

    def get_min_cell_width(self, with_label: bool) -> int:
        return max(4, len(str(self.spec.squares - 1)) + 1) if with_label else 3

    def draw_game_state(self, world_map: WorldMap, moves: Sequence[WorldTransition]) -> None:
        """Draw the snakes and ladders, highlighting those one roll from the current square.

        The one taken in the last of `moves` is highlighted too. Without moves, a game also
        highlights those one roll from the start, and a preview or the editor highlights the one on
        the current square and a non-overlapping selection.
        """
        current_square = moves[-1].next_state if moves else world_map.focus_state
        highlighted_squares = self._find_reachable_squares(current_square)
        if moves:
            highlighted_squares.add(self.world.get_landing_state(moves[-1]))
        elif world_map.has_action_panel:
            highlighted_squares |= self._find_reachable_squares(self.world.start_state)
        else:  # a preview or the editor
            highlighted_squares.add(current_square)
            highlighted_squares |= select_non_overlapping_jumps(world_map, self.spec)
        draw_snakes_and_ladders(world_map, self.spec, highlighted_squares)

    def _find_reachable_squares(self, state: int) -> set[int]:
        """Return the squares on which one roll of any die can land from `state`."""
        rolls = (
            move
            for die in self.get_available_actions(state)
            for move in self.world.get_transitions(state, die)
        )
        return set(map(self.world.get_landing_state, rolls))

    def draw_base_cell(self, state: int, cell: Canvas) -> None:
        self._draw_square(state, cell)
        if state not in self.spec.jumps:
            cell.draw_text(0, 0, str(state), ACCENT | BOLD if state == self.spec.squares else MUTED)
            return
        label, foreground = format_jump_label(self.spec, state)
        cell.draw_text(0, 0, str(state), foreground | BOLD)
        label = label if cell.height > 1 else f"{state}{label[0]}"
        cell.draw_text(0, cell.height - 1, label, foreground | BOLD)

    def _draw_square(self, state: int, cell: Canvas) -> None:
        is_last = state == self.spec.squares
        # With 16 colors, the only dark gray is too bright for a checkerboard.
        background = (
            palette.CELL_BACKGROUND if cell.display.is_ansi16 else self.get_cell_background(state)
        )
        cell.fill(palette.GOAL if is_last and not cell.display.is_ansi16 else background)
        if is_last:
            draw_trophy(cell)

    def highlight_landing_cell(self, state: int, cell: Canvas) -> None:
        """Highlight a square on which the selected die can land.

        With 256 colors, the background changes, except under a highlighted snake or ladder. On
        other displays, only the square's number is highlighted.
        """
        if cell.display.is_ansi16 or not cell.display.has_color:
            foreground = WHITE | BOLD | (0 if cell.display.has_color else UNDERLINE)
            cell.draw_text(0, 0, str(state), foreground, palette.LANDING)
            return
        for y in range(cell.top, cell.top + cell.height):
            chars, foregrounds, backgrounds = cell.get_row(y)
            for x in range(cell.left, cell.left + cell.width):
                if backgrounds[x] in (self.get_cell_background(state), palette.GOAL):
                    backgrounds[x] = palette.LANDING
                if foregrounds[x] == DIMMED_JUMP_COLOR:
                    chars[x] = " "
        cell.draw_text(0, 0, str(state), WHITE | BOLD)

    def draw_token(
        self, world_map: WorldMap, point: Point, name: str, color: int, token_offset: int
    ) -> None:
        if point == world_map.get_cell_center(self.spec.squares):
            erase_trophy(world_map.get_cell(self.spec.squares))
        if point == world_map.get_cell_center(0) and world_map.cell_height > 1:
            _draw_off_board_token(world_map.get_cell(1), name, color, token_offset)
            return
        is_off_board = point[1] >= 4 * world_map.canvas.height
        if is_off_board or world_map.cell_height < 2 or world_map.cell_width < 5:
            super().draw_token(world_map, point, name, color, token_offset)
        else:
            draw_pawn(world_map, point, name, color, token_offset)

    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        super().draw_values(world_map, layer)
        if layer.q is not None and len(self.spec.dice) > 1:
            for state, cell in world_map.iter_cells():
                if layer.has_value[state] and self.world.decision_state_mask[state]:
                    draw_die_q_values(cell, layer.q[state], layer.scale, self.action_symbols)
        draw_dimmed_snakes_and_ladders(world_map, self.spec)

    def draw_action_values(self, cell: Canvas, q: FloatArray, foreground: int) -> bool:
        """Return whether `cell` has a row for each of several dice, without drawing anything.

        `draw_values` draws the Q-values afterward, as color bands.
        """
        return len(q) > 1 and has_row_per_die(cell, len(q))

    def format_q_band_legend(self, world_map: WorldMap) -> str:
        dice, cell = self.action_symbols, world_map.get_cell(world_map.focus_state)
        if len(dice) < 2 or world_map.cell_height < 2 or has_row_per_die(cell, len(dice)):
            return ""
        return (
            f"Better die: ◂ {dice[0]}  ▸ {dice[1]}"
            if len(dice) == 2
            else "Top row: each die's colour"
        )

    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        super().draw_policy(world_map, layer)
        draw_dimmed_snakes_and_ladders(world_map, self.spec)

    def draw_cell_label(self, state: int, cell: Canvas, foreground: int) -> None:
        """Draw the square's number, unless `cell` has only one row.

        On a decision state where a snake or ladder starts, add an arrow and, if it fits, the target
        square.
        """
        if cell.height < 2:
            return
        x = cell.draw_text(0, 0, str(state), foreground := get_square_number_color(foreground))
        if state in self.spec.jumps and self.world.decision_state_mask[state]:
            label, _ = format_jump_label(self.spec, state)
            cell.draw_text(x, 0, label if x + len(label) < cell.width - 1 else label[0], foreground)

    def draw_non_decision_cell(self, state: int, cell: Canvas) -> None:
        self._draw_square(state, cell)
        if state in self.spec.jumps:
            label, foreground = format_jump_label(self.spec, state)
            cell.draw_text_centered(
                cell.height // 2, label if cell.width > 3 else label[0], foreground
            )
        self.draw_cell_label(state, cell, ACCENT if state == self.spec.squares else DIM)

    def format_actions(self, actions: list[int], cell: Canvas, is_on_route: bool) -> str:
        sides = "=".join(str(self.spec.dice[action]) for action in actions)
        # The narrowest cells omit the "d", so that adjacent labels do not run together.
        return f"d{sides}" if len(actions) == 1 and cell.width > 3 else sides

    def format_action_legend(self, is_compact: bool = False) -> str:
        return "A number is a die." if is_compact else ""

    def create_edit_tools(self) -> BoardEditTools:
        return BoardEditTools()

    @property
    def objective_text(self) -> str:
        return f"Reach {self.spec.squares} in as few moves as you can."

    @property
    def linear_goal_state(self) -> int:
        return self.spec.squares

    def get_die_roll(self, move: WorldTransition) -> tuple[int, int]:
        return move.outcome_index + 1, self.spec.dice[move.action]

    def get_token_path(self, move: WorldTransition) -> list[int]:
        return [move.state, *self.spec.get_path(move, self.world.get_landing_state(move))]

    def interpolate_hop(self, world_map: WorldMap, start: int, end: int, progress: float) -> Point:
        (x, y), (end_x, end_y) = world_map.get_cell_center(start), world_map.get_cell_center(end)
        if world_map.cell_height < 3:  # an arc would leave the row
            return x, y
        arc_height = HOP_HEIGHT_DOTS * math.sin(math.pi * progress)
        return x + (end_x - x) * progress, y + (end_y - y) * progress - arc_height

    def interpolate_slide(
        self, world_map: WorldMap, move: WorldTransition, progress: float
    ) -> Point:
        """Return the token's position at `progress` (0 to 1) along the snake or ladder of `move`.

        The token has constant speed on a ladder and accelerates on a snake.
        """
        landing = self.world.get_landing_state(move)
        jump = create_jump_shape(world_map, self.spec, landing)
        x, y = world_map.get_cell_center(landing)
        point_x, point_y = jump.get_point_at(progress if jump.is_ladder else progress**1.6)
        return x + 2 * (point_x - jump.start[0]), y + 2 * (point_y - jump.start[1])

    def is_victory(self, move: WorldTransition) -> bool:
        return move.next_state == self.spec.squares

    def get_move_color(self, move: WorldTransition) -> int:
        """Return the color of the snake or ladder taken, or else the event's color."""
        landing = self.world.get_landing_state(move)
        if landing == move.next_state:
            return super().get_move_color(move)
        return format_jump_label(self.spec, landing)[1]

    def format_headline(self, move: WorldTransition) -> str:
        landing = self.world.get_landing_state(move)
        if move.next_state > landing and count_snake_heads(self.spec, landing):
            return "Up a two-way snake!"
        return super().format_headline(move)


def _draw_off_board_token(first_cell: Canvas, name: str, color: int, token_offset: int) -> None:
    """Draw a token that is on square 0, off the board, in the top right corner of square 1."""
    text = name[0] if token_offset or first_cell.width <= len(name) else name
    x = first_cell.width - len(text) - (token_offset < 0)
    first_cell.draw_text(x, 0, text, get_token_foreground(first_cell), color)
