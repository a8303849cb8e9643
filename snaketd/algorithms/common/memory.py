"""The state that an algorithm keeps besides its Q-table, such as traces or a model."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from snaketd.array_types import FloatArray, IntArray
from snaketd.worlds.world import World

if TYPE_CHECKING:  # NamedTuple would resolve a lazy import, and that import is circular
    from snaketd.algorithms.config.settings import Settings

MAX_COUNT = 2**61  # leaves enough headroom that a loaded counter cannot overflow
_SAVED_KEYS: dict[type, tuple[str, ...]] = {}


def saved_as[Class: type[Any]](*keys: str) -> Callable[[Class], Class]:
    """Declare the key that each field of a NamedTuple has in a saved run, in field order.

    The keys are part of the file format, so they stay the same when a field is renamed.
    """

    def register_keys(cls: Class) -> Class:
        if not len(keys) == len(set(keys)) == len(cls._fields):
            raise TypeError(f"{cls.__name__} needs {len(cls._fields)} distinct keys, not {keys}")
        _SAVED_KEYS[cls] = keys
        return cls

    return register_keys


def get_saved_keys(cls: type[Any]) -> tuple[str, ...]:
    """Return the keys that `saved_as` declared for `cls`, or by default its field names."""
    return _SAVED_KEYS.get(cls) or cls._fields


class MemoryContext(NamedTuple):
    """The properties of a run that determine the sizes and valid contents of its memory."""

    world: World
    settings: Settings
    state_count: int
    column_count: int  # the number of actions, or 1 for state values
    capacity: int  # the longest episode that the memory must hold
    episode_step: int = 0  # steps taken in the current episode

    @property
    def table_shape(self) -> tuple[int, int]:
        return self.state_count, self.column_count

    def create_table(self, value: float) -> FloatArray:
        """Return a table filled with `value`, and with -∞ for unavailable actions."""
        if self.column_count == 1:
            return np.full(self.table_shape, float(value))
        return np.where(self.world.action_mask, float(value), -np.inf)

    def are_pairs_in_range(self, states: IntArray, actions: IntArray) -> bool:
        return is_in_range(states, self.state_count) and is_in_range(actions, self.column_count)


@runtime_checkable
class Memory(Protocol):
    """The state that an algorithm keeps besides its Q-table, as a NamedTuple.

    Arrays and ctypes records in it are copied and saved with the run. Scalar fields come from the
    settings, which is how a method's own options reach its update function.
    """

    @staticmethod
    def create(context: MemoryContext) -> Memory: ...

    def is_valid(self, context: MemoryContext) -> bool:
        """Return whether all stored indices are in range. Compiled code has no bounds checks."""

    def reset_episode(self) -> None:
        """Discard the episode in progress, and keep what has been learned."""


def create_index_array(*shape: int) -> IntArray:
    """Return unsigned zeros, so that compiled indexing needs no wraparound check."""
    return np.zeros(shape, dtype=np.uint32)


def create_count_array(*shape: int) -> IntArray:
    return np.zeros(shape, dtype=np.int64)


def is_in_range(values: object, limit: int = MAX_COUNT) -> bool:
    """Return whether all `values` are in [0, limit)."""
    array = np.asarray(values)
    return bool(((array >= 0) & (array < limit)).all())
