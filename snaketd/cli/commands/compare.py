"""The `compare` and `sweep` commands."""

from argparse import Namespace

from snaketd.api.arguments import parse_job_count
from snaketd.api.experiments import build_experiment
from snaketd.cli.method_arguments import parse_method_configs
from snaketd.cli.output import get_option_arguments, redirect_stdout_to_stderr
from snaketd.cli.reports import run_and_print_job
from snaketd.experiments.experiment import DEFAULT_METHODS, Experiment, parse_sweep
from snaketd.experiments.runner import ExperimentRunner
from snaketd.worlds.catalog import load_world
from snaketd.worlds.world import World


def run_command(arguments: Namespace) -> None:
    with redirect_stdout_to_stderr():
        experiment = parse_experiment(load_world(arguments.world), arguments)
        runner = ExperimentRunner(experiment, parse_job_count(arguments.jobs))
    run_and_print_job(arguments, runner, [config.method for config in experiment.method_configs])


def parse_experiment(
    world: World, arguments: Namespace, default_run_count: int | None = None
) -> Experiment:
    """Return the experiment that the flags of `compare`, `sweep` or `lab` describe."""
    return build_experiment(
        world,
        parse_method_configs(arguments, DEFAULT_METHODS),
        get_option_arguments(arguments),
        [parse_sweep(text) for text in getattr(arguments, "over", [])],
        runs=arguments.runs or default_run_count,
        episodes=arguments.episodes,
        steps=arguments.steps,
        seed=arguments.seed or 0,
        measure=arguments.measure,
        tolerance=arguments.tolerance,
    )
