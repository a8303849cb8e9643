"""The views of a lesson step: a game, a map, a chart, a drill, or Watch panels."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widget import Widget

from snaketd.course.lessons.session import LessonSession
from snaketd.course.lessons.step_state import StepState
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token, draw_trail
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.fog_of_war import create_fog
from snaketd.rendering.terminal.overlays import ColorScale, draw_cursor, draw_policy, draw_values
from snaketd.rendering.terminal.palette import BOLD, MUTED, PLAYER, SERIES_COLORS
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.learn.drill_view import DrillView
from snaketd.screens.play.action_list import ActionList
from snaketd.screens.play.base_play_screen import TRAIL_LENGTH
from snaketd.screens.play.last_move_view import LastMoveView
from snaketd.screens.watch.panels import Panel, PanelState
from snaketd.screens.watch.panels.board_panel import BoardPanel
from snaketd.screens.watch.panels.curve_panel import CurvePanel
from snaketd.screens.watch.panels.error_panels import EstimationErrorPanel, TDErrorPanel
from snaketd.screens.watch.panels.policy_panel import PolicyPanel
from snaketd.screens.watch.panels.update_panel import UpdatePanel
from snaketd.screens.watch.panels.values_panel import ValuesPanel
from snaketd.screens.widgets.chart_view import ChartView
from snaketd.screens.widgets.map_layout import MapLayout
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.screens.widgets.text_views import TextView
from snaketd.screens.widgets.world_view import WorldView
from snaketd.training.inspection.snapshot import Snapshot
from snaketd.worlds.world import World

# The keys are values of `show` in lesson files.
PANELS_BY_NAME: dict[str, type[Panel]] = {
    "board": BoardPanel,
    "values": ValuesPanel,
    "errors": TDErrorPanel,
    "policy": PolicyPanel,
    "curve": CurvePanel,
    "truth": EstimationErrorPanel,
    "update": UpdatePanel,
}
SIDEBAR_HEIGHT = 5


class FixedCursorValuesPanel(ValuesPanel):
    """A Values panel whose cursor is set by the lesson, so its legend omits the cursor keys."""

    def _update_legend(
        self, snapshot: Snapshot, caption: str, scale: ColorScale, marker_legend: str
    ) -> None:
        super()._update_legend(snapshot, caption, scale, marker_legend)
        legend = marker_legend, "· never visited", f"Exact: {snapshot.true_values.name}."
        self._legend_view.set_lines([[(line, MUTED)] for line in legend if line])


class GameView(MapLayout):
    """The map of a game, with the last move and the action list."""

    def __init__(self, world: World) -> None:
        self.last_move_view, self.action_list = LastMoveView(world), ActionList()
        super().__init__(self.last_move_view, self.action_list, min_bottom_height=SIDEBAR_HEIGHT)


class AgentView(VerticalGroup):
    """One agent's Watch panel, below the name of its method."""

    def __init__(self, panel: Panel) -> None:
        self.name_label, self.panel = TextView(), panel
        super().__init__(self.name_label, panel)


