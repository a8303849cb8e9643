"""Gymnasium environments for snaketd's worlds, registered when this module is imported.

Each built-in world has an ID such as `snaketd/cliff-v0`. For any other world, call
`gymnasium.make("snaketd/World-v0", world=...)`.
"""

from importlib.util import find_spec
from typing import Any

import gymnasium
from gymnasium.envs.registration import WrapperSpec

from snaketd.algorithms.config.defaults import get_default_max_steps
from snaketd.array_types import FloatArray
from snaketd.errors import MISSING_MATPLOTLIB_MESSAGE, InputError, create_unknown_name_error
from snaketd.formatting import sanitize_text
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES, WorldLike, load_world
from snaketd.worlds.env import Env, Info, ToyTextTable, validate_index, validate_seed
lazy from snaketd.rendering.figures.rgb_frames import render_rgb_frame
lazy from snaketd.rendering.terminal.plain_text import format_world_map


class GymEnv(gymnasium.Env[int, int]):
    """A world as a Gymnasium environment, with integer states and actions.

    Args:
        world: A world's name, a file path, or anything else that `load_world` accepts.
        render_mode: None, "ansi" or "rgb_array".

    Raises:
        InputError: If `world` cannot be loaded, `render_mode` is unknown, or `render_mode` is
            "rgb_array" and matplotlib is not installed.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}

    def __init__(self, world: WorldLike = "snake", render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise create_unknown_name_error(
                "render_mode", render_mode, self.metadata["render_modes"]
            )
        if render_mode == "rgb_array" and not find_spec("matplotlib"):
            raise InputError(MISSING_MATPLOTLIB_MESSAGE)
        self.world, self.render_mode = load_world(world), render_mode
        self._env = Env(self.world, seed=None)
        self.observation_space = self._env.observation_space  # type: ignore[assignment]
        self.action_space = self._env.action_space  # type: ignore[assignment]
        self._state = self.world.start_state

    @property
    def P(self) -> ToyTextTable:
        """The transition table: `P[s][a]` lists (probability, next state, reward, terminated)."""
        return self._env.P

    @property
    def initial_state_distrib(self) -> FloatArray:
        """The probability of starting in each state."""
        return self._env.initial_state_distrib

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        """Start a new episode.

        Args:
            seed: If given, reseeds the environment's random number generator.
            options: Ignored.

        Returns:
            The start state and an info dict, which has `action_mask` if some state of the world has
            an unavailable action.

        Raises:
            InputError: If `seed` is invalid.
        """
        super().reset(seed=None if seed is None else validate_seed(seed))
        self._state, info = self._env.reset(seed=int(self.np_random.integers(2**63)))
        return self._state, info

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        """Take `action`, or the state's first available action if `action` is unavailable.

        Gymnasium's tools sample from the whole action space, so an unavailable action cannot be an
        error. Duplicating an available action changes no optimal value.

        Args:
            action: An index into the action space.

        Returns:
            The tuple (next state, reward, terminated, truncated, info).

        Raises:
            InputError: If `action` is outside the action space.
        """
        if self.world.has_unavailable_actions:
            action_mask = self.world.action_mask[self._state]
            if not action_mask[validate_index("action", action, len(action_mask))]:
                action = int(action_mask.argmax())
        step_result = self._env.step(action)
        self._state = step_result[0]
        return step_result

    def render(self) -> Any:
        """Render the current state.

        Returns:
            Text if `render_mode` is "ansi", a uint8 array of shape [height, width, 3] if it is
            "rgb_array", and otherwise None.
        """
        world, state = self._env.current_world, self._state
        if self.render_mode == "ansi":
            state_name = sanitize_text(world.spec.format_state(state))
            return f"{format_world_map(world, state)}\nstate {state}: {state_name}\n"
        if self.render_mode == "rgb_array":
            return render_rgb_frame(world, state)
        return None


def apply_default_step_limit(env: gymnasium.Env[int, int]) -> gymnasium.Env[int, int]:
    """Return `env` wrapped in a `TimeLimit` with its world's default step limit.

    Return `env` unchanged if the world has no limit, or if `gymnasium.make` was given
    `max_episode_steps`.
    """
    world = env.get_wrapper_attr("world")
    step_limit = get_default_max_steps(world) if world.is_continuing else world.time_limit
    if not step_limit or (env.spec and env.spec.max_episode_steps):
        return env
    return gymnasium.wrappers.TimeLimit(env, step_limit)


def _register_world(env_name: str, **keywords: str) -> None:
    step_limit_wrapper = WrapperSpec("TimeLimit", "snaketd.gym:apply_default_step_limit", {})
    gymnasium.register(
        f"snaketd/{env_name}-v0",
        "snaketd.gym:GymEnv",
        additional_wrappers=(step_limit_wrapper,),
        kwargs=keywords,
    )


_register_world("World")
for _name in BUILTIN_WORLD_NAMES:
    _register_world(_name, world=_name)
