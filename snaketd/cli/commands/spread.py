"""The `spread` command."""

from argparse import Namespace

from snaketd.api.experiments import build_spread_experiment
from snaketd.cli.output import get_option_arguments
from snaketd.cli.reports import run_and_print_job
from snaketd.experiments.target_spread import SpreadRunner


def run_command(arguments: Namespace) -> None:
    experiment = build_spread_experiment(
        arguments.world,
        arguments.state,
        arguments.action,
        arguments.samples,
        arguments.seed or 0,
        arguments.during_training,
        arguments.bootstrap,
        arguments.episodes,
        get_option_arguments(arguments),
    )
    run_and_print_job(arguments, SpreadRunner(experiment))
