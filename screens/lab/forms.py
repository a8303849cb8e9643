"""Forms that edit an experiment's settings, or select one of its runs to replay."""

from collections.abc import Callable
from dataclasses import replace

from snaketd.algorithms.common.method import CONTROL
from snaketd.algorithms.common.schedules import format_exact
from snaketd.algorithms.config.options import parse_seed
from snaketd.algorithms.registry import METHODS, OPTIONS, get_method_names
from snaketd.experiments.experiment import (
    MAX_EPISODES_PER_RUN,
    MAX_RUN_COUNT,
    MAX_STEPS_PER_RUN,
    Experiment,
    MethodConfig,
    parse_sweep,
)
from snaketd.experiments.measures import ACTION_FRACTION, MEASURES, TOTAL_REWARD
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.target_spread import MAX_SAMPLE_COUNT, SpreadExperiment
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.dialogs.form import FormField, open_form
from snaketd.screens.dialogs.prompts import create_option_fields
from snaketd.validation import parse_float, parse_int
lazy from snaketd.screens.watch.watch_screen import WatchScreen

EXACT_VALUES_LABEL = "the exact values"


def _extract_options(field_values: dict[str, str]) -> dict[str, str]:
    """Return the non-empty fields that are method options."""
    return {name: text for name, text in field_values.items() if name in OPTIONS and text}


def open_experiment_form(
    screen: BaseScreen, experiment: Experiment, on_submit: Callable[[Experiment], None]
) -> None:
    """Open a form for a comparison or sweep, and pass the edited experiment to `on_submit`."""
    sweeps = [f"{name}={','.join(values)}" for name, values in experiment.sweep_values.items()]
    sweeps += ["", ""]  # the form has two sweep fields
    # A user's agent is not in the registry, so its label cannot be parsed back.
    configs_by_label = {str(config): config for config in experiment.method_configs}
    option_names = dict.fromkeys(
        name for config in experiment.method_configs for name in config.method.option_names
    )
    tolerance = "" if experiment.tolerance is None else format_exact(experiment.tolerance)
    world, measure_name = experiment.world, experiment.resolved_measure.measure_type
    default_state_action = world.start_state, int(world.action_mask[world.start_state].argmax())
    state, action = experiment.resolved_measure.state_action or default_state_action
    state_action_text = f"{world.spec.format_state(state)}:{world.action_names[action]}"
    fields = [
        FormField(
            "methods",
            " ".join(configs_by_label),
            "Separated by spaces. One may appear twice: sarsa:alpha=0.1 sarsa:alpha=0.5",
        ),
        FormField("runs", str(experiment.runs), "How many seeds."),
        FormField("episodes", str(experiment.episodes), "In each run."),
        FormField(
            "sweep",
            sweeps[0],
            "A setting along the x axis, such as alpha=0.1,0.2,0.5. Empty for none.",
        ),
        FormField(
            "and sweep", sweeps[1], "A second, with a curve for each value, such as n=1,4,16."
        ),
        FormField("measure", measure_name, "What the chart shows.", [*MEASURES, ACTION_FRACTION]),
        *create_option_fields(option_names, experiment.options),
        FormField(
            "steps", str(experiment.steps or ""), "In each run, if the measure is total-reward."
        ),
        FormField(
            "action",
            state_action_text,
            "STATE:ACTION, whose fraction is charted if the measure is action.",
        ),
        FormField(
            "tolerance", tolerance, "Largest error that counts as converged. Empty means a tenth."
        ),
        FormField("seed", str(experiment.seed), "The same seed gives the same result."),
    ]

    def apply_fields(field_values: dict[str, str]) -> None:
        sweep_values = dict(
            parse_sweep(field_values[name]) for name in ("sweep", "and sweep") if field_values[name]
        )
        method_labels = field_values["methods"].replace(", ", " ").split()
        measure, tolerance = field_values["measure"], field_values["tolerance"]
        steps = field_values["steps"] if measure == TOTAL_REWARD else ""
        if measure == ACTION_FRACTION:
            measure = f"{ACTION_FRACTION}:{field_values['action']}"
        is_measure_explicit = experiment.steps or measure != experiment.measure_name
        method_configs = tuple(
            configs_by_label.get(label) or MethodConfig.from_text(label) for label in method_labels
        )
        options = _extract_options(field_values)
        new_experiment = Experiment(
            experiment.world,
            method_configs,
            {name: text for name, text in options.items() if name not in sweep_values},
            runs=parse_int("runs", field_values["runs"], 1, MAX_RUN_COUNT),
            episodes=parse_int("episodes", field_values["episodes"], 1, MAX_EPISODES_PER_RUN),
            seed=parse_seed(field_values["seed"] or 0),
            sweep_values=sweep_values,
            measure=measure if is_measure_explicit else experiment.measure,
            steps=parse_int("steps", steps, 1, MAX_STEPS_PER_RUN) if steps else None,
            tolerance=parse_float("tolerance", tolerance, 0, 1e18) if tolerance else None,
        )
        on_submit(new_experiment)

    open_form(screen, "Experiment", fields, apply_fields)


