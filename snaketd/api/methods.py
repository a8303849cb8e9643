"""Resolution of method arguments: built-in names, and agent classes, functions and files."""

import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any

from snaketd.algorithms.config.options import merge_options
from snaketd.algorithms.config.settings import Settings
from snaketd.api.arguments import (
    Setting,
    create_invalid_agent_error,
    load_name_mapping,
    normalize_options,
    parse_timeout,
    to_optional_list,
    validate_path,
)
from snaketd.errors import InputError, quote_value
from snaketd.experiments.experiment import MethodConfig
from snaketd.training.configuration import create_settings
from snaketd.worlds.world import World
lazy from snaketd.autograder.adapters.agent_file import load_agent_method
lazy from snaketd.autograder.adapters.function_engine import create_function_method
lazy from snaketd.autograder.adapters.user_agent import create_class_method
lazy from snaketd.autograder.introspection.user_function import UserFunction

CODE_FILE_SUFFIXES = ".py", ".ipynb"


def resolve_method_configs(
    methods: object, names: object, timeout: object, on_print: Callable[[str], object] = print
) -> tuple[MethodConfig, ...]:
    """Return a `MethodConfig` for each of `methods`, which may also be a single method.

    `on_print` receives each line that an agent file prints.
    """
    if (method_list := to_optional_list(methods)) is None:
        method_list = [methods]
    has_file = any(map(_is_code_file, method_list))
    if timeout is not None and not has_file:
        raise InputError(f"timeout={quote_value(timeout)} requires an agent file (--agent FILE)")
    if names is not None and not (has_file or any(map(callable, method_list))):
        raise InputError(f"names={quote_value(names)} requires your own agent (--agent FILE)")
    return tuple(_resolve_method_config(method, names, timeout, on_print) for method in method_list)


def _resolve_method_config(
    method: Any, names: object, timeout: object, on_print: Callable[[str], object]
) -> MethodConfig:
    if isinstance(method, MethodConfig):
        return method
    if _is_code_file(method):
        path = validate_path("method", method)
        names_file = None if names is None else str(validate_path("names", names))
        return MethodConfig(load_agent_method(path, names_file, parse_timeout(timeout), on_print))
    if isinstance(method, str):
        return MethodConfig.from_text(method)
    if inspect.isclass(method):
        return MethodConfig(create_class_method(method, load_name_mapping(names)))
    if not inspect.isfunction(getattr(method, "func", method)):  # `func` unwraps a partial
        raise create_invalid_agent_error("method must be a name, class, function or file", method)
    return MethodConfig(create_function_method(UserFunction(method, load_name_mapping(names))))


def _is_code_file(method: object) -> bool:
    has_code_suffix = isinstance(method, str) and method.lower().endswith(CODE_FILE_SUFFIXES)
    return has_code_suffix or isinstance(method, os.PathLike)


def create_method_settings(
    world: World, method_config: MethodConfig, settings: Mapping[str, Setting]
) -> Settings:
    """Return the validated settings of one method. `method_config.options` override `settings`."""
    options = merge_options(normalize_options(settings), method_config.options)
    return create_settings(world, method_config.method, options)
