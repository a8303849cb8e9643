"""The report of a comparison or sweep: its table, rankings and warnings."""

import math
from functools import partial

from snaketd.algorithms.common.method import PLANNER
from snaketd.algorithms.registry import OPTIONS
from snaketd.experiments.comparison_charts import (
    build_curve_chart,
    build_sweep_chart,
    group_by_series,
)
from snaketd.experiments.comparison_data import build_comparison_json_data, iter_comparison_csv_rows
from snaketd.experiments.experiment import Condition, Experiment
from snaketd.experiments.measures import ACTION_FRACTION
from snaketd.experiments.ranking import Score, format_ranking, is_significantly_better, rank_scores
from snaketd.experiments.report import Report
from snaketd.experiments.run_batch import ConditionResults, RunSummary, get_scalar_measure
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.statistics import Moments
from snaketd.formatting import format_count, format_duration, format_number
from snaketd.solvers.policies import create_deterministic_policy

SWEEP_LEGEND = (
    "± is a 95% confidence interval. Tied: the difference from the best is not significant."
)
COLUMN_DESCRIPTIONS = {
    "fraction": "of all the actions taken in that state",
    "total reward": "over all the steps, undiscounted",
    "late rate": "reward per step, over the last fifth of the steps",
    "late return": "online, over the last fifth of the episodes",
    "greedy value": "the exact value of the final greedy policy",
    "RMS": "the final table's error",
    "converged": "the median {unit} from which it stays within the tolerance",
    "loops": "greedy policies that may never terminate",
    "time": "summed over threads",
}


def build_comparison_report(runner: ExperimentRunner) -> Report:
    """Return the report of the runs that `runner` has completed so far."""
    experiment, is_sweep = runner.experiment, bool(runner.experiment.sweep_values)
    results = list(zip(runner.conditions, runner.summaries, strict=True))
    notes = _collect_warnings(results, is_sweep) + _collect_world_notes(experiment, results)
    if is_sweep:
        chart = build_sweep_chart(experiment, results)
        table, column_legend = _build_sweep_table(experiment, results), SWEEP_LEGEND
    else:
        chart = build_curve_chart(experiment, results)
        table = _build_comparison_table(experiment, results)
        column_legend = _format_column_legend(table[0][1:], experiment.unit)
        notes = _format_ranking_notes(experiment, results) + notes
    return Report(
        title=_format_title(experiment, min(summary.run_count for summary in runner.summaries)),
        world=next((world for _, summary in results for world in summary.worlds), experiment.world),
        charts=[chart],
        table=table,
        notes=notes,
        column_legend=column_legend,
        command=experiment.format_command(),
        build_json_data=partial(build_comparison_json_data, experiment, results, runner.seconds),
        iter_csv_rows=partial(iter_comparison_csv_rows, experiment, results),
        metrics={
            f"{name} {condition_index}": (moments.mean, moments.stderr)
            for condition_index, (_, summary) in enumerate(results)
            for name, moments in (
                ("greedy value", summary.greedy_value),
                ("late", summary.late_reward),
            )
        },
        policies={
            condition.label: create_deterministic_policy(summary.worlds[0], summary.policies[0])
            for condition, summary in results
            if summary.policies and not is_sweep
        },
    )


def _format_title(experiment: Experiment, completed_run_count: int) -> str:
    subject, runs_text = experiment.world.name, format_count(experiment.runs, "run")
    # With one method and two swept settings, no series label names the method.
    if len(experiment.sweep_values) == 2 and len(experiment.method_configs) == 1:
        subject = f"{experiment.method_configs[0].method.title} on {subject}"
    if completed_run_count < experiment.runs:
        runs_text = f"{format_count(completed_run_count)} of {runs_text}"
    return f"{subject}: {runs_text} of {format_count(experiment.run_length, experiment.unit)}"


def _format_mean_with_interval(moments: Moments, decimals: int) -> str:
    return format_number(moments.mean, decimals) + (
        f" ±{format_number(moments.margin_of_error, decimals)}" if moments.sample_count > 1 else ""
    )


