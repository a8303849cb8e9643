"""Rendering of Taxi, for one passenger location and destination at a time."""

from collections.abc import Iterator

from snaketd.array_types import FloatArray
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.cell_renderer import CellRenderer
from snaketd.rendering.terminal.layers import PolicyLayer, ValueLayer
from snaketd.rendering.terminal.layout import Box, CellLayout
from snaketd.rendering.terminal.palette import ACCENT, BOLD, DIM, ERROR, MUTED, SUCCESS, TEXT, WHITE
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import PlayKeyLabels, Point
from snaketd.worlds.taxi import (
    GRID_SIZE,
    IN_TAXI,
    LOCATION_NAMES,
    PICKUP,
    TAXI_STATES,
    TaxiSpec,
    TaxiState,
)

STATE_INDICES = {taxi_state: state for state, taxi_state in enumerate(TAXI_STATES)}
ACTION_SYMBOLS = ("▾", "▴", "▸", "◂", "P", "D")
ACTION_KEYS = (("down", "j"), ("up", "k"), ("right", "l"), ("left", "h"), ("g",), ("d",))
STAND_FOREGROUNDS, STAND_BACKGROUNDS = (203, 114, 227, 75), (52, 22, 58, 17)
PASSENGER_GLYPH = "☻"


class TaxiLayout(CellLayout):
    """The street grid, showing the states with the focus state's passenger and destination.

    All states with the same taxi position share a box.
    """

    def __init__(self, width: int, height: int, focus_state: int) -> None:
        self._taxi_state = TAXI_STATES[focus_state]
        self.cell_height = max(1, min(5, (height - 2) // GRID_SIZE))
        self.cell_width = max(
            2, min(3 * self.cell_height + 2 + (self.cell_height == 1), (width - 1) // GRID_SIZE - 1)
        )
        self.width = GRID_SIZE * (self.cell_width + 1) + 1
        self.height = GRID_SIZE * self.cell_height + 2

    def get_box(self, state: int) -> Box:
        row, column, _, _ = TAXI_STATES[state]
        x, y = 1 + column * (self.cell_width + 1), 1 + row * self.cell_height
        return Box(x, y, self.cell_width, self.cell_height)

    def iter_visible_boxes(self) -> Iterator[tuple[int, Box]]:
        for row in range(GRID_SIZE):
            for column in range(GRID_SIZE):
                state = STATE_INDICES[self._taxi_state._replace(row=row, column=column)]
                yield state, self.get_box(state)


class TaxiRenderer(CellRenderer):
    """The renderer for Taxi."""

    spec_types = TaxiSpec
    spec: TaxiSpec
    key_labels = PlayKeyLabels(
        confirm_label="Drive",
        shortcut_label="arrows",
        shortcut_help="Drive; g gets the passenger, and d drops them off",
    )
    has_action_selection = False
    event_colors = {"refused": ERROR, "dropoff": ERROR, "pickup": SUCCESS, "goal": ACCENT | BOLD}
    tie_legend = "▴▸ tied"
    action_symbols = ACTION_SYMBOLS

    @property
    def shape(self) -> tuple[int, int]:
        return GRID_SIZE + 2, GRID_SIZE + 2

    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> CellLayout:
        return TaxiLayout(width, height, focus_state)

    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        """Return the state with the taxi one cell away in direction (`dy`, `dx`), wrapping around.

        Wrapping horizontally changes the passenger's location; wrapping vertically changes the
        destination.
        """
        row, column, passenger, destination = TAXI_STATES[state]
        row_carry, row = divmod(row + dy, GRID_SIZE)
        column_carry, column = divmod(column + dx, GRID_SIZE)
        while row_carry or column_carry:
            passenger = (passenger + column_carry) % (IN_TAXI + 1)
            destination = (destination + row_carry) % IN_TAXI
            if passenger != destination:
                break
        return STATE_INDICES[TaxiState(row, column, passenger, destination)]

    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        layout = TaxiLayout(width, 2 * GRID_SIZE + 2, 0)
        return layout.width, layout.height

    def get_keys_and_label(self, action: int, choice_index: int) -> tuple[tuple[str, ...], str]:
        key = ACTION_SYMBOLS[action] if action < PICKUP else ACTION_KEYS[action][0]
        return ACTION_KEYS[action], f"{key} {self.world.action_names[action]:7}"

    def format_short_label(self, state: int) -> str:
        taxi_state = self.spec.decode_state(state)
        return f"({taxi_state.row},{taxi_state.column})"

    def format_outcomes(self, state: int, action: int) -> list[Span]:
        label_by_event = {
            "refused": "a fine",
            "pickup": "aboard",
            "dropoff": "set down",
            "goal": "delivered",
        }
        spans = []
        for move in self.world.get_transitions(state, action):
            destination_text = (
                "a wall" if move.next_state == state else self.format_short_label(move.next_state)
            )
            text = label_by_event.get(self.world.get_event(move).name, destination_text)
            spans.append((text, self.get_move_color(move)))
        return list(dict.fromkeys(spans))

    def format_action_legend(self, is_compact: bool = False) -> str:
        return "P pickup  D dropoff"

    # Per-cell drawing.

    def _find_stand_index(self, state: int) -> int | None:
        """Return the index of the taxi stand at the taxi's position, or None."""
        position = TAXI_STATES[state][:2]
        return self.spec.locations.index(position) if position in self.spec.locations else None

    def draw_cell_label(self, state: int, cell: Canvas, foreground: int) -> None:
        if (stand_index := self._find_stand_index(state)) is not None and cell.height > 1:
            if foreground in (MUTED, DIM):
                foreground = STAND_FOREGROUNDS[stand_index]
            cell.draw_text(0, 0, LOCATION_NAMES[stand_index], foreground | BOLD)

    def draw_base_cell(self, state: int, cell: Canvas) -> None:
        stand_index, taxi_state = self._find_stand_index(state), TAXI_STATES[state]
        if stand_index is None:
            cell.fill(self.get_cell_background(state))
            cell.draw_text_centered(cell.height // 2, "·", DIM)
            return
        cell.fill(STAND_BACKGROUNDS[stand_index])
        x = cell.draw_text(0, 0, LOCATION_NAMES[stand_index], STAND_FOREGROUNDS[stand_index] | BOLD)
        markers = PASSENGER_GLYPH if stand_index == taxi_state.passenger else ""
        markers += "★" if stand_index == taxi_state.destination else ""
        cell.draw_text(x + (cell.width > 3), 0, markers, WHITE | BOLD)

    def format_actions(self, actions: list[int], cell: Canvas, is_on_route: bool) -> str:
        if len(actions) == 1 and actions[0] >= PICKUP and cell.width >= 8:
            return self.world.action_names[actions[0]]
        return "".join(ACTION_SYMBOLS[action] for action in actions)

    def get_action_color(self, action: int) -> int:
        return WHITE if action < PICKUP else ACCENT

    def draw_action_values(self, cell: Canvas, q: FloatArray, foreground: int) -> bool:
        return False

    def draw_greedy_action(self, cell: Canvas, q: FloatArray, foreground: int) -> None:
        if cell.height > 1:
            greedy_symbols = "".join(
                symbol
                for symbol, is_best in zip(ACTION_SYMBOLS, q == q.max(), strict=True)
                if is_best
            )
            cell.draw_text_centered(
                cell.height // 2 - 1, greedy_symbols if len(greedy_symbols) < 4 else "=", foreground
            )

    # Layers.

    def draw_base_layer(self, world_map: WorldMap) -> None:
        super().draw_base_layer(world_map)
        self._draw_walls(world_map, "")

    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        super().draw_values(world_map, layer)
        self._draw_walls(world_map, "Past an edge: other trips")

    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        super().draw_policy(world_map, layer)
        self._draw_walls(world_map, "Past an edge: other trips")

    def _draw_walls(self, world_map: WorldMap, hint: str) -> None:
        """Draw the border and walls, with the passenger and destination on the top border.

        `hint` goes on the bottom border if it fits and the map is not compact.
        """
        canvas = world_map.canvas
        right, bottom = world_map.layout.width - 1, world_map.layout.height - 1
        canvas.draw_text(0, 0, f"╭{'─' * (right - 1)}╮", MUTED)
        canvas.draw_text(0, bottom, f"╰{'─' * (right - 1)}╯", MUTED)
        for state, box in world_map.layout.iter_visible_boxes():
            position, x = TAXI_STATES[state][:2], box.x + box.width
            for y in range(box.y, box.y + box.height):
                canvas.draw_text(0, y, "│", MUTED)
                if x == right:
                    canvas.draw_text(x, y, "│", MUTED)
                else:
                    glyph = "█" if position in self.spec.east_walls else " "
                    canvas.draw_text(x, y, glyph, MUTED, palette.CELL_BACKGROUND)
        _, _, passenger, destination = TAXI_STATES[world_map.focus_state]
        passenger_text = "aboard" if passenger == IN_TAXI else f"at {LOCATION_NAMES[passenger]}"
        title = f" {PASSENGER_GLYPH} {passenger_text}, to ★ {LOCATION_NAMES[destination]} "
        canvas.draw_text_centered(0, title, TEXT | BOLD)
        if hint and not world_map.is_compact and len(hint) + 4 < right:
            canvas.draw_text_centered(bottom, f" {hint} ", MUTED)

    def draw_token(
        self, world_map: WorldMap, point: Point, name: str, color: int, token_offset: int
    ) -> None:
        """Draw a player's taxi. The focus state's taxi also shows the passenger, if aboard."""
        is_focus = point == world_map.get_cell_center(world_map.focus_state) and token_offset >= 0
        if is_focus and TAXI_STATES[world_map.focus_state].passenger == IN_TAXI:
            name = name + PASSENGER_GLYPH if world_map.cell_width > 5 else PASSENGER_GLYPH
        super().draw_token(world_map, point, name, color, token_offset)
