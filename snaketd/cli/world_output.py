"""Output of a world's values and policy, as text maps or as JSON."""

from typing import Any

import numpy as np

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.cli.output import Printer
from snaketd.formatting import format_number
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.overlays import ColorScale, draw_policy, draw_values
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.solvers.policy_evaluation import FiniteHorizonValues
from snaketd.worlds.world import World


def to_state_list(world: World, array: FloatArray | IntArray) -> list[Any]:
    """Return `array` as a list by state, with None for states in which no action is taken."""
    return [
        value if is_decision_state else None
        for value, is_decision_state in zip(
            array.tolist(), world.decision_state_mask.tolist(), strict=True
        )
    ]


def build_time_limit_json_data(time_limit_values: FiniteHorizonValues | None) -> dict[str, Any]:
    if time_limit_values is None:
        return {}
    return {
        "within_limit": {
            "steps": time_limit_values.steps,
            "optimal_value": time_limit_values.optimal_value,
            "policy_value": time_limit_values.policy_value,
        }
    }


def format_time_limit_values(world: World, time_limit_values: FiniteHorizonValues) -> str:
    policy_value_text, optimal_value_text = (
        format_number(value, world.decimals + 2)
        for value in (time_limit_values.policy_value, time_limit_values.optimal_value)
    )
    return (
        f"within {time_limit_values.steps:,} steps this policy earns {policy_value_text}, "
        f"and optimal play {optimal_value_text}"
    )


def _get_map_size_or_warn(
    printer: Printer, world: World, shows_values: bool
) -> tuple[int, int] | None:
    """Return the map's (width, height), or print a notice and return None if it is too large."""
    size = get_renderer(world).compute_print_size(printer.width, shows_values)
    if size is None:
        printer.print_lines("(The world is too large to print here; --json gives every state.)")
    return size


def _create_world_map(canvas: Canvas, world: World) -> WorldMap:
    """Create a map without per-state details, which need a cursor that printed output lacks."""
    return WorldMap(canvas, world, is_compact=True)


def print_policy(
    printer: Printer,
    world: World,
    actions: IntArray,
    optimal_action_mask: BoolArray | None = None,
    visited_mask: BoolArray | None = None,
    tied_action_mask: BoolArray | None = None,
) -> None:
    """Print a map of `actions[state]`, for the states in `visited_mask` if that is given.

    Actions outside `optimal_action_mask` are marked as suboptimal. The world's renderer decides
    whether to also show the equally good actions in `tied_action_mask`.
    """
    action_mask = actions[:, None] == np.arange(world.n_actions)
    if tied_action_mask is not None:
        action_mask = get_renderer(world).get_printed_action_mask(action_mask, tied_action_mask)
    if visited_mask is not None:
        action_mask = action_mask & visited_mask[:, None]
    print_action_mask(printer, world, action_mask, optimal_action_mask)


def print_action_mask(
    printer: Printer,
    world: World,
    action_mask: BoolArray,
    optimal_action_mask: BoolArray | None = None,
) -> None:
    """Print the actions in a [state, action] mask, marking any outside `optimal_action_mask`."""
    # More than two actions in a state need cells as large as those of a value map.
    has_many_actions = action_mask.sum(axis=1).max() > 2
    large_cell_size = (
        get_renderer(world).compute_print_size(printer.width, True) if has_many_actions else None
    )
    if size := large_cell_size or _get_map_size_or_warn(printer, world, shows_values=False):
        printer.print_canvas(
            size[1],
            lambda canvas: draw_policy(
                _create_world_map(canvas, world), action_mask, optimal_action_mask
            ),
            size[0],
        )
        if legend := get_renderer(world).format_action_legend():
            printer.print_lines(legend)
        if optimal_action_mask is not None:
            printer.print_lines("! differs from the optimum   · never visited")


def print_values(printer: Printer, world: World, values: FloatArray) -> None:
    def draw_value_map(canvas: Canvas) -> None:
        draw_values(
            _create_world_map(canvas, world),
            values,
            world.decision_state_mask,
            ColorScale(values[world.decision_state_mask]),
        )

    if size := _get_map_size_or_warn(printer, world, shows_values=True):
        printer.print_canvas(size[1], draw_value_map, size[0])
