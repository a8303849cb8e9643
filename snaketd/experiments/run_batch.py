"""Training of one batch of runs, summarized as statistics that can be merged across batches."""

import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from snaketd.algorithms.config.defaults import get_default_max_steps
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray, IntArray
from snaketd.errors import InputError
from snaketd.experiments import run_metrics
from snaketd.experiments.convergence import (
    ConvergenceTracker,
    can_record_policies_in_loop,
    get_convergence_check_times,
)
from snaketd.experiments.experiment import Condition, Experiment
from snaketd.experiments.measures import ACTION_FRACTION, MEASURES, Measure
from snaketd.experiments.statistics import Moments, compute_ratio_components, compute_ratio_moments
from snaketd.formatting import format_count
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import (
    MarkovChain,
    compute_start_value,
    evaluate_finite_horizon,
)
from snaketd.training import evaluation
from snaketd.training.initialization import get_fixed_policy
from snaketd.training.run import run_planner
from snaketd.training.state import ACTION_COUNT_ROW, LENGTH_ROW, RETURN_ROW, STATE_VISIT_ROW
from snaketd.training.trainer import Trainer, create_trainer
from snaketd.worlds.world import World

MAX_ERROR_POINT_COUNT, MAX_REWARD_POINT_COUNT = 100, 300


class RunSummary(NamedTuple):
    """Mergeable statistics of a set of runs of one condition."""

    run_count: int = 0
    step_count: int = 0
    seconds: float = 0.0  # summed over threads
    truncated_episode_count: int = 0
    looping_policy_count: int = 0
    infinite_value_count: int = 0  # greedy policies with the value -∞, excluded from `greedy_value`
    diverged_run_count: int = 0
    early_finish_count: int = 0  # runs that ended before the world's last change
    returns: Moments = Moments()  # by episode
    curve: Moments = Moments()  # by episode or step; read it with `get_measure_curve`
    scalar_measure: Moments = Moments()  # at most one sample per run, as in the next three fields
    late_reward: Moments = Moments()  # the reward per episode or step, in the run's last fifth
    final_error: Moments = Moments()
    greedy_value: Moments = Moments()
    convergence_time_counts: Counter[float] = Counter()  # run counts by time; ∞ if not converged
    policies: tuple[IntArray, ...] = ()  # the final greedy policy of run 0, or empty
    worlds: tuple[World, ...] = ()  # the world's phase at the end of run 0, or empty

    def merge(self, other: RunSummary) -> RunSummary:
        field_pairs: Any = zip(self, other, strict=True)
        return RunSummary._make(
            field_value.merge(other_value)
            if isinstance(field_value, Moments)
            else field_value + other_value
            for field_value, other_value in field_pairs
        )

    @property
    def median_convergence_time(self) -> float:
        """The median convergence time: ∞ if at least half have not converged, NaN if no data."""
        cumulative_count = 0
        for convergence_time, run_count in sorted(self.convergence_time_counts.items()):
            cumulative_count += run_count
            if cumulative_count > self.convergence_time_counts.total() // 2:
                return convergence_time
        return math.nan


ConditionResults = list[tuple[Condition, RunSummary]]


def get_curve_times(experiment: Experiment) -> IntArray:
    """Return the episode or step counts that are the x values of the measure's curve."""
    length = experiment.run_length
    if not experiment.is_step_based and experiment.resolved_measure.measure_type != "error":
        return np.arange(1, length + 1)
    max_point_count = MAX_REWARD_POINT_COUNT if experiment.is_step_based else MAX_ERROR_POINT_COUNT
    times = np.linspace(length / min(length, max_point_count), length, max_point_count)
    return np.unique(times.round().astype(int))


def get_measure_curve(experiment: Experiment, summary: RunSummary) -> Moments:
    """Return the moments of the charted measure across runs, at each point of its curve."""
    measure_type = get_curve_measure(experiment).measure_type
    if measure_type == "return":
        return summary.returns
    return (
        compute_ratio_moments(summary.curve) if measure_type == ACTION_FRACTION else summary.curve
    )


def get_scalar_measure(experiment: Experiment, summary: RunSummary) -> Moments:
    """Return the moments of the measure, reduced to one number per run."""
    measure_type = experiment.resolved_measure.measure_type
    if measure_type == ACTION_FRACTION:
        return compute_ratio_moments(summary.scalar_measure)
    return summary.greedy_value if measure_type == "value" else summary.scalar_measure


def get_curve_measure(experiment: Experiment) -> Measure:
    """Return the measure that the learning curve of `experiment` shows.

    This is its own measure, except that "return" replaces "value", which has no curve.
    """
    measure = experiment.resolved_measure
    return MEASURES["return"] if measure.measure_type == "value" else measure


