"""Base class for renderers that draw each layer one state's cell at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from rich.cells import cell_len

from snaketd.array_types import BoolArray, FloatArray
from snaketd.formatting import format_to_width, sanitize_text
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.layers import PolicyLayer, ValueLayer
from snaketd.rendering.terminal.palette import (
    BOLD,
    DIM,
    MUTED,
    REVERSE,
    UNDERLINE,
    get_contrast_color,
)
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import WorldRenderer

MAX_ACTION_SYMBOL_WIDTH = 10


class CellRenderer(WorldRenderer):
    """A renderer that draws each state in its own cell, with overridable per-cell methods."""

    # Per-cell drawing.

    def get_cell_background(self, state: int) -> int:
        return palette.CELL_BACKGROUND

    def draw_base_cell(self, state: int, cell: Canvas) -> None:
        """Draw the cell of `state` as it appears without values or a policy."""
        cell.fill(self.get_cell_background(state))
        cell.draw_text(0, 0, cell.truncate_text(self.spec.format_state(state), cell.width), MUTED)

    def draw_non_decision_cell(self, state: int, cell: Canvas) -> None:
        """Draw a state in which no action is taken, in the value or policy layer."""
        cell.fill(self.get_cell_background(state))
        self.draw_cell_label(state, cell, DIM)

    def draw_cell_label(self, state: int, cell: Canvas, foreground: int) -> None:
        """Draw the name of `state` in the first row of `cell`, unless `cell` has only one row."""
        if cell.height > 1:
            cell.draw_text(
                0, 0, cell.truncate_text(self.spec.format_state(state), cell.width), foreground
            )

    @cached_property
    def action_symbols(self) -> tuple[str, ...]:
        """The text for each action in a cell: its name, or "#index" if any name is too long."""
        names = tuple(map(sanitize_text, self.world.action_names))
        if max(map(cell_len, names)) <= MAX_ACTION_SYMBOL_WIDTH:
            return names
        return tuple(f"#{action}" for action in range(len(names)))

    @cached_property
    def action_symbol_width(self) -> int:
        return max(map(cell_len, self.action_symbols))

    def format_action_legend(self, is_compact: bool = False) -> str:
        pairs = zip(self.action_symbols, map(sanitize_text, self.world.action_names), strict=True)
        return "  ".join(f"{symbol} {name}" for symbol, name in pairs if symbol != name)

    def format_actions(self, actions: list[int], cell: Canvas, is_on_route: bool) -> str:
        """Return the text for one action or for several tied actions."""
        return "=".join(self.action_symbols[action] for action in actions)

    def get_action_color(self, action: int) -> int:
        return palette.SERIES_COLORS[action % len(palette.SERIES_COLORS)]

    def draw_action_values(self, cell: Canvas, q: FloatArray, foreground: int) -> bool:
        """Draw one state's Q-values, `q`, and return True. If they do not fit, return False.

        Actions whose Q-value is -inf are unavailable and are omitted.
        """
        actions = np.flatnonzero(q != -np.inf).tolist()
        foregrounds = get_q_foregrounds(q, foreground)
        if cell.width < max(10, self.action_symbol_width + 7) or cell.height <= len(actions):
            return False
        for y, action in enumerate(actions, 1):
            x = cell.draw_text(1, y, f"{self.action_symbols[action]} ", foreground)
            cell.draw_text(x, y, format_to_width(q[action], 5), foregrounds[action])
        return True

    def draw_greedy_action(self, cell: Canvas, q: FloatArray, foreground: int) -> None:
        """Mark the greedy action in a cell too small for all Q-values. No-op by default."""

    # Layers.

    def draw_base_layer(self, world_map: WorldMap) -> None:
        for state, cell in world_map.iter_cells():
            self.draw_base_cell(state, cell)

    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        for state, cell in self._iter_decision_cells(world_map):
            has_value = layer.has_value[state]
            background = (
                layer.scale.get_color(layer.values[state])
                if has_value
                else self.get_cell_background(state)
            )
            foreground, center_y = get_contrast_color(background), cell.height // 2
            cell.fill(background)
            self.draw_cell_label(state, cell, foreground if has_value else DIM)
            if not has_value:
                cell.draw_text_centered(center_y, "·", MUTED)
            elif layer.q is None or not self.draw_action_values(cell, layer.q[state], foreground):
                text = _format_cell_value(layer.values[state], cell, layer.show_sign)
                cell.draw_text_centered(center_y, text, foreground | BOLD)
                if layer.q is not None:
                    self.draw_greedy_action(cell, layer.q[state], foreground)

    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        for state, cell in self._iter_decision_cells(world_map):
            chosen_mask = layer.chosen_mask[state]
            is_on_route, is_in_loop = state in layer.route_states, state in layer.loop_states
            background = palette.LANDING if is_on_route else self.get_cell_background(state)
            cell.fill(palette.LOOP if is_in_loop else background)
            self.draw_cell_label(state, cell, MUTED if is_in_loop or is_on_route else DIM)
            marker = "@" if is_in_loop else "!" if layer.is_suboptimal(state) else ""
            available_width, text, foreground = cell.width - len(marker), "·", MUTED
            if chosen_mask.any():
                text = self.format_chosen_actions(chosen_mask, cell, available_width, is_on_route)
                foreground = self.get_action_color(int(chosen_mask.argmax())) | BOLD
                foreground |= REVERSE if is_on_route and not cell.display.has_color else 0
            width = cell.measure_text(text)
            x = max(0, min((cell.width - width + 1) // 2, available_width - width))
            x = cell.draw_text(x, cell.height // 2, text, foreground)
            cell.draw_text(x, cell.height // 2, marker, palette.ERROR | BOLD)

    def format_chosen_actions(
        self, chosen_mask: BoolArray, cell: Canvas, available_width: int, is_on_route: bool = False
    ) -> str:
        """Return the text for the actions in `chosen_mask`, or "=" for a tie that does not fit."""
        actions = [action for action, is_chosen in enumerate(chosen_mask.tolist()) if is_chosen]
        text = self.format_actions(actions, cell, is_on_route)
        return text if len(actions) == 1 or cell.measure_text(text) <= available_width else "="

    def _iter_decision_cells(self, world_map: WorldMap) -> Iterator[tuple[int, Canvas]]:
        """Yield the visible decision states' cells, drawing all other cells as a side effect."""
        decision_state_mask = self.world.decision_state_mask
        for state, cell in world_map.iter_cells():
            if decision_state_mask[state]:
                yield state, cell
            else:
                self.draw_non_decision_cell(state, cell)


def get_q_foregrounds(q: FloatArray, foreground: int) -> list[int]:
    """Return a foreground for each action, bold and underlined where `q` is maximal."""
    return [foreground | BOLD | UNDERLINE if is_best else foreground for is_best in q == q.max()]


def _format_cell_value(value: float, cell: Canvas, show_sign: bool) -> str:
    """Format `value` to fit `cell`, leaving a gap to the next cell where possible."""
    available_width = min(6, cell.width - (cell.width > 3))
    text = format_to_width(value, available_width)
    if text.startswith("<"):  # too negative to fit; its minus sign can serve as the gap
        text = format_to_width(value, min(6, cell.width))
    elif (
        show_sign
        and value > 0
        and (digits := format_to_width(value, available_width - 1))[0] not in ">+"
    ):
        text = f"+{digits}"
    return text if text.strip("+-.0") else "0"
