"""Maps and charts as plain text of a fixed width, for output that has no terminal."""

import textwrap

from snaketd.array_types import BoolArray, FloatArray
from snaketd.chart import Chart
from snaketd.rendering.terminal import base_layer, charts, overlays
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.palette import PLAYER
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.worlds.world import World

WIDTH, HEIGHT, CHART_HEIGHT = 80, 22, 15
MONOCHROME_DISPLAY = DisplayOptions(has_color=False)


def format_world_map(world: World, state: int | None = None) -> str:
    """Return a text map of `world`, with a player's token at `state` unless `state` is None.

    A large world is cropped around `state`, or else around the start state.
    """
    canvas = Canvas(WIDTH, HEIGHT, MONOCHROME_DISPLAY)
    world_map = WorldMap(canvas, world, state)
    base_layer.draw_base_layer(world_map)
    if state is not None:
        base_layer.draw_token(world_map, world_map.get_cell_center(state), "@", PLAYER)
    return textwrap.dedent(_to_trimmed_text(canvas))


def format_value_map(world: World, values: FloatArray) -> str:
    """Return a map of `values`, or "" if the whole world does not fit."""
    if not (size := get_renderer(world).compute_print_size(WIDTH, shows_values=True)):
        return ""
    canvas = Canvas(*size, MONOCHROME_DISPLAY)
    scale = overlays.ColorScale(values[world.decision_state_mask])
    overlays.draw_values(
        WorldMap(canvas, world, is_compact=True), values, world.decision_state_mask, scale
    )
    return _to_trimmed_text(canvas)


def format_policy_map(world: World, chosen_mask: BoolArray) -> str:
    """Return a map of the chosen actions and its legend, or "" if the world does not fit."""
    renderer = get_renderer(world)
    if not (size := renderer.compute_print_size(WIDTH, shows_values=True)):
        return ""
    canvas = Canvas(*size, MONOCHROME_DISPLAY)
    overlays.draw_policy(
        WorldMap(canvas, world, is_compact=True), chosen_mask & world.decision_state_mask[:, None]
    )
    return f"{_to_trimmed_text(canvas)}\n{renderer.format_action_legend()}".rstrip()


def format_chart(chart: Chart) -> str:
    canvas = Canvas(WIDTH, CHART_HEIGHT, MONOCHROME_DISPLAY)
    charts.draw_chart(canvas, chart)
    return _to_trimmed_text(canvas)


def _to_trimmed_text(canvas: Canvas) -> str:
    return canvas.to_plain_text().strip("\n")
