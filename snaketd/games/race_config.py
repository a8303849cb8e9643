"""The configuration of a blind race, which determines its world, random numbers and labels."""

import secrets
import shlex
from dataclasses import dataclass, replace
from functools import cached_property

from snaketd import validation
from snaketd.algorithms.common.method import CONTROL
from snaketd.algorithms.config.world_statistics import compute_world_statistics
from snaketd.algorithms.registry import METHODS, find_method
from snaketd.errors import InputError, quote_value
from snaketd.games.game import compute_move_limit
from snaketd.games.label_shuffle import LabelShuffle
from snaketd.worlds.catalog import WorldLike, load_world
from snaketd.worlds.procedural import (
    PROCEDURAL_WORLD_TYPES,
    SIZE_NAMES,
    get_goal_reward,
    is_procedural_name,
)
from snaketd.worlds.world import World
from snaketd.worlds.world_file import apply_overrides

FOG_LEVEL, NAMES_LEVEL = LEVELS = ("fog", "names")
RANDOM_WORLD_FAMILIES = tuple(
    f"{kind}:{size}" for kind in PROCEDURAL_WORLD_TYPES for size in SIZE_NAMES
)
DEFAULT_EPISODE_COUNT, MAX_EPISODE_COUNT = 6, 50
DEFAULT_METHOD = "q-learning"
MIN_STEP_LIMIT, MAX_STEP_LIMIT = 30, 300


def list_race_methods() -> list[str]:
    """Return the names of the methods that can race: control without exploring starts."""
    return [
        name
        for name, method in METHODS.items()
        if method.category == CONTROL and not method.exploring_starts
    ]


@dataclass(frozen=True)
class RaceConfig:
    """The parameters of a `Race`, usually built by `create`.

    Until the race is over, a screen may use `world` only for its name, its type and its outline: a
    grid's shape, or a board's squares and dice.
    """

    world: World
    seed: int
    episode_count: int
    method_name: str  # one of list_race_methods()
    level: str  # "fog" reveals the map as it is explored; "names" shows only shuffled labels
    max_steps: int  # the step limit of each episode

    @staticmethod
    def create(
        world: WorldLike = RANDOM_WORLD_FAMILIES[0],
        seed: int | None = None,
        episode_count: int = DEFAULT_EPISODE_COUNT,
        method_name: str = DEFAULT_METHOD,
        level: str = FOG_LEVEL,
    ) -> RaceConfig:
        """Create a configuration for any world, or for one of `RANDOM_WORLD_FAMILIES`.

        If `seed` is None, it comes from a name such as "grid:small:42", or else is drawn at random.
        """
        parts = []
        if isinstance(world, str) and is_procedural_name(world):
            parts = world.strip().split(":")
        if seed is None and len(parts) == 3:
            seed = validation.parse_int("the seed", parts[2], 0, 2**63 - 1)
        seed = 1000 + secrets.randbelow(99_000) if seed is None else seed
        loaded_world = load_world(":".join([*parts, str(seed)]) if len(parts) == 2 else world)
        if loaded_world.scheduled_changes:  # a race is over long before the first change is due
            loaded_world = replace(
                apply_overrides(loaded_world, {"changes": []}), source=loaded_world.source
            )
        return RaceConfig(
            loaded_world,
            seed,
            episode_count,
            find_method(method_name).name,
            level,
            compute_step_limit(loaded_world),
        )

    def __post_init__(self) -> None:
        validation.validate_int("episodes", self.episode_count, 1, MAX_EPISODE_COUNT)
        validation.validate_int("cap", self.max_steps, 1, MAX_STEP_LIMIT)
        if self.level not in LEVELS:
            raise InputError(
                f"the level must be {' or '.join(LEVELS)}, not {quote_value(self.level)}"
            )
        if self.method_name not in list_race_methods():
            raise InputError(
                f"{quote_value(self.method_name)} cannot race: a race needs a control method "
                f"without exploring starts; try {DEFAULT_METHOD}"
            )

    @property
    def world_family(self) -> str:
        """The world's name or path, without the seed of a generated world ("grid:small")."""
        source = self.world.source or self.world.name
        return source.rpartition(":")[0] if is_procedural_name(source) else source

    @property
    def leaderboard_key(self) -> tuple[object, ...]:
        """A key that is equal for races whose total scores can be compared.

        Generated worlds of one type and size share a key, because their rewards have the same
        scale.
        """
        world_key = self.world_family if self.has_random_world else self.world.fingerprint
        return world_key, self.episode_count, self.level, self.max_steps

    @property
    def has_random_world(self) -> bool:
        return self.world_family in RANDOM_WORLD_FAMILIES

    @property
    def method_title(self) -> str:
        return METHODS[self.method_name].title

    @property
    def command(self) -> str:
        """The shell command that starts an identical race."""
        world = self.world.source or self.world.name
        seeded_world_name = f"{self.world_family}:{self.seed}"
        flags = {
            "seed": (self.seed, self.seed if world == seeded_world_name else None),
            "level": (self.level, FOG_LEVEL),
            "episodes": (self.episode_count, DEFAULT_EPISODE_COUNT),
            "method": (self.method_name, DEFAULT_METHOD),
        }
        flag_arguments = [
            f"--{flag} {value}" for flag, (value, default) in flags.items() if value != default
        ]
        return " ".join(["snaketd play", shlex.quote(world), "--blind", *flag_arguments])

    def copy_with_new_seed(self) -> RaceConfig:
        """Return a copy with a new random seed. A generated world is regenerated from it."""
        world = self.world_family if self.has_random_world else self.world
        return RaceConfig.create(world, None, self.episode_count, self.method_name, self.level)

    @cached_property
    def label_shuffle(self) -> LabelShuffle:
        """The displayed names of states and keys, which are shuffled if `level` is "names"."""
        return LabelShuffle(self.world, self.seed if self.level == NAMES_LEVEL else None)

    @cached_property
    def discount(self) -> float:
        """The discount factor for scores: γ if games in `world` have a move limit, else 1."""
        return self.world.gamma if compute_move_limit(self.world) else 1.0


def parse_episode_count(text: str) -> int:
    return validation.parse_int("episodes", text, 1, MAX_EPISODE_COUNT)


def compute_step_limit(world: World) -> int:
    """Return the step limit per episode for a race in `world`.

    A generated world's limit equals its goal reward. For other worlds it is `compute_move_limit` or
    else about four times the world's depth, and never more than `world.time_limit`.
    """
    if (family := world.source.rpartition(":")[0]) in RANDOM_WORLD_FAMILIES:
        return get_goal_reward(*family.split(":"))
    # 4 × depth, rounded up to a multiple of 10.
    depth_based_limit = -(-4 * compute_world_statistics(world, world.gamma).depth // 10) * 10
    clamped_limit = max(MIN_STEP_LIMIT, min(depth_based_limit, MAX_STEP_LIMIT))
    step_limit = compute_move_limit(world) or clamped_limit
    return min(step_limit, world.time_limit or step_limit)
