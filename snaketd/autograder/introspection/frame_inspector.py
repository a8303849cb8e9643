"""Looking at a user's function while it waits for the environment: its table and its variables."""

import ast
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.names import TABLE
from snaketd.autograder.introspection.user_function import UserFunction

TABLES = ("table", "state_values")  # the roles of what may be returned, the likelier first
CONTAINERS = (np.ndarray, Mapping, list)


class Onlooker:
    """It only reads. The table is what the function's `return` would give at this moment."""

    def __init__(self, user: UserFunction) -> None:
        self._user = user
        self._frames: list[types.FrameType] = []
        self._role = cache(lambda name: user.names.role(TABLE, name.rpartition(".")[2]))
        self._place, returned = self._returned()
        self._globals = [name for name in user.globals if not callable(user.namespace.get(name))]
        self.returns_a_table = returned is not None and any(map(self._role, _names_in(returned)))
        match returned:  # dict(Q) and Q.copy() are as good as Q
            case ast.Call(_, [ast.Name() as inner], []) | ast.Call(ast.Attribute(inner), [], []):
                returned = inner
        self._formula = None
        if returned is not None and not any(
            isinstance(each, ast.Call | ast.comprehension) for each in ast.walk(returned)
        ):
            self._formula = compile(ast.Expression(returned), user.file, "eval")

    def _returned(self) -> tuple[int | None, ast.expr | None]:
        """The table's place in the tuple that is returned, if its name shows it, and its code."""
        nodes = usage.nodes_in([self._user.plain])
        own = next((each for each in nodes if isinstance(each, ast.FunctionDef)), ast.Pass())
        returns = [each.value for each in _own_nodes(own) if isinstance(each, ast.Return)]
        if not returns or not isinstance(last := returns[-1], ast.Tuple):
            return None, returns[-1] if returns else None
        for role in (TABLES[0], "first_table", TABLES[1]):
            for place, each in enumerate(last.elts):
                if role in map(self._role, _names_in(each)):
                    return place, each
        return None, last.elts[0] if last.elts else None

    def follow(self, frame: types.FrameType | None) -> None:
        """Look from `frame`, which is inside the function, or inside something that it called."""
        frames = []
        while frame is not None:
            if frame.f_globals is self._user.plain.__globals__:
                frames.append(frame)
            if frame.f_code is self._user.plain.__code__:
                self._frames = frames
                return
            frame = frame.f_back

    def globals(self) -> dict[str, Any]:
        return {name: self._user.namespace.get(name) for name in self._globals}

    def variables(self) -> dict[str, Any]:
        """Its locals and globals, and the attributes of its own objects, such as `agent.Q`."""
        namespace, found = self._user.namespace, self.globals()
        for frame in self._frames:
            found |= frame.f_locals
        for name, value in list(found.items()):
            if type(value).__module__ == namespace.get("__name__") or (
                isinstance(value, types.SimpleNamespace)
            ):
                found |= {f"{name}.{key}": each for key, each in _attributes(value).items()}
        return found

    def table(self, variables: Mapping[str, Any]) -> Any:
        """As the function keeps it; None if it cannot be seen."""
        if self._formula is not None:
            with suppress(Exception):  # it may be made only at the end
                if isinstance(value := eval(self._formula, dict(variables)), CONTAINERS):
                    return value
        held = {name: each for name, each in variables.items() if isinstance(each, CONTAINERS)}
        by_role = {self._role(name): each for name, each in held.items()}
        twins = by_role.get("first_table"), by_role.get("second_table")
        if isinstance(twins[0], np.ndarray) and isinstance(twins[1], np.ndarray):
            return (twins[0] + twins[1]) / 2
        return next((by_role[role] for role in TABLES if role in by_role), None)

    def table_in(self, result: Any) -> Any:
        """The table among what the function returned."""
        if isinstance(result, tuple) and result:
            if self._place is not None and self._place < len(result):
                return self.table_in(result[self._place])
            # A list of numbers before something else is a history, such as of rewards.
            tables = (
                each for each in result if not isinstance(each, list) or np.ndim(each[:1]) > 1
            )
            held = (each for each in tables if isinstance(each, CONTAINERS))
            return self.table_in(next(held, result[0]))
        parts = result if isinstance(result, dict) else _attributes(result)
        named = {self._role(key): each for key, each in parts.items() if isinstance(key, str)}
        return next((named[role] for role in TABLES if role in named), result)


def _attributes(value: object) -> dict[str, Any]:
    return dict(getattr(value, "__dict__", {}))


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All that is in a function, in order, but for the functions that it defines."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.ClassDef | ast.Lambda):
            yield child
            yield from _own_nodes(child)


def _names_in(code: ast.expr) -> list[str]:
    return [
        ast.unparse(each) for each in ast.walk(code) if isinstance(each, ast.Name | ast.Attribute)
    ]
