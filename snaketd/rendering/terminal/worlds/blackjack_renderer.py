"""Blackjack: a card table for play, and two charts as in Sutton and Barto's Figure 5.2."""

import math
from collections.abc import Iterator, Sequence

from snaketd.formatting import format_to_width
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.layers import PolicyLayer, ValueLayer
from snaketd.rendering.terminal.layout import Box, CellLayout, compute_visible_range
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BOLD,
    DIM,
    ERROR,
    MUTED,
    SUCCESS,
    TEXT,
    WHITE,
    get_contrast_color,
)
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import (
    PlayKeyLabels,
    Point,
    WorldRenderer,
    get_token_foreground,
)
from snaketd.rendering.terminal.worlds import blackjack_cards as cards
from snaketd.rendering.terminal.worlds.transition_table import format_percent
from snaketd.worlds.blackjack import (
    CARD_PROBABILITIES,
    HANDS,
    HIT,
    MAX_TOTAL,
    STICK,
    BlackjackSpec,
    add_card,
    format_card,
)
from snaketd.worlds.spec import WorldTransition

CHART_SIZE = 10  # cells per side of a chart
LABEL_WIDTH = 3  # columns for the player's totals
CHART_TITLES = ("Usable ace", "No usable ace")
ACTION_BACKGROUNDS = {HIT: 24, STICK: 94}
CARDS_X = 16
DECIMAL_CELL_WIDTH = 5  # columns for "-.25" and a gap
STACKED_HEIGHT = 2 * (CHART_SIZE + 2) + 1


def _get_position(state: int) -> tuple[int, int]:
    """Return the chart row and column of `state`. Columns 10 to 19 are the no-usable-ace chart."""
    total, dealer, usable_ace = HANDS[state]
    return MAX_TOTAL - total, dealer - 1 + CHART_SIZE * (not usable_ace)


STATE_BY_POSITION = {_get_position(state): state for state in range(len(HANDS))}


