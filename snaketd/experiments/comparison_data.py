"""The results of a comparison or sweep, as JSON data and as tidy CSV rows."""

from collections.abc import Iterator
from typing import Any

from snaketd.experiments.convergence import compute_convergence_tolerance
from snaketd.experiments.experiment import Condition, Experiment
from snaketd.experiments.measures import ACTION_FRACTION
from snaketd.experiments.run_batch import (
    ConditionResults,
    RunSummary,
    get_curve_measure,
    get_curve_times,
    get_measure_curve,
    get_scalar_measure,
)


def build_comparison_json_data(
    experiment: Experiment, results: ConditionResults, seconds: float
) -> dict[str, Any]:
    return {
        "world": experiment.world.name,
        "runs": experiment.runs,
        "episodes": None if experiment.is_step_based else experiment.episodes,
        **({"steps_per_run": experiment.run_length} if experiment.is_step_based else {}),
        "seed": experiment.seed,
        "steps": sum(summary.step_count for _, summary in results),
        "seconds": seconds,
        "measure": experiment.measure_name,
        "results": [
            _build_condition_json_data(experiment, condition, summary)
            for condition, summary in results
        ],
        "command": experiment.format_command(),
    }


def _build_condition_json_data(
    experiment: Experiment, condition: Condition, summary: RunSummary
) -> dict[str, Any]:
    """Return one condition's item of the `results` list that `--json` prints.

    For a sweep, it has the measure's mean and standard error, but no curve or policy.
    """
    result: dict[str, Any] = {
        "method": condition.settings.method.name,
        "label": condition.label,
        "settings": condition.settings.format_options(),
        "steps": summary.step_count,
        "seconds": summary.seconds,
        "cut_episodes": summary.truncated_episode_count,
    }
    if experiment.sweep_values:
        scalar_measure = get_scalar_measure(experiment, summary)
        return {
            **result,
            "mean": scalar_measure.mean,
            "stderr": scalar_measure.stderr,
            "infinite_share": summary.infinite_value_count / summary.run_count,
            "diverged_share": summary.diverged_run_count / summary.run_count,
        }
    if experiment.is_step_based:
        scalars = {"total_reward": summary.scalar_measure, "late_reward": summary.late_reward}
    else:
        result |= {"mean_return": summary.returns.mean, "stderr": summary.returns.stderr}
        scalars = {"late_return": summary.late_reward}
    if experiment.resolved_measure.measure_type == ACTION_FRACTION:
        scalars["share"] = get_scalar_measure(experiment, summary)
    scalars |= {"greedy_value": summary.greedy_value, "rms_error": summary.final_error}
    for name, moments in scalars.items():
        result |= {name: moments.mean, f"{name}_stderr": moments.stderr}
    plural_unit, world = f"{experiment.unit}s", experiment.world.phases[-1]
    if get_curve_measure(experiment).measure_type != "return":
        curve = get_measure_curve(experiment, summary)
        result["curve"] = {
            plural_unit: get_curve_times(experiment),
            "mean": curve.mean,
            "stderr": curve.stderr,
        }
    policy = None
    if summary.policies:
        policy = [None if action < 0 else action for action in summary.policies[0].tolist()]
    return result | {
        "returns_comparable": not condition.settings.method.exploring_starts,
        "tolerance": compute_convergence_tolerance(experiment, world, condition.settings),
        f"{plural_unit}_to_tolerance": summary.median_convergence_time,
        "looping_share": summary.looping_policy_count / summary.run_count,
        "infinite_share": summary.infinite_value_count / summary.run_count,
        "diverged_share": summary.diverged_run_count / summary.run_count,
        "policy": policy,
    }


def iter_comparison_csv_rows(
    experiment: Experiment, results: ConditionResults
) -> Iterator[dict[str, Any]]:
    """Yield a CSV row per condition of a sweep, or per curve point of a comparison."""
    for condition, summary in results:
        row = {
            "world": experiment.world.name,
            "method": condition.settings.method.name,
            "label": condition.label,
        }
        if experiment.sweep_values:
            scalar_measure = get_scalar_measure(experiment, summary)
            options = condition.settings.format_options()
            swept_options = {name: options.get(name) for name in experiment.sweep_values}
            yield {
                **row,
                **swept_options,
                "measure": experiment.measure_name,
                "mean": scalar_measure.mean,
                "stderr": scalar_measure.stderr,
                "runs": scalar_measure.sample_count,
                "diverged_runs": summary.diverged_run_count,
            }
            continue
        times, curve = get_curve_times(experiment), get_measure_curve(experiment, summary)
        if not curve.sample_count:
            continue
        is_final_value = experiment.resolved_measure.measure_type == "value"
        measure = "return" if is_final_value else experiment.measure_name
        points = zip(times.tolist(), curve.mean.tolist(), curve.stderr.tolist(), strict=True)
        for time, mean, stderr in points:
            yield {
                **row,
                experiment.unit: time,
                "measure": measure,
                "mean": mean,
                "stderr": stderr,
                "runs": summary.run_count,
            }
