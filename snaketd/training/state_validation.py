"""Validation of a loaded run's state, which is needed because kernels do not check bounds."""

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION
from snaketd.algorithms.common.memory import is_in_range
from snaketd.algorithms.common.monitor import NO_STATE, TrainingMonitor
from snaketd.algorithms.config.settings import Settings
from snaketd.training.array_packing import as_array
from snaketd.training.initialization import create_memory_context
from snaketd.training.state import Progress, RunState, Task
from snaketd.worlds.world import World


def is_run_state_valid(world: World, settings: Settings, task: Task, run: RunState) -> bool:
    """Return whether all indices in `run` are in range and its arrays are consistent."""
    context = create_memory_context(
        world, settings, task.capacity, run.progress.counters.episode_step
    )
    return (
        _is_progress_valid(world, task, run.progress)
        and _is_monitor_valid(world, run.monitor)
        and is_in_range(run.visit_counts)
        and _are_unavailable_actions_unchanged(world, run)
        and bool(np.isfinite(run.schedule_values).all() and (run.schedule_values >= 0).all())
        and (run.memory is None or run.memory.is_valid(context))
    )


def _are_unavailable_actions_unchanged(world: World, run: RunState) -> bool:
    """Return whether every unavailable action has the value -∞ and no visits."""
    if run.q.shape != world.action_mask.shape:  # prediction has no action values
        return True
    is_unavailable = ~world.action_mask
    return bool(
        (run.q[is_unavailable] == -np.inf).all() and not run.visit_counts[is_unavailable].any()
    )


def _is_progress_valid(world: World, task: Task, progress: Progress) -> bool:
    counters = progress.counters
    state, action = counters.state, counters.action
    return (
        is_in_range([counters.step_count, counters.episode_count, counters.truncated_episode_count])
        and is_in_range(counters.episode_step)
        and is_in_range(counters.episode_step, task.max_steps)
        and is_in_range(state, world.n_states)
        and (
            action == NO_ACTION
            or (is_in_range(action, world.n_actions) and bool(world.action_mask[state, action]))
        )
        and is_in_range(counters.log2_bucket_size, 62)
        and bool(counters.episode_count <= progress.curve.shape[1] << counters.log2_bucket_size)
    )


def _is_monitor_valid(world: World, monitor: TrainingMonitor) -> bool:
    return (
        is_in_range(as_array(monitor.last_step))
        and is_in_range(monitor.recent_states, world.n_states)
        and bool(monitor.probe.state == NO_STATE)
    )
