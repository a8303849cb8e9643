"""The TD error panel, and the Error panel, which compares estimates with exact values."""

from collections.abc import Callable

import numpy as np
from textual.containers import VerticalGroup

from snaketd.algorithms.batch_td import BATCH_TD
from snaketd.algorithms.common.method import PLANNER
from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.formatting import format_number
from snaketd.rendering.terminal.overlays import ColorScale, draw_values
from snaketd.rendering.terminal.palette import ACCENT, BOLD, ERROR, MUTED
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.watch.panels.base_panel import ColorLegend, MapPanel, PanelState
from snaketd.screens.widgets.chart_view import ChartView
from snaketd.screens.widgets.text_views import TextView
from snaketd.training.inspection.snapshot import Snapshot

TD_ERROR_DESCRIPTION = "δ = target - estimate. Above 0, things went better than expected."
BATCH_TD_DESCRIPTION = "Batch TD solves for its values at once, so no step has a δ. See Error."


class BaseErrorPanel(MapPanel):
    """A heat map of a signed error per state, with a chart of the error over time."""

    HEADING = ""
    IS_NUMERIC = True

    def __init__(self) -> None:
        self._color_legend, self._chart_view = ColorLegend(), ChartView()
        self.description_view = TextView(classes="legend-text")
        heading = TextView([[(self.HEADING, ACCENT | BOLD)]])
        legend_group = VerticalGroup(
            heading, self._color_legend, self.description_view, classes="narrow-column"
        )
        super().__init__(legend_group, self._chart_view)

    def update_heatmap(
        self, panel_state: PanelState, get_values: Callable[[Snapshot], FloatArray]
    ) -> None:
        """Draw the per-state errors that `get_values` returns, for the visited states."""
        values = get_values(panel_state.snapshot)
        valid_mask = panel_state.snapshot.visited_mask & np.isfinite(values)
        visited_values = panel_state.collect_values(
            lambda snapshot: get_values(snapshot)[snapshot.visited_mask]
        )
        scale = ColorScale(visited_values, is_signed=True)

        def draw_map(world_map: WorldMap) -> None:
            draw_values(world_map, values, valid_mask, scale, show_sign=True)
            panel_state.draw_selection(world_map)

        self.update_map(panel_state, draw_map)
        self._color_legend.set_scale(scale)

    def plot_history(self, snapshot: Snapshot, title: str, x: FloatArray, y: FloatArray) -> None:
        is_logarithmic = snapshot.curves.is_logarithmic
        self._chart_view.set_chart(
            Chart(title, snapshot.unit, [Series("", x, y)], is_log_x=is_logarithmic)
        )


def _get_td_errors(snapshot: Snapshot) -> FloatArray:
    """Return the recent signed TD error of each state."""
    return snapshot.errors[:, 0]


class TDErrorPanel(BaseErrorPanel):
    """The recent TD error δ in each state, and the size of δ over time."""

    CAPTION, HEADING = "TD error", "Recent δ in each state"

    def update_content(self, panel_state: PanelState) -> None:
        snapshot = panel_state.snapshot
        self.update_heatmap(panel_state, _get_td_errors)
        description, title = TD_ERROR_DESCRIPTION, "Mean |δ|"
        if snapshot.settings.method.category == PLANNER:
            description, title = f"δ = new value - old, in the last {snapshot.unit}.", "Largest |δ|"
        elif not snapshot.settings.method.user_agent and snapshot.settings.algorithm is BATCH_TD:
            description = BATCH_TD_DESCRIPTION
        self.description_view.set_lines([[(description, MUTED)]])
        self.plot_history(snapshot, title, snapshot.curves.episodes, snapshot.curves.errors)


class EstimationErrorPanel(BaseErrorPanel):
    """The estimate minus the exact value in each state, and the RMS error over time."""

    CAPTION, HEADING = "Error", "Estimate - exact value"

    def update_content(self, panel_state: PanelState) -> None:
        snapshot = panel_state.snapshot
        self.update_heatmap(panel_state, Snapshot.compute_greedy_errors)
        description_lines = [[(f"Exact: {snapshot.true_values.name}.", MUTED)]]
        if not snapshot.true_values.has_converged:
            description_lines.append([("Not converged, so these are approximate.", ERROR)])
        elif snapshot.estimates.shape[1] > 1:
            description_lines.append(
                [("The map shows greedy actions; RMS counts them all.", MUTED)]
            )
        self.description_view.set_lines(description_lines)
        title = f"RMS error {format_number(snapshot.rms_error, snapshot.world.decimals)}"
        episodes = np.array([point.episode for point in snapshot.evaluation_points])
        rms_errors = np.array([point.rms_error for point in snapshot.evaluation_points])
        self.plot_history(snapshot, title, episodes, rms_errors)
