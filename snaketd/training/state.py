"""The training loop's data: a run's mutable state and learning curve, and the task it trains on."""

import math
from ctypes import Structure, c_int64
from typing import Annotated, Any, NamedTuple

from snaketd.algorithms.common.agent import (
    Agent,
    AvailableActions,
    Hyperparameters,
    LoopFlags,
    get_available_actions,
)
from snaketd.algorithms.common.jit import Fixed, assume_nonnegative, jitable, select_branchless
from snaketd.algorithms.common.memory import saved_as
from snaketd.algorithms.common.monitor import PauseCondition, TrainingMonitor
from snaketd.array_types import FloatArray, IntArray
from snaketd.training.sampling import AliasTable, Dynamics

# Rows of Progress.curve. A monitored run has the first four, and one that counts an action has all.
RETURN_ROW, LENGTH_ROW, ERROR_SUM_ROW, ERROR_COUNT_ROW, STATE_VISIT_ROW, ACTION_COUNT_ROW = range(6)


class Counters(Structure):
    """A run's step and episode counts and current state, from which training resumes."""

    _fields_ = [
        ("step_count", c_int64),
        ("episode_count", c_int64),
        ("truncated_episode_count", c_int64),  # episodes that reached the step limit
        ("episode_step", c_int64),  # steps taken in the current episode
        ("state", c_int64),
        ("action", c_int64),  # already selected for `state`, or NO_ACTION
        ("log2_bucket_size", c_int64),  # of the curve, in episodes
    ]


@saved_as("policies", "curve", "clock", "score")
class Progress(NamedTuple):
    """A run's counters, learning curve and recorded greedy policies."""

    greedy_policies: IntArray  # [evaluation point, state]
    curve: FloatArray  # [row, bucket]: sums over the bucket's episodes
    counters: Annotated[Counters, Fixed.VALUE]
    # The sum of the current episode's rewards. In a continuing world that would only measure the
    # step limit, so there it is discounted, and a second entry holds the next reward's discount.
    episode_return: Annotated[FloatArray, Fixed.VALUE]


@jitable
def compute_return_increment(
    agent: Agent, progress: Progress, reward: float, episode_step: int
) -> float:
    """Return what the reward of step `episode_step` (from 1) adds to the episode's return.

    That is `reward` itself, except in a continuing world. There it is discounted, and the next
    step's discount is stored in `progress.episode_return[1]`.
    """
    if not agent.flags.is_continuing:
        return reward
    discount: float = 1.0 if episode_step == 1 else progress.episode_return[1]
    # Flush a tiny discount to 0, because denormal numbers are slow.
    progress.episode_return[1] = (
        discount * agent.hyperparameters.return_gamma if discount > 1e-200 else 0.0
    )
    return discount * reward


@jitable
def record_episode(agent: Agent, progress: Progress, truncated: bool) -> None:
    """Add the finished episode to the learning curve and counters, and reset its running sums."""
    counters, curve = progress.counters, progress.curve
    bucket = ensure_current_bucket(progress)
    curve[RETURN_ROW, bucket] += progress.episode_return[0]
    curve[LENGTH_ROW, bucket] += counters.episode_step
    if agent.flags.is_monitored:
        error_totals = agent.monitor.error_totals
        curve[ERROR_SUM_ROW, bucket] += error_totals.absolute_sum
        curve[ERROR_COUNT_ROW, bucket] += error_totals.count
        error_totals.absolute_sum = error_totals.count = 0.0
    counters.episode_count += 1
    counters.truncated_episode_count += truncated
    counters.episode_step, progress.episode_return[0] = 0, 0.0


