"""Lesson facts about the bias and variance of update targets, under the lesson's policy.

Each target bootstraps from estimates that exceed the exact values by `offset`.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.chart import Chart, Series
from snaketd.course.facts.target_moments import compute_lambda_moments, compute_n_step_moments
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact
from snaketd.experiments.spread_report import build_spread_report
from snaketd.experiments.target_spread import SpreadExperiment, SpreadRunner, compute_lambda_weights
from snaketd.worlds.world import World

MAX_OFFSET = 14
CHART_N_VALUES = 1, 2, 4, 6, 8, 12, 16, 20, 24, 32
CHART_LAMBDAS = 0, 0.2, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1
SAMPLE_COUNT = 200
CHART_WEIGHT_COUNT = 12


def _compute_bias_and_std(
    step_state: StepState, state: str, offset: float, *, n: int = 0, lambda_: float = 1.0
) -> tuple[float, float]:
    """Return the bias and standard deviation of the n-step target, or the λ-return if `n` is 0."""
    world, state_index = step_state.world, step_state.resolve_state(state)
    true_values = np.nan_to_num(step_state.policy_solution.values)
    policy, estimates = step_state.policy_probabilities, true_values + offset
    if n:
        moments = compute_n_step_moments(world, world.gamma, policy, estimates, n)
    else:
        moments = compute_lambda_moments(world, world.gamma, policy, estimates, lambda_)
    state_moments = moments.average_over_policy(policy)
    bias = state_moments.mean[state_index] - true_values[state_index]
    return round(float(bias), 9), float(state_moments.std[state_index])


@fact("return-spread")
def compute_return_std(step_state: StepState, state: str) -> float:
    """Return the standard deviation of the return from `state`."""
    return _compute_bias_and_std(step_state, state, 0)[1]


@fact("return-bias")
def compute_return_bias(step_state: StepState, state: str, offset: float) -> float:
    """Return the bias of the Monte Carlo return from `state`, which is 0 for any `offset`."""
    return _compute_bias_and_std(step_state, state, offset)[0]


@fact("target-spread")
def compute_n_step_target_std(step_state: StepState, state: str, n: int, offset: float) -> float:
    """Return the n-step target's standard deviation, if every estimate is `offset` too high."""
    return _compute_bias_and_std(step_state, state, offset, n=n)[1]


@fact("target-bias")
def compute_n_step_target_bias(step_state: StepState, state: str, n: int, offset: float) -> float:
    """Return the n-step target's bias at `state`, if every estimate is `offset` too high."""
    return _compute_bias_and_std(step_state, state, offset, n=n)[0]


@fact("target-miss")
def compute_n_step_target_error(step_state: StepState, state: str, n: int, offset: float) -> float:
    """Return the n-step target's RMS error at `state`, if every estimate is `offset` too high."""
    return float(np.hypot(*_compute_bias_and_std(step_state, state, offset, n=n)))


@fact("lambda-miss")
def compute_lambda_return_error(
    step_state: StepState, state: str, lambda_: float, offset: float
) -> float:
    """Return the λ-return's RMS error at `state`, if every estimate is `offset` too high."""
    return float(np.hypot(*_compute_bias_and_std(step_state, state, offset, lambda_=lambda_)))


@fact("targets-chart")
def build_targets_chart(step_state: StepState, state: str) -> Chart:
    """Build histograms of the Monte Carlo and TD targets sampled from `state`.

    The first action is greedy for the lesson's policy, and later actions are optimal. The TD
    targets bootstrap from the exact values.
    """
    state_index = step_state.resolve_state(state)
    action = int(step_state.policy_solution.policy[state_index])
    return _build_sampled_targets_chart(step_state.world, state_index, action)


@lru_cache(maxsize=2)
def _build_sampled_targets_chart(world: World, state: int, action: int) -> Chart:
    """Build histograms of `SAMPLE_COUNT` Monte Carlo and TD targets for `state` and `action`."""
    runner = SpreadRunner(SpreadExperiment(world, state, action, SAMPLE_COUNT))
    del runner.sources["every_visit"], runner.histograms["every_visit"]
    for _ in runner.run():
        pass
    chart = build_spread_report(runner).charts[0]
    labels = "Monte Carlo targets", "TD targets"
    series = [
        replace(histogram, label=label)
        for histogram, label in zip(chart.series, labels, strict=True)
    ]
    return replace(chart, series=series, reference_lines={"true value": runner.true_value})


@fact("miss-chart")
def build_target_error_chart(step_state: StepState, state: str, offset: float) -> Chart:
    """Build a chart of Monte Carlo and TD target RMS error against the estimates' bias.

    The cursor is at the bias `offset`.
    """
    offsets = np.arange(MAX_OFFSET + 1.0)
    monte_carlo_errors = np.full(len(offsets), _compute_bias_and_std(step_state, state, 0)[1])
    td_errors = np.array([compute_n_step_target_error(step_state, state, 1, x) for x in offsets])
    series = [Series("Monte Carlo", offsets, monte_carlo_errors), Series("TD", offsets, td_errors)]
    return Chart(
        "The target's RMS error (miss)", "mistake in the estimates", series, cursor_x=offset
    )


def _build_tradeoff_chart(
    parameter_name: str,
    parameter_values: FloatArray,
    bias_std_pairs: list[tuple[float, float]],
    cursor: float,
) -> Chart:
    bias, std = np.array(bias_std_pairs).T
    curves = {"bias": np.abs(bias), "SD (spread)": std, "RMS error (miss)": np.hypot(bias, std)}
    series = [Series(label, parameter_values, curve) for label, curve in curves.items()]
    return Chart("The bias-variance trade-off", parameter_name, series, cursor_x=cursor)


@fact("n-chart")
def build_n_tradeoff_chart(step_state: StepState, state: str, n: int, offset: float) -> Chart:
    """Build a chart of the n-step target's bias, standard deviation and RMS error against n."""
    bias_std_pairs = [
        _compute_bias_and_std(step_state, state, offset, n=tick_n) for tick_n in CHART_N_VALUES
    ]
    return _build_tradeoff_chart("n", np.array(CHART_N_VALUES, dtype=float), bias_std_pairs, n)


@fact("lambda-chart")
def build_lambda_tradeoff_chart(
    step_state: StepState, state: str, lambda_: float, offset: float
) -> Chart:
    """Build a chart of the λ-return's bias, standard deviation and RMS error against λ."""
    bias_std_pairs = [
        _compute_bias_and_std(step_state, state, offset, lambda_=tick_lambda)
        for tick_lambda in CHART_LAMBDAS
    ]
    return _build_tradeoff_chart("λ", np.array(CHART_LAMBDAS), bias_std_pairs, lambda_)


@fact("weights-chart")
def build_lambda_weights_chart(step_state: StepState, lambda_: float) -> Chart:
    """Build a chart of each n-step target's weight in the λ-return of a short episode."""
    n_values = np.arange(1.0, CHART_WEIGHT_COUNT + 1)
    weight_series = Series("weight", n_values, compute_lambda_weights(lambda_, CHART_WEIGHT_COUNT))
    title = f"Each n's weight in the λ-return, in an episode of {CHART_WEIGHT_COUNT} steps"
    return Chart(title, "n", [weight_series], y_range=(0.0, 1.0))
