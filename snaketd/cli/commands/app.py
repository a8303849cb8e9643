"""The commands that open the app: `play`, `watch`, `duel`, `lab`, `edit`, `learn`, `snaketd`."""

import math
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from snaketd.cli.output import detect_display_options, get_option_arguments
from snaketd.errors import InputError
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.solvers.optimal import validate_bounded_values
from snaketd.validation import parse_float
from snaketd.worlds.catalog import load_world
from snaketd.worlds.world import World
lazy from snaketd.algorithms.config.options import Options, merge_options, parse_seed
lazy from snaketd.algorithms.registry import parse_options
lazy from snaketd.api.arguments import parse_job_count, parse_optional_int
lazy from snaketd.api.methods import create_method_settings
lazy from snaketd.api.training import load_saved_run
lazy from snaketd.cli.commands.compare import parse_experiment
lazy from snaketd.cli.method_arguments import (
    find_resume_conflicts,
    parse_method_configs,
    parse_single_method_config,
)
lazy from snaketd.course.lessons.catalog import find_lesson
lazy from snaketd.course.lessons.progress import find_next_lesson
lazy from snaketd.experiments.experiment import MethodConfig, get_default_run_count
lazy from snaketd.games import race_config as races
lazy from snaketd.games.opponents import check_can_duel, create_greedy_opponent
lazy from snaketd.games.race import Race
lazy from snaketd.screens.app import SnakeApp
lazy from snaketd.screens.blind.blind_screen import BlindScreen
lazy from snaketd.screens.drill.drill_screen import DrillScreen
lazy from snaketd.screens.duel.duel_screen import DuelScreen, prompt_for_duel
lazy from snaketd.screens.editor.editor_screen import EditorScreen
lazy from snaketd.screens.lab.lab_screen import LabScreen
lazy from snaketd.screens.learn.lesson_list_screen import LessonListScreen
lazy from snaketd.screens.learn.lesson_screen import LessonScreen
lazy from snaketd.screens.play.play_screen import PlayScreen
lazy from snaketd.screens.watch import WatchScreen
lazy from snaketd.training.configuration import create_settings, filter_supported_options
lazy from snaketd.training.run import MAX_EPISODE_COUNT

ScreenFactory = Callable[[], Any]  # creates the first screen, once the app is running
RACE_FLAGS = ("level", "method", "episodes")


def run_command(arguments: Namespace) -> int:
    app = create_app(arguments)
    if not (_has_terminal() or os.environ.get("TEXTUAL_DRIVER")):  # textual-serve sets a driver
        raise InputError(
            "the app needs a terminal (over SSH, use ssh -t); "
            "snaketd --help lists commands that do not"
        )
    app.run()
    return app.exit_status


def create_app(arguments: Namespace) -> SnakeApp:
    """Create the app, validating `arguments` first so that errors print on the normal screen."""
    seed = None if getattr(arguments, "seed", None) is None else parse_seed(arguments.seed)
    screen_factory: ScreenFactory | None = None
    if getattr(arguments, "blind", False):
        world, screen_factory = _create_blind_play_factory(arguments, seed)
    else:
        default_world_name = "cliff" if arguments.command == "lab" else "snake"
        world = load_world(getattr(arguments, "world", None) or default_world_name)
        if arguments.command:
            screen_factory = SCREEN_FACTORY_BUILDERS[arguments.command](world, arguments, seed or 0)
    return SnakeApp(world, _get_app_display_options(arguments), screen_factory, seed)


