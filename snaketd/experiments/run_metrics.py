"""Per-run metrics: divergence, RMS error and the greedy policy's exact value.

In a world that changes, each run is evaluated on the phase that it has reached.
"""

import numpy as np

from snaketd.algorithms.common.agent import EXPLORATION_INDEX
from snaketd.algorithms.config.settings import get_schedules
from snaketd.array_types import BoolArray, FloatArray
from snaketd.solvers.batch_evaluation import evaluate_policies
from snaketd.training import evaluation
from snaketd.training.trainer import Trainer


def find_diverged_runs(trainer: Trainer) -> BoolArray:
    """Return a mask of the runs whose estimates have diverged."""
    return evaluation.has_diverged(
        trainer.world,
        trainer.settings,
        trainer.get_estimates(),
        trainer.step_count // len(trainer.packed_runs),
    )


def compute_rms_errors(trainer: Trainer) -> FloatArray:
    """Return the RMS error of each run's estimates."""
    settings, estimates, q_tables = trainer.settings, trainer.get_estimates(), trainer.all_runs.q
    exploration_rates = trainer.all_runs.schedule_values[:, EXPLORATION_INDEX].tolist()
    errors = np.zeros(len(q_tables))
    shares_true_values = get_schedules(settings)[0].is_constant and not settings.method.is_actor
    for world, run_mask in trainer.iter_current_worlds():
        run_indices = np.flatnonzero(run_mask)
        true_values_by_run = [
            evaluation.compute_true_values(
                world, settings, exploration_rates[run_index], q_tables[run_index]
            )
            for run_index in (run_indices[:1] if shares_true_values else run_indices)
        ]
        # Runs that share one `TrueValues` object are evaluated in one call.
        for true_values in {id(values): values for values in true_values_by_run}.values():
            group_mask = [values is true_values for values in true_values_by_run]
            group_indices = run_indices if shares_true_values else run_indices[group_mask]
            errors[group_indices] = evaluation.compute_rms_error(
                world, settings, estimates[group_indices], true_values
            )
    return errors


def evaluate_greedy_policies(trainer: Trainer) -> tuple[FloatArray, BoolArray]:
    """Return each run's greedy policy's exact start value, and whether it may loop forever."""
    policies = trainer.get_greedy_policies()
    values, looping_mask = np.zeros(len(policies)), np.zeros(len(policies), dtype=bool)
    for world, run_mask in trainer.iter_current_worlds():
        values[run_mask], looping_mask[run_mask] = evaluate_policies(
            world, policies[run_mask], trainer.settings.gamma
        )
    return values, looping_mask
