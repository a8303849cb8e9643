"""The duel screen."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from textual.app import ComposeResult
from textual.containers import VerticalGroup, VerticalScroll
from textual.screen import Screen

from snaketd.algorithms.config.settings import Settings
from snaketd.games.duel import Duel
from snaketd.games.game import Game, Opponent
from snaketd.games.game_file import save_game
from snaketd.rendering.terminal.base_layer import draw_token
from snaketd.rendering.terminal.palette import OPPONENT, PLAYER
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.base.base_app import get_running_app
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.duel.messages import (
    format_duel_outcome,
    format_opponent_status,
    format_score_rows,
)
from snaketd.screens.duel.opponent_form import OpponentFactory, prompt_for_opponent
from snaketd.screens.duel.opponent_trainer import OpponentTrainer
from snaketd.screens.play.base_play_screen import GAME_OVER_BINDINGS, MOVE_BINDINGS, BasePlayScreen
from snaketd.screens.play.last_move_view import LastMoveView
from snaketd.screens.play.move_messages import format_move_history
from snaketd.screens.play.position_chart import PlayerGame
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.screens.widgets.numeric_table import NumericTable
from snaketd.screens.widgets.text_views import TextView
from snaketd.worlds.world import World, WorldTransition

PROGRESS_INTERVAL_SECONDS = 0.25


def prompt_for_duel(
    screen: Screen[None] | None,
    world: World,
    settings: Settings | None = None,
    episode_count: int | None = None,
    default_opponent: str = "",
) -> None:
    """Open the opponent form, and start a duel on `world` when it is submitted.

    The duel replaces `screen` if that is a `DuelScreen`. None means the active screen. See
    `prompt_for_opponent` for the other parameters.
    """
    app = get_running_app()

    def start_duel(game: Game, opponent_factory: OpponentFactory) -> None:
        duel_screen = DuelScreen(game, opponent_factory=opponent_factory)
        duel_screen.opponent_config = settings, episode_count
        if isinstance(screen, DuelScreen):
            app.switch_screen(duel_screen)
        else:
            app.push_screen(duel_screen)

    prompt_for_opponent(
        screen or app.screen, world, start_duel, settings, episode_count, default_opponent
    )


class DuelScreen(BasePlayScreen):
    """A game in which an opponent makes a move after each of the player's moves."""

    NAME = "Duel"
    duel: Duel
    BINDINGS = [
        *MOVE_BINDINGS,
        *GAME_OVER_BINDINGS,
        bind_key("o", "change_opponent", "Opponent", "Choose another opponent"),
        *COMMON_BINDINGS,
    ]

    def __init__(
        self, game: Game, path: Path | None = None, opponent_factory: OpponentFactory | None = None
    ) -> None:
        """Start or resume `game`.

        `opponent_factory` runs in the background. Its opponent replaces `game.opponent` when it is
        ready, and catches up with the player's moves.
        """
        super().__init__(game, path)
        self._opponent_trainer = OpponentTrainer(opponent_factory) if opponent_factory else None
        # The settings and episode count with which the opponent form reopens.
        self.opponent_config: tuple[Settings | None, int | None] = (None, None)
        self._last_move_view, self._outcome_view = LastMoveView(game.world), TextView()
        self._opponent_view = TextView()
        self._score_table = NumericTable()
        self._history_view = TextView(classes="move-history")

    @classmethod
    def from_opponent(cls, world: World, opponent: Opponent) -> Self:
        return cls(Game(world, get_running_app().allocate_seed(), opponent=opponent))

    def on_mount(self) -> None:
        if self._opponent_trainer:
            self.run_in_background(self._opponent_trainer.run, self._set_opponent)
            self._progress_timer = self.set_interval(
                PROGRESS_INTERVAL_SECONDS, partial(self.request_redraw, is_urgent=False)
            )

    def on_unmount(self) -> None:
        if self._opponent_trainer:
            self._opponent_trainer.stop()

    def _set_opponent(self, opponent: Opponent | None) -> None:
        """Stop the progress timer, and replace the placeholder opponent with `opponent`.

        The player's moves are kept and saved. If `opponent` is None, because training failed or was
        stopped, only the timer is stopped.
        """
        self._progress_timer.stop()
        if opponent:
            self.game.opponent = opponent._replace(game_count=self.duel.opponent.game_count)
            self._opponent_trainer = None
            self.duel = Duel(self.game)
            if self.game.moves:
                self.autosave_game()

    def write_save_file(self) -> None:
        """Save the game, as a single-player game while the opponent is still training."""
        save_game(
            self.path, replace(self.game, opponent=None) if self._opponent_trainer else self.game
        )

    def start_game(self, game: Game, path: Path | None = None) -> None:
        super().start_game(game, path)
        self.duel = Duel(game)

    @property
    def can_move(self) -> bool:
        return super().can_move and not (
            self._opponent_trainer and self._opponent_trainer.failure_message
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._opponent_trainer and action in ("start_new_game", "play_again", "review_game"):
            return False
        if action == "start_new_game":
            return self.game.is_finished
        return super().check_action(action, parameters)

    def handle_move(self, move: WorldTransition) -> None:
        opponent_moves = [] if self._opponent_trainer else self.duel.advance_opponent()
        if opponent_moves and self.move_animations:
            delay_seconds = self.move_animations[0].duration_seconds
            animation = MoveAnimation(self.world, opponent_moves[0], delay_seconds=delay_seconds)
            self.move_animations.append(animation)

    def action_start_new_game(self) -> None:
        self.start_game(self.duel.create_next_game())

    def action_change_opponent(self) -> None:
        prompt_for_duel(self, self.world, *self.opponent_config)

    def format_heading(self) -> tuple[str, str]:
        subject, status = super().format_heading()
        is_result_pending = self.game.is_finished and (
            self.is_move_animating or self._opponent_trainer
        )
        if self.duel.opponent.game_count > 1 and not is_result_pending:
            subject += f"  {self.duel.format_match_score()}"
        return subject, status

    def get_charted_games(self) -> list[PlayerGame]:
        player_game, opponent_game = self.displayed_game, self.duel.opponent_game
        if not player_game.is_finished:
            opponent_game = replace(
                opponent_game, moves=opponent_game.moves[: len(player_game.moves)]
            )
        return [PlayerGame("you", player_game), PlayerGame("bot", opponent_game)]

    def draw_tokens(self, world_map: WorldMap) -> None:
        player_position = self.compute_token_position(world_map)
        opponent_position = world_map.get_cell_center(self.duel.opponent_game.state)
        if self.is_move_animating and self.move_animations[1:]:
            opponent_position = self.move_animations[1].compute_token_position(world_map)
        offset = int(player_position == opponent_position)  # separates tokens on the same cell
        draw_token(world_map, opponent_position, "BOT", OPPONENT, -offset)
        draw_token(world_map, player_position, "YOU", PLAYER, offset)

    def compose_sidebar(self) -> ComposeResult:
        yield VerticalGroup(self._last_move_view, self.action_list, self._outcome_view)
        yield VerticalScroll(
            self._opponent_view, self._score_table, self._history_view, can_focus=False
        )

    def update_sidebar(self) -> None:
        game, duel = self.displayed_game, self.duel
        is_over = game.is_finished and not self._opponent_trainer
        self._last_move_view.display, self._score_table.display = not is_over, is_over
        self._outcome_view.set_lines(format_duel_outcome(duel) if is_over else [])
        self._history_view.set_lines([] if is_over else format_move_history(game))
        if is_over:
            self._opponent_view.set_lines([])
            self._score_table.set_rows(format_score_rows(duel))
            return
        self._last_move_view.set_game(game, self.current_animation)
        if self._opponent_trainer:
            self._opponent_view.set_lines(self._opponent_trainer.format_status(game.is_finished))
        else:
            opponent_game = replace(
                duel.opponent_game, moves=duel.opponent_game.moves[: len(game.moves)]
            )
            self._opponent_view.set_lines(format_opponent_status(duel.opponent.name, opponent_game))
