"""Statistics that a monitored run records for screens and experiments, never for learning."""

from ctypes import Structure, c_double, c_int64
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import saved_as
from snaketd.array_types import BoolArray, FloatArray, IntArray

RECENT_STATE_COUNT = 16
SIGNED_ERROR_COLUMN, ABSOLUTE_ERROR_COLUMN = 0, 1  # of TrainingMonitor.td_errors
ERROR_SMOOTHING_FACTOR = 0.1  # the weight of the newest error in a state's moving average
NO_STATE = -1


class ErrorTotals(Structure):
    """The sum of |δ| and the number of TD errors in the current episode."""

    _fields_ = [("absolute_sum", c_double), ("count", c_double)]


class TargetProbe(Structure):
    """The state-action pair whose targets are collected in `TrainingMonitor.targets`."""

    _fields_ = [("state", c_int64), ("action", c_int64), ("target_count", c_int64)]


class StepRecord(Structure):
    """Details of the most recent step."""

    _fields_ = [
        ("is_next_exploratory", c_int64),  # the most recently selected action is not greedy
        ("outcome", c_int64),  # an index into the flattened outcome table
        ("is_exploratory", c_int64),
        ("episode_step", c_int64),  # counted from 1
    ]


@saved_as("errors", "error_weights", "totals", "trail", "probe", "targets", "last")
class TrainingMonitor(NamedTuple):
    """The recent TD errors, states and targets of one run."""

    td_errors: FloatArray  # [state, column]: exponentially weighted sums of δ and |δ|
    error_weights: FloatArray  # [state]: the sum of those weights, which rises from 0 toward 1
    error_totals: ErrorTotals
    recent_states: IntArray  # a ring buffer
    probe: TargetProbe
    targets: FloatArray
    last_step: StepRecord


class PauseCondition(NamedTuple):
    """The outcomes after which a monitored run pauses, and whether exploration pauses it."""

    outcome_mask: BoolArray
    on_exploration: bool = False


def create_monitor(state_count: int, target_count: int) -> TrainingMonitor:
    return TrainingMonitor(
        td_errors=np.zeros((state_count, 2)),
        error_weights=np.zeros(state_count),
        error_totals=ErrorTotals(),
        recent_states=np.zeros(RECENT_STATE_COUNT, dtype=np.int64),
        probe=TargetProbe(state=NO_STATE, action=-1),
        targets=np.zeros(target_count),
        last_step=StepRecord(),
    )


@jitable
def record_step(monitor: TrainingMonitor, state: int, outcome: int, episode_step: int) -> None:
    last_step = monitor.last_step
    last_step.outcome, last_step.episode_step = outcome, episode_step
    last_step.is_exploratory = last_step.is_next_exploratory
    monitor.recent_states[(episode_step - 1) % RECENT_STATE_COUNT] = state


@jitable
def record_td_error(
    monitor: TrainingMonitor, state: int, action: int, td_error: float, target: float
) -> None:
    """Add `td_error` to the moving averages and totals, and store a probed pair's `target`."""
    td_errors, error_totals, probe = monitor.td_errors, monitor.error_totals, monitor.probe
    td_errors[state, SIGNED_ERROR_COLUMN] += ERROR_SMOOTHING_FACTOR * (
        td_error - td_errors[state, SIGNED_ERROR_COLUMN]
    )
    td_errors[state, ABSOLUTE_ERROR_COLUMN] += ERROR_SMOOTHING_FACTOR * (
        abs(td_error) - td_errors[state, ABSOLUTE_ERROR_COLUMN]
    )
    monitor.error_weights[state] += ERROR_SMOOTHING_FACTOR * (1 - monitor.error_weights[state])
    error_totals.absolute_sum += abs(td_error)
    error_totals.count += 1
    if (
        state == probe.state
        and action == probe.action
        and probe.target_count < len(monitor.targets)
    ):
        monitor.targets[probe.target_count] = target
        probe.target_count += 1


@jitable
def should_pause(monitor: TrainingMonitor, pause_condition: PauseCondition) -> bool:
    """Return whether the last step meets `pause_condition`, or `monitor.targets` is half full."""
    has_explored = pause_condition.on_exploration and monitor.last_step.is_exploratory != 0
    is_target_buffer_half_full = 0 < len(monitor.targets) <= 2 * monitor.probe.target_count
    return bool(
        pause_condition.outcome_mask[monitor.last_step.outcome]
        or has_explored
        or is_target_buffer_half_full
    )


def get_mean_errors(monitor: TrainingMonitor) -> FloatArray:
    """Return the weighted means of δ and |δ| by state, or NaN where there has been no δ."""
    with np.errstate(invalid="ignore"):
        return monitor.td_errors / monitor.error_weights[:, None]


def get_recent_states(monitor: TrainingMonitor) -> list[int]:
    """Return the states of the episode's latest steps, oldest first."""
    step_count = monitor.last_step.episode_step
    return [
        int(monitor.recent_states[step_index % RECENT_STATE_COUNT])
        for step_index in range(max(0, step_count - RECENT_STATE_COUNT), step_count)
    ]
