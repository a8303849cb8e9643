"""Running a user's file for its definitions, and leaving out the training run that it may hold."""

import __future__

import ast
import builtins
import inspect
import re
import sys
import types
import warnings
from pathlib import Path
from typing import NamedTuple

from snaketd.autograder.introspection.usage import name_in, words_in
from snaketd.autograder.isolation.file_protection import ProtectionError, protect_files
from snaketd.autograder.loader.code_cells import CodeCell, is_notebook
from snaketd.autograder.loader.error_reporting import located
from snaketd.autograder.loader.import_stubs import (
    Absent,
    Inert,
    import_beside,
    stand_in,
    users_builtins,
)
from snaketd.errors import AgentError

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
PLAYING = {"step", "render"}  # whatever calls these on an environment is a run


class Setback(NamedTuple):
    """A statement or a cell that failed, while the rest went on."""

    error: AgentError
    undefined: set[str]  # the classes and functions in it that nothing has defined since


class TopLevel:
    """Statements run one at a time.

    One that plays episodes or draws is left out, and so is whatever needs its results. A failure
    stops a .py file, unless it comes from this machine: a module, a file or an environment that
    is not here. A notebook goes on after any failure, as its author did. An exit ends the file, or
    the cell, as it does in Python, and what was defined before it stands.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, str(path)
        self.module = types.ModuleType(f"snaketd_agent_{abs(hash(self.file))}")
        self.namespace = vars(self.module)
        self.namespace |= {"__file__": self.file, "__builtins__": users_builtins()}
        self.left_out: list[tuple[str, ast.stmt]] = []  # each with its cell's name
        self.setbacks: list[Setback] = []
        self.lacking: set[str] = set()  # names that left-out or failed statements would have set
        self.guarded: set[str] = set()  # and those that its main guard would have
        self._playing = set(PLAYING)  # and the functions and methods that lead to them
        self.order: dict[str, int] = {}  # of the definitions, by when each name was last defined
        self._flags = 0

    def is_beside(self, module: str) -> bool:
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        top = self.path.resolve().parent / module.partition(".")[0]
        return Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)

    def run(self, cells: list[CodeCell]) -> None:
        sys.modules[self.module.__name__] = self.module  # dataclasses look their module up
        folder = self.path.resolve().parent
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # so that it can import the files beside it
        saved = sys.argv, builtins.__import__
        sys.argv, builtins.__import__ = [self.file], import_beside(folder)
        try:
            with (
                warnings.catch_warnings(action="ignore"),  # such as that an environment is old
                protect_files(allow_processes=False),
            ):
                for cell in cells:
                    self._run_cell(cell)
        finally:
            sys.argv, builtins.__import__ = saved

    def _run_cell(self, cell: CodeCell) -> None:
        try:
            statements = cell.statements()
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            if not is_notebook(self.path):
                raise located(self.file, error) from error
            self.setbacks.append(Setback(located(self.file, error), _defined_in(cell.text)))
            return
        for at, statement in enumerate(statements):
            self._note_players(statement)
            if _is_main_guard(statement):
                self.guarded |= _set_by(statement)
            if self._is_left_out(statement):
                self.left_out.append((cell.name, statement))
                self.lacking |= _set_by(statement) - set(self.namespace)
                continue
            try:
                self._attempt(cell, statement)
            except SystemExit as error:
                self._note_exit(error, statements[at + 1 :])
                return

    def _note_exit(self, error: SystemExit, unreached: list[ast.stmt]) -> None:
        names = [each.name for each in unreached if isinstance(each, DEFINITIONS)]
        undefined = [name for name in names if name not in self.namespace]
        before = f", before {undefined[0]} is defined; remove that call" if undefined else ""
        message = f"{located(self.file, error)}{before}"
        self.setbacks.append(Setback(AgentError(message), set(undefined)))

    def _note_players(self, statement: ast.stmt) -> None:
        functions = [each for each in ast.walk(statement) if isinstance(each, ast.FunctionDef)]
        for _ in range(3):  # one may call another that is defined further down
            self._playing |= {each.name for each in functions if self._plays(each)}

    def _plays(self, node: ast.AST) -> bool:
        calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
        called = {getattr(each, "attr", None) or getattr(each, "id", "") for each in calls}
        return bool(called & self._playing - {"__init__", "reset"})

    def _is_left_out(self, statement: ast.stmt) -> bool:
        if isinstance(statement, DEFINITIONS + IMPORTS) or _is_main_guard(statement):
            return False
        if any(isinstance(each, DEFINITIONS + IMPORTS) for each in ast.walk(statement)):
            return isinstance(statement, ast.For | ast.While) and self._plays(statement)
        used = _names(statement, ast.Load) - _loop_variables(statement)
        draws = any(isinstance(self.namespace.get(name), Inert) for name in used)
        lacks = used & self.lacking - set(self.namespace)
        runs = self._plays(statement) or self._runs_a_helper(statement)
        return draws or bool(lacks) or runs or (bool(self.left_out) and _is_save_call(statement))

    def _runs_a_helper(self, statement: ast.stmt) -> bool:
        """Whether it calls a training loop that the course put in a file beside this one."""
        for call in (each.func for each in ast.walk(statement) if isinstance(each, ast.Call)):
            holder = self.namespace.get(name_in(getattr(call, "value", None)))
            found = (vars(holder) if inspect.ismodule(holder) else self.namespace).get(
                name_in(call)
            )
            if (
                inspect.isfunction(found)
                and self.is_beside(found.__module__)
                and PLAYING & words_in([found])
            ):
                return True
        return False

    def _attempt(self, cell: CodeCell, statement: ast.stmt) -> None:
        if isinstance(statement, ast.Import) and len(statement.names) > 1:
            for alias in statement.names:  # so that one missing module does not lose the others
                self._attempt(cell, ast.copy_location(ast.Import([alias]), statement))
            return
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            self._flags |= __future__.annotations.compiler_flag * any(
                alias.name == "annotations" for alias in statement.names
            )
        self._drop_absent_decorators(statement)
        try:
            code = compile(ast.Module([statement], []), cell.name, "exec", self._flags, True)
            exec(code, self.namespace)
            self.order[getattr(statement, "name", "")] = max(self.order.values(), default=0) + 1
            for setback in self.setbacks:
                setback.undefined.discard(getattr(statement, "name", ""))
        except Exception as error:
            self._go_on_after(error, cell, statement)

    def _drop_absent_decorators(self, statement: ast.stmt) -> None:
        """A course's own are for timing or compiling, and the function is the same without them."""

        def is_here(decorator: ast.expr) -> bool:
            used = map(self.namespace.get, _names(decorator, ast.Load))
            return not any(isinstance(each, Absent | Inert) for each in used)

        for node in ast.walk(statement):
            if isinstance(node, DEFINITIONS):
                node.decorator_list = [*filter(is_here, node.decorator_list)]

    def _go_on_after(self, error: Exception, cell: CodeCell, statement: ast.stmt) -> None:
        defines = isinstance(statement, DEFINITIONS + IMPORTS)
        not_here = isinstance(error, ImportError | FileNotFoundError | ProtectionError)
        from_gym = type(error).__module__.startswith("gym")
        follows = bool(self.left_out or self.setbacks) and isinstance(error, NameError)
        follows |= bool(self.left_out) and not defines
        excused = is_notebook(self.path) or not_here or from_gym or follows
        if not excused or isinstance(error, MemoryError):
            raise located(self.file, error) from error
        self.lacking |= _set_by(statement)
        if follows and not defines:  # such as the mean of the returns of a run that was left out
            self.left_out.append((cell.name, statement))
            return
        undefined = _defined_in(ast.unparse(statement))
        self.setbacks.append(Setback(located(self.file, error), undefined))
        imports = (each for each in ast.walk(statement) if isinstance(each, IMPORTS))
        for alias in (alias for each in imports for alias in each.names):
            name = alias.asname or alias.name.partition(".")[0]
            self.namespace.setdefault(name, stand_in(alias.name, str(error)))


def _is_save_call(statement: ast.stmt) -> bool:
    """Whether it is a call such as `torch.save(...)`, which `protect_files` cannot see."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and name_in(call.func).startswith("save")


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in _names(statement.test, ast.Load)


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    found = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in found if isinstance(each.ctx, context)}


def _set_by(statement: ast.stmt) -> set[str]:
    return {statement.name} if isinstance(statement, DEFINITIONS) else _names(statement, ast.Store)


def _loop_variables(statement: ast.stmt) -> set[str]:
    loops = (each for each in ast.walk(statement) if isinstance(each, ast.For | ast.comprehension))
    return {name for loop in loops for name in _names(loop.target, ast.Store)}


def _defined_in(text: str) -> set[str]:
    return set(re.findall(r"^(?:class|def) +(\w+)", text, re.MULTILINE))