def _build_sweep_table(experiment: Experiment, results: ConditionResults) -> list[list[str]]:
    """Return the rows of a sweep's table: a header, then one row for each chart series.

    A row has the best value of the first swept setting, the measure at that value, and the values
    that are not significantly worse. If any run diverged, a last column lists the values at which
    that happened.
    """
    name, values = next(iter(experiment.sweep_values.items()))
    sign = experiment.resolved_measure.sign
    is_action_fraction = experiment.resolved_measure.measure_type == ACTION_FRACTION
    decimals, best_header = (
        (3, "highest at") if is_action_fraction else (experiment.world.decimals, "best")
    )
    rows = [["", f"{best_header} {OPTIONS[name].symbol}", "its result", "tied (95%)", "diverged"]]
    for series_label, series_results in group_by_series(results).items():
        scores = [
            Score(
                values[condition.sweep_index],
                get_scalar_measure(experiment, summary),
                summary.infinite_value_count,
            )
            for condition, summary in series_results
            if not summary.diverged_run_count
        ]
        best_score, *other_scores = rank_scores(scores, sign) or [Score("-", Moments())]
        tied_labels = [
            score.label
            for score in other_scores
            if not is_significantly_better(best_score, score, sign)
        ]
        diverged_values = [
            values[condition.sweep_index]
            for condition, summary in series_results
            if summary.diverged_run_count
        ]
        result_text = _format_mean_with_interval(best_score.moments, decimals)
        value_cells = _format_truncated_list(tied_labels), _format_truncated_list(diverged_values)
        rows.append([series_label, best_score.label, result_text, *value_cells])
    has_diverged_runs = any(summary.diverged_run_count for _, summary in results)
    return rows if has_diverged_runs else [row[:-1] for row in rows]


def _format_truncated_list(values: list[str]) -> str:
    """Join the first four `values`, with "…" if there are more. Return "none" if empty."""
    return " ".join(values[:4]) + " …" * (len(values) > 4) or "none"


def _build_comparison_table(experiment: Experiment, results: ConditionResults) -> list[list[str]]:
    rows = [
        {"": condition.label} | _format_table_cells(experiment, condition, summary)
        for condition, summary in results
    ]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _format_table_cells(
    experiment: Experiment, condition: Condition, summary: RunSummary
) -> dict[str, str]:
    """Return one condition's row of the comparison table, keyed by column header."""
    decimals, convergence_time = experiment.world.decimals, summary.median_convergence_time
    if experiment.is_step_based:
        cells = {
            "total reward": _format_mean_with_interval(
                summary.scalar_measure, max(0, decimals - 2)
            ),
            "late rate": format_number(summary.late_reward.mean, decimals),
        }
    elif experiment.resolved_measure.measure_type == ACTION_FRACTION:
        cells = {"fraction": _format_mean_with_interval(get_scalar_measure(experiment, summary), 3)}
    else:
        cells = {}
    if not experiment.is_step_based:
        cells["late return"] = _format_mean_with_interval(summary.late_reward, max(0, decimals - 1))
    cells["greedy value"] = _format_mean_with_interval(summary.greedy_value, decimals)
    if summary.infinite_value_count and not summary.greedy_value.sample_count:
        cells["greedy value"] = "-∞"
    cells["RMS"] = format_number(summary.final_error.mean, decimals)
    if summary.diverged_run_count and not summary.final_error.sample_count:
        cells["RMS"] = "diverged"
    if math.isfinite(convergence_time):
        cells["converged"] = format_count(convergence_time)
    else:
        cells["converged"] = "-" if math.isnan(convergence_time) else "not yet"
    if not experiment.world.is_continuing:
        has_policy = summary.run_count and not condition.settings.method.is_prediction
        cells["loops"] = (
            f"{summary.looping_policy_count / summary.run_count:.0%}" if has_policy else "-"
        )
    # A measure's own column replaces the time column, so that the table fits 80 characters.
    is_table_full = experiment.is_step_based or "fraction" in cells
    return cells if is_table_full else cells | {"time": format_duration(summary.seconds)}


