"""Visual effects for falls, slips and collisions on a grid."""

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import ACCENT, BLACK, BOLD, ERROR, WHITE
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import Point
from snaketd.rendering.terminal.worlds.grid_markers import format_signed_reward
from snaketd.worlds.grid import DIRECTION_OFFSETS, SLIP_EVENT, GridSpec
from snaketd.worlds.grid_map import CLIFF
from snaketd.worlds.spec import WorldTransition

ROUTE_ARROWS = {"up": "↑", "right": "→", "down": "↓", "left": "←"}
COLLISION_EDGE_GLYPHS = {"up": "▀", "right": "▐", "down": "▄", "left": "▌"}
FALLING_TOKEN_FRAMES = ("\\o/", "\\o/", "~o~", "o", "·")  # shrinking with depth


def draw_move_effects(world_map: WorldMap, grid: GridSpec, move: WorldTransition) -> None:
    """Draw the marks of any cliff fall, wall collision or slip that occurred in `move`."""
    if move.state in grid.exit_rewards or move.state in grid.jumps:
        return
    landing, direction = world_map.world.get_landing_state(move), grid.get_actual_direction(move)
    cell = world_map.get_cell(move.state)
    if grid.cells[landing] == CLIFF:
        cliff_cell = world_map.get_cell(landing)
        cliff_cell.draw_text_centered(
            cliff_cell.height - 1, format_signed_reward(move.reward), BLACK | BOLD, ERROR
        )
    if landing == move.state and not grid.wind[grid.get_position(landing)[1]]:
        edge_glyph = "#" if cell.display.is_ascii else COLLISION_EDGE_GLYPHS[direction]
        _draw_along_edge(cell, direction, edge_glyph, ERROR)
        _draw_at_edge(cell, direction, "★", ACCENT | BOLD)
    if world_map.world.get_event(move) == SLIP_EVENT:
        if landing != move.state:
            _draw_skid_marks(cell, direction)
        intended_direction = grid.actions[move.action]
        arrow = "x" if cell.display.is_ascii else ROUTE_ARROWS[intended_direction]
        _draw_at_edge(cell, intended_direction, arrow, BLACK | BOLD, ERROR)


def _get_edge_midpoint(cell: Canvas, side: str) -> tuple[int, int]:

    dy, dx = DIRECTION_OFFSETS[side]
    columns, rows = (0, cell.width // 2, cell.width - 1), (0, cell.height // 2, cell.height - 1)
    return columns[dx + 1], rows[dy + 1]


def _draw_at_edge(
    cell: Canvas, side: str, glyph: str, foreground: int, background: int | None = None
) -> None:
    x, y = _get_edge_midpoint(cell, side)
    cell.draw_text(x, y, glyph, foreground, background)


def _draw_along_edge(cell: Canvas, side: str, glyph: str, foreground: int) -> None:
    x, y = _get_edge_midpoint(cell, side)
    if DIRECTION_OFFSETS[side][0]:
        cell.draw_text(0, y, glyph * cell.width, foreground)
    else:
        for row in range(cell.height):
            cell.draw_text(x, row, glyph, foreground)


def _draw_skid_marks(cell: Canvas, direction: str) -> None:
    """Draw two tracks from the center of `cell` to its edge in `direction`."""
    x, y = _get_edge_midpoint(cell, direction)
    center_x, center_y = cell.width // 2, cell.height // 2
    if DIRECTION_OFFSETS[direction][0]:
        for row in range(min(y, center_y), max(y, center_y) + 1):
            cell.draw_text(x - 1, row, "│ │", WHITE | BOLD)
    else:
        cell.draw_text(min(x, center_x), y, "═" * (abs(x - center_x) + 1), WHITE | BOLD)


def interpolate_fall(world_map: WorldMap, cliff_state: int, progress: float) -> Point:
    """Return the position at `progress` (0 to 1) of a token accelerating down a cliff cell."""
    (x, _), box = world_map.get_cell_center(cliff_state), world_map.layout.get_box(cliff_state)
    return x, 4 * box.y + (4 * box.height - 1) * min(progress, 1) ** 2


def draw_falling_token(cell: Canvas, depth_fraction: float, color: int) -> None:
    """Draw a falling token at `depth_fraction` of the height of `cell`."""
    sprite = FALLING_TOKEN_FRAMES[int(depth_fraction * len(FALLING_TOKEN_FRAMES))]
    cell.draw_text_centered(int(depth_fraction * cell.height), sprite, color | BOLD, BLACK)


def draw_token_in_hole(cell: Canvas, color: int) -> None:
    """Draw a half-submerged token, with a splash above it if there is space."""
    center_y = cell.height // 2
    if cell.height >= 4:
        cell.draw_text_centered(center_y - 1, "' : '", WHITE | BOLD)
    cell.draw_text_centered(
        center_y, "~\\o/~" if cell.width >= 9 else FALLING_TOKEN_FRAMES[0], color | BOLD
    )
