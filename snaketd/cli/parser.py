"""The argument parser. It imports nothing heavy, so that `--help` is instant."""

import argparse
import re
from functools import partial
from typing import Any, NoReturn

from snaketd.errors import InputError, create_unknown_name_error
lazy from snaketd.algorithms.registry import OPTIONS

PLOT_HELP = "draw it to an .svg, .png or .pdf file, or to a .gif of the"
WORLD_HELP = "a built-in name, snake:SEED, grid:SIZE:SEED, gym:ID or a .toml file"
SANDBOX_WARNING = (
    "The code runs in a separate process, with time and memory limits. That is no security "
    "sandbox: the code can read, change and send whatever you can."
)

DISPLAY_FLAGS = {
    "--ascii": "draw with ASCII characters only",
    "--light": "dark on light, for a projector",
}


class RaisingArgumentParser(argparse.ArgumentParser):
    """A parser that raises `InputError` instead of exiting, and accepts no abbreviated flags."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_abbrev=False, **kwargs)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # argparse would take -1e3 for a flag

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    """Parse `argv`. Numeric values stay text: the commands and the API validate them."""
    parser = RaisingArgumentParser(
        prog="snaketd", description="Play, watch and measure tabular reinforcement learning."
    )
    parser.epilog = "With no command, snaketd opens the app."
    for flag, help_text in DISPLAY_FLAGS.items():
        parser.add_argument(flag, action="store_true", help=help_text)
    parser.add_argument("--version", action="store_true", help="show the version")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    command_name = next((argument for argument in argv if not argument.startswith("-")), None)

    def add_command(name: str, summary: str, groups: str) -> argparse.ArgumentParser:
        command_parser = subparsers.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + "."
        )
        for flag, help_text in DISPLAY_FLAGS.items():
            command_parser.add_argument(
                flag, action="store_true", default=argparse.SUPPRESS, help=help_text
            )
        # Only for the command being run: the setting flags require the slow import of the methods.
        if name == command_name:
            _add_shared_arguments(command_parser, groups.split())
        return command_parser

    _add_blind_play_arguments(add_command("play", "play by hand", "world? seed gamma"))
    watch_parser = add_command("watch", "watch an agent learn", "world? methods seed run settings")
    watch_parser.add_argument("--speed", help="steps per second, or max")
    watch_parser.add_argument("--resume", metavar="FILE", help="watch a saved run")
    duel_parser = add_command("duel", "race an agent", "world? method seed episodes settings")
    duel_parser.add_argument("--resume", metavar="FILE", help="race a saved run's agent")
    experiment_groups = "methods seed experiment settings"
    add_command("lab", "compare methods over many seeds, in the app", f"world? {experiment_groups}")
    add_command("edit", "edit a world in the app", "world?")
    learn_parser = add_command("learn", "take the course", "seed json")
    lesson_help = "a name, number or .toml file; or drills, for endless practice"
    learn_parser.add_argument("lesson", nargs="?", metavar="LESSON", help=lesson_help)
    learn_parser.add_argument(
        "--list", action="store_true", help="list the lessons, or check one file"
    )

    solve_parser = add_command(
        "solve", "find the exact optimal values and policy", "world gamma json"
    )
    solve_parser.add_argument(
        "--method",
        metavar="PLANNER",
        help="solve by this planner, and count its sweeps or iterations",
    )
    solve_parser.add_argument(
        "--policy", metavar="P", help="evaluate this policy instead: random, a .toml file or a run"
    )
    solve_parser.add_argument("--plot", metavar="FILE", help=f"{PLOT_HELP} planning")
    if command_name == "solve":
        solve_parser.add_argument("--sweeps", metavar="K", help=OPTIONS["sweeps"].help)
    train_parser = add_command(
        "train", "train one run", "world? method episodes seed run settings json"
    )
    train_parser.add_argument("--plot", metavar="FILE", help=f"{PLOT_HELP} learning")
    train_parser.add_argument("--save", metavar="FILE", help="save the run")
    train_parser.add_argument("--resume", metavar="FILE", help="continue a saved run")
    comparison_groups = f"world {experiment_groups} export json"
    add_command("compare", "compare methods over many seeds", comparison_groups)
    sweep_parser = add_command("sweep", "vary one setting, or two", comparison_groups)
    sweep_parser.add_argument(
        "--over",
        action="append",
        required=True,
        metavar="NAME=A,B,C",
        help="a setting and its values",
    )
    spread_summary = "compare the bias and variance of returns and TD targets"
    _add_spread_arguments(
        add_command("spread", spread_summary, "world seed episodes settings export json")
    )
    reproduce_parser = add_command(
        "reproduce", "recompute a textbook figure", "seed jobs export json"
    )
    reproduce_parser.add_argument(
        "name", nargs="?", metavar="NAME", help="the figure; omit it to list the figures"
    )
    reproduce_parser.add_argument(
        "--runs", metavar="R", help="at most this many runs, for a quick look"
    )

    review_parser = add_command("review", "grade a saved game, or summarise a saved race", "json")
    review_parser.add_argument("game", metavar="GAME", help="a game file or a race file")
    grading_groups = "grading settings json"
    _add_check_arguments(add_command("check", "check your agent against a method", grading_groups))
    _add_grade_arguments(
        add_command("grade", "check a whole class's agents, and write a gradebook", grading_groups)
    )
    new_parser = add_command(
        "new", "write a world file, an agent or an exercise to start from", "json"
    )
    new_parser.add_argument(
        "what", metavar="WORLD|agent|exercise", help="a world to copy, or agent or exercise"
    )
    new_parser.add_argument("--method", metavar="M", help="the method to implement in an exercise")
    new_parser.add_argument(
        "file", nargs="?", metavar="FILE", help="where to write it; by default it is printed"
    )
    _add_worksheet_arguments(
        add_command("worksheet", "write a problem for each student, and the key", "json")
    )
    add_command("worlds", "list the built-in worlds", "json")
    add_command("methods", "list the methods", "json")
    add_command("runs", "list the saved runs", "json")
    prepare_parser = add_command(
        "prepare", "compile every method in advance, as for a class's server", "json"
    )
    prepare_parser.add_argument(
        "worlds", metavar="WORLD", nargs="*", help="by default snake and cliff"
    )
    prepare_parser.add_argument(
        "--method", action="append", default=[], metavar="M", help="compile only this method"
    )
    prepare_parser.add_argument("--jobs", metavar="J", help="number of compiler processes")

    if command_name is not None and command_name not in subparsers.choices:
        raise create_unknown_name_error("command", command_name, subparsers.choices)
    if command_name == "new":  # parse_args would reject the optional FILE after --method
        command_index = argv.index(command_name)
        global_arguments = parser.parse_args(argv[:command_index])
        global_arguments.command = command_name
        return new_parser.parse_intermixed_args(argv[command_index + 1 :], global_arguments)
    return parser.parse_args(argv)


def _add_blind_play_arguments(parser: argparse.ArgumentParser) -> None:
    group_description = (
        "WORLD may be grid:SIZE or board:SIZE, small, medium or large (default grid:small)"
    )
    add_argument = parser.add_argument_group("blind play", group_description).add_argument
    add_argument("--blind", action="store_true", help="race an agent on a hidden map")
    add_argument(
        "--level", metavar="L", help="fog (default), or names: shuffled keys and no positions"
    )
    add_argument("--method", metavar="M", help="the opponent's method (default q-learning)")
    add_argument("--episodes", metavar="N", help="episodes for each side (default 6)")


def _add_check_arguments(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "file", metavar="FILE", help="a .py file or a notebook, or one student's directory"
    )
    add_argument("--gradescope", metavar="OUT", help="also write Gradescope's results.json there")


def _add_grade_arguments(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument(
        "directory", metavar="DIR", help="a directory or .zip, with one entry for each student"
    )
    add_argument("--csv", metavar="FILE", help="the gradebook (default ./DIR-grades.csv)")
    add_argument(
        "--feedback", metavar="OUT", help="feedback directory (default: beside the gradebook)"
    )
    add_argument("--jobs", metavar="J", help="number of concurrent checks (default: all cores)")


def _add_worksheet_arguments(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_roster_argument = parser.add_mutually_exclusive_group().add_argument
    add_argument(
        "--method", required=True, metavar="M", help="such as mc, td0, sarsa or value-iteration"
    )
    add_argument("--world", metavar="W", help=f"{WORLD_HELP} (default: a four-state world)")
    add_roster_argument("--count", metavar="N", help="number of sheets (default 1)")
    add_roster_argument(
        "--students", metavar="FILE", help="a class list: a name on each line, or CSV"
    )
    add_argument(
        "--seed", metavar="N", help="default: that of the key in --out, or else a random one"
    )
    add_argument(
        "--out", metavar="DIR", help="write HTML and Markdown there; by default it is printed"
    )


def _add_spread_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--state", required=True, metavar="S", help="a state's name or number, or row,column"
    )
    parser.add_argument("--action", required=True, metavar="A", help="an action's number or name")
    parser.add_argument(
        "--samples", metavar="N", help="number of targets of each type (default 100000)"
    )
    parser.add_argument(
        "--during-training", action="store_true", help="collect targets while each method trains"
    )
    parser.add_argument(
        "--bootstrap",
        metavar="M",
        help="bootstrap from M's table after --episodes, not from the exact values",
    )


def _add_setting_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each setting, in a separate help group after the command's own flags."""
    group = parser.add_argument_group("settings", "Each method takes only some of these.")
    for name, option in OPTIONS.items():
        add_flag = partial(group.add_argument, dest=f"option_{name}", help=option.help)
        if not option.is_boolean:
            add_flag(f"--{name}", metavar="X")
            continue
        add_flag(f"--{name}", action="store_const", const="true")
        if option.default:
            negated_help = f"do not {option.help}"
            add_flag(f"--no-{name}", action="store_const", const="false", help=negated_help)