def _format_column_legend(columns: list[str], unit: str) -> str:
    descriptions = (
        f"{name[0].upper()}{name[1:]}: {COLUMN_DESCRIPTIONS[name]}. " for name in columns
    )
    return "".join(descriptions).format(unit=unit) + "± is a 95% confidence interval."


def _format_ranking_notes(experiment: Experiment, results: ConditionResults) -> list[str]:
    """Return a sentence per metric that names the best method, or those tied for best.

    Prediction methods are ranked by RMS error, and control methods by reward and by the greedy
    policy's value. Planners are not ranked.
    """
    agent_results = [
        (condition, summary)
        for condition, summary in results
        if condition.settings.method.category != PLANNER
    ]
    if all(condition.settings.method.is_prediction for condition, _ in agent_results):
        error_scores = [
            Score(condition.label, summary.final_error, summary.diverged_run_count)
            for condition, summary in agent_results
        ]
        scores_by_metric = {"RMS error": (-1, error_scores)}
    else:
        is_step_based = experiment.is_step_based
        reward_scores = [
            Score(condition.label, summary.scalar_measure if is_step_based else summary.late_reward)
            for condition, summary in agent_results
            if not condition.settings.method.exploring_starts
        ]
        value_scores = [
            Score(condition.label, summary.greedy_value, summary.infinite_value_count)
            for condition, summary in agent_results
        ]
        scores_by_metric = {
            "Total reward" if is_step_based else "Late return": (1, reward_scores),
            "Greedy value": (1, value_scores),
        }
    scope_suffix = ", excluding planners" * (len(agent_results) < len(results))
    return [
        f"{metric_name}{scope_suffix}: {ranking_text}."
        for metric_name, (sign, scores) in scores_by_metric.items()
        if (ranking_text := format_ranking(scores, sign))
    ]


def _collect_warnings(results: ConditionResults, is_sweep: bool) -> list[str]:
    """Return warnings about exploring starts, greedy policies of value -∞ and divergence."""
    warnings = []
    for condition, summary in results:
        if condition.settings.method.exploring_starts:
            warnings.append(
                f"{condition.label}: episodes start anywhere, so its returns are not comparable."
            )
        if summary.infinite_value_count:
            fraction = summary.infinite_value_count / summary.run_count
            warnings.append(
                f"{condition.label}: {fraction:.1%} loop for ever, and are not in the mean."
            )
        if summary.diverged_run_count and not is_sweep:
            runs_text = format_count(summary.diverged_run_count, "run")
            warnings.append(f"{condition.label}: {runs_text} diverged; lower alpha or lambda.")
    if is_sweep and any(summary.diverged_run_count for _, summary in results):
        warnings.append("A setting with a run that diverged is neither ranked nor charted.")
    return warnings


def _collect_world_notes(experiment: Experiment, results: ConditionResults) -> list[str]:
    """Return the notes on a continuing world, truncated episodes and scheduled map changes."""
    world, notes = experiment.world, []
    if world.is_continuing:
        step_limits = sorted(
            {max_steps for condition, _ in results if (max_steps := condition.settings.max_steps)}
        )
        if step_limits:
            step_limits_text = " or ".join(map(format_count, step_limits))
            discounting_text = "totals are not" if experiment.is_step_based else "returns are"
            notes.append(
                f"This world never ends: an episode is {step_limits_text} steps, "
                f"and {discounting_text} discounted."
            )
    elif truncated_episode_count := sum(summary.truncated_episode_count for _, summary in results):
        notes.append(f"{format_count(truncated_episode_count, 'episode')} hit the step limit.")
    if world.scheduled_changes:
        first_change_step, last_change_step = (
            format_count(world.scheduled_changes[change_index][0]) for change_index in (0, -1)
        )
        change_time_text = (
            f"at step {first_change_step}"
            if len(world.scheduled_changes) == 1
            else f"from step {first_change_step} to {last_change_step}"
        )
        notes.append(f"The map changes {change_time_text}; a run is evaluated on its final map.")
    if early_finish_count := sum(summary.early_finish_count for _, summary in results):
        notes.append(f"{format_count(early_finish_count, 'run')} ended before the last change.")
    return notes
