"""The registry of methods and options by name, and each method's help from assets/methods.toml."""

import pkgutil
import tomllib
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from snaketd import algorithms
from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.options import COMMON_OPTIONS, Option, Options, format_option_value
from snaketd.errors import InputError, create_unknown_name_error
from snaketd.files import read_asset


class MethodHelp(NamedTuple):
    """One method's table in assets/methods.toml."""

    summary: str
    rule: str = ""
    backup: str = ""  # the backup diagram, sideways: ○ is a state, ● an action, ■ a terminal state
    policy: str = ""
    bias_variance: str = ""
    experiment: str = ""
    # The likely cause if a default run does not converge, and the flags to try then.
    weakness: str = "it converged before it had explored the optimal path enough"
    remedy: str = "--method q-learning"


@cache
def load_method_help() -> dict[str, Any]:
    return tomllib.loads(read_asset("methods.toml"))


def get_method_help(method: Method) -> MethodHelp:
    if method.user_agent:
        return MethodHelp("Your own agent.")
    return MethodHelp(**load_method_help()[method.name])


METHODS: dict[str, Method] = {}
OPTIONS: dict[str, Option] = dict(COMMON_OPTIONS)


def register_method(method: Method) -> None:
    """Add `method` and its own options. Raise ValueError for a duplicate or undeclared name."""
    if method.name in METHODS:
        raise ValueError(f"two methods are called {method.name}")
    for option in method.method_options:
        if option.name in COMMON_OPTIONS or OPTIONS.setdefault(option.name, option) is not option:
            raise ValueError(f"two settings are called {option.name}")
    declared_names = {option.name for option in method.declared_options}
    if undeclared_names := set(method.option_names) - declared_names:
        raise ValueError(f"{method.name} takes {', '.join(undeclared_names)} without declaring it")
    METHODS[method.name] = method


def _register_builtin_methods() -> None:
    """Register the `METHODS` of every module of this package, in the order of their help."""
    methods: list[Method] = []
    for module in pkgutil.iter_modules(algorithms.__path__, f"{algorithms.__name__}."):
        if not module.ispkg and module.name != __name__:
            methods += import_module(module.name).METHODS
    order = {name: index for index, name in enumerate(load_method_help())}
    for method in sorted(methods, key=lambda method: order.get(method.name, len(order))):
        register_method(method)


_register_builtin_methods()


def find_method(name: str | Method) -> Method:
    """Return the method called `name`, ignoring case, or raise InputError."""
    if isinstance(name, Method):
        return name
    normalized_name = name.strip().lower().replace("_", "-")
    if normalized_name not in METHODS:
        raise create_unknown_name_error("method", name, METHODS)
    return METHODS[normalized_name]


def get_method_names(*categories: str) -> list[str]:
    return [method.name for method in METHODS.values() if method.category in categories]


def normalize_option_name(keyword: str) -> str:
    """Return the flag name for a keyword (`max_steps` gives "max-steps"), or raise InputError."""
    name = keyword.strip().lower().removesuffix("_").replace("_", "-")
    if name not in OPTIONS:
        raise create_unknown_name_error("setting", keyword, OPTIONS)
    return name


def parse_options(user_options: Options) -> dict[str, Any]:
    """Parse `user_options` into values by flag name, dropping those that are None."""
    values = {
        normalize_option_name(key): value
        for key, value in user_options.items()
        if value is not None
    }
    if "epsilon" in values and "temperature" in values:
        raise InputError(
            "give epsilon or temperature, not both: one selects ε-greedy and the other Boltzmann"
        )
    return {
        name: value if name == "policy" else OPTIONS[name].parse(name, format_option_value(value))
        for name, value in values.items()
    }
