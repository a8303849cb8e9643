"""Markers for a grid's exits, custom tiles, jumps, starts and scheduled changes."""

from collections.abc import Iterator
from typing import NamedTuple

from snaketd.formatting import format_to_width
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.layers import OUTLIER_COLOR
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BOLD,
    ERROR,
    PURPLE,
    SUCCESS,
    get_contrast_color,
)
from snaketd.rendering.terminal.pixels import QUADRANT_CHARS
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.worlds.grid import EXIT_ACTION, GridSpec
from snaketd.worlds.grid_map import START

SCHEDULED_CHANGE_GLYPH = "◆"
JUMP_FOREGROUNDS, JUMP_BACKGROUNDS = (117, 213, 86, 222), (24, 53, 23, 58)
OVERWRITABLE_CHARS = QUADRANT_CHARS + "▁_"  # characters that a marker may cover
VALUE_BACKGROUNDS = (*palette.SEQUENTIAL_COLORMAP, *palette.DIVERGING_COLORMAP, OUTLIER_COLOR)
MAX_JUMP_LINE_COUNT = 8  # with more jumps, the lines would be unreadable


class CellMarker(NamedTuple):
    """The text and colors that mark a grid's exit, custom tile, jump, start or changing cell."""

    name: str  # "A", "A'", "+1"
    reward: str = ""
    effect: str = ""  # "exit", "ends", "→A'"
    foreground: int = PURPLE
    background: int | None = None

    def get_title_candidates(self) -> list[str]:
        """Return the marker's possible titles, longest first: with the reward, then without it."""
        return [f"{self.name} {self.reward}".strip(), self.name + self.reward, self.name]


def format_signed_reward(reward: float | None) -> str:
    if reward is None:
        return ""
    text = f"{reward:g}"
    return "+" * (reward > 0) + (text if len(text) <= 5 else format_to_width(reward, 5))


def build_markers(grid: GridSpec) -> dict[int, CellMarker]:
    """Return the markers by state, merging markers that share a cell.

    Exits, custom tiles, jump targets, cells with a scheduled change, and starts (if there are
    several) have markers.
    """
    markers: dict[int, CellMarker] = {}
    for state, name, foreground, background in _iter_position_markers(grid):
        if state in markers:
            markers[state] = markers[state]._replace(name=f"{markers[state].name}{name}")
        else:
            markers[state] = CellMarker(name, foreground=foreground, background=background)
    for state, marker in _iter_exit_and_tile_markers(grid):
        if state in markers:
            marker = marker._replace(reward=f"{marker.reward} {markers[state].name}".strip())
        markers[state] = marker
    return markers


def _iter_exit_and_tile_markers(grid: GridSpec) -> Iterator[tuple[int, CellMarker]]:
    for state, cell in enumerate(grid.cells):
        if state in grid.exit_rewards:
            reward = grid.exit_rewards[state]
            colors = _get_reward_colors(is_good=reward >= 0)
            yield state, CellMarker(format_signed_reward(reward), "", EXIT_ACTION, *colors)
        elif tile := grid.tiles.get(cell):
            if tile.to:
                effect, colors = f"→{cell}'", _get_jump_colors(grid, cell)
            else:
                is_good = tile.reward is None or tile.reward >= grid.step_reward
                effect, colors = "ends" * tile.ends, _get_reward_colors(is_good)
            yield state, CellMarker(cell, format_signed_reward(tile.reward), effect, *colors)


def _iter_position_markers(grid: GridSpec) -> Iterator[tuple[int, str, int, int | None]]:
    """Yield (state, name, foreground, background) for jump targets, starts and changing cells.

    Starts are marked only if there are several and the start state is not uniform over the grid.
    """
    target_by_letter = {grid.cells[source]: target for source, target in grid.jumps.items()}
    for letter, target in target_by_letter.items():
        yield target, f"{letter}'", *_get_jump_colors(grid, letter)
    if len(grid.start_states) > 1 and not grid.has_uniform_start:
        for state in grid.start_states:
            yield state, START, SUCCESS, None
    for state in grid.changing_states:
        yield state, SCHEDULED_CHANGE_GLYPH, PURPLE, None


def _get_reward_colors(is_good: bool) -> tuple[int, int]:
    return (ACCENT, palette.GOAL) if is_good else (ERROR, palette.CLIFF)


