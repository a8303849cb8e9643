"""The gambler's problem: coin stacks for play, and plots as in Sutton and Barto's Figure 4.3."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from snaketd.array_types import BoolArray
from snaketd.formatting import format_number, format_to_width
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.braille import BrailleBitmap
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.layers import PolicyLayer, ValueLayer
from snaketd.rendering.terminal.layout import Box, CellLayout
from snaketd.rendering.terminal.palette import ACCENT, BLUE, BOLD, DIM, ERROR, MUTED, SUCCESS, TEXT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import (
    PlayKeyLabels,
    Point,
    WorldRenderer,
    get_token_foreground,
)
from snaketd.rendering.terminal.worlds.transition_table import format_percent
from snaketd.worlds.gambler import HEADS, GamblerSpec
from snaketd.worlds.spec import WorldTransition

LEFT_MARGIN, RIGHT_MARGIN = 6, 1  # columns
MAX_HEIGHT = 28  # rows
MAX_AXIS_DOTS = 200
STACK_COUNT, COINS_PER_STACK = 10, 10


class CapitalAxisLayout(CellLayout):
    """A horizontal capital axis in row `y`. Adjacent capitals may share a cell."""

    def __init__(self, goal: int, width: int, height: int) -> None:
        dot_count = max(1, min(MAX_AXIS_DOTS, 2 * (width - LEFT_MARGIN - RIGHT_MARGIN) - 1))
        self.goal, self.dots_per_unit = goal, dot_count // goal or dot_count / goal
        self.width = min(width, LEFT_MARGIN + self.to_dot_x(goal) // 2 + 1 + RIGHT_MARGIN)
        self.height = min(height, MAX_HEIGHT, max(13, self.width // 3))
        self.y = self.height - 2

    def to_dot_x(self, capital: float) -> int:
        return int(capital * self.dots_per_unit)

    def get_box(self, state: int) -> Box:
        return Box(LEFT_MARGIN + self.to_dot_x(state) // 2, self.y, 1, 1)

    def iter_visible_boxes(self) -> Iterator[tuple[int, Box]]:
        return ((state, self.get_box(state)) for state in range(self.goal + 1))


class GamblerRenderer(WorldRenderer):
    """The renderer for the gambler's problem, which plots values and stakes by capital."""

    spec_types = GamblerSpec
    spec: GamblerSpec
    key_labels = PlayKeyLabels(
        confirm_label="Flip",
        confirm_help="Stake the selected amount on heads",
        select_label="Stake",
        select_help="Select another stake",
        shortcut_help="Stake that much",
        choices_heading="Each stake leads to",
    )
    event_colors = {"heads": SUCCESS, "tails": ERROR, "ruin": ERROR | BOLD, "goal": ACCENT | BOLD}
    tie_legend, route_legend = "Grey: best", ""

    @property
    def shape(self) -> tuple[int, int]:
        return 13, 19

    @property
    def min_width(self) -> int:
        return 34

    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> CellLayout:
        return CapitalAxisLayout(self.spec.goal, width, height)

    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        """Return the capital that an arrow key selects, clamped to the nonterminal states.

        A horizontal step is 1, and a vertical step is a tenth of the goal.
        """
        goal = self.spec.goal
        return min(max(state + dx - dy * math.ceil(goal / 10), 1), goal - 1)

    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        return CapitalAxisLayout(self.spec.goal, width, 16).width, 16

    def get_printed_action_mask(self, chosen_mask: BoolArray, tied_mask: BoolArray) -> BoolArray:
        """Return `chosen_mask` plus the nonzero stakes in `tied_mask`.

        A stake of 0 ties with the optimal stake but never ends the episode.
        """
        return np.asarray(chosen_mask | (tied_mask & (np.arange(self.world.n_actions) > 0)))

    def get_available_actions(self, state: int) -> list[int]:
        """Return the available stakes with 0 last, so that the n-th stake is n, its digit key."""
        stakes = super().get_available_actions(state)
        return stakes[1:] + stakes[:1]

    def get_keys_and_label(self, action: int, choice_index: int) -> tuple[tuple[str, ...], str]:
        return (str(action),) if 0 < action < 10 else (), f" stake {action:<2} "

    def format_outcomes(self, state: int, action: int) -> list[Span]:
        probabilities = self.world.table.probability[state, action]
        moves = self.world.get_transitions(state, action)
        spans = [
            (
                f"{format_percent(probabilities[move.outcome_index])} {move.next_state}",
                self.get_move_color(move),
            )
            for move in moves
        ]
        return spans if action else [(str(state), TEXT)]

    # Value and policy plots.

    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        """Draw a bar chart of value against capital."""
        has_value = layer.has_value & self.world.decision_state_mask & np.isfinite(layer.values)
        low, high = min(0.0, layer.scale.low), max(0.0, layer.scale.high)
        high = high if high > low else 1.0
        plot_area = self._draw_plot_frame(world_map, low, high)
        axis, bitmap = _get_axis_layout(world_map), BrailleBitmap(is_blending=True)
        bar_width = max(1, int(axis.dots_per_unit * 0.8 + 0.5))
        for state in np.flatnonzero(has_value).tolist():
            value = layer.values[state]
            top, bottom = sorted(
                _to_dot_y(plot_area, endpoint, low, high) for endpoint in (value, 0)
            )
            for x in range(axis.to_dot_x(state), axis.to_dot_x(state) + bar_width):
                for y in range(top, bottom + 1):
                    bitmap.set_dot(x, y, ERROR if value < 0 else BLUE)
        bitmap.draw(plot_area)
        value = format_number(layer.values[world_map.focus_state], 4, layer.show_sign)
        self._draw_title(world_map, "", value if has_value[world_map.focus_state] else "·")

    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        """Plot the chosen stakes against capital, with the optimal stakes in gray."""
        max_stake, axis = self.world.n_actions - 1, _get_axis_layout(world_map)
        decision_state_mask = self.world.decision_state_mask[:, None]
        plot_area = self._draw_plot_frame(world_map, 0, max_stake)
        chosen_mask = layer.chosen_mask & decision_state_mask
        for stake_mask, foreground in ((chosen_mask, ACCENT), (layer.optimal_mask, DIM)):
            if stake_mask is not None and (foreground == ACCENT or plot_area.display.has_color):
                bitmap = BrailleBitmap()
                for state, stake in np.argwhere(stake_mask & decision_state_mask).tolist():
                    bitmap.set_dot(
                        axis.to_dot_x(state), _to_dot_y(plot_area, stake, 0, max_stake), foreground
                    )
                bitmap.draw(plot_area)
        for state in np.flatnonzero(chosen_mask.any(axis=1)).tolist():
            if layer.is_suboptimal(state):
                world_map.get_cell(state).draw_text(0, 0, "!", ERROR | BOLD)
        stakes = np.flatnonzero(chosen_mask[world_map.focus_state]).tolist()
        stakes_text = " or ".join(map(str, stakes)) if len(stakes) < 6 else f"{len(stakes)} tied"
        self._draw_title(world_map, "Stake", stakes_text or "·")

    def format_action_legend(self, is_compact: bool = False) -> str:
        return "" if is_compact else "Each dot is a stake."

    def _draw_title(self, world_map: WorldMap, quantity_name: str, focus_text: str) -> None:
        canvas = world_map.canvas
        title = f"{quantity_name} against capital" if quantity_name else "Against capital"
        readout_spans = [(f"At {world_map.focus_state}: ", MUTED), (focus_text, ACCENT | BOLD)]
        x = canvas.width - sum(len(text) for text, _ in readout_spans)
        canvas.draw_text(
            LEFT_MARGIN, 0, title if x > LEFT_MARGIN + len(title) else quantity_name, TEXT | BOLD
        )
        canvas.draw_spans(x, 0, readout_spans)

    def _draw_plot_frame(self, world_map: WorldMap, low: float, high: float) -> Canvas:
        """Draw the axes, with y from `low` to `high`, and return the plot area."""
        canvas, axis = world_map.canvas, _get_axis_layout(world_map)
        self._draw_capital_axis(world_map)
        for y in range(1, axis.y):
            canvas.draw_text(LEFT_MARGIN - 1, y, "│", DIM)
        canvas.draw_text(LEFT_MARGIN - 1, axis.y, "└", DIM)
        for y, value in ((axis.y - 1, low), (1, high)):
            is_short_integer = value == round(value) and abs(value) < 1e4
            text = f"{value:.0f}" if is_short_integer else format_to_width(value, 4)
            canvas.draw_text(0, y, f"{text:>{LEFT_MARGIN - 1}}", MUTED)
            canvas.draw_text(LEFT_MARGIN - 1, y, "┤", DIM)
        focus_x = axis.get_box(world_map.focus_state).x
        canvas.get_region(focus_x, 1, 1, axis.y - 1).fill(palette.CELL_BACKGROUND)
        return canvas.get_region(LEFT_MARGIN, 1, None, axis.y - 1)

    def _draw_capital_axis(self, world_map: WorldMap) -> None:
        canvas, axis, goal = world_map.canvas, _get_axis_layout(world_map), self.spec.goal
        canvas.draw_text(LEFT_MARGIN, axis.y, "─" * (axis.get_box(goal).x - LEFT_MARGIN + 1), DIM)
        for capital in sorted({goal * quarter // 4 for quarter in range(5)}):
            x, text = axis.get_box(capital).x, str(capital)
            canvas.draw_text(x, axis.y, "┬", DIM)
            canvas.draw_text(
                min(x - len(text) // 2, canvas.width - len(text)), axis.y + 1, text, MUTED
            )

    # Play.

    def draw_base_layer(self, world_map: WorldMap) -> None:
        self._draw_capital_axis(world_map)

    def draw_game_state(self, world_map: WorldMap, moves: Sequence[WorldTransition]) -> None:
        """Draw the capital as coin stacks, and the result of the last flip."""
        canvas, axis, capital = world_map.canvas, _get_axis_layout(world_map), world_map.focus_state
        last_move = moves[-1] if moves and moves[-1].next_state == capital else None
        self._draw_coin_stacks(canvas.get_region(0, 0, None, axis.y - 2), axis, capital, last_move)
        if last_move is None:
            heads_percent = format_percent(self.spec.heads_probability)
            face, status_text = "?", f"Heads comes up {heads_percent} of the time."
        elif last_move.outcome_index == HEADS:
            face, status_text = "H", f"Heads: +{last_move.action}"
        else:
            face, status_text = "T", f"Tails: -{last_move.action}"
        y = max(0, (axis.y - 11) // 2)
        if axis.y > 9:
            for row, text in enumerate(("╭───╮", f"│ {face} │", "╰───╯")):
                canvas.draw_text(LEFT_MARGIN, y + row, text, ACCENT | BOLD)
        canvas.draw_spans(
            LEFT_MARGIN + 7, y, [(f"Capital {capital}", TEXT | BOLD), (f" of {axis.goal}", MUTED)]
        )
        status_color = self.get_move_color(last_move) if last_move else MUTED
        canvas.draw_text(LEFT_MARGIN + 7, y + 1, status_text, status_color)

    def _draw_coin_stacks(
        self,
        canvas: Canvas,
        axis: CapitalAxisLayout,
        capital: int,
        last_move: WorldTransition | None,
    ) -> None:
        """Draw `capital` as stacks along the axis, highlighting coins just won or lost."""
        coin_value = math.ceil(axis.goal / (STACK_COUNT * COINS_PER_STACK))
        stack_height = min(COINS_PER_STACK, math.ceil(axis.goal / STACK_COUNT))
        coins_per_row = 1 if canvas.height >= stack_height + 4 else 2
        coin_count, previous_coin_count = (
            math.ceil(amount / coin_value)
            for amount in (capital, last_move.state if last_move else capital)
        )
        width = max(1, axis.to_dot_x(stack_height * coin_value) // 2 - 1)
        for first_coin_index in range(0, math.ceil(axis.goal / coin_value), stack_height):
            x = LEFT_MARGIN + axis.to_dot_x(first_coin_index * coin_value) // 2 + 1
            end_index = first_coin_index + stack_height
            for row, coin_index in enumerate(range(first_coin_index, end_index, coins_per_row)):
                row_coin_count = min(coins_per_row, coin_count - coin_index, end_index - coin_index)
                if row_coin_count > 0:
                    char = "═" if row_coin_count > 1 else "━"
                    foreground = (SUCCESS if coin_index >= previous_coin_count else ACCENT) | BOLD
                elif coin_index < previous_coin_count:
                    char, foreground = "╌", ERROR
                else:
                    char, foreground = " " if row else "·", DIM
                canvas.draw_text(x, canvas.height - 1 - row, char * width, foreground)

    def draw_token(
        self, world_map: WorldMap, point: Point, name: str, color: int, token_offset: int
    ) -> None:
        """Draw a pointer on the axis and the name above it, in one row per player."""
        canvas, x, y = world_map.canvas, int(point[0] - 1) // 2, _get_axis_layout(world_map).y
        canvas.draw_text(x, y, "▼", color | BOLD)
        left = min(x - 2, canvas.width - len(name) - 2)
        label_y = y - 1 - (color != palette.PLAYER)
        canvas.draw_text(left, label_y, f" {name} ", get_token_foreground(canvas), color)


def _get_axis_layout(world_map: WorldMap) -> CapitalAxisLayout:
    assert isinstance(world_map.layout, CapitalAxisLayout)
    return world_map.layout


def _to_dot_y(plot_area: Canvas, value: float, low: float, high: float) -> int:
    """Return the y coordinate of `value` in dots, clamped to `plot_area`."""
    fraction = min(max((high - value) / (high - low), 0), 1)
    return round(fraction * (4 * plot_area.height - 1)) if math.isfinite(fraction) else 0
