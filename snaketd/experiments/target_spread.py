"""Sampling of the targets that the built-in update rules compute for one state-action pair."""

import math
import shlex
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from snaketd import validation
from snaketd.algorithms.common.method import CONTROL
from snaketd.algorithms.config.options import Options
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.registry import find_method, parse_options
from snaketd.array_types import FloatArray
from snaketd.errors import InputError
from snaketd.experiments.experiment import format_flags
from snaketd.experiments.measures import validate_state_action
from snaketd.experiments.statistics import Histogram
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.jit.compile_policy import get_time_excluding_compilation
from snaketd.training.run import run_episodes
from snaketd.training.trainer import Trainer
from snaketd.worlds.world import World

DEFAULT_SAMPLE_COUNT, MAX_SAMPLE_COUNT = 100_000, 10**9
DEFAULT_MAX_STEPS = 100_000
DEFAULT_TRAINING_EPISODE_COUNT = 20_000
DEFAULT_BOOTSTRAP_EPISODE_COUNT = 200
TRADE_OFF_OPTION_VALUES = {
    "n": ("1", "2", "3", "4", "6", "8", "16", "32", "64"),
    "lambda": ("0", "0.2", "0.4", "0.6", "0.8", "0.9", "0.95", "1"),
}
TRADE_OFF_SAMPLE_COUNT = 10_000
TRADE_OFF_KEY_PREFIX = "trade_off "  # followed by the value of n or λ, in `SpreadRunner.sources`


@dataclass(frozen=True)
class SpreadExperiment:
    """The specification of an experiment on the bias and variance of update targets.

    It samples the targets, such as Monte Carlo returns and TD targets, for `action` in `state`.
    """

    world: World
    state: int
    action: int
    samples: int = DEFAULT_SAMPLE_COUNT
    seed: int = 0
    options: Options = field(default_factory=dict)  # n or lambda adds n-step or λ-returns
    during_training: bool = False
    bootstrap: str | None = None  # the method whose learned Q-table replaces the exact values
    episodes: int | None = None  # the training length, for `during_training` or `bootstrap`

    @property
    def trade_off_option(self) -> str | None:
        """The bias-variance setting that `options` contains: "n", "lambda", or None if neither."""
        return next((name for name in TRADE_OFF_OPTION_VALUES if name in self.options), None)

    def format_command(self) -> str:
        """Return the shell command that repeats this experiment."""
        required_flags = {
            "state": self.state,
            "action": self.world.action_names[self.action],
            "samples": self.samples,
        }
        optional_flags = {
            "seed": self.seed or None,
            "bootstrap": self.bootstrap,
            "episodes": self.episodes,
        }
        argv = [
            "snaketd",
            "spread",
            self.world.source or "WORLD.toml",
            *format_flags({**required_flags, **self.options, **optional_flags}),
        ]
        return shlex.join(argv + ["--during-training"] * self.during_training)


class TargetSource(NamedTuple):
    """The method and settings that generate one type of target."""

    label: str
    settings: Settings
    sample_count: int


