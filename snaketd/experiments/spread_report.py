"""The report of a `SpreadExperiment`: the histograms, bias and variance of update targets."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from snaketd.algorithms.registry import OPTIONS
from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.experiments.report import Report
from snaketd.experiments.statistics import Histogram, round_up_to_power_of_two
from snaketd.experiments.target_spread import (
    DEFAULT_BOOTSTRAP_EPISODE_COUNT,
    TRADE_OFF_KEY_PREFIX,
    TRADE_OFF_OPTION_VALUES,
    SpreadRunner,
    compute_lambda_weights,
)
from snaketd.formatting import format_count, format_number

MAX_BAR_COUNT = 72
MAX_WEIGHT_COUNT = 40
COLUMN_LEGEND = (
    "Bias is the mean minus the exact value, ± a 95% interval. "
    "SD is the standard deviation of one target."
)


def build_spread_report(runner: SpreadRunner) -> Report:
    """Return the report of the targets that `runner` has sampled so far."""
    experiment, world = runner.experiment, runner.world
    histograms = {
        key: histogram
        for key, histogram in runner.histograms.items()
        if not key.startswith(TRADE_OFF_KEY_PREFIX)
    }
    format_value = partial(format_number, decimals=world.decimals + 1)
    table = [["", "mean", "bias", "SD", "samples"]]
    metrics = {}
    for key, histogram in histograms.items():
        moments = histogram.moments
        bias_text = format_value(moments.mean - runner.true_value, show_sign=True)
        table.append(
            [
                runner.sources[key].label,
                format_value(moments.mean),
                f"{bias_text} ±{format_value(moments.margin_of_error)}",
                format_value(moments.std),
                format_count(moments.sample_count),
            ]
        )
        metrics[f"{key} mean"] = moments.mean, moments.stderr
        # This exceeds a normal sample's standard error of the SD, since returns have long tails.
        metrics[f"{key} sd"] = moments.std, moments.std / math.sqrt(max(1, moments.sample_count))
    bin_centers, counts = _compute_shared_bins(histograms, tail_fraction=0.002)
    series = [
        Series(
            runner.sources[key].label,
            bin_centers,
            counts[key] / max(1, histograms[key].moments.sample_count),
        )
        for key in histograms
    ]
    charts = [
        Chart(
            "Fraction of targets", "target", series, "histograms", {"exact q*": runner.true_value}
        )
    ]
    state_action_label = (
        f"{world.spec.format_state(experiment.state)} {world.action_names[experiment.action]}"
    )
    return Report(
        title=f"{world.name}: {state_action_label}, {_format_sampling_conditions(runner)}",
        world=world,
        charts=charts + _build_trade_off_charts(runner),
        table=table,
        notes=_collect_notes(runner, histograms),
        column_legend=COLUMN_LEGEND,
        command=experiment.format_command(),
        build_json_data=partial(_build_json_data, runner, histograms),
        iter_csv_rows=partial(_iter_csv_rows, runner, histograms),
        metrics=metrics,
    )


def _format_sampling_conditions(runner: SpreadRunner) -> str:
    experiment = runner.experiment
    if experiment.during_training:
        return "while each method trains"
    if experiment.bootstrap:
        episode_count_text = format_count(
            experiment.episodes or DEFAULT_BOOTSTRAP_EPISODE_COUNT, "episode"
        )
        return f"then optimal play, {experiment.bootstrap}'s table after {episode_count_text}"
    return "then optimal play, exact values"


def _collect_notes(runner: SpreadRunner, histograms: dict[str, Histogram]) -> list[str]:
    notes = []
    if runner.world.is_continuing:
        step_limit_text = format_count(
            runner.sources["first_visit"].settings.max_steps or 0, "step"
        )
        notes.append(
            f"This world never ends, so an episode is {step_limit_text}. "
            "Returns from visits near its end are truncated, which biases them."
        )
    elif runner.truncated_episode_count:
        episodes_text = format_count(runner.truncated_episode_count, "episode")
        notes.append(f"{episodes_text} hit the step limit, which truncates returns.")
    if runner.experiment.world.scheduled_changes:
        notes.append("This is the map as it stands after its last change.")
    all_moments = [histogram.moments for histogram in histograms.values()]
    if runner.progress == 1 and not all(moments.sample_count for moments in all_moments):
        notes.append("Some methods never took that action; train for more episodes.")
    elif runner.progress == 1 and all(moments.std == 0 for moments in all_moments):
        notes.append(
            "Nothing here is random. Try a world with dice or slip, or collect during training."
        )
    return notes


def _compute_shared_bins(
    histograms: dict[str, Histogram], tail_fraction: float
) -> tuple[FloatArray, dict[str, FloatArray]]:
    """Return bin centers common to all `histograms`, and each histogram's counts in them.

    Up to `tail_fraction` of each histogram's lowest samples may fall outside the bins.
    """
    nonempty_histograms = [histogram for histogram in histograms.values() if histogram.counts]
    if not nonempty_histograms:
        return np.zeros(1), {key: np.zeros(1) for key in histograms}
    low = min(histogram.compute_quantile(tail_fraction) for histogram in nonempty_histograms)
    high = max(histogram.max_bin_center for histogram in nonempty_histograms)
    bin_width = round_up_to_power_of_two(
        max(
            (high - low) / (MAX_BAR_COUNT - 2) or abs(high) / 64 or 1,
            *(histogram.bin_width for histogram in nonempty_histograms),
        )
    )
    margin_bin_count = 1 if high > low else 12
    bin_indices = range(
        math.floor(low / bin_width + 0.5) - margin_bin_count,
        math.floor(high / bin_width + 0.5) + margin_bin_count + 1,
    )
    counts_by_key = {}
    for key, histogram in histograms.items():
        counts = histogram.rebin_counts(bin_width)
        counts_by_key[key] = np.array([counts[index] for index in bin_indices], float)
    return np.array(bin_indices) * bin_width, counts_by_key


def _compute_bias_variance_points(runner: SpreadRunner) -> list[dict[str, Any]]:
    """Return the bias, SD and RMS error of the targets for each value of n or λ."""
    points = []
    for key, histogram in runner.histograms.items():
        if key.startswith(TRADE_OFF_KEY_PREFIX):
            bias, std = histogram.moments.mean - runner.true_value, histogram.moments.std
            value, rms_error = float(key.removeprefix(TRADE_OFF_KEY_PREFIX)), math.hypot(bias, std)
            points.append({"value": value, "bias": bias, "sd": std, "rms_error": rms_error})
    return points


def _compute_displayed_lambda_weights(runner: SpreadRunner) -> FloatArray | None:
    """Return the λ-return's weight on each n-step return, for an episode of mean length.

    The length is capped at `MAX_WEIGHT_COUNT`. Return None if the experiment has no lambda option,
    or the mean length is not yet known.
    """
    if runner.experiment.trade_off_option != "lambda" or math.isnan(runner.mean_episode_length):
        return None
    return compute_lambda_weights(
        runner.sources["lambda_return"].settings.lambda_ or 0,
        min(MAX_WEIGHT_COUNT, max(1, round(runner.mean_episode_length))),
    )


def _build_trade_off_charts(runner: SpreadRunner) -> list[Chart]:
    """Return up to two charts, omitting any that has no data.

    The first shows the targets' bias, SD and RMS error against n or λ. The second shows the
    λ-return's weight on each n-step return.
    """
    option_name, charts = runner.experiment.trade_off_option, []
    if option_name and (points := _compute_bias_variance_points(runner)):
        x, values = np.arange(len(points), dtype=float), [point["value"] for point in points]
        series_labels = {"bias": "|bias|", "sd": "SD", "rms_error": "RMS error"}
        series = [
            Series(label, x, np.abs([point[key] for point in points]))
            for key, label in series_labels.items()
        ]
        cursor = float(np.interp(float(str(runner.experiment.options[option_name])), values, x))
        charts.append(
            Chart(
                "From TD to Monte Carlo",
                OPTIONS[option_name].symbol,
                series,
                x_tick_labels=list(TRADE_OFF_OPTION_VALUES[option_name]),
                cursor_x=cursor,
                y_label="error of the target",
            )
        )
    if (weights := _compute_displayed_lambda_weights(runner)) is not None:
        step_count_text = format_count(len(weights), "step")
        title = f"n-step return weights; the full return ({step_count_text}) has {weights[-1]:.3g}"
        series = [Series("", np.arange(1.0, len(weights) + 1), weights)]
        charts.append(Chart(title, "n", series, "histograms", y_label="weight"))
    return charts


def _build_json_data(runner: SpreadRunner, histograms: dict[str, Histogram]) -> dict[str, Any]:
    experiment = runner.experiment
    bin_centers, counts = _compute_shared_bins(histograms, tail_fraction=0)
    half_bin_width = (bin_centers[1] - bin_centers[0]) / 2 if len(bin_centers) > 1 else 0.5
    data: dict[str, Any] = {
        "world": experiment.world.name,
        "state": experiment.state,
        "action": experiment.action,
        "exact": runner.true_value,
        "seconds": runner.seconds,
        "cut_episodes": runner.truncated_episode_count,
    }
    for key, histogram in histograms.items():
        histogram_data = {
            "edges": np.append(bin_centers - half_bin_width, bin_centers[-1] + half_bin_width),
            "counts": counts[key].astype(int),
        }
        moments = histogram.moments
        data[key] = {
            "mean": moments.mean,
            "sd": moments.std,
            "count": moments.sample_count,
            "histogram": histogram_data,
        }
    return data | {
        "trade_off": _compute_bias_variance_points(runner),
        "lambda_weights": _compute_displayed_lambda_weights(runner),
        "command": experiment.format_command(),
    }


def _iter_csv_rows(
    runner: SpreadRunner, histograms: dict[str, Histogram]
) -> Iterator[dict[str, Any]]:
    bin_centers, counts = _compute_shared_bins(histograms, tail_fraction=0)
    for key in histograms:
        for bin_center, sample_count in zip(
            bin_centers.tolist(), counts[key].tolist(), strict=True
        ):
            yield {
                "world": runner.experiment.world.name,
                "target": key,
                "bin_centre": bin_center,
                "count": int(sample_count),
            }
