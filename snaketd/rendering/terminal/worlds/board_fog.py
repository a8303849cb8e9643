"""Fog of war for snakes-and-ladders boards."""

from dataclasses import replace
from functools import lru_cache

from snaketd.rendering.terminal.base_layer import draw_base_layer
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.fog_of_war import (
    FOG_BACKGROUND,
    FOG_TEXT_COLOR,
    FogOfWar,
    get_anonymous_world,
    get_fog_foreground,
)
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.worlds.board import BoardSpec


class BoardFog(FogOfWar):
    """Fog that hides a square until the player lands on it, and a snake or ladder until taken."""

    spec_type = BoardSpec

    @property
    def board(self) -> BoardSpec:
        assert isinstance(self.world.spec, BoardSpec)
        return self.world.spec

    def build_revealed_spec(self) -> BoardSpec:
        board = self.board
        traversed_jumps = {
            (self.world.get_landing_state(move), move.next_state) for move in self.moves
        }
        return replace(
            _clear_jumps_and_rewards(board),
            ladders=tuple(jump for jump in board.ladders if jump in traversed_jumps),
            snakes=tuple(jump for jump in board.snakes if jump in traversed_jumps),
        )

    def cover_unrevealed_cells(self, world_map: WorldMap) -> None:
        """Draw fog on the unrevealed squares, behind the revealed snakes and ladders."""
        canvas = world_map.canvas
        size = canvas.width, canvas.height
        empty_map = _render_empty_board(
            _clear_jumps_and_rewards(self.board), size, world_map.focus_state, canvas.display
        )
        for state, cell in world_map.iter_cells():
            # The goal square is always visible.
            if state not in self.revealed_states and state != self.board.squares:
                _draw_fog_around_jumps(cell, empty_map.get_cell(state))


def _clear_jumps_and_rewards(board: BoardSpec) -> BoardSpec:
    return replace(board, ladders=(), snakes=(), step_reward=-1.0, goal_reward=-1.0)


@lru_cache(maxsize=4)
def _render_empty_board(
    board: BoardSpec, size: tuple[int, int], focus_state: int, display: DisplayOptions
) -> WorldMap:
    world_map = WorldMap(Canvas(*size, display), get_anonymous_world(board), focus_state)
    draw_base_layer(world_map)
    return world_map


def _draw_fog_around_jumps(cell: Canvas, empty_cell: Canvas) -> None:
    """Draw fog where `cell` matches `empty_cell`, the same square on a board without jumps."""
    for y in range(min(cell.height, empty_cell.height)):
        chars, foregrounds, backgrounds = cell.get_row(cell.top + y)
        fog_foreground = get_fog_foreground(cell, y)
        empty_chars, _, empty_backgrounds = empty_cell.get_row(empty_cell.top + y)
        for x in range(min(cell.width, empty_cell.width)):
            column, empty_column = cell.left + x, empty_cell.left + x
            char, background = empty_chars[empty_column], empty_backgrounds[empty_column]
            if backgrounds[column] == background and chars[column] == char:
                chars[column], foregrounds[column] = (
                    (char, FOG_TEXT_COLOR)
                    if char.isdigit()
                    else (cell.apply_ascii_fallback("░"), fog_foreground)
                )
            if backgrounds[column] == background:
                backgrounds[column] = FOG_BACKGROUND
            if foregrounds[column] == background:
                foregrounds[column] = FOG_BACKGROUND
