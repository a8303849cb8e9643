"""The Teach screen."""

from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import VerticalScroll

from snaketd.errors import InputError
from snaketd.formatting import format_count, format_number
from snaketd.games.demonstrations import (
    DemonstrationSession,
    evaluate_weighted_policies,
    train_on_demonstrations,
)
from snaketd.games.game import Game
from snaketd.games.game_file import load_world_games
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, SUCCESS, TEXT
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.play.base_play_screen import (
    MOVE_BINDINGS,
    UNDO_BINDING,
    WORLD_BINDING,
    BasePlayScreen,
)
from snaketd.screens.widgets.calculation_view import CalculationView
from snaketd.screens.widgets.policy_grid import PolicyGrid
from snaketd.screens.widgets.text_views import TextView, format_key_values
from snaketd.solvers.optimal import solve_optimal
from snaketd.training.inspection.explanation import explain_update
from snaketd.worlds.world import WorldTransition


class TeachScreen(BasePlayScreen):
    """A game in which three agents update their values from the player's moves."""

    NAME = "Teach"
    BINDINGS = [
        *MOVE_BINDINGS,
        bind_key("m,tab", "cycle_agent", "Agent", "Show the next agent's update"),
        bind_key(
            "p",
            "toggle_policies",
            "Policies",
            "Show the agents' policies side by side, or the world",
        ),
        bind_key(
            "s",
            "train_on_history",
            "Train",
            "Start afresh from all your finished games on this world",
        ),
        UNDO_BINDING,
        bind_key(
            "n",
            "start_new_game",
            "New game",
            "Start a new game; the agents keep what finished games taught",
        ),
        WORLD_BINDING,
        *COMMON_BINDINGS,
    ]
    IS_ACTION_LIST_ALWAYS_VISIBLE = False

    def __init__(self, game: Game) -> None:
        self.demonstration_session = DemonstrationSession(game.world)
        super().__init__(game)
        self.agent_index = len(self.demonstration_session.agents) - 1
        self.is_showing_policies = False
        self.policy_values: list[float] = []  # each agent's start value, then the player's
        self._status_view = TextView()
        self._calculation_view = CalculationView()
        self._policy_value_view = TextView(id="policy-values")
        self._policy_grid = PolicyGrid(game.world, len(self.demonstration_session.agents) + 1)
        self._policy_grid.display = False

    def on_mount(self) -> None:
        self._evaluate_policies()

    def start_game(self, game: Game, path: Path | None = None) -> None:
        super().start_game(game, path)
        self.demonstration_session.start_game(game)

    def _set_policy_values(self, values: list[float]) -> None:
        self.policy_values = values

    def _evaluate_policies(self) -> None:
        """Store the exact start value of each agent's and the player's policy in `policy_values`.

        A large world is evaluated in the background.
        """
        evaluate = partial(
            evaluate_weighted_policies,
            self.world,
            self.demonstration_session.compute_action_weights(),
        )
        self.run_solver(self.world, evaluate, self._set_policy_values)

    def handle_move(self, move: WorldTransition) -> None:
        self.demonstration_session.observe_move(move)
        self._evaluate_policies()

    def action_start_new_game(self) -> None:
        super().action_start_new_game()
        self._evaluate_policies()

    def action_undo_move(self) -> None:
        if self.game.moves:
            super().action_undo_move()
            self.demonstration_session.undo_move()
            self._evaluate_policies()

    def action_cycle_agent(self) -> None:
        self.agent_index = (self.agent_index + 1) % len(self.demonstration_session.agents)

    def action_toggle_policies(self) -> None:
        self.is_showing_policies = not self.is_showing_policies

    def action_train_on_history(self) -> None:
        """Train new agents on the player's finished games on this world, then start a new game."""

        def set_session(demonstration_session: DemonstrationSession) -> None:
            if not demonstration_session.demonstrations:
                raise InputError(f"you have no finished games on {self.world.name} yet")
            self.demonstration_session = demonstration_session
            self.action_start_new_game()
            game_count_text = format_count(len(demonstration_session.demonstrations), "game")
            pass_count_text = format_count(demonstration_session.pass_count, "time")
            self.snake_app.dismiss_notifications()
            self.snake_app.show_notification(
                f"The agents replayed your {game_count_text} {pass_count_text}."
            )

        self.snake_app.show_notification("The agents are training on your games…")
        self.run_in_background(
            lambda: train_on_demonstrations(self.world, load_world_games(self.world)),
            set_session,
            "demonstrations",
        )

    def compose_body(self) -> ComposeResult:
        yield from super().compose_body()
        yield self._policy_grid

    def compose_sidebar(self) -> ComposeResult:
        yield VerticalScroll(
            self.action_list,
            self._status_view,
            self._calculation_view,
            id="update-details",
            can_focus=False,
        )
        yield self._policy_value_view

    def update_widgets(self) -> None:
        self.map_layout.display = not self.is_showing_policies
        self._policy_grid.display = self.is_showing_policies
        if not self.is_showing_policies:
            super().update_widgets()
            return
        titles = [
            *(agent.settings.method.title for agent in self.demonstration_session.agents),
            "You",
        ]
        for index, value in enumerate(self.policy_values):
            titles[index] += f" {format_number(value, self.world.decimals)}"
        self._policy_grid.set_policies(
            list(zip(titles, self.demonstration_session.compute_action_weights(), strict=True))
        )

    def update_sidebar(self) -> None:
        agent, status_lines = self.demonstration_session.agents[self.agent_index], list[Line]()
        title = agent.settings.method.title
        explanation = None
        if agent.last_update:
            status_lines.append([(f"{title} learns:", ACCENT | BOLD)])
            explanation = explain_update(
                self.world, agent.settings, agent.last_update[0], "", agent.last_update[1]
            )
        elif agent.pending_move:
            status_lines.append(f"{title} waits to see your next choice.")
        else:
            status_lines.append("Make a move, and see it learnt.")
        self._status_view.set_lines(status_lines)
        self._calculation_view.set_explanation(explanation)
        game_count_text = format_count(len(self.demonstration_session.demonstrations), "game")
        game_over_line: Line = [(f"★ {game_count_text} taught. n: another", ACCENT | BOLD)]
        self._policy_value_view.set_lines(
            [game_over_line] * self.displayed_game.is_finished + self._format_policy_values()
        )

    def _format_policy_values(self) -> list[Line]:
        """Format each policy's exact start value, with a star for agents that beat the player.

        Before the first finished game, return a prompt to finish one instead.
        """
        if not self.demonstration_session.demonstrations:
            return [[("Finish a game, and see how well each agent would play.", MUTED)]]
        world, rows = self.world, []
        for agent, value in zip(
            self.demonstration_session.agents, self.policy_values, strict=False
        ):
            beats_player = value > self.policy_values[-1] + 1e-9 * abs(value)
            name = agent.settings.method.title + " ★" * beats_player
            rows.append((name, value, SUCCESS if beats_player else TEXT))
        rows += [("you", value, ACCENT) for value in self.policy_values[-1:]]
        rows.append(("the optimum", solve_optimal(world, world.gamma).start_value, TEXT))
        value_lines = format_key_values(
            *((name, format_number(value, world.decimals), color) for name, value, color in rows)
        )
        return [[("Exact value of playing like", MUTED)], *value_lines]
