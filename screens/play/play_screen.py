"""The Play screen."""

from pathlib import Path

from textual.app import ComposeResult
from textual.containers import VerticalGroup, VerticalScroll

from snaketd.games import coach
from snaketd.games.game import Game
from snaketd.games.regret import GameAnalysis, analyze_game
from snaketd.rendering.terminal.canvas import Line
from snaketd.screens.base.base_app import WatchRequested
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.play import coach_messages
from snaketd.screens.play.base_play_screen import (
    GAME_OVER_BINDINGS,
    MOVE_BINDINGS,
    UNDO_BINDING,
    WORLD_BINDING,
    BasePlayScreen,
)
from snaketd.screens.play.last_move_view import LastMoveView
from snaketd.screens.play.move_messages import format_move_history
from snaketd.screens.play.position_chart import PlayerGame
from snaketd.screens.widgets.text_views import TextView
from snaketd.worlds.world import WorldTransition


class PlayScreen(BasePlayScreen):
    """A single-player game with hints, undo and a coach."""

    NAME = "Play"
    BINDINGS = [
        *MOVE_BINDINGS,
        bind_key("i", "show_hint", "Hint", "Show action values; the game counts as assisted"),
        UNDO_BINDING,
        bind_key("c", "toggle_coach", "Coach", "Turn the verdict after each move on or off"),
        *GAME_OVER_BINDINGS,
        bind_key("a", "watch_agent", "Watch an agent", "Watch an agent learn this world"),
        WORLD_BINDING,
        *COMMON_BINDINGS,
    ]

    def __init__(self, game: Game, path: Path | None = None) -> None:
        super().__init__(game, path)
        self.is_coach_enabled = False
        self._previous_analyses: list[GameAnalysis] = []  # of earlier games on this screen
        self._last_move_view, self._score_view = LastMoveView(game.world), TextView()
        self._coach_view, self._history_view = TextView(), TextView(classes="move-history")

    def start_game(self, game: Game, path: Path | None = None) -> None:
        super().start_game(game, path)
        self.is_hint_visible = False

    def get_charted_games(self) -> list[PlayerGame]:
        return [PlayerGame("you", self.displayed_game)]

    def handle_move(self, move: WorldTransition) -> None:
        self.is_hint_visible = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("show_hint", "toggle_coach", "watch_agent"):
            return self.game.is_finished == (action == "watch_agent")
        return super().check_action(action, parameters)

    def action_show_hint(self) -> None:
        self.game.hint_count += not self.is_hint_visible
        self.is_hint_visible, self.typed_digits = True, ""
        available_actions = [
            choice.action for choice in self.renderer.get_action_choices(self.game.state)
        ]
        self.selected_index = available_actions.index(
            coach.get_recommended_actions(self.world, self.game.state)[0]
        )
        if self.game.moves:
            self.autosave_game()

    def action_undo_move(self) -> None:
        self.is_hint_visible = self.is_hint_visible and not self.game.moves
        super().action_undo_move()

    def action_start_new_game(self) -> None:
        if self.game.is_finished:
            self._previous_analyses.append(analyze_game(self.game))
        super().action_start_new_game()

    def action_toggle_coach(self) -> None:
        self.is_coach_enabled = not self.is_coach_enabled

    def action_watch_agent(self) -> None:
        self.post_message(WatchRequested(self.world))

    def compose_sidebar(self) -> ComposeResult:
        yield VerticalGroup(self._last_move_view, self.action_list, self._score_view)
        yield VerticalScroll(self._coach_view, self._history_view, can_focus=False)

    def update_sidebar(self) -> None:
        game = self.displayed_game
        self._last_move_view.display = not game.is_finished
        if game.is_finished:
            result = analyze_game(game)
            self._score_view.set_lines(coach_messages.format_game_result(game, result))
            coach_lines = coach_messages.format_score_breakdown(game, result)
            if self._previous_analyses:
                analyses = [*self._previous_analyses, result]
                coach_lines.insert(0, coach_messages.format_game_totals(self.world, analyses))
            self._coach_view.set_lines(coach_lines)
            self._history_view.set_lines([])
        else:
            self._last_move_view.set_game(game, self.current_animation)
            self._score_view.set_lines([])
            self._coach_view.set_lines(self._format_coach_lines(game))
            self._history_view.set_lines(format_move_history(game))

    def _format_coach_lines(self, game: Game) -> list[Line]:
        if self.is_hint_visible:
            return [*coach_messages.format_hint(game), ""]
        if not (game.moves or self.is_coach_enabled):
            return coach_messages.format_game_introduction(game)
        return [coach_messages.format_move_feedback(game), ""] if self.is_coach_enabled else []