@jitable
def record_greedy_policy(agent: Agent, progress: Progress, evaluation_index: int) -> None:
    """Store the greedy policy in row `evaluation_index` of `progress.greedy_policies`.

    Ties go to the lowest action. Recording in the loop is much faster than pausing every run.
    """
    for state in range(agent.q.shape[0]):
        greedy_action, max_value = 0, -math.inf
        for action in get_available_actions(agent, state):
            value = agent.q[state, action]
            greedy_action = select_branchless(value > max_value, action, greedy_action)
            max_value = max(max_value, value)
        progress.greedy_policies[assume_nonnegative(evaluation_index), state] = greedy_action


@jitable
def record_action_selection(progress: Progress, is_counted_action: bool) -> None:
    """Count a visit to `Task.counted_state`, and whether it selected `Task.counted_action`."""
    bucket = ensure_current_bucket(progress)
    progress.curve[STATE_VISIT_ROW, bucket] += 1
    progress.curve[ACTION_COUNT_ROW, bucket] += is_counted_action


@jitable
def ensure_current_bucket(progress: Progress) -> int:
    """Return the learning curve's column (bucket) for the current episode.

    If the curve is full, first merge its buckets in pairs, which doubles the episodes per bucket.
    """
    counters = progress.counters
    if counters.episode_count >> counters.log2_bucket_size == progress.curve.shape[1]:
        merge_buckets(progress.curve)
        counters.log2_bucket_size += 1
    return assume_nonnegative(counters.episode_count >> counters.log2_bucket_size)


@jitable
def merge_buckets(curve: FloatArray) -> None:
    """Sum adjacent pairs of columns into the first half of `curve`, and zero the second half."""
    row_count, bucket_count = curve.shape
    for row in range(row_count):
        for bucket in range(bucket_count // 2):
            curve[row, bucket] = curve[row, 2 * bucket] + curve[row, 2 * bucket + 1]
        for bucket in range(bucket_count // 2, bucket_count):
            curve[row, bucket] = 0.0


class Task(NamedTuple):
    """The read-only inputs of the training loop, shared by all runs of a trainer."""

    dynamics: Dynamics
    start_distribution: Annotated[AliasTable, Fixed.NEVER]  # over start_state and start_action
    start_state: IntArray
    start_action: IntArray  # NO_ACTION, unless episodes start with a given action
    policy: Annotated[AliasTable, Fixed.NEVER]  # read only if flags.uses_fixed_policy
    max_steps: int
    capacity: int  # the longest episode that the algorithm's memory can currently hold
    pause_condition: PauseCondition  # read only if flags.is_monitored
    evaluation_indices: IntArray  # [episode count]: a row of Progress.greedy_policies, or -1
    counted_state: int = 0  # this and counted_action are read only if flags.counts_action
    counted_action: int = 0


class StopCondition(NamedTuple):
    """The episode count and step count at which a run stops, whichever it reaches first."""

    episode_limit: int
    step_limit: int


@saved_as("progress", "generator", "levels", "q", "visits", "chances", "monitor", "memory")
class RunState(NamedTuple):
    """All mutable arrays of one run.

    The small arrays that every step uses come just before `q`, at the same offsets in every world,
    so their addresses are constants in compiled code.
    """

    progress: Progress
    rng: Annotated[IntArray, Fixed.VALUE]
    schedule_values: Annotated[FloatArray, Fixed.VALUE]
    q: Annotated[FloatArray, Fixed.VALUE | Fixed.COLUMN_COUNT]
    visit_counts: Annotated[IntArray, Fixed.COLUMN_COUNT]
    action_weights: FloatArray
    monitor: TrainingMonitor
    memory: Any


def create_agent(
    run: RunState,
    available_actions: AvailableActions,
    hyperparameters: Hyperparameters,
    flags: LoopFlags,
    update_log: list[Any] | None,
) -> Agent:
    """Return an `Agent` whose arrays are those of `run`."""
    return Agent(
        run.q,
        run.visit_counts,
        run.rng,
        run.schedule_values,
        run.action_weights,
        run.monitor,
        available_actions,
        hyperparameters,
        flags,
        update_log,
    )
