"""The base class and key bindings of the screens on which a person plays a game."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList

from snaketd.errors import InputError
from snaketd.games.game import Game
from snaketd.games.game_file import generate_game_path, save_game
from snaketd.rendering.terminal.base_layer import (
    draw_base_layer,
    draw_token,
    draw_trail,
    highlight_landing_cells,
)
from snaketd.rendering.terminal.palette import PLAYER
from snaketd.rendering.terminal.victory_animation import draw_victory_animation
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import DIGIT_KEYS, PlayKeyLabels, Point, get_renderer
from snaketd.screens.base.base_app import StateChanged, get_running_app
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import bind_key
from snaketd.screens.play.action_list import ActionList, append_digit, get_choice_numbers
from snaketd.screens.play.move_messages import format_game_progress
from snaketd.screens.play.position_chart import PlayerGame, PositionChart
from snaketd.screens.widgets.map_layout import MapLayout
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.worlds.world import World, WorldTransition
lazy from snaketd.screens.base.command_palette import Choice
lazy from snaketd.screens.dialogs.picker import open_picker
lazy from snaketd.screens.dialogs.prompts import prompt_for_world
lazy from snaketd.screens.review.review_screen import ReviewScreen

TRAIL_LENGTH, SIDEBAR_HEIGHT = 12, 9
# Space restarts only a game this short. After a longer one, a held key would dismiss the result.
MAX_SHORT_GAME_MOVE_COUNT = 6
VICTORY_ANIMATION_SECONDS = 1.8
DEFAULT_KEY_LABELS = PlayKeyLabels()
MOVE_BINDINGS = [
    bind_key(
        "1",
        "choose_by_key('1')",
        "",
        DEFAULT_KEY_LABELS.shortcut_help,
        DEFAULT_KEY_LABELS.shortcut_label,
    ),
    *(bind_key(digit, f"choose_by_key('{digit}')") for digit in DIGIT_KEYS[1:] + "0"),
    bind_key("backspace", "erase_digit"),
    bind_key(
        "space,enter",
        "confirm_choice",
        DEFAULT_KEY_LABELS.confirm_label,
        DEFAULT_KEY_LABELS.confirm_help,
    ),
    bind_key("space,enter", "play_again", "Again", "Start another game"),
    bind_key("slash", "search_actions", "", "Find an action by its name", "/"),
    bind_key(
        "down,right,j,l",
        "move_selection(1)",
        DEFAULT_KEY_LABELS.select_label,
        DEFAULT_KEY_LABELS.select_help,
        "↑ ↓",
    ),
    bind_key("up,left,k,h", "move_selection(-1)"),
    bind_key("up,k", "move_in_direction('up')", "Walk", "Walk; h j k l do too", "arrows"),
    bind_key("right,l", "move_in_direction('right')"),
    bind_key("down,j", "move_in_direction('down')"),
    bind_key("left,h", "move_in_direction('left')"),
    bind_key("g", "move_in_direction('g')"),
    bind_key("d", "move_in_direction('d')"),
]
GAME_OVER_BINDINGS = [
    bind_key("n", "start_new_game", "New game", "Start a new game"),
    bind_key("r", "review_game", "Review", "Review this game, move by move"),
]
WORLD_BINDING = bind_key("w", "change_world", "World", "Change the world")
UNDO_BINDING = bind_key("u", "undo_move", "Undo", "Take back a move; the game counts as assisted")


class BasePlayScreen(BaseScreen):
    """The base class of screens on which a person plays: keys, animation, map and autosave.

    The Play, Duel, Teach and Blind screens subclass it, and supply the sidebar beside the map.
    """

    IS_ACTION_LIST_ALWAYS_VISIBLE = True  # False if a small terminal hides the list

    def __init__(self, game: Game, path: Path | None = None) -> None:
        super().__init__()
        self.action_list = ActionList()
        self._position_chart = PositionChart()
        self._has_reported_save_error = False
        self.start_game(game, path)

    @classmethod
    def from_world(cls, world: World) -> Self:
        return cls(Game(world, get_running_app().allocate_seed()))

    def start_game(self, game: Game, path: Path | None = None) -> None:
        """Make `game` the current game, saved at `path` or else in a new file."""
        self.game, self.world, self.path = game, game.world, path or generate_game_path()
        self.renderer = get_renderer(game.world)
        self.selected_index = 0  # index into the action choices
        self.typed_digits = ""  # a partly typed choice number
        self.move_animations: list[MoveAnimation] = []  # the player's is first
        self._victory_animation_start_time: float | None = None

    # Hooks for subclasses.

    def compose_sidebar(self) -> ComposeResult:
        """Yield one widget for each sidebar column. One of them must contain `action_list`."""
        raise NotImplementedError

    def update_sidebar(self) -> None:
        """Update the widgets of `compose_sidebar` from `displayed_game`."""
        raise NotImplementedError

    def get_charted_games(self) -> list[PlayerGame]:
        """Return the games to plot in the position chart beside a large board."""
        return []

    def handle_move(self, move: WorldTransition) -> None:
        """React to the player's `move`, after it is played and before the game is saved."""

    @property
    def can_move(self) -> bool:
        return not self.game.is_finished

    @property
    def is_won(self) -> bool:
        return self.game.is_finished and self.renderer.is_victory(self.game.moves[-1])

    # Animation state.

    @property
    def _victory_animation_progress(self) -> float:
        """The elapsed fraction of the victory animation: negative before it, 1 or more after."""
        if self._victory_animation_start_time is None:
            return 1.0
        return (time.monotonic() - self._victory_animation_start_time) / VICTORY_ANIMATION_SECONDS

    @property
    def is_move_animating(self) -> bool:
        return not all(animation.is_done for animation in self.move_animations)

    @property
    def current_animation(self) -> MoveAnimation | None:
        return self.move_animations[0] if self.is_move_animating else None

    @property
    def displayed_game(self) -> Game:
        """The game to draw, which omits the last move until that move's animation has finished."""
        return (
            replace(self.game, moves=self.game.moves[:-1]) if self.is_move_animating else self.game
        )

    # Key handling.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "play_again":
            return self.game.is_finished and len(self.game.moves) <= MAX_SHORT_GAME_MOVE_COUNT
        if (
            action == "confirm_choice"
            and self.can_move
            and len(self.renderer.get_available_actions(self.game.state)) == 1
        ):
            return True
        if action == "move_selection" and self.world.n_actions == 1:
            return False
        if action in (
            "choose_by_key",
            "erase_digit",
            "search_actions",
            "confirm_choice",
            "move_selection",
            "move_in_direction",
        ):
            # A world's actions are either selected from a list or played with direction keys.
            is_direction_key = action == "move_in_direction"
            return self.can_move and self.renderer.has_action_selection != is_direction_key
        return action != "review_game" or self.game.is_finished

    def customize_binding(self, binding: Binding) -> Binding:
        key_labels = self.renderer.key_labels
        if binding.action == "choose_by_key('1')":
            return replace(
                binding, key_display=key_labels.shortcut_label, tooltip=key_labels.shortcut_help
            )
        if binding.action == "confirm_choice":
            return replace(
                binding, description=key_labels.confirm_label, tooltip=key_labels.confirm_help
            )
        if binding.action == "move_in_direction('up')":
            return replace(
                binding, description=key_labels.confirm_label, tooltip=key_labels.shortcut_help
            )
        if binding.action == "move_selection(1)":
            return replace(
                binding, description=key_labels.select_label, tooltip=key_labels.select_help
            )
        return binding

    def handle_any_key_press(self) -> None:
        """Skip any running animation. The key then has its usual effect."""
        if self.is_move_animating or self._victory_animation_start_time:
            self.move_animations, self._victory_animation_start_time = [], None
            self.post_message(StateChanged())

    def action_choose_by_key(self, key: str) -> None:
        if numbers := get_choice_numbers(self.renderer, self.game.state):
            self._set_typed_digits(append_digit(self.typed_digits, key, numbers))
            return
        for choice_index, choice in enumerate(self.renderer.get_action_choices(self.game.state)):
            if key in choice.keys:
                self.play_choice(choice_index)
                return

    action_move_in_direction = action_choose_by_key

    def _set_typed_digits(self, typed_digits: str) -> None:
        self.typed_digits = typed_digits
        numbers = get_choice_numbers(self.renderer, self.game.state)
        if typed_digits in numbers:
            self.selected_index = numbers.index(typed_digits)

    def action_erase_digit(self) -> None:
        self._set_typed_digits(self.typed_digits[:-1])

    def action_search_actions(self) -> None:
        names = self.renderer.action_names
        choices = [
            Choice(names[choice.action], "", partial(self.play_choice, index))
            for index, choice in enumerate(self.renderer.get_action_choices(self.game.state))
        ]
        open_picker(self, "Action", choices)

    def action_confirm_choice(self) -> None:
        typed_digits, self.typed_digits = self.typed_digits, ""
        if typed_digits and typed_digits not in get_choice_numbers(self.renderer, self.game.state):
            raise InputError(f"{typed_digits} is not an available action here")
        self.play_choice(self.selected_index)

    def action_play_again(self) -> None:
        self.action_start_new_game()

    def action_move_selection(self, direction: int) -> None:
        action_count = len(self.renderer.get_available_actions(self.game.state))
        self.selected_index = (
            min(self.selected_index, action_count - 1) + direction
        ) % action_count
        self.typed_digits = ""

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Play the clicked action. If a move is being animated, end the animation instead."""
        with self.snake_app.report_input_errors():
            if self.is_move_animating:
                self.move_animations, self._victory_animation_start_time = [], None
            elif self.can_move:
                self.play_choice(self.action_list.first_visible_index + event.option_index)

    def play_choice(self, choice_index: int) -> None:
        """Play the action at `choice_index`, save the game and animate the move."""
        choices = self.renderer.get_action_choices(self.game.state)
        self.selected_index, self.typed_digits = min(choice_index, len(choices) - 1), ""
        move = self.game.play_action(choices[self.selected_index].action)
        self.move_animations = (
            [MoveAnimation(self.world, move)] if self.snake_app.is_animated else []
        )
        self.handle_move(move)
        self.autosave_game()
        self.start_animations()

    def start_animations(self) -> None:
        """Run `move_animations`, followed by the victory animation if the game is won.

        Does nothing if `move_animations` has no unfinished animation.
        """
        if self.is_move_animating:
            if self.is_won:
                self._victory_animation_start_time = time.monotonic() + sum(
                    animation.duration_seconds for animation in self.move_animations
                )
            self.animate_until(
                lambda: not self.is_move_animating and self._victory_animation_progress >= 1
            )

    def write_save_file(self) -> None:
        save_game(self.path, self.game)

    def autosave_game(self) -> None:
        """Save the game to `path`. Only the first `InputError` is shown to the user."""
        try:
            self.write_save_file()
        except InputError as error:
            if not self._has_reported_save_error:
                self.snake_app.show_notification(InputError(f"{error}. Play goes on, unsaved."))
            self._has_reported_save_error = True

    def action_undo_move(self) -> None:
        if self.game.moves:
            self.game.undo_move()
            self.move_animations, self.typed_digits = [], ""
            self.autosave_game()

    def action_start_new_game(self) -> None:
        self.start_game(Game(self.world, self.snake_app.allocate_seed()))

    def action_change_world(self) -> None:
        def set_world(world: World) -> None:
            self.snake_app.world = world
            self.app.switch_screen(self.from_world(world))

        prompt_for_world(self, self.world, set_world)

    def action_review_game(self) -> None:
        self.app.push_screen(ReviewScreen(self.game))

    # Rendering.

    def compose_body(self) -> ComposeResult:
        self.map_layout = MapLayout(
            self._position_chart, *self.compose_sidebar(), min_bottom_height=SIDEBAR_HEIGHT
        )
        self.map_layout.update_layout(self.world, self.body_size)
        yield self.map_layout

    def format_heading(self) -> tuple[str, str]:
        game = self.displayed_game
        assistance_text = f"  with {game.assistance_text}" if game.assistance_text else ""
        return f"{self.world.name}  seed {game.seed}{assistance_text}", format_game_progress(game)

    def update_widgets(self) -> None:
        game, animation = self.displayed_game, self.current_animation
        state = None if game.is_finished else game.state
        self.action_list.update_choices(
            self.renderer, state, self.selected_index, self.typed_digits
        )
        self.map_layout.update_map(
            self.world, self.draw_map, animation.focus_state if animation else game.state
        )
        self._position_chart.set_games(self.get_charted_games(), self.renderer.linear_goal_state)
        self.update_sidebar()

    def draw_map(self, world_map: WorldMap) -> None:
        world_map.has_action_panel = self.IS_ACTION_LIST_ALWAYS_VISIBLE
        draw_base_layer(world_map, self.displayed_game.moves)
        draw_trail(world_map, [move.state for move in self.game.moves[-TRAIL_LENGTH:]])
        if (
            self.can_move
            and not self.is_move_animating
            and (selected_choice := self.action_list.selected_choice)
        ):
            highlight_landing_cells(world_map, self.game.state, selected_choice.action)
        self.draw_victory_and_tokens(world_map)

    def draw_victory_and_tokens(self, world_map: WorldMap) -> None:
        """Draw the victory animation, if it is running, and the tokens."""
        if 0 <= (progress := self._victory_animation_progress) < 1:
            draw_victory_animation(world_map, self.game.state, progress)
        self.draw_tokens(world_map)

    def compute_token_position(self, world_map: WorldMap) -> Point:
        animation = self.current_animation
        if animation:
            return animation.compute_token_position(world_map)
        return world_map.get_cell_center(self.game.state)

    def draw_tokens(self, world_map: WorldMap) -> None:
        draw_token(world_map, self.compute_token_position(world_map), "YOU", PLAYER)
