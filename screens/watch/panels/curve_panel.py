"""The Curve panel, which plots learning curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from textual.app import ComposeResult

from snaketd.algorithms.common.method import PLANNER
from snaketd.chart import Chart, Series, compute_moving_average
from snaketd.formatting import format_count
from snaketd.rendering.terminal.palette import MUTED
from snaketd.screens.watch.panels.base_panel import Panel, PanelState
from snaketd.screens.widgets.chart_view import ChartView
from snaketd.screens.widgets.text_views import TextView
from snaketd.training.inspection.snapshot import Snapshot

SMOOTHING_FACTOR = 0.05


class CurvePanel(Panel):
    """A chart of the return per episode, the greedy policy's exact value and the optimum.

    For a prediction method, the last two are the start state's estimated and exact values. A
    planner has no returns.
    """

    CAPTION = "Curve"
    DEFAULT_CSS = "CurvePanel { padding: 0 1; }"

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._caveat_view, self._chart_view = TextView(), ChartView()

    def compose(self) -> ComposeResult:
        yield self._caveat_view
        yield self._chart_view

    def update_content(self, panel_state: PanelState) -> None:
        snapshot, curves = panel_state.snapshot, panel_state.snapshot.curves
        label = "start value" if snapshot.settings.method.is_prediction else "greedy policy, exact"
        series = [_create_exact_value_series(snapshot, label, 1)]
        if snapshot.settings.method.category != PLANNER:
            return_series = Series("return", curves.episodes, curves.returns, style="dots")
            series = [
                return_series,
                _create_moving_average_series(snapshot, "moving average", 0),
                *series,
            ]
        self._plot_series(snapshot, series)

    def plot_comparison(self, snapshots: Sequence[Snapshot]) -> None:
        """Plot the average return and greedy policy value of several agents in one chart."""
        return_series, value_series = [], []
        for index, snapshot in enumerate(snapshots):
            title = snapshot.settings.method.title
            return_series.append(_create_moving_average_series(snapshot, f"{title} return", index))
            value_series.append(
                _create_exact_value_series(snapshot, f"{title} greedy", len(snapshots) + index)
            )
        self._plot_series(snapshots[0], return_series + value_series)

    def _plot_series(self, snapshot: Snapshot, series: list[Series]) -> None:
        """Plot `series` with a reference line at the optimal value in `snapshot`.

        For a prediction method, the line is at the exact value. Also marks a change of world, and
        shows the note from `_format_caveat`.
        """
        caveat = _format_caveat(snapshot)
        self._caveat_view.set_lines([[(caveat, MUTED)]] if caveat else [])
        if snapshot.settings.method.is_prediction:
            reference_lines = {"exact value": snapshot.true_values.start_value}
        else:
            reference_lines = {"optimum": snapshot.optimal_solution.start_value}
        chart = Chart(
            "",
            snapshot.unit,
            series,
            reference_lines=reference_lines,
            clips_warmup=True,
            is_log_x=snapshot.curves.is_logarithmic,
        )
        if snapshot.last_change_step:
            chart = _add_world_change_marker(chart, snapshot)
        self._chart_view.set_chart(chart)


def _add_world_change_marker(chart: Chart, snapshot: Snapshot) -> Chart:
    """Return `chart` with a marker at the episode in which the world last changed.

    Only the step of the change is known, so the episode is interpolated between evaluation points.
    """
    steps = [0, *(point.step for point in snapshot.evaluation_points)]
    episodes = [0, *(point.episode for point in snapshot.evaluation_points)]
    episode = float(np.interp(snapshot.last_change_step, steps, episodes))
    label = f"map changed at step {format_count(snapshot.last_change_step)}"
    return replace(chart, cursor_x=episode, cursor_label=label)


def _format_caveat(snapshot: Snapshot) -> str:
    """Return a note on how the plotted returns relate to exact values, or "" if unneeded."""
    settings = snapshot.settings
    if settings.method.exploring_starts:
        return "Episodes start anywhere, so these returns are not comparable."
    if settings.method.category == PLANNER:
        return ""
    if snapshot.world.is_continuing:
        length_text = format_count(settings.max_steps or 0, "step")
        return f"This world never ends: an episode is {length_text}, and its return is discounted."
    return "Returns are undiscounted; exact values are discounted." if settings.gamma < 1 else ""


def _create_moving_average_series(snapshot: Snapshot, label: str, color_index: int) -> Series:
    curves = snapshot.curves
    # On a logarithmic axis each point is already a mean.
    weight = 1 - (1 - SMOOTHING_FACTOR) ** (4 if curves.is_logarithmic else 1)
    averages = compute_moving_average(curves.returns, weight)
    return Series(label, curves.episodes, averages, color_index=color_index)


def _create_exact_value_series(snapshot: Snapshot, label: str, color_index: int) -> Series:
    episodes = np.array([point.episode for point in snapshot.evaluation_points])
    start_values = np.array([point.start_value for point in snapshot.evaluation_points])
    return Series(label, episodes, start_values, color_index=color_index)
