"""A user's table of values, in whatever form it is kept, as an array."""

import ast
from collections.abc import Iterator, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.autograder.introspection.binding import Binding
from snaketd.autograder.introspection.names import TABLE, TRACES, settle
from snaketd.autograder.loader.error_reporting import guarded

Shape = tuple[int, int]


def _is_table(value: object) -> bool:
    return isinstance(value, Mapping | list) or getattr(value, "ndim", 0) > 0


def _tables_within(holder: object) -> list[str]:
    return [name for name, value in getattr(holder, "__dict__", {}).items() if _is_table(value)]


def table_names(binding: Binding, instance: Any) -> list[str]:
    """The attribute that holds the table, or the two of Double Q-learning."""
    names, found = binding.names, dict[str | None, list[str]]()
    for name in sorted(dir(instance), key=lambda name: name.startswith("_")):
        role = None if name.startswith("__") else names.role(TABLE, name)
        if role and _is_table(value := guarded(binding.file, getattr, instance, name)):
            found.setdefault(role, []).append(name)
        elif role and len(inner := _tables_within(value)) == 1:  # a class of its own wraps it
            found.setdefault(role, []).append(f"{name}.{inner[0]}")
    for role, listed in found.items():
        added = [name for name in listed if names.is_added(role or "", name)]
        if added and role in ("table", "state_values"):
            return added[:1]
    if "first_table" in found and "second_table" in found:
        return [found["first_table"][0], found["second_table"][0]]
    if "Q_table" in found.get("table", ()):
        return ["Q_table"]
    listed = found.get("table") or found.get("state_values") or []
    public = [name for name in listed if name[0] != "_" and name != "table"] or listed
    if len({id(attrgetter(name)(instance)) for name in public}) > 1:
        raise binding.error(
            f"{' and '.join(public)} could each be its table; {settle('table', public[0])}"
        )
    if not public:
        held = _tables_within(instance)
        among = f" (it has {', '.join(held[:8])})" if held else ""
        hint = settle("table", held[0] if len(held) == 1 else "NAME")
        raise binding.error(f"has no Q_table, nor another name known for a table{among}; {hint}")
    return public[:1]


def traces_of(binding: Binding, instance: Any) -> list[str]:
    return [name for name in _tables_within(instance) if binding.names.role(TRACES, name)]


def clear_traces(instance: Any, name: str, _: object = None) -> None:
    setattr(instance, name, _zeroed(getattr(instance, name)))


def _zeroed(traces: Any) -> Any:
    if isinstance(traces, dict | list):
        for key in traces if isinstance(traces, dict) else range(len(traces)):
            traces[key] = _zeroed(traces[key])
        return traces
    return traces * 0


def columns_in(table: Any) -> int | None:
    """How many values it keeps for a state; None if it is still too empty to tell."""
    if not isinstance(table, Mapping):
        shape = np.shape(table)
        return None if not all(shape) else 1 if len(shape) == 1 else shape[-1]
    if not table:
        row = _fresh_row(table)
        return len(row) or None if _is_table(row) else None
    key, row = next(iter(table.items()))
    return None if isinstance(key, tuple) else len(row) or None if _is_table(row) else 1


def _fresh_row(table: Any) -> Any:
    factory = getattr(table, "default_factory", None)
    return factory() if factory else None


def fresh_values(table: Any, columns: int) -> Any:
    """What a mapping would give a state that it has not met."""
    row = _fresh_row(table)
    if isinstance(row, Mapping):
        inner = _fresh_row(row) or 0.0
        return [row.get(action, inner) for action in range(columns)]
    return row if row is not None and np.size(row) in (1, columns) else 0.0


@lru_cache(maxsize=100_000)
def _index(key: Any) -> tuple[int, ...]:
    """(3,) for 3 or "3", and (3, 1) for (3, 1), "(3, 1)" or ("3", 1)."""
    if isinstance(key, str) and not key.isdecimal():
        key = ast.literal_eval(key.replace("_", ","))
    return tuple(map(int, key)) if isinstance(key, tuple | list) else (int(key),)


def table_array(table: Any, shape: Shape, default: Any = 0.0) -> FloatArray:
    """Rows past those of `shape` are left out. Raises ValueError or TypeError if it is no table."""
    if hasattr(table, "columns"):  # a pandas frame, whose rows may come in any order
        table = dict(zip(table.index, table.to_numpy(dtype=float), strict=True))
    if not isinstance(table, Mapping):
        return np.asarray(_rows(np.array(table, dtype=float), shape)[: shape[0]])
    array = np.full(shape, default, dtype=float)
    for key, values in table.items():
        try:
            index = _index(key)
            if not 0 <= index[0] < shape[0]:
                continue
            if isinstance(values, Mapping):
                array[index[0], [int(action) for action in values]] = list(values.values())
            elif len(index) == 1 and np.size(values) != shape[1]:
                raise ValueError(f"state {key} has {np.size(values)}")
            else:
                array[index] = values
        except SyntaxError, IndexError:
            raise ValueError(f"it has the key {key!r}") from None
    return array


