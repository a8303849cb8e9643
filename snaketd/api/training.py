"""The API for single runs: `solve`, `train` and `resume`."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import EXPLORATION_INDEX
from snaketd.algorithms.common.method import PLANNER
from snaketd.algorithms.config.options import parse_seed
from snaketd.algorithms.config.settings import Settings
from snaketd.api.arguments import (
    FileName,
    MethodLike,
    Setting,
    normalize_options,
    parse_optional_int,
    unwrap_numpy_scalar,
    validate_optional_text,
    validate_path,
)
from snaketd.api.methods import create_method_settings, resolve_method_configs
from snaketd.array_types import FloatArray, IntArray
from snaketd.errors import InputError, quote_value
from snaketd.experiments.experiment import MethodConfig
from snaketd.formatting import format_count
from snaketd.notebook_display import Displayable
from snaketd.solvers.optimal import Solution
from snaketd.training import evaluation, run
from snaketd.training.checkpoint import SavedRun, load_run, save_on_exit
from snaketd.training.jit.compile_policy import get_time_excluding_compilation
from snaketd.training.run import MAX_EPISODE_COUNT, Result, run_planner
from snaketd.training.state import RETURN_ROW
from snaketd.training.trainer import Trainer, create_trainer
from snaketd.worlds.catalog import WorldLike, load_world
from snaketd.worlds.world import World
lazy from snaketd.rendering.notebook import (
    NotebookView,
    ValueMap,
    create_notebook_view,
    create_policy_mask,
)
lazy from snaketd.training.solve import solve_with_options

Callback = Callable[["Interim"], object]


class Interim(Displayable):
    """A snapshot of a run between two episodes, which is passed to a `train` callback.

    It is a copy, so further training does not change it. Its arrays are as in a `Result`.

    Attributes:
        episodes: The number of episodes so far.
        steps: The number of steps so far.
        returns: Each episode's return; past 1,024 episodes, means over groups of episodes.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.world, self.settings = trainer.current_world, trainer.settings
        self.episodes, self.steps = trainer.episode_count, trainer.step_count
        self._estimates = trainer.get_estimates()[0].copy()
        self._exploration_rate = float(trainer.first_run.schedule_values[EXPLORATION_INDEX])
        self._q_table = trainer.first_run.q.copy()
        self.returns = run.compute_bucket_means(trainer, RETURN_ROW)

    @cached_property
    def values(self) -> FloatArray:
        """The estimated value of each state: 0 if it is terminal, NaN if unreachable."""
        return self.world.mask_state_values(self._estimates.max(axis=1))

    @cached_property
    def q(self) -> FloatArray | None:
        """The Q-table, indexed by [state, action]; None for a prediction method."""
        if self.settings.method.is_prediction:
            return None
        return self.world.mask_state_values(np.where(self.world.action_mask, self._q_table, np.nan))

    @cached_property
    def policy(self) -> IntArray | None:
        """The greedy action in each state; None for a prediction method."""
        is_prediction = self.settings.method.is_prediction
        return None if is_prediction else evaluation.get_greedy_actions(self.world, self._q_table)

    @cached_property
    def greedy_value(self) -> float | None:
        """The exact value of `policy` from the start; None for a prediction method."""
        if self.policy is None:
            return None
        return evaluation.evaluate_deterministic_policy(
            self.world, self.policy, self.settings.gamma
        ).value

    @cached_property
    def rms_error(self) -> float:
        """The RMS error of the estimates against the values that they should converge to."""
        true_values = evaluation.compute_true_values(
            self.world, self.settings, self._exploration_rate, self._q_table
        )
        return float(
            evaluation.compute_rms_error(self.world, self.settings, self._estimates, true_values)
        )

    def _create_view(self) -> NotebookView:
        title = f"{self.settings.method.title} after {format_count(self.episodes, 'episode')}"
        return create_notebook_view(
            ValueMap(self.world, title, self.values, create_policy_mask(self.world, self.policy))
        )

    def __repr__(self) -> str:
        return (
            f"<Interim on {quote_value(self.world.name)}: {format_count(self.episodes, 'episode')}>"
        )


def solve(
    world: WorldLike,
    gamma: float | None = None,
    policy: object = None,
    *,
    method: str | None = None,
    **settings: Setting,
) -> Solution:
    """Compute the exact optimal values and policy, or the exact values of a given policy.

    Args:
        world: A `World`, or anything that `load_world` accepts.
        gamma: The discount factor; by default, the world's.
        policy: The policy to evaluate: anything that `--policy` accepts, a mapping, an array of
            actions or probabilities, a function of the state's name, a `Solution` or a `Result`.
        method: The name of a planner to solve with. The result's `sweeps` is then set.
        **settings: Settings of the planner.

    Returns:
        The values, action values and policy.

    Raises:
        InputError: An argument is invalid, or the values are unbounded at `gamma`.
    """
    world = load_world(world)
    options = normalize_options({"gamma": gamma, "policy": policy, **settings})
    solve_result = solve_with_options(world, validate_optional_text("method", method), options)
    return replace(
        solve_result.solution,
        values=world.mask_state_values(solve_result.solution.values),
        q=world.mask_state_values(solve_result.solution.q),
        sweeps=solve_result.sweep_count,
    )


