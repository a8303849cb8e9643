"""Training or planning without a user interface, from the settings to a `Result`."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from snaketd.algorithms.common.agent import EXPLORATION_INDEX
from snaketd.algorithms.config.defaults import get_step_budget
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray, IntArray
from snaketd.errors import InputError, quote_value
from snaketd.notebook_display import Displayable
from snaketd.solvers.dynamic_programming import (
    GeneralizedPolicyIteration,
    IterativePolicyEvaluation,
)
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import (
    FiniteHorizonValues,
    compute_start_value,
    evaluate_within_time_limit,
)
from snaketd.training import evaluation
from snaketd.training.diagnostics import (
    ConvergenceDiagnostic,
    DiagnosticInput,
    diagnose_convergence,
)
from snaketd.training.initialization import NO_LIMIT, get_fixed_policy
from snaketd.training.jit.compile_policy import CompilePolicy, get_time_excluding_compilation
from snaketd.training.state import RETURN_ROW
from snaketd.training.trainer import Trainer
from snaketd.worlds.world import World

# Called with the completed fraction, and finally with ∞ when only the exact evaluation remains.
ProgressCallback = Callable[[float], None]
NextPauseFn = Callable[[int], int]  # maps the episode count to the count at the next pause
MAX_EPISODE_COUNT = 10**15


@dataclass(frozen=True, eq=False)
class Result(Displayable):
    """The outcome of one run of `train` or `resume`.

    Arrays are indexed by state. In a state where no action is ever taken, values are NaN and the
    policy is -1, except that the API reports 0 for the values of terminal states.

    Attributes:
        world: The world at the end of the run, after any scheduled changes.
        settings: The method and the values of its options.
        episodes: The number of completed episodes; 0 for a planner.
        steps: The number of steps; 0 for a planner.
        cut_episodes: The number of episodes truncated at the step limit.
        seconds: The elapsed time, excluding compilation.
        values: The estimated value of each state.
        rms_error: The root mean square error of the estimates against `true_values`.
        true_values: The exact values that the method should converge to.
        optimal_value: The expected return of an optimal policy from the start.
        returns: The return of each episode, or past 1,024 episodes the means of consecutive groups
            of episodes. Returns are discounted only in a continuing world.
        q: The Q-table, by [state, action], with NaN for unavailable actions. None for prediction.
        policy: The greedy action in each state. None for prediction.
        greedy_value: The exact expected return of `policy` from the start. None for prediction.
        finish_probability: The probability that `policy` reaches a terminal state. None for
            prediction.
        sweeps: The number of sweeps or iterations of a planner; otherwise None.
        within_limit: The exact values within the world's time limit, or None without a limit.
        shortfall: Why the run did not converge; None if it did, and for a planner.
    """

    world: World
    settings: Settings
    episodes: int
    steps: int
    cut_episodes: int
    seconds: float
    values: FloatArray
    rms_error: float
    true_values: evaluation.TrueValues
    optimal_value: float
    returns: FloatArray
    q: FloatArray | None = None
    policy: IntArray | None = None
    greedy_value: float | None = None
    finish_probability: float | None = None
    sweeps: int | None = None
    within_limit: FiniteHorizonValues | None = None
    shortfall: ConvergenceDiagnostic | None = None

    @property
    def start_estimate(self) -> float:
        """The mean of `values` over the start distribution."""
        return compute_start_value(self.world, self.values)

    def __repr__(self) -> str:
        length_text = (
            f"{self.episodes:,} episodes" if self.sweeps is None else f"{self.sweeps:,} sweeps"
        )
        value_text = "" if self.greedy_value is None else f", greedy_value {self.greedy_value:.6g}"
        run_text = f"{self.settings.method.name} on {quote_value(self.world.name)}"
        return f"<Result of {run_text}: {length_text}{value_text}, rms_error {self.rms_error:.3g}>"


def run_episodes(
    trainer: Trainer,
    episode_count: int | None,
    next_pause: NextPauseFn | None = None,
    background: bool = False,
) -> Iterator[float]:
    """Train for `episode_count` more episodes, or if None for the method's default length.

    Yield the completed fraction at short intervals, and exactly at each episode count that
    `next_pause` returns. Compile the method if that saves time, at low priority if `background` is
    true. Raise `InputError` if the values diverge.
    """
    initial_step_count, initial_episode_count = trainer.step_count, trainer.episode_count
    if episode_count is None:
        episode_count = trainer.settings.method.default_episode_count or None
    trainer.planned_episode_count = episode_count
    step_budget = get_step_budget(trainer.world, trainer.settings)
    # Batch methods cannot diverge, and solving for their values after every chunk would be slow.
    can_diverge = not trainer.flags.algorithm.solve_values_fn
    compile_policy = CompilePolicy(
        [trainer], step_budget if episode_count is None else episode_count, background
    )
    chunks = (
        _iter_chunks(trainer, next_pause, initial_episode_count + episode_count)
        if episode_count is not None
        else _iter_default_chunks(trainer, next_pause, step_budget)
    )
    for _ in chunks:
        if can_diverge:
            _raise_if_diverged(trainer)
        progress = (
            (trainer.episode_count - initial_episode_count) / episode_count
            if episode_count
            else (trainer.step_count - initial_step_count) / step_budget
        )
        compile_policy.compile_if_faster(progress)
        yield progress
        compile_policy.reset_timer()  # a callback may have been slow


def _raise_if_diverged(trainer: Trainer) -> None:
    settings, step_count = trainer.settings, trainer.step_count
    if evaluation.has_diverged(trainer.world, settings, trainer.get_estimates(), step_count).any():
        raise InputError(
            f"stopped at step {step_count:,}: {evaluation.format_divergence_message(settings)}"
        )


def _iter_chunks(
    trainer: Trainer,
    next_pause: NextPauseFn | None,
    episode_limit: int = NO_LIMIT,
    step_limit: int = NO_LIMIT,
) -> Iterator[None]:
    """Train up to `episode_limit` or `step_limit`, yielding at short intervals.

    Also yield exactly at each episode count that `next_pause` returns.
    """
    while (
        (episode_count := trainer.episode_count) < episode_limit
        and trainer.step_count < step_limit
        and not trainer.is_finished
    ):
        yield from trainer.train_in_chunks(
            min(episode_limit, next_pause(episode_count)) if next_pause else episode_limit,
            step_limit,
        )


def _iter_default_chunks(
    trainer: Trainer, next_pause: NextPauseFn | None, step_budget: int
) -> Iterator[None]:
    """Train for at least `step_budget` more steps, yielding as `_iter_chunks` does.

    The number of additional episodes is rounded up to two significant digits.
    """
    initial_episode_count = trainer.episode_count
    yield from _iter_chunks(trainer, next_pause, step_limit=trainer.step_count + step_budget - 1)
    episode_count = _round_up_episode_count(trainer.episode_count - initial_episode_count + 1)
    yield from _iter_chunks(trainer, next_pause, initial_episode_count + episode_count)


def _round_up_episode_count(episode_count: int) -> int:
    """Round up to two significant digits: 1, 2 ... 100, 110 ... 1000, 1100 ..."""
    unit: int = 10 ** max(0, len(str(episode_count)) - 2)
    return -(-episode_count // unit) * unit


def run_training(
    trainer: Trainer,
    episode_count: int | None = None,
    on_progress: ProgressCallback | None = None,
    next_pause: NextPauseFn | None = None,
) -> Result:
    """Train for `episode_count` more episodes, and return the evaluated result of the first run.

    With None, train for the method's default length. `on_progress` receives the completed fraction,
    and infinity once training is done. Raise `InputError` if the values diverge.
    """
    start_time = get_time_excluding_compilation()
    for progress in run_episodes(trainer, episode_count, next_pause):
        if on_progress:
            on_progress(progress)
    if on_progress:
        on_progress(math.inf)
    world, settings, run = trainer.current_world, trainer.settings, trainer.first_run
    estimates = trainer.get_estimates()[0]
    exploration_rate = float(run.schedule_values[EXPLORATION_INDEX])
    true_values = evaluation.compute_true_values(world, settings, exploration_rate, run.q)
    metrics: dict[str, Any] = {}
    if not settings.method.is_prediction:
        metrics = _compute_control_metrics(world, settings, run.q, trainer.get_greedy_policies()[0])
    rms_error = float(evaluation.compute_rms_error(world, settings, estimates, true_values))
    policy_value = evaluation.PolicyValue(
        metrics.get("greedy_value", 0.0), metrics.get("finish_probability", 1.0)
    )
    run_summary = DiagnosticInput(
        trainer.world,
        settings,
        trainer.step_count,
        run.visit_counts,
        policy_value,
        rms_error,
        true_values,
    )
    if (policy := get_fixed_policy(world, settings)) is not None:
        metrics["within_limit"] = evaluate_within_time_limit(world, settings.gamma, policy)
    return Result(
        world,
        settings,
        trainer.episode_count,
        trainer.step_count,
        trainer.truncated_episode_count,
        values=np.where(world.decision_state_mask, estimates.max(axis=1), np.nan),
        rms_error=rms_error,
        shortfall=diagnose_convergence(run_summary),
        true_values=true_values,
        optimal_value=solve_optimal(world, settings.gamma).start_value,
        returns=compute_bucket_means(trainer, RETURN_ROW),
        **metrics,
        seconds=get_time_excluding_compilation() - start_time,
    )


def _compute_control_metrics(
    world: World, settings: Settings, q: FloatArray, policy: IntArray
) -> dict[str, Any]:
    """Return the `Result` fields of a control method: `q`, `policy` and its exact evaluation."""
    policy_value = evaluation.evaluate_deterministic_policy(world, policy, settings.gamma)
    q = np.where(world.decision_state_mask[:, None] & world.action_mask, q, np.nan)
    return {
        "q": q,
        "policy": policy,
        "greedy_value": policy_value.value,
        "finish_probability": policy_value.finish_probability,
        "within_limit": evaluate_within_time_limit(
            world, settings.gamma, create_deterministic_policy(world, policy)
        ),
    }


def create_planner(
    world: World, settings: Settings
) -> GeneralizedPolicyIteration | IterativePolicyEvaluation:
    """Create the solver for `settings.method`, or raise `InputError` if it is not a planner."""
    if settings.method.planner_factory is None:
        raise InputError(f"{settings.method.name} is not a planner")
    planner: GeneralizedPolicyIteration | IterativePolicyEvaluation = (
        settings.method.planner_factory(world, settings)
    )
    return planner


def run_planner(world: World, settings: Settings) -> Result:
    """Run a planner until its values are stable, and return a `Result` without episodes."""
    start_time = time.perf_counter()
    planner = create_planner(world, settings)
    if isinstance(planner, IterativePolicyEvaluation):
        values = planner.compute_final_values()
        estimates = values[:, None]
        metrics: dict[str, Any] = {
            "within_limit": evaluate_within_time_limit(world, settings.gamma, planner.policy)
        }
    else:
        solution = planner.solve()
        values, estimates = solution.values, solution.q
        metrics = _compute_control_metrics(world, settings, solution.q, solution.policy)
    seconds = time.perf_counter() - start_time
    true_values = evaluation.compute_true_values(world, settings, 0.0, estimates)
    rms_error = float(evaluation.compute_rms_error(world, settings, estimates, true_values))
    return Result(
        world,
        settings,
        episodes=0,
        steps=0,
        cut_episodes=0,
        seconds=seconds,
        values=values,
        rms_error=rms_error,
        true_values=true_values,
        optimal_value=solve_optimal(world, settings.gamma).start_value,
        returns=np.zeros(0),
        **metrics,
        sweeps=planner.step_count,
    )


def compute_mean_curve(trainer: Trainer, row: int) -> tuple[FloatArray, FloatArray]:
    """Return `(episodes, means)` for the statistic `row` of the first run's learning curve.

    Each point is the mean over a bucket of consecutive episodes, at that bucket's last episode.
    """
    counters = trainer.first_run.progress.counters
    bucket_size, episode_count = 1 << counters.log2_bucket_size, counters.episode_count
    bucket_ends = np.minimum(
        np.arange(bucket_size, episode_count + bucket_size, bucket_size), episode_count
    ).astype(float)
    return bucket_ends, compute_bucket_means(trainer, row)


def compute_bucket_means(trainer: Trainer, row: int) -> FloatArray:
    """Return the statistic `row` of the first run's learning curve, as means per episode.

    There is one mean for each bucket of consecutive episodes; the last bucket may be partial.
    """
    counters = trainer.first_run.progress.counters
    bucket_size = 1 << counters.log2_bucket_size
    full_bucket_count, remainder = divmod(counters.episode_count, bucket_size)
    sums = trainer.first_run.progress.curve[row, : full_bucket_count + bool(remainder)]
    means: FloatArray = sums / bucket_size
    if remainder:
        means[-1] = sums[-1] / remainder
    return means