class StepView(Widget):
    """A container that shows the view for the current step and hides the others."""

    DEFAULT_CSS = """
    StepView {
        layout: horizontal;
        height: 1fr;

        & > ChartView { margin: 0 1; }
        AgentView { width: 1fr; height: 1fr; }
        AgentView > TextView { padding: 0 1; max-height: 1; }
        ActionList.inactive { display: none; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._map_view, self._chart_view, self._drill_view = WorldView(), ChartView(), DrillView()
        self.first_choice_index = 0  # index of the choice in the action list's top row
        self._game_views: dict[object, GameView] = {}
        self._agent_views: dict[tuple[str, int], AgentView] = {}

    def compose(self) -> ComposeResult:
        yield self._map_view
        yield self._chart_view
        yield self._drill_view

    def show_step(
        self,
        session: LessonSession,
        selected_index: int,
        typed_digits: str,
        animation: MoveAnimation | None,
    ) -> None:
        """Update and show the widgets that the session's current step needs."""
        step_state, visible_widgets = session.step_state, list[Widget]()
        draw = partial(
            _draw_step_map, step_state, session.view_name, session.highlighted_state, animation
        )
        if question := session.question:
            self._drill_view.set_question(
                question, session.expected_answer is question.new_value, session.is_step_done
            )
            visible_widgets.append(self._drill_view)
        elif session.view_name in PANELS_BY_NAME:
            visible_widgets += [
                self._update_agent_view(session, agent_index)
                for agent_index in range(len(step_state.snapshots))
            ]
        elif session.view_name == "chart":
            self._chart_view.set_chart(session.build_chart())
            visible_widgets.append(self._chart_view)
        elif session.step.do == "play" and session.view_name == "world" and step_state.game:
            view, game = self._get_or_mount_game_view(step_state.world), step_state.game
            state = game.state if session.accepts_input and not game.is_finished else None
            view.update_map(
                step_state.world, draw, animation.focus_state if animation else game.state
            )
            view.last_move_view.set_game(game, animation)
            view.action_list.update_choices(
                get_renderer(step_state.world), state, selected_index, typed_digits
            )
            self.first_choice_index = view.action_list.first_visible_index
            visible_widgets.append(view)
        else:
            focus_state = (
                step_state.current_state
                if session.highlighted_state is None
                else session.highlighted_state
            )
            self._map_view.set_world(step_state.world, draw, focus_state)
            visible_widgets.append(self._map_view)
        for child in self.children:
            child.display = child in visible_widgets

    def _get_or_mount_game_view(self, world: World) -> GameView:
        """Return the game view for `world`, creating and mounting it on first use."""
        if world not in self._game_views:
            self._game_views[world] = GameView(world)
            self.mount(self._game_views[world])
        return self._game_views[world]

    def _update_agent_view(self, session: LessonSession, agent_index: int) -> AgentView:
        """Update and return an agent's view, mounting it on first use."""
        view_name, snapshots = session.view_name, session.step_state.snapshots
        if (view_name, agent_index) not in self._agent_views:
            panel_class = (
                FixedCursorValuesPanel if view_name == "values" else PANELS_BY_NAME[view_name]
            )
            self._agent_views[view_name, agent_index] = AgentView(panel_class())
            self.mount(self._agent_views[view_name, agent_index])
        view, has_multiple_agents = self._agent_views[view_name, agent_index], len(snapshots) > 1
        name: Line = [
            (snapshots[agent_index].settings.method.title, SERIES_COLORS[agent_index] | BOLD)
        ]
        view.name_label.set_lines([name] * has_multiple_agents)
        view.panel.set_sidebar_visible(not has_multiple_agents and _should_show_sidebar(session))
        view.panel.update_content(
            PanelState(snapshots[agent_index], session.highlighted_state, peer_snapshots=snapshots)
        )
        return view


def _should_show_sidebar(session: LessonSession) -> bool:
    """Return whether the current step's Watch panel should show its sidebar.

    The Policy panel never does. The Values panel does only for a highlighted state, and not during
    a question, whose answer its exact values could reveal.
    """
    if session.view_name == "values":
        is_asking = session.accepts_input and session.step.do in ("choose", "predict")
        return session.highlighted_state is not None and not is_asking
    return session.view_name != "policy"


def _draw_step_map(
    step_state: StepState,
    view_name: str,
    cursor_state: int | None,
    animation: MoveAnimation | None,
    world_map: WorldMap,
) -> None:
    """Draw a lesson step's map, with a cursor on `cursor_state` unless that is None.

    `view_name` selects the content: "exact" for the policy's true values, "arrows" for its actions,
    "fog" for the explored cells only, and any other name for the whole world.
    """
    world, game = step_state.world, step_state.game
    if view_name == "exact":
        values, state_mask = step_state.policy_solution.values, world.decision_state_mask
        draw_values(world_map, values, state_mask, ColorScale(values[state_mask]))
    elif view_name == "arrows":
        draw_policy(
            world_map, (step_state.policy_probabilities > 0) & world.decision_state_mask[:, None]
        )
    else:
        moves = game.moves if game else []
        all_moves = [move for played_game in step_state.games for move in played_game.moves]
        visited_states = {step_state.current_state}
        visited_states |= {state for move in all_moves for state in (move.state, move.next_state)}
        if fog := view_name == "fog" and create_fog(world, all_moves, visited_states):
            fog.draw(world_map, moves[-1] if moves else None)
        else:
            draw_base_layer(world_map, moves)
        draw_trail(world_map, [move.state for move in moves[-TRAIL_LENGTH:]])
    if cursor_state is not None:
        draw_cursor(world_map, cursor_state)
    if game and view_name in ("world", "fog"):
        point = (
            animation.compute_token_position(world_map)
            if animation
            else world_map.get_cell_center(game.state)
        )
        draw_token(world_map, point, "YOU", PLAYER)
