"""The flags that select what to train: `--method`, `--agent` and `--resume`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from snaketd.api.methods import resolve_method_configs
from snaketd.cli.output import get_option_arguments, print_to_stderr
from snaketd.errors import InputError
from snaketd.experiments.experiment import MethodConfig


def parse_method_configs(
    arguments: Namespace, default_methods: Sequence[str] = ("sarsa",)
) -> tuple[MethodConfig, ...]:
    """Return a config for each `--method` and `--agent`, or else for `default_methods`."""
    method_texts = arguments.method if arguments.method or arguments.agent else default_methods
    methods = [*map(MethodConfig.from_text, method_texts), *map(Path, arguments.agent)]
    # Only headless commands have --json. In the app, an agent's output would corrupt the screen.
    on_print = print_to_stderr if "json" in arguments else lambda line: None
    return resolve_method_configs(methods, arguments.names, arguments.timeout, on_print)


def parse_single_method_config(arguments: Namespace) -> MethodConfig:
    method_config, *extra_configs = parse_method_configs(arguments)
    if extra_configs:
        raise InputError(
            f"{arguments.command} takes one --method or one --agent; compare takes several"
        )
    return method_config


def find_resume_conflicts(arguments: Namespace) -> list[str]:
    """Return the names of the given arguments that conflict with `--resume`."""
    flags = ["method", "agent", "names", "timeout"]
    if arguments.command != "duel":  # a duel's --seed applies to the game, not to the run
        flags += ["seed", "run"]
    given_flags = [flag for flag in flags if getattr(arguments, flag)]
    flag_names = [f"--{flag}" for flag in [*given_flags, *get_option_arguments(arguments)]]
    return ["WORLD", *flag_names] if arguments.world else flag_names
