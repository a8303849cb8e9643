"""Facts about state aggregation, generalization and advantages."""

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact


def _fit_state_aggregation(step_state: StepState, group_size: int) -> tuple[FloatArray, FloatArray]:
    """Return the exact values, and their least-squares fit with one weight per group of states.

    Each group consists of `group_size` consecutive decision states.
    """
    true_values = step_state.policy_solution.values[step_state.world.decision_state_mask]
    group_indices = np.arange(len(true_values)) // group_size
    group_means = np.bincount(group_indices, true_values) / np.bincount(group_indices)
    return true_values, group_means[group_indices]


@fact("group-weights")
def count_aggregation_weights(step_state: StepState, group_size: int) -> int:
    """Return the number of weights in state aggregation with `group_size` states per group."""
    return -(-int(step_state.world.decision_state_mask.sum()) // group_size)


@fact("group-error")
def compute_aggregation_error(step_state: StepState, group_size: int) -> float:
    """Return the minimum RMS error of state aggregation with `group_size` states per group."""
    true_values, fitted_values = _fit_state_aggregation(step_state, group_size)
    return float(np.sqrt(np.mean((true_values - fitted_values) ** 2)))


@fact("group-chart")
def build_aggregation_chart(step_state: StepState, group_size: int) -> Chart:
    """Build a chart of the exact values and their least-squares fit by state aggregation."""
    true_values, fitted_values = _fit_state_aggregation(step_state, group_size)
    cells = np.arange(1.0, len(true_values) + 1)
    series = [
        Series("true value", cells, true_values),
        Series("shared weights", cells, fitted_values),
    ]
    return Chart("The value of each cell", "cell", series)


@fact("advantage")
def compute_advantage(step_state: StepState, state: str, action: str) -> float:
    """Return the exact advantage Q(state, action) - V(state) of the lesson's policy."""
    state_index, solution = step_state.resolve_state(state), step_state.policy_solution
    action_index = step_state.world.parse_action(action)
    return float(solution.q[state_index, action_index] - solution.values[state_index])


@fact("moved-chart")
def build_value_change_chart(step_state: StepState) -> Chart:
    """Build a chart of max |Q(s, ·) - initial value| for each state s of the first agent."""
    snapshot = step_state.get_snapshot()
    states = np.flatnonzero(step_state.world.decision_state_mask)
    change = snapshot.estimates - (snapshot.settings.initial or 0)
    max_changes = np.abs(np.where(np.isfinite(change), change, 0))[states].max(axis=1)
    series = Series("change", states.astype(float), max_changes)
    return Chart("How far each cell's Q-value has moved", "cell", [series])