def _add_shared_arguments(parser: argparse.ArgumentParser, groups: list[str]) -> None:
    """Add to `parser` the named `groups` of arguments that several commands share.

    The group "world?" makes WORLD optional, and "methods" is "method" with a help text that says
    that `--method` may be repeated.
    """
    add_argument = parser.add_argument
    if "world" in groups or "world?" in groups:
        add_argument(
            "world", metavar="WORLD", nargs="?" if "world?" in groups else None, help=WORLD_HELP
        )
    if "method" in groups or "methods" in groups:
        repeat_help = (
            "; repeatable, and may have settings: sarsa:alpha=0.1" if "methods" in groups else ""
        )
        add_argument(
            "--method",
            action="append",
            default=[],
            metavar="M",
            help=f"see snaketd methods{repeat_help}",
        )
        add_argument(
            "--agent",
            action="append",
            default=[],
            metavar="FILE",
            help="a .py file or a notebook with your own agent",
        )
    if "grading" in groups:
        add_argument(
            "--method", required=True, metavar="M", help="the method that it should implement"
        )
    if {"method", "methods", "grading"} & set(groups):
        add_user_code_argument = parser.add_argument_group(
            "users' code", SANDBOX_WARNING
        ).add_argument
        add_user_code_argument(
            "--names", metavar="FILE", help="a TOML file that maps roles to the code's identifiers"
        )
        timeout_scope = "for one check" if "grading" in groups else "for loading, or for one step"
        add_user_code_argument(
            "--timeout", metavar="S", help=f"time limit in seconds {timeout_scope} (default 10)"
        )
    if "episodes" in groups or "experiment" in groups:
        add_argument("--episodes", metavar="N", help="number of training episodes")
    if "experiment" in groups:
        default_run_count_text = (
            "1000, or 20 in a large world" if parser.prog.endswith(" lab") else "100"
        )
        add_argument(
            "--runs", metavar="R", help=f"number of runs (default {default_run_count_text})"
        )
        measure_help = "return, steps, error, value, total-reward or action:STATE:ACTION"
        add_argument("--measure", metavar="WHAT", help=measure_help)
        add_argument("--steps", metavar="N", help="number of training steps, for total-reward")
        add_argument("--tolerance", metavar="X", help="largest error that counts as converged")
    if "experiment" in groups or "jobs" in groups:
        add_argument("--jobs", metavar="J", help="number of threads (default: all cores)")
    if "seed" in groups:
        add_argument("--seed", metavar="N", help="random seed; the same seed gives the same result")
    if "run" in groups:
        add_argument(
            "--run", metavar="I", help="repeat run I of an experiment with this seed (default 0)"
        )
    if "settings" in groups:
        _add_setting_arguments(parser)
    if "gamma" in groups:
        add_argument("--gamma", dest="option_gamma", metavar="X", help=OPTIONS["gamma"].help)
    if "export" in groups:
        add_argument(
            "--csv",
            nargs="?",
            const="-",
            metavar="FILE",
            help="write tidy CSV; without FILE, print it",
        )
        add_argument("--plot", metavar="FILE", help="draw it to an .svg, .png or .pdf file")
    if "json" in groups:
        add_argument("--json", action="store_true", help="print one JSON object")
