"""The Review screen."""

import numpy as np
from rich.cells import cell_len
from textual.app import ComposeResult

from snaketd.chart import Chart, Series
from snaketd.formatting import format_number
from snaketd.games import coach
from snaketd.games.game import Game, Opponent
from snaketd.games.regret import analyze_game
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BOLD,
    ERROR,
    LANDING,
    MUTED,
    PLAYER,
    SUCCESS,
    TEXT,
)
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import COMMON_BINDINGS, bind_key
from snaketd.screens.review.learned_policy import request_learned_policy
from snaketd.screens.widgets.chart_view import ChartView
from snaketd.screens.widgets.map_layout import MapLayout
from snaketd.screens.widgets.text_views import TextView, format_key_values
from snaketd.screens.widgets.virtual_table import TableColumn, VirtualTable

MAX_ACTION_NAME_WIDTH = 8  # in the table; the move details show the full name


class ReviewScreen(BaseScreen):
    """A game's moves with the regret and luck of each, and a chart of the expected score."""

    NAME = "Review"
    BINDINGS = [
        bind_key(
            "right,l,down,j,space", "move_selection(1)", "Move", "Step through the moves", "← →"
        ),
        bind_key("left,h,up,k", "move_selection(-1)"),
        bind_key(
            "home", "move_selection(-1000000000)", "", "Go to the first move; End goes to the last"
        ),
        bind_key("end", "move_selection(1000000000)"),
        bind_key(
            "w", "select_worst_move", "Worst moves", "Jump to the worst move, then the next worst"
        ),
        *COMMON_BINDINGS,
    ]

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.game, self.world, self.analysis = game, game.world, analyze_game(game)
        self.learned_policy: Opponent | None = None
        self._worst_move_indices, self._has_jumped_to_worst = self.analysis.rank_mistakes(), False
        initial_expected_score = self.analysis.optimal_return + self.analysis.start_luck
        move_scores = [move_analysis.expected_score for move_analysis in self.analysis.moves]
        expected_scores = np.array([initial_expected_score, *move_scores])
        self._expected_score_series = Series(
            "", np.arange(len(expected_scores), dtype=float), expected_scores
        )
        self._text_view, self._chart_view = TextView(), ChartView()
        self._table = VirtualTable(
            self._create_columns(), range(len(game.moves)), self._format_cells
        )
        self._map_layout = MapLayout(
            self._text_view, self._table, self._chart_view, min_bottom_height=10
        )

    @property
    def move_index(self) -> int:
        return self._table.cursor_row

    def compose_body(self) -> ComposeResult:
        yield self._map_layout

    def _set_learned_policy(self, policy: Opponent | None) -> None:
        self.learned_policy = policy

    def on_mount(self) -> None:
        self.set_focus(self._table, scroll_visible=False)
        self.call_after_refresh(request_learned_policy, self, self.world, self._set_learned_policy)

    def on_virtual_table_highlighted(self) -> None:
        self.request_redraw()

    def action_move_selection(self, row_offset: int) -> None:
        self._table.set_cursor_row(self.move_index + row_offset)

    def action_select_worst_move(self) -> None:
        """Select the move with the most regret, or the next worst on repeated presses."""
        if not self._worst_move_indices:
            self.snake_app.show_notification("There is no worst move: every one was best.")
            return
        is_cycling = self._has_jumped_to_worst and self.move_index in self._worst_move_indices
        rank = self._worst_move_indices.index(self.move_index) + 1 if is_cycling else 0
        self._table.set_cursor_row(self._worst_move_indices[rank % len(self._worst_move_indices)])
        self._has_jumped_to_worst = True

    def format_heading(self) -> tuple[str, str]:
        decimals, analysis = self.world.decimals, self.analysis
        regret_text = format_number(analysis.regret, decimals)
        luck_text = format_number(analysis.luck, decimals, show_sign=True)
        subject = f"{self.world.name}  mistakes {regret_text}  luck {luck_text}"
        return subject, f"Move {self.move_index + 1} of {len(analysis.moves)}"

    def update_widgets(self) -> None:
        self._map_layout.update_map(
            self.world, self._draw_map, self.game.moves[self.move_index].state
        )
        self._text_view.set_lines(self._format_move_details())
        title = "Expected final score"
        self._chart_view.set_chart(
            Chart(title, "move", [self._expected_score_series], cursor_x=self.move_index + 1)
        )

    def _draw_map(self, world_map: WorldMap) -> None:
        move = self.game.moves[self.move_index]
        draw_base_layer(world_map, self.game.moves[: self.move_index])
        world_map.get_cell(move.next_state).fill(LANDING)
        draw_token(world_map, world_map.get_cell_center(move.state), "YOU", PLAYER)

    def _format_move_details(self) -> list[Line]:
        """Format the selected move beside the learned and optimal actions in its state."""
        world = self.world
        move_analysis = self.analysis.moves[self.move_index]
        learned_policy = self.learned_policy
        move, names, format_state = move_analysis.move, world.action_names, world.spec.format_state
        agent_row = "The agent", "training…"
        if learned_policy and learned_policy.policy:
            agent_row = (
                learned_policy.name.partition(",")[0],
                names[learned_policy.policy[move.state]],
            )
        heading = f"From {format_state(move.state)} to {coach.format_destination(world, move)}"
        return [
            [(heading, TEXT | BOLD)],
            *format_key_values(
                ("You chose", names[move.action], ACCENT | BOLD),
                agent_row,
                ("The optimum", coach.format_recommended_actions(world, move.state)),
            ),
            [(coach.format_move_feedback(world, move), ERROR if move_analysis.regret else SUCCESS)],
        ]

    def _create_columns(self) -> list[TableColumn]:
        moves, decimals = self.analysis.moves, self.world.decimals
        name_width = min(
            MAX_ACTION_NAME_WIDTH, max(map(cell_len, ("chose", *self.world.action_names)))
        )
        regret_width = max(
            len(format_number(move_analysis.regret, decimals)) for move_analysis in moves
        )
        luck_width = max(
            len(format_number(move_analysis.luck, decimals, show_sign=True))
            for move_analysis in moves
        )
        return [
            TableColumn("#", len(str(len(moves))), is_numeric=True),
            TableColumn("chose", name_width),
            TableColumn("cost", max(4, regret_width), is_numeric=True),
            TableColumn("luck", max(4, luck_width), is_numeric=True),
        ]

    def _format_cells(self, move_index: int) -> list[Line]:
        move_analysis, decimals = self.analysis.moves[move_index], self.world.decimals
        regret = move_analysis.regret
        return [
            [(str(move_index + 1), MUTED)],
            self.world.action_names[move_analysis.move.action],
            [(format_number(regret, decimals), ERROR) if regret else ("best", SUCCESS)],
            [(format_number(move_analysis.luck, decimals, show_sign=True), MUTED)],
        ]
