"""The conversion to a world of any Gymnasium environment that has a transition table `P`.

In `gym:ID,key=value,...`, the keywords go to `gymnasium.make`, and quotes around strings are
optional.
"""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from operator import index
from pickle import PicklingError
from typing import Any

import numpy as np

from snaketd import validation
from snaketd.errors import InputError, quote_value
from snaketd.worlds import taxi
from snaketd.worlds.catalog import load_named_world
from snaketd.worlds.gym_validation import compute_result_distribution, validate_env_dynamics
from snaketd.worlds.spec import Outcome, validate_table_size
from snaketd.worlds.world import World
from snaketd.worlds.world_file import MAX_TIME_LIMIT, create_unvalidated_world, create_world

MAX_ENV_STRING_LENGTH = 50_000
MAX_NAME_LENGTH = 80
KEYWORD_LITERALS = {"true": True, "false": False, "none": None}
START_SAMPLE_COUNT = 200
CONTINUING_TASK_GAMMA = 0.99  # environments define no discount, but a continuing task needs one
# The wrappers that leave transitions and rewards unchanged.
PASS_THROUGH_WRAPPERS = ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker")


def parse_env_string(text: str) -> tuple[str, dict[str, object]]:
    """Split `ID,key=value,...` into the environment ID and its keywords."""
    validation.validate_str("gym:", text, MAX_ENV_STRING_LENGTH)
    env_id, *parts = _split_top_level(text) or [""]
    keywords: dict[str, object] = {}
    for part in parts:
        key, separator, value = map(str.strip, part.partition("="))
        if not (separator and key.isidentifier() and value):
            raise InputError(
                f"a gym: keyword is written like is_slippery=False, not {quote_value(part)}"
            )
        if key in keywords:
            raise InputError(f"the gym: keyword {quote_value(key)} is given twice")
        keywords[key] = _parse_keyword_value(value)
    return env_id, keywords


def validate_bool_keywords(env: object, keywords: Mapping[str, object]) -> None:
    """Raise InputError for a value like `is_slippery=no`, which Python would treat as true."""
    for key, parameter in inspect.signature(type(env)).parameters.items():
        if isinstance(parameter.default, bool) and keywords.get(key, True) not in (True, False):
            raise InputError(f"{key} must be True or False, not {quote_value(keywords[key])}")


def _split_top_level(text: str) -> list[str]:
    """Split `text` at the commas outside brackets, dropping empty parts."""
    parts, depth, start_index = [], 0, 0
    for position, char in enumerate(text + ","):
        depth += (char in "[(") - (char in "])")
        if not 0 <= depth <= 3:
            break
        if char == "," and not depth:
            parts.append(text[start_index:position].strip())
            start_index = position + 1
    if depth:
        raise InputError(f"the brackets do not match, or are over 3 deep, in {quote_value(text)}")
    return [part for part in parts if part]


def _parse_keyword_value(text: str) -> object:
    """Parse a list, quoted string, number, fraction or literal. Other text stays a string."""
    if text[0] + text[-1] in ("[]", "()"):
        return [_parse_keyword_value(part) for part in _split_top_level(text[1:-1])]
    if text[0] + text[-1] in ("''", '""'):
        return text[1:-1]
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    if validation.FRACTION_PATTERN.fullmatch(text):
        return validation.validate_probability("a fraction", text)
    return KEYWORD_LITERALS.get(text.lower(), text)


def load_gym_world(env_string: str) -> World:
    """Return the world for `env_string`, the `ID,key=value,...` that follows `gym:`."""
    try:
        import gymnasium
    except ImportError:
        raise InputError(
            'gym: worlds need Gymnasium; in the snaketd directory, run pip install ".[gym]"'
        ) from None
    env_id, keywords = parse_env_string(env_string)
    arguments: dict[str, Any] = {"disable_env_checker": True, **keywords}
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(env_id, **arguments)
    except Exception as error:  # an environment may raise any exception for a bad keyword
        reason = f"unknown value {error}" if isinstance(error, KeyError) else str(error)
        reason = reason.partition(" was raised from")[0]
        raise InputError(
            f"Gymnasium cannot make {quote_value(env_string, 80)}: {reason[:300]}"
        ) from None
    validate_bool_keywords(env.unwrapped, keywords)
    name = f"gym:{env_string if len(env_string) <= MAX_NAME_LENGTH else env_id}"
    return replace(_build_world(env, name), source=f"gym:{env_string}")


