"""The interface through which screens and commands draw a world and offer its actions.

A subclass in `worlds/` registers itself for a world type by setting `spec_types`. Most extend
`CellRenderer`, which draws each layer cell by cell, or `TileRenderer`, which adds a grid layout.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from snaketd.array_types import BoolArray
from snaketd.module_discovery import import_submodules
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.layers import PolicyLayer, ValueLayer
from snaketd.rendering.terminal.layout import CellLayout
from snaketd.rendering.terminal.palette import BLACK, BOLD, LANDING, REVERSE, TEXT, UNDERLINE, WHITE
from snaketd.worlds.spec import WorldSpec, WorldTransition
from snaketd.worlds.world import World
lazy from snaketd.rendering.terminal.edit_tools import EditTools
lazy from snaketd.rendering.terminal.world_map import WorldMap

Point = tuple[float, float]  # (x, y) in braille dots: 2 per column and 4 per row
SpecTypes = type[WorldSpec] | tuple[type[WorldSpec], ...]
DIGIT_KEYS = "123456789"
MAX_OUTCOME_COUNT = 12

_RENDERER_CLASSES: list[type[WorldRenderer]] = []


class ActionChoice(NamedTuple):
    """An action as presented to a player."""

    action: int
    keys: tuple[str, ...]  # Textual names of the keys that take the action immediately
    label: str  # includes the key: " 2 d6 ", "▴ up   "
    outcome_spans: list[Span]  # the possible outcomes


class PlayKeyLabels(NamedTuple):
    """Key labels and help texts for the Play screen."""

    confirm_label: str = "Go"
    confirm_help: str = "Take the selected action"
    select_label: str = "Action"
    select_help: str = "Select another action, to see where it can lead"
    shortcut_label: str = "1 2 …"  # summarizes `ActionChoice.keys`
    shortcut_help: str = "Take the action with that number"
    choices_heading: str = "Each choice leads to"


class WorldRenderer(ABC):
    """The layout, drawing, key bindings and animation of one world in the terminal."""

    spec_types: ClassVar[SpecTypes]
    key_labels: ClassVar[PlayKeyLabels] = PlayKeyLabels()
    has_action_selection: ClassVar[bool] = True  # arrow keys select an action; space takes it
    has_die: ClassVar[bool] = False
    has_hop_animation: ClassVar[bool] = False  # the token visits each state of `get_token_path`
    has_trail: ClassVar[bool] = False
    event_colors: ClassVar[Mapping[str, int]] = {}  # by event name
    tie_legend: ClassVar[str] = "= tied"
    route_legend: ClassVar[str] = "Lit: most probable route"

    def __init_subclass__(cls) -> None:
        if "spec_types" in vars(cls):
            _RENDERER_CLASSES.append(cls)

    @classmethod
    def can_render(cls, world: World) -> bool:
        """Return whether this class can draw `world`, whose spec is one of `spec_types`.

        This selects among several renderers of one world type.
        """
        return True

    def __init__(self, world: World) -> None:
        self.world, self.spec = world, world.spec

    # Layout.

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The approximate numbers of cell rows and columns, for dividing up a screen."""

    @abstractmethod
    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> CellLayout:
        """Return a cell layout for `width` columns and `height` rows that shows `focus_state`.

        With `is_compact`, the layout may omit labels and tables.
        """

    @abstractmethod
    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        """Return the state to which an arrow key moves the cursor from `state`."""

    @abstractmethod
    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        """Return the canvas size for printing the whole map, or None if it is too large.

        `shows_values` requests cells wide enough for values rather than only for actions.
        """

    def get_printed_action_mask(self, chosen_mask: BoolArray, tied_mask: BoolArray) -> BoolArray:
        """Return the [state, action] mask of the actions that a printed policy map shows.

        By default this is `chosen_mask`. A subclass may add actions from `tied_mask`, which marks
        those whose value ties with the chosen action's.
        """
        return chosen_mask

    @property
    def min_width(self) -> int:
        """The number of columns that a compact policy map needs."""
        return 3 * self.shape[1]

    @property
    def min_height(self) -> int:
        """The number of rows that a compact policy map needs."""
        return self.shape[0]

    # Layers.

    @abstractmethod
    def draw_base_layer(self, world_map: WorldMap) -> None:
        """Draw the static features of the world."""

    @abstractmethod
    def draw_values(self, world_map: WorldMap, layer: ValueLayer) -> None:
        """Draw the map with each state's value, in place of the base layer."""

    @abstractmethod
    def draw_policy(self, world_map: WorldMap, layer: PolicyLayer) -> None:
        """Draw the map with each state's chosen actions, in place of the base layer."""

    def draw_game_state(self, world_map: WorldMap, moves: Sequence[WorldTransition]) -> None:
        """Draw what a game's latest `moves` add to the base layer, such as cards."""
        return

    def highlight_landing_cell(self, state: int, cell: Canvas) -> None:
        """Highlight a cell in which the selected action can land."""
        cell.fill(LANDING)
        if not cell.display.has_color:
            cell.set_style(TEXT | UNDERLINE | BOLD, LANDING)

    def draw_token(
        self, world_map: WorldMap, point: Point, name: str, color: int, token_offset: int
    ) -> None:
        """Draw a player's token, labeled `name`, at `point` (2 units per column and 4 per row).

        `token_offset` is 0 for a single token, and -1 or 1 to separate two tokens in one cell.
        """
        canvas, width, height = world_map.canvas, world_map.cell_width, world_map.cell_height
        text = name if width >= 4 and not (token_offset and height == 1) else name[0]
        text = f" {text} " if width >= 6 and len(text) > 1 else text
        x, y = int(point[0] - 1) // 2 - canvas.measure_text(text) // 2, int(point[1] + 0.5) // 4
        if token_offset:
            x, y = (x + token_offset, y) if height == 1 else (x, y - (token_offset < 0))
        if y < canvas.height + height:  # a token just below the map is drawn on its last row
            y = min(y, canvas.height - 1)
        canvas.draw_text(x, y, text, get_token_foreground(canvas), color)

    def format_action_legend(self, is_compact: bool = False) -> str:
        """Return the legend for a policy map, or "" if its symbols need none."""
        return ""

    def format_q_band_legend(self, world_map: WorldMap) -> str:
        """Return the legend for Q-values drawn as unlabeled color bands, or "" if unused."""
        return ""

    def format_q_wedge_legend(self, world_map: WorldMap) -> str:
        """Return the legend for Q-values drawn as colored wedges, or "" if unused."""
        return ""

    def create_edit_tools(self) -> EditTools | None:
        """Return new tools for an editor, or None if this world type is not editable."""
        return None

    # Play.

    @property
    def objective_text(self) -> str:
        """The objective shown to a player before the first move, or ""."""
        return ""

    @property
    def action_names(self) -> tuple[str, ...]:
        """The action names shown to a player."""
        return self.world.action_names

    @property
    def linear_goal_state(self) -> int | None:
        """The goal state if a higher state index means more progress, as on a board, or None."""
        return None

    def get_action_choices(self, state: int) -> list[ActionChoice]:
        return [
            ActionChoice(
                action,
                *self.get_keys_and_label(action, choice_index),
                self.format_outcomes(state, action),
            )
            for choice_index, action in enumerate(self.get_available_actions(state))
        ]

    def get_available_actions(self, state: int) -> list[int]:
        """Return the actions available in `state`, in the order shown to a player."""
        return [
            action
            for action, is_available in enumerate(self.world.action_mask[state].tolist())
            if is_available
        ]

    def get_keys_and_label(self, action: int, choice_index: int) -> tuple[tuple[str, ...], str]:
        """Return the shortcut keys and the label of `action`.

        `choice_index` is its index among the available actions. The first nine get a digit key.
        """
        digit = DIGIT_KEYS[choice_index : choice_index + 1]
        return tuple(digit), f" {digit:1} {self.world.action_names[action]} "

    def format_outcomes(self, state: int, action: int) -> list[Span]:
        """Return a (text, color) pair per distinct outcome of `action`, eliding a long list."""
        moves = self.world.get_transitions(state, action)
        spans = [(self.world.format_landing(move), self.get_move_color(move)) for move in moves]
        spans = list(dict.fromkeys(spans))
        if len(spans) > MAX_OUTCOME_COUNT:
            return [*spans[: MAX_OUTCOME_COUNT - 2], ("…", TEXT), spans[-1]]
        return spans

    def format_short_label(self, state: int) -> str:
        """Return a short label for `state`, for use in a list of moves."""
        return self.spec.format_state(state)

    def get_move_color(self, move: WorldTransition) -> int:
        return self.event_colors.get(self.world.get_event(move).name, TEXT)

    def format_headline(self, move: WorldTransition) -> str:
        return self.world.get_event(move).headline

    # Animation.

    def get_die_roll(self, move: WorldTransition) -> tuple[int, int] | None:
        """Return the face rolled in `move` and the die's side count, or None without a die."""
        return None

    def get_token_path(self, move: WorldTransition) -> list[int]:
        """Return the states that the token visits in `move`, starting with `move.state`.

        The path ends in the state where the token lands, before a snake, ladder or cliff moves it.
        """
        return [move.state, self.world.get_landing_state(move)]

    def interpolate_hop(self, world_map: WorldMap, start: int, end: int, progress: float) -> Point:
        """Return the token's position at `progress` (0 to 1) of a hop from state `start` to `end`.

        By default the token stays at `start` until the hop ends.
        """
        return world_map.get_cell_center(start)

    def is_victory(self, move: WorldTransition) -> bool:
        """Return whether a game that ends with `move` gets the victory animation."""
        return False

    def interpolate_slide(
        self, world_map: WorldMap, move: WorldTransition, progress: float
    ) -> Point:
        """Return the token's position at `progress` (0 to 1) of the slide that ends `move`.

        A slide, such as down a snake, goes from the state where the token lands to
        `move.next_state`.
        """
        x, y = world_map.get_cell_center(self.world.get_landing_state(move))
        end_x, end_y = world_map.get_cell_center(move.next_state)
        return x + (end_x - x) * progress, y + (end_y - y) * progress


def get_token_foreground(canvas: Canvas) -> int:
    return (BLACK if canvas.display.has_color else WHITE | REVERSE) | BOLD


@lru_cache(maxsize=8)
def get_renderer(world: World) -> WorldRenderer:
    """Return the cached renderer for `world`, creating it if necessary.

    Its class is the one registered for the most specific spec type whose `can_render` accepts
    `world`. `DefaultRenderer` accepts every world.
    """
    import_submodules("snaketd.rendering.terminal.worlds")
    return next(
        renderer_class(world)
        for spec_type in type(world.spec).__mro__
        for renderer_class in _RENDERER_CLASSES
        if spec_type in _get_spec_types(renderer_class) and renderer_class.can_render(world)
    )


def _get_spec_types(renderer_class: type[WorldRenderer]) -> tuple[type[WorldSpec], ...]:
    spec_types = renderer_class.spec_types
    return spec_types if isinstance(spec_types, tuple) else (spec_types,)
