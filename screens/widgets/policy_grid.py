"""A widget that compares several policies on small maps of one world."""

from collections.abc import Sequence
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from snaketd.array_types import FloatArray
from snaketd.rendering.terminal.palette import BOLD, TEXT
from snaketd.rendering.terminal.policy_comparison import draw_most_probable_actions
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.widgets.text_views import TextView
from snaketd.screens.widgets.world_view import WorldView
from snaketd.solvers.optimal import solve_optimal
from snaketd.worlds.world import World

TITLE_WIDTH = 12  # of a title beside its map; must match `DEFAULT_CSS`


class PolicyGrid(Widget):
    """A grid of policy maps in two columns, or in one if the maps are wide and fit stacked.

    The CSS class `side-titles` is set if the maps fit only with their titles beside them.
    """

    DEFAULT_CSS = """
    PolicyGrid {
        layout: grid;
        grid-size: 2;
        height: 1fr;

        & > .tile { padding: 0 1; }
        & > .tile > TextView {
            height: 1;
            text-align: center;
            text-wrap: nowrap;
            text-overflow: ellipsis;
        }
        &.side-titles > .tile { layout: horizontal; padding: 0; }
        &.side-titles > .tile > TextView {
            width: 12;
            height: 1fr;
            padding: 1 0 0 1;
            text-align: left;
            text-wrap: wrap;
        }
    }
    """

    def __init__(self, world: World, policy_count: int, *extra_widgets: Widget) -> None:
        """Create `policy_count` maps, followed by one tile for each of `extra_widgets`."""
        super().__init__()
        self._world, self._extra_widgets = world, extra_widgets
        self._tiles = [(TextView(), WorldView()) for _ in range(policy_count)]

    def compose(self) -> ComposeResult:
        for tile in self._tiles:
            yield Vertical(*tile, classes="tile")
        yield from self._extra_widgets

    def on_resize(self) -> None:
        renderer, (width, height) = get_renderer(self._world), self.size
        is_too_wide = renderer.min_width + 2 > width // 2
        stack_fits = len(self.children) * (renderer.shape[0] + 1) <= height
        self.styles.grid_size_columns = 1 if is_too_wide and stack_fits else 2
        title_fits = renderer.min_width + TITLE_WIDTH <= width // 2
        self.set_class(title_fits and renderer.min_height == height // 2, "side-titles")

    def set_policies(self, policies: Sequence[tuple[str, FloatArray]]) -> None:
        """Draw each policy's most probable actions, given its name and (state, action) weights."""
        for (title, view), (name, weights) in zip(self._tiles, policies, strict=True):
            title.set_lines([[(name, TEXT | BOLD)]])
            view.set_world(self._world, partial(_draw_policy_map, weights), is_compact=True)


def _draw_policy_map(action_weights: FloatArray, world_map: WorldMap) -> None:
    solution = solve_optimal(world_map.world, world_map.world.gamma)
    draw_most_probable_actions(world_map, action_weights, solution.best)
