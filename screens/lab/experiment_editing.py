"""Functions that derive an experiment with another type, world, method list or option."""

from dataclasses import replace

import numpy as np

from snaketd.algorithms.common.method import PLANNER
from snaketd.algorithms.common.schedules import format_exact
from snaketd.algorithms.config.options import format_option_value, merge_options
from snaketd.algorithms.config.preset_values import (
    PRESET_VALUES,
    find_next_preset,
    get_adjusted_value,
)
from snaketd.errors import InputError
from snaketd.experiments.experiment import (
    Experiment,
    MethodConfig,
    create_default_experiment,
    get_default_run_count,
)
from snaketd.experiments.jobs import AnyExperiment, Job
from snaketd.experiments.target_spread import (
    TRADE_OFF_OPTION_VALUES,
    SpreadExperiment,
    SpreadRunner,
)
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.solvers.optimal import solve_optimal
from snaketd.training.configuration import filter_supported_options
from snaketd.worlds.world import World

EXPERIMENT_TYPE_NAMES = ("Compare", "Sweep", "Spread")
COMPARE, SWEEP, SPREAD = range(3)
ADJUSTABLE_OPTIONS = ("alpha", "epsilon", "lambda", "n")
DEFAULT_SWEEP_ALPHAS = ("0.05", "0.1", "0.2", "0.3", "0.5", "0.7", "0.9", "1")


def get_experiment_type(experiment: AnyExperiment) -> int:
    """Return `COMPARE`, `SWEEP` or `SPREAD`, which is also the index of the experiment's tab."""
    if isinstance(experiment, SpreadExperiment):
        return SPREAD
    return SWEEP if experiment.sweep_values else COMPARE


def convert_experiment_type(experiment: AnyExperiment, experiment_type: int) -> AnyExperiment:
    """Return an experiment of `experiment_type` (`COMPARE`, `SWEEP` or `SPREAD`) on the same world.

    A comparison or sweep is derived from `experiment`, or from the default experiment if
    `experiment` is a `SpreadExperiment`. A new sweep varies α. A new `SpreadExperiment` keeps only
    the world and the seed.
    """
    world = experiment.world
    if experiment_type == SPREAD:
        final_world = world.phases[-1]
        decision_states = np.flatnonzero(final_world.decision_state_mask)
        has_few_rows = get_renderer(world).shape[0] < 10
        middle_state = int(decision_states[len(decision_states) // 2])
        state = final_world.start_state if has_few_rows else middle_state
        optimal_action = int(solve_optimal(final_world, world.gamma).policy[state])
        return SpreadExperiment(world, state, optimal_action, seed=experiment.seed)
    comparison = (
        experiment if isinstance(experiment, Experiment) else create_default_experiment(world)
    )
    if experiment_type == COMPARE:
        return replace(comparison, sweep_values={}, y_range=None)
    # A sweep has each learning method once, without its own options.
    methods = dict.fromkeys(config.method for config in comparison.method_configs)
    agent_configs = tuple(MethodConfig(method) for method in methods if method.category != PLANNER)
    options = {name: value for name, value in comparison.options.items() if name != "alpha"}
    sweep_experiment = replace(
        comparison,
        sweep_values={"alpha": DEFAULT_SWEEP_ALPHAS},
        options=options,
        runs=min(comparison.runs, 200),
        y_range=None,
    )
    return replace_method_configs(sweep_experiment, agent_configs)


def replace_world(experiment: AnyExperiment, world: World) -> AnyExperiment:
    """Return `experiment` on `world`, without the settings specific to the old world.

    A `SpreadExperiment` is replaced by the default one for `world`.
    """
    if isinstance(experiment, Experiment):
        run_count = min(experiment.runs, get_default_run_count(world))
        # An action-fraction measure refers to a state of the old world.
        measure = None if experiment.resolved_measure.state_action else experiment.measure
        return replace(experiment, world=world, runs=run_count, measure=measure, y_range=None)
    return convert_experiment_type(create_default_experiment(world), SPREAD)


def replace_method_configs(
    experiment: Experiment, method_configs: tuple[MethodConfig, ...]
) -> Experiment:
    """Return `experiment` with `method_configs`, dropping shared options that none supports."""
    applicable_names = {
        name
        for method_config in method_configs
        for name in filter_supported_options(method_config.method, experiment.options)
    }
    options = {
        name: value for name, value in experiment.options.items() if name in applicable_names
    }
    return replace(experiment, method_configs=method_configs, options=options)


def get_adjustable_options(job: Job) -> dict[str, str]:
    """Return the display text of each option that the user can step up or down in `job`, by name.

    In a comparison or sweep, an option is left out if it is swept, or if every method overrides or
    ignores it.
    """
    options = job.experiment.options
    if isinstance(job, SpreadRunner):
        return {
            name: format_option_value(options.get(name, "-")) for name in TRADE_OFF_OPTION_VALUES
        }
    adjustable_names = (
        name
        for name in ADJUSTABLE_OPTIONS
        if _find_first_inheriting_method(job.experiment, name) is not None
    )
    return {
        name: format_option_value(options.get(name, "default"))
        for name in adjustable_names
        if name not in job.experiment.sweep_values
    }


def _find_first_inheriting_method(experiment: Experiment, name: str) -> int | None:
    """Return the index of the first method that takes option `name` from the shared options.

    Return None if every method overrides or ignores that option.
    """
    inherits_option = [
        name in method_config.method.option_names and name not in method_config.options
        for method_config in experiment.method_configs
    ]
    return inherits_option.index(True) if any(inherits_option) else None


def adjust_option(job: Job, name: str, direction: int) -> AnyExperiment:
    """Return the job's experiment with option `name` increased or decreased by one step.

    `direction` is 1 or -1, and the steps are those of `PRESET_VALUES`. In a `SpreadExperiment`, the
    other `TRADE_OFF_OPTION_VALUES` options are removed. Raise `InputError` if the option is not
    adjustable in `job`.
    """
    if name not in (adjustable_options := get_adjustable_options(job)):
        adjustable_text = ", ".join(adjustable_options) or "none"
        raise InputError(
            f"{name} is not adjustable here (options: {adjustable_text}); s opens the settings"
        )
    if isinstance(job, SpreadRunner):
        current_value = job.experiment.options.get(name)
        value = (
            PRESET_VALUES[name][0]
            if current_value is None
            else find_next_preset(PRESET_VALUES[name], float(str(current_value)), direction)
        )
        other_options = {
            key: option_value
            for key, option_value in job.experiment.options.items()
            if key not in TRADE_OFF_OPTION_VALUES
        }
        return replace(job.experiment, options={**other_options, name: format_exact(value)})
    experiment = job.experiment
    conditions_per_method = len(job.conditions) // len(experiment.method_configs)
    method_index = _find_first_inheriting_method(experiment, name) or 0
    settings = job.conditions[method_index * conditions_per_method].settings
    value_text = get_adjusted_value(settings, name, direction)
    return replace(experiment, options=merge_options(experiment.options, {name: value_text}))
