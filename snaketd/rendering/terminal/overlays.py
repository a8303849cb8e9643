"""Drawing of values, policies, cursors and highlights over any world's map."""

import math
from collections.abc import Sequence

import numpy as np

from snaketd.array_types import BoolArray, FloatArray
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.layers import ColorScale, PolicyLayer, ValueLayer
from snaketd.rendering.terminal.palette import BOLD, REVERSE, WHITE, sample_colormap
from snaketd.rendering.terminal.world_map import WorldMap

__all__ = ["ColorScale", "draw_cursor", "draw_policy", "draw_update_highlights", "draw_values"]


def draw_values(
    world_map: WorldMap,
    values: FloatArray,
    has_value: BoolArray,
    scale: ColorScale,
    q: FloatArray | None = None,
    show_sign: bool = False,
) -> None:
    """Draw `values` as a heat map with numbers, in the states where `has_value` is True.

    With `q[state, action]`, large cells show Q-values too. `show_sign` adds "+" to positive values.
    """
    if q is not None and world_map.world.has_unavailable_actions:
        q = np.where(world_map.world.action_mask, q, -np.inf)
    world_map.renderer.draw_values(world_map, ValueLayer(values, has_value, scale, q, show_sign))
    world_map.draw_scroll_indicators()


def draw_policy(
    world_map: WorldMap,
    chosen_mask: BoolArray,
    optimal_mask: BoolArray | None = None,
    route_states: Sequence[int] = (),
    loop_states: Sequence[int] = (),
) -> None:
    """Draw the actions in `chosen_mask`, marking with "!" those not in `optimal_mask`.

    Both masks are indexed by [state, action]. A state with no chosen action is drawn as unvisited.
    """
    chosen_mask = chosen_mask & world_map.world.action_mask
    world_map.renderer.draw_policy(
        world_map, PolicyLayer(chosen_mask, optimal_mask, set(route_states), set(loop_states))
    )
    world_map.draw_scroll_indicators()


def draw_cursor(world_map: WorldMap, state: int) -> None:
    cell = world_map.get_cell(state)
    cell.set_style(palette.BLACK | BOLD if cell.display.has_color else WHITE | REVERSE, WHITE)


def draw_cursor_brackets(world_map: WorldMap, state: int) -> None:
    """Draw a bracket on each side of the cell of `state`, keeping the colors between them.

    The left bracket is in the column before the cell, and the right one is in its last column.
    """
    x, y, width, height = world_map.layout.get_box(state)
    left_bracket, right_bracket = ("[", "]") if world_map.canvas.display.is_ascii else ("▐", "▌")
    for row in range(y, y + height) if world_map.is_visible(state) else ():
        for column, bracket in (x - 1, left_bracket), (x + width - 1, right_bracket):
            world_map.canvas.draw_text(column, row, bracket, WHITE | BOLD, palette.BACKGROUND)


def draw_update_highlights(world_map: WorldMap, intensities: dict[int, float]) -> None:
    """Highlight updated states. `intensities` maps a state to its update's size, from 0 to 1."""
    for state, cell in world_map.iter_cells():
        intensity = intensities.get(state, 0.0)
        if intensity > 0.01 and world_map.world.decision_state_mask[state]:
            brightness = math.sqrt(intensity)
            cell.fill(sample_colormap(palette.HIGHLIGHT_COLORS[:3], brightness))
            if not cell.display.has_color:
                cell.draw_text(cell.width - 1, cell.height - 1, "░▒▓"[min(2, int(3 * brightness))])
