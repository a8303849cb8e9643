"""Roles for names that are in no list, from what the class's code does with them."""

import types

from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.names import SETTING, TABLE, Names

Code = list[types.FunctionType]
READ_FROM_A_CFG = {"alpha", "gamma", "epsilon", "epsilon_start"}


def inferred_roles(names: Names, code: Code, learning: Code, acting: Code) -> dict[str, str]:
    """`code` is all that training reaches, and the others are parts of it."""
    words = usage.words_in(code)
    tables = sorted(word for word in words if names.role(TABLE, word))
    roles = {} if tables else _table(learning, acting)
    return roles | _sizes(names, code, tables or list(roles)) | _configurations(names, code)


def _table(learning: Code, acting: Code) -> dict[str, str]:
    """The one attribute that learning writes into, and acting reads."""
    written = usage.written_into(learning)
    found = written & usage.words_in(acting) or written
    return {found.pop(): "table"} if len(found) == 1 else {}


def _sizes(names: Names, code: Code, tables: list[str]) -> dict[str, str]:
    """In `self.Q = np.zeros((S, A))`, S counts the states and A the actions."""
    sizes: dict[str, str] = {}
    for shape in (each for table in tables for each in usage.shapes_given_to(table, code)):
        roles = ("n_states", "n_actions")[-1 if len(shape) == 3 else 0 :]
        pairs = list(zip(shape[-len(roles) :], roles, strict=True))
        if all(names.role(SETTING, name) in (None, role) for name, role in pairs):
            sizes |= {name: role for name, role in pairs if name and not names.role(SETTING, name)}
    return sizes


def _configurations(names: Names, code: Code) -> dict[str, str]:
    """A parameter of the constructor from which α, γ or ε is read."""
    constructors = (each.__code__ for each in code if each.__name__ == "__init__")
    parameters = {name for each in constructors for name in each.co_varnames[1 : each.co_argcount]}
    roles = {}
    for name in sorted(name for name in parameters if not names.role(SETTING, name)):
        read = {names.role(SETTING, use[1:]) for use in usage.uses_of(name, code) if use[0] == "."}
        if read & READ_FROM_A_CFG:
            roles[name] = "cfg"
    return roles
