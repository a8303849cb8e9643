"""The Board panel, which shows the agent moving on the world's map."""

from functools import partial

import numpy as np
from textual.containers import Vertical

from snaketd.array_types import FloatArray
from snaketd.formatting import format_compact, format_count
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token, draw_trail
from snaketd.rendering.terminal.overlays import ColorScale, draw_update_highlights, draw_values
from snaketd.rendering.terminal.palette import MUTED, OPPONENT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.watch.panels.base_panel import MapPanel, PanelState
from snaketd.screens.widgets.calculation_view import CalculationView
from snaketd.screens.widgets.text_views import TextView
from snaketd.training.inspection.snapshot import Snapshot


class BoardPanel(MapPanel):
    """A map of the agent's position (or a planner's values), with the latest update."""

    CAPTION = "Board"
    DEFAULT_CSS = """
    BoardPanel {
        .beside CalculationView { margin: 1 0; }
        .diagnostics { height: 1fr; }
    }
    """

    def __init__(self) -> None:
        self._score_view = TextView()
        self._calculation_view = CalculationView()
        self._diagnostics_view = TextView(classes="diagnostics")
        self.hint_view = TextView()  # filled in by the screen, which owns the key bindings
        views = self._score_view, self._calculation_view, self._diagnostics_view, self.hint_view
        super().__init__(Vertical(*views))

    def update_content(self, panel_state: PanelState) -> None:
        snapshot, animation = panel_state.snapshot, panel_state.animation
        focus_state = animation.state if animation else snapshot.agent_state
        self.update_map(panel_state, partial(_draw_board, panel_state), focus_state)
        step_text = format_count(snapshot.episode_step_count)
        score_text = f"Step {step_text}, score {format_compact(snapshot.episode_return)}"
        self._score_view.set_lines([] if snapshot.agent_state is None else [[(score_text, MUTED)]])
        self._calculation_view.set_explanation(snapshot.explanation)
        self._diagnostics_view.set_lines(panel_state.format_diagnostics())


def _get_planner_values(snapshot: Snapshot) -> FloatArray:
    """Return a planner's values of the decision states, or an empty array for other agents."""
    if snapshot.planner_values is None:
        return np.zeros(0)
    return snapshot.planner_values[snapshot.world.decision_state_mask]


def _draw_board(panel_state: PanelState, world_map: WorldMap) -> None:
    """Draw the agent's token, trail and updated cells, or a planner's values, and the cursor."""
    snapshot, animation = panel_state.snapshot, panel_state.animation
    if snapshot.planner_values is not None:
        scale = ColorScale(panel_state.collect_values(_get_planner_values))
        draw_values(world_map, snapshot.planner_values, snapshot.world.decision_state_mask, scale)
    else:
        draw_base_layer(world_map, [snapshot.last_transition] if snapshot.last_transition else [])
        draw_trail(world_map, snapshot.recent_states)
        draw_update_highlights(world_map, snapshot.update_magnitudes)
    panel_state.draw_selection(world_map)
    if snapshot.agent_state is not None:
        token_position = (
            animation.compute_token_position(world_map)
            if animation
            else world_map.get_cell_center(snapshot.agent_state)
        )
        draw_token(world_map, token_position, "BOT", OPPONENT)
