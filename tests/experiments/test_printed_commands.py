"""Tests that the command lines printed in reports can be run."""

import shlex

import pytest

from snaketd.cli.commands.app import create_app
from snaketd.cli.main import main
from snaketd.cli.parser import parse_arguments
from snaketd.experiments.experiment import format_flags
from snaketd.experiments.map_presets import MAP_PRESETS
from snaketd.experiments.presets import PRESET_NAMES, limit_experiment_size, load_preset


def test_boolean_flags_are_printed_without_a_value():
    assert format_flags({"batch": "true", "baseline": "false", "n": 3}) == [
        "--batch", "--no-baseline", "--n", "3"
    ]  # fmt: skip
    assert format_flags({"batch": False}) == []


@pytest.mark.parametrize("name", [*MAP_PRESETS, *PRESET_NAMES])
def test_every_command_printed_by_reproduce_runs(name, capsys):
    if name in MAP_PRESETS:
        commands = [panel.command for panel in MAP_PRESETS[name].iter_panels(0, 1)]
    else:
        parts = load_preset(name).parts
        commands = [limit_experiment_size(part.experiment, 1, 0).format_command() for part in parts]
    assert commands
    for command_line in commands:
        argv = shlex.split(command_line.removeprefix("snaketd "))
        for flag in {"--episodes", "--samples"} & set(argv):  # the size is not under test
            argv[argv.index(flag) + 1] = "10"
        if argv[0] == "watch":  # needs a terminal, so only its arguments are validated
            create_app(parse_arguments(argv))
            continue
        assert main(argv) == 0, capsys.readouterr().err
