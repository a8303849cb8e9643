"""The usual names of an agent's parts, by role, and the `--names` file that adds to them."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any

from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.files import read_asset, read_text

METHOD, TABLE, STEP, SETTING = "methods", "tables", "steps", "settings"  # the groups of roles
FUNCTION, TRACES = "functions", "eligibility"
# What a names file can settle besides names, and the answers that each allows.
CHOICES = {
    "class": (),
    "function": (),
    "config_from": (),
    "decay_is": ("time", "factor", "step", "rate"),
    "actions_is": ("count", "list", "space"),
    "states_is": ("count", "list", "space"),
}


def plain(name: str) -> str:
    """A name without what makes no difference. A last underscore does: s_ is not s."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return letters.replace("_", "") + "_" * letters.endswith("_")


@cache
def usual_names() -> dict[str, dict[str, list[str]]]:
    """The names of each role of each group."""
    return {
        group: {role: [*chain(*map(_spelt_out, names))] for role, names in roles.items()}
        for group, roles in tomllib.loads(read_asset("agent_names.toml")).items()
    }


def _spelt_out(pattern: str) -> list[str]:
    """n_states and num_states, for {n,num}_states."""
    choices = (part.split(",") for part in re.split("[{}]", pattern))
    return ["".join(parts) for parts in product(*choices)]


@dataclass(frozen=True)
class Names:
    added: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by role; these come first
    chosen: Mapping[str, str] = field(default_factory=dict)  # the answers to CHOICES
    values: Mapping[str, Any] = field(default_factory=dict)  # for parameters that have no role

    def role(self, group: str, name: str) -> str | None:
        """What `name` stands for among the roles of a group."""
        roles, key = self._roles[group], plain(name)
        return roles.get(key) or (roles.get(key.rstrip("_")) if group != STEP else None)

    def of(self, role: str) -> tuple[str, ...]:
        """Every name of a role, the likeliest first."""
        usual = next(roles[role] for roles in usual_names().values() if role in roles)
        return (*self.added.get(role, ()), *usual)

    def extended(self, roles: Mapping[str, str]) -> Names:
        """With a role for each of some more names."""
        added = dict(self.added)
        for name, role in roles.items():
            added[role] = (*added.get(role, ()), name)
        return replace(self, added=added)

    def is_added(self, role: str, name: str) -> bool:
        return plain(name) in map(plain, self.added.get(role, ()))

    @cached_property
    def _roles(self) -> dict[str, dict[str, str]]:
        return {
            group: {
                plain(name): role
                for source in (roles, self.added)
                for role in roles
                for name in source.get(role, ())
            }
            for group, roles in usual_names().items()
        }


DEFAULT_NAMES = Names()


def settle(role: str, name: str) -> str:
    """The end of an error message: the line that answers it."""
    return f'say so in a --names file: {role} = "{name}"'


def read_names(path: Path | str | None) -> Names:
    """Lines of `role = "name"` or `role = ["name", ...]`, under the groups' headings or none."""
    if path is None:
        return DEFAULT_NAMES
    text = read_text(Path(path), 100_000)
    try:
        return _names_from(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _names_from(keys: dict[str, Any]) -> Names:
    values = keys.pop("values", {})
    if not isinstance(values, dict):
        raise InputError("values is a heading, [values], above lines such as kappa = 0.01")
    for group in usual_names():
        if isinstance(keys.get(group), dict):
            keys |= keys.pop(group)
    chosen = {key: _choice(key, keys.pop(key)) for key in CHOICES if key in keys}
    added: dict[str, tuple[str, ...]] = {}
    for key, value in keys.items():
        role = _role_called(key, value)
        listed = value if isinstance(value, list) else [value]
        if not all(isinstance(name, str) and name.isidentifier() for name in listed):
            raise InputError(f"{key} must be a name or a list of names, not {quote_value(value)}")
        added[role] = (*added.get(role, ()), *listed)
    for roles in usual_names().values():
        names = [name for role in roles for name in set(added.get(role, ()))]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{twice[0]} is given two roles")
    return Names(added, chosen, values)


def _role_called(key: str, value: object) -> str:
    roles = [role for group in usual_names().values() for role in group]
    if key in roles:
        return key
    if value in roles:
        raise InputError(f"the role comes first: {value} = {quote_value(key)}")
    meant = {role for group in usual_names() if (role := DEFAULT_NAMES.role(group, key))}
    if len(meant) != 1:
        raise create_unknown_name_error("role", key, [*roles, *CHOICES])
    return meant.pop()


def _choice(key: str, value: object) -> str:
    if not isinstance(value, str) or (CHOICES[key] and value not in CHOICES[key]):
        raise InputError(
            f"{key} must be {' or '.join(CHOICES[key]) or 'a name'}, not {quote_value(value)}"
        )
    return value
