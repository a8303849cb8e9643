"""The Policy panel, which draws the agent's policy on the world's map."""

import numpy as np

from snaketd.algorithms.common.method import ON_POLICY_VALUES
from snaketd.array_types import BoolArray
from snaketd.formatting import format_count, format_number
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.overlays import draw_policy
from snaketd.rendering.terminal.palette import ACCENT, BOLD, ERROR, MUTED, TEXT
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.watch.panels.base_panel import MapPanel, PanelState
from snaketd.screens.widgets.text_views import TextView, format_key_values
from snaketd.solvers.optimal import find_near_optimal_actions
from snaketd.training.initialization import get_fixed_policy
from snaketd.training.inspection.frame_recorder import compute_greedy_mask
from snaketd.training.inspection.snapshot import Snapshot


class PolicyPanel(MapPanel):
    """A map of the greedy actions, their path from the start, and where they are suboptimal.

    For a model-free prediction method, the map shows the fixed policy that is evaluated.
    """

    CAPTION = "Policy"

    def __init__(self) -> None:
        self._metrics_view, self._legend_view = TextView(), TextView()
        super().__init__(self._metrics_view, self._legend_view)

    def update_content(self, panel_state: PanelState) -> None:
        snapshot = panel_state.snapshot
        world, settings, path = snapshot.world, snapshot.settings, snapshot.policy_path
        fixed_policy = get_fixed_policy(world, settings)
        optimal_action_mask: BoolArray | None = snapshot.optimal_solution.best
        if fixed_policy is None:
            action_mask = compute_greedy_mask(world, snapshot.q) & snapshot.visited_mask[:, None]
            metrics = [*_format_metrics(snapshot), *panel_state.format_diagnostics()]
            legend = _format_legend(snapshot, action_mask)
        elif snapshot.planner_values is not None:
            # For policy evaluation, show the greedy policy (Sutton and Barto, figure 4.1).
            magnitudes = np.abs(snapshot.planner_values)
            greedy_mask = find_near_optimal_actions(world, settings.gamma, snapshot.q, magnitudes)
            action_mask = greedy_mask & snapshot.visited_mask[:, None]
            description = f"Greedy for the {settings.policy} policy's values so far."
            metrics = [description, *panel_state.format_diagnostics()]
            legend = _format_legend(snapshot, action_mask)
        else:
            action_mask, optimal_action_mask = fixed_policy > 0, None
            metrics = [f"The {settings.policy} policy. This method only predicts its values."]
            legend = []
        self._metrics_view.set_lines(metrics)
        self._legend_view.set_lines(legend)

        def draw_map(world_map: WorldMap) -> None:
            has_started = snapshot.episode_count > 0
            states, loop_states = path.states * has_started, path.loop_states * has_started
            draw_policy(world_map, action_mask, optimal_action_mask, states, loop_states)
            panel_state.draw_selection(world_map)

        self.update_map(panel_state, draw_map)


def _format_metrics(snapshot: Snapshot) -> list[Line]:
    """Return the greedy policy's value, the reference values and the mean recent return."""
    rows = [
        ("Greedy policy", snapshot.policy_value.value, ACCENT | BOLD),
        ("Optimum", snapshot.optimal_solution.start_value, TEXT | BOLD),
    ]
    if snapshot.settings.method.convergence_target == ON_POLICY_VALUES:
        rows.append(("Best while exploring", snapshot.true_values.start_value, TEXT))
    returns = snapshot.curves.returns
    if recent_count := len(returns) // (20 if snapshot.curves.is_logarithmic else 4):
        rows.append(("Recent returns", float(returns[-recent_count:].mean()), TEXT))
    decimals = snapshot.world.decimals
    return format_key_values(
        *((name, format_number(value, decimals), foreground) for name, value, foreground in rows),
        gap=1,
    )


def _format_legend(snapshot: Snapshot, action_mask: BoolArray) -> list[Line]:
    """Return the policy map's legend, with the number of suboptimal states.

    A state is suboptimal if its first action in `action_mask` is not optimal.
    """
    renderer, states = get_renderer(snapshot.world), np.arange(snapshot.world.n_states)
    suboptimal_mask = (
        action_mask.any(axis=1)
        & ~snapshot.optimal_solution.best[states, action_mask.argmax(axis=1)]
    )
    legend_entries = [
        f"{renderer.tie_legend}   · never visited",
        renderer.route_legend if snapshot.policy_path.states else "",
        "@ its loop" if snapshot.policy_path.loop_states else "",
        renderer.format_action_legend(),
    ]
    return [
        [
            ("! ", ERROR | BOLD),
            (f"suboptimal: {format_count(int(suboptimal_mask.sum()), 'state')}", MUTED),
        ],
        *([(entry, MUTED)] for entry in legend_entries if entry),
    ]
