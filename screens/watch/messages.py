"""One-line summaries of a run, for the title bar, the status line and the agent labels."""

import math

from snaketd.algorithms.common.method import ON_POLICY_VALUES
from snaketd.formatting import format_count, format_number
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, ERROR, MUTED, SERIES_COLORS, TEXT
from snaketd.screens.session import WatchSession
from snaketd.training.inspection.snapshot import Snapshot
from snaketd.training.inspection.stepper import Stepper

COMPILE_STATUS_MIN_SPEED = 100_000  # steps per second; slower runs never show "compiling…"


def format_session_description(session: WatchSession) -> str:
    """Return the world, the methods, and any nonzero seed or run index, for the title bar."""
    seed_text = f"  seed {session.seed}" if session.seed else ""
    run_text = f"  run {session.run_index}" if session.run_index else ""
    changed_suffix = " (changed)" * any(snapshot.last_change_step for snapshot in session.snapshots)
    return f"{session.world.name}{changed_suffix}  {session.title}{seed_text}{run_text}"


def format_progress(session: WatchSession) -> str:
    """Return the title bar's right text: training progress and speed, or "Starting…".

    Progress is one agent's count of episodes (a planner's sweeps or iterations), or with two agents
    the step count.
    """
    if not session.snapshots:
        return "Starting…"
    first_snapshot, *other_snapshots = session.snapshots
    progress_text = (
        format_count(first_snapshot.step_count, "step")
        if other_snapshots
        else f"{first_snapshot.unit} {format_count(first_snapshot.episode_count)}"
    )
    return f"{progress_text}  {_format_speed(session)}"


def _format_speed(session: WatchSession) -> str:
    """Return the speed in steps per second, or a status such as "Paused" or "Converged"."""
    pacer = session.pacer
    requested_speed_text = (
        "full speed" if pacer.speed == math.inf else f"{format_count(pacer.speed)}/s"
    )
    if all(snapshot.has_converged for snapshot in session.snapshots):
        return "Converged"
    trainers = [agent.trainer for agent in session.agents if isinstance(agent, Stepper)]
    if not session.is_running and any(trainer.is_finished for trainer in trainers):
        return "Your function has returned"
    if not session.is_running:
        return f"Paused  {requested_speed_text}"
    if session.active_breakpoint:
        return "searching…"
    if pacer.speed >= COMPILE_STATUS_MIN_SPEED and session.compiler.is_compiling(session.agents):
        return "compiling…"
    if pacer.speed == math.inf:
        return f"{format_count(float(f'{pacer.measured_speed:.2g}'))}/s".replace(".0M", "M")
    return requested_speed_text


def format_policy_value(snapshot: Snapshot, is_wide: bool) -> Line:
    """Return the status line's text on the start state's value under the agent's policy.

    A control method shows the greedy policy's value and the optimum; a prediction method shows its
    estimate and the exact value. With `is_wide`, an on-policy method also shows the best value
    reachable while exploring.
    """
    decimals, true_start_value = snapshot.world.decimals, snapshot.true_values.start_value
    if snapshot.settings.method.is_prediction:
        name, reference_values = "Start value", {"exactly": true_start_value}
    else:
        name, reference_values = "Greedy policy", {"optimum": snapshot.optimal_solution.start_value}
    if is_wide and snapshot.settings.method.convergence_target == ON_POLICY_VALUES:
        reference_values["best while exploring"] = true_start_value
    foreground = ERROR if snapshot.policy_path.loop_states else ACCENT
    spans = [
        (f"{name} ", MUTED),
        (format_number(snapshot.policy_value.value, decimals), foreground | BOLD),
    ]
    for label, value in reference_values.items():
        spans += [(f"  {label} ", MUTED), (format_number(value, decimals), TEXT | BOLD)]
    return [*spans, (" ", TEXT)]


def format_agent_label(snapshot: Snapshot, agent_index: int) -> Line:
    """Return the method, policy value and settings that label an agent when two are compared."""
    value = format_number(snapshot.policy_value.value, snapshot.world.decimals)
    return [
        (snapshot.settings.method.title, SERIES_COLORS[agent_index] | BOLD),
        (f"  {value}  ", TEXT | BOLD),
        (snapshot.format_current_settings(), MUTED),
    ]