def _rows(array: Any, shape: Shape) -> Any:
    """A view of the array with a row for each state."""
    states, columns = shape
    if (columns == 1 and array.ndim in (1, 2)) or (array.ndim == 3 and array.shape[2] == columns):
        rows = array.reshape(-1, columns)  # such as [row, column, action]
        if len(rows) >= states and (
            columns > 1 or array.ndim == 1 or len(array) < states or array.shape[1] == 1
        ):
            return rows
    elif array.ndim == 2:
        for rows in (array, array.T):
            if len(rows) >= states and rows.shape[1] == columns:
                return rows
    raise ValueError(f"its shape is {array.shape}")


class UserTable:
    """One attribute of an instance. It is looked up each time, since an update may replace it."""

    def __init__(self, binding: Binding, instance: Any, name: str, shape: Shape) -> None:
        self.binding, self.instance, self.name, self.shape = binding, instance, name, shape
        self._default = self._default_row()

    @property
    def held(self) -> Any:
        return guarded(self.binding.file, attrgetter(self.name), self.instance)

    def _default_row(self) -> Any:
        """What a state counts as until the agent first meets it."""
        first, second = (
            guarded(self.binding.file, fresh_values, self.held, self.shape[1]) for _ in range(2)
        )
        if not np.array_equal(first, second):  # random starting values are drawn now, to be known
            for state in range(self.shape[0]):
                for key in self._keys(self.held, state):
                    self.held[key]
        return first

    def read(self) -> FloatArray:
        try:
            return table_array(self.held, self.shape, self._default)
        except (TypeError, ValueError) as error:
            states, columns = self.shape
            raise self.binding.error(
                f"{self.name} must be a {states} x {columns} array, "
                f"or map each state to {columns} values ({error})"
            ) from None

    @property
    def grows(self) -> bool:
        """Whether the agent must add each row itself, which most do as they act."""
        held = self.held
        return (type(held) is dict or hasattr(held, "columns")) and not len(held)

    def has_row(self, state: int) -> bool:
        held = self.held
        if isinstance(held, Mapping):
            return True
        try:
            table_array(held, (state + 1, self.shape[1]))
        except ValueError:
            return False
        return True

    def _keys(self, table: Any, state: int) -> Iterator[Any]:
        """The state's key, or its pairs' keys, spelt as the agent spells them."""
        known = next(iter(table), None)
        paired = len(_index(known)) == 2 if table else not _is_table(_fresh_row(table))
        first = known[0] if isinstance(known, tuple) else known
        spell = str if (isinstance(first, str) if table else "str" in self.binding.words) else int
        if not paired or self.shape[1] == 1:
            yield spell(state)
        elif not isinstance(known, str):
            yield from ((spell(state), action) for action in range(self.shape[1]))

    def write(self, rows: Mapping[int, Any]) -> bool:
        """False if the values did not stay, or the form of an empty table is not known."""
        table = self.held
        try:
            for state, values in rows.items():
                self._write_row(table, state, [float(each) for each in values])
            after = table_array(self.held, (max(rows) + 1, self.shape[1]), self._default)
        except TypeError, ValueError, LookupError:
            return False
        return all(np.allclose(after[state], values) for state, values in rows.items())

    def _write_row(self, table: Any, state: int, values: list[float]) -> None:
        if isinstance(table, np.ndarray):
            _rows(table, self.shape)[state] = values
            return
        if hasattr(table, "columns"):
            table.loc[str(state) if "str" in self.binding.words else state] = values
            return
        if isinstance(table, Mapping) and not table and _fresh_row(table) is None:
            raise LookupError
        keys = list(self._keys(table, state)) if isinstance(table, Mapping) else [state]
        if len(keys) == len(values):
            for key, value in zip(keys, values, strict=True):
                table[key] = value
            return
        if type(table) is dict and keys[0] not in table:
            table[keys[0]] = next(iter(table.values())).copy()
        for action, value in enumerate(values):
            table[keys[0]][action] = value

    @property
    def holds_integers(self) -> bool:
        held = self.held
        row = next(iter(held.values()), None) if isinstance(held, Mapping) else held
        return getattr(getattr(row, "dtype", None), "kind", "") in ("i", "u")
