"""Resolution of the `policy` setting from a name, a file, a saved run or a Python object."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from snaketd.algorithms.config.fixed_policy import FixedPolicy, get_policy_probabilities
from snaketd.array_types import FloatArray
from snaketd.errors import InputError, quote_value
from snaketd.files import read_asset, read_text
from snaketd.solvers.optimal import Solution
from snaketd.solvers.policies import parse_policy_array, parse_policy_mapping
from snaketd.worlds.world import World
lazy from snaketd.training.checkpoint import RUN_FILE_SUFFIX, is_saved_run, load_run

COMPUTED_POLICY_NAMES = ("random", "optimal")
EXAMPLE_POLICY_NAMES = ("stick-on-20",)  # in assets/policies
MAX_FILE_BYTES = 10_000_000


def resolve_policy(world: World, source: object) -> str | FixedPolicy:
    """Return a name from `COMPUTED_POLICY_NAMES`, or a `FixedPolicy` validated for `world`.

    `source` is a name, the path of a TOML file or saved run, or a Python object. Raise `InputError`
    if it does not define a policy for `world`.
    """
    if isinstance(source, str) and source.strip().lower() in COMPUTED_POLICY_NAMES:
        return source.strip().lower()
    name = str(source) if isinstance(source, str | Path | FixedPolicy) else "given"
    probabilities = _load_policy_file(world, name) if isinstance(source, str | Path) else None
    try:
        return FixedPolicy.from_probabilities(
            name, _convert_policy_object(world, source) if probabilities is None else probabilities
        )
    except InputError as error:
        raise InputError(f"policy: {error}") from None


def _convert_policy_object(world: World, source: Any) -> FloatArray:
    """Convert `source` to action probabilities by [state, action].

    `source` is a `FixedPolicy`, mapping, `Solution`, function of the state's name, `Result` or
    array.
    """
    if isinstance(source, FixedPolicy):
        return parse_policy_array(world, source.probabilities)
    if isinstance(source, Mapping):
        return parse_policy_mapping(world, source)
    if isinstance(source, Solution):
        return parse_policy_array(world, source.policy)
    if callable(source):
        state_names = [
            world.state_names[state] for state in np.flatnonzero(world.decision_state_mask)
        ]
        return parse_policy_mapping(world, {name: source(name) for name in state_names})
    if hasattr(source, "settings"):  # a Result, which cannot be imported here without a cycle
        return _extract_run_policy(world, source.world, source.settings, source.policy)
    return parse_policy_array(world, source)


def _extract_run_policy(
    world: World, run_world: World, settings: Any, greedy_actions: Any
) -> FloatArray:
    """Return the probabilities of a run's fixed policy if it has one, else of its greedy policy.

    Raise `InputError` if `run_world` differs from `world`.
    """
    if run_world.spec.to_dict() != world.spec.to_dict():
        world_description = (
            "another version of it" if run_world.name == world.name else quote_value(run_world.name)
        )
        raise InputError(f"that run is not from {world.name}, but from {world_description}")
    fixed_policy = settings.policy and get_policy_probabilities(
        run_world, settings.gamma, settings.policy
    )
    return parse_policy_array(world, greedy_actions if fixed_policy is None else fixed_policy)


def _load_policy_file(world: World, name: str) -> FloatArray:
    """Return the action probabilities in `name`: a bundled policy, TOML file or saved run."""
    path = Path(name)
    if name in EXAMPLE_POLICY_NAMES or path.suffix.lower() == ".toml":
        is_example = name in EXAMPLE_POLICY_NAMES
        text = (
            read_asset(f"policies/{name}.toml") if is_example else read_text(path, MAX_FILE_BYTES)
        )
        try:
            return parse_policy_mapping(world, tomllib.loads(text))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        except (ValueError, RecursionError) as error:
            syntax_hint = 'a line is like "STATE" = "ACTION", with the quotes'
            raise InputError(f"{name}: not valid TOML: {error}; {syntax_hint}") from None
    if path.suffix.lower() != RUN_FILE_SUFFIX and not is_saved_run(path):
        valid_names = ", ".join(COMPUTED_POLICY_NAMES + EXAMPLE_POLICY_NAMES)
        raise InputError(
            f"policy must be {valid_names}, a .toml file or a saved run, not {quote_value(name)}"
        )
    trainer = load_run(path).trainer
    try:
        return _extract_run_policy(
            world, trainer.world, trainer.settings, trainer.get_greedy_policies()[0]
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
