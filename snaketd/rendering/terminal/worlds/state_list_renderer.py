"""Rendering of an MDP as a scrolling list of states above a transition table."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from rich.cells import cell_len

from snaketd.array_types import BoolArray, FloatArray
from snaketd.formatting import sanitize_text
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.cell_renderer import CellRenderer
from snaketd.rendering.terminal.layers import PolicyLayer, ValueLayer
from snaketd.rendering.terminal.layout import Box, CellLayout, compute_visible_range
from snaketd.rendering.terminal.palette import ACCENT, BOLD, DIM, MUTED, SUCCESS, TEXT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import SpecTypes
from snaketd.rendering.terminal.worlds import transition_table
from snaketd.worlds.mdp import MdpSpec
from snaketd.worlds.world import World

MAX_GRAPH_STATE_COUNT = 12
MAX_PRINTED_STATE_COUNT = 200
STATES_PER_COLUMN = 10
MAX_NAME_WIDTH = 24
TRANSITION_TABLE_WIDTH, TRANSITION_TABLE_HEIGHT = 48, 6


class LayoutWithTable(CellLayout):
    """A layout whose rows from `table_top` down hold the focus state's transition table."""

    table_top: int


class StateListLayout(LayoutWithTable):
    """Columns of state names, each name followed by the state's one-row cell."""

    def __init__(
        self,
        renderer: StateListRenderer,
        available_size: tuple[int, int],
        focus_state: int,
        is_compact: bool,
    ) -> None:
        (width, height), self._state_count = available_size, renderer.world.n_states
        self._cell_width = max(1, min(renderer.cell_width, width // 2))
        self.name_width = max(0, min(renderer.name_width, width - self._cell_width - 2))
        self._column_stride = self.name_width + self._cell_width + 3
        self._row_count = max(
            1, min(self._state_count, height if is_compact else STATES_PER_COLUMN)
        )
        self._column_count = math.ceil(self._state_count / self._row_count)
        column, row = divmod(focus_state, self._row_count)
        self._visible_rows = compute_visible_range(row, height, self._row_count)
        self._visible_columns = compute_visible_range(
            column, max(1, (width + 1) // self._column_stride), self._column_count
        )
        self.width = len(self._visible_columns) * self._column_stride - 1
        self.height = len(self._visible_rows)
        self.table_top = self.height + (height - self.height > 3)
        if not is_compact:
            self.width = min(width, max(self.width, TRANSITION_TABLE_WIDTH))
            self.height = min(height, self.table_top + TRANSITION_TABLE_HEIGHT)

    def get_box(self, state: int) -> Box:
        column, row = divmod(state, self._row_count)
        if column not in self._visible_columns or row not in self._visible_rows:
            return Box(-self._column_stride, -1, self._cell_width, 1)
        x = (column - self._visible_columns.start) * self._column_stride + self.name_width + 1
        return Box(x, row - self._visible_rows.start, self._cell_width, 1)

    def iter_visible_boxes(self) -> Iterator[tuple[int, Box]]:
        states = (
            column * self._row_count + row
            for column in self._visible_columns
            for row in self._visible_rows
        )
        return ((state, self.get_box(state)) for state in states if state < self._state_count)

    def get_overflow(self) -> tuple[bool, bool, bool, bool]:
        rows, columns = self._visible_rows, self._visible_columns
        has_previous, has_next = rows.start or columns.start, rows.stop < self._row_count
        return bool(has_previous), has_next or columns.stop < self._column_count, False, False


class StateListRenderer(CellRenderer):
    """The renderer for an MDP that is too large for a graph and has no `layout`."""

    spec_types: ClassVar[SpecTypes] = MdpSpec

    @classmethod
    def can_render(cls, world: World) -> bool:
        assert isinstance(world.spec, MdpSpec)
        return not world.spec.layout and world.n_states > MAX_GRAPH_STATE_COUNT

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._entry_cache: dict[int, list[transition_table.TransitionEntry]] = {}

    @property
    def shape(self) -> tuple[int, int]:
        state_count = self.world.n_states
        return min(state_count, STATES_PER_COLUMN), math.ceil(state_count / STATES_PER_COLUMN)

    @cached_property
    def name_width(self) -> int:
        return min(
            MAX_NAME_WIDTH, max(cell_len(sanitize_text(name)) for name in self.world.state_names)
        )

    @property
    def cell_width(self) -> int:
        return max(8, self.action_symbol_width + 2)

    @property
    def min_width(self) -> int:
        return self.name_width + self.cell_width + 2

    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> LayoutWithTable:
        return StateListLayout(self, (width, height), focus_state, is_compact)

    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        target_state = state + dy + dx * STATES_PER_COLUMN
        return target_state if 0 <= target_state < self.world.n_states else state

    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        state_count, column_stride = self.world.n_states, self.min_width + 1
        if state_count > MAX_PRINTED_STATE_COUNT:
            return None
        row_count = max(
            min(state_count, STATES_PER_COLUMN),
            math.ceil(state_count / max(1, (width + 1) // column_stride)),
        )
        required_width = math.ceil(state_count / row_count) * column_stride
        return min(width, required_width), row_count

    # Per-cell drawing.

    @cached_property
    def action_symbols(self) -> tuple[str, ...]:
        """The full action names. They are truncated when drawn, never replaced by numbers."""
        return tuple(map(sanitize_text, self.world.action_names))

    @cached_property
    def action_symbol_width(self) -> int:
        return min(MAX_NAME_WIDTH, max(map(cell_len, self.action_symbols)))

    def format_chosen_actions(
        self, chosen_mask: BoolArray, cell: Canvas, available_width: int, is_on_route: bool = False
    ) -> str:
        text = super().format_chosen_actions(chosen_mask, cell, available_width, is_on_route)
        tie_text = f"{int(chosen_mask.sum())} tied"
        if text == "=" and len(tie_text) <= available_width:
            return tie_text
        return cell.truncate_text(text, available_width)

    @cached_property
    def terminal_states(self) -> set[int]:
        return transition_table.find_terminal_states(self.world)

    def get_cell_background(self, state: int) -> int:
        return palette.ALTERNATE_CELL_BACKGROUND if state % 2 else palette.CELL_BACKGROUND

    def draw_base_cell(self, state: int, cell: Canvas) -> None:
        self.draw_non_decision_cell(state, cell)
        if self.world.decision_state_mask[state]:
            self.draw_cell_label(state, cell, TEXT | BOLD)
            if self.world.start_probability[state] == 1:
                cell.draw_text_centered(cell.height // 2, "start", SUCCESS)

    def draw_non_decision_cell(self, state: int, cell: Canvas) -> None:
        is_terminal = state in self.terminal_states
        cell.fill(palette.GOAL if is_terminal else self.get_cell_background(state))
        self.draw_cell_label(state, cell, TEXT | BOLD if is_terminal else DIM)
        if is_terminal and self.world.state_names[state] != "end":
            cell.draw_text_centered(cell.height // 2, "end", ACCENT)

    def draw_action_values(self, cell: Canvas, q: FloatArray, foreground: int) -> bool:
        return False

    # Layers.

    def draw_base_layer(self, world_map: WorldMap) -> None:
        super().draw_base_layer(world_map)
        self.draw_annotations(world_map, None)

    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        super().draw_values(world_map, layer)
        self.draw_annotations(world_map, None)

    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        super().draw_policy(world_map, layer)
        self.draw_annotations(world_map, layer.chosen_mask)

    def draw_annotations(self, world_map: WorldMap, chosen_mask: BoolArray | None) -> None:
        """Draw the state names beside the cells, and the focus state's transition table below.

        The table is omitted if `world_map.has_action_panel`. Only subclasses use `chosen_mask`.
        """
        canvas, layout, focus_state = world_map.canvas, world_map.layout, world_map.focus_state
        assert isinstance(layout, LayoutWithTable)
        if isinstance(layout, StateListLayout):
            for state, box in layout.iter_visible_boxes():
                name = transition_table.truncate_middle(
                    canvas, self.world.state_names[state], layout.name_width
                )
                is_focused = state == focus_state and layout.height > layout.table_top
                foreground = ACCENT | BOLD if is_focused else TEXT
                canvas.draw_text(box.x - 1 - canvas.measure_text(name), box.y, name, foreground)
        if world_map.has_action_panel:
            return
        area = canvas.get_region(1, layout.table_top)
        if area.height > len(self.get_transition_entries(focus_state)):
            name = area.truncate_text(self.world.state_names[focus_state], area.width - 20)
            prefix = "From " if self.world.decision_state_mask[focus_state] else "No actions in "
            area.draw_spans(0, 0, [(prefix, MUTED), (name, TEXT | BOLD)])
            area = area.get_region(0, 1)
        transition_table.draw_transition_table(
            area, self.world, self.get_transition_entries(focus_state), self.get_action_color
        )

    def get_transition_entries(self, state: int) -> list[transition_table.TransitionEntry]:
        if state not in self._entry_cache:
            actions = (
                self.get_available_actions(state) if self.world.decision_state_mask[state] else []
            )
            self._entry_cache[state] = transition_table.build_transition_entries(
                self.world, state, actions
            )
        return self._entry_cache[state]

    def format_outcomes(self, state: int, action: int) -> list[Span]:
        return transition_table.format_outcomes(self.world, state, action)
