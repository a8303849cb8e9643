"""The form that configures a blind race."""

import shlex
from collections.abc import Callable
from typing import Any

from textual.screen import Screen

from snaketd.algorithms.config.options import parse_seed
from snaketd.errors import InputError, quote_value
from snaketd.games import race_config
from snaketd.games.race_config import (
    DEFAULT_EPISODE_COUNT,
    DEFAULT_METHOD,
    FOG_LEVEL,
    LEVELS,
    RANDOM_WORLD_FAMILIES,
    RaceConfig,
)
from snaketd.screens.dialogs.form import FormField, open_form
from snaketd.worlds.world import World

WORLD_HELP = "A fresh grid or board, or this world. ← → change it; enter starts."
LEVEL_HELP = "fog hides the map. names hides where you are too, and shuffles the keys."
CODE_HELP = "Empty for a fresh race. Or paste a shared code, which overrides the rest."
COMMAND_PREFIX = ("snaketd", "play", "--blind")


def open_race_config_form(
    screen: Screen[Any],
    world: World,
    on_submit: Callable[[RaceConfig], object],
    previous_config: RaceConfig | None = None,
) -> None:
    """Open the race form, and pass the submitted configuration to `on_submit`.

    The form offers the random world families and `world`. `previous_config` prefills the fields,
    and its world replaces `world` unless it is from a random family.
    """
    if previous_config and previous_config.world_family not in RANDOM_WORLD_FAMILIES:
        world = previous_config.world
    current_world_label = f"this world: {world.name}"
    default_world, level = RANDOM_WORLD_FAMILIES[0], FOG_LEVEL
    method_name, episode_count = DEFAULT_METHOD, DEFAULT_EPISODE_COUNT
    if previous_config:
        default_world, level = previous_config.world_family, previous_config.level
        method_name, episode_count = previous_config.method_name, previous_config.episode_count

    def parse_fields(field_values: dict[str, str]) -> RaceConfig:
        if field_values["code"] and not field_values["code"].isdecimal():
            return parse_share_code(field_values["code"])
        return RaceConfig.create(
            field_values["world"] if field_values["world"] in RANDOM_WORLD_FAMILIES else world,
            parse_seed(field_values["code"]) if field_values["code"] else None,
            race_config.parse_episode_count(field_values["episodes"]),
            field_values["agent"],
            field_values["level"],
        )

    worlds = [*RANDOM_WORLD_FAMILIES, current_world_label]
    fields = [
        FormField(
            "world",
            default_world if default_world in worlds else current_world_label,
            WORLD_HELP,
            worlds,
        ),
        FormField("level", level, LEVEL_HELP, LEVELS),
        FormField(
            "agent",
            method_name,
            "It starts with no knowledge, like you.",
            race_config.list_race_methods(),
        ),
        FormField("episodes", str(episode_count), "The higher total over all of them wins."),
        FormField("code", "", CODE_HELP),
    ]
    open_form(screen, "Blind play: race an agent without the map", fields, parse_fields, on_submit)


def parse_share_code(code: str) -> RaceConfig:
    """Return the race configuration that `code`, a `RaceConfig.command` string, describes.

    The "snaketd play --blind" prefix is optional. Raise `InputError` if `code` is invalid.
    """
    try:
        world, *arguments = (
            argument for argument in shlex.split(code) if argument not in COMMAND_PREFIX
        )
        flags = dict(zip(arguments[::2], arguments[1::2], strict=True))
    except ValueError:
        raise InputError(
            f"code must have the form grid:small:42, got {quote_value(code)}"
        ) from None
    if unknown_flags := flags.keys() - {"--seed", "--episodes", "--method", "--level"}:
        raise InputError(f"code has an unknown flag {quote_value(min(unknown_flags))}")
    return RaceConfig.create(
        world,
        parse_seed(flags["--seed"]) if "--seed" in flags else None,
        race_config.parse_episode_count(flags.get("--episodes", str(DEFAULT_EPISODE_COUNT))),
        flags.get("--method", DEFAULT_METHOD),
        flags.get("--level", FOG_LEVEL),
    )
