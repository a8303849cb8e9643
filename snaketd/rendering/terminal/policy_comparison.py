"""Side-by-side drawing of several policies on compact maps of one world."""

import math
from collections.abc import Mapping

from snaketd.array_types import BoolArray, FloatArray
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.overlays import draw_policy
from snaketd.rendering.terminal.palette import BOLD, TEXT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.solvers.policies import find_greedy_actions
from snaketd.worlds.world import World


def _count_columns(world: World, policy_count: int, width: int) -> int:
    return max(1, min(policy_count, width // (get_renderer(world).min_width + 2)))


def compute_comparison_height(world: World, policy_count: int, width: int) -> int:
    """Return the number of rows that `draw_policy_comparison` needs at `width`."""
    map_row_count = min(get_renderer(world).shape[0], 30)
    row_count = math.ceil(policy_count / _count_columns(world, policy_count, width))
    return row_count * (map_row_count + 1)


def draw_most_probable_actions(
    world_map: WorldMap, weights: FloatArray, optimal_mask: BoolArray
) -> None:
    """Draw the policy that takes the actions with the largest `weights[state, action]`.

    A state without a positive weight is drawn as unvisited. An action that is not in `optimal_mask`
    is marked with "!".
    """
    draw_policy(world_map, find_greedy_actions(weights) & (weights > 0), optimal_mask)


def draw_policy_comparison(
    canvas: Canvas, world: World, policies: Mapping[str, FloatArray], optimal_mask: BoolArray
) -> Canvas:
    """Draw a grid of titled maps, each with the most probable actions of one policy.

    `policies` maps a title to [state, action] weights. Policies that do not fit are omitted.
    Returns an unused region of the grid, or an empty canvas if there is none.
    """
    column_count = _count_columns(world, len(policies), canvas.width)
    map_row_count = get_renderer(world).shape[0]
    if len(policies) in (3, 4) and column_count > 2 and canvas.height > 2 * map_row_count + 2:
        column_count = 2
    max_row_count = canvas.height // (min(map_row_count, 9) + 1)
    row_count = max(1, min(math.ceil(len(policies) / column_count), max_row_count))
    width, height = canvas.width // column_count, canvas.height // row_count
    tiles = [
        canvas.get_region(x * width, y * height, width, height)
        for y in range(row_count)
        for x in range(column_count)
    ]
    for tile, (name, weights) in zip(tiles, policies.items(), strict=False):
        title_area, area = tile.split_at_row(1)
        title_area.draw_text_centered(0, title_area.truncate_text(name, width - 1), TEXT | BOLD)
        world_map = WorldMap(area.get_region(1, 0, width - 2), world, is_compact=True)
        draw_most_probable_actions(world_map, weights, optimal_mask)
    return tiles[-1] if len(tiles) > len(policies) else canvas.get_region(0, 0, 0, 0)
