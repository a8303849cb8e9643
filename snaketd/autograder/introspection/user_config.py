"""The `cfg` that a constructor gets: the student's own configuration, with ours on top."""

import ast
import inspect
import linecache
import re
import types
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

from snaketd.autograder.adapters.user_code import UserCode
from snaketd.autograder.introspection.names import SETTING, plain, settle
from snaketd.autograder.loader.error_reporting import CELL, guarded

CONFIG_CLASS = re.compile("conf|cfg|param|args|setting|option|hyper", re.IGNORECASE)
NOTHING: Any = object()


class Configuration(dict[str, Any]):
    """Read as cfg.lr or cfg["lr"]. What it lacks is asked of `supply`, which may give NOTHING."""

    __slots__ = ("_read", "_supply")
    _read: set[str]
    _supply: Callable[[str, bool], Any]

    def __init__(self, supply: Callable[[str, bool], Any], read: set[str]) -> None:
        object.__setattr__(self, "_supply", supply)
        object.__setattr__(self, "_read", read)

    def _find(self, name: str, needed: bool) -> Any:
        self._read.add(name)
        if name not in self and (value := self._supply(name, needed)) is not NOTHING:
            self[name] = value
        return super().get(name, NOTHING)

    def __getitem__(self, name: str) -> Any:
        if (value := self._find(name, True)) is NOTHING:
            raise KeyError(f"{name}; {_add_value(name)}")
        return value

    def __getattr__(self, name: str) -> Any:
        if name == "__dict__":
            return self
        if name.startswith("_") or (value := self._find(name, True)) is NOTHING:
            raise AttributeError(f"the configuration has no {name}; {_add_value(name)}")
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def get(self, name: str, default: Any = None) -> Any:
        value = self._find(name, default is None)
        return default if value is NOTHING else value

    def __deepcopy__(self, _: object) -> Configuration:
        return self

    def adopt(self, own: Any) -> None:
        if isinstance(own, Mapping):
            self.update(own)
            return
        for name in (name for name in dir(own) if not name.startswith("_")):
            value = getattr(own, name, None)
            self[name] = (
                types.MethodType(value.__func__, self) if inspect.ismethod(value) else value
            )


def _add_value(name: str) -> str:
    return f"give it in a --names file: values.{name} = VALUE"


def own_config(user: UserCode, parameter: Parameter) -> tuple[str, Any]:
    """What the student would have passed, and what it is called. There may be none."""
    namespace = user.namespace
    if chosen := user.names.chosen.get("config_from"):
        if chosen not in namespace:
            raise user.error(f"its file defines no {chosen} to take the configuration from")
        return chosen, _made(user, namespace[chosen])
    if parameter.default not in (parameter.empty, None):
        return "its default", _made(user, parameter.default)
    found = _candidates(user, parameter)
    if len(found) > 1:
        listed = " and ".join(found)
        raise user.error(
            f"{listed} could each be its configuration; {settle('config_from', found[0])}"
        )
    if found:
        return found[0], _made(user, namespace[found[0]])
    defaults = _argparse_defaults(user.file)
    return "its argparse defaults" if defaults else "", defaults


def _candidates(user: UserCode, parameter: Parameter) -> list[str]:
    """An object that the file made comes before the class that it was made from."""
    namespace = user.namespace
    objects, classes = [], []
    for name, each in namespace.items():
        if name.startswith("_") or not (
            CONFIG_CLASS.search(name) or user.names.role(SETTING, name) == "cfg"
        ):
            continue
        if inspect.isclass(each):
            if (
                each.__module__.partition(".")[0] not in ("argparse", "configparser", "typing")
                and each is not user.callee
            ):
                classes.append(name)
        elif not callable(each) and not inspect.ismodule(each) and _holds_settings(user, each):
            objects.append(name)
    wanted = getattr(parameter.annotation, "__name__", parameter.annotation)
    if wanted in classes:
        return [name for name in objects if type(namespace[name]) is namespace[wanted]][-1:] or [
            wanted
        ]
    found = objects or [
        name for name in classes if _holds_settings(user, _made(user, namespace[name]))
    ]
    stem = plain(user.name).removesuffix("agent")
    outermost = [
        name
        for name in found
        if not inspect.isclass(namespace[name]) or not namespace[name].__subclasses__()
    ]
    return (
        [name for name in found if stem and plain(name).startswith(stem)]
        or [name for name in found if name == parameter.name]
        or outermost
    )


def _holds_settings(user: UserCode, own: Any) -> bool:
    """Whether it has anything that the agent reads."""
    keys = (
        own
        if isinstance(own, Mapping)
        else dir(own)
        if not isinstance(own, str | list | float | int)
        else ()
    )
    return any(key in user.words and not str(key).startswith("_") for key in keys)


def _made(user: UserCode, own: Any) -> Any:
    """An instance of a class. If it has parameters that need values, only its defaults count."""
    if not callable(own):
        return own
    try:
        parameters = inspect.signature(own).parameters.values()
    except ValueError:
        return guarded(user.file, own)
    starred = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    if any(each.default is each.empty and each.kind not in starred for each in parameters):
        return {each.name: each.default for each in parameters if each.default is not each.empty}
    return guarded(user.file, own)


def _argparse_defaults(file: str) -> dict[str, Any]:
    """Read from the source, since the parser is mostly built under the main guard."""
    cells = [name for name in linecache.cache if name.startswith(file + CELL)] or [file]
    defaults = {}
    for text in ("".join(linecache.getlines(name)) for name in cells):
        try:
            nodes = list(ast.walk(ast.parse(text))) if "add_argument" in text else []
        except SyntaxError:
            continue
        for node in nodes:
            match node:
                case ast.Call(
                    ast.Attribute(attr="add_argument"), [*_, ast.Constant(str(flag))], keywords
                ):
                    for each in keywords:
                        if each.arg == "default" and isinstance(each.value, ast.Constant):
                            defaults[flag.lstrip("-").replace("-", "_")] = each.value.value
    return defaults