def convert_env_to_world(env: Any) -> World:
    """Return the world that the Gymnasium environment `env` implements.

    Unless `env` is a plain snaketd environment, its `step` is sampled to check it against its table
    `P`. That uses a deep copy, or `env` itself if it cannot be copied.
    """
    unwrapped_env = env.unwrapped
    # A user's subclass may override `step`, so it is validated like any other environment.
    is_snaketd_env = type(unwrapped_env).__module__.startswith("snaketd.")
    if isinstance(getattr(unwrapped_env, "world", None), World) and (
        is_snaketd_env or not hasattr(unwrapped_env, "P")
    ):
        source_world: World = unwrapped_env.world
        if all(type(wrapper).__name__ in PASS_THROUGH_WRAPPERS for wrapper in _iter_wrappers(env)):
            return replace(source_world, time_limit=_get_time_limit(env) or source_world.time_limit)
    name = f"gym:{env.spec.id}" if getattr(env, "spec", None) else type(unwrapped_env).__name__
    with suppress(TypeError, PicklingError):  # an open window cannot be copied
        env = deepcopy(env)
    return _build_world(env, name)


def _build_world(env: Any, name: str) -> World:
    """Build a world from the table `P` of `env`, and check `env.step` against that table."""
    unwrapped_env = env.unwrapped
    if (table := _get_env_attribute(env, "P")) is None:
        raise InputError(f"{name} has no transition table (env.P), so it cannot be solved exactly")
    actions, outcomes = _parse_outcomes(table, name)
    config = {"kind": "table", "actions": [f"a{action}" for action in actions]}
    if type(unwrapped_env).__name__ == "TaxiEnv" and len(outcomes) == len(taxi.TAXI_STATES):
        config = {"kind": "taxi", "actions": list(taxi.ACTION_NAMES)}
    with _disable_rendering(unwrapped_env), _report_interface_errors(name):
        start = _infer_start_probability(env, len(outcomes), name)
        world = create_unvalidated_world({**config, "outcomes": outcomes, "start": start}, name)
        validate_env_dynamics(env, world, actions)
    # A grid with the same dynamics replaces the table world, because it can be drawn as a map.
    grids = _build_candidate_grids(unwrapped_env, name)
    renderable_world = next((grid for grid in grids if has_same_dynamics(grid, world)), world)
    gamma = CONTINUING_TASK_GAMMA if world.is_continuing else 1.0
    time_limit = _get_time_limit(env)
    if isinstance(source_world := getattr(unwrapped_env, "world", None), World):
        gamma = gamma if world.is_continuing and source_world.gamma == 1 else source_world.gamma
        time_limit = time_limit or source_world.time_limit
    return replace(renderable_world, gamma=gamma, time_limit=time_limit)


def _get_env_attribute(env: Any, name: str) -> Any:
    """Return attribute `name` from the outermost layer of `env` that has it, or else None."""
    layers = (*_iter_wrappers(env), env.unwrapped)
    return next((getattr(layer, name) for layer in layers if hasattr(layer, name)), None)


@contextmanager
def _report_interface_errors(name: str) -> Iterator[None]:
    """Convert the errors caused by an outdated `reset` or `step` signature to InputError."""
    try:
        yield
    except InputError:
        raise
    except (TypeError, ValueError, LookupError) as error:
        raise InputError(
            f"{name} must have Gymnasium's reset(seed=...) that returns (state, info), and a step "
            f"that returns five values ({type(error).__name__}: {str(error)[:120]}); "
            "for an older interface use snaketd.from_table(env.P)"
        ) from error


