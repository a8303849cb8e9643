"""The settings that an agent keeps for itself: reading them, and holding them to the user's."""

import ast
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from snaketd.autograder.introspection import usage
from snaketd.autograder.introspection.binding import Binding
from snaketd.autograder.introspection.construction import FALLBACKS, FALLING
from snaketd.autograder.introspection.names import SETTING

TUNABLE = ("gamma", *FALLBACKS)


def _at(holder: Any, name: str) -> Any:
    return dict.get(holder, name) if isinstance(holder, dict) else getattr(holder, name, None)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def is_a_size(binding: Binding, name: str) -> bool:
    """`self.n = n_actions` is no n-step method's n."""
    sizes = ("n_states", "n_actions", "actions", "states")
    return any(
        binding.names.role(SETTING, usage.name_in(part)) in sizes
        for value in usage.assigned_to(name, binding.code)
        for part in ast.walk(value)
    )


class OwnSettings:
    """They are attributes, entries of a cfg that it keeps, or constants at the top of its file."""

    def __init__(self, binding: Binding, instance: Any, counts_greed: bool) -> None:
        self.binding, self.instance, self._counts_greed = binding, instance, counts_greed
        self._places: dict[str, tuple[Any, str]] = {}
        for holder, names in self._holders():
            for name in names:
                role = binding.names.role(SETTING, name) or ""
                role = "epsilon" if role == "greediness" else role
                wanted = role in (*TUNABLE, *FALLING) and not (
                    role == "n" and is_a_size(binding, name)
                )
                if wanted and _is_number(self._read(holder, name)):
                    self._places.setdefault(role, (holder, name))

    def _holders(self) -> Iterator[tuple[Any, list[str]]]:
        binding = self.binding
        # What the code that steps reads comes first; a long name comes before eps.
        stepping = binding.words_while_stepping
        words = sorted(binding.words, key=lambda name: (name not in stepping, -len(name), name))
        yield self.instance, words
        for name in words:
            if binding.names.role(SETTING, name) == "cfg":
                yield _at(self.instance, name) or binding.namespace.get(name), words
        yield binding.namespace, sorted(usage.globals_in(binding.code))

    @staticmethod
    def _read(holder: Any, name: str) -> Any:
        try:
            return _at(holder, name)
        except Exception:  # a property that is not ready; the agent's own call would report it
            return None

    def _turned(self, role: str, value: float) -> float:
        return 1 - value if role == "epsilon" and self._counts_greed else value

    def now(self) -> Mapping[str, float]:
        values = {role: self._read(*place) for role, place in self._places.items()}
        plain = {
            role: self._turned(role, value) for role, value in values.items() if _is_number(value)
        }
        return {
            role: value if type(value) is int else float(value) for role, value in plain.items()
        }

    def set(self, role: str, value: float) -> bool:
        if role not in self._places:
            return False
        (holder, name), value = self._places[role], self._turned(role, value)
        try:
            if isinstance(holder, dict):
                holder[name] = value
            else:
                setattr(holder, name, value)
        except AttributeError:
            return False
        return True