def _get_jump_colors(grid: GridSpec, letter: str) -> tuple[int, int]:
    color_index = list(grid.tiles).index(letter) % len(JUMP_FOREGROUNDS)
    return JUMP_FOREGROUNDS[color_index], JUMP_BACKGROUNDS[color_index]


def format_marker_legend(grid: GridSpec) -> list[str]:
    """Return a legend entry for each custom tile in use, and one for scheduled changes."""
    entries = []
    for letter, tile in grid.tiles.items():
        if letter in grid.cells:
            labels = f"{letter}→{letter}'" if tile.to else letter, format_signed_reward(tile.reward)
            entries.append(" ".join(filter(None, (*labels, "ends" * tile.ends))))
    if grid.changing_states:
        suffix = " and later" * (len(grid.scheduled_maps) > 1)
        entries.append(
            f"{SCHEDULED_CHANGE_GLYPH} changes at step {grid.scheduled_maps[0][0]:,}{suffix}"
        )
    return entries


def draw_marker(marker: CellMarker, cell: Canvas) -> None:
    """Draw the title of `marker` above the middle row of `cell`, and its effect in that row.

    A one-row cell shows only the title. An effect that is wider than `cell` is omitted.
    """
    center_y = cell.height // 2
    title = next(
        (candidate for candidate in marker.get_title_candidates() if len(candidate) <= cell.width),
        marker.name,
    )
    cell.draw_text_centered(
        max(0, center_y - 1), cell.truncate_text(title, cell.width), marker.foreground | BOLD
    )
    if center_y and marker.effect and cell.measure_text(marker.effect) <= cell.width:
        cell.draw_text_centered(center_y, marker.effect, marker.foreground)


def draw_corner_marker(marker: CellMarker, cell: Canvas) -> None:
    """Draw the longest title of `marker` that fits in a left corner of `cell`, if any does.

    The top corner is tried first, and text that is already in `cell` is never covered.
    """
    for y in sorted({0, cell.height - 1}) if cell.width and cell.height else ():
        chars, _, backgrounds = cell.get_row(cell.top + y)
        row, background = "".join(chars[cell.left : cell.left + cell.width]), backgrounds[cell.left]
        available_width = len(row) - len(row.lstrip(OVERWRITABLE_CHARS))
        foreground = (
            get_contrast_color(background)
            if background in VALUE_BACKGROUNDS
            else marker.foreground | BOLD
        )
        for title in marker.get_title_candidates():
            needs_gap = available_width < cell.width and (title[-1].isdigit() or len(title) > 2)
            if len(title) + needs_gap <= available_width:
                cell.draw_text(0, y, title, foreground, background)
                return


def draw_jump_lines(world_map: WorldMap, grid: GridSpec) -> None:
    """Draw a dotted line from each jump (a tile that teleports the agent) to its target.

    Nothing is drawn if the cells are small or there are more than `MAX_JUMP_LINE_COUNT` jumps.
    """
    if (
        world_map.cell_width < 7
        or world_map.cell_height < 2
        or len(grid.jumps) > MAX_JUMP_LINE_COUNT
    ):
        return
    canvas = world_map.canvas
    for source, target in grid.jumps.items():
        foreground, _ = _get_jump_colors(grid, grid.cells[source])
        (x, y), (end_x, end_y) = (_get_anchor_point(world_map, state) for state in (source, target))
        for column in range(max(0, min(x, end_x)), min(canvas.width, max(x, end_x))):
            canvas.draw_glyph(column, end_y, "┄", foreground)
        for row in range(max(0, min(y, end_y) + 1), min(canvas.height, max(y, end_y))):
            canvas.draw_glyph(x, row, "┊", foreground)
        if source != target and world_map.is_visible(target):
            vertical_arrow, horizontal_arrow = "▾" if end_y > y else "▴", "▸" if end_x > x else "◂"
            canvas.draw_text(
                end_x, end_y, vertical_arrow if end_x == x else horizontal_arrow, foreground
            )


def _get_anchor_point(world_map: WorldMap, state: int) -> tuple[int, int]:
    """Return the (column, row) where a jump's line meets the cell of `state`, left of its title."""
    x, y, _, height = world_map.layout.get_box(state)
    return x + (world_map.cell_width > 8), y + max(0, height // 2 - 1)
