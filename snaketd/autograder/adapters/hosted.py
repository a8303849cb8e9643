"""The calls that run in the process of a user's file, where its agent and its engine live."""

import random
import site
import sys
from dataclasses import replace
from importlib import invalidate_caches
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Hyperparameters
from snaketd.algorithms.common.method import Method
from snaketd.algorithms.common.monitor import PauseCondition
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import IntArray
from snaketd.autograder.adapters.function_engine import create_function_method
from snaketd.autograder.adapters.user_agent import method_from
from snaketd.autograder.adapters.user_engine import UserEngine
from snaketd.autograder.introspection.function_finding import find_learner
from snaketd.autograder.introspection.names import Names
from snaketd.autograder.isolation.file_protection import discard_copies, protect_files
from snaketd.autograder.loader.submission import load_submission
from snaketd.worlds.world import World


class _Here:
    method: Method
    world: World
    engine: UserEngine


class Reached(NamedTuple):
    """Where a run stands after a chunk of steps."""

    rows: IntArray
    next_run: int
    paused: bool
    notes: list[Any]
    understood: list[str]
    finished: bool


def load(path: Path, names: Names) -> Method:
    """Load `path` from a clean state, so that no run depends on those before it in this process."""
    _unload_user_modules()
    discard_copies()
    random.seed(0)
    np.random.seed(0)
    with protect_files():  # classifying an agent constructs it
        submission = load_submission(path, names)
        function = find_learner(submission)
        _Here.method = create_function_method(function) if function else method_from(submission)
    return replace(_Here.method, user_agent=None, trainer_factory=None)


def _unload_user_modules() -> None:
    """Remove the modules that are not installed libraries, so that they are imported again."""
    library_directories = (*site.getsitepackages(), site.getusersitepackages())
    files = {
        name: spec.origin or ""
        for name, module in sys.modules.copy().items()
        if isinstance(spec := getattr(module, "__dict__", {}).get("__spec__"), ModuleSpec)
    }
    # A package with compiled code cannot be imported twice, wherever it is installed.
    kept_packages = {"snaketd", "__main__", "__mp_main__", *sys.stdlib_module_names} | {
        name.partition(".")[0]
        for name, file in files.items()
        if file.startswith(library_directories) or file.endswith(tuple(EXTENSION_SUFFIXES))
    }
    for name in files:
        if name.partition(".")[0] not in kept_packages:
            del sys.modules[name]
    invalidate_caches()


def begin(
    world: World | None, settings: Settings, seed: int, first: int, sizes: dict[str, Any]
) -> Reached:
    """A new run. Without `world`, it is in the same one as the last."""
    _Here.world = world or _Here.world
    settings = replace(settings, method=_Here.method)
    assert _Here.method.trainer_factory
    _Here.engine = _Here.method.trainer_factory(_Here.world, settings, seed, first, **sizes)
    return reached()


def advance(
    budget: int,
    episodes: int,
    steps: int,
    explained: bool,
    knobs: Hyperparameters,
    pause: PauseCondition | None,
    planned: int | None,
) -> Reached:
    engine, notes = _Here.engine, list[Any]()
    engine.planned_episode_count = planned
    engine.hyperparameters, engine.task = (
        knobs,
        engine.task._replace(pause_condition=pause or engine.task.pause_condition),
    )
    return reached(engine.advance(budget, episodes, notes if explained else None, steps), notes)


def move_to(world: World) -> Reached:
    _Here.engine.set_world(world)
    return reached()


def policies() -> IntArray:
    return _Here.engine.get_greedy_policies()


def reached(paused: bool = False, notes: list[Any] | None = None) -> Reached:
    engine = _Here.engine
    return Reached(
        engine.packed_runs,
        engine._next_run_index,
        paused,
        notes or [],
        engine.understood,
        engine.is_finished,
    )
