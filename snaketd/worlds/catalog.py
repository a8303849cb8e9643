"""The built-in worlds, and the loading of a world from a name, a path or an environment."""

import sys
import tomllib
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.files import expand_home, read_asset
from snaketd.worlds.procedural import (
    build_max_bias_config,
    generate_linked_board_config,
    generate_procedural_world,
    is_procedural_name,
)
from snaketd.worlds.world import World
from snaketd.worlds.world_file import create_world, read_world_file
lazy from snaketd.worlds.gym_import import convert_env_to_world, load_gym_world

BUILTIN_WORLD_NAMES = (
    "snake",
    "cliff",
    "snake-empty",
    "classic",
    "cliff-slippery",
    "windy",
    "maze",
    "lake",
    "lake8",
    "walk5",
    "walk19",
    "gambler",
    "blackjack",
    "max-bias",
    "predictor",
    "gridworld",
    "corners",
    "four-by-three",
    "maze-blocking",
    "maze-shortcut",
)


class Environment(Protocol):
    """A Gymnasium environment, recognized by its `unwrapped` attribute."""

    @property
    def unwrapped(self) -> Any: ...


WorldLike = World | str | Path | Environment


def load_world(source: WorldLike) -> World:
    """Load a world.

    Args:
        source: The name of a built-in or random world (`"cliff"`, `"snake:7"`, `"grid:small:42"`),
            `"gym:ID"`, the path of a world file, a Gymnasium environment, or a `World`.

    Returns:
        The world. A `World` is returned unchanged.

    Raises:
        InputError: If `source` names no world, or its file or environment is invalid.
    """
    if isinstance(source, World):
        return source
    if not isinstance(source, str | Path):
        if not hasattr(source, "unwrapped"):
            raise InputError(
                "world must be a name, a path, a Gymnasium environment or the result of "
                f"snaketd.from_table, not {quote_value(source)}"
            )
        return convert_env_to_world(source)
    if isinstance(source, str) and source.lower().startswith("gym:"):
        with redirect_stdout(sys.stderr):  # an environment may print, and stdout may be JSON
            return load_gym_world(source[4:])
    if isinstance(source, str) and (
        source.strip().lower() in BUILTIN_WORLD_NAMES
        or source.lower().startswith("snake:")
        or is_procedural_name(source)
    ):
        return load_named_world(source)
    path = Path(source)
    if path.suffix or len(path.parts) > 1 or isinstance(source, Path):
        return read_world_file(expand_home(path))
    raise create_unknown_name_error("world", source, BUILTIN_WORLD_NAMES)


@cache
def load_named_world(name: str) -> World:
    """Return a built-in or random world. No user file is opened, so `name` may be untrusted."""
    name = name.strip().lower()
    if name == "max-bias":
        return create_world(build_max_bias_config(), name, source=name)
    if name in BUILTIN_WORLD_NAMES:
        return create_world(tomllib.loads(read_asset(f"worlds/{name}.toml")), name, source=name)
    if is_procedural_name(name):
        return generate_procedural_world(name)
    if not name.startswith("snake:"):
        raise create_unknown_name_error("world", name, BUILTIN_WORLD_NAMES)
    seed = name.removeprefix("snake:")
    if not (seed.isdecimal() and len(seed) <= 20):
        raise InputError(
            f"the seed in snake:SEED must be an integer of up to 20 digits, not {quote_value(seed)}"
        )
    config = {
        **generate_linked_board_config(int(seed)),
        "description": "A random board with ten two-way links.",
    }
    return create_world(config, f"snake:{int(seed)}", source=f"snake:{int(seed)}")
