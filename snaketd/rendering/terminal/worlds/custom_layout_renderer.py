"""Rendering of large MDPs whose world file has a `layout`."""

from functools import cached_property

from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.palette import ACCENT, BOLD, GOAL, TEXT
from snaketd.rendering.terminal.worlds import transition_table
from snaketd.rendering.terminal.worlds.default_renderer import DefaultRenderer
from snaketd.rendering.terminal.worlds.graph_layout import (
    Position,
    complete_layout,
    compute_grid_shape,
    find_nearest_in_direction,
)
from snaketd.rendering.terminal.worlds.state_list_renderer import MAX_GRAPH_STATE_COUNT
from snaketd.worlds.mdp import MdpSpec
from snaketd.worlds.world import World


class CustomLayoutRenderer(DefaultRenderer):
    """The renderer for an MDP too large for a graph, with cells placed by its `layout`."""

    spec_types = MdpSpec
    spec: MdpSpec

    @classmethod
    def can_render(cls, world: World) -> bool:
        assert isinstance(world.spec, MdpSpec)
        return bool(world.spec.layout) and world.n_states > MAX_GRAPH_STATE_COUNT

    @cached_property
    def _positions(self) -> list[Position]:
        return complete_layout(self.spec.layout, self.world.n_states)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return compute_grid_shape(self._positions)

    def get_position(self, state: int) -> Position:
        return self._positions[state]

    @cached_property
    def _terminal_states(self) -> set[int]:
        return transition_table.find_terminal_states(self.world)

    def draw_base_cell(self, state: int, cell: Canvas) -> None:
        if state in self._terminal_states:
            self.draw_non_decision_cell(state, cell)
        else:
            super().draw_base_cell(state, cell)

    def draw_non_decision_cell(self, state: int, cell: Canvas) -> None:
        super().draw_non_decision_cell(state, cell)
        if state in self._terminal_states:
            cell.fill(GOAL)
            self.draw_cell_label(state, cell, TEXT | BOLD)
            cell.draw_text_centered(cell.height // 2, "end", ACCENT)

    def format_outcomes(self, state: int, action: int) -> list[Span]:
        return transition_table.format_outcomes(self.world, state, action)

    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        """Return the nearest state in direction (`dy`, `dx`), or `state` if there is none.

        Gaps in the layout are skipped, so that the cursor can reach every state.
        """
        adjacent_state = super().find_neighbor(state, dy, dx)
        if adjacent_state != state:
            return adjacent_state
        return find_nearest_in_direction(self._positions, state, dy, dx)
