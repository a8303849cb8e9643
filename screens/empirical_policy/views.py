"""Views of the player's empirical policy: a comparison, regret by state and regret by game."""

import numpy as np
from textual.app import ComposeResult
from textual.containers import Container, VerticalScroll

from snaketd.chart import Chart, Series, compute_moving_average
from snaketd.formatting import format_number
from snaketd.games import coach
from snaketd.games.empirical_policy import EmpiricalPolicy
from snaketd.games.game import Opponent
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.overlays import ColorScale, draw_values
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.widgets.chart_view import ChartView
from snaketd.screens.widgets.map_layout import MapLayout
from snaketd.screens.widgets.numeric_table import NumericTable
from snaketd.screens.widgets.policy_grid import PolicyGrid
from snaketd.screens.widgets.text_views import TextView, format_key_values
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.worlds.world import World

MAX_LISTED_STATE_COUNT = 30
TOO_FEW_GAMES_MESSAGE = "Finish two games here, and this view will show whether you are improving."


class PolicyComparisonView(Container):
    """The empirical, learned and optimal policies side by side."""

    def __init__(self, world: World) -> None:
        self._world, self._text_view = world, TextView()
        self._policy_grid = PolicyGrid(world, 3, self._text_view)
        super().__init__(self._policy_grid, id="side-by-side")

    def set_policies(
        self, empirical_policy: EmpiricalPolicy, learned_policy: Opponent | None
    ) -> None:
        world, optimum = self._world, solve_optimal(self._world, self._world.gamma)
        actions = np.array((learned_policy and learned_policy.policy) or [-1] * world.n_states)
        self._policy_grid.set_policies(
            [
                ("What you choose most", empirical_policy.action_counts.astype(float)),
                (
                    learned_policy.name if learned_policy else "Training an agent…",
                    create_deterministic_policy(world, actions),
                ),
                ("The optimum", create_deterministic_policy(world, optimum.policy)),
            ]
        )
        value_lines = format_key_values(
            ("you", format_number(empirical_policy.start_value, world.decimals), ACCENT | BOLD),
            ("the optimum", format_number(optimum.start_value, world.decimals)),
        )
        legend = (
            f"{get_renderer(world).format_action_legend(is_compact=True)} ! is suboptimal.".strip()
        )
        unvisited_legend = "· you have not been there, and count as playing at random."
        caption = [("Exact value of playing like", MUTED)]
        self._text_view.set_lines(
            [caption, *value_lines, "", [(legend, MUTED)], [(unvisited_legend, MUTED)]]
        )


class StateRegretView(Container):
    """A heat map and a table of the states in which the player had the most regret."""

    def __init__(self, world: World) -> None:
        self._world, self._caption_view, self._table = world, TextView(), NumericTable()
        self._map_layout = MapLayout(
            VerticalScroll(self._caption_view, self._table, can_focus=False)
        )
        super().__init__(self._map_layout, id="costly-states")

    def set_policies(
        self, empirical_policy: EmpiricalPolicy, learned_policy: Opponent | None
    ) -> None:
        world, regret, names = self._world, empirical_policy.state_regrets, self._world.action_names
        high_regret_states = [
            state
            for state in np.argsort(-regret)[:MAX_LISTED_STATE_COUNT].tolist()
            if regret[state] > 0
        ]

        def draw_map(world_map: WorldMap) -> None:
            draw_values(world_map, regret, regret > 0, ColorScale(regret))

        self._map_layout.update_map(world, draw_map, next(iter(high_regret_states), None))
        caption = (
            "What each state has cost you"
            if high_regret_states
            else "No state has cost you anything."
        )
        self._caption_view.set_lines([[(caption, ACCENT | BOLD)]])
        rows: list[list[Line]] = [
            [
                world.spec.format_state(state),
                names[empirical_policy.find_max_regret_action(world, state)],
                names[coach.get_recommended_actions(world, state)[0]],
                format_number(regret[state], world.decimals),
            ]
            for state in high_regret_states
        ]
        self._table.set_rows([["state", "chose", "best", "cost"], *rows] if rows else [])


class RegretHistoryView(Container):
    """A chart of the player's regret in each game."""

    def __init__(self) -> None:
        super().__init__(id="over-time")
        self._text_view, self._chart_view = TextView(), ChartView()
        self._empirical_policy: EmpiricalPolicy | None = None

    def compose(self) -> ComposeResult:
        yield self._text_view
        yield self._chart_view

    def set_policies(
        self, empirical_policy: EmpiricalPolicy, learned_policy: Opponent | None
    ) -> None:
        if empirical_policy is self._empirical_policy:
            return
        self._empirical_policy = empirical_policy
        game_regrets = np.array(empirical_policy.game_regrets, dtype=float)
        if len(game_regrets) < 2:
            self._text_view.set_lines([TOO_FEW_GAMES_MESSAGE])
            return
        game_numbers = np.arange(1.0, len(game_regrets) + 1)
        series = [
            Series("each game", game_numbers, game_regrets),
            Series("moving average", game_numbers, compute_moving_average(game_regrets, 0.2)),
        ]
        self._chart_view.set_chart(
            Chart("Mistakes per game", "game", series, reference_lines={"best play": 0})
        )