def train(
    world: WorldLike,
    method: MethodLike = "sarsa",
    episodes: int | None = None,
    seed: int = 0,
    *,
    run: int = 0,
    callback: Callback | None = None,
    every: int = 1,
    save: FileName | None = None,
    names: FileName | None = None,
    timeout: float | None = None,
    **settings: Setting,
) -> Result:
    """Train one run, with the same result as `snaketd train`.

    Args:
        world: A `World`, or anything that `load_world` accepts.
        method: A method's name, optionally with settings (`"sarsa:alpha=0.1"`), or an agent class,
            function or file.
        episodes: The number of episodes; by default, enough for the method's step budget.
        seed: The random seed.
        run: The index of the run to repeat, among those of `compare` with the same `seed`.
        callback: A function that receives an `Interim`. If it returns True, training stops.
        every: The number of episodes between calls of `callback`.
        save: The file to save the run to, even if training is interrupted.
        names: A TOML file that maps roles to the identifiers in your agent's code.
        timeout: The seconds that an agent file may take to load, or for one step (default 10).
        **settings: Settings of `method`, such as `alpha=0.5`.

    Returns:
        The learned values and policy, with their errors against the exact values.

    Raises:
        InputError: An argument is invalid, the values diverge, or a planner is given `episodes`,
            `callback` or `save`.
    """
    world, (method_config,) = load_world(world), resolve_method_configs([method], names, timeout)
    request = build_training_request(world, method_config, settings, episodes, seed, run, save)
    return _mask_result_tables(_run_request(request, callback, every))


def resume(
    path: FileName,
    episodes: int | None = None,
    *,
    callback: Callback | None = None,
    every: int = 1,
    save: FileName | None = None,
    **settings: Setting,
) -> Result:
    """Continue a saved run. `callback`, `every` and `save` are as in `train`.

    Args:
        path: The file of the saved run.
        episodes: The number of additional episodes. With 0, the run is only loaded.
        **settings: Rejected, as a saved run keeps its own settings.

    Returns:
        The same result as an uninterrupted run of the total length.

    Raises:
        InputError: An argument is invalid, `path` is not a saved run, or the values diverge.
    """
    request = build_resume_request(load_saved_run(path, settings), episodes, save)
    return _mask_result_tables(_run_request(request, callback, every))


class TrainingRequest(NamedTuple):
    """A validated request to train, which has not started."""

    world: World
    settings: Settings
    trainer: Trainer | None = None  # None for a planner
    episode_count: int | None = None  # None for the method's default step budget
    save_context: AbstractContextManager[object] = nullcontext()  # saves the run on exit


def build_training_request(
    world: World,
    method_config: MethodConfig,
    settings: Mapping[str, Setting],
    episodes: object,
    seed: object,
    run_index: object,
    save: object,
) -> TrainingRequest:
    """Validate the arguments of `train`, and return the request for a new run."""
    method_settings = create_method_settings(world, method_config, settings)
    seed, run_index = parse_seed(seed), parse_seed(run_index, "run")
    if method_settings.method.category == PLANNER:
        _reject_planner_arguments(method_settings, episodes=episodes, save=save)
        return TrainingRequest(world, method_settings)
    trainer = create_trainer(world, method_settings, seed, run_index)
    return build_resume_request(SavedRun(trainer, []), episodes, save)


def build_resume_request(saved_run: SavedRun, episodes: object, save: object) -> TrainingRequest:
    """Validate `episodes` and `save`, and return the request that continues `saved_run`."""
    trainer = saved_run.trainer
    episode_count = parse_optional_int("episodes", episodes, 0, MAX_EPISODE_COUNT)
    request = TrainingRequest(trainer.world, trainer.settings, trainer, episode_count)
    if save is None:
        return request
    return request._replace(save_context=save_on_exit(validate_path("save", save), saved_run))


def load_saved_run(
    path: object, conflicting_names: Iterable[str], is_monitored: bool = False
) -> SavedRun:
    """Load the saved run at `path`, to continue training it.

    `conflicting_names` lists the caller's arguments that would change the run's world, method, seed
    or settings. Raise `InputError` unless it is empty.
    """
    for name in conflicting_names:
        raise InputError(
            f"a saved run keeps its own world, method, seed and settings; leave out {name}"
        )
    return load_run(validate_path("path", path), is_monitored=is_monitored)


def _reject_planner_arguments(settings: Settings, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(
                f"{settings.method.name} is a planner, and cannot use {name}={quote_value(value)}"
            )


def _run_request(request: TrainingRequest, callback: Callback | None, every: object) -> Result:
    world, settings, trainer, episode_count, save_context = request
    if trainer is None:
        _reject_planner_arguments(settings, callback=callback)
        return run_planner(world, settings)
    callback_interval = parse_optional_int("every", every, 1, MAX_EPISODE_COUNT) or 1
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function, got {quote_value(callback)}")
    with save_context:
        if callback is None:
            return run.run_training(trainer, episode_count)
        start_time = get_time_excluding_compilation()
        _train_with_callback(trainer, episode_count, callback, callback_interval)
        result = run.run_training(trainer, 0)
        return replace(result, seconds=get_time_excluding_compilation() - start_time)


def _train_with_callback(
    trainer: Trainer, episode_count: int | None, callback: Callback, interval: int
) -> None:
    """Train, and call `callback` every `interval` episodes until it returns True."""

    def get_next_pause(completed_count: int) -> int:
        return (completed_count // interval + 1) * interval

    last_callback_episode = trainer.episode_count
    for _ in run.run_episodes(trainer, episode_count, get_next_pause):
        if trainer.episode_count > last_callback_episode and trainer.episode_count % interval == 0:
            last_callback_episode = trainer.episode_count
            # Other truthy values do not stop training: `lambda interim: plt.plot(...)` returns one.
            if unwrap_numpy_scalar(callback(Interim(trainer))) is True:
                return


def _mask_result_tables(result: Result) -> Result:
    """Return a copy of `result` with 0 in terminal states and NaN in unreachable states."""
    world = result.world
    return replace(
        result,
        values=world.mask_state_values(result.values),
        q=None if result.q is None else world.mask_state_values(result.q),
        true_values=result.true_values._replace(
            table=world.mask_state_values(result.true_values.table)
        ),
    )
