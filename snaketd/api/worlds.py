"""The API for loading worlds, and the environment and agent for a user's own training loop."""

from typing import Any

from snaketd.algorithms.config.defaults import get_default_max_steps
from snaketd.algorithms.config.options import parse_seed
from snaketd.api.arguments import Setting, parse_optional_int
from snaketd.api.methods import create_method_settings
from snaketd.errors import InputError, quote_value
from snaketd.experiments.experiment import MethodConfig
from snaketd.training.online_agent import OnlineAgent
from snaketd.worlds import catalog
from snaketd.worlds.catalog import WorldLike
from snaketd.worlds.env import Env
from snaketd.worlds.table_import import convert_table_to_world
from snaketd.worlds.world import World
lazy from snaketd.worlds.table_import import convert_arrays_to_world


def load_world(world: WorldLike) -> World:
    """Load a world.

    Args:
        world: A built-in name, `snake:SEED`, `grid:SIZE:SEED`, `gym:ID`, a world file's path, a
            Gymnasium environment, or a `World`, which is returned unchanged.

    Returns:
        The world.

    Raises:
        InputError: The name is unknown, or the file or environment is invalid.
    """
    return catalog.load_world(world)


def from_table(P: Any, gamma: float = 1, start: Any = None) -> World:
    """Create a world from a Gymnasium-style transition table.

    Args:
        P: `P[state][action]` lists `(probability, next_state, reward, terminated)`. Each level is a
            list, or a dict with any keys.
        gamma: The discount factor.
        start: A state, a dict of probabilities, or a list with a probability for each state. The
            default is uniform over the states that have an action.

    Returns:
        A world of named states.

    Raises:
        InputError: An argument is invalid.
    """
    return convert_table_to_world(P, gamma, start, "table")


def from_arrays(P: Any, R: Any, gamma: float, start: Any = None) -> World:
    """Create a world from pymdptoolbox-style arrays.

    Args:
        P: The transition probabilities `P[action, state, next]`, dense or as one sparse matrix for
            each action. A row of zeros marks an action as unavailable in that state.
        R: The rewards, as `R[state, action]`, `R[state]` or `R[action, state, next]`.
        gamma: The discount factor.
        start: The start state or distribution, as in `from_table`.

    Returns:
        A world of named states.

    Raises:
        InputError: An argument is invalid.
    """
    return convert_arrays_to_world(P, R, gamma, start)


def make_env(world: WorldLike, max_steps: int | None = None, seed: int = 0) -> Env:
    """Create an environment with Gymnasium's interface, without requiring Gymnasium.

    Args:
        world: A `World`, or anything that `load_world` accepts.
        max_steps: The step limit of an episode, or 0 for none. The default is the world's
            `time_limit` or else 1,000; a continuing world has its default step limit.
        seed: The random seed.

    Returns:
        An environment with `reset`, `step`, `close`, `observation_space`, `action_space` and `P`.

    Raises:
        InputError: An argument is invalid.
    """
    world = load_world(world)
    default_step_limit = (
        get_default_max_steps(world) if world.is_continuing else world.time_limit or 1000
    )
    step_limit = parse_optional_int("max_steps", max_steps, 0, 10**15)
    return Env(world, default_step_limit if step_limit is None else step_limit, parse_seed(seed))


def make_agent(
    world: WorldLike, method: str = "sarsa", seed: int = 0, **settings: Setting
) -> OnlineAgent:
    """Create an agent that applies a built-in method's update rule in your own training loop.

    Args:
        world: A `World`, or anything that `load_world` accepts.
        method: A method's name, optionally with settings: `"sarsa:alpha=0.1"`.
        seed: The random seed.
        **settings: Settings of `method`, such as `alpha=0.5`.

    Returns:
        An agent with `sample_action`, `predict_action`, `update` and `Q_table`.

    Raises:
        InputError: An argument is invalid.
    """
    if not isinstance(method, str):
        raise InputError(f"method must be a built-in method's name, got {quote_value(method)}")
    world = load_world(world)
    method_settings = create_method_settings(world, MethodConfig.from_text(method), settings)
    return OnlineAgent(world, method_settings, parse_seed(seed))
