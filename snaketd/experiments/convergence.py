"""Convergence times: the episode or step from which a run stays within a tolerance.

A run is checked at a few fixed times. It is within tolerance if its greedy policy's exact value is
close to the optimal value or, for prediction, if its RMS error is small.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.experiments import run_metrics
from snaketd.experiments.experiment import Experiment
from snaketd.solvers.batch_evaluation import compute_start_values
from snaketd.solvers.optimal import compute_random_policy_value, solve_optimal
from snaketd.training import evaluation
from snaketd.training.trainer import Trainer, group_runs_by_phase
from snaketd.worlds.world import World

CHECK_COUNT = 12
LARGE_WORLD_CHECK_COUNT = 3  # policy evaluation is slow in large worlds
# Policies per evaluation call, times states per policy. A smaller batch is barely faster.
BATCH_STATE_COUNT = 100_000


def get_convergence_check_times(experiment: Experiment) -> list[int]:
    """Return the episode or step counts at which convergence is checked.

    They are geometrically spaced, and the last one is the run length.
    """
    check_count, last_to_first_ratio = (
        (CHECK_COUNT, 100) if experiment.world.is_small else (LARGE_WORLD_CHECK_COUNT, 10)
    )
    first_time = max(1, experiment.run_length / last_to_first_ratio)
    times = np.geomspace(first_time, experiment.run_length, check_count)
    return sorted({round(time) for time in times})


def can_record_policies_in_loop(experiment: Experiment, settings: Settings) -> bool:
    """Return whether the training loop can record greedy policies without being paused."""
    is_tabular_control = not (
        settings.method.user_agent
        or settings.method.is_prediction
        or settings.algorithm.is_approximate
    )
    is_stationary_episodic = not (experiment.is_step_based or experiment.world.scheduled_changes)
    return is_tabular_control and is_stationary_episodic and not experiment.sweep_values


def compute_convergence_tolerance(
    experiment: Experiment, world: World, settings: Settings
) -> float:
    """Return `experiment.tolerance`, or the default if that is None.

    For prediction, the default is a tenth of the exact values' range. For control, it is a tenth of
    the optimal value's magnitude or of its gain over the random policy, whichever is less.
    """
    if experiment.tolerance is not None:
        return experiment.tolerance
    if settings.method.is_prediction:
        true_values = evaluation.compute_true_values(world, settings, 0.0, np.zeros(0))
        values = true_values.table[evaluation.get_error_mask(world, settings, true_values)]
        return float(np.ptp(values) or np.abs(values).max()) / 10 if len(values) else 0.0
    optimal_value = solve_optimal(world, settings.gamma).start_value
    gain_over_random = optimal_value - compute_random_policy_value(world, settings.gamma)
    magnitude = abs(optimal_value)
    if gain_over_random > 1e-9 * magnitude:
        return min(magnitude or np.inf, gain_over_random) / 10
    return magnitude / 10


class ConvergenceRecord(NamedTuple):
    """The data for one convergence check of a batch of runs, after `time` episodes or steps."""

    time: int
    phase_indices: IntArray  # each run's index into `world.phases`
    policies_or_errors: NDArray[Any]  # each run's greedy policy, or its RMS error for prediction


class ConvergenceTracker:
    """A recorder of greedy policies or RMS errors, from which it computes convergence times.

    The records are evaluated after training, newest first: once a run is found outside the
    tolerance, its earlier records can be skipped.
    """

    def __init__(self, experiment: Experiment, trainer: Trainer) -> None:
        self._experiment, self._trainer, self._settings = experiment, trainer, trainer.settings
        self._records: list[ConvergenceRecord] = []

    def record_runs(self, time: int) -> None:
        """Record each run's greedy policy or RMS error, after `time` episodes or steps."""
        trainer = self._trainer
        policies_or_errors = (
            run_metrics.compute_rms_errors(trainer)
            if self._settings.method.is_prediction
            else trainer.get_greedy_policies()
        )
        self._records.append(
            ConvergenceRecord(time, trainer.get_phase_indices(), policies_or_errors)
        )

    def compute_convergence_times(self, final_greedy_values: FloatArray | None) -> FloatArray:
        """Return the first check time from which each run stays within tolerance, or ∞ if none.

        `final_greedy_values` are the final greedy policies' exact values, or None for prediction.
        If nothing was recorded here, the policies that the training loop recorded are used.
        """
        trainer, phase_indices = self._trainer, self._trainer.get_phase_indices()
        recorded_policies = zip(
            trainer.evaluation_episodes,
            trainer.all_runs.progress.greedy_policies.swapaxes(0, 1),
            strict=True,
        )
        *earlier_records, last_record = self._records or [
            ConvergenceRecord(time, phase_indices, policies_or_errors)
            for time, policies_or_errors in recorded_policies
        ]
        if (scores := final_greedy_values) is None:
            scores = -last_record.policies_or_errors
        tolerance_mask = self._is_within_tolerance(last_record.phase_indices, scores)
        convergence_times = np.where(tolerance_mask, last_record.time, np.inf)
        run_indices = np.flatnonzero(tolerance_mask)  # within tolerance at all later checks
        while earlier_records and len(run_indices):
            state_count = len(run_indices) * self._experiment.world.n_states
            batch_size = max(1, BATCH_STATE_COUNT // state_count)
            batch = earlier_records[-batch_size:][::-1]
            del earlier_records[-batch_size:]
            phase_indices = np.concatenate([record.phase_indices[run_indices] for record in batch])
            policies_or_errors = np.concatenate(
                [record.policies_or_errors[run_indices] for record in batch]
            )
            scores = self._compute_scores(phase_indices, policies_or_errors)
            tolerance_mask = self._is_within_tolerance(phase_indices, scores)
            converged_masks = np.logical_and.accumulate(tolerance_mask.reshape(len(batch), -1))
            for record, converged_mask in zip(batch, converged_masks, strict=True):
                convergence_times[run_indices[converged_mask]] = record.time
            run_indices = run_indices[converged_masks[-1]]
        return convergence_times

    def _compute_scores(
        self, phase_indices: IntArray, policies_or_errors: NDArray[Any]
    ) -> FloatArray:
        """Return the policies' exact start values, or for prediction the negated errors."""
        if self._settings.method.is_prediction:
            return -np.asarray(policies_or_errors, dtype=float)
        values = np.zeros(len(policies_or_errors))
        for world, run_mask in group_runs_by_phase(self._experiment.world, phase_indices):
            values[run_mask] = compute_start_values(
                world, policies_or_errors[run_mask], self._settings.gamma
            )
        return values

    def _is_within_tolerance(self, phase_indices: IntArray, scores: FloatArray) -> BoolArray:
        """Return a mask of the `scores` within tolerance of the optimum (0 for prediction)."""
        settings, min_scores = self._settings, np.zeros(len(scores))
        for world, run_mask in group_runs_by_phase(self._experiment.world, phase_indices):
            optimal_value = (
                0.0
                if settings.method.is_prediction
                else solve_optimal(world, settings.gamma).start_value
            )
            tolerance = compute_convergence_tolerance(self._experiment, world, settings)
            min_scores[run_mask] = optimal_value - tolerance - 1e-9 * abs(optimal_value)
        return scores >= min_scores
