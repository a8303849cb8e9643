"""The Q-values panel, which shows the agent's value table."""

import numpy as np
from textual.containers import VerticalGroup

from snaketd.array_types import FloatArray
from snaketd.formatting import format_count, format_number
from snaketd.games.game import get_available_actions
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.layers import ActionValueColorScale
from snaketd.rendering.terminal.overlays import (
    ColorScale,
    draw_cursor,
    draw_cursor_brackets,
    draw_values,
)
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, TEXT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.watch.panels.base_panel import (
    NO_ACTION_MESSAGE,
    ColorLegend,
    MapPanel,
    PanelState,
)
from snaketd.screens.widgets.numeric_table import NumericTable
from snaketd.screens.widgets.text_views import TextView
from snaketd.training.inspection.snapshot import Snapshot

MAX_ROW_COUNT = 6  # including the row that counts the omitted actions


class ValuesPanel(MapPanel):
    """The value table as a heat map, and one state's estimates beside their exact values."""

    CAPTION, IS_NUMERIC = "Q-values", True

    def __init__(self) -> None:
        self._state_label, self._table, self._footnote_view = TextView(), NumericTable(), TextView()
        self._caption_view, self._color_legend = TextView(), ColorLegend()
        self._legend_view = TextView(classes="legend-text")
        super().__init__(
            VerticalGroup(
                self._state_label, self._table, self._footnote_view, classes="wide-column"
            ),
            VerticalGroup(self._caption_view, self._color_legend, self._legend_view),
        )

    def update_content(self, panel_state: PanelState) -> None:
        snapshot, state = panel_state.snapshot, panel_state.cursor_state
        values, visited_mask = snapshot.estimates.max(axis=1), snapshot.visited_mask
        q = None if _estimates_state_values(snapshot) else snapshot.q

        def draw_map(world_map: WorldMap) -> None:
            """Draw the map and update its legend, since both depend on the cell size."""
            marker_legend = world_map.renderer.format_q_wedge_legend(world_map)
            has_wedges = bool(marker_legend)
            snapshots = snapshot, *panel_state.peer_snapshots
            scale = (
                ActionValueColorScale(panel_state.collect_values(_get_visited_estimates))
                if has_wedges and not all(map(_estimates_state_values, snapshots))
                else ColorScale(panel_state.collect_values(_get_state_values))
            )
            if q is not None and has_wedges:
                caption, draw_selection = "Wedges: each action's Q", draw_cursor_brackets
            else:
                draw_selection = draw_cursor
                marker_legend = (
                    "" if q is None else world_map.renderer.format_q_band_legend(world_map)
                )
                caption = "Each state's value" if q is None else "Each state's best Q"
            draw_values(world_map, values, visited_mask, scale, q)
            draw_selection(world_map, state)
            self._update_legend(snapshot, caption, scale, marker_legend)

        self.update_map(panel_state, draw_map)
        self._state_label.set_lines(
            [[(f"State {snapshot.world.spec.format_state(state)}", ACCENT | BOLD)]]
        )
        self._table.set_rows(
            _format_value_rows(snapshot, state) if snapshot.world.decision_state_mask[state] else []
        )
        self._footnote_view.set_lines(_format_footnotes(snapshot, state))

    def _update_legend(
        self, snapshot: Snapshot, caption: str, scale: ColorScale, marker_legend: str
    ) -> None:
        self._caption_view.set_lines([[(caption, MUTED)]])
        self._color_legend.set_scale(scale)
        reference_text = f"Exact: {snapshot.true_values.name}."
        legend_entries = marker_legend, "· never visited", reference_text, "Arrows move the cursor."
        self._legend_view.set_lines([[(entry, MUTED)] for entry in legend_entries if entry])


def _get_state_values(snapshot: Snapshot) -> FloatArray:
    """Return the highest estimate of each visited state."""
    return np.asarray(snapshot.estimates.max(axis=1)[snapshot.visited_mask])


def _get_visited_estimates(snapshot: Snapshot) -> FloatArray:
    """Return the visited states' estimates: Q of each available action, or V for a V table."""
    if _estimates_state_values(snapshot):
        return _get_state_values(snapshot)
    return snapshot.q[snapshot.visited_mask[:, None] & snapshot.world.action_mask]


def _estimates_state_values(snapshot: Snapshot) -> bool:
    """Return whether the agent estimates V(s) rather than Q(s, a)."""
    return bool(snapshot.estimates.shape != snapshot.optimal_solution.q.shape)


def _select_listed_actions(snapshot: Snapshot, state: int) -> list[int]:
    """Return the actions of `state` to show in the table, in index order.

    If they exceed `MAX_ROW_COUNT`, only an optimal action and those with the highest Q are kept.
    """
    actions_by_value = sorted(
        get_available_actions(snapshot.world, state), key=lambda action: -snapshot.q[state, action]
    )
    ranked_actions = dict.fromkeys(
        [int(snapshot.optimal_solution.policy[state]), *actions_by_value]
    )
    return sorted(list(ranked_actions)[: MAX_ROW_COUNT - (len(ranked_actions) > MAX_ROW_COUNT)])


def _format_value_rows(snapshot: Snapshot, state: int) -> list[list[Line]]:
    """Return a header, and rows of estimate, exact value and visit count for `state`.

    There is a row for each action from `_select_listed_actions`, or one row if the agent estimates
    V.
    """
    world = snapshot.world
    estimates, true_values = snapshot.estimates[state], snapshot.true_values.table[state]
    visits = snapshot.visit_counts[state]
    has_state_values = _estimates_state_values(snapshot)
    rows: list[list[Line]] = [["", "learnt", "exact", "visits"]]
    for action in [0] if has_state_values else _select_listed_actions(snapshot, state):
        cells = (
            "V" if has_state_values else world.action_names[action],
            format_number(estimates[action], world.decimals),
            format_number(true_values[action], world.decimals),
            format_count(int(visits.sum() if has_state_values else visits[action])),
        )
        foreground = ACCENT | BOLD if estimates[action] == estimates.max() else TEXT
        rows.append([[(cell, foreground)] for cell in cells])
    return rows


def _format_footnotes(snapshot: Snapshot, state: int) -> list[Line]:
    """Return the note below the value table of `state`, or [] if none applies.

    The note says that the state has no actions, counts the omitted actions, or lists an
    actor-critic's action preferences.
    """
    if not snapshot.world.decision_state_mask[state]:
        return [NO_ACTION_MESSAGE]
    if not _estimates_state_values(snapshot):
        action_count = len(get_available_actions(snapshot.world, state))
        omitted_count = action_count - len(_select_listed_actions(snapshot, state))
        if omitted_count <= 0:
            return []
        return [[(f"…and {format_count(omitted_count, 'other action')}", MUTED)]]
    if snapshot.settings.method.is_prediction:
        return []
    names, q = snapshot.world.action_names, snapshot.q[state]
    preference_text = "  ".join(
        f"{names[action]}:{format_number(q[action])}"
        for action in _select_listed_actions(snapshot, state)
    )
    return [[("Actor's preferences  ", MUTED), (preference_text, TEXT)]]
