"""What a class's own code does with a name, which often tells more than the name does."""

import ast
import dis
import inspect
import types
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any


def get_functions(owner: type[Any]) -> list[types.FunctionType]:
    """Those of its bases too, overridden or not."""
    members = [each for base in owner.__mro__[:-1] for each in vars(base).values()]
    inner = [getattr(each, "fget", None) or getattr(each, "__func__", each) for each in members]
    return [inspect.unwrap(each) for each in inner if inspect.isfunction(each)]


def _codes(functions: Iterable[Callable[..., Any]]) -> list[types.CodeType]:
    """With those of the lambdas and comprehensions inside them."""
    codes = [each.__code__ for each in functions]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return codes


def words_in(functions: Iterable[Callable[..., Any]]) -> set[str]:
    """The attributes, globals and keys that they mention."""
    found = (each for code in _codes(functions) for each in (*code.co_names, *code.co_consts))
    return {each for each in found if isinstance(each, str) and each.isidentifier()}


def only_of_self(functions: Iterable[Callable[..., Any]]) -> set[str]:
    """The attributes that they mention of self, and of nothing else."""
    found = [each for each in nodes_in(functions) if isinstance(each, ast.Attribute)]
    others = {each.attr for each in found if name_in(each.value) != "self"}
    return {each.attr for each in found} - others


def reached_by(owner: type[Any], methods: Iterable[str]) -> list[types.FunctionType]:
    """These methods, and those that they call in turn."""
    functions, wanted = get_functions(owner), set(methods)
    wanted |= {getattr(getattr(owner, name, None), "__name__", name) for name in wanted}
    while True:
        reached = [each for each in functions if each.__name__ in wanted]
        if (words := words_in(reached)) <= wanted:
            return reached
        wanted |= words


@cache
def tree_of(function: Callable[..., Any]) -> ast.AST:
    """Empty if there is no source, as for a class typed at the prompt."""
    try:
        source = inspect.getsource(function)
        return ast.parse("if 1:\n" + source if source[0].isspace() else source)
    except OSError, TypeError, SyntaxError:
        return ast.Pass()


def nodes_in(functions: Iterable[Callable[..., Any]]) -> Iterator[ast.AST]:
    return (node for function in functions for node in ast.walk(tree_of(function)))


def name_in(node: ast.AST | None) -> str:
    """x, for each of x, self.x and cfg["x"]."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(str(name))):
            return name
    return ""


def uses_of(name: str, functions: Iterable[Callable[..., Any]]) -> set[str]:
    """How a parameter, or the attribute that it is kept in, is used."""
    nodes, aliases = list(nodes_in(functions)), {name}
    for node in nodes:
        for target, value in _assignments(node):
            if name_in(value) in aliases and isinstance(target, ast.Attribute):
                aliases.add(target.attr)
    return {use for node in nodes for part, use in _uses_in(node) if name_in(part) in aliases}


def _assignments(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return list(zip(targets, values, strict=False))
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            return [(target, value)]
    return []


def _uses_in(node: ast.AST) -> list[tuple[ast.expr, str]]:
    match node:
        case ast.If(test) | ast.IfExp(test) | ast.UnaryOp(ast.Not(), test):
            return [(test, "flag")]
        case ast.BinOp(ast.Constant(1), ast.Sub(), right):
            return [(right, "flag")]
        case ast.Compare(
            left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq()], [ast.Constant(None)]
        ):
            return [(left, "none")]
        case ast.Subscript(value, index):
            indices = index.elts if isinstance(index, ast.Tuple) else [index]
            key = [(value, f".{index.value!s}")] if isinstance(index, ast.Constant) else []
            return [(value, "list"), *key, *((each, "index") for each in indices)]
        case ast.Attribute(value, "n" | "sample" | "shape"):
            return [(value, "space")]
        case ast.Attribute(value, field):
            return [(value, f".{field}")]
        case ast.For(iter=listed) | ast.comprehension(iter=listed):
            return [(listed, "list")]
        case ast.keyword("columns" | "index", listed):
            return [(listed, "list")]
        case ast.Call(function, [first, *_]):
            return _argument_uses(function, first)
    return []


def _argument_uses(function: ast.expr, first: ast.expr) -> list[tuple[ast.expr, str]]:
    called = name_in(function)
    if called in (
        "len",
        "list",
        "enumerate",
        "reversed",
        "tuple",
        "sorted",
        "max",
        "zip",
        "fromkeys",
    ):
        return [(first, "list")]
    if ast.unparse(function) in ("random.choice", "choice"):  # numpy's takes a count as well
        return [(first, "list")]
    if called in ("str", "repr"):
        return [(first, "index")]
    return []


def unpackings(functions: Iterable[Callable[..., Any]]) -> list[list[str]]:
    """The names on the left of each `s, a, r = ...` and `for s, a, r in ...`."""
    tuples = (each for each in nodes_in(functions) if isinstance(each, ast.Tuple))
    stored = (each for each in tuples if isinstance(each.ctx, ast.Store))
    return [
        [name_in(part) for part in each.elts]
        for each in stored
        if all(isinstance(part, ast.Name) for part in each.elts)
    ]


def empties_a_list(functions: Iterable[Callable[..., Any]]) -> bool:
    for node in nodes_in(functions):
        if isinstance(node, ast.Call) and name_in(node.func) == "clear":
            return True
        for target, value in _assignments(node):
            if isinstance(target, ast.Attribute) and isinstance(value, ast.List) and not value.elts:
                return True
    return False


def globals_in(functions: Iterable[Callable[..., Any]]) -> set[str]:
    steps = (step for code in _codes(functions) for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}


def returns_a_list(function: Callable[..., Any]) -> bool:
    results = [each.value for each in nodes_in([function]) if isinstance(each, ast.Return)]
    named = (
        assigned_to(each.id, [function])[-1:] for each in results if isinstance(each, ast.Name)
    )
    values = [*results, *(value for values in named for value in values)]
    return any(isinstance(each, ast.List | ast.ListComp) for each in values)


def written_into(functions: Iterable[Callable[..., Any]]) -> set[str]:
    """The x of each `self.x[...] = `."""
    written = set()
    for node in nodes_in(functions):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            while isinstance(node, ast.Subscript):
                node = node.value
            written |= {node.attr} if isinstance(node, ast.Attribute) else set()
    return written


def changed_by(functions: Iterable[Callable[..., Any]]) -> set[str]:
    """The attributes that they set from their own old values."""
    changed = set()
    for node in nodes_in(functions):
        if isinstance(node, ast.AugAssign):
            changed.add(name_in(node.target))
        for target, value in _assignments(node):
            changed |= {name_in(target)} & set(map(name_in, ast.walk(value)))
    return changed - {""}


def shapes_given_to(table: str, functions: list[types.FunctionType]) -> Iterator[list[str]]:
    """The names in `table = np.zeros((a, b))`, and those that a and b were copied from."""
    for value in assigned_to(table, functions):
        match value:
            case ast.Call(args=[ast.Tuple(sizes) | ast.List(sizes), *_]) if len(sizes) in (2, 3):
                names = [name_in(size) for size in sizes]
                sources = [assigned_to(name, functions) if name else [] for name in names]
                yield names
                yield [name_in(each[0]) if each else "" for each in sources]


def assigned_to(name: str, functions: Iterable[Callable[..., Any]]) -> list[ast.expr]:
    pairs = (pair for node in nodes_in(functions) for pair in _assignments(node))
    return [value for target, value in pairs if name_in(target) == name]