def create_batch_trainer(
    experiment: Experiment, settings: Settings, first_run_index: int, run_count: int
) -> Trainer:
    """Return a trainer for `run_count` runs, set up to record the experiment's measure."""
    records_policies = can_record_policies_in_loop(experiment, settings)
    trainer = create_trainer(
        experiment.world,
        settings,
        experiment.seed,
        first_run_index,
        run_count,
        evaluation_episodes=get_convergence_check_times(experiment) if records_policies else (),
        bucket_count=2 if experiment.is_step_based else experiment.episodes,
        counted_pair=experiment.resolved_measure.state_action,
        is_multi_run=experiment.runs > 1,
    )
    # In a step-based run, the step count is an upper bound on the episode count.
    trainer.planned_episode_count = experiment.run_length
    if experiment.is_step_based:  # total reward is undiscounted, even where returns are discounted
        trainer.hyperparameters = trainer.hyperparameters._replace(return_gamma=1.0)
    return trainer


def run_batch(
    experiment: Experiment,
    settings: Settings,
    first_run_index: int,
    run_count: int,
    on_chunk: Callable[[int], None],
) -> RunSummary:
    """Train `run_count` runs, numbered from `first_run_index`, and return their summary.

    After each chunk of training, `on_chunk` receives the number of episodes or steps completed by
    all the runs together. It may raise an exception to cancel the batch.

    Raise `InputError` if the agent stops before the run length, or diverges with no step limit.
    """
    start_time = time.perf_counter()
    trainer = create_batch_trainer(experiment, settings, first_run_index, run_count)
    computes_all_metrics = not experiment.sweep_values  # a sweep reports only its measure
    measure_type, is_step_based = experiment.resolved_measure.measure_type, experiment.is_step_based
    compute_measure = _compute_total_rewards if is_step_based else run_metrics.compute_rms_errors
    measurement_times, convergence_check_times = set[int](), set[int]()
    if is_step_based or measure_type == "error":
        measurement_times.update(get_curve_times(experiment).tolist())
    if is_step_based:
        measurement_times.add(_get_last_fifth_start(experiment))
    if computes_all_metrics and not trainer.evaluation_episodes:
        convergence_check_times.update(get_convergence_check_times(experiment))
    measurements, convergence_tracker = {}, ConvergenceTracker(experiment, trainer)
    for stop_time in sorted(measurement_times | convergence_check_times | {experiment.run_length}):
        chunks = (
            trainer.train_in_chunks(step_limit=stop_time)
            if is_step_based
            else trainer.train_in_chunks(stop_time)
        )
        for chunk_index, _ in enumerate(chunks):
            on_chunk(trainer.step_count if is_step_based else trainer.episode_count)
            if chunk_index > 0:  # a slow segment may mean that an episode never terminates
                _raise_if_diverged_without_step_limit(trainer)
        completed_length = trainer.step_count if is_step_based else trainer.episode_count
        if trainer.is_finished and completed_length < stop_time:
            episode_count_text = format_count(trainer.episode_count, "episode")
            raise InputError(
                f"{settings.method.name} returned after only {episode_count_text}; ask for fewer"
            )
        if stop_time in measurement_times:
            measurements[stop_time] = compute_measure(trainer)
        if stop_time in convergence_check_times:
            convergence_tracker.record_runs(stop_time)

    _raise_if_diverged_without_step_limit(trainer)
    last_phase = experiment.world.phases[-1]
    summary = _summarize_measurements(experiment, trainer, measurements)._replace(
        run_count=run_count,
        step_count=trainer.step_count,
        truncated_episode_count=trainer.truncated_episode_count,
        early_finish_count=sum(
            int(run_mask.sum())
            for world, run_mask in trainer.iter_current_worlds()
            if world is not last_phase
        ),
        worlds=(trainer.current_world,) if first_run_index == 0 else (),
    )
    greedy_values = None
    if (computes_all_metrics or measure_type == "value") and not settings.method.is_prediction:
        greedy_values, looping_mask = run_metrics.evaluate_greedy_policies(trainer)
        is_continuing = trainer.current_world.is_continuing
        summary = summary._replace(
            greedy_value=Moments.from_samples(greedy_values[np.isfinite(greedy_values)]),
            infinite_value_count=int(np.isinf(greedy_values).sum()),
            looping_policy_count=0 if is_continuing else int(looping_mask.sum()),
            policies=(trainer.get_greedy_policies()[0],) if first_run_index == 0 else (),
        )
    diverged_mask = run_metrics.find_diverged_runs(trainer)
    final_errors = [run_metrics.compute_rms_errors(trainer)] if computes_all_metrics else []
    error_limit = evaluation.compute_divergence_threshold(
        experiment.world, settings, trainer.step_count // run_count
    )
    for errors in [*final_errors, *(measurements.values() if measure_type == "error" else ())]:
        diverged_mask |= errors > error_limit
    summary = summary._replace(diverged_run_count=int(diverged_mask.sum()))
    if computes_all_metrics:
        summary = summary._replace(
            final_error=Moments.from_samples(final_errors[0][~diverged_mask]),
            convergence_time_counts=Counter(
                convergence_tracker.compute_convergence_times(greedy_values).tolist()
            ),
        )
    return summary._replace(seconds=time.perf_counter() - start_time)


