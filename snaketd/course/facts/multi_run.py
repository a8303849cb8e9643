"""Facts about `RUN_COUNT` independent runs with the first agent's settings.

The runs have a fixed seed, so a challenge has the same answer in every session.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snaketd import validation
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact
from snaketd.solvers.optimal import solve_optimal
from snaketd.training.evaluation import (
    compute_rms_error,
    compute_true_values,
    evaluate_deterministic_policy,
)
from snaketd.training.trainer import Trainer
from snaketd.worlds.world import World

RUN_COUNT = 10
EVALUATION_COUNT = 10
MAX_EPISODE_COUNT = 1000


class MultiRunResult(NamedTuple):
    """The mean learning curve and the final performance of `RUN_COUNT` independent runs."""

    episode_counts: FloatArray  # at each evaluation point
    rms_errors: FloatArray  # at each evaluation point, averaged over the runs
    optimal_run_count: int  # the runs whose final greedy policy has the optimal start value


def create_multi_run_trainer(world: World, settings: Settings) -> Trainer:
    return Trainer(world, settings, run_count=RUN_COUNT, bucket_count=2)


@lru_cache(maxsize=32)
def _train_runs(world: World, settings: Settings, episode_count: int) -> MultiRunResult:
    """Train `RUN_COUNT` runs for `episode_count` episodes, and return their result. Cached."""
    trainer = create_multi_run_trainer(world, settings)
    true_values = compute_true_values(
        world, settings, trainer.first_run.schedule_values[0], trainer.first_run.q
    )
    episode_counts = np.unique(np.linspace(0, episode_count, EVALUATION_COUNT + 1).round())
    errors = []
    for target_episode_count in episode_counts:
        trainer.train(int(target_episode_count))
        run_errors = compute_rms_error(world, settings, trainer.get_estimates(), true_values)
        errors.append(run_errors.mean())
    optimal_run_count = 0
    if not trainer.flags.is_prediction:
        policy_values = [
            evaluate_deterministic_policy(world, policy, settings.gamma).value
            for policy in trainer.get_greedy_policies()
        ]
        optimal_value = solve_optimal(world, settings.gamma).start_value
        optimal_run_count = int(np.isclose(policy_values, optimal_value).sum())
    return MultiRunResult(episode_counts, np.array(errors), optimal_run_count)


def _compute_multi_run_result(step_state: StepState, episode_count: int) -> MultiRunResult:
    episode_count = validation.validate_int("episode_count", episode_count, 1, MAX_EPISODE_COUNT)
    return _train_runs(step_state.world, step_state.get_snapshot().settings, episode_count)


@fact("team-size")
def get_run_count(step_state: StepState) -> int:
    """Return the number of independent runs that the `team-*` facts train."""
    return RUN_COUNT


@fact("team-error")
def compute_mean_final_error(step_state: StepState, episode_count: int) -> float:
    """Train `RUN_COUNT` runs for `episode_count` episodes, and return their mean RMS error."""
    return float(_compute_multi_run_result(step_state, episode_count).rms_errors[-1])


@fact("team-perfect")
def count_optimal_runs(step_state: StepState, episode_count: int) -> int:
    """Train `RUN_COUNT` runs for `episode_count` episodes; count the optimal greedy policies.

    A policy counts if its start value is optimal. The result is 0 for a prediction method.
    """
    return _compute_multi_run_result(step_state, episode_count).optimal_run_count


@fact("team-chart")
def build_mean_error_chart(
    step_state: StepState, episode_count: int, target_error: float = 0.0
) -> Chart:
    """Build the learning curve of mean RMS error, with a line at `target_error` unless it is 0."""
    result = _compute_multi_run_result(step_state, episode_count)
    return Chart(
        "RMS error of the estimates",
        "episodes",
        [Series("error", result.episode_counts, result.rms_errors)],
        reference_lines={"goal": target_error} if target_error else {},
        y_range=(0.0, float(result.rms_errors.max())),
    )
