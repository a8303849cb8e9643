"""A policy to hand to a user's function. Courses call it or index it, so it allows both."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.worlds.world import sample_index


class PolicyArray(np.ndarray[Any, Any]):
    """`policy[state]` and `policy(state)` are the same: an action, or the chance of each."""

    def __call__(self, state: Any, *action: int) -> Any:
        return np.asarray(self)[_number(state), *action]

    def __getitem__(self, place: Any) -> Any:
        return np.asarray(self)[place]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)


class DrawnActions:
    """`policy[state]` or `policy(state)` is an action, drawn afresh each time."""

    def __init__(self, chances: FloatArray, seed: int) -> None:
        self._chances, self._random = chances.tolist(), random.Random(f"policy {seed}")

    def __call__(self, state: Any) -> int:
        return sample_index(self._chances[_number(state)], self._random.random())

    __getitem__ = __call__

    def __len__(self) -> int:
        return len(self._chances)

    def __iter__(self) -> Iterator[int]:
        return map(self, range(len(self)))


def _number(state: Any) -> Any:
    return state[0] if isinstance(state, tuple) else state


def as_array(policy: Any) -> PolicyArray:
    return np.array(policy).view(PolicyArray)