class SpreadRunner:
    """A `SpreadExperiment` in progress. `histograms` has the targets so far, by target type."""

    def __init__(self, experiment: SpreadExperiment) -> None:
        # Targets are compared with one exact value, so only the world's last phase is used.
        self.experiment, self.world = experiment, experiment.world.phases[-1]
        world = self.world
        self.gamma = create_settings(
            world, "sarsa", {"gamma": experiment.options.get("gamma")}
        ).gamma
        self._validate_experiment()
        self.true_value = float(
            solve_optimal(world, self.gamma).q[experiment.state, experiment.action]
        )
        if not math.isfinite(self.true_value):
            raise InputError(
                "that action's value is -∞ at gamma 1, so it has no variance; lower gamma"
            )
        self.sources = self._create_sources()
        self.histograms = {key: Histogram() for key in self.sources}
        self.mean_episode_length, self.truncated_episode_count = math.nan, 0
        self.seconds = self.progress = 0.0

    def _validate_experiment(self) -> None:
        experiment, world = self.experiment, self.world
        parse_options(experiment.options)
        validation.validate_int("samples", experiment.samples, 1, MAX_SAMPLE_COUNT)
        validation.validate_int("action", experiment.action, 0, world.n_actions - 1)
        validation.validate_int("state", experiment.state, 0, world.n_states - 1)
        validate_state_action(world, experiment.state, experiment.action)
        if all(name in experiment.options for name in TRADE_OFF_OPTION_VALUES):
            raise InputError("give n or lambda, not both")
        if experiment.during_training and experiment.bootstrap:
            raise InputError(
                "during training each method bootstraps on its own table; leave out bootstrap"
            )
        if experiment.episodes and not (experiment.during_training or experiment.bootstrap):
            raise InputError(
                f"episodes={experiment.episodes} requires during-training or bootstrap"
            )
        allowed_options = {"gamma", "max-steps", *TRADE_OFF_OPTION_VALUES}
        if experiment.during_training or experiment.bootstrap:
            method = find_method(experiment.bootstrap or "sarsa")
            if method.category != CONTROL or method.is_actor:
                raise InputError(f"{method.name} learns no action values to bootstrap on")
            allowed_options |= set(method.option_names)
        for name in experiment.options:
            if name not in allowed_options:
                raise InputError(
                    f"this spread cannot use {name}; "
                    "settings for learning need during-training or bootstrap"
                )

    def _create_sources(self) -> dict[str, TargetSource]:
        experiment, option_name = self.experiment, self.experiment.trade_off_option
        td_label = "SARSA targets" if experiment.during_training else "TD targets"
        sources = {
            "first_visit": self._create_source("first-visit returns", "mc", {"visits": "first"}),
            "every_visit": self._create_source("every-visit returns", "mc", {"visits": "every"}),
            "td": self._create_source(td_label, "n-step-sarsa", {"n": 1}),
        }
        if experiment.during_training:
            sources["q_learning"] = self._create_source("Q-learning targets", "q-learning", {})
        if option_name:
            sources[{"n": "n_step", "lambda": "lambda_return"}[option_name]] = (
                self._create_trade_off_source(option_name, experiment.options[option_name])
            )
        if option_name and not experiment.during_training:
            sample_count = min(experiment.samples, TRADE_OFF_SAMPLE_COUNT)
            for value in TRADE_OFF_OPTION_VALUES[option_name]:
                source = self._create_trade_off_source(option_name, value)
                sources[TRADE_OFF_KEY_PREFIX + value] = source._replace(sample_count=sample_count)
        return sources

    def _create_trade_off_source(self, option_name: str, value: object) -> TargetSource:
        if option_name == "n":
            return self._create_source(f"{value}-step returns", "n-step-sarsa", {"n": value})
        return self._create_source(
            f"λ={value} returns", "sarsa-lambda", {"lambda": value, "view": "forward"}
        )

    def _create_source(self, label: str, method: str, method_options: Options) -> TargetSource:
        """Return a `TargetSource` for `method`.

        Unless `during_training` is set, its α and ε are 0, so it samples targets without learning.
        Raise `InputError` if the step limit is missing or too large.
        """
        experiment = self.experiment
        if experiment.during_training:
            options = {**filter_supported_options(method, experiment.options), **method_options}
        else:
            # The horizon is the step at which the discount falls below e^-30.
            horizon = DEFAULT_MAX_STEPS if self.gamma == 1 else 1
            if 0 < self.gamma < 1:
                horizon = math.ceil(-30 / math.log(self.gamma))
            min_step_limit = 1 if self.world.is_continuing else 1000
            max_steps = experiment.options.get(
                "max-steps", min(DEFAULT_MAX_STEPS, max(min_step_limit, horizon))
            )
            options = {
                "gamma": self.gamma,
                "alpha": 0,  # freezes the table
                "epsilon": 0,
                "max-steps": max_steps,
                **method_options,
            }
        settings = create_settings(self.world, method, options)
        if not 1 <= (settings.max_steps or 0) <= 10 * DEFAULT_MAX_STEPS:
            raise InputError(
                f"spread needs max-steps from 1 to {10 * DEFAULT_MAX_STEPS:,}, "
                f"got {settings.max_steps}"
            )
        return TargetSource(label, settings, experiment.samples)

    def _create_bootstrap_trainer(self) -> Trainer:
        experiment, method = self.experiment, self.experiment.bootstrap or ""
        options = {
            name: value
            for name, value in experiment.options.items()
            if name not in TRADE_OFF_OPTION_VALUES
        }
        return Trainer(
            self.world,
            create_settings(self.world, method, filter_supported_options(method, options)),
            experiment.seed,
        )

    def _create_sampling_trainer(self, settings: Settings) -> Trainer:
        """Return a trainer that records every target of the experiment's state-action pair.

        Unless `during_training` is set, each episode starts with that pair and then follows the
        optimal policy.
        """
        experiment, world = self.experiment, self.world
        # One episode can add a target at every step, on top of a buffer that is half full.
        target_capacity = 2 * max(settings.max_steps or 0, 10_000)
        trainer = Trainer(
            world,
            settings,
            experiment.seed,
            first_run_index=1,
            is_monitored=True,
            bucket_count=2,
            target_count=target_capacity,
        )
        probe = trainer.first_run.monitor.probe
        probe.state, probe.action = experiment.state, experiment.action
        if not experiment.during_training:
            policy = create_deterministic_policy(
                world, np.maximum(solve_optimal(world, self.gamma).policy, 0)
            )
            trainer.set_fixed_policy(policy, experiment.state, experiment.action)
        return trainer

    def iter_trainers(self) -> Iterator[Trainer]:
        """Yield a trainer for each training loop that the experiment uses, for compilation."""
        if self.experiment.bootstrap:
            yield self._create_bootstrap_trainer()
        for source in self.sources.values():
            yield self._create_sampling_trainer(source.settings)

    @property
    def min_step_count(self) -> int:
        """A rough lower bound on the total number of steps: one for each requested sample."""
        return sum(source.sample_count for source in self.sources.values())

    @property
    def has_results(self) -> bool:
        return any(histogram.counts for histogram in self.histograms.values())

    def run(self) -> Generator[None]:
        """Sample targets into `histograms`, updating `progress` and yielding after each chunk."""
        start_time, experiment = get_time_excluding_compilation(), self.experiment
        q_table: FloatArray = solve_optimal(self.world, self.gamma).q
        if experiment.bootstrap:
            bootstrap_trainer = self._create_bootstrap_trainer()
            for _ in run_episodes(
                bootstrap_trainer, experiment.episodes or DEFAULT_BOOTSTRAP_EPISODE_COUNT
            ):
                yield
            q_table = bootstrap_trainer.first_run.q
        total_sample_count = sum(source.sample_count for source in self.sources.values())
        completed_sample_count = 0
        for key, source in self.sources.items():
            for source_progress in self._collect_targets(key, source, q_table):
                sample_count = completed_sample_count + source_progress * source.sample_count
                self.progress = sample_count / total_sample_count
                self.seconds = get_time_excluding_compilation() - start_time
                yield
            completed_sample_count += source.sample_count

    def _collect_targets(
        self, key: str, source: TargetSource, q_table: FloatArray
    ) -> Iterator[float]:
        """Add the targets of `source` to `histograms[key]`, yielding the completed fraction.

        The targets bootstrap on `q_table`, unless `during_training` is set. The key "first_visit"
        also sets `mean_episode_length` and `truncated_episode_count`.
        """
        trainer, histogram = self._create_sampling_trainer(source.settings), self.histograms[key]
        max_sample_count: float = source.sample_count
        if self.experiment.during_training:
            episode_count = self.experiment.episodes or DEFAULT_TRAINING_EPISODE_COUNT
        else:
            episode_count = source.sample_count
            trainer.first_run.q[:] = np.where(np.isfinite(q_table), q_table, 0.0)
            trainer.first_run.q[~self.world.action_mask] = -np.inf
            if key == "every_visit":  # keep all returns of the episodes that "first_visit" uses
                max_sample_count = math.inf
        while (
            trainer.episode_count < episode_count
            and histogram.moments.sample_count < max_sample_count
        ):
            # The buffer is drained only when full or at the end, so that floating-point sums
            # do not depend on the chunk size.
            is_full = trainer.advance(1_000_000 if trainer.is_compiled else 2_000, episode_count)
            if is_full or trainer.episode_count == episode_count:
                monitor = trainer.first_run.monitor
                remaining_count = max_sample_count - histogram.moments.sample_count
                target_count = int(min(monitor.probe.target_count, remaining_count))
                histogram.add_samples(monitor.targets[:target_count])
                monitor.probe.target_count = 0
            yield trainer.episode_count / episode_count
        if key == "first_visit":
            self.mean_episode_length = trainer.step_count / max(1, trainer.episode_count)
            self.truncated_episode_count = trainer.truncated_episode_count
        yield 1.0


def compute_lambda_weights(lambda_: float, step_count: int) -> FloatArray:
    """Return the λ-return's weight on each n-step return, `step_count` steps from termination.

    The last entry, the full return, takes all the remaining weight.
    """
    weights = (1 - lambda_) * lambda_ ** np.arange(step_count, dtype=float)
    weights[-1] = lambda_ ** (step_count - 1)
    return np.asarray(weights)