class BlackjackLayout(CellLayout):
    """The layout of the usable-ace and no-usable-ace charts.

    They are side by side, unless stacking them fits and is the only way to make the cells wide
    enough for decimal values.
    """

    def __init__(self, width: int, height: int, focus_state: int, is_compact: bool) -> None:
        side_by_side_cell_width = (width - 2 * LABEL_WIDTH - 1) // (2 * CHART_SIZE)
        stacked_cell_width = (width - LABEL_WIDTH) // CHART_SIZE
        is_stacked = (
            side_by_side_cell_width < DECIMAL_CELL_WIDTH <= stacked_cell_width
            and height >= STACKED_HEIGHT
        )
        self.cell_width = max(
            1, min(6, stacked_cell_width if is_stacked else side_by_side_cell_width)
        )
        self.cell_height = (
            2 if height >= 2 * CHART_SIZE + 3 and self.cell_width >= 4 and not is_stacked else 1
        )
        self.header_height = 2 if height > CHART_SIZE + 1 else 1
        self.visible_rows = compute_visible_range(
            CHART_SIZE if is_compact else _get_position(focus_state)[0],
            max(0, height - self.header_height),
            CHART_SIZE,
        )
        chart_width = LABEL_WIDTH + CHART_SIZE * self.cell_width
        # With a one-row header, an indent separates the title "ace" from the card labels.
        left = int(self.header_height == 1 and width > 2 * chart_width + 1)
        second_chart_x = left + chart_width + max(0, min(3, width - 2 * chart_width - left))
        second_origin = (0, CHART_SIZE + self.header_height) if is_stacked else (second_chart_x, 0)
        self.chart_origins = (left, 0), second_origin
        chart_height = self.header_height + len(self.visible_rows) * self.cell_height
        self.width = second_origin[0] + chart_width
        self.caption_y = second_origin[1] + chart_height
        self.height = min(height, self.caption_y + 1)

    def get_box(self, state: int) -> Box:
        row, column = _get_position(state)
        left, top = self.chart_origins[column // CHART_SIZE]
        x = left + LABEL_WIDTH + column % CHART_SIZE * self.cell_width
        y = (
            top + self.header_height + (row - self.visible_rows.start) * self.cell_height
            if row in self.visible_rows
            else -1 - row
        )
        return Box(x, y, self.cell_width, self.cell_height)

    def iter_visible_boxes(self) -> Iterator[tuple[int, Box]]:
        return (
            (state, self.get_box(state))
            for (row, _), state in STATE_BY_POSITION.items()
            if row in self.visible_rows
        )


class BlackjackRenderer(WorldRenderer):
    """The renderer for blackjack."""

    spec_types = BlackjackSpec
    spec: BlackjackSpec
    key_labels = PlayKeyLabels(
        confirm_label="Play", shortcut_label="1 2", shortcut_help="Hit or stick"
    )
    route_legend = ""
    event_colors = {"bust": ERROR, "loss": ERROR, "win": ACCENT | BOLD}

    @property
    def shape(self) -> tuple[int, int]:
        return CHART_SIZE + 2, 2 * CHART_SIZE + 2

    @property
    def min_width(self) -> int:
        return 2 * (LABEL_WIDTH + CHART_SIZE + 1)

    @property
    def min_height(self) -> int:
        return CHART_SIZE + 1

    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> CellLayout:
        return BlackjackLayout(width, height, focus_state, is_compact)

    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        row, column = _get_position(state)
        return STATE_BY_POSITION.get((row + dy, column + dx), state)

    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        layout = BlackjackLayout(width if shows_values else min(width, 70), CHART_SIZE + 3, 0, True)
        if shows_values and layout.cell_width < DECIMAL_CELL_WIDTH:
            layout = BlackjackLayout(width, STACKED_HEIGHT, 0, False)
        return layout.width, min(layout.height, STACKED_HEIGHT)

    def format_outcomes(self, state: int, action: int) -> list[Span]:
        probabilities: dict[tuple[str, int], float] = {}
        for move in self.world.get_transitions(state, action):
            name = self.world.get_event(move).name if move.terminated else "safe"
            probability = self.world.table.probability[state, action, move.outcome_index]
            span = name, self.get_move_color(move)
            probabilities[span] = probabilities.get(span, 0) + probability
        return [
            (f"{format_percent(probability)} {name}", foreground)
            for (name, foreground), probability in probabilities.items()
        ]

    # Value and policy charts.

    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        """Draw both charts with state values.

        Cells too narrow for decimals show integer multiples of a unit given in the title, and the
        narrowest cells show only the sign.
        """
        width = world_map.cell_width
        max_magnitude = max(abs(layer.scale.low), abs(layer.scale.high))
        unit = _compute_display_unit(max_magnitude, digit_count=width - 2)  # less a sign and a gap
        for state, cell in world_map.iter_cells():
            value, has_value = layer.values[state], layer.has_value[state]
            background = layer.scale.get_color(value) if has_value else palette.CELL_BACKGROUND
            cell.fill(background)
            text = (
                format_to_width(value, width - 1)
                if width >= DECIMAL_CELL_WIDTH
                else _format_scaled_value(value / unit, width)
            )
            cell.draw_text_right(
                cell.height // 2,
                text if has_value else "·",
                get_contrast_color(background) if has_value else MUTED,
            )
        self._draw_axes(world_map, f"×{unit:g}" if 2 < width < DECIMAL_CELL_WIDTH else "")

    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        for state, cell in world_map.iter_cells():
            hit, stick = layer.chosen_mask[state].tolist()
            letter = "=" if hit and stick else "H" if hit else "S" if stick else "·"
            action_background = ACTION_BACKGROUNDS[STICK if stick else HIT]
            cell.fill(action_background if hit != stick else palette.CELL_BACKGROUND)
            x, y = (cell.width - 1) // 2, cell.height // 2
            hit_foreground = palette.TRAIL_COLORS[0] if cell.display.has_color else DIM
            cell.draw_text(x, y, letter, WHITE | BOLD if stick else hit_foreground)
            if layer.is_suboptimal(state):
                cell.draw_text(min(x + 1, cell.width - 1), y, "!", ACCENT | BOLD)
        self._draw_axes(world_map, "")

    def format_action_legend(self, is_compact: bool = False) -> str:
        return "H hit  S stick"

    def _draw_axes(self, world_map: WorldMap, unit: str) -> None:
        """Draw both charts' titles (with `unit`), the card and total labels, and the caption."""
        canvas, layout = world_map.canvas, world_map.layout
        assert isinstance(layout, BlackjackLayout)
        for index, title in enumerate(CHART_TITLES):
            left, top = layout.chart_origins[index]
            chart_area = canvas.get_region(left, top, LABEL_WIDTH + CHART_SIZE * layout.cell_width)
            cell_area = chart_area.get_region(LABEL_WIDTH, 0)
            if layout.header_height > 1:
                title = f"{title} {unit}".strip() if cell_area.width >= 20 else title
                cell_area.draw_text_centered(
                    0, title if len(title) <= cell_area.width else "No ace", TEXT | BOLD
                )
            else:
                canvas.draw_text(left if index else 0, 0, "no" if index else "ace", TEXT | BOLD)
            for card in CARD_PROBABILITIES:
                name = "T" if card == 10 and layout.cell_width < 3 else format_card(card)
                x = (card - 1) * layout.cell_width + (layout.cell_width - 1) // 2
                cell_area.draw_text(x, layout.header_height - 1, name, MUTED)
            for row_offset, row in enumerate(layout.visible_rows):
                y = layout.header_height + row_offset * layout.cell_height + layout.cell_height // 2
                chart_area.draw_text(0, y, str(MAX_TOTAL - row), MUTED)
        caption = "Your sum against the dealer's card"
        canvas.draw_text_centered(
            layout.caption_y, caption if len(caption) <= canvas.width else "", MUTED
        )

    # Card table.

    def draw_base_layer(self, world_map: WorldMap) -> None:
        world_map.are_cells_disabled = True
        world_map.canvas.fill(palette.GOAL)

    def draw_game_state(self, world_map: WorldMap, moves: Sequence[WorldTransition]) -> None:
        """Draw the dealer's and the player's cards, and the result of a finished hand."""
        hand_moves = _find_hand_moves(world_map.focus_state, moves)
        initial_hand = self.spec.get_hand(
            hand_moves[0].state if hand_moves else world_map.focus_state
        )
        total, upcard, usable_ace = self.spec.get_hand(world_map.focus_state)
        hit_cards = [self.spec.get_drawn_card(move) for move in hand_moves if move.action == HIT]
        last_move = hand_moves[-1] if hand_moves else None
        dealer_cards, dealer_text = [upcard, cards.FACE_DOWN], f"shows {format_card(upcard)}"
        if last_move and last_move.action == STICK:
            final_total = self.spec.get_dealer_total(last_move)
            dealer_cards = cards.generate_dealer_cards(upcard, final_total)
            dealer_text = _format_hand_total(final_total, usable_ace=False)
        elif last_move and last_move.terminated:
            total, usable_ace = add_card(total, usable_ace, hit_cards[-1])
        dealer_area, player_area = _get_hand_areas(world_map.canvas)
        dealer_area.draw_text(2, dealer_area.height // 2 - 1, "Dealer", TEXT)
        dealer_area.draw_text(2, dealer_area.height // 2, dealer_text, WHITE | BOLD)
        player_area.draw_text(
            2, player_area.height // 2, _format_hand_total(total, usable_ace), WHITE | BOLD
        )
        cards.draw_cards(dealer_area.get_region(CARDS_X, 0), dealer_cards, f"dealer {initial_hand}")
        cards.draw_cards(
            player_area.get_region(CARDS_X, 0),
            cards.generate_player_cards(initial_hand) + hit_cards,
            seed=str(initial_hand),
            highlight_last=last_move is not None and last_move.action == HIT,
        )
        if last_move and last_move.terminated:
            result_text = ("A draw", "A win: +1", "A loss: -1")[round(last_move.reward)]
            foreground = (SUCCESS if last_move.reward > 0 else ACCENT) | BOLD
            player_area.draw_text(2, player_area.height // 2 + 1, result_text, foreground)

    def draw_token(
        self, world_map: WorldMap, point: Point, name: str, color: int, token_offset: int
    ) -> None:
        """Draw `name` beside the displayed hand if `point` is the focus state's position.

        For another state, or if `token_offset` is negative, draw `name` and that state's
        description in the last row.
        """
        canvas = world_map.canvas
        if point == world_map.get_cell_center(world_map.focus_state) and token_offset >= 0:
            player_area = _get_hand_areas(canvas)[1]
            player_area.draw_text(
                2, player_area.height // 2 - 1, f" {name} ", get_token_foreground(canvas), color
            )
            return
        for state in range(len(HANDS)):
            if world_map.get_cell_center(state) == point:
                x = canvas.draw_text(
                    2, canvas.height - 1, f" {name} ", get_token_foreground(canvas), color
                )
                canvas.draw_text(x + 1, canvas.height - 1, self.spec.format_state(state), TEXT)


def _get_hand_areas(canvas: Canvas) -> tuple[Canvas, Canvas]:
    """Return the regions for the dealer's hand and the player's hand."""
    height = cards.CARD_HEIGHT if canvas.height > 2 * cards.CARD_HEIGHT else 3
    spare_height = max(0, canvas.height - 2 * height)
    top, gap = spare_height // 3, max(spare_height > 1, spare_height // 3)
    dealer_area = canvas.get_region(0, top, None, height)
    player_area = canvas.get_region(0, top + height + gap, None, height)
    return dealer_area, player_area


def _find_hand_moves(state: int, moves: Sequence[WorldTransition]) -> list[WorldTransition]:
    """Return the suffix of `moves` that belongs to the current hand, which is in `state`."""
    hand_moves: list[WorldTransition] = []
    for move in reversed(moves):
        if move.next_state != state or (hand_moves and move.terminated):
            break
        hand_moves.insert(0, move)
        state = move.state
    return hand_moves


def _format_hand_total(total: int, usable_ace: bool) -> str:
    return f"{total}, bust" if total > MAX_TOTAL else f"soft {total}" if usable_ace else str(total)


def _compute_display_unit(max_magnitude: float, digit_count: int) -> float:
    """Return the power of ten by which to divide values to display them as short integers.

    `max_magnitude` / 2 divided by the result has about `digit_count` digits.
    """
    exponent = math.ceil(math.log10(max_magnitude / 2) - 1e-3) if max_magnitude > 1e-9 else 0
    return 10.0 ** (exponent - digit_count)


def _format_scaled_value(value: float, width: int) -> str:
    """Format `value` as an integer, or as "#" characters if it needs over `width` columns.

    If `width` is at most 2, return only "+", "-" or "0".
    """
    if width <= 2:
        return "+" if value > 0 else "-" if value < 0 else "0"
    text = f"{value:z.0f}"
    return text if len(text) <= width else "#" * width