def _has_terminal() -> bool:
    streams = sys.stdin, sys.stdout, sys.stderr
    return (
        all(stream and stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"
    )


def _get_app_display_options(arguments: Namespace) -> DisplayOptions:
    """Return the terminal's display options, or without a terminal those for a browser."""
    if _has_terminal():
        return detect_display_options(arguments)
    return DisplayOptions(
        has_color=not os.environ.get("NO_COLOR"),
        is_ascii=arguments.ascii,
        is_light_theme=arguments.light,
    )


def _create_play_factory(world: World, arguments: Namespace, seed: int) -> ScreenFactory:
    for flag in RACE_FLAGS:
        if getattr(arguments, flag) is not None:
            raise InputError(f"--{flag} is for blind play; add --blind")
    if options := parse_options(get_option_arguments(arguments)):
        world = replace(world, gamma=options["gamma"], source="")
    validate_bounded_values(world, world.gamma)
    return partial(PlayScreen.from_world, world)


def _create_blind_play_factory(
    arguments: Namespace, seed: int | None
) -> tuple[World, ScreenFactory]:
    """Return a world for the Home screen, and a screen factory for `play --blind`.

    The Home screen draws its world, so that world must differ from the one that the race hides.
    """
    if get_option_arguments(arguments):
        raise InputError("a race keeps its world's own gamma; leave out --gamma")
    level, method, episodes = (getattr(arguments, flag) for flag in RACE_FLAGS)
    race_config = races.RaceConfig.create(
        arguments.world or races.RANDOM_WORLD_FAMILIES[0],
        seed,
        races.DEFAULT_EPISODE_COUNT if episodes is None else races.parse_episode_count(episodes),
        method or races.DEFAULT_METHOD,
        (level or races.FOG_LEVEL).strip().lower(),
    )
    home_world = load_world("cliff" if race_config.world.source == "snake" else "snake")
    return home_world, lambda: BlindScreen(Race(race_config))


def _create_watch_factory(world: World, arguments: Namespace, seed: int) -> ScreenFactory:
    speed = None
    if arguments.speed is not None:
        is_full_speed = arguments.speed.strip().lower() == "max"
        speed = math.inf if is_full_speed else parse_float("speed", arguments.speed, 0.1, 1e12)
    if arguments.resume:
        conflicting_names = find_resume_conflicts(arguments)
        saved_run = load_saved_run(arguments.resume, conflicting_names, is_monitored=True)
        return partial(WatchScreen.from_saved_run, saved_run, speed)
    options = get_option_arguments(arguments)
    method_configs = _distribute_options(parse_method_configs(arguments), options)
    if len(method_configs) > 2:
        raise InputError(
            f"watch shows at most 2 agents, got {len(method_configs)}; compare takes more"
        )
    for method_config in method_configs:
        create_settings(world, method_config.method, method_config.options)
    run_index = parse_seed(arguments.run or 0, "run")
    return partial(WatchScreen.from_method_configs, world, method_configs, seed, run_index, speed)


def _distribute_options(configs: tuple[MethodConfig, ...], options: Options) -> list[MethodConfig]:
    """Return copies of `configs`, each with the `options` that its method supports.

    A config's own options take precedence. An option that no method supports is added to every
    config, so that `create_settings` rejects it.
    """
    supported_options = [filter_supported_options(config.method, options) for config in configs]
    supported_names = {name for supported in supported_options for name in supported}
    unsupported = {name: value for name, value in options.items() if name not in supported_names}
    return [
        MethodConfig(config.method, merge_options(supported | unsupported, config.options))
        for config, supported in zip(configs, supported_options, strict=True)
    ]


def _create_duel_factory(world: World, arguments: Namespace, seed: int) -> ScreenFactory:
    if arguments.resume:
        trainer = load_saved_run(arguments.resume, find_resume_conflicts(arguments)).trainer
        check_can_duel(trainer.settings)
        return partial(DuelScreen.from_opponent, trainer.world, create_greedy_opponent(trainer))
    options = get_option_arguments(arguments)
    settings = create_method_settings(world, parse_single_method_config(arguments), options)
    check_can_duel(settings)
    episode_count = parse_optional_int("episodes", arguments.episodes, 1, MAX_EPISODE_COUNT)
    has_opponent_arguments = arguments.method or arguments.agent or episode_count or options
    return partial(
        prompt_for_duel, None, world, settings if has_opponent_arguments else None, episode_count
    )


def _create_lab_factory(world: World, arguments: Namespace, seed: int) -> ScreenFactory:
    experiment = parse_experiment(world, arguments, get_default_run_count(world))
    experiment.build_conditions()  # validates each method's settings
    return partial(LabScreen, experiment, parse_job_count(arguments.jobs))


def _create_editor_factory(world: World, arguments: Namespace, seed: int) -> ScreenFactory:
    return partial(EditorScreen, world)


def _create_lesson_factory(world: World, arguments: Namespace, seed: int) -> ScreenFactory:
    if arguments.lesson == "drills":
        return DrillScreen
    lesson = find_lesson(arguments.lesson) if arguments.lesson else find_next_lesson()
    if lesson is None:
        return LessonListScreen
    return partial(LessonScreen, lesson, seed)


SCREEN_FACTORY_BUILDERS = {
    "play": _create_play_factory,
    "watch": _create_watch_factory,
    "duel": _create_duel_factory,
    "lab": _create_lab_factory,
    "edit": _create_editor_factory,
    "learn": _create_lesson_factory,
}
