"""The screen on which a blind race is played."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalGroup
from textual.screen import Screen

from snaketd.games.observations import Observation
from snaketd.games.race import Race
from snaketd.games.race_config import NAMES_LEVEL, RaceConfig
from snaketd.games.race_file import generate_race_path, save_race
from snaketd.rendering.terminal.base_layer import draw_trail
from snaketd.rendering.terminal.fog_of_war import FogOfWar, create_fog
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.blind import race_messages
from snaketd.screens.blind.blind_renderer import BlindRenderer
from snaketd.screens.blind.race_form import open_race_config_form
from snaketd.screens.blind.results_maps import get_visited_cells
from snaketd.screens.blind.results_screen import RaceResultsScreen
from snaketd.screens.blind.scoreboard import RaceScores, Scoreboard, format_score
from snaketd.screens.blind.transition_table import ObservedTransitionTable
from snaketd.screens.play.base_play_screen import MOVE_BINDINGS, TRAIL_LENGTH, BasePlayScreen
from snaketd.screens.play.last_move_view import LastMoveView
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.screens.widgets.text_views import TextView
from snaketd.worlds.world import World


def prompt_for_race(screen: Screen[Any], world: World) -> None:
    """Open the race form over `screen`, and start the race when the form is submitted."""
    open_race_config_form(
        screen, world, lambda config: screen.app.push_screen(create_new_race_screen(config))
    )


def create_new_race_screen(config: RaceConfig) -> BaseScreen:
    return BlindScreen(Race(config))


def create_race_screen(race: Race, path: Path | None = None) -> BaseScreen:
    """Return the screen that resumes `race`, or its results screen if it is finished."""
    if race.is_finished:
        return RaceResultsScreen(race, path, create_new_race_screen)
    return BlindScreen(race, path)


class BlindScreen(BasePlayScreen):
    """The screen for a race against an agent, with a partly hidden map or only state names."""

    NAME = "Blind"
    DEFAULT_CSS = """
    BlindScreen #main-column { width: 1fr; padding: 0 1; }
    BlindScreen #main-column > ActionList { margin: 1 0 0 0; }
    BlindScreen #main-column > ObservedTransitionTable { margin: 1 0 0 0; }
    BlindScreen #sidebar { width: 35%; min-width: 28; }
    BlindScreen #sidebar > * { margin: 0 0 1 0; }
    BlindScreen .race-panel { height: 1fr; min-height: 4; }
    BlindScreen Scoreboard { height: 100fr; }
    BlindScreen .race-panel > .move-history { padding: 1 0 0 0; min-height: 0; }
    """
    BINDINGS = [
        *(binding for binding in MOVE_BINDINGS if binding.action != "play_again"),
        bind_key("space,enter", "advance_race", "Next episode", "Continue after an episode ends"),
        bind_key("x", "forfeit_episode", "Give up", "Play the rest of this episode at random"),
        bind_key(
            "o", "configure_race", "Other race", "Set up another race; this one stays in History"
        ),
        *COMMON_BINDINGS,
    ]

    def __init__(self, race: Race, path: Path | None = None) -> None:
        self.race = race
        super().__init__(race.player.games[-1], path or generate_race_path())
        self.fog = self._previous_fog = self._compute_fog()
        self._shows_die = self.fog is not None and get_renderer(self.world).has_die
        self._last_move_view = LastMoveView(self.world)
        self._status_view = TextView()
        self._scoreboard = Scoreboard()
        self._location_view = TextView()
        self._transition_table = ObservedTransitionTable()
        self._move_log_view = TextView(classes="move-history")
        self.renderer = BlindRenderer(race)

    def _compute_fog(self) -> FogOfWar | None:
        """Return the fog of war that hides the cells the player has not seen in any episode.

        Return None if the race shows only state names, or its world does not support fog.
        """
        if self.race.config.level == NAMES_LEVEL:
            return None
        moves = [move for game in self.race.player.games for move in game.moves]
        return create_fog(self.world, moves, get_visited_cells(self.race.player))

    # Key handling.

    @property
    def can_move(self) -> bool:
        return not self.race.player.episode.is_over

    @property
    def is_won(self) -> bool:
        return self.game.is_terminated and get_renderer(self.world).is_victory(self.game.moves[-1])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("advance_race", "forfeit_episode"):
            return self.can_move == (action == "forfeit_episode")
        return super().check_action(action, parameters)

    def customize_binding(self, binding: Binding) -> Binding:
        if binding.action == "advance_race" and self.race.is_finished:
            return replace(binding, description="Lift the fog")
        return super().customize_binding(binding)

    def play_choice(self, choice_index: int) -> None:
        keys = self.race.available_keys
        self.selected_index, self.typed_digits = min(choice_index, len(keys) - 1), ""
        self.race.press_key(keys[self.selected_index])
        self._sync_with_race()
        is_animated = self.snake_app.is_animated
        if is_animated and self.fog and (move := self.fog.find_revealed_move(self.game.moves[-1])):
            self.move_animations = [MoveAnimation(self.fog.revealed_world, move)]
        self.start_animations()

    def action_forfeit_episode(self) -> None:
        self.race.give_up()
        self._sync_with_race()

    def action_advance_race(self) -> None:
        if self.race.is_finished:
            self.app.switch_screen(create_race_screen(self.race, self.path))
        else:
            self.race.start_next_episode()
            self._sync_with_race()

    def action_configure_race(self) -> None:
        def start_race(config: RaceConfig) -> None:
            self.app.switch_screen(create_new_race_screen(config))

        open_race_config_form(self, self.snake_app.world, start_race, self.race.config)

    def _sync_with_race(self) -> None:
        """Update the game, fog and renderer after the race has changed, and save the race."""
        self.game, self.move_animations = self.race.player.games[-1], []
        self._previous_fog, self.fog = self.fog, self._compute_fog()
        # `ActionList` caches by renderer, so a new instance makes it show the new observations.
        self.renderer = BlindRenderer(self.race)
        self.autosave_game()

    def write_save_file(self) -> None:
        save_race(self.path, self.race)

    # Rendering.

    def compose_body(self) -> ComposeResult:
        if self.fog:
            yield from super().compose_body()
        else:
            main_column = Vertical(
                self._location_view,
                self._status_view,
                self.action_list,
                self._transition_table,
                id="main-column",
            )
            yield Horizontal(main_column, Vertical(self._create_race_panel(), id="sidebar"))

    def compose_sidebar(self) -> ComposeResult:
        yield VerticalGroup(
            *[self._last_move_view] * self._shows_die, self._status_view, self.action_list
        )
        yield self._create_race_panel()

    def _create_race_panel(self) -> Vertical:
        return Vertical(self._scoreboard, self._move_log_view, classes="race-panel")

    @property
    def _observations(self) -> list[Observation]:
        """This episode's observations, excluding a move that is still being animated."""
        return self.race.player.episode.observations[: len(self.displayed_game.moves)]

    def format_heading(self) -> tuple[str, str]:
        config, observations = self.race.config, self._observations
        score = sum(
            config.discount**step_index * observation.reward
            for step_index, observation in enumerate(observations)
        )
        episode_text = f"Episode {len(self.race.player.episodes)}/{config.episode_count}"
        remaining_move_count = config.max_steps - len(observations)
        return (
            self.world.name,
            f"{episode_text}  Moves left {remaining_move_count}  Score {format_score(score)}",
        )

    def update_widgets(self) -> None:
        race, observations = self.race, self._observations
        is_over = not (self.can_move or self.is_move_animating)
        if not self.is_move_animating:
            state = None if is_over else race.player.state
            self.action_list.update_choices(
                self.renderer, state, self.selected_index, self.typed_digits
            )
        if is_over:
            self._status_view.set_lines(race_messages.format_episode_result_lines(race))
        elif race.has_started or self.is_move_animating:
            status_line = race_messages.format_status_line(
                race, observations, is_event_shown=self._shows_die
            )
            self._status_view.set_lines([status_line])
        else:
            self._status_view.set_lines([race_messages.format_intro_line(race)])
        self._scoreboard.set_scores(
            RaceScores.from_race(race, is_last_pending=self.is_move_animating and not self.can_move)
        )
        self._move_log_view.set_lines(
            race_messages.format_move_log_lines(race, observations, self.renderer.action_names)
        )
        if fog := self._visible_fog:
            if self._shows_die:
                self._last_move_view.display = not is_over
                self._last_move_view.set_game(
                    replace(self.displayed_game, world=fog.revealed_world), self.current_animation
                )
            focus_state = (
                self.current_animation.state if self.current_animation else self.game.state
            )
            self.map_layout.update_map(fog.revealed_world, self.draw_map, focus_state)
        else:
            self._location_view.set_lines(
                [] if is_over else [race_messages.format_location_line(race)]
            )
            self._transition_table.set_race(race, self.renderer.action_names)

    @property
    def _visible_fog(self) -> FogOfWar | None:
        """The fog of war to draw, or None if no map is shown.

        Cells that a move reveals stay hidden until the animated token reaches its landing cell.
        """
        animation = self.current_animation
        is_in_transit = (
            animation and animation.state != self.race.player.episode.observations[-1].landing_state
        )
        return self._previous_fog if is_in_transit else self.fog

    def draw_map(self, world_map: WorldMap) -> None:
        if fog := self._visible_fog:
            world_map.has_action_panel, moves = True, self.displayed_game.moves
            fog.draw(world_map, moves[-1] if moves else None)
            draw_trail(world_map, [move.state for move in self.game.moves[-TRAIL_LENGTH:]])
            self.draw_victory_and_tokens(world_map)
