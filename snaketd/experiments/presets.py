"""The presets in assets/figures: experiments, and the reference values they should reproduce."""

import math
import tomllib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from snaketd.errors import create_unknown_name_error
from snaketd.experiments.experiment import Experiment, MethodConfig, parse_sweep
from snaketd.experiments.jobs import AnyExperiment
from snaketd.experiments.report import Report
from snaketd.experiments.statistics import get_t_critical_value
from snaketd.experiments.target_spread import SpreadExperiment
from snaketd.files import read_asset
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_epsilon_greedy_policy
from snaketd.solvers.policy_evaluation import compute_start_value, evaluate_policy
from snaketd.worlds.catalog import load_named_world
from snaketd.worlds.world import World

PRESET_NAMES = (
    "cliff",
    "cliff-step-size",
    "random-walk",
    "n-step",
    "lambda",
    "windy",
    "batch",
    "max-bias",
    "dyna",
    "maze-blocking",
    "maze-shortcut",
    "snake-variance",
    "snake-methods",
)


class Expectation(NamedTuple):
    """A reference value, and how to extract the corresponding result from a report."""

    description: str
    value: float
    tolerance: float  # for the source's own error, such as reading a plot by eye
    metric: str = ""  # a key of `Report.metrics`; if empty, the fields below select chart data
    series_index: int = 0
    # "mean", "min" or "max" of y, or "first below": the first x at which y < `threshold`.
    aggregation: str = "mean"
    x_min: float = -math.inf
    x_max: float = math.inf
    threshold: float = 0.0  # for the metric "exploring around q*", this is ε


class ReferenceCheck(NamedTuple):
    """A comparison of a computed value with its reference value."""

    what: str  # a description of the value
    expected: float
    allowed: float  # the tolerance: the source's error plus three standard errors of `found`
    found: float  # the computed value

    @property
    def agrees(self) -> bool:
        """Whether the computed value is within the tolerance of the reference value."""
        return abs(self.found - self.expected) <= self.allowed

    def to_dict(self) -> dict[str, Any]:
        """Return this check as an item of the `expected` list that `reproduce --json` prints."""
        return {
            "what": self.what,
            "expected": self.expected,
            "allowed": self.allowed,
            "found": self.found,
            "agrees": self.agrees,
        }


class PresetPart(NamedTuple):
    """One experiment of a preset, with its reference values."""

    title: str
    experiment: AnyExperiment
    expectations: list[Expectation]
    shows_policies: bool = False  # whether to draw the methods' policies side by side


class Preset(NamedTuple):
    """A figure to reproduce by running experiments. `source` cites its reference values."""

    name: str
    title: str
    source: str
    parts: list[PresetPart]


def load_preset(name: str) -> Preset:
    if name.lower() not in PRESET_NAMES:
        raise create_unknown_name_error("figure", name, PRESET_NAMES)
    preset = tomllib.loads(read_asset(f"figures/{name.lower()}.toml"))
    return Preset(
        name.lower(),
        preset["title"],
        preset["source"],
        [_parse_preset_part(part) for part in preset["parts"]],
    )


def _parse_preset_part(part: dict[str, Any]) -> PresetPart:
    title, world = part.pop("title"), load_named_world(part.pop("world"))
    expectations = [
        Expectation(**expectation_fields) for expectation_fields in part.pop("expect", [])
    ]
    if "state" in part:
        return PresetPart(title, SpreadExperiment(world, **part), expectations)
    method_configs = tuple(map(MethodConfig.from_text, part.pop("methods")))
    sweep_values = dict(map(parse_sweep, part.pop("over", [])))
    y_range = tuple(part.pop("y_range", ())) or None
    shows_policies = part.pop("policies", False)
    return PresetPart(
        title,
        Experiment(world, method_configs, sweep_values=sweep_values, y_range=y_range, **part),
        expectations,
        shows_policies,
    )


def limit_experiment_size(
    experiment: AnyExperiment, max_run_count: int | None, seed: int
) -> AnyExperiment:
    """Return a copy of `experiment` that uses `seed` and has at most `max_run_count` runs.

    A `SpreadExperiment` has no runs, so it is limited to `100 * max_run_count` samples instead.
    None means no limit.
    """
    if isinstance(experiment, Experiment):
        run_count = min(experiment.runs, max_run_count or experiment.runs)
        return replace(experiment, seed=seed, runs=run_count)
    max_sample_count = 100 * max_run_count if max_run_count else experiment.samples
    return replace(experiment, seed=seed, samples=min(experiment.samples, max_sample_count))


def check_expectations(part: PresetPart, report: Report) -> list[ReferenceCheck]:
    """Return a check of the results in `report` against each reference value of `part`."""
    checks = []
    for expectation in part.expectations:
        if expectation.metric == "exploring around q*":
            value = _evaluate_epsilon_greedy_optimum(report.world, expectation.threshold)
            stderr = 0.0
        elif expectation.metric:
            value, stderr = report.metrics[expectation.metric]
        else:
            value, stderr = _aggregate_chart_series(part, report, expectation)
        tolerance = expectation.tolerance + 3 * float(np.nan_to_num(stderr))
        checks.append(ReferenceCheck(expectation.description, expectation.value, tolerance, value))
    return checks


def _evaluate_epsilon_greedy_optimum(world: World, epsilon: float) -> float:
    """Return the exact start value of the policy that is ε-greedy with respect to q*."""
    optimal_mask = solve_optimal(world, world.gamma).best | ~world.decision_state_mask[:, None]
    policy = create_epsilon_greedy_policy(optimal_mask, epsilon)
    return compute_start_value(world, evaluate_policy(world, policy, world.gamma))


def _aggregate_chart_series(
    part: PresetPart, report: Report, expectation: Expectation
) -> tuple[float, float]:
    """Return the mean, extremum or threshold crossing of a chart series, and its standard error.

    `expectation` selects the series, the x range and the aggregation. The result is (NaN, 0) if the
    range has no finite point, or the series never falls below the threshold.
    """
    series = report.charts[0].series[expectation.series_index]
    assert series.band_half_width is not None and isinstance(part.experiment, Experiment)
    range_mask = (
        (series.x >= expectation.x_min) & (series.x <= expectation.x_max) & np.isfinite(series.y)
    )
    x, y = series.x[range_mask], series.y[range_mask]
    stderr = series.band_half_width[range_mask] / get_t_critical_value(part.experiment.runs)
    if not len(y) or (
        expectation.aggregation == "first below" and y.min() >= expectation.threshold
    ):
        return math.nan, 0.0
    if expectation.aggregation == "mean":
        return float(y.mean()), float(np.sqrt((stderr**2).sum()) / len(y))
    if expectation.aggregation == "first below":
        return float(x[(y < expectation.threshold).argmax()]), 0.0
    extremum_index = y.argmax() if expectation.aggregation == "max" else y.argmin()
    return float(y[extremum_index]), float(stderr[extremum_index])


def build_check_table(checks: list[ReferenceCheck]) -> list[list[str]]:
    rows = [
        [
            check.what,
            f"{check.found:.6g}",
            f"{check.expected:g} ±{check.allowed:.2g}",
            "agrees" if check.agrees else "DIFFERS",
        ]
        for check in checks
    ]
    return [["", "found", "expected", ""], *rows]
