"""A user's plain function: its parameters' roles, and what its code shows. None of it is run."""

import ast
import copy
import dis
import inspect
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from snaketd.autograder.adapters.user_code import UserCode
from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.calls import is_needed
from snaketd.autograder.introspection.names import DEFAULT_NAMES, SETTING, TABLE, Names
from snaketd.autograder.loader.error_reporting import guarded
from snaketd.errors import AgentError

GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
DATA = (np.ndarray, dict, list, set, int, float)
STARTING = "prev|previous|old|init|initial|start|starting|current|last"  # as in prev_V or V_init


class UserFunction(UserCode):
    def __init__(
        self, function: Callable[..., Any], names: Names = DEFAULT_NAMES, file: str = ""
    ) -> None:
        self.plain = inspect.unwrap(getattr(function, "func", function))  # under any decorators
        file = file or self.plain.__code__.co_filename
        super().__init__(function, self.plain.__name__, self.plain.__globals__, names, file)
        declared = inspect.signature(function).parameters.values()
        self.parameters = {each.name: each for each in declared if each.kind not in GATHERING}
        self.unused_gamma: float | None = None  # one that its file sets, and nothing reads

    def error(self, message: str) -> AgentError:
        return AgentError(f"{self.file}: {self.name}: {message}")

    @cached_property
    def helpers(self) -> dict[str, Any]:
        """For a parameter such as generate_episode, the file's one function with such a name."""
        own = {
            name: each
            for name, each in self.namespace.items()
            if inspect.isfunction(each) and each.__globals__ is self.namespace
        }
        calls = (each for each in usage.nodes_in([self.plain]) if isinstance(each, ast.Call))
        found = {}
        for name in {usage.name_in(each.func) for each in calls} & set(self.parameters):
            alike = [name] if name in own else [each for each in own if each.startswith(name + "_")]
            if len(alike) == 1 and name not in self.roles and is_needed(self.parameters[name]):
                found[name] = own[alike[0]]
        return {name: each for name, each in found.items() if each is not self.plain}

    @cached_property
    def code(self) -> list[Any]:
        """Itself, and every function and method in the same file that it may call."""
        defaults = [each.default for each in self.parameters.values()]
        found = [self.plain, *self.helpers.values(), *filter(inspect.isfunction, defaults)]
        for function in found:
            for word in sorted(usage.words_in([function])):
                named = self.namespace.get(word)
                inner = usage.get_functions(named) if inspect.isclass(named) else [named]
                plain = [inspect.unwrap(each) for each in inner if inspect.isfunction(each)]
                found += [
                    each
                    for each in plain
                    if each.__globals__ is self.namespace and each not in found
                ]
        return found

    @cached_property
    def words(self) -> set[str]:
        return usage.words_in(self.code)

    @cached_property
    def globals(self) -> list[str]:
        return sorted(usage.globals_in(self.code))

    @property
    def plays(self) -> bool:
        return "step" in self.words

    @property
    def writes(self) -> bool:
        """Whether it fills in anything, as whatever learns must."""
        steps = (step for each in self.code for step in dis.get_instructions(each))
        return any(step.opname in ("STORE_SUBSCR", "MAP_ADD") for step in steps)

    @cached_property
    def roles(self) -> dict[str, str]:
        """The role of each parameter that has one."""
        found = {
            name: self.names.role(SETTING, name) or self.names.role(TABLE, name)
            for name in self.parameters
        }
        for name, parameter in self.parameters.items():
            if not found[name] and is_needed(parameter) and name not in self.names.values:
                bare = re.sub(f"^({STARTING})_|_({STARTING})$|_?0$", "", name)
                found[name] = self.names.role(TABLE, bare)
        first = next(iter(found), "")
        stepped = f"{first}.step(" in ast.unparse(usage.tree_of(self.plain))
        if stepped and "env" not in found.values():  # whatever it is called
            found[first] = "env"
        return {name: role for name, role in found.items() if role}

    def takes(self, *roles: str) -> bool:
        return any(role in roles for role in self.roles.values())

    @property
    def unknown(self) -> list[str]:
        """The parameters that it cannot do without, and that we have nothing for."""
        known = {*self.roles, *self.names.values, *self.helpers}
        return [
            name for name, each in self.parameters.items() if is_needed(each) and name not in known
        ]

    def own_number(self, role: str) -> float | None:
        """What it has for a role when it is handed nothing: a default, or a global."""
        values = [
            self.parameters[name].default for name, each in self.roles.items() if each == role
        ]
        values += [self.namespace.get(name) for name in self.globals_for(role)]
        return next((each for each in values if isinstance(each, int | float)), None)

    def globals_for(self, role: str) -> list[str]:
        named = (name for name in self.globals if self.names.role(SETTING, name) == role)
        return [name for name in named if not callable(self.namespace.get(name))]

    @property
    def fractions(self) -> list[float]:
        """The numbers between 0 and 1 that are written in its code, the largest first."""
        numbers = [each for function in self.code for each in function.__code__.co_consts]
        numbers += [each for function in self.code for each in function.__defaults__ or ()]
        found = {each for each in numbers if isinstance(each, float) and 0 < each < 1}
        return sorted(found, reverse=True)

    @contextmanager
    def fresh_globals(self, by_role: Mapping[str, Any]) -> Iterator[None]:
        """Lend it copies of the data that it keeps in globals, so that no call sees another's."""
        namespace = self.namespace
        data = {
            name: namespace[name] for name in self.globals if isinstance(namespace.get(name), DATA)
        }
        lent = {name: value for role, value in by_role.items() for name in self.globals_for(role)}
        before = {name: namespace[name] for name in (*data, *lent) if name in namespace}
        namespace |= guarded(self.file, copy.deepcopy, data) | lent
        try:
            yield
        finally:
            for name in lent:
                namespace.pop(name, None)
            namespace |= before


def furthest(errors: list[AgentError]) -> AgentError:
    """Of the errors from several ways of calling one function, the one where it got furthest."""

    def lines(error: AgentError) -> list[int]:
        cause = error.__cause__
        frames = traceback.extract_tb(cause.__traceback__ if cause else None)
        return [frame.lineno or 0 for frame in frames]

    return max(errors, key=lines)