def open_spread_form(
    screen: BaseScreen, experiment: SpreadExperiment, on_submit: Callable[[SpreadExperiment], None]
) -> None:
    """Open a form for a target variance `experiment`, and pass the edited copy to `on_submit`."""
    world, collection_modes = experiment.world, ("under the optimal policy", "during training")
    bootstrap_choices = [
        EXACT_VALUES_LABEL,
        *(name for name in get_method_names(CONTROL) if not METHODS[name].is_actor),
    ]
    fields = [
        FormField(
            "state", world.spec.format_state(experiment.state), "A name, a square, or row,column."
        ),
        FormField(
            "action", world.action_names[experiment.action], "The first action.", world.action_names
        ),
        FormField(
            "collected",
            collection_modes[experiment.during_training],
            "When the targets are collected.",
            collection_modes,
        ),
        FormField(
            "bootstrap",
            experiment.bootstrap or EXACT_VALUES_LABEL,
            "The values in the targets; learnt values add bias.",
            bootstrap_choices,
        ),
        FormField(
            "episodes", str(experiment.episodes or ""), "Of training. Empty means the default."
        ),
        FormField("samples", str(experiment.samples), "Of each kind of target."),
        *create_option_fields(("n", "lambda", "gamma"), experiment.options),
        FormField("seed", str(experiment.seed), "The same seed gives the same result."),
    ]

    def apply_fields(field_values: dict[str, str]) -> None:
        bootstrap, episodes = field_values["bootstrap"], field_values["episodes"]
        new_experiment = replace(
            experiment,
            state=world.parse_state(field_values["state"]),
            action=world.parse_action(field_values["action"]),
            during_training=field_values["collected"] == collection_modes[1],
            bootstrap=None if bootstrap == EXACT_VALUES_LABEL else bootstrap,
            episodes=parse_int("episodes", episodes, 1, MAX_EPISODES_PER_RUN) if episodes else None,
            samples=parse_int("samples", field_values["samples"], 1, MAX_SAMPLE_COUNT),
            options=_extract_options(field_values),
            seed=parse_seed(field_values["seed"] or 0),
        )
        on_submit(new_experiment)

    open_form(screen, "Spread", fields, apply_fields)


def open_run_form(screen: BaseScreen, runner: ExperimentRunner) -> None:
    """Ask for a method and a run index, and replay that run in Watch."""
    experiment = runner.experiment
    settings_by_label = {condition.label: condition.settings for condition in runner.conditions}
    labels = list(settings_by_label)
    fields = [
        FormField("method", labels[0], "The method whose run to open.", labels),
        FormField(
            "run", "0", f"From 0 to {experiment.runs - 1}. It replays the experiment's run exactly."
        ),
    ]

    def create_watch_screen(field_values: dict[str, str]) -> WatchScreen:
        settings = settings_by_label[field_values["method"]]
        run_index = parse_int("run", field_values["run"], 0, experiment.runs - 1)
        method_config = MethodConfig(settings.method, settings.to_options())
        return WatchScreen.from_method_configs(
            experiment.world, [method_config], experiment.seed, run_index
        )

    open_form(screen, "Open a run in Watch", fields, create_watch_screen, screen.app.push_screen)