def _raise_if_diverged_without_step_limit(trainer: Trainer) -> None:
    """Raise `InputError` if a control agent has diverged and its episodes have no step limit.

    Such an episode may never terminate.
    """
    settings = trainer.settings
    if (
        not settings.max_steps
        and not settings.method.is_prediction
        and run_metrics.find_diverged_runs(trainer).any()
    ):
        raise InputError(
            f"{settings.method.name}: {evaluation.format_divergence_message(settings)}"
        )


def _summarize_measurements(
    experiment: Experiment, trainer: Trainer, measurements: dict[int, FloatArray]
) -> RunSummary:
    """Return a summary with only `curve`, `scalar_measure`, `late_reward` and `returns` set.

    `measurements` maps an episode or step count to each run's RMS error or total reward at that
    time. It is empty for the other measures, which are read from `trainer`. A step-based experiment
    has no `returns`.
    """
    measure_type = experiment.resolved_measure.measure_type
    length, late_start = experiment.run_length, _get_last_fifth_start(experiment)
    measured_curves = None
    if measurements:
        times = get_curve_times(experiment).tolist()
        measured_curves = np.column_stack([measurements[curve_time] for curve_time in times])
    if measured_curves is not None and experiment.is_step_based:
        late_reward_rate = Moments.from_samples(
            (measurements[length] - measurements[late_start]) / (length - late_start)
        )
        return RunSummary(
            curve=Moments.from_samples(measured_curves),
            scalar_measure=Moments.from_samples(measurements[length]),
            late_reward=late_reward_rate,
        )
    run_curves = trainer.all_runs.progress.curve[:, :, :length]
    returns = run_curves[:, RETURN_ROW]
    summary = RunSummary(
        returns=Moments.from_samples(returns),
        late_reward=Moments.from_samples(returns[:, late_start:].mean(axis=1)),
    )
    if measure_type == ACTION_FRACTION:
        action_counts = run_curves[:, ACTION_COUNT_ROW], run_curves[:, STATE_VISIT_ROW]
        totals = (episode_counts.sum(axis=1) for episode_counts in action_counts)
        return summary._replace(
            curve=compute_ratio_components(*action_counts),
            scalar_measure=compute_ratio_components(*totals),
        )
    measure_curves = run_curves[:, LENGTH_ROW] if measure_type == "steps" else measured_curves
    if measure_curves is None:
        return summary._replace(scalar_measure=Moments.from_samples(returns.mean(axis=1)))
    return summary._replace(
        curve=Moments.from_samples(measure_curves),
        scalar_measure=Moments.from_samples(measure_curves.mean(axis=1)),
    )


def _get_last_fifth_start(experiment: Experiment) -> int:
    """Return the episode or step at which the last fifth of a run begins."""
    return experiment.run_length * 4 // 5


def _compute_total_rewards(trainer: Trainer) -> FloatArray:
    """Return each run's total reward so far, including its unfinished episode."""
    progress = trainer.all_runs.progress
    return np.asarray(progress.curve[:, RETURN_ROW].sum(axis=1) + progress.episode_return[:, 0])


def run_planner_batch(experiment: Experiment, settings: Settings) -> RunSummary:
    """Run a planner once on the world's last phase, and summarize it as `experiment.runs` runs.

    A planner has no episodes, so the return of every episode is set to its policy's exact expected
    return. A step-based experiment gets no returns or curve.
    """
    world = experiment.world.phases[-1]
    result = run_planner(world, settings)
    greedy_policies = () if result.policy is None else (result.policy,)
    policy = (
        create_deterministic_policy(world, *greedy_policies)
        if greedy_policies
        else get_fixed_policy(world, settings)
    )
    assert policy is not None
    chain = MarkovChain(world, policy)
    always_terminates = chain.compute_finish_probability() == 1
    is_looping = bool(greedy_policies and not always_terminates and not world.is_continuing)
    summary = RunSummary(
        experiment.runs,
        seconds=result.seconds,
        looping_policy_count=experiment.runs if is_looping else 0,
        final_error=_create_exact_moments(result.rms_error),
        greedy_value=_create_exact_moments(result.greedy_value) if greedy_policies else Moments(),
        convergence_time_counts=Counter([0.0]),
        policies=greedy_policies,
        worlds=(world,),
    )
    if experiment.is_step_based:
        return summary
    if world.is_continuing or always_terminates:
        # Reported returns are discounted only in a continuing world.
        return_gamma = settings.gamma if world.is_continuing else 1.0
        expected_return = compute_start_value(world, chain.compute_values(return_gamma))
    else:  # episodes are truncated at the step limit, as an agent's are
        max_steps = int(float(str(experiment.options.get("max-steps", 0))))
        max_steps = max_steps or get_default_max_steps(world)
        expected_return = evaluate_finite_horizon(world, 1.0, policy, max_steps)
    returns = _create_exact_moments(np.full(experiment.episodes, expected_return))
    return summary._replace(returns=returns, late_reward=_create_exact_moments(expected_return))


def _create_exact_moments(value: Any) -> Moments:
    """Return moments with the mean `value` and a standard error of 0, as two equal samples."""
    return Moments(2, value, np.zeros_like(value)[()])