def _parse_outcomes(table: Any, name: str) -> tuple[range, list[list[list[Outcome]]]]:
    """Return the environment's action numbers, and the outcomes by state and action index."""
    try:
        rows = [table[state] for state in range(len(table))]
        rows = [row if isinstance(row, Mapping) else dict(enumerate(row)) for row in rows]
        action_numbers = {index(action) for row in rows for action in row}
        actions = range(min(0, *action_numbers), max(action_numbers) + 1)
        validate_table_size(len(rows), len(actions), 1)
        return actions, [
            [
                [
                    (float(probability), index(next_state), float(reward), bool(terminated))
                    for probability, next_state, reward, terminated in row.get(action, [])
                ]
                for action in actions
            ]
            for row in rows
        ]
    except InputError:
        raise
    except LookupError, TypeError, ValueError:
        raise InputError(
            f"{name}: P[state][action] must list (probability, next_state, reward, terminated), "
            "all numbered from 0; for other names use snaketd.from_table(env.P)"
        ) from None


def _infer_start_probability(env: Any, n_states: int, name: str) -> list[float]:
    """Return the start distribution of `env`, as a probability for each state.

    Without `initial_state_distrib`, `env` is reset repeatedly to find its single start state. Raise
    InputError if that gives several states.
    """
    probabilities = _get_env_attribute(env, "initial_state_distrib")
    if probabilities is not None:
        return [float(probability) for probability in probabilities]
    start_states = {str(env.reset(seed=seed)[0]) for seed in range(START_SAMPLE_COUNT)}
    if len(start_states) > 1:
        raise InputError(
            f"{name} has several start states, but no start distribution; "
            "set env.unwrapped.initial_state_distrib to a probability for each state"
        )
    return [float(str(state) in start_states) for state in range(n_states)]


@contextmanager
def _disable_rendering(unwrapped_env: Any) -> Iterator[None]:
    """Clear `render_mode` temporarily, since "human" would draw every validation step at 4 Hz."""
    render_mode, unwrapped_env.render_mode = getattr(unwrapped_env, "render_mode", None), None
    try:
        yield
    finally:
        unwrapped_env.render_mode = render_mode


def _iter_wrappers(env: Any) -> Iterator[Any]:
    """Yield the wrappers of `env`, outermost first."""
    while env is not env.unwrapped:
        yield env
        env = env.env


def _get_time_limit(env: Any) -> int:
    """Return the smallest step limit of the wrappers of `env`, or 0 if there is none."""
    limits = (getattr(wrapper, "_max_episode_steps", 0) for wrapper in _iter_wrappers(env))
    return validation.validate_int(
        "the time limit", min(filter(None, limits), default=0), 0, MAX_TIME_LIMIT
    )


def _build_candidate_grids(env: Any, name: str) -> list[World]:
    """Return grid worlds that may have the dynamics of `env`, each with and without slipping.

    They are CliffWalking and, if `env.desc` is a valid map, a FrozenLake with that map.
    """
    configs = [load_named_world("cliff").spec.to_dict()]
    if isinstance(getattr(env, "desc", None), np.ndarray):
        map_rows = [b"".join(row).decode() for row in env.desc]
        lake_config = {**load_named_world("lake").spec.to_dict(), "map": map_rows}
        del lake_config["wind"]  # its length is the built-in lake's width
        configs.append(lake_config)
    grids = []
    for config in configs:
        for slip in (0, 2 / 3):
            try:
                grids.append(create_world({**config, "slip": slip}, name))
            except InputError:
                continue  # `env.desc` is not a valid grid map
    return grids


def has_same_dynamics(first: World, second: World) -> bool:
    """Return whether two worlds have the same size, start distribution and transitions.

    Transitions are compared only in the states where `first` can take an action.
    """
    if (first.n_states, first.n_actions) != (second.n_states, second.n_actions):
        return False
    return np.allclose(first.start_probability, second.start_probability) and all(
        compute_result_distribution(first, state, action)
        == compute_result_distribution(second, state, action)
        for state in np.flatnonzero(first.decision_state_mask).tolist()
        for action in range(first.n_actions)
    )
