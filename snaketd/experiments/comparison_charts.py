"""Charts of an experiment: learning curves for a comparison, and one point per swept value."""

import numpy as np

from snaketd.algorithms.registry import OPTIONS
from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.experiments.experiment import Experiment
from snaketd.experiments.measures import ACTION_FRACTION
from snaketd.experiments.run_batch import (
    ConditionResults,
    get_curve_measure,
    get_curve_times,
    get_measure_curve,
    get_scalar_measure,
)
from snaketd.experiments.statistics import Moments
from snaketd.formatting import format_count
from snaketd.solvers.optimal import solve_optimal
from snaketd.training.evaluation import compute_divergence_threshold


def _compute_optimal_value_lines(
    experiment: Experiment, results: ConditionResults, measure_type: str
) -> dict[str, float]:
    """Return a chart's reference lines: the optimal start value, keyed by the line's label.

    A world that changes gets a second line, for its last phase. The result is {} unless all
    conditions share one gamma and the measure is a policy's value, or a return discounted by that
    gamma.
    """
    gammas = {condition.settings.gamma for condition, _ in results}
    has_matching_discount = gammas == {1} or experiment.world.is_continuing
    is_comparable = len(gammas) == 1 and (
        measure_type == "value" or (measure_type == "return" and has_matching_discount)
    )
    if not is_comparable:
        return {}
    world, gamma = experiment.world, gammas.pop()
    phases_by_label = {"optimum": world} | {
        f"from step {format_count(change_step)}": changed_world
        for change_step, changed_world in world.scheduled_changes[-1:]
    }
    return {
        label: solve_optimal(phase, gamma).start_value for label, phase in phases_by_label.items()
    }


def build_curve_chart(experiment: Experiment, results: ConditionResults) -> Chart:
    """Return a chart of each condition's mean curve and 95% confidence band."""
    x, measure = get_curve_times(experiment).astype(float), get_curve_measure(experiment)
    series = []
    for index, (condition, summary) in enumerate(results):
        if (curve := get_measure_curve(experiment, summary)).sample_count:
            y = curve.mean
            if summary.diverged_run_count and measure.measure_type == "error":
                # The curve ends where it diverges, or its scale would flatten every other curve.
                error_limit = compute_divergence_threshold(experiment.world, condition.settings, 0)
                y = np.where(np.logical_and.accumulate(y <= error_limit), y, np.nan)
            label = condition.label + " (diverged)" * bool(summary.diverged_run_count)
            series.append(Series(label, x, y, curve.margin_of_error, color_index=index))
    is_discounted = measure.measure_type == "return" and experiment.world.is_continuing
    change_steps = [
        step for step, _ in experiment.world.scheduled_changes if step < experiment.run_length
    ]
    return Chart(
        "Discounted return per episode" if is_discounted else measure.title,
        experiment.unit,
        series,
        reference_lines=_compute_optimal_value_lines(experiment, results, measure.measure_type),
        y_range=experiment.y_range or ((0, 1) if measure.measure_type == ACTION_FRACTION else None),
        clips_warmup=measure.measure_type in ("return", "steps"),
        cursor_x=change_steps[0] if change_steps and experiment.is_step_based else None,
        cursor_label="map changed",
    )


def group_by_series(results: ConditionResults) -> dict[str, ConditionResults]:
    """Return `results` grouped by each condition's `series_label`."""
    results_by_series: dict[str, ConditionResults] = {}
    for condition, summary in results:
        results_by_series.setdefault(condition.series_label, []).append((condition, summary))
    return results_by_series


def build_sweep_chart(experiment: Experiment, results: ConditionResults) -> Chart:
    """Return a chart of the measure against the first swept setting.

    A value of the setting at which any run diverged has a divergence marker instead of a point.
    """
    name, values = next(iter(experiment.sweep_values.items()))
    try:
        x_values: FloatArray | None = np.array(values, dtype=float)
    except ValueError:
        x_values = None  # schedules and choices are spaced evenly
    if name in ("n", "memory", "max-steps"):
        x_values = None  # counts are spaced evenly too, as they usually double
    series = []
    for series_label, series_results in group_by_series(results).items():
        sweep_indices = np.array([condition.sweep_index for condition, _ in series_results])
        x = sweep_indices.astype(float) if x_values is None else x_values[sweep_indices]
        diverged_mask = np.array([summary.diverged_run_count > 0 for _, summary in series_results])
        points = [
            Moments() if summary.diverged_run_count else get_scalar_measure(experiment, summary)
            for _, summary in series_results
        ]
        y = np.array([point.mean for point in points])
        band = np.array([point.margin_of_error for point in points])
        order, diverged_x = np.argsort(x), x[diverged_mask].tolist()
        series.append(Series(series_label, x[order], y[order], band[order], diverged_x=diverged_x))
    measure_type = experiment.resolved_measure.measure_type
    run_length_text = format_count(experiment.run_length, experiment.unit)
    title, reference_lines = experiment.resolved_measure.title, {}
    if measure_type == "value":
        reference_lines = _compute_optimal_value_lines(experiment, results, measure_type)
    elif experiment.is_step_based or measure_type == ACTION_FRACTION:
        title += f" over {run_length_text}"
    else:
        title += f", mean of {run_length_text}"
    return Chart(
        title,
        OPTIONS[name].symbol,
        series,
        y_range=experiment.y_range,
        x_tick_labels=list(values) if x_values is None else None,
        reference_lines=reference_lines,
    )
